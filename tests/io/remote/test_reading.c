/* Readers of URLs: waiting, closing, resuming and running out of memory. */
#include "core/random/rng.h"
#include "io/files/file.h"
#include "io/remote/objects.h"
#include "pipeline/parts.h"
#include "tests/io/remote/allocations.h"
#include "tests/io/remote/server.h"
#include "tests/support/fixtures.h"
#include "tests/support/waiting.h"

#include <stdio.h>

#define LINES 300
#define LINE_BYTES 10000

static test_server *server;
static const char *file;
static char url[64];

static void start(void)
{
    static char text[LINES][LINE_BYTES];
    hr_rng rng = {1};
    for (int line = 0; line < LINES; line++) {
        for (int i = 0; i < LINE_BYTES; i++) text[line][i] = (char)('a' + hr_rng_below(&rng, 26));
        text[line][LINE_BYTES - 1] = '\n';
    }
    server = server_start(file = scratch_file("lines.txt", text, sizeof text));
    snprintf(url, sizeof url, "%s/lines.txt?key=hunter2", server->url);
}

TestSuite(remote_threads, .init = start, .fini = server_stop, .timeout = 120);
TestSuite(remote, .init = start, .fini = server_stop, .timeout = 120);

/* Blocks are loaded by the I/O pool, and rows are prefetched. */
static const char *const formats[] = {"text", "mmap(10000)"};

/* The cache is smaller than the file. */
static hr_reader *open_shuffled(const char *source, const char *format, hr_context *context)
{
    return must_open(.source = source, .format = format, .context = context, .batch_size = 7,
                     .shuffle = 1, .buffer_size = 40, .memory_limit = 8 << 20);
}

static void wait_until_held(hr_reader *reader)
{
    server->silent = true;
    for (hr_status rc = HR_OK; rc != HR_PENDING || !server->held;) {
        hr_batch *batch;
        rc = hr_reader_next_within(reader, 0.02, &batch, NULL);
        cr_assert_geq(rc, HR_OK);
        hr_batch_release(batch);
    }
}

static hr_budget budget_after_opening(const char *source)
{
    hr_reader_options options = {.struct_size = sizeof options,
                                 .source = source,
                                 .parser_chain = "cache",
                                 .memory_limit = 64 << 20};
    hr_pipeline *pipeline;
    hr_error err;
    assert_ok(hr_pipeline_open(&options, NULL, &pipeline, &err), err);
    hr_budget budget = *pipeline->origin.plan.settings->budget;
    cr_assert_eq(pipeline->ranks->plan.selection.fetch_ahead_bytes,
                 budget.taken[HR_BUDGET_REMOTE_PREFETCH]);
    hr_stage_close(hr_pipeline_stage(pipeline));
    return budget;
}

Test(remote_threads, a_url_takes_its_memory_out_of_the_limit)
{
    hr_budget local = budget_after_opening(file), remote = budget_after_opening(url);
    cr_assert_eq(local.taken[HR_BUDGET_REMOTE_CACHE], 0);
    cr_assert_eq(hr_budget_rest(&local).stream, 28 << 20);
    cr_assert_eq(remote.taken[HR_BUDGET_REMOTE_CACHE], 16 << 20);
    cr_assert_eq(remote.taken[HR_BUDGET_RESULTS], 32 << 20);
    cr_assert_eq(hr_budget_rest(&remote).stream, 7 << 20);
}

Test(remote_threads, faults_change_no_byte)
{
    server->fail_every = 9;
    for (size_t i = 0; i < HR_COUNT(formats); i++) {
        hr_reader *local = open_shuffled(file, formats[i], NULL);
        hr_reader *remote = open_shuffled("s3://b/lines.txt", formats[i], NULL);
        for (int epoch = 0; epoch < 2; epoch++) cr_assert_eq(hash_epoch(remote), hash_epoch(local));
        hr_reader_close(local);
        hr_reader_close(remote);
    }
}

