/* The host of parser plugins, driven by parsers that this program registers. */
#include "tests/support/fixtures.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define RAGGED(field_name, levels)                                                \
    {                                                                             \
        .name = (field_name), .dtype = HR_INT64, .rank = 1, .shape = {HR_VARIES}, \
        .lod_levels = (levels)                                                    \
    }

static const hr_plugin_field number_field[] = {{.name = "number", .dtype = HR_INT64}, {0}};

static void must_register(const char *name, const hr_plugin_parser *parser, void *data)
{
    hr_error err;
    assert_ok(hr_plugin_register(name, &(hr_plugin){HR_PLUGIN_ABI, parser, NULL}, data, &err), err);
}

static int64_t number_in(hr_plugin_value line)
{
    int64_t number = 0;
    for (size_t i = 0; i < line.size; i++)
        number = 10 * number + ((const char *)line.data)[i] - '0';
    return number;
}

static const char *counting_lines(int count)
{
    const char *path = scratch_path("count.txt");
    FILE *file = fopen(path, "w");
    for (int i = 0; i < count; i++) fprintf(file, "%d\n", i);
    fclose(file);
    return path;
}

static void assert_numbers(epoch_field field, const int64_t *expected, size_t count)
{
    cr_assert_eq(field.bytes, count * sizeof *expected);
    cr_assert_arr_eq(field.data, expected, field.bytes);
}

#define assert_holds(field, ...) \
    assert_numbers((field), (int64_t[]){__VA_ARGS__}, sizeof((int64_t[]){__VA_ARGS__}) / 8)

static hr_status drop_odd_fail_on_4(hr_plugin_sample *sample)
{
    int64_t number = number_in(sample->inputs[0]);
    if (number % 2) return HR_DROP;
    if (number == 4) return sample->fail(sample, HR_EDATA, "%d is unlucky", 4);
    return sample->give(sample, 0, NULL, &number, NULL);
}

Test(parsers, dropping_and_failing_differ)
{
    static const hr_plugin_parser parser = {.fields = number_field, .parse = drop_odd_fail_on_4};
    must_register("evens", &parser, NULL);
    const char *path = counting_lines(8);
    hr_error err = first_failure(.source = path, .parser = "evens");
    cr_assert_eq(err.status, HR_EDATA);
    assert_contains(err.message, "count.txt:5");
    assert_contains(err.message, "evens: 4 is unlucky");

    hr_reader *reader = must_open(.source = path, .parser = "evens", .on_error = "skip");
    assert_holds(read_epoch(reader, "number"), 0, 2, 6);
    cr_assert_eq(hr_reader_get_stats(reader)->skipped, 1);
    hr_reader_close(reader);
}

/* Line n gives n samples, the last of them by returning. Line 3 fails after its first. */
static hr_status repeat(hr_plugin_sample *sample)
{
    int64_t number = number_in(sample->inputs[0]);
    for (int64_t i = 0; i < number; i++) {
        if (i && sample->emit(sample)) return HR_OK;
        if (i && number == 3) return sample->fail(sample, HR_EDATA, "three");
        int64_t value = 10 * number + i;
        sample->give(sample, 0, NULL, &value, NULL);
    }
    return HR_OK;
}

Test(parsers, one_record_gives_none_one_or_several_samples)
{
    static const hr_plugin_parser parser = {.fields = number_field, .parse = repeat, .emits = true};
    must_register("repeat", &parser, NULL);
    hr_reader *reader =
        must_open(.source = counting_lines(5), .parser = "repeat", .on_error = "skip",
                  .parser_chain = "cast(int32) | cast(int64)", .batch_size = 3);
    epoch_field numbers = read_epoch(reader, "number");
    assert_holds(numbers, 10, 20, 21, 40, 41, 42, 43);
    cr_assert_eq(numbers.batches, 3);
    hr_reader_close(reader);
}

/* Line n gives sequences of 1 to n elements. */
static hr_status triangle(hr_plugin_sample *sample)
{
    int64_t number = number_in(sample->inputs[0]), offsets[16] = {0};
    int64_t *values = sample->output(sample, 0, &(int64_t){100});
    if (!values) return HR_ENOMEM;
    for (int64_t row = 1; row <= number; row++) {
        offsets[row] = offsets[row - 1] + row;
        for (int64_t at = offsets[row - 1]; at < offsets[row]; at++) values[at] = row;
    }
    sample->trim(sample, 0, offsets[number]);
    return sample->set_lod(sample, 0, &(hr_plugin_ints){offsets, (size_t)number + 1});
}

