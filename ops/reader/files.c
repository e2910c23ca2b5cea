/* The readers of files, and the pipeline that opens them. */
#include "ops/reader/node.h"

#include "core/base/clock.h"
#include "io/files/paths.h"
#include "pipeline/builtin/lists.h"
#include "pipeline/options/calls.h"
#include "pipeline/options/reader_options.h"
#include "pipeline/restriction.h"

#include <stdio.h>

enum { RECORDS_AT_ONCE = 256 };

typedef struct files {
    hr_item_shapes shapes;
    const char *filename;
    hr_strings file_names, options;
    int64_t thread_num, buffer_size;
    bool is_test;

    bool fluid; /* each record is a list of tensors */
    hr_options *given;
    hr_pipe pipe; /* of those records */
    hr_batch *records;
    int64_t row;
    hr_arena scratch;
} files;

static void report_skip(void *data, const hr_error *why)
{
    const hr_runtime *runtime = data;
    hr_error line = *why;
    hr_error_prefix(&line, "skipped");
    if (runtime->on_print) runtime->on_print(runtime->on_print_data, line.message);
}

static void tell_notes(hr_pipe *pipe)
{
    if (!pipe->runtime->on_note) return;
    hr_bytes notes = hr_reader_notes(pipe->reader);
    while (pipe->notes_told < notes.size) {
        const char *start = (const char *)notes.data + pipe->notes_told;
        size_t length = strcspn(start, "\n");
        char *line = hr_calloc(length + 1, 1);
        if (!line) return; /* it waits for the next batch */
        if (length)
            pipe->runtime->on_note(pipe->runtime->on_note_data, memcpy(line, start, length));
        hr_free(line);
        pipe->notes_told += length + (start[length] != '\0');
    }
}

hr_status hr_pipe_open(hr_pipe *pipe, const hr_lowering *lowering, hr_error *err)
{
    if (lowering->out_of_memory) return hr_no_memory(err);
    const hr_node *node = lowering->files;
    const files *s = node->state;
    hr_reader_options options = *hr_options_struct(s->given);
    options.error = err;
    options.context = node->runtime->pool;
    options.on_skip = report_skip;
    options.on_skip_data = node->runtime;
    options.parser_chain = (const char *)lowering->chain.data;
    options.batch_size = lowering->batch_size;
    if (__builtin_mul_overflow(HR_MAX(lowering->passes, 1), HR_MAX(options.epochs, 1),
                               &pipe->passes))
        return hr_fail(err, HR_EINVAL, "too many passes");
    if (options.epochs != HR_FOREVER) options.epochs = pipe->passes;
    options.device = lowering->device;
    /* Under a budget no batch is short, so nothing is left over. */
    bool has_budget = options.batch_tokens || options.batch_seconds != 0;
    if (!options.last_batch && lowering->drops_leftover && !has_budget) options.last_batch = "drop";
    if (lowering->seed) options.seed = (uint64_t)lowering->seed;
    if (lowering->buffer_size) {
        options.shuffle = 1;
        options.buffer_size = lowering->buffer_size;
    }
    hr_restriction restriction = {lowering->step_rights, .only_steps = true};
    if (node->restricted) restriction = (hr_restriction){.rights = &node->runtime->rights};
    pipe->at_start = true;
    pipe->runtime = node->runtime;
    pipe->reader = hr_reader_open_restricted(&options, restriction);
    if (!pipe->reader) return err->status;
    tell_notes(pipe);
    return HR_OK;
}

hr_status hr_pipe_next(hr_pipe *pipe, int64_t deadline, hr_batch **batch, hr_error *err)
{
    hr_status status =
        deadline
            ? hr_reader_next_within(pipe->reader, (double)(deadline - hr_now()) * 1e-9, batch, err)
            : hr_reader_next(pipe->reader, batch, err);
    tell_notes(pipe);
    pipe->at_start = status == HR_END;
    pipe->epoch += pipe->at_start;
    return status;
}

hr_status hr_pipe_restart(hr_pipe *pipe, int64_t epoch, hr_error *err)
{
    /* Going on to the next epoch keeps what was read ahead of it. */
    if (pipe->at_start && pipe->epoch == epoch) return HR_OK;
    int64_t first = INT64_MAX;
    if (epoch < INT64_MAX / pipe->passes) first = epoch * pipe->passes;
    hr_status status = hr_reader_set_epoch(pipe->reader, first, err);
    pipe->epoch = epoch;
    pipe->at_start = !status;
    return status;
}

