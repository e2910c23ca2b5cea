/* Sources that are mixed apart, for the sanitizers. tests/python/test_mixing.py has the model. */
#include "core/random/rng.h"
#include "pipeline/parts.h"
#include "tests/support/numbered.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define BATCHES 30

static const char *paths[CONTAINERS + 1], *formats[CONTAINERS + 1];

/* One source of each kind. Their records give no, one or several samples, and some are bad. */
static hr_reader_options mixture(void)
{
    static const int records[] = {[TEXT] = 700, [GZIP] = 300, [RECORDIO] = 11, [FIXED] = 90};
    static const double weights[] = {4, 3, 1, 2};
    static const char *const chains[] = {"plugin(number, bad=13, drop=5)", "plugin(numbers, bad=9)",
                                         "plugin(numbers)", "plugin(number)", NULL};
    for (container kind = 0; kind < CONTAINERS; kind++) {
        hr_reader_options alone = numbered(kind, records[kind], 2, 16);
        paths[kind] = alone.source;
        formats[kind] = alone.format;
    }
    return (hr_reader_options){.struct_size = sizeof(hr_reader_options),
                               .sources = paths,
                               .source_formats = formats,
                               .source_chains = chains,
                               .weights = weights,
                               .weight_count = CONTAINERS,
                               .shuffle = 1,
                               .buffer_size = 40,
                               .batch_size = 9,
                               .epochs = HR_FOREVER,
                               .on_error = "skip",
                               .threads = 3};
}

static uint64_t hash_next(hr_reader *reader)
{
    hr_batch *batch = must_next(reader);
    uint64_t hash = hash_batch(batch);
    hr_batch_release(batch);
    return hash;
}

static void restore(hr_reader *reader, const char *state)
{
    hr_error err;
    assert_ok(hr_reader_restore(reader, state, &err), err);
}

static void vary_stream(hr_reader_options *options, int variant)
{
    options->weights_by = variant % 2 ? "items" : NULL;
    options->meta = variant % 3 == 0;
    options->limit = variant % 4 == 2 ? 50 : 0;
    options->steps_per_epoch = variant % 4 == 1 ? 7 : options->limit && variant >= 6 ? 3 : 0;
    options->bucket_by = variant % 5 == 3 ? "items" : NULL;
    options->bucket_size = options->bucket_by ? 27 : 0;
    options->world_size = variant >= 6 ? 3 : 0;
    options->rank = variant >= 6 ? variant % 3 : 0;
    options->virtual_ranks = variant >= 9 ? 9 : 0;
}

Test(mixing_threads, states_go_on_exactly_at_any_speed)
{
    hr_reader_options base = mixture();
    hr_rng rng = {1};
    for (int variant = 0; variant < 12; variant++) {
        hr_reader_options options = base;
        vary_stream(&options, variant);
        uint64_t hashes[BATCHES];
        char *states[BATCHES];
        hr_reader *reader = must_open_options(&options);
        for (int i = 0; i < BATCHES; i++) {
            hashes[i] = hash_next(reader);
            states[i] = strdup(hr_reader_previous_state(reader, NULL));
        }
        hr_reader_close(reader);
        options.threads = 1 + (int64_t)hr_rng_below(&rng, 6);
        options.memory_limit = hr_rng_below(&rng, 2) ? 20000 : 0;
        options.timeout = hr_rng_below(&rng, 3) ? 0 : 1000;
        reader = must_open_options(&options);
        for (int round = 0; round < 4; round++) {
            int from = (int)hr_rng_below(&rng, BATCHES - 8);
            restore(reader, states[from]);
            for (int i = from; i < from + 8; i++)
                cr_assert_eq(hash_next(reader), hashes[i], "variant %d, batch %d", variant, i);
        }
        hr_reader_close(reader);
        for (int i = 0; i < BATCHES; i++) free(states[i]);
    }
}

/* Each line of the file is the hash of the next batches, and the state before them. The sources are
 * not compressed, since that would tie the states to the compressor's bytes. */
