/* Seek indexes as a reader gathers, stores and finds them. They may change speed, never bytes. */
#include "core/base/fault.h"
#include "tests/parsers/image/jpeg/windows.h"
#include "tests/support/fixtures.h"

#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define PHOTOS 12
#define CHAIN "decode_jpeg | random_resized_crop(32)"
#define GOLDEN HR_SOURCE_DIR "/tests/parsers/image/jpeg/golden"

typedef struct outcome {
    uint64_t hash;
    hr_reader_stats stats;
    char notes[600];
} outcome;

static void write_photo(int number, uint64_t seed, bool progressive)
{
    hr_rng rng = {hr_mix(seed)};
    photo image = make_photo(draw_between(&rng, 100, 160), draw_between(&rng, 80, 120), 3, &rng);
    jpeg_style style = draw_baseline_style(&rng);
    style.quality = 92;
    style.progressive = progressive;
    hr_bytes file = encode_photo(image, style);
    char name[32];
    snprintf(name, sizeof name, "photos/%02d.jpg", number);
    scratch_file(name, file.data, file.size);
    free((void *)file.data);
    free(image.pixels);
}

static hr_reader_options make_photos(void)
{
    setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
    for (int i = 0; i < PHOTOS; i++) write_photo(i, i, false);
    return (hr_reader_options){.struct_size = sizeof(hr_reader_options),
                               .source = scratch_path("photos"),
                               .parser_chain = CHAIN,
                               .batch_size = 2,
                               .threads = 3};
}

static outcome read_with(hr_reader_options options, const char *index)
{
    options.jpeg_index = index;
    hr_reader *reader = must_open_options(&options);
    outcome result = {.hash = hash_epoch(reader)};
    result.stats = *hr_reader_get_stats(reader);
    snprintf(result.notes, sizeof result.notes, "%s", result.stats.notes);
    hr_reader_close(reader);
    return result;
}

static void keep_progress(void *data, const hr_index_progress *progress)
{
    *(hr_index_progress *)data = *progress;
}

static hr_index_progress store(hr_reader_options options, const char *path)
{
    hr_index_progress totals;
    hr_error err;
    options.jpeg_index = path;
    assert_ok(hr_index_jpegs(&options, keep_progress, &totals, &err), err);
    return totals;
}

static size_t count_files(const char *pattern)
{
    glob_t found;
    size_t count =
        glob(scratch_path("%s", pattern), GLOB_PERIOD, NULL, &found) ? 0 : found.gl_pathc;
    globfree(&found);
    return count;
}

Test(index_threads, later_epochs_use_what_the_first_gathered)
{
    hr_reader_options options = make_photos();
    options.epochs = 6;
    outcome without = read_with(options, "none"), with = read_with(options, NULL);
    cr_assert_eq(with.hash, without.hash);
    cr_assert(without.stats.jpegs_indexed == 0 && without.stats.jpeg_index_bytes == 0);
    cr_assert_geq(with.stats.jpegs_indexed, 4 * PHOTOS);
    cr_assert_eq(with.stats.jpegs_other, 0);
}

Test(index, gathering_stops_at_a_quarter_of_the_memory_limit)
{
    hr_reader_options options = make_photos();
    options.epochs = 3;
    outcome roomy = read_with(options, NULL);
    options.memory_limit = 2 * roomy.stats.jpeg_index_bytes;
    outcome tight = read_with(options, NULL);
    cr_assert_eq(tight.hash, roomy.hash);
    cr_assert_leq(4 * tight.stats.jpeg_index_bytes, options.memory_limit);
    cr_assert(tight.stats.jpegs_indexed > PHOTOS / 2 && tight.stats.jpegs_scanned > PHOTOS * 3 / 2);
}

