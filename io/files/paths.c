#include "io/files/paths.h"

#include "core/base/fault.h"
#include "core/base/number.h"
#include "core/base/sorting.h"
#include "io/files/local.h"
#include "io/files/url.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_URLS 1000000

/* The paths of a folder's entries, in order. Those of folders end in a slash, which makes a walk
 * bytewise over whole paths. */
typedef struct listing {
    hr_buf entries; /* of const char * */
    dev_t device;
    ino_t inode;
    const struct listing *parent;
} listing;

typedef struct search {
    const hr_filesystem *filesystem;
    hr_arena *arena;
    hr_buf *paths;
    hr_buf text;  /* of the listing being read */
    hr_buf *urls; /* of const char *; if set, it collects what braces stand for */
    hr_error *err;
} search;

static bool is_folder_path(const char *path)
{
    return path[strlen(path) - 1] == '/';
}

/* A broken link counts as a file, so that it is reported. */
static bool is_folder(DIR *folder, const struct dirent *entry)
{
    struct stat info;
    if (entry->d_type != DT_LNK && entry->d_type != DT_UNKNOWN) return entry->d_type == DT_DIR;
    return fstatat(dirfd(folder), entry->d_name, &info, 0) == 0 && S_ISDIR(info.st_mode);
}

static hr_status read_names(search *job, DIR *folder, const char *prefix, const char *pattern)
{
    hr_corrections *corrections = job->filesystem ? job->filesystem->corrections : NULL;
    size_t prefix_length = strlen(prefix);
    for (job->text.size = 0;;) {
        errno = 0;
        const struct dirent *entry = readdir(folder);
        if (!entry) return errno ? hr_fail_errno(job->err, errno, prefix, "list") : HR_OK;
        if (hr_leaves_out_litter(entry->d_name, corrections) ||
            (pattern && fnmatch(pattern, entry->d_name, 0)))
            continue;
        const char *tail = is_folder(folder, entry) ? "/" : "";
        char *room =
            hr_buf_extend(&job->text, prefix_length + strlen(entry->d_name) + strlen(tail) + 1);
        if (!room) return hr_no_memory(job->err);
        stpcpy(stpcpy(stpcpy(room, prefix), entry->d_name), tail);
    }
}

