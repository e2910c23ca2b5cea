/* What a server's answer means for a request. It knows nothing of libcurl or of time. */
#pragma once

#include "io/remote/request.h"

/* Start with `{.request = request}` for each attempt. */
typedef struct hr_reply {
    hr_request *request;
    struct hr_reply_head {
        int status;                         /* 0 until there is one */
        int64_t length, first, last, total; /* -1 where not stated */
        uint64_t etag, modified;
        int64_t retry_seconds;
        char region[64];
        bool encoded;     /* its Content-Encoding is a compression */
        bool unreadable;  /* one that no magic bytes give away */
        bool transformed; /* it may not be the stored bytes */
        bool ended;
    } head;
    bool judged;
    bool counting;        /* it states no length, so only its end shows if it has the right one */
    int64_t uncounted;    /* the bytes that it then still owes */
    int64_t skip;         /* bytes that an earlier attempt has already given */
    int64_t expected;     /* of the body when it is complete, or -1 */
    char complaint[1024]; /* the start of an error's body */
    size_t complaint_size;
    char code[48]; /* S3's word for the error, once the reply is finished */
} hr_reply;

void hr_reply_add_header(hr_reply *reply, hr_bytes line);
/* False once the request has failed for good, which sets its error. */
bool hr_reply_add_body(hr_reply *reply, hr_bytes bytes);

typedef enum hr_verdict {
    HR_REPLY_FINAL, /* the request has its result */
    HR_REPLY_RETRY, /* a failure that may pass */
    HR_REPLY_DENIED /* a failure that other keys or another region may mend */
} hr_verdict;

/* For a reply that has come to its end. Sets the request's error, where there is one. */
hr_verdict hr_reply_finish(hr_reply *reply);
