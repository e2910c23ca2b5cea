/* A codec that the library has never heard of gets a seek store, stored indexes and counters. */
#include "io/store/seek_file.h"
#include "pipeline/tools/seek_indexer.h"
#include "tests/support/fixtures.h"

#include <stdlib.h>
#include <unistd.h>

static bool is_song(hr_bytes file)
{
    return hr_starts_with(file, "song", 4);
}

/* A song's index lists where its spaces are. */
static hr_status index_song(hr_bytes file, hr_cpu_flags cpu, hr_arena *arena, hr_seek_entry *entry,
                            hr_error *err)
{
    (void)cpu;
    uint64_t *spaces = hr_arena_alloc(arena, file.size * sizeof *spaces);
    if (!spaces) return hr_no_memory(err);
    *entry = (hr_seek_entry){.parameter = (uint32_t)file.size, .words = spaces};
    for (size_t at = 0; at < file.size; at++)
        if (file.data[at] == ' ') spaces[entry->count++] = at;
    return HR_OK;
}

static const hr_seek_kind songs = {"an", "audio index", ".song-index", "TESTSONG",
                                   3,    is_song,       index_song,    NULL};
static const hr_seek_kind films = {"a", "film index", ".film-index", "TESTFILM",
                                   1,   NULL,         NULL,          NULL};

typedef struct rig {
    hr_reader_options options;
    hr_budget budget;
    hr_buf notes;
    hr_seek_stores stores;
    hr_binder binder;
    hr_error err;
} rig;

static void rig_open(rig *r, hr_seek_choice choice, int64_t memory_limit)
{
    static const hr_settings settings = {0};
    setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
    const char *source = scratch_text("album/lines.txt", "song of two\nnoise here\nsong\nsong 1\n");
    *r = (rig){.options = {.struct_size = sizeof r->options, .source = source, .threads = 1},
               .budget = {.limit = memory_limit}};
    hr_seek_request request = {&r->options, choice, .budget = &r->budget, .notes = &r->notes};
    hr_seek_stores_init(&r->stores, &request);
    assert_ok(hr_binder_init(&r->binder, &settings, 1, &r->err), r->err);
    r->binder.seek_provider = &r->stores.provider;
}

static void rig_close(rig *r)
{
    hr_binder_free(&r->binder);
    hr_seek_stores_free(&r->stores);
    hr_buf_free(&r->notes);
}

static hr_seek_store *ask(rig *r, const hr_seek_kind *kind)
{
    hr_seek_store *store;
    assert_ok(hr_bind_seek_store(&r->binder, kind, &store, &r->err), r->err);
    return store;
}

static hr_seek_entry find(rig *r, hr_seek_store *store, const char *file, size_t most_words)
{
    hr_seek_key key = {0, hr_seek_hash((hr_bytes){(const uint8_t *)file, strlen(file)})};
    hr_seek_entry entry;
    cr_assert(hr_seek_store_find(store, key, most_words, &r->binder.arena, &entry));
    return entry;
}

static void keep_progress(void *data, const hr_seek_progress *progress)
{
    *(hr_seek_progress *)data = *progress;
}

static hr_seek_progress store_songs(rig *r, const char *path)
{
    hr_seek_progress totals;
    hr_seek_choice choice = {&songs, "song_index", path};
    assert_ok(hr_seek_index_source(&r->options, &choice, keep_progress, &totals, &r->err), r->err);
    return totals;
}

Test(seek_stores_threads, a_step_finds_what_was_stored_for_its_kind_and_source)
{
    rig r;
    rig_open(&r, (hr_seek_choice){0}, 0);
    hr_seek_progress totals = store_songs(&r, NULL);
    cr_assert(totals.finished && totals.samples == 4);
    cr_assert(totals.recognised == 3 && totals.indexed == 2);

    hr_seek_entry entry = find(&r, ask(&r, &songs), "song of two", 2);
    cr_assert(entry.parameter == 11 && entry.count == 2);
    cr_assert(entry.words[0] == 4 && entry.words[1] == 7);
    cr_assert_eq(find(&r, ask(&r, &songs), "song of two", 1).count, 0);
    cr_assert_eq(find(&r, ask(&r, &songs), "noise here", 9).count, 0);
    cr_assert_eq(find(&r, ask(&r, &films), "song of two", 9).count, 0);
    cr_assert_eq(r.notes.size, 0);
    rig_close(&r);
}

