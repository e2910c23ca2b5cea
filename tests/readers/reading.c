#include "tests/readers/reading.h"

#include "core/source/cursor.h"
#include "pipeline/builtin/lists.h"
#include "readers/mxnet/mxnet.h"

#include <headrace/writer.h>

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_FIELDS 16

/* The helpers' own memory must not come from the library, whose allocations are made to fail. */
static void *plain_alloc(const hr_allocator *self, size_t size)
{
    (void)self;
    return aligned_alloc(HR_ALIGN, (size + HR_ALIGN - 1) / HR_ALIGN * HR_ALIGN);
}

static void plain_free(const hr_allocator *self, void *memory)
{
    (void)self;
    free(memory);
}

static const hr_allocator plain = {plain_alloc, plain_free};

const char *keep_text(hr_buf *buf)
{
    static struct kept {
        struct kept *older;
        char text[];
    } *volatile newest;
    struct kept *copy = calloc(1, sizeof *copy + buf->size + 1);
    if (!copy) abort();
    if (buf->size) memcpy(copy->text, buf->data, buf->size);
    copy->older = newest;
    newest = copy;
    hr_buf_free(buf);
    return copy->text;
}

static void put_without_folder(hr_buf *out, const char *text)
{
    static const char *folder;
    if (!folder) folder = scratch_path("%s", "");
    for (const char *at; (at = strstr(text, folder)); text = at + strlen(folder))
        hr_buf_append(out, text, (size_t)(at - text));
    hr_buf_append(out, text, strlen(text));
}

static double number_at(const uint8_t *at, hr_dtype dtype)
{
    union {
        uint8_t bytes[8];
        int64_t whole;
        float single;
        double twice;
    } value = {0};
    memcpy(value.bytes, at, hr_item_size(dtype));
    switch (dtype) {
    case HR_INT8: return (int8_t)value.whole;
    case HR_INT16: return (int16_t)value.whole;
    case HR_INT32: return (int32_t)value.whole;
    case HR_FLOAT32: return value.single;
    case HR_FLOAT64: return value.twice;
    default: return (double)value.whole;
    }
}

static void put_sample(hr_buf *out, const hr_source *source, const hr_sample *sample)
{
    for (int f = 0; f < source->field_count; f++) {
        hr_bytes value = hr_sample_bytes(sample, f);
        hr_dtype dtype = source->fields[f].dtype;
        if (f) hr_buf_append(out, "|", 1);
        if (hr_field_is_bytes(&source->fields[f]))
            hr_buf_append(out, value.data, value.size);
        else
            for (size_t at = 0; at < value.size; at += hr_item_size(dtype))
                hr_buf_printf(out, at ? " %g" : "%g", number_at(value.data + at, dtype));
    }
}

static hr_status read_records(hr_source *source, const reading_options *options, reading *result,
                              hr_buf *out, hr_error *err)
{
    hr_value values[MOST_FIELDS];
    hr_sink *sinks[MOST_FIELDS] = {0};
    hr_sample sample = {.fields = source->fields, .values = values, .sinks = sinks};
    hr_cursor cursor = {.source = source};
    hr_record record;
    hr_status rc;
    while (!(rc = hr_cursor_next(&cursor, &record, err))) {
        if (options->keys) {
            hr_location key;
            source->ops->locate(source, &record, true, &key);
            put_without_folder(out, key.text);
            hr_buf_append(out, "=", 1);
        }
        hr_arena_reset(&sample.scratch);
        if ((rc = hr_source_read(source, &record, &sample, 0, err)) && rc != HR_EDATA) break;
        if (rc) {
            hr_source_blame(source, &record, err);
            hr_buf_append(out, "!", 1);
            if (!options->brief) put_without_folder(out, err->message);
            result->bad++;
        } else {
            put_sample(out, source, &sample);
        }
        hr_buf_append(out, "\n", 1);
        result->ids = hr_key(result->ids, hr_record_id(source, &record));
        result->records++;
    }
    hr_cursor_close(&cursor);
    hr_arena_free(&sample.scratch);
    return rc == HR_END ? HR_OK : rc;
}

static size_t largest_allocation;

static void *watched_alloc(const hr_allocator *self, size_t size)
{
    largest_allocation = HR_MAX(largest_allocation, size);
    return plain_alloc(self, size);
}

static void watch_blocks(hr_source *source, reading *result)
{
    static const hr_allocator watched = {watched_alloc, plain_free};
    hr_error err;
    hr_block *block = hr_block_create();
    block->bytes.allocator = &watched;
    largest_allocation = 0;
    for (int64_t part = 0; part < source->parts; part++) {
        hr_pass pass;
        hr_status rc = hr_pass_open(&pass, source, part, &err);
        while (!rc && !(rc = hr_pass_next(&pass, block, &err)))
            result->blocks = hr_key(result->blocks + 1, hr_block_count(block));
        cr_assert_eq(rc, HR_END, "%s", err.message);
        hr_pass_close(&pass);
    }
    result->largest_block = largest_allocation;
    hr_block_release(block);
}

static hr_strings strings_of(const char *const *items)
{
    hr_strings list = {items, 0};
    while (items && items[list.count]) list.count++;
    return list;
}