static hr_status borrow_rows(hr_plugin_setup *setup)
{
    const hr_plugin_field *rows = setup->borrow(setup, "rows");
    if (!rows || rows->lod_levels != 2 || rows->dtype != HR_INT64) return HR_EINVAL;
    return setup->declare(setup, number_field);
}

static hr_status count_rows(hr_plugin_sample *sample)
{
    int64_t rows = (int64_t)sample->inputs[0].lod[0].count - 1;
    return sample->give(sample, 0, NULL, &rows, NULL);
}

Test(parsers, nested_lod_goes_out_and_comes_in)
{
    static const hr_plugin_field fields[] = {RAGGED("rows", 2), {0}};
    static const hr_plugin_parser maker = {.fields = fields, .parse = triangle};
    static const hr_plugin_parser counter = {.parse = count_rows, .setup = borrow_rows};
    must_register("triangle", &maker, NULL);
    must_register("count", &counter, NULL);
    hr_reader *reader = must_open(.source = counting_lines(4), .batch_size = 4,
                                  .parser_chain = "plugin(triangle) | plugin(count, out=height)");
    hr_batch *batch = must_next(reader);
    hr_reader_close(reader);
    const hr_tensor *rows = hr_batch_get(batch, "rows");
    cr_assert_arr_eq(hr_tensor_lod(rows, 0, NULL), ((int64_t[]){0, 0, 1, 3, 6}), 5 * 8);
    cr_assert_arr_eq(hr_tensor_lod(rows, 1, NULL), ((int64_t[]){0, 1, 2, 4, 5, 7, 10}), 7 * 8);
    cr_assert_arr_eq(hr_tensor_data(rows), ((int64_t[]){1, 1, 2, 2, 1, 2, 2, 3, 3, 3}), 10 * 8);
    cr_assert_arr_eq(hr_tensor_data(hr_batch_get(batch, "height")), ((int64_t[]){0, 1, 2, 3}), 32);
    hr_batch_release(batch);
}

typedef struct every_option {
    bool negate;
    int64_t add;
    double factor;
    const char *word;
    hr_plugin_ints more;
    hr_plugin_floats halves;
    hr_plugin_strings words;
} every_option;

static hr_status keep_shape(hr_plugin_setup *setup)
{
    const hr_plugin_field *input = setup->take(setup, NULL);
    if (input && input->dtype != HR_INT64) return setup->fail(setup, HR_EINVAL, "needs int64");
    return setup->declare(setup, input);
}

static hr_status use_options(hr_plugin_sample *sample)
{
    const every_option *given = sample->state;
    hr_plugin_value input = sample->inputs[0];
    int64_t *out = sample->output(sample, 0, input.shape);
    int64_t extra = given->add + given->more.items[given->more.count - 1] +
                    (int64_t)(2 * given->halves.items[0]) + (int64_t)strlen(given->word) +
                    (int64_t)given->words.count;
    for (int64_t i = 0; out && i < input.shape[0]; i++)
        out[i] = (int64_t)((double)((const int64_t *)input.data)[i] * given->factor) *
                     (given->negate ? -1 : 1) +
                 extra;
    return HR_OK;
}