static bool finds_songs(const char *source)
{
    rig r;
    rig_open(&r, (hr_seek_choice){0}, 0);
    r.options.source = source;
    bool found = find(&r, ask(&r, &songs), "song of two", 2).count;
    rig_close(&r);
    return found;
}

/* The index is made from a local copy, so no server is asked. */
static void store_songs_as(const char *source)
{
    rig r;
    const char *path;
    rig_open(&r, (hr_seek_choice){0}, 0);
    assert_ok(hr_seek_cache_path(&(hr_reader_options){.source = source},
                                 &(hr_seek_choice){.kind = &songs}, &r.binder.arena, &path, &r.err),
              r.err);
    store_songs(&r, path);
    rig_close(&r);
}

Test(seek_stores_threads, the_index_of_a_url_is_found_from_any_folder_and_with_any_secret)
{
    cr_assert(!chdir(scratch_path("here/.")));
    store_songs_as("s3://bucket/albums/{00..99}.tar");
    store_songs_as("https://user:one@host.invalid/albums/a.tar?signature=1");
    cr_assert(!chdir(scratch_path("there/.")));
    cr_assert(finds_songs("s3://bucket/albums") && finds_songs("s3://bucket/albums/"));
    cr_assert(finds_songs("s3://bucket/albums/07.tar") && finds_songs("s3://bucket/albums/*"));
    cr_assert(finds_songs("https://host.invalid/albums/a.tar?signature=2"));
    cr_assert(!finds_songs("s3://bucket/films") && !finds_songs("s3://other/albums"));
    /* Where version 0.1 files it. */
    store_songs_as(".");
    cr_assert(finds_songs("s3://bucket/films"));
}

Test(seek_stores_threads, a_file_of_another_kind_is_ignored_with_a_note)
{
    rig r;
    rig_open(&r, (hr_seek_choice){0}, 0);
    store_songs(&r, scratch_path("album/.headrace/a.film-index"));
    scratch_text("album/.headrace/b.song-index", "TESTFILM and more bytes");
    cr_assert_eq(find(&r, ask(&r, &films), "song 1", 9).count, 0);
    assert_contains((const char *)r.notes.data, "ignored the film index ");
    assert_contains((const char *)r.notes.data, "a.film-index: it is not a film index");
    ask(&r, &songs);
    assert_contains((const char *)r.notes.data, "b.song-index: it is not an audio index");
    rig_close(&r);
}

Test(seek_stores, all_kinds_divide_one_share_which_is_taken_only_when_asked_for)
{
    static const uint64_t words[10] = {1, 2, 3};
    const hr_seek_entry entry = {7, HR_COUNT(words), words};
    const int64_t cost = sizeof words + HR_SEEK_OVERHEAD;
    rig r;
    rig_open(&r, (hr_seek_choice){0}, 4 * (2 * cost));
    cr_assert_eq(r.budget.taken[HR_BUDGET_SEEK_STORE], 0);
    hr_seek_store *first = ask(&r, &songs), *second = ask(&r, &films);
    cr_assert(first != second && first == ask(&r, &songs));
    cr_assert_eq(r.budget.taken[HR_BUDGET_SEEK_STORE], 2 * cost);

    int64_t taken;
    cr_assert(hr_seek_store_add(first, (hr_seek_key){1, 1}, entry, &taken) && taken == cost);
    cr_assert(hr_seek_store_add(first, (hr_seek_key){1, 1}, entry, &taken) && taken == 0);
    cr_assert(hr_seek_store_add(second, (hr_seek_key){1, 1}, entry, &taken) && taken == cost);
    cr_assert(hr_seek_store_add(second, (hr_seek_key){2, 2}, entry, &taken) && taken == 0);
    rig_close(&r);
}

Test(seek_stores, an_option_turns_off_its_own_kind_alone)
{
    rig r;
    rig_open(&r, (hr_seek_choice){&songs, "song_index", "none"}, 1 << 20);
    cr_assert_null(ask(&r, &songs));
    cr_assert_eq(r.budget.taken[HR_BUDGET_SEEK_STORE], 0);
    cr_assert_not_null(ask(&r, &films));
    rig_close(&r);
}
