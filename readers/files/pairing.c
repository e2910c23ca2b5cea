#include "readers/files/pairing.h"

#include "core/source/cursor.h"
#include "readers/files/file_set.h"
#include "readers/files/stems.h"

#define WHOLE_FILES_ADVICE "to read each file whole, give that source the format folder"

static hr_file_set *set_of(const hr_named_source *named)
{
    return (hr_file_set *)named->source;
}

/* A file that is named alone has no stem to go by, and a list has an order of its own. */
static bool pairs_by_stem(const hr_named_source *named)
{
    const hr_source_request *request = named->request;
    if (named->format->names_files || !request->path_count) return false;
    if (hr_corrections_withheld(request->settings->corrections)) return false;
    if (named->format->takes_any_file && set_of(named)->pair_by == HR_PAIR_BY_POSITION)
        return false;
    return request->path_count > 1 || request->paths[0].below;
}

static bool pairs_whole_files(const hr_named_source *named)
{
    return named->format->takes_any_file && pairs_by_stem(named);
}

/* NULL if no source pairs by stem. */
static const hr_named_source *find_leader(const hr_named_source *sources, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (pairs_whole_files(&sources[i]) && !sources[i].needs_whole_files) return &sources[i];
    for (size_t i = 0; i < count; i++)
        if (pairs_by_stem(&sources[i])) return &sources[i];
    return NULL;
}

/* ---- Files that hold records ---- */

/* The paths are NULL when out of memory. */
static hr_named_files files_of_request(const hr_named_source *named, hr_arena *scratch)
{
    size_t count = named->request->path_count;
    const char **paths = hr_arena_calloc(scratch, count, sizeof *paths);
    for (size_t i = 0; paths && i < count; i++) paths[i] = named->request->paths[i].path;
    return (hr_named_files){named->given, {paths, count}};
}

/* The first release paired by position. */
static void count_as_correction(const hr_named_source *other, const int64_t *partners, size_t count)
{
    bool in_place = count == other->request->path_count;
    for (size_t i = 0; in_place && i < count; i++) in_place = partners[i] == (int64_t)i;
    if (!in_place) hr_correct(other->source->corrections, HR_CORRECTS_PAIRS);
}

/* The number of pairs, or -1 when out of memory. */
static int64_t match(hr_named_files leader, hr_named_files other, hr_arena *scratch,
                     int64_t **partners)
{
    *partners = hr_arena_calloc(scratch, leader.paths.count, sizeof **partners);
    if (!*partners || !leader.paths.items || !other.paths.items) return -1;
    return hr_match_stems(leader, other, *partners);
}

static hr_status order_paths(hr_source_request *request, const int64_t *partners, hr_arena *arena,
                             hr_error *err)
{
    hr_path *paths = hr_arena_calloc(arena, request->path_count, sizeof *paths);
    if (!paths) return hr_no_memory(err);
    for (size_t i = 0; i < request->path_count; i++) paths[i] = request->paths[partners[i]];
    request->paths = paths;
    return HR_OK;
}

static hr_status ask_for_whole_files(const hr_named_source *leader, hr_named_source *other,
                                     hr_error *err)
{
    if (!other->detected)
        return hr_fail(err, HR_EDATA,
                       "%s: its files are named after those of %s, but some have no partner; %s",
                       other->given, leader->given, WHOLE_FILES_ADVICE);
    other->needs_whole_files = true;
    hr_correct(other->source->corrections, HR_CORRECTS_PAIRS);
    bool noted = hr_buf_printf(other->request->notes,
                               "%s: each file is read whole, since they are named after those of "
                               "%s and some have no partner; the format folder settles that\n",
                               other->given, leader->given);
    return noted ? HR_OK : hr_no_memory(err);
}

/* Shards may be cut differently, so stems that match only here and there mean nothing. */
static hr_status follow_paths(const hr_named_source *leader, hr_named_source *other,
                              hr_arena *arena, hr_arena *scratch, hr_error *err)
{
    int64_t *partners;
    int64_t pairs = match(files_of_request(leader, scratch), files_of_request(other, scratch),
                          scratch, &partners);
    if (pairs < 0) return hr_no_memory(err);
    size_t files = HR_MAX(leader->request->path_count, other->request->path_count);
    bool beside_samples = leader->format->takes_any_file;
    if ((size_t)pairs == files) {
        other->follows_files = beside_samples;
        count_as_correction(other, partners, files);
        return order_paths(other->request, partners, arena, err);
    }
    if (beside_samples && 2 * (size_t)pairs > files) return ask_for_whole_files(leader, other, err);
    return HR_OK;
}

hr_status hr_pair_paths(hr_named_source *sources, size_t count, hr_arena *arena, hr_error *err)
{
    const hr_named_source *leader = find_leader(sources, count);
    hr_status rc = HR_OK;
    for (hr_named_source *other = sources; leader && other < sources + count && !rc; other++) {
        if (other == leader || other->format->takes_any_file || !pairs_by_stem(other)) continue;
        hr_arena scratch = {0};
        rc = follow_paths(leader, other, arena, &scratch, err);
        hr_arena_free(&scratch);
    }
    return rc;
}

