/* A checkpoint goes on exactly: parameters, optimiser, dropout and readers. */
#include "tests/executor/session.h"

SESSION_SUITE(checkpoints);

enum { COUNT = 40, BATCH = 8, STEPS = 15 };

static const char *file;

/* A new process, as it were. */
static void build(bool is_pipeline, int64_t seed)
{
    open_session();
    const char *reader = hr_add_op(p, "create_recordio_file_reader", HR_STRING("filename", file));
    reader =
        decorate("create_shuffle_reader", reader, HR_INT("buffer_size", 16), HR_INT("seed", seed));
    if (is_pipeline)
        reader =
            decorate("create_parser_reader", reader, HR_STRING("parser_chain", "lod_tensors(ids)"));
    reader = decorate("create_batch_reader", reader, HR_INT("batch_size", BATCH));
    decorate("create_double_buffer_reader", reader, HR_OUT("Out", "reader"));
    const char *ids = hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1, 1});
    hr_add_op(p, "read", HR_IN("Reader", "reader"), HR_OUT("Out", ids));
    const char *dropped = unary("dropout", hr_embedding(p, ids, .rows = COUNT, .size = 4));
    hr_add_op(p, "mean", HR_IN("X", unary("square", dropped)), HR_OUT("Out", "loss"));
    hr_minimize(p, "loss", .optimizer = "adam", .learning_rate = 0.1);
    start(p);
}

/* 0 for the end of an epoch, and 1 for the reset after it. */
static uint64_t step(bool *ended)
{
    if (*ended) {
        assert_ok(hr_scope_reset_reader(scope, "reader", &err), err);
        *ended = false;
        return 1;
    }
    hr_batch *results;
    hr_status status = try_run(p, .fetch = HR_NAMES("ids", "loss"), .results = &results);
    cr_assert_geq(status, 0, "%s", err.message);
    uint64_t hash = (*ended = status == HR_END) ? 0 : hash_batch(results);
    hr_batch_release(results);
    return hash;
}

Test(checkpoints, go_on_exactly_from_every_step_of_two_epochs)
{
    file = numbered_records(COUNT);
    for (int is_pipeline = 0; is_pipeline < 2; is_pipeline++) {
        uint64_t hashes[STEPS + 8];
        bool ended = false;
        build(is_pipeline, 1);
        for (int i = 0; i < STEPS + 8; i++) {
            assert_ok(hr_checkpoint_save(executor, p, scope, scratch_path("step-%d", i), &err),
                      err);
            hashes[i] = step(&ended);
        }
        for (int from = 0; from < STEPS; from++) {
            build(is_pipeline, 1);
            use_executor(.seed = 99, .threads = 3);
            assert_ok(hr_checkpoint_load(executor, p, scope, scratch_path("step-%d", from), &err),
                      err);
            ended = from && !hashes[from - 1];
            if (ended) cr_assert_eq(try_run(p, .place = 0), HR_END);
            if (ended)
                assert_ok(
                    hr_checkpoint_load(executor, p, scope, scratch_path("step-%d", from), &err),
                    err);
            for (int i = from; i < from + 8; i++)
                cr_assert_eq(step(&ended), hashes[i], "%d: from %d at %d", is_pipeline, from, i);
        }
    }
}

Test(checkpoints, of_other_options_programs_or_bytes_are_refused_and_change_nothing)
{
    file = numbered_records(COUNT);
    const char *path = scratch_path("checkpoint");
    bool ended = false;
    build(true, 2);
    uint64_t first = step(&ended);
    build(true, 1);
    step(&ended);
    assert_ok(hr_checkpoint_save(executor, p, scope, path, &err), err);
    build(true, 2);
    assert_fails(hr_checkpoint_load(executor, p, scope, path, &err), "seed");
    size_t size;
    uint8_t *bytes = file_content(path, &size);
    assert_fails(hr_checkpoint_load(executor, p, scope, scratch_file("cut", bytes, size - 9), &err),
                 "cut off or damaged");
    assert_fails(hr_checkpoint_load(executor, p, scope, file, &err), "no checkpoint");
    cr_assert_eq(step(&ended), first);
    build(false, 1);
    assert_fails(hr_checkpoint_load(executor, p, scope, path, &err), "other reader ops");
    hr_fc(p, "loss", .size = 1);
    assert_fails(hr_checkpoint_load(executor, p, scope, path, &err), "other parameters");
}

Test(checkpoints, version_1_stays_readable_and_is_what_is_written)
{
    const char *golden = HR_SOURCE_DIR "/tests/ops/reader/version1.checkpoint";
    const char *reader =
        hr_add_op(p, "create_recordio_file_reader", HR_STRING("filename", numbered_records(COUNT)));
    hr_add_op(p, "read", HR_IN("Reader", reader),
              HR_OUT("Out", hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1})));
    hr_add_var(p, .name = "w", .shape = {2}, .persistable = 1);
    start(p);
    assert_ok(hr_checkpoint_load(executor, p, scope, golden, &err), err);
    assert_ok(hr_checkpoint_save(executor, p, scope, scratch_path("again"), &err), err);
    size_t size, again_size;
    const uint8_t *bytes = file_content(golden, &size),
                  *again = file_content(scratch_path("again"), &again_size);
    cr_assert(size == again_size && !memcmp(bytes, again, size));
    cr_assert_eq(*(const int64_t *)value_of(p, "ids"), 5);
    cr_assert_eq(((const float *)value_of(p, "w"))[1], -2);
}
