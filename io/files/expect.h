/* Asking a server for many small files at once. */
#pragma once

#include "io/files/filesystem.h"

/* Tells that a file which hr_expand_path() gave will soon be read whole, and does not wait for it.
 * It changes nothing but speed, and for a local file nothing at all. */
void hr_path_expect(const hr_filesystem *filesystem, const char *path);
