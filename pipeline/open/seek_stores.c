/* An entry is found by its file's content, so one from another source does no harm. Indexes are
 * therefore filed by the source's folder alone, and found however its files are named. */
#include "pipeline/open/seek_stores.h"

#include "io/files/cache_folder.h"
#include "io/files/local.h"
#include "io/files/paths.h"
#include "io/files/url.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <xxhash.h>

/* Sources may be thousands of files in as many folders, and each search costs two listings. */
#define MOST_FOLDERS 64

typedef struct made_store {
    const hr_seek_kind *kind;
    hr_seek_store *store;
} made_store;

static const char *source_at(const hr_reader_options *options, size_t index)
{
    if (options->source) return index ? NULL : options->source;
    return options->sources ? options->sources[index] : NULL;
}

/* The source if it is a folder, else the innermost folder on its path, which may be a glob. */
static bool find_folder(const hr_filesystem *filesystem, const char *source, char folder[PATH_MAX])
{
    char path[PATH_MAX];
    if (snprintf(path, PATH_MAX, "%s/", source) >= PATH_MAX) return false;
    /* With a slash at its end, only a folder has a real path. */
    while (!hr_local_real_path(filesystem, path, folder)) {
        path[strlen(path) - 1] = '\0';
        char *slash = strrchr(path, '/');
        if (!slash) return hr_local_real_path(filesystem, ".", folder);
        slash[1] = '\0';
    }
    return true;
}

static bool without_secrets(const char *url, char name[PATH_MAX])
{
    hr_url parts = hr_url_split(url);
    return snprintf(name, PATH_MAX, "%.*s%.*s%.*s", HR_SPELL(parts.scheme), HR_SPELL(parts.host),
                    HR_SPELL(parts.path)) < PATH_MAX;
}

/* The same without asking a server: a last name with a dot is taken for a file's. Frozen: stored
 * indexes are found by it. */
static bool find_url_folder(const char *url, char folder[PATH_MAX])
{
    if (!without_secrets(url, folder)) return false;
    char *path = strchr(folder + hr_url_split(folder).scheme.size, '/');
    if (!path) return true;
    char *wildcard = strpbrk(path, HR_WILDCARDS "{");
    if (wildcard) *wildcard = '\0';
    char *slash = strrchr(path, '/');
    if (wildcard || !slash[1] || strchr(slash, '.')) *slash = '\0';
    return true;
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text ? text : "", text ? strlen(text) : 0, seed);
}

static const char *cache_of(const hr_seek_kind *kind, const char *folder, hr_arena *arena)
{
    return hr_cache_path(kind->suffix + 1, folder, 0, arena);
}

/* Parts of a folder, such as its training and its validation list, keep an index each. Frozen: a
 * new index replaces the old one only if it gets the same name. */
static uint64_t name_of_part(const hr_reader_options *options)
{
    uint64_t name = hash_text(options->split, options->split_seed);
    for (size_t i = 0; source_at(options, i); i++) {
        char whole[PATH_MAX];
        const char *source = source_at(options, i);
        bool found = hr_is_url(source) ? without_secrets(source, whole)
                                       : hr_local_real_path(NULL, source, whole);
        name = hash_text(found ? whole : source, name);
    }
    return name;
}

hr_status hr_seek_cache_path(const hr_reader_options *options, const hr_seek_choice *choice,
                             hr_arena *arena, const char **path, hr_error *err)
{
    char folder[PATH_MAX];
    const char *source = source_at(options, 0);
    if (!(hr_is_url(source) ? find_url_folder(source, folder) : find_folder(NULL, source, folder)))
        return hr_fail_errno(err, ENOENT, source, "find its folder");
    const char *cache = cache_of(choice->kind, folder, arena);
    if (!cache) return hr_no_memory(err);
    if (!*cache)
        return hr_fail(err, HR_EINVAL,
                       "neither XDG_CACHE_HOME nor HOME is set, so name a file with %s",
                       choice->option);
    *path = hr_arena_printf(arena, "%s/%016" PRIx64 "%s", cache, name_of_part(options),
                            choice->kind->suffix);
    return *path ? HR_OK : hr_no_memory(err);
}

/* The search for one store's files. */
typedef struct search {
    const hr_seek_request *request;
    const hr_seek_kind *kind;
    hr_seek_store *store;
    uint64_t seen[MOST_FOLDERS]; /* hashes of the folders */
    size_t seen_count;
    hr_arena arena;
} search;