/* The name of an option or a step whose result depends on the pipeline's batches, or NULL. */
static const char *find_batch_work(const hr_lowering *lowering)
{
    const hr_reader_options *options =
        hr_options_struct(((const files *)lowering->files->state)->given);
    if (options->batch_seconds != 0) return "batch_seconds";
    if (options->batch_tokens) return "batch_tokens";
    if (options->bucket_by) return "bucket_by";
    if (options->steps_per_epoch) return "steps_per_epoch";
    if (options->epochs > 1 || options->epochs == HR_FOREVER) return "epochs";
    const char *name = NULL;
    hr_arena arena = {0};
    hr_step_calls steps;
    hr_error ignored; /* opening the pipeline reports it */
    if (!hr_step_calls_parse(hr_parsers, NULL, (const char *)lowering->chain.data, &arena, &steps,
                             &ignored))
        for (size_t i = 0; !name && i < steps.spec.count; i++)
            if (steps.parsers[i]->finish) name = steps.parsers[i]->name;
    hr_arena_free(&arena);
    return name;
}

void hr_note_late_batching(const hr_lowering *lowering)
{
    if (!lowering->has_fields || lowering->batch_size) return;
    const hr_runtime *runtime = lowering->files->runtime;
    const char *name = runtime->on_note ? find_batch_work(lowering) : NULL;
    if (!name) return;
    char note[256];
    snprintf(note, sizeof note,
             "%s does not see the batches of create_batch_reader, which joins finished items here; "
             "put that op before any multi-pass, double buffer or custom reader",
             name);
    runtime->on_note(runtime->on_note_data, note);
}

static hr_status check_program_may_set(const char *name, hr_error *err)
{
    for (const hr_option *option = hr_reader_option_table; option->name; option++)
        if (strcmp(option->name, name) == 0 && (option->flags & HR_PROGRAM_MAY_SET)) return HR_OK;
    return hr_fail(err, HR_EINVAL, "a loaded program may not set the option %s", name);
}

static hr_status set_option(hr_node *node, const char *text, hr_error *err)
{
    const char *equals = strchr(text, '=');
    if (!equals) return hr_fail(err, HR_EINVAL, "the option '%s' is not NAME=VALUE", text);
    const char *name = hr_arena_strndup(&node->arena, text, (size_t)(equals - text));
    if (!name) return hr_no_memory(err);
    if (hr_choice_index("source|sources|device|threads", name) >= 0)
        return hr_fail(err, HR_EINVAL, "%s is set by a reader op or the executor, not in `options`",
                       name);
    hr_status status = hr_options_set(((files *)node->state)->given, name, equals + 1, err);
    return !status && node->restricted ? check_program_may_set(name, err) : status;
}

static hr_status create(hr_node *node, const hr_op *op, hr_error *err)
{
    (void)op;
    files *s = node->state;
    s->given = hr_options_create();
    if (!s->given) return hr_no_memory(err);
    if (s->filename) s->file_names = (hr_strings){&s->filename, 1};
    hr_status status = s->file_names.count ? HR_OK : hr_fail(err, HR_EINVAL, "no file is named");
    s->fluid = true;
    for (size_t i = 0; !status && i < s->file_names.count; i++) {
        s->fluid &= s->filename || hr_has_extension(s->file_names.items[i], "recordio");
        status = hr_options_set(s->given, "sources", s->file_names.items[i], err);
    }
    if (!status && s->filename) status = hr_options_set(s->given, "format", "recordio", err);
    for (size_t i = 0; !status && i < s->options.count; i++)
        status = set_option(node, s->options.items[i], err);
    return status;
}

static bool lower(const hr_node *node, hr_lowering *lowering)
{
    const files *s = node->state;
    const hr_reader_options *given = hr_options_struct(s->given);
    bool has_chain = given->parser_chain && *given->parser_chain;
    lowering->files = node;
    lowering->has_fields = !s->fluid || has_chain || given->parser || given->source_chains;
    lowering->batch_size = given->batch_size;
    if (has_chain)
        lowering->out_of_memory |= !hr_buf_printf(&lowering->chain, "%s", given->parser_chain);
    return true;
}