Test(parsers, a_transform_gets_checked_options)
{
    static const hr_plugin_option options[] = {
        {"negate", HR_PLUGIN_BOOL, offsetof(every_option, negate), "false"},
        {"add", HR_PLUGIN_INT, offsetof(every_option, add), NULL},
        {"factor", HR_PLUGIN_FLOAT, offsetof(every_option, factor), "1/2"},
        {"word", HR_PLUGIN_STRING, offsetof(every_option, word), "abc"},
        {"more", HR_PLUGIN_INTS, offsetof(every_option, more), "[0]"},
        {"halves", HR_PLUGIN_FLOATS, offsetof(every_option, halves), "0"},
        {"words", HR_PLUGIN_STRINGS, offsetof(every_option, words), "[]"},
        {0}};
    static const hr_plugin_parser parser = {.parse = use_options,
                                            .options = options,
                                            .state_size = sizeof(every_option),
                                            .setup = keep_shape};
    must_register("sum", &parser, NULL);
    const char *path = scratch_text("ids.txt", "2 4\n6\n");
    hr_reader *reader = must_open(.source = path, .parser_chain = "ints | plugin(sum, add=10)");
    assert_holds(read_epoch(reader, "ids"), 14, 15, 16);
    hr_reader_close(reader);
    reader = must_open(.source = path,
                       .parser_chain = "ints | plugin(sum, add=0, negate=true, factor=2, word=x, "
                                       "more=[5, 100], halves=[500.5], words=[a, b])");
    assert_holds(read_epoch(reader, "ids"), 1100, 1096, 1092);
    hr_reader_close(reader);

    static const char *const mistakes[][2] = {
        {"ints | plugin(sum)", "column 8: plugin: sum needs add"},
        {"ints | plugin(sum, add=x)", "add must be a whole number"},
        {"ints | plugin(sum, add=1, facter=2)", "did you mean 'factor'"},
        {"floats | plugin(sum, add=1)", "sum: needs int64"},
        {"ints | plugin(sum, add=1, in=idz)", "there is no field 'idz'"},
    };
    for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
        hr_error err = first_failure(.source = path, .parser_chain = mistakes[i][0]);
        cr_assert_eq(err.status, HR_EINVAL, "%s", err.message);
        assert_contains(err.message, mistakes[i][1]);
    }
}

/* Breaks the rule that the line's number picks, and claims success. */
static hr_status misbehave(hr_plugin_sample *sample)
{
    int64_t *fixed = sample->output(sample, 0, NULL), length = 2;
    int64_t *nested = sample->output(sample, 1, &length);
    if (!fixed || !nested) return HR_ENOMEM;
    fixed[0] = fixed[1] = nested[0] = nested[1] = 0;
    hr_plugin_ints valid = {(int64_t[]){0, 2}, 2};
    sample->set_lod(sample, 1, &valid);
    switch (number_in(sample->inputs[0])) {
    case 0: sample->output(sample, 3, NULL); break;
    case 1: sample->output(sample, 0, &(int64_t){3}); break;
    case 2: sample->output(sample, 1, NULL); break;
    case 3: sample->output(sample, 1, &(int64_t){-1}); break;
    case 4: sample->output(sample, 1, &(int64_t){INT64_MAX / 2}); break;
    case 5: sample->trim(sample, 1, 3); break;
    case 6: sample->trim(sample, 0, 1); break;
    case 7: sample->trim(sample, 1, 1); break;
    case 8: sample->set_lod(sample, 1, &(hr_plugin_ints){(int64_t[]){0, 3}, 2}); break;
    case 9: sample->set_lod(sample, 0, &valid); break;
    case 10: sample->emit(sample); break;
    case 11: sample->random(sample); break;
    case 12: sample->give(sample, 0, NULL, NULL, NULL); break;
    case 13: return HR_END;
    case 14: return sample->fail(sample, HR_OK, "fine");
    case 15: return sample->trim(sample, 2, 0);
    default: return HR_OK;
    }
    sample->give(sample, 2, NULL, &length, NULL);
    return HR_OK;
}

Test(parsers, a_broken_contract_is_an_error_that_skip_does_not_hide)
{
    static const hr_plugin_field fields[] = {
        {.name = "pair", .dtype = HR_INT64, .rank = 1, .shape = {2}},
        RAGGED("rows", 2),
        {.name = "last", .dtype = HR_INT64},
        {0}};
    static const hr_plugin_parser parser = {.fields = fields, .parse = misbehave};
    static const char *const causes[] = {"there is no output 3",
                                         "cannot have shape [3]",
                                         "needs a shape",
                                         "cannot have shape",
                                         "cannot have shape",
                                         "from length 2 to 3",
                                         "cannot change the declared shape",
                                         "'rows' needs set_lod()",
                                         "must ascend from 0 to 2",
                                         "has no levels",
                                         ".emits = true",
                                         ".random = true",
                                         "no memory for 'pair'",
                                         "parse() returned 1",
                                         "which is no failure",
                                         "needs output 'last' set first",
                                         "output 'last' is not set"};
    must_register("rogue", &parser, NULL);
    for (size_t i = 0; i < sizeof causes / sizeof *causes; i++) {
        char line[8];
        snprintf(line, sizeof line, "%zu\n", i);
        hr_error err = first_failure(.source = scratch_text("rule.txt", line), .parser = "rogue",
                                     .on_error = "skip");
        cr_assert_eq(err.status, HR_EPLUGIN, "%zu: %s", i, err.message);
        assert_contains(err.message, causes[i]);
    }
}

