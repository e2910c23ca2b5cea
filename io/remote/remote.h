/* A reader's way to objects at http://, https://, s3:// and hf:// URLs: their names, its
 * connections, and a bounded cache of what came. Until its first request it costs nothing. */
#pragma once

#include "core/source/source.h"
#include "io/files/filesystem.h"
#include "io/files/url.h"

/* A request for less takes no less time, so smaller reads are widened to multiples of this. */
#define HR_REMOTE_GRAIN ((int64_t)64 << 10)

/* A cache too small to work with is made larger. NULL when out of memory. */
hr_remote *hr_remote_create(int64_t cache_bytes);
/* Drops the requests under way. Nobody may be waiting, and its files are closed. Accepts NULL. */
void hr_remote_free(hr_remote *remote);

/* Has the filesystem serve URLs through the remote, which must outlive that use. */
void hr_remote_mount(hr_remote *remote, hr_filesystem *filesystem);

/* Whether it has been given any URL. Accepts NULL. */
bool hr_remote_is_used(hr_remote *remote);
/* While that is on, all waiting fails at once, with HR_ECLOSED. Accepts NULL. */
void hr_remote_interrupt(hr_remote *remote, bool on);
/* The bytes of its cache. */
int64_t hr_remote_budget(const hr_remote *remote);
/* The name of the object that has been waited for longest, or NULL. Accepts NULL. */
const char *hr_remote_awaited(hr_remote *remote);
