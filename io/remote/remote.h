/* A reader's way to objects at http://, https:// and s3:// URLs: their names, its connections, and
 * a bounded cache of what came. Until its first request it costs nothing.
 *
 * io/files/file.h and io/files/paths.h take URLs on a thread that has entered a remote. A file that
 * is open keeps its remote, and works on any thread. */
#pragma once

#include "core/source/source.h"
#include "io/files/url.h"

/* A request for less takes no less time, so smaller reads are widened to multiples of this. */
#define HR_REMOTE_GRAIN ((int64_t)64 << 10)

typedef struct hr_remote hr_remote;
typedef struct hr_object hr_object;

/* `memory_limit` is the reader's, or 0. NULL when out of memory. */
hr_remote *hr_remote_create(int64_t memory_limit);
/* Drops the requests under way. Nobody may be waiting, and its files are closed. Accepts NULL. */
void hr_remote_free(hr_remote *remote);

/* Makes it this thread's remote, and returns the one before, which is entered again afterwards. */
hr_remote *hr_remote_enter(hr_remote *remote);
/* NULL if there is none. */
hr_remote *hr_remote_current(void);

/* Whether it has been given any URL. Accepts NULL. */
bool hr_remote_is_used(hr_remote *remote);
/* While that is on, all waiting fails at once, with HR_ECLOSED. Accepts NULL. */
void hr_remote_interrupt(hr_remote *remote, bool on);
/* The bytes of its cache. */
int64_t hr_remote_budget(const hr_remote *remote);
/* The name of the object that has been waited for longest, or NULL. Accepts NULL. */
const char *hr_remote_awaited(hr_remote *remote);

/* ---- With the current remote ---- */

/* The name by which a URL goes from now on, in messages and keys too: without its user, password
 * and query, and with "#2" and so on if that is another's name. It lasts as long as the remote.
 * Unless `own_secrets`, a URL with none gets those of one in whose folder it lies. */
hr_status hr_remote_name(const char *url, bool own_secrets, const char **name, hr_error *err);
/* The URL behind a name. */
hr_status hr_remote_address(const char *name, const char **url, hr_error *err);

/* `urls` are those of one source, once its braces are expanded. Appends an hr_path for each object
 * that they name, as hr_expand_path() does for files. */
hr_status hr_remote_expand(hr_strings urls, hr_buf *paths, hr_error *err);

/* Learns an object's size, unless that is known, by asking for its first `wanted` bytes. */
hr_status hr_object_open(const char *name, int64_t wanted, hr_object **object, hr_error *err);

/* ---- On any thread ---- */

const char *hr_object_name(const hr_object *object);
int64_t hr_object_size(const hr_object *object);
/* A hash of its size, and its ETag or date. */
uint64_t hr_object_stamp(const hr_object *object);
/* These are as in io/files/file.h. */
hr_status hr_object_read(hr_object *object, int64_t offset, void *into, size_t size, hr_error *err);
void hr_object_expect(hr_object *object, int64_t offset, int64_t size);
void hr_object_expect_rest(hr_object *object, int64_t offset);