Test(index_threads, a_stored_one_is_small_found_by_itself_and_leaves_the_source_alone)
{
    hr_reader_options options = make_photos();
    struct stat before, after;
    cr_assert(!chmod(options.source, 0555) && !stat(options.source, &before));
    hr_index_progress totals = store(options, NULL);
    outcome found = read_with(options, NULL);
    cr_assert(!stat(options.source, &after) && !chmod(options.source, 0755));
    cr_assert(!memcmp(&before.st_mtim, &after.st_mtim, sizeof before.st_mtim));
    cr_assert_eq(count_files("cache/headrace/jpeg-index/*/*.jpeg-index"), 1);
    cr_assert(totals.finished && totals.indexed == PHOTOS);
    cr_assert_lt(totals.index_bytes * 25, totals.jpeg_bytes);
    cr_assert(found.stats.jpegs_scanned == 0 && found.stats.jpeg_index_bytes == 0);
    cr_assert_eq(found.hash, read_with(options, "none").hash);
}

Test(index, a_changed_photo_is_scanned_again)
{
    hr_reader_options options = make_photos();
    const char *path = scratch_path("stored");
    store(options, path);
    write_photo(3, 99, false);
    /* This one keeps its size and its headers. */
    size_t size;
    uint8_t *content = file_content(scratch_path("photos/05.jpg"), &size);
    content[size / 2] ^= 2;
    scratch_file("photos/05.jpg", content, size);
    outcome stale = read_with(options, path);
    cr_assert_eq(stale.hash, read_with(options, "none").hash);
    cr_assert_geq(stale.stats.jpegs_scanned + stale.stats.jpegs_other, 2);
    cr_assert_geq(stale.stats.jpegs_indexed, PHOTOS - 2);
}

Test(index, a_damaged_or_cut_off_one_costs_only_time)
{
    hr_reader_options options = make_photos();
    options.threads = 1;
    store(options, scratch_path("stored"));
    uint64_t expected = read_with(options, "none").hash;
    size_t size;
    uint8_t *content = file_content(scratch_path("stored"), &size);
    hr_rng rng = {1};
    for (int round = 0; round < 150; round++) {
        /* The header, the directory and the footer get their share. */
        size_t near = hr_rng_below(&rng, round % 3 ? 16 + 16 * PHOTOS : 16);
        size_t at = round % 2 ? hr_rng_below(&rng, size) : round % 3 ? size - 1 - near : near;
        uint8_t bit = 1 << hr_rng_below(&rng, 8);
        content[at] ^= bit;
        outcome got = read_with(options, scratch_file("damaged", content, size));
        content[at] ^= bit;
        cr_assert_eq(got.hash, expected, "byte %zu", at);
        if (at < size - 16) cr_assert_gt(got.stats.jpegs_scanned, 0, "byte %zu", at);
    }
    for (size_t kept = 0; kept < size; kept += kept < 40 ? 4 : 400) {
        outcome got = read_with(options, scratch_file("cut", content, kept));
        cr_assert_eq(got.hash, expected);
        assert_contains(got.notes,
                        kept < 16 ? "cut: it is not a JPEG index" : "cut: it is cut off");
    }
    content[8] = 3;
    assert_contains(read_with(options, scratch_file("new", content, size)).notes, "version 3");
}

Test(index, only_clean_files_are_stored)
{
    hr_reader_options options = make_photos();
    write_photo(0, 0, true);
    size_t size;
    uint8_t *content = file_content(scratch_path("photos/01.jpg"), &size);
    memmove(content + size / 2, content + size - 2, 2);
    scratch_file("photos/01.jpg", content, size / 2 + 2);
    hr_index_progress totals = store(options, scratch_path("stored"));
    cr_assert(totals.jpegs == PHOTOS && totals.indexed == PHOTOS - 1);
}

Test(index_threads, progressive_files_are_gathered_and_stored_among_others)
{
    hr_reader_options options = make_photos();
    for (int i = 1; i < PHOTOS; i += 2) write_photo(i, i, true);
    options.epochs = 6;
    cr_assert_eq(store(options, scratch_path("stored")).indexed, PHOTOS);
    outcome without = read_with(options, "none"), gathered = read_with(options, NULL);
    outcome stored = read_with(options, scratch_path("stored"));
    cr_assert(gathered.hash == without.hash && stored.hash == without.hash);
    cr_assert(without.stats.jpegs_indexed == 0 && without.stats.jpegs_other == 0);
    cr_assert_geq(gathered.stats.jpegs_indexed, 4 * PHOTOS);
    cr_assert(stored.stats.jpegs_scanned == 0 && stored.stats.jpegs_other == 0);
}

