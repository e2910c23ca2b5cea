#include "io/files/file.h"

#include "core/base/fault.h"
#include "core/random/rng.h"
#include "core/threads/activity.h"
#include "io/files/local.h"
#include "io/files/url.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* The host needs descriptors and mappings too. */
#define MOST_DESCRIPTORS 1024
#define MOST_MAPPINGS 16384
/* What the first request for a remote file asks for. */
#define OPENING_BYTES (64 << 10)

static atomic_int kept_descriptors, kept_mappings;

struct hr_file {
    const hr_filesystem *filesystem;
    hr_watched_file local; /* without a descriptor or a mapping, each read opens the file */
    bool is_stored;        /* by the library, so nothing writes to it */
    int64_t size;
    uint8_t *mapping;
    hr_buf content;
    const hr_remote_ops *remote_ops; /* NULL unless it is remote */
    hr_remote_file remote;
    char path[];
};

static bool take_share(atomic_int *taken, int most)
{
    if (atomic_fetch_add(taken, 1) < most) return true;
    atomic_fetch_sub(taken, 1);
    return false;
}

static int descriptor_share(void)
{
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) ? 0 : (int)HR_MIN(limit.rlim_cur / 4, MOST_DESCRIPTORS);
}

/* O_NONBLOCK, because opening a pipe would otherwise wait for its writer. */
static hr_status open_regular(const hr_filesystem *filesystem, const char *path, int *descriptor,
                              struct stat *info, hr_error *err)
{
    hr_activity_note_file(path);
    hr_status rc = hr_local_require(filesystem, HR_MAY_READ, path, err);
    if (rc) return rc;
    int code, start = hr_local_start(filesystem);
    do {
        code = hr_fault(HR_FAULT_OPEN);
        *descriptor = code ? -1 : openat(start, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (!code && *descriptor < 0) code = errno;
    } while (code == EINTR);
    if (*descriptor < 0) return hr_fail_errno(err, code, path, "open");
    if (fstat(*descriptor, info))
        rc = hr_fail_errno(err, errno, path, "examine");
    else if (!S_ISREG(info->st_mode))
        rc = hr_fail(err, HR_EIO, "%s: is a %s, not a regular file", path,
                     S_ISDIR(info->st_mode) ? "folder" : "pipe or device");
    if (rc) close(*descriptor);
    return rc;
}

static hr_status read_range(int descriptor, const char *path, int64_t offset, uint8_t *into,
                            size_t size, hr_error *err)
{
    hr_activity_note_file(path);
    while (size) {
        int code = hr_fault(HR_FAULT_READ);
        ssize_t got = code > 0 ? -1 : pread(descriptor, into, code ? size / 2 + 1 : size, offset);
        if (got < 0 && code <= 0) code = errno;
        if (code == EINTR) continue;
        if (got < 0) return hr_fail_errno(err, code, path, "read");
        if (!got)
            return hr_fail(err, HR_EIO,
                           "%s: offset %" PRId64 ": the file has shrunk since it was opened", path,
                           offset);
        into += got;
        offset += got;
        size -= (size_t)got;
    }
    return HR_OK;
}

/* For a descriptor that serves one read. */
static hr_status read_checked(int descriptor, const char *path, const hr_file_mark *opened,
                              int64_t offset, void *into, size_t size, hr_error *err)
{
    hr_status rc = read_range(descriptor, path, offset, into, size, err);
    hr_watched_file file = {.path = path, .descriptor = descriptor, .opened = *opened};
    return rc ? rc : hr_watched_check(&file, err);
}

static hr_file *new_file(const char *path)
{
    size_t length = strlen(path);
    hr_file *file = hr_calloc(1, sizeof *file + length + 1);
    if (!file) return NULL;
    file->local.descriptor = -1;
    memcpy(file->path, path, length + 1);
    return file;
}

/* The file goes over a longer anonymous mapping, which supplies the padding. */
static bool map_file(hr_file *file, int descriptor)
{
    size_t size = (size_t)file->size;
    if (!size || !take_share(&kept_mappings, MOST_MAPPINGS)) return false;
    void *space = mmap(NULL, size + HR_PAD, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (space != MAP_FAILED) {
        if (mmap(space, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, descriptor, 0) != MAP_FAILED) {
            file->mapping = space;
            return true;
        }
        munmap(space, size + HR_PAD);
    }
    atomic_fetch_sub(&kept_mappings, 1);
    return false;
}

static hr_status open_remote(const hr_filesystem *filesystem, const char *url, int64_t wanted,
                             hr_remote_file *remote, hr_error *err)
{
    hr_status rc = hr_filesystem_takes_urls(filesystem, err);
    return rc ? rc : filesystem->remote_ops->open(filesystem->remote, url, wanted, remote, err);
}

/* `name` is the path itself, or the URL of which that is a copy. */
static hr_status open_local(const hr_filesystem *filesystem, const char *path, const char *name,
                            bool map, bool is_stored, hr_file **file, hr_error *err)
{
    int descriptor;
    struct stat info = {0};
    hr_status rc = open_regular(filesystem, path, &descriptor, &info, err);
    if (rc) return rc;
    hr_file *self = new_file(name);
    if (!self) {
        close(descriptor);
        return hr_no_memory(err);
    }
    self->filesystem = filesystem;
    self->size = info.st_size;
    self->local =
        hr_watch_file(name == path ? self->path : path, hr_local_start(filesystem), &info);
    self->is_stored = is_stored;
    /* A mapped file has a descriptor for its checks, which a path would make slower. */
    bool is_mapped = map && map_file(self, descriptor);
    if (!(is_mapped && is_stored) && take_share(&kept_descriptors, descriptor_share()))
        self->local.descriptor = descriptor;
    else
        close(descriptor);
    *file = self;
    return HR_OK;
}

static hr_status open_file(const hr_filesystem *filesystem, const char *path, bool map,
                           bool is_stored, hr_file **file, hr_error *err)
{
    *file = NULL;
    if (!hr_is_url(path)) return open_local(filesystem, path, path, map, is_stored, file, err);
    hr_remote_file remote;
    hr_status rc = open_remote(filesystem, path, OPENING_BYTES, &remote, err);
    if (!rc && remote.copy)
        rc = open_local(filesystem, remote.copy, remote.name, map, is_stored, file, err);
    if (rc) return rc;
    if (!remote.copy) {
        *file = new_file(remote.name);
        if (!*file) return hr_no_memory(err);
        (*file)->remote_ops = filesystem->remote_ops;
        (*file)->size = remote.size;
    }
    (*file)->remote = remote;
    return HR_OK;
}

hr_status hr_file_open(const hr_filesystem *filesystem, const char *path, bool map, hr_file **file,
                       hr_error *err)
{
    return open_file(filesystem, path, map, false, file, err);
}

hr_status hr_file_map_stored(const hr_filesystem *filesystem, const char *path, hr_file **file,
                             hr_error *err)
{
    return open_file(filesystem, path, true, true, file, err);
}

hr_status hr_file_from_memory(const char *path, hr_buf *content, hr_file **file, hr_error *err)
{
    *file = hr_buf_room(content, 0) ? new_file(path) : NULL;
    if (!*file) {
        hr_buf_free(content);
        return hr_no_memory(err);
    }
    (*file)->content = *content;
    (*file)->size = (int64_t)content->size;
    *content = (hr_buf){0};
    return HR_OK;
}

void hr_file_close(hr_file *file)
{
    if (!file) return;
    hr_checks_settle(&file->local);
    if (file->local.descriptor >= 0) {
        close(file->local.descriptor);
        atomic_fetch_sub(&kept_descriptors, 1);
    }
    if (file->mapping) {
        munmap(file->mapping, (size_t)file->size + HR_PAD);
        atomic_fetch_sub(&kept_mappings, 1);
    }
    hr_buf_free(&file->content);
    hr_free(file);
}

const char *hr_file_path(const hr_file *file)
{
    return file->path;
}

int64_t hr_file_size(const hr_file *file)
{
    return file->size;
}

uint64_t hr_file_version(const hr_file *file)
{
    if (file->remote.name) return file->remote.stamp;
    return hr_key(hr_key((uint64_t)file->size, (uint64_t)file->local.opened.modified.tv_sec),
                  (uint64_t)file->local.opened.modified.tv_nsec);
}

const uint8_t *hr_file_memory(const hr_file *file)
{
    if (!file->mapping) return file->content.data;
    hr_file_note_use(file);
    return file->mapping;
}

void hr_file_note_use(const hr_file *file)
{
    if (file->mapping && !file->is_stored) hr_checks_add(&file->local);
}

static hr_status check_after_read(const hr_file *file, hr_error *err)
{
    return file->is_stored || hr_checks_add(&file->local) ? HR_OK
                                                          : hr_watched_check(&file->local, err);
}

hr_status hr_file_read(hr_file *file, int64_t offset, void *into, size_t size, hr_error *err)
{
    if (!size) return HR_OK;
    const uint8_t *memory = file->mapping ? file->mapping : file->content.data;
    if (memory) {
        memcpy(into, memory + offset, size);
        return file->mapping ? check_after_read(file, err) : HR_OK;
    }
    if (file->remote_ops)
        return file->remote_ops->read(file->remote.object, offset, into, size, err);
    if (file->local.descriptor >= 0) {
        hr_status rc = read_range(file->local.descriptor, file->path, offset, into, size, err);
        return rc ? rc : check_after_read(file, err);
    }

    int descriptor;
    struct stat info = {0};
    hr_status rc = open_regular(file->filesystem, file->local.path, &descriptor, &info, err);
    if (rc) return rc;
    rc = hr_check_unchanged(file->path, &file->local.opened, &info, err);
    if (!rc)
        rc = read_checked(descriptor, file->path, &file->local.opened, offset, into, size, err);
    close(descriptor);
    return rc;
}

void hr_file_expect(hr_file *file, int64_t offset, int64_t size)
{
    if (file->remote_ops) file->remote_ops->expect(file->remote.object, offset, size);
}

void hr_file_expect_rest(hr_file *file, int64_t offset)
{
    if (file->remote_ops) file->remote_ops->expect_rest(file->remote.object, offset);
}

hr_status hr_file_read_once(hr_file *file, int64_t offset, void *into, size_t size, hr_error *err)
{
    if (!size || !file->remote_ops) return hr_file_read(file, offset, into, size, err);
    return file->remote_ops->read_once(file->remote.object, offset, into, size, err);
}

hr_status hr_read_whole_with(const hr_filesystem *filesystem, const char *path, int64_t limit,
                             void *(*room)(void *data, size_t size), void *data, hr_error *err)
{
    bool is_remote = hr_is_url(path);
    int descriptor = -1;
    struct stat info = {0};
    hr_remote_file remote = {0};
    hr_status rc = is_remote ? open_remote(filesystem, path, INT64_MAX, &remote, err)
                             : open_regular(filesystem, path, &descriptor, &info, err);
    if (rc) return rc;
    if (remote.copy) return hr_read_whole_with(filesystem, remote.copy, limit, room, data, err);
    hr_file_mark opened = hr_file_mark_of(&info);
    int64_t size = is_remote ? remote.size : opened.size;
    void *into = size > limit ? NULL : room(data, (size_t)size);
    if (size > limit)
        rc = hr_fail(err, HR_EDATA, "%s: has %" PRId64 " bytes, more than the limit of %" PRId64,
                     is_remote ? remote.name : path, size, limit);
    else if (!into)
        rc = hr_no_memory(err);
    else if (is_remote)
        rc = filesystem->remote_ops->read(remote.object, 0, into, (size_t)size, err);
    else
        rc = read_checked(descriptor, path, &opened, 0, into, (size_t)size, err);
    if (!is_remote) close(descriptor);
    return rc;
}

static void *extend(void *buf, size_t size)
{
    return hr_buf_extend(buf, size);
}

hr_status hr_read_whole(const hr_filesystem *filesystem, const char *path, int64_t limit,
                        hr_buf *into, hr_error *err)
{
    return hr_read_whole_with(filesystem, path, limit, extend, into, err);
}

hr_status hr_bad_if_unreadable(const hr_filesystem *filesystem, const char *path, hr_status rc,
                               hr_error *err)
{
    struct stat info;
    if (rc == HR_EIO && !hr_is_url(path)) {
        int start = hr_local_start(filesystem);
        bool refused = faccessat(start, path, R_OK, AT_EACCESS) || fstatat(start, path, &info, 0);
        if (refused ? errno != EACCES && errno != ELOOP && errno != ENAMETOOLONG
                    : S_ISREG(info.st_mode))
            return rc;
    } else if (rc != HR_ENOTFOUND) {
        return rc;
    }
    if (err) err->status = HR_EDATA;
    return HR_EDATA;
}

int64_t hr_path_size(const hr_filesystem *filesystem, const char *path)
{
    struct stat info;
    hr_remote_file remote;
    if (hr_is_url(path))
        return open_remote(filesystem, path, OPENING_BYTES, &remote, NULL) ? -1 : remote.size;
    return hr_local_examine(filesystem, path, &info) && S_ISREG(info.st_mode) ? info.st_size : -1;
}

uint64_t hr_file_stamp(const hr_filesystem *filesystem, const char *path)
{
    struct stat status;
    hr_remote_file remote;
    if (hr_is_url(path)) return open_remote(filesystem, path, 0, &remote, NULL) ? 0 : remote.stamp;
    /* Any value of an option may come here, so one that is forbidden is no refusal. */
    if (!hr_local_allows(filesystem, HR_MAY_READ, path) ||
        fstatat(hr_local_start(filesystem), path, &status, 0) != 0 || !S_ISREG(status.st_mode))
        return 0;
    const int64_t parts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                             status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    uint64_t stamp = 0;
    for (size_t i = 0; i < HR_COUNT(parts); i++) stamp = hr_key(stamp, (uint64_t)parts[i]);
    return stamp;
}

hr_edition hr_path_edition(const hr_filesystem *filesystem, const char *path)
{
    hr_remote_file remote;
    bool is_known = hr_is_hub(path) && !open_remote(filesystem, path, 0, &remote, NULL);
    return is_known ? remote.edition : (hr_edition){0};
}
