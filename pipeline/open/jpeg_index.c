/* An entry is found by its JPEG's content, so a foreign one does no harm. Indexes are therefore
 * filed by the source's folder alone, and found however its files are named. */
#include "pipeline/open/jpeg_index.h"

#include "core/options/options.h"
#include "io/files/cache_folder.h"
#include "pipeline/options/resolve.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <xxhash.h>

#define DEFAULT_ROOM ((int64_t)1 << 30)
#define SUFFIX ".jpeg-index"
#define MOST_FOLDERS 64

const hr_call *hr_first_jpeg_decoder(hr_spec chain)
{
    for (size_t i = 0; i < chain.count; i++)
        if (hr_choice_index("decode_image|decode_jpeg", chain.calls[i].name) >= 0)
            return &chain.calls[i];
    return NULL;
}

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

static const char *cache_of(const char *folder, hr_arena *arena)
{
    return hr_cache_path("jpeg-index", folder, 0, arena);
}

hr_status hr_jpeg_index_cache_path(const hr_reader_options *options, hr_arena *arena,
                                   const char **path, hr_error *err)
{
    char folder[PATH_MAX], whole[PATH_MAX];
    const char *source = source_at(options, 0);
    if (!find_folder(source, folder)) return hr_fail_errno(err, ENOENT, source, "find its folder");
    const char *cache = cache_of(folder, arena);
    if (!cache) return hr_no_memory(err);
    if (!*cache)
        return hr_fail(err, HR_EINVAL,
                       "neither XDG_CACHE_HOME nor HOME is set, so name a file with jpeg_index");
    /* Parts of a folder, such as its training and its validation list, keep an index each. */
    uint64_t name = hash_text(options->split, options->split_seed);
    for (size_t i = 0; (source = source_at(options, i)); i++)
        name = hash_text(realpath(source, whole) ? whole : source, name);
    *path = hr_arena_printf(arena, "%s/%016" PRIx64 SUFFIX, cache, name);
    return *path ? HR_OK : hr_no_memory(err);
}

typedef struct search {
    hr_seek_store *store;
    hr_buf *notes;
    hr_arena arena;
} search;

/* These return false when out of memory. */
static bool attach(search *s, const char *path)
{
    hr_error why;
    hr_status status = hr_seek_store_attach(s->store, path, &why);
    if (!status || status == HR_ENOMEM) return !status;
    return hr_buf_printf(s->notes, "ignored the JPEG index %s\n", why.message);
}

static bool attach_all_in(search *s, const char *folder)
{
    if (!folder) return false;
    DIR *listing = opendir(folder);
    bool ok = true;
    for (struct dirent *entry; listing && ok && (entry = readdir(listing));) {
        const char *suffix = strrchr(entry->d_name, '.');
        if (!suffix || strcmp(suffix, SUFFIX) != 0) continue;
        const char *path = hr_arena_printf(&s->arena, "%s/%s", folder, entry->d_name);
        ok = path && attach(s, path);
    }
    if (listing) closedir(listing);
    return ok;
}

static bool attach_stored(search *s, const hr_reader_options *options)
{
    uint64_t seen[MOST_FOLDERS];
    size_t count = 0;
    const char *source;
    for (size_t i = 0; count < MOST_FOLDERS && (source = source_at(options, i)); i++) {
        char folder[PATH_MAX];
        if (!find_folder(source, folder)) continue;
        seen[count] = hash_text(folder, 0);
        size_t first = 0;
        while (seen[first] != seen[count]) first++;
        if (first < count) continue;
        count++;
        if (!attach_all_in(s, hr_arena_printf(&s->arena, "%s/" HR_SIDE_FOLDER, folder)) ||
            !attach_all_in(s, cache_of(folder, &s->arena)))
            return false;
    }
    return true;
}

hr_status hr_jpeg_index_open(hr_reader_options *options, hr_buf *notes, hr_seek_store **store,
                             hr_error *err)
{
    bool wanted = !hr_option_is(options->jpeg_index, "none");
    int64_t share = wanted ? options->memory_limit / 4 : 0;
    *store = hr_seek_store_create(wanted && !options->memory_limit ? DEFAULT_ROOM : share);
    options->memory_limit -= share;
    search s = {.store = *store, .notes = notes};
    bool ok = *store != NULL;
    if (ok && wanted)
        ok = options->jpeg_index ? attach(&s, options->jpeg_index) : attach_stored(&s, options);
    hr_arena_free(&s.arena);
    return ok ? HR_OK : hr_no_memory(err);
}

void hr_jpeg_index_report(const hr_seek_store *store, hr_reader_stats *stats)
{
    if (!store) return;
    stats->jpegs_indexed = hr_seek_store_counted(store, HR_JPEG_INDEXED);
    stats->jpegs_scanned = hr_seek_store_counted(store, HR_JPEG_SCANNED);
    stats->jpegs_other = hr_seek_store_counted(store, HR_JPEG_LIBJPEG);
    stats->jpeg_index_bytes = hr_seek_store_bytes(store);
}
