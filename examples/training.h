/* What the examples that run programs share. They end the process at the first failure. */
#pragma once

#include <headrace/headrace.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FASHION_FOLDER "/usr/share/datasets/fashion-mnist/"

static _Thread_local hr_error err;

static inline hr_status check(hr_status status)
{
    if (status >= 0) return status;
    fprintf(stderr, "%s\n", err.message);
    exit(1);
}

static inline double seconds_now(void)
{
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

typedef struct session {
    hr_executor *executor;
    hr_scope *scope;
} session;

/* It times every op, for seconds_in(). */
static inline session open_session(void)
{
    session s = {hr_executor_with(&err, .seed = 1, .profile = 1), hr_scope_create(NULL)};
    if (!s.executor) check(err.status);
    return s;
}

static inline void close_session(session s)
{
    hr_scope_free(s.scope);
    hr_executor_free(s.executor);
}

static inline void run_startup(session s, hr_program *program)
{
    check(hr_run(s.executor, hr_program_startup(program), .scope = s.scope, .error = &err));
}

static inline double seconds_in(session s, const char *op)
{
    hr_profile_entry entry;
    for (size_t i = 0; (entry = hr_executor_profile(s.executor, i)).name; i++)
        if (strcmp(entry.name, op) == 0) return entry.seconds;
    return 0;
}

/* Puts shuffle, parser chain, batch and double buffer on top of a reader of files. */
static inline const char *add_batches(hr_program *p, const char *reader, const char *chain,
                                      int64_t batch_size)
{
    reader = hr_add_op(p, "create_shuffle_reader", HR_IN("UnderlyingReader", reader),
                       HR_INT("buffer_size", 8192));
    reader = hr_add_op(p, "create_parser_reader", HR_IN("UnderlyingReader", reader),
                       HR_STRING("parser_chain", chain));
    reader = hr_add_op(p, "create_batch_reader", HR_IN("UnderlyingReader", reader),
                       HR_INT("batch_size", batch_size), HR_INT("discard_leftover", 0));
    return hr_add_op(p, "create_double_buffer_reader", HR_IN("UnderlyingReader", reader));
}

/* Fashion-MNIST's "train" or "t10k" set as `image` and `label`: from Debian's files, or from
 * `packed` ones if that is not NULL. */
static inline const char *add_fashion(hr_program *p, const char *set, const char *packed,
                                      int64_t batch_size)
{
    char images[128], labels[128], chain[160];
    snprintf(images, sizeof images, FASHION_FOLDER "%s-images-idx3-ubyte.gz", set);
    snprintf(labels, sizeof labels, FASHION_FOLDER "%s-labels-idx1-ubyte.gz", set);
    snprintf(chain, sizeof chain,
             "%scast(float32, in=image) | scale(1/255) | cast(int64, in=label)",
             packed ? "lod_tensors(image, label) | " : "");
    const char *files = packed ? hr_add_op(p, "open_files", HR_STRING("file_names", packed))
                               : hr_add_op(p, "open_files", HR_STRING("file_names", images, labels),
                                           HR_STRING("options", "names=image", "names=label"));
    hr_add_var(p, .name = "image", .shape = {-1, 1, 28, 28});
    hr_add_var(p, .name = "label", .dtype = HR_INT64, .shape = {-1, 1});
    return add_batches(p, files, chain, batch_size);
}

/* A program that reads its own data, and the float32 [1] that tells how well a step went. */
typedef struct task {
    hr_program *program;
    const char *reader, *score;
} task;

static inline const char *add_class_loss(hr_program *p, const char *logits)
{
    const char *losses = hr_add_op(p, "softmax_with_cross_entropy", HR_IN("Logits", logits),
                                   HR_IN("Label", "label"));
    return hr_add_op(p, "mean", HR_IN("X", losses));
}

static inline const char *add_accuracy(hr_program *p, const char *logits)
{
    hr_add_op(p, "top_k", HR_IN("X", logits), HR_OUT("Indices", "prediction"));
    return hr_add_op(p, "accuracy", HR_IN("Indices", "prediction"), HR_IN("Label", "label"));
}

static inline float scalar_of(const hr_batch *results, const char *name)
{
    return *(const float *)hr_tensor_data(hr_batch_get(results, name));
}

static inline void draw_progress(int64_t done, int64_t total)
{
    static const char bar[] = "########################################";
    int width = (int)sizeof bar - 1, filled = done < total ? (int)(done * width / total) : width;
    fprintf(stderr, "\r[%-*.*s] %lld/%lld", width, filled, bar, (long long)done, (long long)total);
}

typedef struct epoch_result {
    double score; /* the mean over the samples */
    int64_t samples;
} epoch_result;

/* Runs to the end of the data, and resets the reader. If `expected` samples are known, a terminal
 * gets a progress bar. */
static inline epoch_result run_epoch(session s, task job, int64_t expected)
{
    epoch_result total = {0};
    int shows_bar = expected && isatty(STDERR_FILENO);
    hr_batch *results;
    for (int64_t step = 0; check(hr_run(s.executor, job.program,
                                        .scope = s.scope, .fetch = HR_NAMES("label", job.score),
                                        .results = &results, .error = &err)) == HR_OK;
         step++) {
        total.samples += hr_batch_size(results);
        total.score += scalar_of(results, job.score) * (double)hr_batch_size(results);
        hr_batch_release(results);
        if (shows_bar && step % 8 == 0) draw_progress(total.samples, expected);
    }
    if (shows_bar) fputs("\r\033[K", stderr);
    if (job.reader) check(hr_scope_reset_reader(s.scope, job.reader, &err));
    total.score /= (double)(total.samples ? total.samples : 1);
    return total;
}

/* Both programs name their layers alike, so they share the parameters in the scope. Prints the
 * scores after the first epoch, the last, and now and then between. Frees the programs. */
static inline void train_and_test(task train, task test, int epochs, const char *test_score)
{
    session s = open_session();
    run_startup(s, test.program);
    run_startup(s, train.program);
    for (int epoch = 1; epoch <= epochs; epoch++) {
        double loss = run_epoch(s, train, 0).score;
        if (epoch == 1 || epoch == epochs || epoch % (epochs / 5 + 1) == 0)
            printf("epoch %d: loss %.4f, %s %.4f\n", epoch, loss, test_score,
                   run_epoch(s, test, 0).score);
    }
    close_session(s);
    hr_program_free(train.program);
    hr_program_free(test.program);
}
