/* The files and folders to which a host confines a loaded program. */
#pragma once

#include "core/base/arena.h"

#include <limits.h>

typedef enum hr_right { HR_MAY_READ, HR_MAY_WRITE, HR_MAY_LOAD, HR_RIGHTS } hr_right;

typedef struct hr_rights {
    const char *const *roots[HR_RIGHTS]; /* real paths; each list ends with NULL */
} hr_rights;

/* Sets the roots of one right. Each must exist, or lie in a folder that does. */
hr_status hr_rights_grant(hr_rights *rights, hr_right right, const char *const *paths,
                          hr_arena *arena, hr_error *err);
/* Whether a path is a root or lies in one, once all links in it are followed. It need not exist. */
bool hr_rights_cover(const hr_rights *rights, hr_right right, const char *path);
/* Whether a readable root lies somewhere in this folder. */
bool hr_rights_lie_in(const hr_rights *rights, const char *folder);
/* The HR_EINVAL for a path that is not covered. */
hr_status hr_rights_refuse(hr_right right, const char *path, hr_error *err);
