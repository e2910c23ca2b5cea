/* The data sets of the Hugging Face Hub that a remote has met. Each revision is pinned to a commit
 * when it is first named. These functions may call the Hub, so the remote's lock is not held. */
#pragma once

#include "io/remote/hub/route.h"
#include "io/remote/remote.h"

typedef struct hr_hub hr_hub;

/* What an object on the Hub has beyond the others. */
typedef struct hr_hub_file {
    hr_hub_route route;
    const char *copy; /* in the local cache, or NULL */
    hr_edition edition;
} hr_hub_file;

/* Appends an hr_path for each file that a URL stands for. */
hr_status hr_hub_expand(hr_remote *remote, const char *url, hr_corrections *corrections,
                        hr_buf *paths, hr_error *err);
/* Gives an object its hr_hub_file, and its size where a listing or the cache has that. */
hr_status hr_hub_attach(hr_remote_object *object, hr_error *err);
/* After the transport has stopped. Accepts NULL. */
void hr_hub_free(hr_hub *hub);