Test(mixing, the_golden_states_are_written_and_go_on_as_they_did)
{
    FILE *golden = fopen(HR_SOURCE_DIR "/tests/pipeline/mix/golden.states", "r");
    cr_assert(golden);
    hr_reader_options options = mixture();
    paths[GZIP] = numbered(TEXT, 300, 2, 16).source;
    paths[RECORDIO] = numbered(TEXT, 11, 1, 16).source;
    formats[RECORDIO] = "text";
    for (int variant = 0; variant < 12; variant += 3) {
        vary_stream(&options, variant);
        options.meta = 0;
        hr_reader *reader = must_open_options(&options);
        for (int i = 0; i < 12; i++) hash_next(reader);
        char line[4096] = "", *state;
        cr_assert(fgets(line, sizeof line, golden));
        line[strcspn(line, "\n")] = '\0';
        uint64_t expected = strtoull(line, &state, 10), hash = 0;
        cr_assert_str_eq(hr_reader_state(reader, NULL), state + 1);
        restore(reader, state);
        for (int i = 0; i < BATCHES; i++) hash = hr_key(hash, hash_next(reader));
        cr_assert_eq(hash, expected, "variant %d", variant);
        hr_reader_close(reader);
    }
    fclose(golden);
}

static atomic_long lowest_parsed;

static hr_status note_lowest(hr_plugin_sample *sample)
{
    long id = strtol(sample->inputs->data, NULL, 10), lowest = atomic_load(&lowest_parsed);
    while (id < lowest && !atomic_compare_exchange_weak(&lowest_parsed, &lowest, id)) continue;
    return sample->output(sample, 0, NULL) ? HR_OK : HR_ENOMEM;
}

Test(mixing, resuming_parses_nothing_that_was_consumed)
{
    static const hr_plugin_field fields[] = {{"unset", HR_INT64, 0, {0}, 0}, {0}};
    static const hr_plugin_parser parser = {.fields = fields, .parse = note_lowest};
    cr_assert(
        !hr_plugin_register("lowest", &(hr_plugin){HR_PLUGIN_ABI, &parser, NULL}, NULL, NULL));
    const char *sources[] = {numbered(GZIP, 400000, 1, 16).source,
                             numbered(TEXT, 400000, 1, 16).source, NULL};
    hr_reader_options options = {sizeof options,
                                 .sources = sources,
                                 .source_chains = HR_NAMES("plugin(lowest)", "plugin(lowest)"),
                                 .weights = (const double[]){1, 1},
                                 .weight_count = 2,
                                 .batch_size = 2000,
                                 .threads = 1};
    hr_reader *first = must_open_options(&options), *second = must_open_options(&options);
    hr_batch_release(must_next(first));
    restore(second, hr_reader_state(first, NULL));
    hr_reader_close(first);
    atomic_store(&lowest_parsed, 1000000);
    hr_batch_release(must_next(second));
    hr_reader_close(second);
    cr_assert_eq(atomic_load(&lowest_parsed), 1000);
}

