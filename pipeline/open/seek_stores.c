/* An entry is found by its file's content, so one from another source does no harm. Indexes are
 * therefore filed by the source's folder alone, and found however its files are named. */
#include "pipeline/open/seek_stores.h"

#include "io/files/cache_folder.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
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
static bool find_folder(const char *source, char folder[PATH_MAX])
{
    char path[PATH_MAX];
    size_t length = strlen(source);
    if (length >= sizeof path) return false;
    memcpy(path, source, length + 1);
    struct stat info;
    while (stat(path, &info) != 0 || !S_ISDIR(info.st_mode)) {
        char *slash = strrchr(path, '/');
        if (!slash) return realpath(".", folder) != NULL;
        if (slash == path) return realpath("/", folder) != NULL;
        *slash = '\0';
    }
    return realpath(path, folder) != NULL;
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
        name = hash_text(realpath(source, whole) ? whole : source, name);
    }
    return name;
}

hr_status hr_seek_cache_path(const hr_reader_options *options, const hr_seek_choice *choice,
                             hr_arena *arena, const char **path, hr_error *err)
{
    char folder[PATH_MAX];
    const char *source = source_at(options, 0);
    if (!find_folder(source, folder)) return hr_fail_errno(err, ENOENT, source, "find its folder");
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
    DIR *listing = opendir(folder);
    if (!listing) return true;
    bool ok = true;
    for (const struct dirent *entry = readdir(listing); ok && entry; entry = readdir(listing)) {
        const char *suffix = strrchr(entry->d_name, '.');
        if (!suffix || strcmp(suffix, s->kind->suffix) != 0) continue;
        const char *path = hr_arena_printf(&s->arena, "%s/%s", folder, entry->d_name);
        ok = path && attach(s, path);
    }
    closedir(listing);
    return ok;
}

static bool holds(const uint64_t *hashes, size_t count, uint64_t hash)
{
    for (size_t i = 0; i < count; i++)
        if (hashes[i] == hash) return true;
    return false;
}

static bool attach_stored(search *s)
{
    const hr_reader_options *options = s->request->options;
    uint64_t seen[MOST_FOLDERS];
    size_t count = 0;
    for (size_t i = 0; count < MOST_FOLDERS && source_at(options, i); i++) {
        char folder[PATH_MAX];
        if (!find_folder(source_at(options, i), folder)) continue;
        uint64_t hash = hash_text(folder, 0);
        if (holds(seen, count, hash)) continue;
        seen[count++] = hash;
        const char *beside = hr_arena_printf(&s->arena, "%s/" HR_SIDE_FOLDER, folder);
        const char *cache = cache_of(s->kind, folder, &s->arena);
        if (!beside || !cache || !attach_all_in(s, beside) || !attach_all_in(s, cache))
            return false;
    }
    return true;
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
