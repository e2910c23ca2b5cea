/* The certificates that TLS trusts: a bundle, and folders. libcurl parses the bundle anew for each
 * connection if it has a folder too, so the folders are left out until the bundle does not do. */
#pragma once

#include "io/remote/curl.h"

#include <limits.h>

typedef struct hr_trust {
    char bundle[PATH_MAX];     /* empty for the system's */
    char own_folder[PATH_MAX]; /* trusted besides the system's */
    bool needs_folders;
} hr_trust;

/* Reads the environment. `trust` is zeroed. */
void hr_trust_init(hr_trust *trust);
/* False when out of memory. */
bool hr_trust_apply(const hr_trust *trust, CURL *handle);
/* Whether the folders may mend that failure. */
bool hr_is_trust_failure(CURLcode code);