/* NULL, with errno set, on failure. */
static DIR *open_folder(const hr_filesystem *filesystem, const char *path)
{
    int descriptor = openat(hr_local_start(filesystem), path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = descriptor < 0 ? NULL : fdopendir(descriptor);
    if (descriptor >= 0 && !folder) close(descriptor);
    return folder;
}

/* `prefix` is empty or ends in a slash. A folder that lies within itself has no entries. */
static hr_status list(search *job, const char *prefix, const char *pattern, listing *into)
{
    const char *name = *prefix ? prefix : ".";
    if (!pattern || !hr_local_may_search(job->filesystem, name)) {
        hr_status refused = hr_local_require(job->filesystem, HR_MAY_READ, name, job->err);
        if (refused) return refused;
    }
    int code;
    DIR *folder;
    do {
        code = hr_fault(HR_FAULT_OPEN);
        folder = code ? NULL : open_folder(job->filesystem, name);
        if (!folder && !code) code = errno;
    } while (code == EINTR);
    if (!folder) return hr_fail_errno(job->err, code, prefix, "list");
    struct stat info = {0};
    bool loops = false;
    if (fstat(dirfd(folder), &info) == 0)
        for (const listing *above = into->parent; above; above = above->parent)
            loops |= above->device == info.st_dev && above->inode == info.st_ino;
    into->device = info.st_dev;
    into->inode = info.st_ino;
    hr_status rc = loops ? HR_OK : read_names(job, folder, prefix, pattern);
    closedir(folder);
    if (rc || loops || !job->text.size) return rc;

    const char *text = (char *)job->text.data;
    for (const char *at = text; at < text + job->text.size; at += strlen(at) + 1)
        if (!hr_buf_append(&into->entries, &at, sizeof at)) return hr_no_memory(job->err);
    const char **entries = HR_BUF_ITEMS(into->entries, const char *);
    size_t count = HR_BUF_COUNT(into->entries, char *);
    char *kept = hr_arena_alloc(job->arena, job->text.size);
    if (!kept || !entries) return hr_no_memory(job->err);
    qsort(entries, count, sizeof *entries, hr_compare_strings);
    /* Kept in order, since every later pass over a large folder would otherwise miss the cache. */
    for (size_t i = 0; i < count; i++) {
        const char *path = entries[i];
        entries[i] = kept;
        kept = stpcpy(kept, path) + 1;
    }
    return HR_OK;
}

static hr_status add_file(search *job, const char *path, size_t below)
{
    /* It may be a link, or lie in a folder that may only be searched. */
    hr_status rc = hr_local_require(job->filesystem, HR_MAY_READ, path, job->err);
    if (rc) return rc;
    hr_path found = {path, (uint32_t)below};
    return hr_buf_append(job->paths, &found, sizeof found) ? HR_OK : hr_no_memory(job->err);
}

static hr_status walk(search *job, const char *prefix, size_t below, const listing *parent)
{
    listing here = {.parent = parent};
    hr_status rc = list(job, prefix, NULL, &here);
    for (size_t i = 0; i < HR_BUF_COUNT(here.entries, char *) && !rc; i++) {
        const char *path = HR_BUF_ITEMS(here.entries, const char *)[i];
        rc = is_folder_path(path) ? walk(job, path, below, &here) : add_file(job, path, below);
    }
    hr_buf_free(&here.entries);
    return rc;
}

/* Adds what `path` names, if there is such a thing. */
static hr_status add_named(search *job, const char *path, bool *exists)
{
    struct stat info;
    *exists = fstatat(hr_local_start(job->filesystem), path, &info, 0) == 0;
    if (!*exists) {
        bool missing = errno == ENOENT || errno == ENOTDIR;
        return missing ? HR_OK : hr_fail_errno(job->err, errno, path, "open");
    }
    bool bare_folder = S_ISDIR(info.st_mode) && !is_folder_path(path);
    const char *copy = hr_arena_printf(job->arena, "%s%s", path, bare_folder ? "/" : "");
    if (!copy) return hr_no_memory(job->err);
    return S_ISDIR(info.st_mode) ? walk(job, copy, strlen(copy), NULL) : add_file(job, copy, 0);
}

static hr_status match(search *job, const char *prefix, const char *pattern, const listing *parent);

/* `rest` is the pattern from its first part that has a wildcard. */
static hr_status match_part(search *job, const char *prefix, const char *rest,
                            const listing *parent)
{
    size_t length = strcspn(rest, "/");
    const char *after = rest + length + strspn(rest + length, "/");
    const char *part = hr_arena_strndup(job->arena, rest, length);
    if (!part) return hr_no_memory(job->err);
    bool any_depth = *after && strcmp(part, "**") == 0;
    listing here = {.parent = any_depth ? parent : NULL};
    hr_status rc = list(job, prefix, part, &here);
    if (rc == HR_ENOTFOUND) return HR_OK;
    size_t count = HR_BUF_COUNT(here.entries, char *);
    if (!rc && any_depth && count) rc = match(job, prefix, after, NULL);
    for (size_t i = 0; i < count && !rc; i++) {
        const char *path = HR_BUF_ITEMS(here.entries, const char *)[i];
        if (!is_folder_path(path))
            rc = rest[length] ? HR_OK : add_file(job, path, 0);
        else if (*after)
            rc = match(job, path, any_depth ? rest : after, &here);
        else
            rc = walk(job, path, strlen(path), NULL);
    }
    hr_buf_free(&here.entries);
    return rc;
}

static hr_status match(search *job, const char *prefix, const char *pattern, const listing *parent)
{
    size_t plain = strcspn(pattern, HR_WILDCARDS);
    bool wild = pattern[plain] != '\0';
    while (wild && plain && pattern[plain - 1] != '/') plain--;
    const char *path = hr_arena_printf(job->arena, "%s%.*s", prefix, (int)plain, pattern);
    if (!path) return hr_no_memory(job->err);
    if (wild) return match_part(job, path, pattern + plain, parent);
    /* A name that the user spelt out is refused alike whether or not it exists. */
    hr_status rc = *prefix ? HR_OK : hr_local_require(job->filesystem, HR_MAY_READ, path, job->err);
    bool exists;
    return rc ? rc : add_named(job, path, &exists);
}

static hr_status expand_braces(search *job, const char *pattern);

static hr_status substitute(search *job, const char *pattern, const char *open, const char *word,
                            size_t length)
{
    const char *text = hr_arena_printf(job->arena, "%.*s%.*s%s", (int)(open - pattern), pattern,
                                       (int)length, word, strchr(open, '}') + 1);
    return text ? expand_braces(job, text) : hr_no_memory(job->err);
}

static hr_status add_url(search *job, const char *url)
{
    if (HR_BUF_COUNT(*job->urls, char *) == MOST_URLS)
        return hr_fail(job->err, HR_EINVAL, "a URL's braces stand for over %d objects", MOST_URLS);
    return hr_buf_append(job->urls, &url, sizeof url) ? HR_OK : hr_no_memory(job->err);
}

/* Some tools take a name without its extension. A program with rights gets no hint, since looking
 * for one might be refused. */
static hr_status explain_missing(search *job, const char *name)
{
    if (strpbrk(name, HR_WILDCARDS))
        return hr_fail(job->err, HR_ENOTFOUND, "%s: no file matches", name);
    hr_error_set(job->err, HR_ENOTFOUND, "%s: no such file or folder", name);
    const char *base = hr_base_name(name);
    if (!*base || (job->filesystem && job->filesystem->rights)) return HR_ENOTFOUND;
    const char *folder = hr_arena_strndup(job->arena, name, (size_t)(base - name));
    const char *pattern = hr_arena_printf(job->arena, "%s.*", base);
    search quiet = {.filesystem = job->filesystem, .arena = job->arena};
    listing found = {0};
    if (folder && pattern && !list(&quiet, folder, pattern, &found) && found.entries.size)
        hr_error_append(job->err, "; did you mean %s?", *HR_BUF_ITEMS(found.entries, const char *));
    hr_buf_free(&found.entries);
    hr_buf_free(&quiet.text);
    return HR_ENOTFOUND;
}

/* Each alternative must exist, so that a missing shard is noticed. */
static hr_status expand_braces(search *job, const char *pattern)
{
    const char *open = strchr(pattern, '{'), *close = open ? strchr(open, '}') : NULL;
    size_t before = job->paths->size;
    hr_status rc = HR_OK;
    if (!close && job->urls) return add_url(job, pattern);
    if (!close) {
        rc = match(job, "", pattern, NULL);
        if (rc || job->paths->size > before) return rc;
        return explain_missing(job, pattern);
    }
    const char *dots = memmem(open, (size_t)(close - open), "..", 2);
    int64_t first, last;
    if (dots && dots - open < 20 && hr_parse_int64(open + 1, (size_t)(dots - open - 1), &first) &&
        hr_parse_int64(dots + 2, (size_t)(close - dots - 2), &last) && first <= last) {
        for (int64_t number = first; number <= last && !rc; number++) {
            char word[48];
            int length = snprintf(word, sizeof word, "%0*" PRId64, (int)(dots - open - 1), number);
            rc = substitute(job, pattern, open, word, (size_t)length);
        }
        return rc;
    }
    for (const char *word = open + 1; word <= close && !rc; word += strcspn(word, ",}") + 1)
        rc = substitute(job, pattern, open, word, strcspn(word, ",}"));
    return rc;
}

/* An hr_path starts with its text, and so compares like a string. */
static void sort_without_repeats(hr_buf *paths, size_t from)
{
    hr_path *items = HR_BUF_ITEMS(*paths, hr_path);
    size_t count = HR_BUF_COUNT(*paths, hr_path), kept = from + 1;
    for (size_t i = from + 1; i < count; i++) {
        if (hr_compare_strings(&items[i - 1], &items[i]) <= 0) continue;
        qsort(items + from, count - from, sizeof *items, hr_compare_strings);
        break;
    }
    for (size_t i = from + 1; i < count; i++)
        if (hr_compare_strings(&items[kept - 1], &items[i])) items[kept++] = items[i];
    paths->size = kept * sizeof *items;
}

static hr_status expand_url(const hr_filesystem *filesystem, const char *name, hr_buf *paths,
                            hr_error *err)
{
    hr_arena arena = {0};
    hr_buf urls = {0};
    size_t before = HR_BUF_COUNT(*paths, hr_path);
    const char *url;
    hr_status rc = hr_filesystem_takes_urls(filesystem, err);
    if (!rc) rc = filesystem->remote_ops->address(filesystem->remote, name, &url, err);
    if (!rc)
        rc = expand_braces(&(search){filesystem, &arena, paths, .urls = &urls, .err = err}, url);
    hr_strings all = {HR_BUF_ITEMS(urls, const char *), HR_BUF_COUNT(urls, char *)};
    if (!rc)
        rc = filesystem->remote_ops->expand(filesystem->remote, all, filesystem->corrections, paths,
                                            err);
    if (!rc) sort_without_repeats(paths, before);
    hr_buf_free(&urls);
    hr_arena_free(&arena);
    return rc;
}

hr_status hr_expand_path(const hr_filesystem *filesystem, const char *given, hr_arena *arena,
                         hr_buf *paths, hr_error *err)
{
    if (!*given) return hr_fail(err, HR_EINVAL, "a source's name is empty");
    if (hr_is_url(given)) return expand_url(filesystem, given, paths, err);
    if (strlen(given) >= PATH_MAX) return hr_fail_errno(err, ENAMETOOLONG, given, "open");
    search job = {.filesystem = filesystem, .arena = arena, .paths = paths, .err = err};
    size_t before = HR_BUF_COUNT(*paths, hr_path);
    bool exists;
    hr_status rc = add_named(&job, given, &exists);
    if (!rc && !exists) {
        rc = expand_braces(&job, given);
        if (!rc) sort_without_repeats(paths, before);
    } else if (!rc && HR_BUF_COUNT(*paths, hr_path) == before) {
        rc = hr_fail(err, HR_ENOTFOUND, "%s: the folder holds no files", given);
    }
    hr_buf_free(&job.text);
    return rc;
}

hr_status hr_list_folder(const hr_filesystem *filesystem, const char *folder, hr_arena *arena,
                         hr_strings *entries, hr_error *err)
{
    *entries = (hr_strings){0};
    bool is_prefix = !*folder || is_folder_path(folder);
    const char *prefix = is_prefix ? folder : hr_arena_printf(arena, "%s/", folder);
    if (!prefix) return hr_no_memory(err);
    search job = {.filesystem = filesystem, .arena = arena, .err = err};
    listing found = {0};
    hr_status rc = list(&job, prefix, NULL, &found);
    if (!rc && found.entries.size) {
        void *items = hr_arena_alloc(arena, found.entries.size);
        if (items)
            *entries = (hr_strings){memcpy(items, found.entries.data, found.entries.size),
                                    HR_BUF_COUNT(found.entries, char *)};
        else
            rc = hr_no_memory(err);
    }
    hr_buf_free(&found.entries);
    hr_buf_free(&job.text);
    return rc;
}

const char *hr_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

hr_extension hr_extension_of(const char *path)
{
    const char *name = hr_base_name(path), *end = name + strlen(name);
    hr_extension found = {0};
    for (const char *dot;; end = dot) {
        dot = memrchr(name, '.', (size_t)(end - name));
        if (!dot) break;
        size_t length = 0;
        for (const char *at = dot + 1; at < end && *at != '-' && length + 1 < sizeof found.text;
             at++)
            found.text[length++] = (char)(*at >= 'A' && *at <= 'Z' ? *at + 'a' - 'A' : *at);
        found.text[length] = '\0';
        if (strspn(found.text, "0123456789") == length) continue;
        if (hr_choice_index("gz|gzip|z|zz|zlib|zst|zstd|xz|bz2|lz4", found.text) < 0) return found;
        found.compressed = true;
    }
    found.text[0] = '\0';
    return found;
}

bool hr_has_extension(const char *path, const char *extensions)
{
    return extensions && hr_choice_index(extensions, hr_extension_of(path).text) >= 0;
}
