/* Runs a job's reader, and checks what it gives. */
#include "core/tensor/batch.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <xxhash.h>

#define MOST_BATCHES 48

static bool set_options(hr_options *options, char *lines)
{
    for (char *line; (line = strsep(&lines, "\n"));) {
        char *value = strchr(line, '=');
        if (!value) continue;
        *value++ = '\0';
        if (hr_options_set(options, line, value, NULL)) return false;
    }
    return true;
}

hr_options *job_options(const fuzz_job *given)
{
    static hr_context *context;
    if (!context) context = hr_context_create(1, NULL);
    hr_options *options = hr_options_create();
    char *lines = strndup((const char *)given->options.data, given->options.size);
    require(context && options && lines, "out of memory");
    hr_reader_options *values = hr_options_struct(options);
    values->max_record_bytes = 1 << 20;
    values->max_pixels = 1 << 16;
    bool accepted = set_options(options, lines);
    free(lines);
    values->context = context;
    values->threads = 0;
    /* A stream without end may never give a batch, and a device is no part of the input. */
    if (accepted && values->epochs >= 0 && values->epochs < 8 && !values->device &&
        !values->pin_memory)
        return options;
    hr_options_free(options);
    return NULL;
}

static uint64_t check_tensor(const hr_tensor *tensor, int64_t samples, uint64_t hash)
{
    hr_error err;
    require(!hr_tensor_check_lod(tensor, &err), "%s", err.message);
    require(tensor->rank > 0 && samples == (tensor->lod_levels ? (int64_t)tensor->lod[0].count - 1
                                                               : tensor->shape[0]),
            "a field has another number of samples than its batch");
    hash = XXH3_64bits_withSeed(tensor->shape, (size_t)tensor->rank * sizeof(int64_t), hash);
    for (int level = 0; level < tensor->lod_levels; level++)
        hash = XXH3_64bits_withSeed(tensor->lod[level].items,
                                    tensor->lod[level].count * sizeof(int64_t), hash);
    return XXH3_64bits_withSeed(tensor->data, hr_tensor_bytes(tensor), hash + tensor->dtype);
}

static void check_message(const hr_error *err)
{
    if (err->status == HR_OK || err->status == HR_END) return;
    require(err->message[0] && !strchr(err->message, '\n'), "an error is not one line: %s",
            err->message);
}

/* One for each sample, but `_cu_seqlens` has at least one for each row and one more. */
static int64_t items_of(const hr_batch *batch, int field)
{
    const hr_tensor *tensor = &batch->tensors[field];
    bool is_sums = strcmp(batch->names[field], "_cu_seqlens") == 0 && !tensor->lod_levels;
    return is_sums ? HR_MAX(tensor->shape[0], batch->size) : batch->size;
}

outcome read_on(hr_reader *reader)
{
    outcome result = {0};
    for (hr_batch *batch; result.batches < MOST_BATCHES; result.batches++) {
        if ((result.end.status = hr_reader_next(reader, &batch, &result.end))) break;
        for (int field = 0; field < batch->field_count; field++)
            result.hash = check_tensor(&batch->tensors[field], items_of(batch, field), result.hash);
        hr_batch_release(batch);
    }
    check_message(&result.end);
    return result;
}

outcome read_options(hr_reader_options options)
{
    outcome result = {0};
    options.error = &result.end;
    hr_reader *reader = hr_reader_open(&options);
    if (reader) result = read_on(reader);
    require(reader || result.end.status, "opening failed without a reason");
    check_message(&result.end);
    hr_reader_close(reader);
    return result;
}

outcome read_both_ways(const fuzz_job *given)
{
    hr_options *options = job_write(given) ? job_options(given) : NULL;
    if (!options) return (outcome){.end.status = HR_EINVAL};
    hr_reader_options values = *hr_options_struct(options);
    outcome fast = read_options(values), plain = fast;
    if (fast.batches || fast.end.status == HR_EDATA) {
        setenv("HEADRACE_CPU", "c", 1);
        if (!memmem(given->options.data, given->options.size, "fast", 4))
            setenv("HEADRACE_FUSE", "0", 1);
        values.buffer_type = "mmap";
        plain = read_options(values);
        unsetenv("HEADRACE_CPU");
        unsetenv("HEADRACE_FUSE");
    }
    hr_options_free(options);
    if (fast.end.status == HR_ENOMEM) return fast;
    if (plain.end.status == HR_ENOMEM) return plain;
    require(fast.end.status == plain.end.status && fast.hash == plain.hash,
            "two ways differ:\n  %d batches, then: %s\n  %d batches, then: %s", fast.batches,
            fast.end.message, plain.batches, plain.end.message);
    return fast;
}

bool run_job(hr_bytes input)
{
    fuzz_job given;
    if (!job_parse(input, &given)) return false;
    outcome result = read_both_ways(&given);
    /* zstd and xz may ask for a window of 2 GiB, of which they touch only what they fill. */
    bool has_window = memmem(input.data, input.size, "\x28\xB5\x2F\xFD", 4) ||
                      memmem(input.data, input.size, "\xFD\x37zXZ", 5);
    require(has_window || result.end.status != HR_ENOMEM, "%s", result.end.message);
    return result.batches && (result.end.status == HR_END || result.end.status == HR_OK);
}

void pack(const char *lines, const char *path, const char *format)
{
    hr_error err = {0};
    hr_options *options =
        job_options(&(fuzz_job){.options = {(const uint8_t *)lines, strlen(lines)}});
    require(options, "refused: %s", lines);
    hr_options_struct(options)->error = &err;
    hr_reader *reader = hr_reader_open(hr_options_struct(options));
    hr_writer *writer = reader ? hr_writer_open(path, format, HR_OVERWRITE, &err) : NULL;
    require(writer, "%s", err.message);
    for (hr_batch *batch; !hr_reader_next(reader, &batch, &err); hr_batch_release(batch))
        require(!hr_writer_add_sample(writer, batch, 0, &err), "%s", err.message);
    require(!hr_writer_finish(writer, &err), "%s", err.message);
    hr_reader_close(reader);
    hr_options_free(options);
}