Test(remote_threads, a_silent_server_holds_neither_the_pool_nor_a_seek_nor_a_close)
{
    hr_context *context = hr_context_create(1, NULL);
    for (size_t i = 0; i < HR_COUNT(formats); i++) {
        hr_reader *remote = open_shuffled(url, formats[i], context);
        wait_until_held(remote);
        hr_reader *local = open_shuffled(file, formats[i], context);
        hr_error err;
        assert_ok(hr_reader_set_epoch(local, 1000, &err), err);
        uint64_t expected = hash_epoch(local);
        assert_ok(hr_reader_set_epoch(remote, 1000, &err), err);
        server->silent = false;
        cr_assert_eq(hash_epoch(remote), expected);
        wait_until_held(remote);
        hr_reader_close(remote);
        hr_reader_close(local);
        server->silent = false;
        wait_until(server->held == 0);
    }
    hr_context_release(context);
}

Test(remote_threads, a_time_out_names_the_object)
{
    hr_reader *reader = must_open(.source = url, .timeout = 0.05);
    server->silent = true;
    hr_error err = {0};
    for (hr_batch *batch; !strstr(err.message, "fetch"); hr_batch_release(batch)) {
        hr_status rc = hr_reader_next(reader, &batch, &err);
        cr_assert(rc == HR_OK || rc == HR_ETIMEOUT);
    }
    assert_contains(err.message, "/lines.txt: fetch: no batch has come");
    hr_reader_close(reader);
}

Test(remote, a_state_holds_no_secret_and_resumes_on_a_local_copy)
{
    hr_reader *remote = open_shuffled(url, "text", NULL),
              *local = open_shuffled(file, "text", NULL);
    for (int i = 0; i < 9; i++) hr_batch_release(must_next(remote));
    hr_error err;
    const char *state = hr_reader_state(remote, &err);
    cr_assert(state && !strstr(state, "hunter2"));
    assert_ok(hr_reader_restore(local, state, &err), err);
    cr_assert_eq(hash_epoch(local), hash_epoch(remote));
    hr_reader_close(local);
    hr_reader_close(remote);
}

Test(remote, an_object_that_changes_between_epochs_is_noticed)
{
    hr_reader *reader = open_shuffled(url, "text", NULL);
    hash_epoch(reader);
    server->version++;
    hr_error err;
    hr_batch *batch;
    while (hr_reader_next(reader, &batch, &err) >= 0) hr_batch_release(batch);
    assert_contains(err.message, "/lines.txt: the object has changed");
    hr_reader_close(reader);
}

Test(remote, any_reads_and_hints_give_the_files_bytes)
{
    static uint8_t got[LINES * LINE_BYTES];
    size_t size;
    const uint8_t *content = file_content(file, &size);
    hr_remote *remote = hr_remote_create(1);
    hr_filesystem filesystem = {0};
    hr_remote_mount(remote, &filesystem);
    hr_file *object;
    hr_error err;
    assert_ok(hr_file_open(&filesystem, url, false, &object, &err), err);
    hr_rng rng = {2};
    for (int i = 0; i < 400; i++) {
        size_t length = hr_rng_below(&rng, size >> hr_rng_below(&rng, 16));
        int64_t offset = (int64_t)hr_rng_below(&rng, size - length + 1);
        if (i % 3 == 0) hr_file_expect(object, offset + i, (int64_t)length);
        if (i % 7 == 0) hr_file_expect_rest(object, offset);
        assert_ok((i % 2 ? hr_file_read_once : hr_file_read)(object, offset, got, length, &err),
                  err);
        cr_assert(!memcmp(got, content + offset, length));
    }
    hr_file_close(object);
    hr_remote_free(remote);
}

#define RANGE_OFFSET 1000000
#define RANGE_BYTES 200000

typedef struct opened {
    hr_remote *remote;
    hr_filesystem filesystem;
    hr_file *file;
    uint8_t bytes[RANGE_BYTES];
} opened;

