#include "tests/executor/session.h"

#include "core/base/arena.h"
#include "core/random/rng.h"
#include "core/tensor/serialize.h"

hr_error err;
hr_executor *executor;
hr_scope *scope;
hr_program *p;
char printed[4096];

static hr_batch *last_results;
static hr_arena arena;

static void note_line(void *unused, const char *line)
{
    (void)unused;
    size_t used = strlen(printed);
    snprintf(printed + used, sizeof printed - used, "%s\n", line);
}

void use_executor_with(const hr_executor_options *given)
{
    hr_executor_options options = *given;
    options.on_print = note_line;
    if (!options.seed) options.seed = 1;
    if (!options.threads) options.threads = 2;
    hr_executor_free(executor);
    cr_assert(executor = hr_executor_create(&options, &err), "%s", err.message);
}

static void drop_session(void)
{
    hr_batch_release(last_results);
    hr_scope_free(scope);
    hr_program_free(p);
    hr_executor_free(executor);
    last_results = NULL, scope = NULL, p = NULL, executor = NULL;
}

void open_session(void)
{
    drop_session();
    use_executor(.seed = 1);
    scope = hr_scope_create(NULL);
    p = hr_program_create();
}

void close_session(void)
{
    drop_session();
    hr_arena_free(&arena);
}

void start(hr_program *program)
{
    must_run(hr_program_startup(program), .place = 0);
}

const hr_batch *fetch_with(const hr_program *program, hr_run_options *options)
{
    hr_batch_release(last_results);
    if (!options->scope) options->scope = scope;
    options->error = &err;
    options->results = &last_results;
    assert_ok(hr_executor_run(executor, program, options), err);
    return last_results;
}

const void *value_of(const hr_program *program, const char *name)
{
    return floats_of(fetch(program, .fetch = HR_NAMES(name)), name);
}

hr_program *reloaded(const hr_program *program)
{
    assert_ok(hr_program_save(program, scratch_path("program"), &err), err);
    hr_program *loaded = hr_program_load(scratch_path("program"), &err);
    cr_assert(loaded, "%s", err.message);
    return loaded;
}

float *random_floats(int64_t count, uint64_t seed)
{
    float *values = hr_arena_calloc(&arena, (size_t)count, sizeof *values);
    hr_rng rng = {hr_key(seed, 0)};
    for (int64_t i = 0; i < count; i++)
        values[i] =
            (float)(0.1 + 0.9 * hr_rng_uniform(&rng)) * (hr_rng_below(&rng, 2) ? 1.0f : -1.0f);
    return values;
}

const char *constant(double value)
{
    return hr_add_op(p, "fill_constant", HR_INT("shape", 1), HR_FLOAT("value", value));
}

const char *unary(const char *op, const char *x)
{
    return hr_add_op(p, op, HR_IN("X", x));
}

const char *binary(const char *op, const char *x, const char *y)
{
    return hr_add_op(p, op, HR_IN("X", x), HR_IN("Y", y));
}

loop begin_loop(int turns)
{
    loop counted = {.counter = constant(0)};
    counted.limit = constant(turns);
    counted.condition = binary("less_than", counted.counter, counted.limit);
    hr_program_begin_block(p);
    return counted;
}

void end_loop(loop counted)
{
    unary("increment", counted.counter);
    hr_add_op(p, "less_than", HR_IN("X", counted.counter), HR_IN("Y", counted.limit),
              HR_OUT("Out", counted.condition));
    int body = hr_program_end_block(p);
    hr_add_op(p, "while", HR_IN("Condition", counted.condition), HR_INT("sub_block", body));
}

const char *numbered_lines(int count)
{
    hr_buf text = {0};
    for (int i = 0; i < count; i++) cr_assert(hr_buf_printf(&text, "%d\n", i));
    const char *path = scratch_file("numbers.txt", text.data, text.size);
    hr_buf_free(&text);
    return path;
}

const char *numbered_records(int count)
{
    const char *path = scratch_path("numbers.recordio");
    hr_writer *writer = hr_writer_open(path, NULL, HR_OVERWRITE, &err);
    hr_buf record = {0};
    for (int64_t i = 0; i < count; i++, record.size = 0) {
        hr_tensor tensor = {HR_INT64, 2, {1, 1}, .data = &i};
        cr_assert(hr_buf_append(&record, "\1\0\0\0", 4) &&
                  !hr_tensor_encode(&tensor, &record, &err));
        assert_ok(hr_writer_add_bytes(writer, record.data, record.size, &err), err);
    }
    hr_buf_free(&record);
    assert_ok(hr_writer_finish(writer, &err), err);
    return path;
}
