/* The way from a URL of the Hub to its bytes. The Hub counts requests, and redirects those for
 * large files to a signed link that expires. So redirects are followed here and not by libcurl: the
 * link serves all ranges of a file, and the token stays with the Hub.
 *
 * It knows nothing of libcurl, and is used by the transport's thread alone. */
#pragma once

#include "core/base/buf.h"
#include "core/base/bytes.h"
#include "io/remote/hub/settings.h"

struct hr_request;

/* What the requests for one file share. A call of the API has one of its own. */
typedef struct hr_hub_route {
    const hr_hub_settings *hub;
    const char *start;
    /* For a call of the API, which leaves the next page's query here, if any. NULL for a file. */
    hr_buf *next_page;

    /* Zeroed at first. */
    char *target;    /* where `start` has led, or NULL */
    int64_t turn;    /* changes with `target` */
    int hops;        /* since it last served */
    bool has_left;   /* the Hub, on the way to `target` */
    bool has_served; /* content, from where it leads now */
    bool is_kept;    /* among the traffic's */
    /* While one request finds out where it leads, the others wait. */
    struct hr_request *scout, *waiting;
} hr_hub_route;

/* What all routes share. Zeroed at first. */
typedef struct hr_hub_traffic {
    int64_t files_due, api_due; /* when a rate limit ends */
    hr_buf kept;                /* of hr_hub_route *: the files that may have a target */
    size_t oldest;
} hr_hub_traffic;

/* One attempt on a route. Zeroed at first, and then used again. */
typedef struct hr_hub_hop {
    int64_t turn;
    bool at_hub; /* only then is the token sent */
    hr_buf location;
    struct hr_hub_head {
        char code[32];         /* the Hub's word for an error */
        int64_t limit_seconds; /* until it takes requests again */
        bool is_disabled, has_bad_token, lacks_memory;
    } head;
} hr_hub_hop;

/* Whether it is still unknown where it leads, so that one request should go ahead. */
bool hr_hub_route_needs_scout(const hr_hub_route *route);
/* The time before which the route's next request would be over the rate limit. */
int64_t hr_hub_route_due(const hr_hub_route *route, const hr_hub_traffic *traffic);
/* Frees its target, so that the Hub is asked again. */
void hr_hub_route_forget(hr_hub_route *route);
void hr_hub_traffic_free(hr_hub_traffic *traffic);

/* Returns the URL to ask, which lasts until the route changes. */
const char *hr_hub_hop_begin(hr_hub_hop *hop, const hr_hub_route *route);
void hr_hub_hop_add_header(hr_hub_hop *hop, const hr_hub_route *route, hr_bytes line);

typedef enum hr_hub_outcome {
    HR_HUB_ORDINARY, /* the reply means what any server's would */
    HR_HUB_MOVED,    /* the request is to go again, at once */
    HR_HUB_REJECTED, /* likewise, but the link was new, so that may not help; sets the error */
    HR_HUB_FAILED    /* for good; sets the error */
} hr_hub_outcome;

/* `status` is 0 unless all headers have come. Only a missing file or folder is HR_ENOTFOUND. */
hr_hub_outcome hr_hub_hop_end(hr_hub_hop *hop, hr_hub_route *route, hr_hub_traffic *traffic,
                              int status, int64_t now, hr_error *err);
