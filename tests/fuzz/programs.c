/* A target for programs and their parameters, which it loads, prints and runs. */
#include "executor/program/program.h"
#include "tests/fuzz/fuzz.h"

#include <headrace/executor.h>
#include <headrace/layers.h>

#define MOST_FED 512

#define ONE(type, input, ...) hr_add_op(p, type, HR_IN("X", input), __VA_ARGS__)
#define TWO(type, a, b) hr_add_op(p, type, HR_IN("X", a), HR_IN("Y", b))

static const char *dense(hr_program *p)
{
    const char *x = hr_add_var(p, .name = "x", .shape = {-1, 3});
    const char *label = hr_add_var(p, .name = "label", .dtype = HR_INT64, .shape = {-1, 1});
    const char *y = ONE("dropout", hr_fc(p, x, .size = 2), HR_FLOAT("dropout_prob", 0.5));
    ONE("top_k", y, HR_INT("k", 1));
    return hr_add_op(p, "softmax_with_cross_entropy", HR_IN("Logits", y), HR_IN("Label", label));
}

static const char *convolutional(hr_program *p)
{
    const char *x = hr_add_var(p, .name = "x", .shape = {-1, 2, 4, 4});
    const char *y = hr_conv2d(p, x, .size = 2, .kernel = 3, .padding = 1, .no_bias = 1);
    return ONE("pool2d", hr_batch_norm(p, y, .act = "relu"), HR_STRING("pooling_type", "max"),
               HR_INT("ksize", 2, 2));
}

static const char *mobile(hr_program *p)
{
    const char *x = hr_add_var(p, .name = "x", .shape = {-1, 2, 4, 4});
    const char *filter =
        hr_add_op(p, "fill_constant", HR_INT("shape", 2, 1, 3, 3), HR_STRING("str_value", "0.5"));
    const char *y =
        hr_add_op(p, "depthwise_conv2d", HR_IN("Input", hr_batch_norm(p, x, .act = "relu6")),
                  HR_IN("Filter", filter), HR_INT("groups", 2));
    y = ONE("hard_sigmoid", hr_add_op(p, "hard_swish", HR_IN("X", y)), HR_FLOAT("slope", 0.25));
    return ONE("flatten_contiguous_range", y, HR_INT("start_axis", 1), HR_INT("stop_axis", -1));
}

static const char *sequential(hr_program *p)
{
    const char *ids =
        hr_add_var(p, .name = "x", .dtype = HR_INT64, .shape = {-1, 1}, .lod_levels = 1);
    const char *y = hr_embedding(p, ids, .rows = 3, .size = 2, .sparse = 1);
    return ONE("sequence_pool", y, HR_STRING("pooltype", "MAX"));
}

static const char *arithmetic(hr_program *p)
{
    const char *y = hr_fc(p, hr_add_var(p, .name = "x", .shape = {-1, 2}), .size = 2, .no_bias = 1);
    y = hr_add_op(p, "concat", HR_IN("X", y, TWO("elementwise_div", y, y)), HR_INT("axis", 1));
    y = ONE("reshape2", y, HR_INT("shape", -1, 2, 2));
    y = ONE("reduce_sum", TWO("matmul", y, y), HR_INT("dim", 1));
    return hr_add_op(
        p, "cross_entropy", HR_IN("X", hr_add_op(p, "softmax", HR_IN("X", y))),
        HR_IN("Label", hr_add_var(p, .name = "label", .dtype = HR_INT64, .shape = {-1, 1})));
}

