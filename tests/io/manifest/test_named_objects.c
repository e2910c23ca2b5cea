/* Objects that a table names are waited for by the I/O pool. */
#include "core/base/buf.h"
#include "pipeline/parts.h"
#include "tests/io/remote/server.h"
#include "tests/support/fixtures.h"
#include "tests/support/waiting.h"

#define ROWS 200
#define LOCAL_ROWS 100

static test_server *server;

static void start(void)
{
    static const char content[5000] = "the same at each path";
    server = server_start(scratch_file("object", content, sizeof content));
}

TestSuite(named_objects_threads, .init = start, .fini = server_stop, .timeout = 120);

/* Its first rows are local, so they do not show that the network is needed. */
static const char *write_manifest(const char *name, bool has_urls)
{
    hr_buf text = {0};
    for (int row = 0; row < ROWS; row++)
        cr_assert(has_urls && row >= LOCAL_ROWS
                      ? hr_buf_printf(&text, "%s/object?row=%d\n", server->url, row)
                      : hr_buf_printf(&text, "object\n"));
    const char *path = scratch_file(name, text.data, text.size);
    hr_buf_free(&text);
    return path;
}

static hr_reader *open_manifest(const char *path, hr_context *context, const char *shuffle_mode)
{
    return must_open(.source = path, .parser_chain = "read_file", .context = context,
                     .batch_size = 7, .shuffle = 1, .shuffle_mode = shuffle_mode);
}

Test(named_objects_threads, a_silent_server_holds_neither_the_pool_nor_a_seek_nor_a_close)
{
    hr_context *context = hr_context_create(1, NULL);
    const char *const modes[] = {"global", "buffer"};
    for (size_t i = 0; i < HR_COUNT(modes); i++) {
        hr_reader *remote = open_manifest(write_manifest("urls", true), context, modes[i]);
        server->silent = true;
        while (server->held < 2) {
            hr_batch *batch;
            cr_assert_geq(hr_reader_next_within(remote, 0.02, &batch, NULL), HR_OK);
            hr_batch_release(batch);
        }
        hr_reader *local = open_manifest(write_manifest("paths", false), context, modes[i]);
        uint64_t expected = hash_epoch(local);
        hr_error err;
        assert_ok(hr_reader_set_epoch(remote, 1000, &err), err);
        server->silent = false;
        cr_assert_eq(hash_epoch(remote), expected);
        hr_reader_close(remote);
        hr_reader_close(local);
        wait_until(server->held == 0);
    }
    hr_context_release(context);
}

Test(named_objects_threads, take_their_memory_before_later_steps_do)
{
    hr_reader_options options = {.struct_size = sizeof options,
                                 .source = write_manifest("urls", true),
                                 .parser_chain = "read_file | cache",
                                 .shuffle = 1,
                                 .memory_limit = 64 << 20};
    hr_pipeline *pipeline;
    hr_error err;
    assert_ok(hr_pipeline_open(&options, NULL, &pipeline, &err), err);
    const hr_budget *budget = pipeline->origin.plan.settings->budget;
    cr_assert_eq(budget->taken[HR_BUDGET_REMOTE_CACHE], 16 << 20);
    cr_assert_eq(budget->taken[HR_BUDGET_REMOTE_PREFETCH], 8 << 20);
    hr_stage_close(hr_pipeline_stage(pipeline));
}

typedef struct look_up {
    hr_pipeline *pipeline;
    hr_batch *batch;
    hr_status status;
    hr_error err;
} look_up;

static void *look_up_last_row(void *data)
{
    look_up *job = data;
    job->status = hr_pipeline_sample(job->pipeline, ROWS - 1, 0, &job->batch, &job->err);
    return NULL;
}

/* A double buffer stops the engine from its own thread, where an epoch is cut short. */
Test(named_objects_threads, a_look_up_outlasts_a_stop_of_the_engine)
{
    hr_reader_options options = {.struct_size = sizeof options,
                                 .source = write_manifest("urls", true),
                                 .parser_chain = "read_file"};
    look_up job;
    hr_error err;
    pthread_t thread;
    assert_ok(hr_pipeline_open(&options, NULL, &job.pipeline, &err), err);
    hr_stage *stage = hr_pipeline_stage(job.pipeline);
    server->silent = true;
    cr_assert_eq(pthread_create(&thread, NULL, look_up_last_row, &job), 0);
    wait_until(server->held > 0);
    hr_status rc = HR_OK;
    for (int64_t epoch = 1; epoch <= 20000 && !rc; epoch++)
        rc = hr_stage_reset(stage, &(hr_position){.epoch = epoch}, &err);
    server->silent = false;
    pthread_join(thread, NULL);
    hr_stage_close(stage);
    assert_ok(rc, err);
    assert_ok(job.status, job.err);
    cr_assert_arr_eq(hr_tensor_data(hr_batch_get(job.batch, "data")), "the same", 8);
    hr_batch_release(job.batch);
}
