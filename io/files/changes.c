#include "io/files/changes.h"

#include <fcntl.h>

/* Each costs a system call after every run. Two cover an array of samples and one of labels. */
#define FILES_AT_ONCE 2

typedef struct watched_file {
    const char *path;
    hr_file_mark opened;
} watched_file;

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
    bool resized = now->st_size != opened->size && now->st_ino == opened->inode;
    return hr_fail(err, HR_EIO, "%s: the file has %s since it was opened", path,
                   !resized                      ? "changed"
                   : now->st_size > opened->size ? "grown"
                                                 : "shrunk");
}

bool hr_change_watch_add(hr_change_watch *watch, const char *path, const hr_file_mark *opened)
{
    watched_file file = {hr_arena_strdup(&watch->paths, path), *opened};
    return file.path && hr_buf_append(&watch->files, &file, sizeof file);
}

hr_status hr_change_watch_check(hr_change_watch *watch, int folder, hr_error *err)
{
    size_t count = HR_BUF_COUNT(watch->files, watched_file);
    size_t first = count > FILES_AT_ONCE ? atomic_fetch_add(&watch->turn, FILES_AT_ONCE) : 0;
    hr_status rc = HR_OK;
    for (size_t i = 0; !rc && i < HR_MIN(count, FILES_AT_ONCE); i++) {
        const watched_file *file = HR_BUF_ITEMS(watch->files, watched_file) + (first + i) % count;
        struct stat now;
        if (fstatat(folder, file->path, &now, 0) == 0 && now.st_ino == file->opened.inode)
            rc = hr_check_unchanged(file->path, &file->opened, &now, err);
    }
    return rc;
}

void hr_change_watch_free(hr_change_watch *watch)
{
    hr_buf_free(&watch->files);
    hr_arena_free(&watch->paths);
}