Test(index, replaces_an_index_but_no_other_file)
{
    hr_reader_options options = make_photos();
    store(options, scratch_path("stored"));
    store(options, scratch_path("stored"));
    hr_error err;
    options.jpeg_index = scratch_text("thesis", "years of work");
    cr_assert_eq(hr_index_jpegs(&options, NULL, NULL, &err), HR_EEXIST);
    size_t size;
    cr_assert_arr_eq(file_content(options.jpeg_index, &size), "years of work", 13);
}

static void expect_golden(const char *photo_path, const char *index_path, int version)
{
    size_t size, golden_size;
    const uint8_t *content = file_content(photo_path, &size);
    scratch_file("photos/golden.jpg", content, size);
    hr_reader_options options = {
        .struct_size = sizeof options, .source = scratch_path("photos"), .parser_chain = CHAIN};
    store(options, scratch_path("fresh"));
    const uint8_t *golden = file_content(index_path, &golden_size);
    content = file_content(scratch_path("fresh"), &size);
    cr_assert(size == golden_size && memcmp(content, golden, size) == 0 && golden[8] == version);
    outcome got = read_with(options, index_path);
    cr_assert(got.stats.jpegs_indexed > 0 && got.stats.jpegs_scanned == 0);
    cr_assert_eq(got.hash, read_with(options, "none").hash);
}

Test(index, the_file_of_version_1_is_read_and_written_unchanged)
{
    expect_golden(GOLDEN ".jpg", GOLDEN ".jpeg-index", 1);
}

Test(index, the_file_of_version_2_is_read_and_written_unchanged)
{
    expect_golden(GOLDEN "_progressive.jpg", GOLDEN "_progressive.jpeg-index", 2);
}

Test(index, wrong_checkpoints_stay_in_bounds)
{
    int used = 0;
    for (int seed = 0; seed < 200; seed++) {
        hr_rng rng = {hr_mix(seed)};
        photo image = make_photo(draw_between(&rng, 60, 150), draw_between(&rng, 60, 150), 3, &rng);
        hr_bytes file = encode_photo(image, draw_baseline_style(&rng));
        window_job job = draw_job(file, image.width, image.height, 3, &rng);
        used += read_with_wild_index(&job, &rng);
        free((void *)file.data);
        free(image.pixels);
    }
    cr_assert_gt(used, 100);
}

static _Atomic int64_t until_fault;

static int fail_once(hr_fault_site site)
{
    return atomic_fetch_sub(&until_fault, 1) ? 0 : site == HR_FAULT_ALLOC ? ENOMEM : EIO;
}

Test(index, a_failure_while_storing_leaves_no_partial_file)
{
    hr_reader_options options = make_photos();
    write_photo(1, 1, true);
    options.limit = 2;
    options.threads = 1;
    options.jpeg_index = scratch_path("out/stored");
    int64_t whole = store(options, scratch_path("whole")).index_bytes, failures = 0;
    for (int64_t skipped = 0; until_fault <= 0; skipped++) {
        hr_error err;
        until_fault = skipped;
        hr_fault_hook = fail_once;
        hr_status status = hr_index_jpegs(&options, NULL, NULL, &err);
        hr_fault_hook = NULL;
        struct stat info;
        if (stat(options.jpeg_index, &info) == 0)
            cr_assert(info.st_size == whole && !unlink(options.jpeg_index));
        else
            cr_assert_lt(status, 0);
        cr_assert_eq(count_files("out/*[!.]"), 0);
        failures += status < 0;
    }
    cr_assert_gt(failures, 20);
}