static void open_with_cache(opened *self, int64_t cache_bytes)
{
    hr_error err;
    self->remote = hr_remote_create(cache_bytes);
    hr_remote_mount(self->remote, &self->filesystem);
    assert_ok(hr_file_open(&self->filesystem, url, false, &self->file, &err), err);
}

static void close_opened(opened *self)
{
    hr_file_close(self->file);
    hr_remote_free(self->remote);
}

Test(remote_threads, a_range_that_is_read_once_is_kept_only_if_all_objects_fit_the_cache)
{
    size_t size;
    const uint8_t *content = file_content(file, &size);
    for (int fits = 0; fits < 2; fits++) {
        static opened remote;
        hr_error err;
        open_with_cache(&remote, fits ? 2 * (int64_t)size : 1);
        server->fail_every = 3;
        for (int64_t offset = 2 * RANGE_OFFSET; offset >= RANGE_OFFSET; offset -= RANGE_BYTES) {
            assert_ok(hr_file_read_once(remote.file, offset, remote.bytes, RANGE_BYTES, &err), err);
            cr_assert(!memcmp(remote.bytes, content + offset, RANGE_BYTES));
        }
        /* Only a new request can notice this. */
        server->version++;
        cr_assert_eq(hr_file_read(remote.file, RANGE_OFFSET, remote.bytes, RANGE_BYTES, &err),
                     fits ? HR_OK : HR_EIO);
        close_opened(&remote);
    }
}

static void *read_until_interrupted(void *data)
{
    opened *self = data;
    hr_status rc = hr_file_read_once(self->file, RANGE_OFFSET, self->bytes, RANGE_BYTES, NULL);
    return rc == HR_ECLOSED ? self : NULL;
}

static bool has_arrived(opened *self)
{
    pthread_mutex_lock(&self->remote->lock);
    bool is_gone = self->remote->oldest == self->remote->newest; /* the piece of the opening */
    pthread_mutex_unlock(&self->remote->lock);
    return is_gone;
}

Test(remote_threads, an_interrupted_read_gets_no_bytes_afterwards)
{
    static opened remote;
    open_with_cache(&remote, 1);
    server->silent = true;
    pthread_t thread;
    void *interrupted;
    cr_assert_eq(pthread_create(&thread, NULL, read_until_interrupted, &remote), 0);
    wait_until(server->held == 1);
    cr_assert_not_null(hr_remote_awaited(remote.remote));
    hr_remote_interrupt(remote.remote, true);
    pthread_join(thread, &interrupted);
    cr_assert(interrupted && !has_arrived(&remote));
    server->silent = false;
    wait_until(has_arrived(&remote));
    cr_assert(!memcmp(remote.bytes, (uint8_t[RANGE_BYTES]){0}, RANGE_BYTES));
    close_opened(&remote);
}

Test(remote, a_url_opens_only_through_a_filesystem_with_a_remote)
{
    hr_remote *remote = hr_remote_create(1);
    hr_filesystem local = {0}, mounted = {0};
    hr_remote_mount(remote, &mounted);
    cr_assert_eq(hr_path_size(&mounted, url), hr_path_size(NULL, file));
    const hr_filesystem *refusing[] = {NULL, &local};
    for (size_t i = 0; i < HR_COUNT(refusing); i++) {
        hr_file *object;
        hr_error err;
        cr_assert_eq(hr_file_open(refusing[i], url, false, &object, &err), HR_EINVAL);
        assert_contains(err.message, "only a reader's sources can be URLs");
        cr_assert_eq(hr_path_size(refusing[i], url), -1);
    }
    hr_remote_free(remote);
}

Test(remote, each_allocation_may_fail)
{
    assert_each_allocation_may_fail((hr_reader_options){
        .source = url, .limit = 40, .batch_size = 40, .memory_limit = 16 << 20});
    assert_each_allocation_may_fail((hr_reader_options){
        .source = "s3://b/", .format = "folder", .limit = 1, .memory_limit = 16 << 20});
}
