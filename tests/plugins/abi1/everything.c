/* A plugin that uses the structs of ABI 1 from end to end, so that moving a member fails a test.
 * The reader cuts a file into records of `width` bytes. The parser emits `copies` samples of each,
 * with its lines as a field named by `tag`. */
#include "headrace/plugin.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct opened {
    FILE *stream;
    char record[64];
} opened;

static hr_status open_file(hr_plugin_file *file)
{
    opened *own = file->local;
    int64_t width = *(const int64_t *)file->state;
    if (file->data || width > 64 || file->max_record_bytes != 256 << 20) return HR_EINVAL;
    own->stream = fopen(file->path, "rb");
    return own->stream ? HR_OK : file->fail(file, HR_EIO, "cannot open");
}

static hr_status next(hr_plugin_file *file, const void **record, size_t *size)
{
    opened *own = file->local;
    *record = own->record;
    *size = (size_t) * (const int64_t *)file->state;
    return fread(own->record, *size, 1, own->stream) ? HR_OK : HR_END;
}

static void close_file(hr_plugin_file *file)
{
    opened *own = file->local;
    if (own->stream) fclose(own->stream);
}

static hr_status count(hr_plugin_file *file, int64_t *records)
{
    FILE *stream = ((opened *)file->local)->stream;
    if (fseek(stream, 0, SEEK_END) != 0) return HR_EIO;
    *records = ftell(stream) / *(const int64_t *)file->state;
    return HR_OK;
}

static hr_status seek(hr_plugin_file *file, int64_t record)
{
    long offset = record * *(const int64_t *)file->state;
    return fseek(((opened *)file->local)->stream, offset, SEEK_SET) ? HR_EIO : HR_OK;
}

typedef struct settings {
    int64_t copies;
    const char *tag;
    hr_plugin_floats weights;
    char *separator;
} settings;

static hr_status setup(hr_plugin_setup *setup)
{
    settings *given = setup->state;
    if (setup->data || !(given->separator = malloc(1))) return HR_ENOMEM;
    *given->separator = '\n';
    const hr_plugin_field *data = setup->borrow(setup, "data");
    if (!data || data->lod_levels != 1 || given->weights.count != (size_t)given->copies)
        return setup->fail(setup, HR_EINVAL, "needs bytes, and a weight per copy");
    return setup->declare(setup, &(hr_plugin_field){given->tag, HR_UINT8, 1, {HR_VARIES}, 2});
}

static void free_state(void *state)
{
    free(((settings *)state)->separator);
}

static void free_local(void *local)
{
    free(*(int64_t **)local);
}

static hr_status split(hr_plugin_sample *sample, int64_t *offsets)
{
    const char *text = sample->inputs[0].data;
    char *lines = sample->output(sample, 2, sample->inputs[0].shape);
    int64_t length = 0;
    size_t count = 1;
    for (size_t i = 0; lines && i < sample->inputs[0].size; i++)
        if (text[i] == *((const settings *)sample->state)->separator)
            offsets[count++] = length;
        else
            lines[length++] = text[i];
    offsets[count++] = length;
    sample->trim(sample, 2, length);
    return sample->set_lod(sample, 2, &(hr_plugin_ints){offsets, count});
}

static hr_status parse(hr_plugin_sample *sample)
{
    const settings *given = sample->state;
    int64_t **offsets = sample->local;
    if (!*offsets) *offsets = calloc(66, sizeof **offsets);
    if (!*offsets || sample->data) return sample->fail(sample, HR_ENOMEM, "no room");
    for (int64_t copy = 0; copy < given->copies; copy++) {
        double weight = given->weights.items[copy];
        uint16_t *draw = malloc(sizeof *draw);
        if (draw) *draw = (uint16_t)sample->random(sample);
        sample->give(sample, 0, NULL, &weight, NULL);
        sample->give(sample, 1, NULL, draw, free);
        if (split(sample, *offsets) || sample->emit(sample)) break;
    }
    return HR_DROP;
}

static const hr_plugin_option reader_options[] = {{"width", HR_PLUGIN_INT, 0, NULL}, {0}};
static const hr_plugin_reader reader = {
    sizeof(opened), open_file, next, close_file, count, seek, reader_options, sizeof(int64_t),
};

static const hr_plugin_option options[] = {
    {"copies", HR_PLUGIN_INT, offsetof(settings, copies), "1"},
    {"tag", HR_PLUGIN_STRING, offsetof(settings, tag), NULL},
    {"weights", HR_PLUGIN_FLOATS, offsetof(settings, weights), "[1]"},
    {0},
};
static const hr_plugin_field fields[] = {
    {"weight", HR_FLOAT64, 0, {0}, 0},
    {"draw", HR_UINT16, 0, {0}, 0},
    {0},
};
static const hr_plugin_parser parser = {
    fields,     parse, options, sizeof(settings), setup, free_state, sizeof(int64_t *),
    free_local, true,  true,
};
HR_PLUGIN(&parser, &reader)
