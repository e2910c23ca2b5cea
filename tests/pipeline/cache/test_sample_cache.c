#include "core/base/fault.h"
#include "io/store/journal.h"
#include "tests/support/numbered.h"

#include <headrace/registry.h>

#include <errno.h>
#include <stdio.h>

TestSuite(cache_threads, .timeout = 300);

static atomic_long computed, writes;

/* Gives the record again as `data`, and its halves as a nested field. */
static hr_status parse_costly(hr_plugin_sample *sample)
{
    int64_t size = (int64_t)sample->inputs->size;
    atomic_fetch_add(&computed, 1);
    sample->give(sample, 0, &size, (void *)sample->inputs->data, NULL);
    sample->give(sample, 1, &size, (void *)sample->inputs->data, NULL);
    return sample->set_lod(sample, 1, &(hr_plugin_ints){(int64_t[]){0, size / 2, size}, 3});
}

static const char *chain_with(const char *cache, const char *number_options)
{
    static const hr_plugin_field fields[] = {
        {"data", HR_UINT8, 1, {HR_VARIES}, 1}, {"halves", HR_UINT8, 1, {HR_VARIES}, 2}, {0}};
    static const hr_plugin_parser parser = {.fields = fields, .parse = parse_costly};
    static char chain[600];
    hr_plugin_register("costly", &(hr_plugin){HR_PLUGIN_ABI, &parser, NULL}, NULL, NULL);
    snprintf(chain, sizeof chain, "plugin(costly) | %s | plugin(number, in=data%s)", cache,
             number_options);
    return chain;
}

static const char *in_file(const char *name)
{
    static char step[400];
    snprintf(step, sizeof step, "cache(file=\"%s\")", scratch_path("%s", name));
    return step;
}

/* Counts what is computed, and reads a single epoch so that nothing is made ahead. */
static uint64_t run_once(hr_reader_options options, const char *cache)
{
    options.parser_chain = chain_with(cache, "");
    hr_reader *reader = must_open_options(&options);
    atomic_store(&computed, 0);
    uint64_t hash = hash_epoch(reader);
    hr_reader_close(reader);
    return hash;
}

#define NO_CACHE "select(data, halves)"

static hr_reader_options shuffled(container kind)
{
    hr_reader_options options = numbered(kind, 2000, 2, 64);
    options.shuffle = 1;
    options.buffer_size = 512;
    options.batch_size = 32;
    options.threads = 1;
    return options;
}

Test(cache_threads, changes_no_byte_whatever_fits)
{
    for (int variant = 0; variant < 3 * CONTAINERS; variant++) {
        hr_reader_options options = shuffled(variant % CONTAINERS);
        options.epochs = 3;
        options.threads = 3;
        options.meta = variant / CONTAINERS == 1;
        options.split = variant / CONTAINERS == 2 ? "0:0.7" : NULL;
        uint64_t expected = run_once(options, NO_CACHE);
        long uncached = atomic_load(&computed);
        cr_assert_eq(run_once(options, "cache"), expected);
        cr_assert_lt(atomic_load(&computed), uncached / 2);
        cr_assert_eq(run_once(options, "cache(128K)"), expected);
        /* Not against `uncached`, which has all that was made ahead. */
        long records = options.split ? 1400 : 2000, partly_cached = atomic_load(&computed);
        cr_assert_gt(partly_cached, 2 * records, "%ld", partly_cached);
        cr_assert_eq(run_once(options, in_file("results")), expected);
    }
}

Test(cache_threads, a_hit_skips_the_read_and_a_later_failure_still_names_its_place)
{
    hr_reader_options options = shuffled(TEXT);
    options.parser_chain = chain_with("cache", ", bad=1500");
    options.on_error = "skip";
    hr_reader *reader = must_open_options(&options);
    count_reads();
    for (int epoch = 0; epoch < 2; epoch++) hash_epoch(reader);
    cr_assert_eq(atomic_load(&computed), 2000);
    reads_made = 0;
    cr_assert_eq(read_epoch(reader, "id").samples, 1999);
    cr_assert_lt(reads_made, 20, "only the bad record's block, of 500");
    cr_assert_geq(hr_reader_get_stats(reader)->cache_hits, 4000);
    hr_reader_close(reader);
    atomic_store(&hr_fault_hook, NULL);

    run_once(options, in_file("results"));
    options.parser_chain = chain_with(in_file("results"), ", bad=1500");
    options.on_error = NULL;
    assert_contains(first_failure_of(&options).message, "part0001:500: plugin");
}

Test(cache_threads, a_file_serves_later_runs_but_not_another_chain_or_changed_files)
{
    hr_reader_options options = shuffled(TEXT);
    uint64_t expected = run_once(options, in_file("results"));
    cr_assert_eq(run_once(options, in_file("results")), expected);
    cr_assert_eq(atomic_load(&computed), 0);

    char longer[500];
    snprintf(longer, sizeof longer, "truncate(60, in=data) | %s", in_file("results"));
    run_once(options, longer);
    cr_assert_eq(atomic_load(&computed), 2000);

    run_once(options, in_file("results"));
    size_t size;
    uint8_t *content = file_content(scratch_path("set1/part0000"), &size);
    content[0] = '9';
    scratch_file("set1/part0000", content, size);
    cr_assert_eq(run_once(options, in_file("results")), run_once(options, NO_CACHE));
    cr_assert_neq(run_once(options, NO_CACHE), expected);
}