static int compare_noise(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

Test(mixing, a_record_that_comes_again_gets_new_draws_in_either_chain)
{
    const char *source = numbered(GZIP, 3, 1, 16).source;
    for (int in_mixture = 0; in_mixture < 2; in_mixture++) {
        const char *own = in_mixture ? "" : "plugin(number)";
        hr_reader *reader =
            must_open(.sources = HR_NAMES(source, source), .source_chains = HR_NAMES(own, own),
                      .parser_chain = in_mixture ? "plugin(number)" : NULL,
                      .weights = (const double[]){1, 1}, .weight_count = 2, .limit = 60);
        epoch_field noise = read_epoch(reader, "noise");
        hr_reader_close(reader);
        cr_assert_eq(noise.samples, 60);
        uint64_t *values = noise.data;
        qsort(values, 60, sizeof *values, compare_noise);
        for (int i = 1; i < 60; i++) cr_assert_neq(values[i], values[i - 1]);
    }
}

Test(mixing, the_statistics_count_what_was_handed_over)
{
    const char *sources[] = {numbered(GZIP, 7, 1, 16).source, numbered(TEXT, 70, 1, 16).source,
                             NULL};
    hr_reader *reader = must_open(.sources = sources, .parser_chain = "plugin(number)",
                                  .source_formats = HR_NAMES("", "text"), .batch_size = 20,
                                  .weights = (const double[]){1, 1}, .weight_count = 2);
    hr_batch_release(must_next(reader));
    const hr_reader_stats *stats = hr_reader_get_stats(reader);
    cr_assert(stats->source_count == 2 && stats->files == 2 && stats->bytes == 20 * 15);
    cr_assert(stats->sources[0]->samples == 10 && stats->sources[1]->samples == 10);
    cr_assert(stats->sources[0]->passes == 1 && stats->sources[1]->passes == 0);
    cr_assert_eq(stats->sources[1]->tokens, 21 + 3);
    cr_assert_eq(read_epoch(reader, "id").samples, 120);
    stats = hr_reader_get_stats(reader);
    cr_assert(stats->sources[0]->samples == 70 && stats->sources[1]->passes == 1);
    cr_assert_eq(hr_reader_batches(reader), -1);
    hr_error err;
    hr_batch *batch;
    cr_assert_eq(hr_reader_sample(reader, 0, 0, &batch, &err), HR_EINVAL);
    cr_assert_eq(hr_reader_collect(reader, "id", &batch, &err), HR_EINVAL);
    assert_contains(err.message, "one source");
    hr_reader_close(reader);
}

static const char *tokenizing(const char *file, int id)
{
    static char chains[3][4200];
    static int made;
    char json[200], *chain = chains[made++ % 3];
    snprintf(json, sizeof json,
             "{\"model\": {\"type\": \"WordLevel\", \"unk_token\": \"?\", "
             "\"vocab\": {\"?\": 0, \"cat\": %d}}}",
             id);
    snprintf(chain, sizeof chains[0], "tokenize(\"%s\")", scratch_text(file, json));
    return chain;
}

Test(mixing_threads, sources_share_a_tokenizer_only_if_its_file_has_the_same_content)
{
    const char *cats = scratch_text("cats.txt", "cat\ncat\n");
    hr_reader_options options = {sizeof options,
                                 .sources = HR_NAMES(cats, cats, cats, cats),
                                 .source_chains =
                                     HR_NAMES(tokenizing("a.json", 1), tokenizing("b.json", 2),
                                              tokenizing("c.json", 1), "tokenize(\"b.json\")"),
                                 .weights = (const double[]){1, 0, 1, 1},
                                 .weight_count = 4,
                                 .limit = 3000,
                                 .batch_size = 3000,
                                 .memory_limit = 1 << 20,
                                 .threads = 3};
    cr_assert(!chdir(scratch_path(".")));
    hr_stage *stage = must_open_stage(&options);
    const hr_mixed_input *inputs = ((hr_pipeline *)stage)->inputs.items;
    for (int i = 0; i < 4; i++)
        cr_assert_eq(inputs[i].chain.binder.steps->sharing.lender,
                     i < 2 ? NULL : &inputs[i - 2].chain.binder);
    hr_error err;
    hr_batch *batch;
    assert_ok(hr_stage_next(stage, &batch, &err), err);
    for (int i = 0; i < 3000; i++) cr_assert_eq(int64s(batch, "ids")[i], i % 3 < 2 ? 1 : 2);
    hr_batch_release(batch);
    hr_stage_close(stage);
}

typedef struct seated_consumer {
    hr_task task;
    hr_reader *reader;
    uint64_t hash;
} seated_consumer;

static bool consume(hr_task *task, int seat)
{
    (void)seat;
    seated_consumer *self = (seated_consumer *)task;
    for (int i = 0; i < BATCHES; i++) self->hash = hr_key(self->hash, hash_next(self->reader));
    return false;
}

Test(mixing_threads, a_consumer_on_the_only_seat_does_all_jobs)
{
    hr_reader_options options = mixture();
    seated_consumer apart = {.reader = must_open_options(&options)};
    consume(&apart.task, 0);
    options.threads = 0;
    options.context = hr_context_create(1, NULL);
    seated_consumer seated = {.task.run = consume, .reader = must_open_options(&options)};
    cr_assert(hr_pool_run(options.context, &seated.task, true, 0));
    cr_assert_eq(seated.hash, apart.hash);
    hr_reader_close(apart.reader);
    hr_reader_close(seated.reader);
    hr_context_release(options.context);
}