static void describe(const hr_source *source, const char *format, reading *result)
{
    hr_buf text = {.allocator = &plain};
    hr_buf_printf(&text, "%s", format);
    result->format = keep_text(&text);
    for (int f = 0; f < source->field_count; f++)
        hr_buf_printf(&text, "%s%s", f ? ", " : "", hr_field_text(&source->fields[f]).text);
    result->fields = keep_text(&text);
    for (size_t i = 0; i < source->classes.count; i++)
        hr_buf_printf(&text, "%s%s", i ? " " : "", source->classes.items[i]);
    result->classes = keep_text(&text);
    result->access = source->access;
    result->parts = source->parts;
}

reading read_all_with(reading_options options)
{
    hr_error err;
    hr_arena arena = {0};
    hr_buf notes = {0}, out = {.allocator = &plain};
    hr_settings settings = {.cpu = hr_cpu_supported(),
                            .max_record_bytes =
                                options.max_record_bytes ? options.max_record_bytes : 256 << 20,
                            .budget = &(hr_budget){.limit = options.memory_limit},
                            .classes = strings_of(options.classes)};
    hr_source_plan plan = {.sources = options.source ? (hr_strings){&options.source, 1}
                                                     : strings_of(options.sources),
                           .names = strings_of(options.names),
                           .settings = &settings,
                           .buffer_type = options.buffer_type,
                           .block_records = options.block_records,
                           .pool = hr_context_create(HR_MAX(options.threads, 1), &err),
                           .notes = &notes,
                           .index = options.index,
                           .arena = &arena};
    hr_source *source = NULL;
    const char *format = "";
    reading result = {.format = "", .fields = "", .classes = ""};
    hr_status rc = plan.pool ? HR_OK : err.status;
    if (!rc) rc = hr_step_calls_parse(hr_parsers, NULL, options.chain, &arena, &plan.steps, &err);
    if (!rc)
        rc = hr_format_calls_parse(options.format, plan.names.count, &arena, &plan.formats, &err);
    if (!rc) rc = hr_sources_open(&plan, &source, &format, &err);
    if (!rc && source) {
        describe(source, format, &result);
        if (options.keys || options.counted) rc = hr_source_count(source, plan.pool, &err);
        if (!rc) rc = read_records(source, &options, &result, &out, &err);
        if (!rc && options.watches_blocks && source->access == HR_STREAMS)
            watch_blocks(source, &result);
    }
    if ((result.status = rc)) {
        out.size = 0;
        put_without_folder(&out, err.message);
    }
    result.size = out.size;
    result.text = keep_text(&out);
    put_without_folder(&out, keep_text(&notes));
    result.notes = keep_text(&out);
    hr_source_close(source);
    hr_context_release(plan.pool);
    hr_arena_free(&arena);
    return result;
}

const char *write_numbered(const char *name, const char *format, int count, int longest,
                           const char **expected)
{
    hr_error err;
    hr_buf lines = {0};
    const char *path = scratch_path("%s", name);
    hr_writer *writer = hr_writer_open(path, format, HR_OVERWRITE, &err);
    cr_assert(writer, "%s", err.message);
    for (int i = 0; i < count; i++) {
        size_t start = lines.size, length = (size_t)i * (longest > 100 ? 997 : 1) % (longest + 1);
        hr_buf_printf(&lines, "%d:", i);
        memset(hr_buf_extend(&lines, length), 'x', length);
        if (hr_writer_add_bytes(writer, lines.data + start, lines.size - start, &err)) break;
        hr_buf_append(&lines, "\n", 1);
    }
    assert_ok(hr_writer_finish(writer, &err), err);
    const char *text = keep_text(&lines);
    if (expected) *expected = text;
    return path;
}

const char *format_of(container kind)
{
    static const char *const formats[] = {"text",     "recordio",          "recordio",
                                          "tfrecord", "mxnet(label=none)", "tar"};
    return formats[kind];
}

const char *write_container(const char *name, container kind, int count, int longest,
                            const char **expected)
{
    const char *lines, *format = kind == SNAPPY ? "recordio(snappy)" : format_of(kind);
    bool has_writer = kind != TEXT && kind != MXNET;
    const char *path = write_numbered(name, has_writer ? format : NULL, count, longest, &lines);
    if (expected) *expected = lines;
    if (has_writer) return path;
    if (kind == TEXT) return scratch_text(name, lines);
    hr_buf file = {0};
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1) {
        uint32_t size = (uint32_t)(end - lines);
        hr_buf_append(&file, HR_MXNET_MAGIC, 4);
        hr_buf_append(&file, &size, 4);
        hr_buf_append(&file, lines, size);
        hr_buf_append(&file, "\0\0\0", -size % 4);
    }
    scratch_file(name, file.data, file.size);
    hr_buf_free(&file);
    return path;
}

void use_scratch_cache(void)
{
    setenv("XDG_CACHE_HOME", scratch_path("cache"), 1);
}

void overwrite(const char *path, int64_t offset, const void *data, size_t size, bool unnoticed)
{
    struct stat before;
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    cr_assert(file >= 0 && fstat(file, &before) == 0);
    cr_assert_eq(pwrite(file, data, size, offset), (ssize_t)size);
    before.st_mtim.tv_sec += !unnoticed;
    cr_assert_eq(futimens(file, (struct timespec[]){before.st_atim, before.st_mtim}), 0);
    close(file);
}