/* These return false when out of memory. */
static bool attach(search *s, const char *path)
{
    hr_error why;
    hr_status status = hr_seek_store_attach(s->store, s->request->filesystem, path, &why);
    if (status == HR_OK) return true;
    if (status == HR_ENOMEM) return false;
    return hr_buf_printf(s->request->notes, "ignored the %s %s\n", s->kind->noun, why.message);
}

static bool attach_all_in(search *s, const char *folder)
{
    const hr_filesystem *filesystem = s->request->filesystem;
    if (!*folder || !hr_local_allows(filesystem, HR_MAY_READ, folder)) return true;
    hr_strings paths;
    bool ok = hr_list_folder(filesystem, folder, &s->arena, &paths, NULL) != HR_ENOMEM;
    for (size_t i = 0; ok && i < paths.count; i++) {
        const char *path = paths.items[i], *suffix = strrchr(path, '.');
        if (suffix && strcmp(suffix, s->kind->suffix) == 0 &&
            hr_local_allows(filesystem, HR_MAY_READ, path))
            ok = attach(s, path);
    }
    return ok;
}

static bool attach_filed_under(search *s, const char *folder)
{
    uint64_t hash = hash_text(folder, 0);
    for (size_t i = 0; i < s->seen_count; i++)
        if (s->seen[i] == hash) return true;
    if (s->seen_count == MOST_FOLDERS) return true;
    s->seen[s->seen_count++] = hash;
    const char *beside =
        hr_is_url(folder) ? "" : hr_arena_printf(&s->arena, "%s/" HR_SIDE_FOLDER, folder);
    const char *cache = cache_of(s->kind, folder, &s->arena);
    return beside && cache && attach_all_in(s, beside) && attach_all_in(s, cache);
}

static bool attach_stored(search *s)
{
    const hr_reader_options *options = s->request->options;
    bool ok = true;
    for (size_t i = 0; ok && s->seen_count < MOST_FOLDERS && source_at(options, i); i++) {
        char folder[PATH_MAX];
        const char *source = source_at(options, i);
        if (hr_is_url(source) && find_url_folder(source, folder))
            ok = attach_filed_under(s, folder);
        /* For a URL this is the current folder, under which version 0.1 files its index. */
        if (ok && find_folder(s->request->filesystem, source, folder))
            ok = attach_filed_under(s, folder);
    }
    return ok;
}

/* `file` is NULL for those that belong to the source. */
static bool add_store(hr_seek_stores *stores, const hr_seek_kind *kind, const char *file,
                      hr_seek_store **store)
{
    if (!stores->made.size)
        stores->room = hr_budget_take(stores->request.budget, HR_BUDGET_SEEK_STORE, HR_UNLIMITED);
    made_store made = {kind, hr_seek_store_create(kind, &stores->room)};
    if (!made.store || !hr_buf_append(&stores->made, &made, sizeof made)) {
        hr_seek_store_free(made.store);
        return false;
    }
    *store = made.store;
    if (!kind->suffix) return true;
    search s = {.request = &stores->request, .kind = kind, .store = made.store};
    bool ok = file ? attach(&s, file) : attach_stored(&s);
    hr_arena_free(&s.arena);
    return ok;
}

static hr_status provide(hr_seek_provider *provider, const hr_seek_kind *kind,
                         hr_seek_store **store, hr_error *err)
{
    hr_seek_stores *stores = (hr_seek_stores *)provider;
    const hr_seek_choice *choice = &stores->request.choice;
    const char *file = choice->kind == kind ? choice->value : NULL;
    *store = NULL;
    if (file && strcmp(file, "none") == 0) return HR_OK;
    const made_store *made = HR_BUF_ITEMS(stores->made, made_store);
    for (size_t i = 0; i < HR_BUF_COUNT(stores->made, made_store); i++)
        if (made[i].kind == kind) *store = made[i].store;
    if (*store) return HR_OK;
    return add_store(stores, kind, file, store) ? HR_OK : hr_no_memory(err);
}

void hr_seek_stores_init(hr_seek_stores *stores, const hr_seek_request *request)
{
    *stores = (hr_seek_stores){.provider = {provide}, .request = *request};
}

void hr_seek_stores_free(hr_seek_stores *stores)
{
    const made_store *made = HR_BUF_ITEMS(stores->made, made_store);
    for (size_t i = 0; i < HR_BUF_COUNT(stores->made, made_store); i++)
        hr_seek_store_free(made[i].store);
    hr_buf_free(&stores->made);
}
