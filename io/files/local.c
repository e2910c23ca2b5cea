#include "io/files/local.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct hr_local {
    int start;                 /* the folder at which relative paths start */
    char start_path[PATH_MAX]; /* empty if it has none, as after it was removed */

    pthread_mutex_t lock; /* of what follows */
    hr_error refusal;
};

static hr_local *local_of(const hr_filesystem *filesystem)
{
    return filesystem ? filesystem->local : NULL;
}

hr_status hr_local_open(hr_filesystem *filesystem, hr_error *err)
{
    hr_local *local = hr_calloc(1, sizeof *local);
    if (!local) return hr_no_memory(err);
    pthread_mutex_init(&local->lock, NULL);
    filesystem->local = local;
    if (!getcwd(local->start_path, sizeof local->start_path)) local->start_path[0] = '\0';
    local->start = open(".", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (local->start >= 0) return HR_OK;
    /* Absolute paths work even where the current folder is forbidden or gone. */
    local->start = AT_FDCWD;
    return errno == EMFILE || errno == ENFILE ? hr_fail_errno(err, errno, ".", "open") : HR_OK;
}

void hr_local_close(hr_filesystem *filesystem)
{
    hr_local *local = filesystem->local;
    if (!local) return;
    if (local->start >= 0) close(local->start);
    pthread_mutex_destroy(&local->lock);
    hr_free(local);
    filesystem->local = NULL;
}

int hr_local_start(const hr_filesystem *filesystem)
{
    return local_of(filesystem) ? filesystem->local->start : AT_FDCWD;
}

/* False if it is too long. */
static bool make_absolute(const hr_filesystem *filesystem, const char *path, char whole[PATH_MAX])
{
    const char *start = local_of(filesystem) && *path != '/' ? filesystem->local->start_path : "";
    return snprintf(whole, PATH_MAX, "%s%s%s", start, *start ? "/" : "", path) < PATH_MAX;
}

bool hr_local_allows(const hr_filesystem *filesystem, hr_right right, const char *path)
{
    if (!filesystem || !filesystem->rights) return true;
    char whole[PATH_MAX];
    return make_absolute(filesystem, path, whole) &&
           hr_rights_cover(filesystem->rights, right, whole);
}

hr_status hr_local_require(const hr_filesystem *filesystem, hr_right right, const char *path,
                           hr_error *err)
{
    if (hr_local_allows(filesystem, right, path)) return HR_OK;
    hr_local *local = filesystem->local;
    struct stat info;
    /* A cell of a table such as "." or "/" names a folder by chance. */
    if (local && fstatat(local->start, path, &info, 0) == 0 && !S_ISDIR(info.st_mode)) {
        pthread_mutex_lock(&local->lock);
        if (!local->refusal.status) (void)hr_rights_refuse(right, path, &local->refusal);
        pthread_mutex_unlock(&local->lock);
    }
    return hr_rights_refuse(right, path, err);
}

bool hr_local_may_search(const hr_filesystem *filesystem, const char *folder)
{
    char whole[PATH_MAX];
    return hr_local_allows(filesystem, HR_MAY_READ, folder) ||
           (make_absolute(filesystem, folder, whole) &&
            hr_rights_lie_in(filesystem->rights, whole));
}

hr_status hr_local_refusal(const hr_filesystem *filesystem, hr_error *err)
{
    hr_local *local = local_of(filesystem);
    if (!local) return HR_OK;
    pthread_mutex_lock(&local->lock);
    hr_status rc = local->refusal.status ? hr_error_copy(err, &local->refusal) : HR_OK;
    pthread_mutex_unlock(&local->lock);
    return rc;
}

bool hr_local_examine(const hr_filesystem *filesystem, const char *path, struct stat *info)
{
    return hr_local_require(filesystem, HR_MAY_READ, path, NULL) == HR_OK &&
           fstatat(hr_local_start(filesystem), path, info, 0) == 0;
}

hr_path_kind hr_local_kind(const hr_filesystem *filesystem, const char *path)
{
    struct stat info;
    if (!hr_local_examine(filesystem, path, &info)) return HR_NOTHING;
    if (S_ISREG(info.st_mode)) return HR_REGULAR_FILE;
    return S_ISDIR(info.st_mode) ? HR_FOLDER : HR_SPECIAL_FILE;
}

bool hr_local_real_path(const hr_filesystem *filesystem, const char *path, char real[PATH_MAX])
{
    char whole[PATH_MAX];
    errno = *path ? ENAMETOOLONG : ENOENT;
    return *path && make_absolute(filesystem, path, whole) && realpath(whole, real);
}

void hr_make_absolute(char path[PATH_MAX])
{
    char folder[PATH_MAX], whole[PATH_MAX];
    if (!*path || *path == '/' || !getcwd(folder, sizeof folder)) return;
    if (snprintf(whole, sizeof whole, "%s/%s", folder, path) < PATH_MAX)
        memcpy(path, whole, sizeof whole);
}

static bool has_moved(const hr_local *local)
{
    struct stat then, now;
    return local->start >= 0 && fstat(local->start, &then) == 0 &&
           (stat(".", &now) != 0 || now.st_ino != then.st_ino || now.st_dev != then.st_dev);
}

const char *hr_local_path_for_others(const hr_filesystem *filesystem, const char *path,
                                     hr_arena *arena)
{
    const hr_local *local = local_of(filesystem);
    if (!local || *path == '/' || !local->start_path[0] || !has_moved(local)) return path;
    return hr_arena_printf(arena, "%s/%s", local->start_path, path);
}
