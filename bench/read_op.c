/* Batches from a program's `read` op, after one epoch that is not timed. */
#include "reading.h"

#include <headrace/headrace.h>

static hr_error err;
static hr_scope *scope;
static const char *reader;

/* 0 at the end of an epoch. */
static int64_t step(void *plan)
{
    hr_batch *results;
    hr_status status = hr_plan_run(plan, scope, NULL, &results, &err);
    if (status == HR_END) status = hr_scope_reset_reader(scope, reader, &err);
    insist(status == HR_OK, err.message);
    int64_t samples = results ? hr_batch_size(results) : 0;
    hr_batch_release(results);
    return samples;
}

int main(int argc, char **argv)
{
    insist(argc == 6 && !strcmp(argv[4], "--seconds"), "usage: SOURCE CHAIN BATCH --seconds S");
    hr_program *p = hr_program_create();
    reader = hr_add_op(p, "open_files", HR_STRING("file_names", argv[1]));
    reader = hr_add_op(p, "create_shuffle_reader", HR_IN("UnderlyingReader", reader),
                       HR_INT("buffer_size", 8192));
    reader = hr_add_op(p, "create_parser_reader", HR_IN("UnderlyingReader", reader),
                       HR_STRING("parser_chain", argv[2]));
    reader =
        hr_add_op(p, "create_batch_reader", HR_IN("UnderlyingReader", reader),
                  HR_INT("batch_size", strtol(argv[3], NULL, 10)), HR_INT("discard_leftover", 0));
    reader = hr_add_op(p, "create_double_buffer_reader", HR_IN("UnderlyingReader", reader));
    const char *image = hr_add_var(p, .name = "image", .shape = {-1, 3, -1, -1});
    hr_add_op(p, "read", HR_IN("Reader", reader), HR_OUT("Out", image));

    hr_executor *executor = hr_executor_create(NULL, &err);
    scope = hr_scope_create(NULL);
    insist(executor && !hr_run(executor, hr_program_startup(p), .scope = scope, .error = &err),
           err.message);
    hr_plan *plan = hr_prepare(executor, p, .fetch = HR_NAMES(image), .error = &err);
    insist(plan != NULL, err.message);
    while (step(plan)) continue;
    print_reading(step, plan, strtod(argv[5], NULL));
    hr_plan_free(plan);
    hr_scope_free(scope);
    hr_executor_free(executor);
    hr_program_free(p);
    return 0;
}