/* ---- Fluid's records, as items ---- */

static hr_status open_records(hr_node *node, hr_error *err)
{
    files *s = node->state;
    if (hr_options_struct(s->given)->batch_size)
        return hr_fail(err, HR_EINVAL,
                       "batch_size in `options` needs a parser_chain there, such as lod_tensors");
    hr_lowering lowering = {.files = node, .batch_size = RECORDS_AT_ONCE};
    return hr_pipe_open(&s->pipe, &lowering, err);
}

static void drop_records(files *s)
{
    hr_batch_release(s->records);
    s->records = NULL;
    s->row = 0;
}

static hr_status next_record(files *s, int64_t deadline, hr_bytes *record, hr_error *err)
{
    while (!s->records || s->row == s->records->size) {
        drop_records(s);
        hr_status status = hr_pipe_next(&s->pipe, deadline, &s->records, err);
        if (status) return status;
    }
    const hr_tensor *data = s->records->tensors;
    if (data->dtype != HR_UINT8 || data->lod_levels != 1)
        return hr_fail(err, HR_EINVAL, "the records are not bytes, so a parser chain must follow");
    const int64_t *offsets = data->lod[0].items + s->row++;
    *record =
        (hr_bytes){(const uint8_t *)data->data + offsets[0], (size_t)(offsets[1] - offsets[0])};
    return HR_OK;
}

static hr_status next(hr_node *node, hr_batch **item, hr_error *err)
{
    files *s = node->state;
    hr_bytes record;
    hr_status status = next_record(s, node->deadline, &record, err);
    if (status) return status;
    if (s->records->field_count > 1)
        return hr_fail(err, HR_EINVAL,
                       "shards, padding and `meta` need a parser chain, such as lod_tensors");
    status = hr_item_decode(node->items, record, &s->scratch, item, err);
    if (status)
        hr_error_prefix(err, "%s%s: record %" PRId64, s->file_names.items[0],
                        s->file_names.count > 1 ? " and what follows" : "", node->count);
    return status;
}

static hr_status restart(hr_node *node, hr_error *err)
{
    files *s = node->state;
    drop_records(s);
    return hr_pipe_restart(&s->pipe, node->epoch, err);
}

static void close_files(hr_node *node)
{
    files *s = node->state;
    drop_records(s);
    hr_reader_close(s->pipe.reader);
    hr_options_free(s->given);
    hr_arena_free(&s->scratch);
}

static hr_status run(hr_op *op, hr_error *err)
{
    static const hr_node_type type = {.lower = lower,
                                      .create = create,
                                      .open = open_records,
                                      .next = next,
                                      .restart = restart,
                                      .close = close_files};
    return hr_node_make(op, &type, true, err);
}

#define OPTIONS HR_ATTR(files, options, STRINGS, "Options of a reader, each as NAME=VALUE")

static const hr_option recordio_attrs[] = {
    HR_ATTR(files, filename, STRING, "A RecordIO file", .flags = HR_REQUIRED),
    OPTIONS,
    HR_ITEM_SHAPE_ATTRS,
    {0},
};

static const hr_option open_attrs[] = {
    HR_ATTR(files, file_names, STRINGS, "Files, folders or globs", .flags = HR_REQUIRED),
    OPTIONS,
    HR_ATTR(files, thread_num, INT, "No effect: the executor's pool does the work"),
    HR_ATTR(files, buffer_size, INT, "No effect: see the option prefetch", .min = 1,
            .max = INT32_MAX),
    HR_ATTR(files, is_test, BOOL, "No effect: files are always read in order"),
    HR_ITEM_SHAPE_ATTRS,
    {0},
};

const hr_op_def hr_op_create_recordio_file_reader = {
    .name = "create_recordio_file_reader",
    .help = "Reads a file whose records are lists of tensors, or are for a parser chain",
    .flags = HR_OP_STARTUP | HR_OP_CONSTANT,
    HR_READER_OP(files, recordio_attrs, run),
};
const hr_op_def hr_op_open_files = {
    .name = "open_files",
    .help = "Reads files of any format; *.recordio as create_recordio_file_reader does",
    .flags = HR_OP_STARTUP | HR_OP_CONSTANT,
    HR_READER_OP(files, open_attrs, run),
};
