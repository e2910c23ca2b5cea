/* Batches from a program's `read` op, after one epoch that is not timed. It takes the sources and
 * options of `headrace bench`, each option as --NAME=VALUE, or --shuffle. */
#include "reading.h"

#include <headrace/headrace.h>

enum { MOST_ARGUMENTS = 64, MOST_FIELDS = 64 };

typedef struct request {
    const char *sources[MOST_ARGUMENTS], *settings[MOST_ARGUMENTS];
    size_t source_count, setting_count;
    hr_options *options; /* all of them, also those that become ops */
} request;

static hr_error err;
static hr_scope *scope;
static const char *reader;

static void take_argument(request *r, char *word)
{
    if (strncmp(word, "--", 2) != 0) {
        insist(!hr_options_set(r->options, "sources", word, &err), err.message);
        r->sources[r->source_count++] = word;
        return;
    }
    char *setting = word + 2, name[64];
    size_t length = strcspn(setting, "=");
    for (size_t i = 0; i < length; i++)
        if (setting[i] == '-') setting[i] = '_';
    snprintf(name, sizeof name, "%.*s", (int)length, setting);
    const char *value = setting[length] ? setting + length + 1 : "true";
    insist(!hr_options_set(r->options, name, value, &err), err.message);
    if (!strcmp(name, "shuffle") || !strcmp(name, "parser_chain") || !strcmp(name, "batch_size"))
        return;
    r->settings[r->setting_count++] = setting;
}

static hr_op_arg strings(hr_arg_kind kind, const char *name, const char *const *items, size_t count)
{
    return (hr_op_arg){.kind = kind, .name = name, .count = count, .strings = items};
}

static void add_readers(hr_program *p, const request *r)
{
    const hr_reader_options *options = hr_options_struct(r->options);
    reader = hr_add_op(p, "open_files",
                       strings(HR_ARG_STRING, "file_names", r->sources, r->source_count),
                       strings(HR_ARG_STRING, "options", r->settings, r->setting_count));
    if (options->shuffle)
        reader = hr_add_op(p, "create_shuffle_reader", HR_IN("UnderlyingReader", reader),
                           HR_INT("buffer_size", 8192));
    if (options->parser_chain && *options->parser_chain)
        reader = hr_add_op(p, "create_parser_reader", HR_IN("UnderlyingReader", reader),
                           HR_STRING("parser_chain", options->parser_chain));
    reader = hr_add_op(p, "create_batch_reader", HR_IN("UnderlyingReader", reader),
                       HR_INT("batch_size", options->batch_size), HR_INT("discard_leftover", 0));
    reader = hr_add_op(p, "create_double_buffer_reader", HR_IN("UnderlyingReader", reader));
}

/* A variable for each field of the first batch. Gives their number. */
static size_t declare_fields(hr_program *p, hr_reader_options options, const char **names)
{
    options.error = &err;
    hr_reader *probe = hr_reader_open(&options);
    hr_batch *batch;
    insist(probe && hr_reader_next(probe, &batch, &err) == HR_OK, err.message);
    int count = hr_batch_field_count(batch);
    insist(count < MOST_FIELDS, "too many fields");
    for (int i = 0; i < count; i++) {
        const hr_tensor *tensor = hr_batch_field(batch, i);
        hr_var_options variable = {.struct_size = sizeof variable,
                                   .name = hr_batch_field_name(batch, i),
                                   .dtype = hr_tensor_dtype(tensor),
                                   .lod_levels = hr_tensor_lod_levels(tensor)};
        for (int d = 0; d < hr_tensor_rank(tensor); d++) variable.shape[d] = -1;
        names[i] = hr_program_add_var(p, &variable);
    }
    hr_batch_release(batch);
    hr_reader_close(probe);
    return (size_t)count;
}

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
    insist(argc > 3 && argc < MOST_ARGUMENTS && !strcmp(argv[argc - 2], "--seconds"),
           "usage: SOURCE... --batch-size=N [--NAME=VALUE]... --seconds S");
    request r = {.options = hr_options_create()};
    insist(r.options != NULL, "out of memory");
    for (int i = 1; i < argc - 2; i++) take_argument(&r, argv[i]);

    hr_program *p = hr_program_create();
    add_readers(p, &r);
    const char *fields[MOST_FIELDS] = {0};
    size_t count = declare_fields(p, *hr_options_struct(r.options), fields);
    hr_add_op(p, "read", HR_IN("Reader", reader), strings(HR_ARG_OUTPUT, "Out", fields, count));

    hr_executor *executor = hr_executor_create(NULL, &err);
    scope = hr_scope_create(NULL);
    insist(executor && !hr_run(executor, hr_program_startup(p), .scope = scope, .error = &err),
           err.message);
    hr_plan *plan = hr_prepare(executor, p, .fetch = fields, .error = &err);
    insist(plan != NULL, err.message);
    while (step(plan)) continue;
    print_reading(step, plan, strtod(argv[argc - 1], NULL));
    hr_plan_free(plan);
    hr_scope_free(scope);
    hr_executor_free(executor);
    hr_program_free(p);
    hr_options_free(r.options);
    return 0;
}
