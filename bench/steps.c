/* SGD steps of the 784-128-64-10 MLP on Fashion-MNIST batches that are in memory, as the peers take
 * them, in one of these ways:
 *
 *     cached    hr_run()
 *     prepared  hr_plan_run()
 *     rebound   hr_run() on two child scopes in turn, so each run binds its names and checks shapes
 *     uncached  hr_run() with `no_cache`
 *     parallel  hr_run(), with the network inside parallel_do on one place
 *     sgemm     only the step's eight matrix products
 *     dispatch  in place of the MLP, many ops on one element; a sample is an op
 */
#include "backends/blas.h"
#include "core/options/options.h"
#include "reading.h"

#include <headrace/headrace.h>

enum { PIXELS = 784, MOST_BATCHES = 4096, IMAGES = 60000, OPS = 1000, LAYERS = 3 };
static const int widths[LAYERS + 1] = {PIXELS, 128, 64, 10};

static struct {
    hr_error err;
    hr_executor *executor;
    hr_program *program;
    hr_plan *plan;
    hr_scope *scopes[2];
    const float *images;
    const int64_t *labels;
    int64_t batch, batches, step;
    float *weights[LAYERS], *weight_gradients[LAYERS], *values[LAYERS], *value_gradients[LAYERS];
} job;

static void check(hr_status status)
{
    insist(status == HR_OK, job.err.message);
}

static hr_batch *load(const char *folder)
{
    char images[4096], labels[4096];
    snprintf(images, sizeof images, "%s/train-images-idx3-ubyte.gz", folder);
    snprintf(labels, sizeof labels, "%s/train-labels-idx1-ubyte.gz", folder);
    job.batches = HR_MIN(IMAGES / job.batch, MOST_BATCHES);
    hr_reader *reader =
        low_level_reader(.sources = HR_NAMES(images, labels), .names = HR_NAMES("image", "label"),
                         .parser_chain =
                             "cast(float32, in=image) | scale(1/255) | cast(int64, in=label)",
                         .batch_size = job.batches * job.batch, .limit = job.batches * job.batch,
                         .error = &job.err);
    hr_batch *all = NULL;
    insist(reader && hr_reader_next(reader, &all, &job.err) == HR_OK, job.err.message);
    hr_reader_close(reader);
    job.images = hr_tensor_data(hr_batch_get(all, "image"));
    job.labels = hr_tensor_data(hr_batch_get(all, "label"));
    return all;
}

static void build_mlp(hr_program *p, bool parallel)
{
    const char *x = hr_add_var(p, .name = "image", .shape = {-1, PIXELS});
    const char *label = hr_add_var(p, .name = "label", .dtype = HR_INT64, .shape = {-1, 1});
    if (parallel) hr_program_begin_block(p);
    for (int i = 1; i <= LAYERS; i++)
        x = hr_fc(p, x, .size = widths[i], .act = i < LAYERS ? "relu" : NULL);
    x = hr_add_op(p, "softmax_with_cross_entropy", HR_IN("Logits", x), HR_IN("Label", label));
    if (parallel) {
        int block = hr_program_end_block(p);
        x = hr_add_op(p, "parallel_do", HR_IN("inputs", "image", label), HR_OUT("outputs", x),
                      HR_INT("sub_block", block));
    }
    hr_minimize(p, hr_add_op(p, "mean", HR_IN("X", x)), .learning_rate = 0.01);
}

static int64_t train(void *unused)
{
    (void)unused;
    int64_t first = job.step % job.batches * job.batch;
    hr_scope *scope = job.scopes[job.step++ % 2];
    hr_feed feeds[] = {
        {"image", .data = job.images + first * PIXELS, HR_FLOAT32, 2, {job.batch, PIXELS}},
        {"label", .data = job.labels + first, HR_INT64, 2, {job.batch, 1}}};
    check(job.plan ? hr_plan_run(job.plan, scope, feeds, NULL, &job.err)
                   : hr_run(job.executor, job.program, .scope = scope, .feeds = feeds,
                            .feed_count = 2, .error = &job.err));
    return job.batch;
}

