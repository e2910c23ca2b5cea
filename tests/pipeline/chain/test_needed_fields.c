#include "pipeline/chain/sample_runner.h"
#include "readers/common/side_by_side.h"
#include "tests/pipeline/chain/columns.h"

/* What `glance` found in the field `b` of record 2, which it does not read when it runs. */
static int64_t probed;

static hr_status bind_glance(void *state, hr_binder *binder, hr_error *err)
{
    (void)state;
    const hr_sample *sample;
    hr_status rc = hr_bind_probe(binder, 2, &sample, err);
    if (!rc) probed = *(const int64_t *)hr_sample_input(sample, hr_bind_slot_at(binder, 1))->data;
    return rc;
}

/* Reads `b` and leaves it in the sample. */
static hr_status bind_borrow(void *state, hr_binder *binder, hr_error *err)
{
    return hr_bind_find(binder, "b", state, err);
}

static hr_status parse_borrow(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local, (void)err;
    return hr_sample_input(sample, *(const int *)state)->data ? HR_OK : HR_DROP;
}

static const hr_parser glance = {.name = "glance", .bind = bind_glance};
static const hr_parser borrow = {
    .name = "borrow", .state_size = sizeof(int), .bind = bind_borrow, .parse = parse_borrow};
static const hr_parser *const own[] = {&glance, &borrow, NULL};

static void assert_needed(const column_source *source, const char *expected, const char *chain)
{
    char needed[COLUMNS + 1] = "";
    for (int column = 0; column < COLUMNS; column++)
        needed[column] = source->needed[column] ? 'x' : '-';
    cr_assert_str_eq(needed, expected, "%s: %s", chain, needed);
    cr_assert_eq(source->choices, 1);
}

static void run_all_records(hr_chain *chain)
{
    hr_rows rows = {0};
    hr_sample_runner *runner = hr_sample_runner_create(chain);
    cr_assert(runner && hr_rows_init(&rows, &chain->layout, NULL));
    hr_sample_runner_aim(runner, &rows);
    hr_error err;
    for (int64_t index = 0; index < COLUMN_RECORDS; index++)
        assert_ok(hr_sample_runner_parse(runner, &(hr_record){.offset = index}, 0, &err), err);
    cr_assert_eq(rows.count, COLUMN_RECORDS);
    hr_sample_runner_free(runner);
    hr_rows_free(&rows);
}

Test(needed_fields, are_those_that_a_step_reads_or_that_reach_the_batch)
{
    static const char *const cases[][2] = {
        {"", "xxxx"},
        {"select(c)", "--x-"},
        {"select(a, b) | select(a)", "x---"},
        {"rename(b=y) | select(audio)", "---x"},
        {"rename(b=y) | select(y)", "-x--"},
        {"cast(float32, in=a) | select(c)", "x-x-"},
        {"stack(a, c) | select(x)", "x-x-"},
        {"stack | select(x)", "xxx-"},
        {"borrow | select(a)", "xx--"},
        {"select(a, b) | cache | select(a)", "xx--"},
    };
    for (size_t i = 0; i < HR_COUNT(cases); i++) {
        column_source *source = new_column_source();
        column_chain made;
        hr_error err;
        compile_chain(&made, &source->source, own, cases[i][0]);
        assert_ok(hr_chain_start(&made.chain, &err), err);
        assert_needed(source, cases[i][1], cases[i][0]);
        run_all_records(&made.chain);
        free_chain(&made);
    }
}

Test(needed_fields, a_step_may_probe_a_field_that_is_not_read_afterwards)
{
    column_source *source = new_column_source();
    column_chain made;
    compile_chain(&made, &source->source, own, "glance | select(a)");
    cr_assert_eq(probed, 21);
    cr_assert_eq(source->choices, 0);
    hr_error err;
    assert_ok(hr_chain_start(&made.chain, &err), err);
    memset(source->reads, 0, sizeof source->reads);
    run_all_records(&made.chain);
    cr_assert_eq(source->reads[0], COLUMN_RECORDS);
    cr_assert_eq(source->reads[1], 0);
    free_chain(&made);
}

Test(needed_fields, each_source_side_by_side_learns_its_own)
{
    column_source *left = new_column_source(), *right = new_column_source();
    hr_source *children[] = {&left->source, &right->source};
    hr_strings names = {(const char *[]){"left", "right"}, 2};
    hr_source *both;
    hr_error err;
    assert_ok(
        hr_side_by_side_open(&(hr_side_by_side_plan){children, names, names, 1, NULL}, &both, &err),
        err);
    column_chain made;
    compile_chain(&made, both, own, "select(left, 'right/c')");
    assert_ok(hr_chain_start(&made.chain, &err), err);
    assert_needed(left, "x---", "left");
    assert_needed(right, "--x-", "right");
    free_chain(&made);
}