Test(cache_threads, a_changed_file_of_a_folder_is_computed_again_alone)
{
    hr_reader_options options = numbered(TEXT, 1, 1, 16);
    scratch_text("folder/a/1.bin", "0000001 ");
    scratch_text("folder/a/2.bin", "0000002 ");
    scratch_text("folder/b/3.bin", "0000003 ");
    options.source = scratch_path("folder");
    options.format = NULL;
    options.threads = 1;
    run_once(options, in_file("results"));
    scratch_text("folder/a/2.bin", "0000022 and longer");
    uint64_t cached = run_once(options, in_file("results"));
    cr_assert_eq(atomic_load(&computed), 1);
    cr_assert_eq(cached, run_once(options, "select(data, label, halves)"));
}

Test(cache_threads, with_same_draws_it_changes_no_byte_and_no_state)
{
    const char *const chains[] = {"plugin(number)", "cache(same_draws=true) | plugin(number)",
                                  "cache | plugin(number)"};
    uint64_t hashes[3];
    char states[3][1536];
    hr_reader_options options = shuffled(TEXT);
    options.epochs = 2;
    for (int i = 0; i < 3; i++) {
        options.parser_chain = chains[i];
        hr_reader *reader = must_open_options(&options);
        hr_batch_release(must_next(reader));
        snprintf(states[i], sizeof states[i], "%s", hr_reader_state(reader, NULL));
        hashes[i] = hash_epoch(reader);
        hr_reader_close(reader);
    }
    cr_assert(hashes[1] == hashes[0] && hashes[2] != hashes[0]);
    cr_assert(!strcmp(states[1], states[0]) && strcmp(states[2], states[0]));
}

Test(cache_threads, a_file_is_served_only_for_the_identity_of_a_registered_plugin)
{
    hr_reader_options options = shuffled(TEXT);
    const char *const identities[] = {"scale 1", "scale 1", "scale 2"};
    cr_assert_eq(hr_plugin_set_identity("costly", "scale 1", NULL), HR_ENOTFOUND);
    run_once(options, in_file("results"));
    for (int i = 0; i < 3; i++) {
        cr_assert(!hr_plugin_set_identity("costly", identities[i], NULL));
        run_once(options, in_file("results"));
        cr_assert_eq(atomic_load(&computed), i == 1 ? 0 : 2000);
    }
}

static int fill_the_disk(hr_fault_site site)
{
    return site == HR_FAULT_WRITE && atomic_fetch_add(&writes, 1) > 1000 ? ENOSPC : 0;
}

Test(cache_threads, a_damaged_cut_off_or_full_file_costs_only_time)
{
    hr_reader_options options = shuffled(RECORDIO);
    uint64_t expected = run_once(options, NO_CACHE);
    atomic_store(&hr_fault_hook, fill_the_disk);
    cr_assert_eq(run_once(options, in_file("results")), expected);
    atomic_store(&hr_fault_hook, NULL);
    cr_assert_eq(run_once(options, in_file("results")), expected);
    cr_assert(atomic_load(&computed) > 1000 && atomic_load(&computed) < 1600);
    for (size_t at = 100; at < 400; at += 37) {
        size_t size;
        uint8_t *content = file_content(scratch_path("results"), &size);
        content[size - at * 7] ^= 0x10;
        scratch_file("results", content, size - at);
        cr_assert_eq(run_once(options, in_file("results")), expected);
        cr_assert(atomic_load(&computed) > 0 && atomic_load(&computed) < 100);
    }
}

Test(cache, is_refused_where_it_would_be_wrong_or_destroy_a_file)
{
    hr_reader_options options = shuffled(TEXT);
    options.parser_chain = "plugin(number) | cache";
    assert_contains(first_failure_of(&options).message,
                    "column 18: cache: would repeat the random");
    options.parser_chain = "cache | cache";
    assert_contains(first_failure_of(&options).message, "only one");
    options.parser_chain = "cache(lots)";
    assert_contains(first_failure_of(&options).message, "such as 8G");
    scratch_text("thesis", "precious");
    options.parser_chain = in_file("thesis");
    assert_contains(first_failure_of(&options).message, "is no cache file");
    size_t size;
    cr_assert_arr_eq(file_content(scratch_path("thesis"), &size), "precious", 8);
}

static hr_status remember(void *data, const hr_journal_entry *entry, hr_error *err)
{
    (void)err;
    *(hr_journal_entry *)data = *entry;
    return HR_OK;
}

Test(cache, the_file_of_version_1_is_read_and_written_unchanged)
{
    size_t size, golden_size;
    const uint8_t *golden =
        file_content(HR_SOURCE_DIR "/tests/pipeline/cache/golden.cache", &golden_size);
    hr_journal_entry written = {{{1, 2, 3, 4, 5}}, 8, 0}, found = {0};
    hr_journal *journal;
    cr_assert(!hr_journal_open(NULL, scratch_path("new"), 42, remember, &found, &journal, NULL));
    cr_assert(!hr_journal_add(journal, &written, "contents", INT64_MAX, NULL));
    hr_journal_close(journal);
    const uint8_t *fresh = file_content(scratch_path("new"), &size);
    cr_assert(size == golden_size && memcmp(fresh, golden, size) == 0);

    char content[8];
    const char *copy = scratch_file("old", golden, golden_size);
    cr_assert(!hr_journal_open(NULL, copy, 42, remember, &found, &journal, NULL));
    cr_assert(found.label.words[4] == 5 && hr_journal_read(journal, &found, content));
    cr_assert_arr_eq(content, "contents", 8);
    hr_journal_close(journal);
}