static float *filled(int64_t count)
{
    float *values = hr_malloc_aligned((size_t)count * sizeof *values);
    insist(values != NULL, "out of memory");
    for (int64_t i = 0; i < count; i++) values[i] = (float)(i % 13 - 6) / 100;
    return values;
}

static int64_t multiply(void *unused)
{
    (void)unused;
    int rows = (int)job.batch;
    const float *images = job.images + job.step++ % job.batches * job.batch * PIXELS;
    for (int i = 0; i < LAYERS; i++)
        check(
            hr_blas_gemm(&(hr_gemm){false, false, rows, widths[i + 1], widths[i], 1, 0,
                                    i ? job.values[i - 1] : images, job.weights[i], job.values[i]},
                         &job.err));
    for (int i = LAYERS; i--;) {
        const float *above = job.value_gradients[i];
        if (i)
            check(hr_blas_gemm(&(hr_gemm){false, true, rows, widths[i], widths[i + 1], 1, 0, above,
                                          job.weights[i], job.value_gradients[i - 1]},
                               &job.err));
        check(
            hr_blas_gemm(&(hr_gemm){true, false, widths[i], widths[i + 1], rows, 1, 0,
                                    i ? job.values[i - 1] : images, above, job.weight_gradients[i]},
                         &job.err));
    }
    return job.batch;
}

static void time_products(double seconds)
{
    for (int i = 0; i < LAYERS; i++) {
        job.weights[i] = filled((int64_t)widths[i] * widths[i + 1]);
        job.weight_gradients[i] = filled((int64_t)widths[i] * widths[i + 1]);
        job.values[i] = filled(job.batch * widths[i + 1]);
        job.value_gradients[i] = filled(job.batch * widths[i + 1]);
    }
    multiply(NULL);
    print_reading(multiply, NULL, seconds);
}

static int64_t dispatch(void *unused)
{
    (void)unused;
    check(hr_run(job.executor, job.program, .error = &job.err));
    return OPS;
}

static void time_dispatch(double seconds)
{
    const char *x =
        hr_add_op(job.program, "fill_constant", HR_INT("shape", 1), HR_FLOAT("value", 1));
    for (int i = 1; i < OPS; i++)
        x = hr_add_op(job.program, "scale", HR_IN("X", x), HR_FLOAT("bias", 1));
    dispatch(NULL);
    print_reading(dispatch, NULL, seconds);
}

static void time_steps(const char *way, double seconds)
{
    build_mlp(job.program, !strcmp(way, "parallel"));
    hr_scope *scope = job.scopes[0] = job.scopes[1] = hr_scope_create(NULL);
    check(hr_run(job.executor, hr_program_startup(job.program), .scope = scope, .error = &job.err));
    for (int i = 0; i < 2 && !strcmp(way, "rebound"); i++) job.scopes[i] = hr_scope_create(scope);
    if (!strcmp(way, "prepared")) {
        job.plan = hr_prepare(job.executor, job.program,
                              .feeds = (hr_feed[]){{.name = "image"}, {.name = "label"}},
                              .feed_count = 2, .error = &job.err);
        insist(job.plan != NULL, job.err.message);
    }
    train(NULL);
    print_reading(train, NULL, seconds);
}

int main(int argc, char **argv)
{
    insist(argc == 6 && !strcmp(argv[4], "--seconds") &&
               hr_choice_index("cached|prepared|rebound|uncached|parallel|sgemm|dispatch",
                               argv[1]) >= 0,
           "usage: WAY FASHION_FOLDER BATCH --seconds S");
    const char *way = argv[1];
    double seconds = strtod(argv[5], NULL);
    job.batch = strtol(argv[3], NULL, 10);
    insist(job.batch > 0 && job.batch <= IMAGES, "the batch size is out of range");
    job.program = hr_program_create();
    job.executor =
        hr_executor_with(&job.err, .threads = 1, .seed = 1, .no_cache = !strcmp(way, "uncached"));
    insist(job.executor != NULL, job.err.message);
    if (!strcmp(way, "dispatch")) {
        time_dispatch(seconds);
        return 0;
    }
    hr_batch *all = load(argv[2]);
    if (!strcmp(way, "sgemm"))
        time_products(seconds);
    else
        time_steps(way, seconds);
    hr_batch_release(all);
    return 0;
}
