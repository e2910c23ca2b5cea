/* The handle through which a user's files are opened, listed and examined. A reader owns one, and
 * hands it on in its settings. NULL, like a zeroed one, gives all local files and no
 * URLs. */
#pragma once

#include "core/base/buf.h"
#include "core/notes/corrections.h"
#include "core/options/options.h"
#include "io/files/rights.h"

typedef struct hr_filesystem hr_filesystem;
typedef struct hr_local hr_local;
typedef struct hr_remote hr_remote;
typedef struct hr_remote_object hr_remote_object;

/* Which version of a file it is, where its store keeps versions. Each is 0 if it is unknown. */
typedef struct hr_edition {
    uint64_t content; /* a hash of all of it */
    uint64_t commit;  /* the first 16 digits of that at which it is read */
} hr_edition;

/* An object that has been opened. All of it lasts as long as its remote. */
typedef struct hr_remote_file {
    hr_remote_object *object;
    const char *name;
    int64_t size;
    uint64_t stamp;   /* a hash of its size, and its ETag or date */
    const char *copy; /* the path of a local file that is to be read in its place, or NULL */
    hr_edition edition;
} hr_remote_file;

/* What files need of the code that serves URLs. Any of them may run on many threads at once. */
typedef struct hr_remote_ops {
    /* As hr_url_name(). */
    hr_status (*name)(hr_remote *remote, const char *url, bool own_secrets, const char **name,
                      hr_error *err);
    /* The URL behind a name. */
    hr_status (*address)(hr_remote *remote, const char *name, const char **url, hr_error *err);
    /* `urls` are those of one source, once its braces are expanded. Appends an hr_path for each
     * object that they name, as hr_expand_path() does for files. */
    hr_status (*expand)(hr_remote *remote, hr_strings urls, hr_corrections *corrections,
                        hr_buf *paths, hr_error *err);
    /* Learns an object's size, unless that is known, by asking for its first `wanted` bytes. With
     * 0, what a listing said is enough, and the object may not be read. */
    hr_status (*open)(hr_remote *remote, const char *name, int64_t wanted, hr_remote_file *file,
                      hr_error *err);
    /* These four are as in io/files/file.h. */
    hr_status (*read)(hr_remote_object *object, int64_t offset, void *into, size_t size,
                      hr_error *err);
    hr_status (*read_once)(hr_remote_object *object, int64_t offset, void *into, size_t size,
                           hr_error *err);
    void (*expect)(hr_remote_object *object, int64_t offset, int64_t size);
    void (*expect_rest)(hr_remote_object *object, int64_t offset);
} hr_remote_ops;

struct hr_filesystem {
    hr_remote *remote; /* NULL if URLs are refused */
    const hr_remote_ops *remote_ops;
    hr_local *local;         /* see io/files/local.h; NULL follows the process's current folder */
    const hr_rights *rights; /* of a loaded program, which gets no URLs; NULL allows all */
    hr_corrections *corrections; /* of its reader, or NULL */
};

/* HR_EINVAL unless it has a remote, and may use it. */
hr_status hr_filesystem_takes_urls(const hr_filesystem *filesystem, hr_error *err);

/* The name by which a URL goes from now on, in messages and keys too: without its user, password
 * and query, and with "#2" and so on if that is another's name. It lasts as long as the remote.
 * Unless `own_secrets`, a URL with none gets those of one in whose folder it lies. */
hr_status hr_url_name(const hr_filesystem *filesystem, const char *url, bool own_secrets,
                      const char **name, hr_error *err);