static const char *looping(hr_program *p)
{
    const char *y = hr_fc(p, hr_add_var(p, .name = "x", .shape = {-1, 2}), .size = 2, .no_bias = 1);
    const char *turn = hr_add_op(p, "fill_constant", HR_INT("shape", 1), HR_FLOAT("value", 0));
    const char *turns = hr_add_op(p, "fill_constant", HR_INT("shape", 1), HR_FLOAT("value", 2));
    const char *more = TWO("less_than", turn, turns);
    hr_program_begin_block(p);
    ONE("assign", hr_add_op(p, "tanh", HR_IN("X", y)), HR_OUT("Out", y));
    ONE("increment", turn, HR_OUT("Out", turn));
    ONE("less_than", turn, HR_IN("Y", turns), HR_OUT("Out", more));
    hr_add_op(p, "while", HR_IN("Condition", more), HR_INT("sub_block", hr_program_end_block(p)));
    return y;
}

static hr_executor *executor(void)
{
    static hr_executor *shared;
    if (!shared)
        shared = hr_executor_with(NULL, .threads = 1, .seed = 1, .readable = HR_NAMES("."));
    require(shared, "out of memory");
    return shared;
}

/* A program that trains, with one file of parameters; its startup program; and a saved model. */
static void seed_model(seed_list *list, const char *(*build)(hr_program *), const char *optimizer)
{
    hr_error err;
    hr_program *p = hr_program_create();
    hr_scope *scope = hr_scope_create(NULL);
    hr_minimize(p, ONE("mean", build(p), HR_OUT("Out", "loss")), .optimizer = optimizer);
    require(!hr_run(executor(), hr_program_startup(p), .scope = scope, .error = &err) &&
                !hr_program_save(p, "__model__", &err) &&
                !hr_parameters_save(p, scope, "__params__", HR_COMBINED, &err),
            "%s", err.message);
    seed_job(list, "%s", optimizer);
    seed_written(list, "__model__");
    seed_written(list, "__params__");
    require(!hr_program_save(hr_program_startup(p), "startup", &err), "%s", err.message);
    seed_job(list, "alone");
    seed_written(list, "startup");
    if (build == dense) {
        require(!hr_model_save(p, scope, ".", HR_NAMES("x", "label"), HR_NAMES("loss"), &err), "%s",
                err.message);
        seed_job(list, "inference");
        seed_written(list, "__model__");
        seed_written(list, "fc_0.w_0");
        seed_written(list, "fc_0.b_0");
    }
    hr_scope_free(scope);
    hr_program_free(p);
}

/* Reader ops lie in the startup program, which therefore comes first. */
static void seed_readers(seed_list *list)
{
    hr_error err;
    write_file("lines", LITERAL("1 2\n3\n4 5 6\n"));
    pack("source=lines\nparser_chain=floats", "data.recordio", NULL);
    hr_program *p = hr_program_create();
    const char *reader =
        hr_add_op(p, "open_files", HR_STRING("file_names", "data.recordio"),
                  HR_INT("shape_concat", -1), HR_INT("ranks", 1), HR_INT("lod_levels", 1));
    reader = hr_add_op(p, "create_shuffle_reader", HR_IN("UnderlyingReader", reader),
                       HR_INT("buffer_size", 2));
    reader = hr_add_op(p, "create_batch_reader", HR_IN("UnderlyingReader", reader),
                       HR_INT("batch_size", 2));
    const char *item = hr_add_var(p, .shape = {-1}, .lod_levels = 1);
    ONE("mean", hr_add_op(p, "read", HR_IN("Reader", reader), HR_OUT("Out", item)),
        HR_OUT("Out", "loss"));
    require(!hr_program_save(p, "__model__", &err) &&
                !hr_program_save(hr_program_startup(p), "startup", &err),
            "%s", err.message);
    seed_job(list, "readers");
    seed_written(list, "startup");
    seed_written(list, "__model__");
    seed_written(list, "data.recordio");
    hr_program_free(p);
}

static void seeds(seed_list *list)
{
    seed_model(list, dense, "momentum");
    seed_model(list, convolutional, "sgd");
    seed_model(list, mobile, "sgd");
    seed_model(list, sequential, "adam");
    seed_model(list, arithmetic, "sgd");
    seed_model(list, looping, "sgd");
    seed_readers(list);
}

