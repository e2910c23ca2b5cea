#include "io/files/changes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>

static atomic_uint watched_files;
static _Thread_local hr_deferred_checks *deferred;

static bool same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

hr_file_mark hr_file_mark_of(const struct stat *info)
{
    return (hr_file_mark){info->st_size, info->st_mtim, info->st_ctim, info->st_ino};
}

/* Neither sign is enough alone: chmod moves the time, and some mounts renumber their files. */
static bool is_another_file(const hr_file_mark *opened, const struct stat *now)
{
    return now->st_ino != opened->inode && !same_time(now->st_ctim, opened->status_changed);
}

hr_status hr_check_unchanged(const char *path, const hr_file_mark *opened, const struct stat *now,
                             hr_error *err)
{
    if (now->st_size == opened->size && same_time(now->st_mtim, opened->modified) &&
        !is_another_file(opened, now))
        return HR_OK;
    if (now->st_ino != opened->inode)
        return hr_fail(err, HR_EIO, "%s: the file has changed since it was opened", path);
    /* Nothing tells a touch from a write: the reads that follow either move the time of access. */
    if (now->st_size == opened->size)
        return hr_fail(err, HR_EIO,
                       "%s: the file has changed since it was opened, or was touched; `touch -a` "
                       "does not count as a change",
                       path);
    return hr_fail(err, HR_EIO, "%s: the file has %s since it was opened", path,
                   now->st_size > opened->size ? "grown" : "shrunk");
}

hr_watched_file hr_watch_file(const char *path, int folder, const struct stat *info)
{
    return (hr_watched_file){path, folder, -1, hr_file_mark_of(info),
                             atomic_fetch_add(&watched_files, 1)};
}

hr_status hr_watched_check(const hr_watched_file *file, hr_error *err)
{
    struct stat now;
    if (file->descriptor >= 0) {
        if (fstat(file->descriptor, &now)) return hr_fail_errno(err, errno, file->path, "examine");
    } else if (fstatat(file->folder, file->path, &now, 0) || now.st_ino != file->opened.inode) {
        return HR_OK;
    }
    return hr_check_unchanged(file->path, &file->opened, &now, err);
}

void hr_checks_defer(hr_deferred_checks *checks, hr_error *err)
{
    checks->status = HR_OK;
    checks->failure = err;
    checks->outer = deferred;
    deferred = checks;
}

static const hr_watched_file **recent_place(hr_deferred_checks *checks, const hr_watched_file *file)
{
    return &checks->recent[file->number % HR_COUNT(checks->recent)];
}

bool hr_checks_add(const hr_watched_file *file)
{
    hr_deferred_checks *checks = deferred;
    if (!checks) return false;
    const hr_watched_file **recent = recent_place(checks, file);
    if (*recent == file) return true;
    if (hr_buf_append(&checks->files, &file, sizeof(hr_watched_file *)))
        *recent = file;
    else if (!checks->status)
        checks->status = hr_no_memory(checks->failure);
    return true;
}

/* With NULL, for all files. */
static void make_checks(hr_deferred_checks *checks, const hr_watched_file *only)
{
    const hr_watched_file **files = HR_BUF_ITEMS(checks->files, const hr_watched_file *);
    for (size_t i = 0; i < HR_BUF_COUNT(checks->files, hr_watched_file *); i++) {
        if (!files[i] || (only && files[i] != only)) continue;
        if (!checks->status) checks->status = hr_watched_check(files[i], checks->failure);
        *recent_place(checks, files[i]) = NULL;
        files[i] = NULL;
    }
}

void hr_checks_settle(const hr_watched_file *file)
{
    for (hr_deferred_checks *checks = deferred; checks; checks = checks->outer)
        make_checks(checks, file);
}

hr_status hr_checks_finish(hr_deferred_checks *checks)
{
    make_checks(checks, NULL);
    checks->files.size = 0;
    deferred = checks->outer;
    return checks->status;
}

void hr_checks_free(hr_deferred_checks *checks)
{
    hr_buf_free(&checks->files);
}
