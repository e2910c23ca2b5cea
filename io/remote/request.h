/* A GET of a range or a page, over as many attempts as it takes. */
#pragma once

#include "core/base/buf.h"
#include "core/base/bytes.h"

#include <pthread.h>

/* The most that is taken in one piece: a listing's page, or an object that has no ranges. */
#define HR_LARGEST_REPLY ((int64_t)64 << 20)

/* What tells one content of an object from another. */
typedef struct hr_revision {
    int64_t size; /* -1 if unknown */
    uint64_t tag; /* 0 if unknown */
    bool encoded; /* it comes compressed, with a Content-Encoding; known once the size is */
} hr_revision;

/* Of an ETag or a date, with or without quotes. */
uint64_t hr_revision_tag(hr_bytes text);

/* Memory of a thread that waits for a range. If it gives up, it takes the memory back under the
 * lock, and what still comes is dropped. */
typedef struct hr_landing {
    pthread_mutex_t lock;
    uint8_t *memory; /* NULL once it was taken back */
} hr_landing;

typedef struct hr_request hr_request;
struct hr_request {
    const char *address;
    const char *query; /* for a page of a listing; otherwise NULL, and this is a range */
    /* While the size is unknown, `begin` is 0 and the object may end before `end`. A server that
     * has no ranges then gives all of it, and sets `whole`. */
    int64_t begin, end;
    hr_revision revision; /* what is known, completed by the replies */
    /* Called on the transport's thread. */
    void (*done)(hr_request *request);
    /* What a listing said of the object, or NULL. That size is the stored one, which a server that
     * decompresses the object does not keep to. */
    const hr_revision *listed;
    /* Unless NULL, it gets the bytes, and `body` only counts them. The size must be known. */
    hr_landing *landing;
    struct hr_hub_route *route; /* for the Hub, where it says what to ask; otherwise NULL */

    hr_buf body;
    bool whole;
    int status;     /* of the last reply, or 0 */
    hr_error error; /* its status is the result; its message gives the cause alone */

    /* The transport's. */
    hr_request *next;
    int failures; /* since the last progress */
    int64_t due;
    int rejected_links; /* new ones of the Hub's */
    bool renewed;       /* it has had new keys made */
    enum { HR_REGION_UNASKED, HR_REGION_ASKING, HR_REGION_ASKED } region_search;
};
