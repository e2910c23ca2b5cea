/* A data set's folder has `refs/REVISION` with a commit, `trees/COMMIT.json` with a listing,
 * `blobs/ID` with a content, and `snapshots/COMMIT/PATH`, which links to a blob or is a copy. */
#include "io/remote/hub/cache.h"

#include "io/files/file.h"
#include "io/files/local.h"
#include "io/files/paths.h"

#include <stdio.h>
#include <unistd.h>

/* That of about a million files. The Hub is asked in place of a larger one. */
#define LARGEST_LISTING ((int64_t)256 << 20)

/* False if it is too long, or the cache has no folder. */
HR_PRINTF(3, 4)
static bool path_in(const char *folder, char path[PATH_MAX], const char *format, ...)
{
    int used = snprintf(path, PATH_MAX, "%s/", folder);
    if (!*folder || used >= PATH_MAX) return false;
    va_list args;
    va_start(args, format);
    used += vsnprintf(path + used, (size_t)(PATH_MAX - used), format, args);
    va_end(args);
    return used < PATH_MAX;
}

void hr_hub_cache_folder(const char *cache, const char *repository, char folder[PATH_MAX])
{
    int owner = (int)strcspn(repository, "/");
    if (!path_in(cache, folder, "datasets--%.*s--%s", owner, repository, repository + owner + 1) ||
        hr_local_kind(NULL, folder) != HR_FOLDER)
        *folder = '\0';
}

/* A cache that is damaged or unreadable counts as none. */
static hr_status or_nothing(hr_status rc, hr_error *err)
{
    if (rc == HR_ENOMEM) return hr_no_memory(err);
    return rc ? HR_ENOTFOUND : HR_OK;
}

hr_status hr_hub_cached_commit(const char *folder, const char *revision,
                               char commit[HR_HUB_ID_BYTES], hr_error *err)
{
    char path[PATH_MAX];
    if (!path_in(folder, path, "refs/%s", revision)) return HR_ENOTFOUND;
    hr_buf text = {0};
    hr_status rc = hr_read_whole(NULL, path, (int64_t)2 * HR_HUB_ID_BYTES, &text, NULL);
    if (!rc && !hr_hub_id_copy(commit, hr_trim((hr_bytes){text.data, text.size}))) rc = HR_EDATA;
    hr_buf_free(&text);
    return or_nothing(rc, err);
}

hr_status hr_hub_cached_listing(const char *folder, const char *commit, hr_hub_tree *tree,
                                hr_error *err)
{
    char path[PATH_MAX];
    if (!path_in(folder, path, "trees/%s.json", commit)) return HR_ENOTFOUND;
    hr_buf text = {0};
    hr_status rc = hr_read_whole(NULL, path, LARGEST_LISTING, &text, NULL);
    if (!rc) rc = hr_hub_tree_add_cached(tree, (hr_bytes){text.data, text.size});
    if (rc) hr_hub_tree_free(tree);
    hr_buf_free(&text);
    return or_nothing(rc, err);
}

static hr_status add_cached_file(hr_hub_tree *tree, hr_path file)
{
    int64_t size = hr_path_size(NULL, file.path);
    if (size < 0) return HR_OK; /* its blob was deleted */
    char target[PATH_MAX];
    ssize_t length = readlink(file.path, target, sizeof target - 1);
    target[HR_MAX(length, 0)] = '\0';
    return hr_hub_tree_add(tree, hr_text_bytes(file.path + file.below), size,
                           hr_text_bytes(hr_base_name(target)));
}

hr_status hr_hub_cached_files(const char *folder, const char *commit, hr_hub_tree *tree,
                              hr_error *err)
{
    char snapshot[PATH_MAX];
    if (!path_in(folder, snapshot, "snapshots/%s", commit) ||
        hr_local_kind(NULL, snapshot) != HR_FOLDER)
        return HR_ENOTFOUND;
    hr_arena arena = {0};
    hr_buf files = {0};
    hr_status rc = hr_expand_path(NULL, snapshot, &arena, &files, NULL);
    for (size_t i = 0; !rc && i < HR_BUF_COUNT(files, hr_path); i++)
        rc = add_cached_file(tree, HR_BUF_ITEMS(files, hr_path)[i]);
    if (!rc) rc = hr_hub_tree_mark(tree, hr_text_bytes(""), HR_HUB_ALL_BELOW);
    if (rc) hr_hub_tree_free(tree);
    hr_buf_free(&files);
    hr_arena_free(&arena);
    return or_nothing(rc, err);
}

int64_t hr_hub_cached_copy(const char *folder, const char *commit, const char *path,
                           const hr_hub_entry *entry, char copy[PATH_MAX])
{
    bool has_path = path_in(folder, copy, "snapshots/%s/%s", commit, path);
    int64_t size = has_path ? hr_path_size(NULL, copy) : -1;
    if (!entry || size == entry->size) return size;
    /* The same content may have come with another commit. */
    has_path = *entry->blob && path_in(folder, copy, "blobs/%s", entry->blob);
    return has_path && hr_path_size(NULL, copy) == entry->size ? entry->size : -1;
}
