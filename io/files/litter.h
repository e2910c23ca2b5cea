/* Files and folders that lie among the data, and are none of it. */
#pragma once

#include "core/notes/corrections.h"

/* Whether a file's or folder's name is hidden, or that of a file manager's litter. */
bool hr_is_litter(const char *name);
/* Likewise, but a name that the first release took for data counts as a correction. */
bool hr_leaves_out_litter(const char *name, hr_corrections *corrections);
/* Whether a file of this name, at the top of a folder, describes its data and is none of it. */
bool hr_is_documentation(const char *path);
