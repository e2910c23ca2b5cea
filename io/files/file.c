#include "io/files/file.h"

#include "core/base/fault.h"
#include "core/random/rng.h"
#include "core/threads/activity.h"
#include "io/remote/remote.h"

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
    int descriptor; /* -1 if each read opens the file */
    int64_t size;
    struct timespec modified;
    uint8_t *mapping;
    hr_buf content;
    hr_object *object; /* if it is remote */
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
static hr_status open_regular(const char *path, int *descriptor, struct stat *info, hr_error *err)
{
    int code;
    hr_activity_note_file(path);
    do {
        code = hr_fault(HR_FAULT_OPEN);
        *descriptor = code ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (!code && *descriptor < 0) code = errno;
    } while (code == EINTR);
    if (*descriptor < 0) return hr_fail_errno(err, code, path, "open");
    hr_status rc = HR_OK;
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

static hr_file *new_file(const char *path)
{
    size_t length = strlen(path);
    hr_file *file = hr_calloc(1, sizeof *file + length + 1);
    if (!file) return NULL;
    file->descriptor = -1;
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

static hr_status open_remote(const char *url, hr_file **file, hr_error *err)
{
    hr_object *object;
    hr_status rc = hr_object_open(url, OPENING_BYTES, &object, err);
    if (rc) return rc;
    if (!(*file = new_file(hr_object_name(object)))) return hr_no_memory(err);
    (*file)->object = object;
    (*file)->size = hr_object_size(object);
    return HR_OK;
}

hr_status hr_file_open(const char *path, bool map, hr_file **file, hr_error *err)
{
    int descriptor;
    struct stat info = {0};
    *file = NULL;
    if (hr_is_url(path)) return open_remote(path, file, err);
    hr_status rc = open_regular(path, &descriptor, &info, err);
    if (rc) return rc;
    hr_file *self = *file = new_file(path);
    if (self) {
        self->size = info.st_size;
        self->modified = info.st_mtim;
        if (!(map && map_file(self, descriptor)) &&
            take_share(&kept_descriptors, descriptor_share())) {
            self->descriptor = descriptor;
            return HR_OK;
        }
    }
    close(descriptor);
    return self ? HR_OK : hr_no_memory(err);
}

hr_status hr_file_from_memory(const char *path, hr_buf *content, hr_file **file, hr_error *err)
{
    if (!hr_buf_room(content, 0) || !(*file = new_file(path))) {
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
    if (file->descriptor >= 0) {
        close(file->descriptor);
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
    if (file->object) return hr_object_stamp(file->object);
    return hr_key(hr_key((uint64_t)file->size, (uint64_t)file->modified.tv_sec),
                  (uint64_t)file->modified.tv_nsec);
}

const uint8_t *hr_file_memory(const hr_file *file)
{
    return file->mapping ? file->mapping : file->content.data;
}

/* A file that was written again, and longer, would seem to end early, perhaps inside a record. */
static hr_status read_kept(const hr_file *file, int64_t offset, void *into, size_t size,
                           hr_error *err)
{
    struct stat info;
    hr_status rc = read_range(file->descriptor, file->path, offset, into, size, err);
    if (rc || offset + (int64_t)size < file->size || fstat(file->descriptor, &info) ||
        info.st_size <= file->size)
        return rc;
    return hr_fail(err, HR_EIO, "%s: the file has grown since it was opened", file->path);
}

hr_status hr_file_read(hr_file *file, int64_t offset, void *into, size_t size, hr_error *err)
{
    if (!size) return HR_OK;
    const uint8_t *memory = hr_file_memory(file);
    if (memory) {
        memcpy(into, memory + offset, size);
        return HR_OK;
    }
    if (file->object) return hr_object_read(file->object, offset, into, size, err);
    if (file->descriptor >= 0) return read_kept(file, offset, into, size, err);

    int descriptor;
    struct stat info = {0};
    hr_status rc = open_regular(file->path, &descriptor, &info, err);
    if (rc) return rc;
    if (info.st_size != file->size || info.st_mtim.tv_sec != file->modified.tv_sec ||
        info.st_mtim.tv_nsec != file->modified.tv_nsec)
        rc = hr_fail(err, HR_EIO, "%s: the file has changed since it was opened", file->path);
    else
        rc = read_range(descriptor, file->path, offset, into, size, err);
    close(descriptor);
    return rc;
}

void hr_file_expect(hr_file *file, int64_t offset, int64_t size)
{
    if (file->object) hr_object_expect(file->object, offset, size);
}

void hr_file_expect_rest(hr_file *file, int64_t offset)
{
    if (file->object) hr_object_expect_rest(file->object, offset);
}

hr_status hr_read_whole_with(const char *path, int64_t limit,
                             void *(*room)(void *data, size_t size), void *data, hr_error *err)
{
    int descriptor = -1;
    struct stat info = {0};
    hr_object *object = NULL;
    hr_status rc = hr_is_url(path) ? hr_object_open(path, INT64_MAX, &object, err)
                                   : open_regular(path, &descriptor, &info, err);
    if (rc) return rc;
    int64_t size = object ? hr_object_size(object) : info.st_size;
    void *into = NULL;
    if (size > limit)
        rc = hr_fail(err, HR_EDATA, "%s: has %" PRId64 " bytes, more than the limit of %" PRId64,
                     object ? hr_object_name(object) : path, size, limit);
    else if (!(into = room(data, (size_t)size)))
        rc = hr_no_memory(err);
    else if (object)
        rc = hr_object_read(object, 0, into, (size_t)size, err);
    else
        rc = read_range(descriptor, path, 0, into, (size_t)size, err);
    if (!object) close(descriptor);
    return rc;
}

static void *extend(void *buf, size_t size)
{
    return hr_buf_extend(buf, size);
}

hr_status hr_read_whole(const char *path, int64_t limit, hr_buf *into, hr_error *err)
{
    return hr_read_whole_with(path, limit, extend, into, err);
}

hr_status hr_unreadable_as_bad(const char *path, hr_status rc, hr_error *err)
{
    struct stat info;
    if (rc == HR_EIO && !hr_is_url(path)) {
        bool refused = faccessat(AT_FDCWD, path, R_OK, AT_EACCESS) || stat(path, &info);
        if (refused ? errno != EACCES && errno != ELOOP && errno != ENAMETOOLONG
                    : S_ISREG(info.st_mode))
            return rc;
    } else if (rc != HR_ENOTFOUND) {
        return rc;
    }
    if (err) err->status = HR_EDATA;
    return HR_EDATA;
}

int64_t hr_path_size(const char *path)
{
    struct stat info;
    hr_object *object;
    if (hr_is_url(path))
        return hr_object_open(path, OPENING_BYTES, &object, NULL) ? -1 : hr_object_size(object);
    return stat(path, &info) == 0 && S_ISREG(info.st_mode) ? info.st_size : -1;
}

uint64_t hr_file_stamp(const char *path)
{
    struct stat status;
    hr_object *object;
    if (hr_is_url(path))
        return hr_object_open(path, OPENING_BYTES, &object, NULL) ? 0 : hr_object_stamp(object);
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode)) return 0;
    const int64_t parts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                             status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
    uint64_t stamp = 0;
    for (size_t i = 0; i < HR_COUNT(parts); i++) stamp = hr_key(stamp, (uint64_t)parts[i]);
    return stamp;
}
