/* Trains for a few steps and prints each one's numbers. It is compiled with the release's headers.
 *
 *     checkpoint save|load FILE pipeline|items
 *
 * `save` stores a checkpoint after some steps and goes on, and `load` goes on from that file. */
#include <headrace/headrace.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 6 };

static hr_error err;

static void check(hr_status status)
{
    if (status == HR_OK) return;
    fprintf(stderr, "%s\n", err.message);
    exit(1);
}

static hr_program *build(int is_pipeline)
{
    hr_program *p = hr_program_create();
    const char *reader =
        hr_add_op(p, "open_files", HR_STRING("file_names", "recordio-ids/part-00000.recordio"));
    reader = hr_add_op(p, "create_shuffle_reader", HR_IN("UnderlyingReader", reader),
                       HR_INT("buffer_size", 16), HR_INT("seed", 1));
    if (is_pipeline)
        reader = hr_add_op(p, "create_parser_reader", HR_IN("UnderlyingReader", reader),
                           HR_STRING("parser_chain", "lod_tensors(ids)"));
    reader = hr_add_op(p, "create_batch_reader", HR_IN("UnderlyingReader", reader),
                       HR_INT("batch_size", 8));
    reader = hr_add_op(p, "create_double_buffer_reader", HR_IN("UnderlyingReader", reader));
    const char *ids =
        hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1, 1}, .lod_levels = 1);
    hr_add_op(p, "read", HR_IN("Reader", reader), HR_OUT("Out", ids));
    const char *vectors = hr_embedding(p, ids, .rows = 700, .size = 4);
    const char *dropped = hr_add_op(p, "dropout", HR_IN("X", vectors));
    const char *squares = hr_add_op(p, "square", HR_IN("X", dropped));
    hr_add_op(p, "mean", HR_IN("X", squares), HR_OUT("Out", "loss"));
    hr_minimize(p, "loss", .optimizer = "adam", .learning_rate = 0.1);
    return p;
}

static void train(hr_executor *executor, hr_program *p, hr_scope *scope)
{
    for (int step = 0; step < STEPS; step++) {
        hr_batch *results;
        check(hr_run(executor, p, .scope = scope, .fetch = HR_NAMES("ids", "loss"),
                     .results = &results, .error = &err));
        const int64_t *ids = hr_tensor_data(hr_batch_get(results, "ids"));
        const float *loss = hr_tensor_data(hr_batch_get(results, "loss"));
        printf("%lld %a\n", (long long)ids[0], (double)*loss);
        hr_batch_release(results);
    }
}

int main(int argc, char **argv)
{
    if (argc != 4) return 2;
    int saves = strcmp(argv[1], "save") == 0;
    hr_program *p = build(strcmp(argv[3], "pipeline") == 0);
    /* With another seed, only the checkpoint can make the dropout agree. */
    hr_executor *executor = hr_executor_with(&err, .seed = saves ? 1 : 2);
    hr_scope *scope = hr_scope_create(NULL);
    check(hr_run(executor, hr_program_startup(p), .scope = scope, .error = &err));
    if (saves) {
        train(executor, p, scope);
        check(hr_checkpoint_save(executor, p, scope, argv[2], &err));
    } else {
        check(hr_checkpoint_load(executor, p, scope, argv[2], &err));
    }
    train(executor, p, scope);
    hr_scope_free(scope);
    hr_executor_free(executor);
    hr_program_free(p);
    return 0;
}
