/* Under a memory limit, a seat does not keep what a rare huge record has needed. */
#include "pipeline/parts.h"
#include "pipeline/slices/run_parser.h"
#include "tests/support/numbered.h"

enum { HUGE_NUMBERS = 200000, SMALL_RECORD = 0, HUGE_RECORD = 1 };

typedef struct rig {
    hr_stage *stage;
    hr_workload workload;
    hr_run_parser *parser;
    hr_batch_pool *pool;
} rig;

/* Both records are a JSON list if `json`, and otherwise plain numbers. */
static void open_rig(rig *r, bool frugal, bool json)
{
    hr_buf text = {0};
    for (int record = SMALL_RECORD; record <= HUGE_RECORD; record++) {
        text.size = 0;
        cr_assert(hr_buf_printf(&text, "%s", json ? "{\"a\":[1" : "1"));
        for (int i = 0; i < (record == HUGE_RECORD ? HUGE_NUMBERS : 2); i++)
            cr_assert(hr_buf_append(&text, json ? ",7" : " 7", 2));
        cr_assert(hr_buf_printf(&text, "%s", json ? "]}" : ""));
        scratch_file(record == HUGE_RECORD ? "lines/all/1.txt" : "lines/all/0.txt", text.data,
                     text.size);
    }
    hr_buf_free(&text);

    hr_error err;
    hr_pipeline *pipeline;
    hr_reader_options options = {.struct_size = sizeof options,
                                 .source = scratch_path("lines"),
                                 .format = "folder",
                                 .parser_chain = json ? "json" : "ints",
                                 .threads = 1};
    assert_ok(hr_pipeline_open(&options, NULL, &pipeline, &err), err);
    *r = (rig){.stage = hr_pipeline_stage(pipeline),
               .workload = {.selection = &pipeline->ranks->plan.selection,
                            .batching = &pipeline->ranks->plan.batching,
                            .chain = &pipeline->chain,
                            .frugal = frugal},
               .parser = hr_run_parsers_create(1),
               .pool = hr_batch_pool_create(&pipeline->chain.layout, 0, NULL)};
}

static void close_rig(rig *r)
{
    hr_run_parsers_free(r->parser, 1);
    hr_batch_pool_close(r->pool);
    hr_stage_close(r->stage);
}

static bool keeps_scratch_after(rig *r, int64_t record)
{
    hr_position start = {.records = record};
    hr_order_slice slice = hr_computed_slice(r->workload.selection, start, 1);
    hr_run run = {.parsed = hr_batch_pool_take(r->pool, 0)};
    hr_run_parser_parse(r->parser, &r->workload, &slice, &run);
    assert_ok(run.status, run.failure);
    cr_assert_eq(hr_run_rows(&run)->count, 1);
    hr_run_clear(&run);
    return r->parser->runner->sample.scratch.page != NULL;
}

Test(outsized, scratch_memory_goes_back_only_under_a_limit)
{
    for (int frugal = 0; frugal <= 1; frugal++) {
        rig r;
        open_rig(&r, frugal, false);
        cr_assert(keeps_scratch_after(&r, SMALL_RECORD));
        cr_assert_eq(keeps_scratch_after(&r, HUGE_RECORD), !frugal);
        close_rig(&r);
    }
}

Test(outsized, it_is_kept_for_as_long_as_huge_records_are_usual)
{
    rig r;
    open_rig(&r, true, false);
    for (int i = 0; i < 30; i++) keeps_scratch_after(&r, HUGE_RECORD);
    cr_assert(keeps_scratch_after(&r, HUGE_RECORD));
    for (int i = 0; i < 60; i++) keeps_scratch_after(&r, SMALL_RECORD);
    cr_assert(!keeps_scratch_after(&r, HUGE_RECORD));
    close_rig(&r);
}

static size_t buffer_bytes;

static void weigh_buffer(hr_buf *buffer)
{
    buffer_bytes += buffer->capacity;
}

static size_t buffers_after(rig *r, int64_t record)
{
    keeps_scratch_after(r, record);
    buffer_bytes = 0;
    hr_sample_runner_visit_buffers(r->parser->runner, weigh_buffer);
    return buffer_bytes;
}

Test(outsized, the_buffers_of_a_step_go_back_likewise)
{
    for (int frugal = 0; frugal <= 1; frugal++) {
        rig r;
        open_rig(&r, frugal, true);
        cr_assert_gt(buffers_after(&r, SMALL_RECORD), 0);
        cr_assert_eq(buffers_after(&r, HUGE_RECORD) < HUGE_NUMBERS, frugal);
        cr_assert_gt(buffers_after(&r, SMALL_RECORD), 0);
        close_rig(&r);
    }
}
