/* Reading the cache that huggingface_hub keeps of a data set. Nothing is written there. */
#pragma once

#include "io/remote/hub/tree.h"

/* The data set's folder in the cache. Empty if there is none. */
void hr_hub_cache_folder(const char *cache, const char *repository, char folder[PATH_MAX]);

/* These three give HR_ENOTFOUND, with no message, if the cache has nothing of use. */

/* The commit that a branch or tag was at when it was last downloaded. */
hr_status hr_hub_cached_commit(const char *folder, const char *revision,
                               char commit[HR_HUB_ID_BYTES], hr_error *err);
/* Fills an empty tree with the commit's listing, which also has the files that are not there. */
hr_status hr_hub_cached_listing(const char *folder, const char *commit, hr_hub_tree *tree,
                                hr_error *err);
/* Fills an empty tree with the files that are there. */
hr_status hr_hub_cached_files(const char *folder, const char *commit, hr_hub_tree *tree,
                              hr_error *err);

/* The size of a file's copy, whose path is then in `copy`; or -1. `entry` may be NULL. */
int64_t hr_hub_cached_copy(const char *folder, const char *commit, const char *path,
                           const hr_hub_entry *entry, char copy[PATH_MAX]);
