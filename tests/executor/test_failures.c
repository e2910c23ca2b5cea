/* Each allocation, and each read or write, fails in turn. */
#include "core/base/fault.h"
#include "tests/executor/session.h"

#include <errno.h>

static atomic_int countdown;
static const char *records;

static int fail_once(hr_fault_site site)
{
    if (atomic_fetch_sub(&countdown, 1) != 1) return 0;
    return site == HR_FAULT_ALLOC ? ENOMEM : site == HR_FAULT_THREAD ? EAGAIN : EIO;
}

static void build(void)
{
    const char *reader =
        hr_add_op(p, "create_recordio_file_reader", HR_STRING("filename", records));
    reader = decorate("create_shuffle_reader", reader, HR_INT("buffer_size", 3));
    reader = decorate("create_batch_reader", reader, HR_INT("batch_size", 2));
    reader = decorate("create_double_buffer_reader", reader, HR_STRING("place", "CPU"));
    const char *ids = hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1, 1});
    const char *queue = hr_add_op(p, "create_queue", HR_INT("capacity", 1));
    hr_add_op(p, "read", HR_IN("Reader", reader), HR_OUT("Out", ids));
    hr_add_op(p, "enqueue", HR_IN("Queue", queue), HR_IN("X", ids));
    hr_add_op(p, "dequeue", HR_IN("Queue", queue), HR_OUT("Out", ids));
    hr_program_begin_block(p);
    const char *state = hr_embedding(p, ids, .rows = 4, .size = 2, .sparse = 1);
    loop counted = begin_loop(2);
    hr_add_op(p, "tanh", HR_IN("X", hr_fc(p, state, .size = 2)), HR_OUT("Out", state));
    end_loop(counted);
    int block = hr_program_end_block(p);
    hr_add_op(p, "parallel_do", HR_IN("inputs", ids), HR_OUT("outputs", state),
              HR_INT("sub_block", block));
    hr_add_op(p, "mean", HR_IN("X", state), HR_OUT("Out", "loss"));
    hr_add_op(p, "print", HR_IN("In", "loss"), HR_STRING("logdir", scratch_path("logs")));
    hr_minimize(p, "loss", .optimizer = "adam");
}

static hr_status train(float *loss)
{
    hr_batch *results = NULL;
    hr_status status = try_run(hr_program_startup(p), .place = 0);
    if (!status) status = try_run(p, .place = 0);
    if (!status) status = try_run(p, .fetch = HR_NAMES("loss"), .results = &results);
    if (!status) *loss = *floats_of(results, "loss");
    hr_batch_release(results);
    return status;
}

static hr_status store(void)
{
    const char *checkpoint = scratch_path("checkpoint"), *model = scratch_path("model");
    hr_status status = hr_checkpoint_save(executor, p, scope, checkpoint, &err);
    if (!status) status = hr_checkpoint_load(executor, p, scope, checkpoint, &err);
    if (!status) status = hr_model_save(p, scope, model, HR_NAMES("ids"), HR_NAMES("loss"), &err);
    hr_program *loaded = status ? NULL : hr_model_load(model, scope, &err);
    if (!status && !loaded) status = err.status;
    hr_program_free(loaded);
    return status;
}

static hr_status train_and_store(float *loss)
{
    build();
    hr_status status = train(loss);
    return status ? status : store();
}

static void build_mobile(void)
{
    const char *ids = hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1, 1});
    const char *y = hr_add_op(p, "reshape2", HR_IN("X", hr_embedding(p, ids, .rows = 4, .size = 8)),
                              HR_INT("shape", -1, 2, 2, 2));
    const char *filter =
        hr_add_op(p, "fill_constant", HR_INT("shape", 2, 1, 2, 2), HR_STRING("str_value", "0.5"));
    y = hr_add_op(p, "depthwise_conv2d", HR_IN("Input", y), HR_IN("Filter", filter),
                  HR_INT("groups", 2));
    y = unary("relu6", unary("hard_sigmoid", unary("hard_swish", y)));
    y = hr_add_op(p, "flatten_contiguous_range", HR_IN("X", y), HR_INT("stop_axis", -1));
    hr_add_op(p, "mean", HR_IN("X", y), HR_OUT("Out", "loss"));
}

/* Saves a model, loads it, and trains it with a reader in the place of its feed. */
static hr_status fine_tune(float *loss)
{
    const char *model = scratch_path("mobile");
    build_mobile();
    hr_status status = try_run(hr_program_startup(p), .place = 0);
    if (!status) status = hr_model_save(p, scope, model, HR_NAMES("ids"), HR_NAMES("loss"), &err);
    if (status) return status;
    hr_program_free(p);
    p = hr_model_load(model, scope, &err);
    if (!p) return err.status;
    const char *reader =
        hr_add_op(p, "create_recordio_file_reader", HR_STRING("filename", records));
    hr_add_op(p, "read", HR_IN("Reader", reader));
    hr_minimize(p, "loss", .optimizer = "sgd");
    return train(loss);
}

static hr_status whole_life(hr_status (*work)(float *), float *loss)
{
    p = hr_program_create();
    scope = hr_scope_create(NULL);
    executor = hr_executor_with(&err, .places = HR_NAMES("cpu", "cpu"), .threads = 1, .seed = 1,
                                .profile = 1);
    hr_status status = !scope ? HR_ENOMEM : !executor ? err.status : work(loss);
    close_session();
    return status;
}

static void fail_each(hr_status (*work)(float *), int least)
{
    records = numbered_records(4);
    float expected = 0;
    assert_ok(whole_life(work, &expected), err);
    hr_fault_hook = fail_once;
    int failures = 0;
    for (int turn = 1; countdown <= 0; turn++) {
        float loss = expected;
        countdown = turn;
        hr_status status = whole_life(work, &loss);
        cr_assert(status == HR_OK || status == HR_ENOMEM || status == HR_EIO, "%d: %d %s", turn,
                  status, err.message);
        cr_assert_eq(loss, expected, "%d", turn);
        failures += status != HR_OK;
    }
    hr_fault_hook = NULL;
    cr_assert_gt(failures, least);
}

Test(executor_faults, every_failure_is_reported_or_harmless_and_leaks_nothing)
{
    fail_each(train_and_store, 100);
}

Test(executor_faults, so_is_every_failure_of_a_loaded_model_with_a_reader)
{
    fail_each(fine_tune, 50);
}
