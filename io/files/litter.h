/* Files and folders that lie among the data, and are none of it. */
#pragma once

#include <stdbool.h>

/* Whether a file's or folder's name is hidden, or that of a file manager's litter. */
bool hr_is_litter(const char *name);