Test(parsers, registering_checks_the_descriptor)
{
    static const struct {
        hr_plugin_field field;
        const char *cause;
    } faults[] = {
        {{.name = "x"}, "dtype"},
        {{.name = "x", .dtype = HR_INT8, .rank = 8}, "rank"},
        {{.name = "x", .dtype = HR_INT8, .shape = {3}}, "more sizes"},
        {{.name = "x", .dtype = HR_INT8, .rank = 2, .shape = {3}}, "at least 1"},
        {{.name = "x", .dtype = HR_INT8, .rank = 1, .shape = {3}, .lod_levels = 1}, "ragged"},
        {{.name = "x", .dtype = HR_INT64, .rank = 1, .shape = {INT64_MAX}}, "too large"},
    };
    hr_error err;
    hr_plugin_field fields[2] = {0};
    hr_plugin_parser parser = {.fields = fields, .parse = repeat};
    hr_plugin plugin = {HR_PLUGIN_ABI, &parser, NULL};
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
        fields[0] = faults[i].field;
        cr_assert_eq(hr_plugin_register("p", &plugin, NULL, &err), HR_EPLUGIN);
        assert_contains(err.message, faults[i].cause);
    }
    fields[0] = number_field[0];
    parser.options = (hr_plugin_option[]){{"n", HR_PLUGIN_INT, 0, "1"}, {0}};
    cr_assert_eq(hr_plugin_register("p", &plugin, NULL, &err), HR_EPLUGIN);
    assert_contains(err.message, "outside its state_size");
    parser.state_size = 8;
    assert_ok(hr_plugin_register("p", &plugin, NULL, &err), err);
    cr_assert_eq(hr_plugin_register("p", &plugin, NULL, NULL), HR_EEXIST);
    hr_plugin_unregister("p");
    err = first_failure(.source = counting_lines(1), .parser = "p");
    assert_contains(err.message, "p: cannot load the plugin");
}

static atomic_int live_blocks, live_locals, freed_states;

static void free_block(void *memory)
{
    live_blocks--;
    free(memory);
}

static void free_local(void *local)
{
    live_locals -= *(int *)local;
}

static void free_state(void *state)
{
    (void)state;
    freed_states += !live_locals;
}

static hr_status hand_over_draws(hr_plugin_sample *sample)
{
    int *seen = sample->local;
    if (!*seen) live_locals += *seen = 1;
    ++*(atomic_int *)sample->data;
    int64_t length = number_in(sample->inputs[0]) % 5;
    uint64_t *draws = malloc(5 * sizeof *draws);
    if (!draws) return HR_ENOMEM;
    live_blocks++;
    for (int64_t i = 0; i < length; i++) draws[i] = sample->random(sample);
    return sample->give(sample, 0, &length, draws, free_block);
}

Test(parsers_threads, draws_depend_on_seed_and_epoch_alone_and_all_is_freed)
{
    static const hr_plugin_field fields[] = {RAGGED("draws", 1), {0}};
    static const hr_plugin_parser parser = {.fields = fields,
                                            .parse = hand_over_draws,
                                            .free_state = free_state,
                                            .local_size = sizeof(int),
                                            .free_local = free_local,
                                            .random = true};
    static atomic_int calls;
    must_register("draws", &parser, &calls);
    const char *path = counting_lines(3000);
    uint64_t hashes[3][2];
    for (int run = 0; run < 3; run++) {
        hr_reader *reader = must_open(.source = path, .parser = "draws", .batch_size = 64,
                                      .threads = run ? 7 : 1, .seed = run == 2);
        for (int epoch = 0; epoch < 2; epoch++) hashes[run][epoch] = hash_epoch(reader);
        hr_reader_close(reader);
    }
    cr_assert_arr_eq(hashes[0], hashes[1], sizeof hashes[0]);
    cr_assert_neq(hashes[0][0], hashes[0][1]);
    cr_assert_neq(hashes[0][0], hashes[2][0]);
    cr_assert_geq(calls, 6 * 3000);
    cr_assert_eq(live_blocks, 0);
    cr_assert_eq(live_locals, 0);
    cr_assert_eq(freed_states, 3);
}
