#include "tests/support/numbered.h"

#include "core/base/buf.h"

#include <headrace/registry.h>

#include <stdio.h>
#include <stdlib.h>

#define DIGITS 7

atomic_long records_parsed;

typedef struct periods {
    int64_t bad, drop;
} periods;

static hr_status set_outputs(hr_plugin_sample *sample, int64_t id)
{
    int64_t length = id % 7, *number = sample->output(sample, 0, NULL);
    uint64_t *noise = sample->output(sample, 1, NULL);
    int32_t *items = sample->output(sample, 2, &length);
    if (!number || !noise || !items) return HR_ENOMEM;
    *number = id;
    *noise = sample->random(sample);
    for (int64_t i = 0; i < length; i++) items[i] = (int32_t)id;
    return HR_OK;
}

static hr_status judge(hr_plugin_sample *sample, int64_t id)
{
    const periods *every = sample->state;
    if (hits(id, every->bad)) return sample->fail(sample, HR_EDATA, "record %ld is bad", (long)id);
    return hits(id, every->drop) ? HR_DROP : HR_OK;
}

static int64_t read_id(const hr_plugin_sample *sample)
{
    int64_t id = 0;
    for (int i = 0; i < DIGITS; i++) id = id * 10 + ((const char *)sample->inputs->data)[i] - '0';
    atomic_fetch_add_explicit(&records_parsed, 1, memory_order_relaxed);
    return id;
}

/* The verdict comes last, so that a bad record has written its outputs. */
static hr_status parse_one(hr_plugin_sample *sample)
{
    int64_t id = read_id(sample);
    hr_status rc = set_outputs(sample, id);
    return rc ? rc : judge(sample, id);
}

static hr_status parse_several(hr_plugin_sample *sample)
{
    int64_t id = read_id(sample);
    if (judge(sample, id) == HR_DROP) return HR_DROP;
    for (int64_t i = 0; i < id % 4; i++) {
        hr_status rc = set_outputs(sample, id);
        if (!rc) rc = sample->emit(sample);
        if (rc) return rc;
    }
    return hits(id, ((const periods *)sample->state)->bad) ? HR_EDATA : HR_DROP;
}

static void register_parsers(void)
{
    static const hr_plugin_field fields[] = {{"id", HR_INT64, 0, {0}, 0},
                                             {"noise", HR_UINT64, 0, {0}, 0},
                                             {"items", HR_INT32, 1, {HR_VARIES}, 1},
                                             {0}};
    static const hr_plugin_option options[] = {
        {"bad", HR_PLUGIN_INT, offsetof(periods, bad), "0"},
        {"drop", HR_PLUGIN_INT, offsetof(periods, drop), "0"},
        {0}};
    static hr_plugin_parser one, several;
    if (one.parse) return;
    several = one = (hr_plugin_parser){fields, parse_one, options, sizeof(periods), .random = true};
    several.parse = parse_several;
    several.emits = true;
    cr_assert(!hr_plugin_register("number", &(hr_plugin){HR_PLUGIN_ABI, &one, NULL}, NULL, NULL));
    cr_assert(
        !hr_plugin_register("numbers", &(hr_plugin){HR_PLUGIN_ABI, &several, NULL}, NULL, NULL));
}

static void write_recordio(const char *name, const hr_buf *content, size_t size)
{
    hr_error err;
    hr_writer *writer = hr_writer_open(scratch_path("%s", name), NULL, 0, &err);
    hr_status rc = writer ? HR_OK : err.status;
    for (size_t at = 0; at < content->size && !rc; at += size)
        rc = hr_writer_add_bytes(writer, content->data + at, size, &err);
    assert_ok(rc ? rc : hr_writer_finish(writer, &err), err);
}

static void write_file(container kind, const char *name, int first, int end, size_t size)
{
    hr_buf content = {0};
    char *record = hr_buf_extend(&content, (size_t)(end - first) * size);
    cr_assert(record);
    memset(record, 'x', content.size);
    for (int id = first; id < end; id++, record += size) {
        snprintf(record, size, "%0*d", DIGITS, id % 10000000);
        record[DIGITS] = ' ';
        record[size - 1] = '\n';
    }
    if (kind == RECORDIO)
        write_recordio(name, &content, size);
    else if (kind == GZIP)
        scratch_gzip(name, content.data, content.size);
    else
        scratch_file(name, content.data, content.size);
    hr_buf_free(&content);
}

hr_reader_options numbered(container kind, int count, int files, int size)
{
    static int sets;
    static char formats[8][64];
    register_parsers();
    sets++;
    for (int file = 0; file < files; file++) {
        char name[64];
        snprintf(name, sizeof name, "set%d/part%04d", sets, file);
        write_file(kind, name, (int)((int64_t)count * file / files),
                   (int)((int64_t)count * (file + 1) / files), (size_t)size);
    }
    char *fixed = formats[sets % 8];
    snprintf(fixed, sizeof formats[0], "mmap(record_bytes=%d)", size);
    return (hr_reader_options){.struct_size = sizeof(hr_reader_options),
                               .source = scratch_path("set%d/part*", sets),
                               .format = kind == FIXED      ? fixed
                                         : kind == RECORDIO ? "recordio"
                                                            : "text",
                               .parser_chain = "plugin(number)"};
}

hr_stage *must_open_stage(const hr_reader_options *options)
{
    hr_error err;
    hr_pipeline *pipeline;
    assert_ok(hr_pipeline_open(options, NULL, &pipeline, &err), err);
    return hr_pipeline_stage(pipeline);
}

epoch_field epoch_ids(hr_reader_options options)
{
    hr_reader *reader = must_open_options(&options);
    epoch_field ids = read_epoch(reader, "id");
    hr_reader_close(reader);
    return ids;
}

void assert_each_once(const int64_t *ids, int64_t count)
{
    char *seen = calloc((size_t)count + 1, 1);
    int64_t distinct = 0;
    for (int64_t i = 0; i < count; i++)
        distinct += ids[i] >= 0 && ids[i] < count && !seen[ids[i]]++;
    free(seen);
    cr_assert_eq(distinct, count);
}