/* Zeros of the shape that is declared. False if there is no such variable, or it is large. */
static bool make_feed(const hr_program *program, const char *name, hr_feed *feed)
{
    static const int64_t zeros[MOST_FED], offsets[] = {0, 1, 2};
    const hr_var_desc *var = hr_block_var(program, 0, name);
    hr_tensor declared = var ? hr_var_tensor(var) : (hr_tensor){0};
    if (!declared.dtype || declared.lod_levels > HR_MAX_LOD) return false;
    *feed = (hr_feed){.name = name,
                      .data = zeros,
                      .dtype = declared.dtype,
                      .rank = declared.rank,
                      .lod_levels = declared.lod_levels};
    for (int d = 0; d < feed->rank; d++)
        feed->shape[d] = declared.shape[d] < 0 ? 2 : declared.shape[d];
    for (int level = 0; level < feed->lod_levels; level++) {
        feed->lod[level] = offsets;
        feed->lod_count[level] = HR_COUNT(offsets);
    }
    size_t bytes;
    return hr_shape_bytes(feed->dtype, feed->shape, feed->rank, &bytes) && bytes <= sizeof zeros;
}

/* A valid program may loop or wait for ever, or talk to other processes. */
static bool may_run(const hr_program *program)
{
    const hr_block_desc *block = hr_program_block(program, 0);
    for (size_t i = 0; i < block->n_ops; i++) {
        const char *type = block->ops[i]->type;
        if (hr_desc_sub_block(block->ops[i]) >= 0 || strstr(type, "queue") ||
            hr_choice_index("create_channel|send|recv|create_random_data_generator", type) >= 0)
            return false;
    }
    return true;
}

/* Takes the program, which may be NULL. One that may not run is only prepared. */
static bool try_program(hr_program *program, hr_scope *scope, hr_error *err)
{
    require(program || err->status != HR_ENOMEM, "%s", err->message);
    if (!program) return false;
    hr_program_dump(program, HR_DUMP_TEXT);
    hr_program_dump(program, HR_DUMP_GRAPHVIZ);
    const char *const loss[] = {"loss", NULL};
    hr_program_free(hr_program_prune(program, NULL, loss, HR_FOR_TEST, NULL));
    hr_feed feeds[2];
    hr_batch *results = NULL;
    hr_run_options options = {.struct_size = sizeof options,
                              .error = err,
                              .scope = scope,
                              .feeds = feeds,
                              .fetch = hr_block_var(program, 0, "loss") ? loss : NULL,
                              .results = &results};
    options.feed_count = make_feed(program, "x", feeds);
    options.feed_count += make_feed(program, "label", feeds + options.feed_count);
    hr_plan *plan = hr_executor_prepare(executor(), program, &options);
    bool valid = plan && !(may_run(program) && hr_plan_run(plan, scope, feeds, &results, err));
    hr_batch_release(results);
    hr_plan_free(plan);
    /* Its feed ops, whatever they are, make way for a reader. */
    hr_add_op(program, "read",
              HR_IN("Reader", hr_add_op(program, "open_files", HR_STRING("file_names", "lines"))));
    hr_program_free(program);
    return valid;
}

static bool run(hr_bytes input)
{
    fuzz_job given;
    if (!job_parse(input, &given) || !given.file_count || !job_write(&given)) return false;
    hr_error err;
    hr_scope *scope = hr_scope_create(NULL);
    bool starts = strcmp(given.files[0].name, "startup") == 0;
    bool valid = !starts || try_program(hr_program_load("startup", &err), scope, &err);
    if (valid && !(starts && given.file_count == 1))
        valid = try_program(starts ? hr_program_load("__model__", &err)
                                   : hr_model_load(".", scope, &err),
                            scope, &err);
    hr_scope_free(scope);
    return valid;
}

const fuzz_target fuzz_programs = {
    .name = "programs", .seeds = seeds, .run = run, .has_messages = true};
