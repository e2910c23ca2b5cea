#include "ops/io/visualdl.h"

#include "core/base/fault.h"
#include "io/files/output.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Protobuf keys: a field's number, then its wire type. */
enum {
    VALUES = 1 << 3 | 2,
    STEP = 1 << 3,
    TAG = 2 << 3 | 2,
    TIME = 3 << 3,
    SCALAR = 4 << 3 | 5,
    META = 10 << 3 | 2
};
enum { MOST_VARINT = 11 };

static uint8_t *put(uint8_t *at, uint8_t key, uint64_t number)
{
    for (*at++ = key; number >= 0x80; number >>= 7) *at++ = (uint8_t)(number | 0x80);
    *at++ = (uint8_t)number;
    return at;
}

/* Without `value`, it is the entry that a log starts with. One write keeps entries whole. */
static hr_status append(hr_visualdl *log, const char *folder, const char *tag, int64_t step,
                        const float *value, hr_error *err)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    size_t length = strlen(tag);
    uint8_t *room = hr_buf_room(&log->entry, sizeof(uint64_t) + length + 5 * (size_t)MOST_VARINT);
    if (!room) return hr_no_memory(err);
    uint8_t *body = room + sizeof(uint64_t) + MOST_VARINT,
            *at = step ? put(body, STEP, (uint64_t)step) : body;
    at = mempcpy(put(at, TAG, length), tag, length);
    at = put(at, TIME, (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000);
    *at++ = value ? SCALAR : META;
    at = value ? mempcpy(at, value, sizeof *value) : mempcpy(at, "", 1);
    size_t body_size = (size_t)(at - body);
    at = memmove(put(room + sizeof(uint64_t), VALUES, body_size), body, body_size);
    size_t size = (size_t)(at - room) + body_size;
    memcpy(room, &(uint64_t){size - sizeof(uint64_t)}, sizeof(uint64_t));
    int code = hr_fault(HR_FAULT_WRITE);
    ssize_t written = code ? 0 : write(log->file, room, size);
    if (!code && written != (ssize_t)size) code = written < 0 ? errno : ENOSPC;
    return code ? hr_fail_errno(err, code, folder, "write a log in") : HR_OK;
}

static hr_status open_log(hr_visualdl *log, const hr_filesystem *filesystem, const char *folder,
                          int64_t started, hr_error *err)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/vdlrecords.%010" PRId64 ".log", folder, started) >=
        PATH_MAX)
        return hr_fail_errno(err, ENAMETOOLONG, folder, "write a log in");
    hr_status status = hr_make_folder(filesystem, folder, err);
    if (!status) status = hr_open_for_appending(filesystem, path, &log->file, err);
    if (status) return status;
    struct stat about;
    flock(log->file, LOCK_EX);
    if (!fstat(log->file, &about) && !about.st_size)
        status = append(log, folder, "meta_data_tag", 0, NULL, err);
    flock(log->file, LOCK_UN);
    log->is_open = !status;
    if (status) close(log->file);
    return status;
}

hr_status hr_visualdl_add(hr_visualdl *log, const hr_filesystem *filesystem, const char *folder,
                          int64_t started, const char *tag, int64_t step, float value,
                          hr_error *err)
{
    hr_status status = log->is_open ? HR_OK : open_log(log, filesystem, folder, started, err);
    return status ? status : append(log, folder, tag, step, &value, err);
}

void hr_visualdl_close(hr_visualdl *log)
{
    if (log->is_open) close(log->file);
    log->is_open = false;
    hr_buf_free(&log->entry);
}
