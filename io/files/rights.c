#include "io/files/rights.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Like realpath(), but the last `most_missing` names need not exist. A link that leads nowhere
 * fails, since it may come to lead anywhere. */
static bool resolve(const char *path, int most_missing, char real[PATH_MAX])
{
    char known[PATH_MAX], real_known[PATH_MAX];
    size_t length = strlen(path);
    errno = ENAMETOOLONG;
    if (length >= PATH_MAX) return false;
    memcpy(known, path, length + 1);
    for (int missing = 0; !realpath(length || !missing ? known : ".", real_known); missing++) {
        struct stat link;
        if ((errno != ENOENT && errno != ENOTDIR) || missing == most_missing || !length)
            return false;
        while (length > 1 && known[length - 1] == '/') known[--length] = '\0';
        if (lstat(known, &link) == 0 && S_ISLNK(link.st_mode)) return false;
        while (length && known[length - 1] != '/') length--;
        if (strcmp(known + length, "..") == 0) return false;
        known[length] = '\0';
    }
    const char *rest = path + length;
    return snprintf(real, PATH_MAX, "%s%s%s", real_known, *rest && real_known[1] ? "/" : "", rest) <
           PATH_MAX;
}

/* Both are real paths. */
static bool lies_in(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return length == 1 ||
           (strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/'));
}

hr_status hr_rights_grant(hr_rights *rights, hr_right right, const char *const *paths,
                          hr_arena *arena, hr_error *err)
{
    size_t count = 0;
    while (paths && paths[count]) count++;
    const char **roots = hr_arena_calloc(arena, count + 1, sizeof *roots);
    if (!roots) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        char real[PATH_MAX];
        if (!resolve(paths[i], 1, real)) return hr_fail_errno(err, errno, paths[i], "resolve");
        roots[i] = hr_arena_strdup(arena, real);
        if (!roots[i]) return hr_no_memory(err);
    }
    rights->roots[right] = roots;
    return HR_OK;
}

bool hr_rights_cover(const hr_rights *rights, hr_right right, const char *path)
{
    for (const char *const *root = rights->roots[right]; *root; root++)
        if (strcmp(*root, "/") == 0) return true;
    char real[PATH_MAX];
    if (!resolve(path, INT_MAX, real)) return false;
    for (const char *const *root = rights->roots[right]; *root; root++)
        if (lies_in(real, *root)) return true;
    return false;
}

bool hr_rights_lie_in(const hr_rights *rights, const char *folder)
{
    char real[PATH_MAX];
    if (!resolve(folder, 0, real)) return false;
    for (const char *const *root = rights->roots[HR_MAY_READ]; *root; root++)
        if (lies_in(*root, real)) return true;
    return false;
}

hr_status hr_rights_refuse(hr_right right, const char *path, hr_error *err)
{
    static const char *const verbs[] = {"read", "write", "load the plugin"};
    static const char *const lists[] = {"readable", "writable", "plugins"};
    return hr_fail(err, HR_EINVAL, "a loaded program may not %s '%s': it is not among the %s paths",
                   verbs[right], path, lists[right]);
}
