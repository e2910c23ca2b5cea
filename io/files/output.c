#include "io/files/output.h"

#include "core/base/alloc.h"
#include "core/base/arena.h"
#include "core/base/clock.h"
#include "core/base/fault.h"
#include "core/random/rng.h"
#include "io/files/local.h"
#include "io/files/url.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Where the file system allows, the file has no name at all until the commit, so a killed process
 * leaves nothing. Otherwise it has a hidden one, which no reader picks up. */
struct hr_output {
    hr_arena arena;
    const char *path;          /* for messages */
    int folder;                /* held open, so that a chdir before the commit changes nothing */
    const char *name, *hidden; /* in that folder */
    bool overwrite, has_hidden_name;
    int descriptor;
    int64_t size;
};

static hr_status exists(const char *path, hr_error *err)
{
    return hr_fail(err, HR_EEXIST, "%s: exists already", path);
}

/* The commit replaces a link, and not what it leads to, so the link's own place must be allowed. */
static hr_status require_place(const hr_filesystem *filesystem, const hr_output *output,
                               const char *folder, hr_error *err)
{
    hr_status rc = hr_local_require(filesystem, HR_MAY_WRITE, output->path, err);
    struct stat info;
    if (rc || hr_local_allows(filesystem, HR_MAY_WRITE, folder) ||
        fstatat(hr_local_start(filesystem), output->path, &info, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISLNK(info.st_mode))
        return rc;
    return hr_rights_refuse(HR_MAY_WRITE, output->path, err);
}

static hr_status find_place(const hr_filesystem *filesystem, hr_output *output, const char *path,
                            hr_error *err)
{
    const char *slash = strrchr(path, '/');
    size_t folder_length = slash ? (size_t)(slash - path) + 1 : 0;
    const char *folder = slash ? hr_arena_strndup(&output->arena, path, folder_length) : ".";
    uint64_t unique = hr_key(hr_key((uint64_t)hr_now(), (uint64_t)getpid()), (uintptr_t)output);
    output->path = hr_arena_strdup(&output->arena, path);
    output->hidden = hr_arena_printf(&output->arena, ".headrace-%016" PRIx64, unique);
    if (!folder || !output->path || !output->hidden) return hr_no_memory(err);
    output->name = slash && !slash[1] ? "." : output->path + folder_length;
    hr_status rc = require_place(filesystem, output, folder, err);
    if (rc) return rc;
    output->folder = openat(hr_local_start(filesystem), folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    return output->folder < 0 ? hr_fail_errno(err, errno, path, "create") : HR_OK;
}

/* Returns an errno value. */
static int open_unseen(hr_output *output)
{
    const int flags = O_WRONLY | O_CLOEXEC;
    if (access("/proc/self/fd", X_OK) == 0)
        output->descriptor = openat(output->folder, ".", O_TMPFILE | flags, 0666);
    if (output->descriptor >= 0) return 0;
    output->descriptor = openat(output->folder, output->hidden, O_CREAT | O_EXCL | flags, 0666);
    output->has_hidden_name = output->descriptor >= 0;
    return output->has_hidden_name ? 0 : errno;
}

static hr_status create(hr_output *output, hr_error *err)
{
    struct stat info;
    if (!output->overwrite &&
        fstatat(output->folder, output->name, &info, AT_SYMLINK_NOFOLLOW) == 0)
        return exists(output->path, err);
    int code;
    do {
        code = hr_fault(HR_FAULT_OPEN);
        if (!code) code = open_unseen(output);
    } while (code == EINTR);
    return code ? hr_fail_errno(err, code, output->path, "create") : HR_OK;
}

hr_status hr_output_open(const hr_filesystem *filesystem, const char *path, bool overwrite,
                         hr_output **output, hr_error *err)
{
    *output = NULL;
    if (hr_is_url(path))
        return hr_fail(err, HR_EINVAL, "only local files can be written, not URLs");
    hr_output *self = hr_calloc(1, sizeof *self);
    if (!self) return hr_no_memory(err);
    self->descriptor = self->folder = -1;
    self->overwrite = overwrite;
    hr_status rc = find_place(filesystem, self, path, err);
    if (!rc) rc = create(self, err);
    if (rc)
        hr_output_abort(self);
    else
        *output = self;
    return rc;
}

hr_status hr_output_rewrite(hr_output *output, int64_t offset, const void *data, size_t size,
                            hr_error *err)
{
    for (const uint8_t *at = data; size;) {
        int code = hr_fault(HR_FAULT_WRITE);
        ssize_t written =
            code > 0 ? -1 : pwrite(output->descriptor, at, code ? size / 2 + 1 : size, offset);
        if (written < 0 && code <= 0) code = errno;
        if (code == EINTR) continue;
        if (written < 0) return hr_fail_errno(err, code, output->path, "write");
        at += written;
        size -= (size_t)written;
        offset += written;
        output->size = HR_MAX(output->size, offset);
    }
    return HR_OK;
}

hr_status hr_output_write(hr_output *output, const void *data, size_t size, hr_error *err)
{
    return hr_output_rewrite(output, output->size, data, size, err);
}

int64_t hr_output_size(const hr_output *output)
{
    return output->size;
}

/* These return an errno value. */
static int flush(const hr_output *output)
{
    int code;
    do {
        code = hr_fault(HR_FAULT_WRITE);
        if (code <= 0) code = fsync(output->descriptor) ? errno : 0;
    } while (code == EINTR);
    return code;
}

static int link_nameless(const hr_output *output, const char *to)
{
    char self[40];
    snprintf(self, sizeof self, "/proc/self/fd/%d", output->descriptor);
    return linkat(AT_FDCWD, self, output->folder, to, AT_SYMLINK_FOLLOW) ? errno : 0;
}

static int give_name(hr_output *output)
{
    if (!output->has_hidden_name) {
        int code = link_nameless(output, output->name);
        if (code != EEXIST || !output->overwrite) return code;
        code = link_nameless(output, output->hidden);
        if (code) return code;
        output->has_hidden_name = true;
    }
    if (!output->overwrite) {
        if (linkat(output->folder, output->hidden, output->folder, output->name, 0) == 0) return 0;
        /* Some file systems have no links, and then a look must do. */
        if (errno == EEXIST || faccessat(output->folder, output->name, F_OK, 0) == 0) return EEXIST;
    }
    return renameat(output->folder, output->hidden, output->folder, output->name) ? errno : 0;
}

hr_status hr_output_commit(hr_output *output, hr_error *err)
{
    int code = flush(output);
    if (!code) code = give_name(output);
    int folder = code ? -1 : openat(output->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0) {
        (void)fsync(folder); /* not every file system can */
        close(folder);
    }
    hr_status rc = code == EEXIST ? exists(output->path, err)
                   : code         ? hr_fail_errno(err, code, output->path, "write")
                                  : HR_OK;
    hr_output_abort(output);
    return rc;
}

void hr_output_abort(hr_output *output)
{
    if (!output) return;
    if (output->descriptor >= 0) close(output->descriptor);
    if (output->has_hidden_name) unlinkat(output->folder, output->hidden, 0);
    if (output->folder >= 0) close(output->folder);
    hr_arena_free(&output->arena);
    hr_free(output);
}

hr_status hr_write_whole(const hr_filesystem *filesystem, const char *path, const void *data,
                         size_t size, bool overwrite, hr_error *err)
{
    hr_output *output;
    hr_status rc = hr_output_open(filesystem, path, overwrite, &output, err);
    if (!rc) rc = hr_output_write(output, data, size, err);
    if (!rc) return hr_output_commit(output, err);
    hr_output_abort(output);
    return rc;
}

hr_status hr_make_folder(const hr_filesystem *filesystem, const char *path, hr_error *err)
{
    struct stat info;
    int start = hr_local_start(filesystem);
    if (fstatat(start, path, &info, 0) == 0) return HR_OK;
    hr_status rc = hr_local_require(filesystem, HR_MAY_WRITE, path, err);
    if (rc || mkdirat(start, path, 0777) == 0 || errno == EEXIST) return rc;
    return hr_fail_errno(err, errno, path, "create");
}

hr_status hr_make_folders_of(const hr_filesystem *filesystem, const char *path, hr_arena *arena,
                             hr_error *err)
{
    char *folder = hr_arena_strdup(arena, path);
    if (!folder) return hr_no_memory(err);
    hr_status rc = HR_OK;
    for (char *slash = strchr(folder + 1, '/'); slash && !rc; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        rc = hr_make_folder(filesystem, folder, err);
        *slash = '/';
    }
    return rc;
}

void hr_remove_file(const hr_filesystem *filesystem, const char *path)
{
    if (hr_local_allows(filesystem, HR_MAY_WRITE, path))
        (void)unlinkat(hr_local_start(filesystem), path, 0);
}

hr_status hr_open_for_appending(const hr_filesystem *filesystem, const char *path, int *descriptor,
                                hr_error *err)
{
    const int flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW;
    hr_status rc = hr_local_require(filesystem, HR_MAY_WRITE, path, err);
    if (rc) return rc;
    int code = hr_fault(HR_FAULT_OPEN);
    *descriptor = code ? -1 : openat(hr_local_start(filesystem), path, flags, 0666);
    return *descriptor < 0 ? hr_fail_errno(err, code ? code : errno, path, "open") : HR_OK;
}