/* Equal counts are not enough: an empty file makes up for one of two lines. */
static hr_status check_one_record_each(const hr_named_source *named, hr_error *err)
{
    hr_cursor cursor = {.source = named->source};
    hr_record record;
    hr_status rc = HR_OK;
    int64_t files = (int64_t)named->request->path_count, records = 0, odd = -1;
    while (odd < 0 && (rc = hr_cursor_next(&cursor, &record, err)) == HR_OK) {
        if (record.block && record.block->file != records)
            odd = HR_MIN(record.block->file, records);
        if (++records > files) break;
    }
    hr_cursor_close(&cursor);
    if (rc < 0) return rc;
    if (odd < 0 && records == files) return HR_OK;
    return hr_fail(err, HR_EDATA, "%s: each file needs to be one record, as its partner is; %s",
                   odd < 0 ? named->given : named->request->paths[odd].path, WHOLE_FILES_ADVICE);
}

/* ---- Files that are records ---- */

/* Without the gaps that it has got. */
static hr_named_files files_of_set(const hr_named_source *named, hr_arena *scratch)
{
    size_t count = (size_t)named->source->files;
    const hr_file_entry *entries = HR_BUF_ITEMS(set_of(named)->entries, hr_file_entry);
    const char **paths = hr_arena_calloc(scratch, count, sizeof *paths);
    for (size_t i = 0; paths && i < count; i++) paths[i] = entries[i].path;
    return (hr_named_files){named->given, {paths, count}};
}

/* Its count of files stays, since saved states have it. */
static bool add_entry(const hr_named_source *named, hr_file_entry entry)
{
    named->source->count++;
    return hr_buf_append(&set_of(named)->entries, &entry, sizeof entry);
}

/* A bad record in place of a file that the source lacks. */
static bool add_gap(const hr_named_source *named)
{
    return add_entry(
        named, (hr_file_entry){.path = named->given,
                               .problem = "the file has no partner of the same stem; the format "
                                          "folder(pair_by=position) pairs by position"});
}

/* Gives `other` the leader's order. Its files that have no partner come last. */
static bool arrange(const hr_named_source *leader, const hr_named_source *other,
                    const int64_t *partners, hr_arena *scratch)
{
    hr_buf old = set_of(other)->entries;
    const hr_file_entry *entries = HR_BUF_ITEMS(old, hr_file_entry);
    bool *taken = hr_arena_calloc(scratch, (size_t)other->source->files, sizeof *taken);
    bool ok = taken != NULL;
    set_of(other)->entries = (hr_buf){0};
    other->source->count = 0;
    for (int64_t i = 0; ok && i < leader->source->count; i++) {
        int64_t partner = i < leader->source->files ? partners[i] : HR_NO_PARTNER;
        if (partner >= 0) taken[partner] = true;
        ok = partner >= 0 ? add_entry(other, entries[partner]) : add_gap(other);
    }
    for (int64_t i = 0; ok && i < other->source->files; i++)
        if (!taken[i]) ok = add_entry(other, entries[i]) && add_gap(leader);
    hr_buf_free(&old);
    return ok;
}

/* False when out of memory. */
static bool follow_records(const hr_named_source *leader, hr_named_source *other, hr_arena *scratch)
{
    int64_t *partners;
    int64_t pairs =
        match(files_of_set(leader, scratch), files_of_set(other, scratch), scratch, &partners);
    other->follows_files = pairs > 0;
    if (pairs > 0) count_as_correction(other, partners, (size_t)leader->source->files);
    if (pairs) return pairs > 0 && arrange(leader, other, partners, scratch);
    return hr_buf_printf(other->request->notes,
                         "%s: its files have no stem in common with those of %s, so they are "
                         "paired by position; if that is meant, give that source the format "
                         "folder(pair_by=position)\n",
                         other->given, leader->given);
}

hr_status hr_pair_records(hr_named_source *sources, size_t count, hr_error *err)
{
    const hr_named_source *leader = find_leader(sources, count);
    hr_status rc = HR_OK;
    for (hr_named_source *other = sources; leader && other < sources + count && !rc; other++) {
        hr_arena scratch = {0};
        if (other->follows_files)
            rc = check_one_record_each(other, err);
        else if (other != leader && pairs_whole_files(other) &&
                 !follow_records(leader, other, &scratch))
            rc = hr_no_memory(err);
        hr_arena_free(&scratch);
    }
    /* A later source may have added records that the earlier ones lack too. */
    for (hr_named_source *other = sources; leader && other < sources + count && !rc; other++) {
        if (!other->follows_files || !other->format->takes_any_file) continue;
        while (!rc && other->source->count < leader->source->count)
            if (!add_gap(other)) rc = hr_no_memory(err);
    }
    return rc;
}
