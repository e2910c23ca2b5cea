#include "readers/common/inputs.h"

#include "core/base/span.h"
#include "core/media/unread.h"
#include "core/source/cursor.h"

/* So many bad records may precede the one that shows a source's fields. */
#define MOST_TRIED 1000
/* Stands in for the first shard while the others get their names. */
#define UNFINISHED_PACK "headrace: unfinished pack\n"

typedef struct opening {
    hr_inputs *inputs;
    hr_source *source;
    bool map;
    hr_examine_fn examine;
    atomic_bool *has_empty_shard; /* that of the settings */
} opening;

static hr_status judge_empty(const opening *job, hr_error *err)
{
    if (!job->inputs->takes_empty) return hr_fail(err, HR_EDATA, "the file is empty");
    if (!job->has_empty_shard) {
        hr_correct(job->source->corrections, HR_CORRECTS_EMPTY_SHARDS);
        return HR_OK;
    }
    *job->has_empty_shard = true;
    return hr_fail(err, HR_DROP, "the file is empty");
}

static hr_status examine_file(const opening *job, int64_t index, hr_error *err)
{
    hr_input *input = &job->inputs->items[index];
    uint8_t bytes[HR_HEAD_BYTES + HR_PAD];
    hr_bytes head = {bytes, (size_t)HR_MIN(hr_file_size(input->file), HR_HEAD_BYTES)};
    if (!head.size) return judge_empty(job, err);
    hr_status rc = hr_file_read(input->file, 0, bytes, head.size, err);
    if (rc) return rc;
    /* No bad content that could be skipped: the other shards may be of two packs. */
    if (hr_bytes_equal(head, hr_text_bytes(UNFINISHED_PACK)))
        return hr_fail(err, HR_EIO, "%s: `headrace pack` did not finish these shards; run it again",
                       input->path);
    /* Text and raw arrays would take any bytes for records. */
    const char *advice = job->inputs->takes_refused ? NULL : hr_unread_advice(head);
    if (advice) return hr_fail(err, HR_EDATA, "%s", advice);
    input->compression = hr_compression_of(head);
    return job->examine ? job->examine(job->source, index, head, err) : HR_OK;
}

static hr_status open_one(void *data, int64_t index, hr_error *err)
{
    const opening *job = data;
    hr_input *input = &job->inputs->items[index];
    hr_error why;
    hr_status rc = hr_file_open(job->source->filesystem, input->path, job->map, &input->file, &why);
    if (!rc) {
        rc = examine_file(job, index, &why);
        if (rc == HR_EDATA) hr_error_prefix(&why, "%s", input->path);
    } else if (job->inputs->count > 1) {
        rc = hr_bad_if_unreadable(job->source->filesystem, input->path, rc, &why);
    }
    if (rc != HR_EDATA && rc != HR_DROP) return rc ? hr_error_copy(err, &why) : HR_OK;
    input->problem = hr_malloc(sizeof why);
    if (!input->problem) return hr_no_memory(err);
    *input->problem = why;
    return HR_OK;
}

hr_status hr_inputs_open(hr_inputs *inputs, hr_source *source, const hr_source_request *request,
                         bool map, hr_examine_fn examine, hr_error *err)
{
    inputs->items = hr_arena_calloc(&source->arena, request->path_count, sizeof(hr_input));
    if (!inputs->items) return hr_no_memory(err);
    inputs->count = (int64_t)request->path_count;
    source->files = inputs->count;
    for (int64_t i = 0; i < inputs->count; i++) inputs->items[i].path = request->paths[i].path;
    opening job = {inputs, source, map, examine, request->settings->has_empty_shard};
    hr_status rc = hr_pool_for(request->pool, inputs->count, open_one, &job, err);
    if (rc) return rc;
    const hr_error *problem = NULL;
    for (int64_t i = 0; i < inputs->count; i++) {
        const hr_input *input = &inputs->items[i];
        if (!input->problem && (!inputs->takes_empty || hr_file_size(input->file))) return HR_OK;
        if (!problem && hr_input_is_bad(input)) problem = input->problem;
    }
    if (problem) return hr_error_copy(err, problem);
    return hr_fail(err, HR_EDATA, "%s: the file is empty%s", inputs->items->path,
                   inputs->count > 1 ? ", and so are the others" : "");
}

void hr_inputs_close(hr_inputs *inputs)
{
    for (int64_t i = 0; i < inputs->count; i++) {
        hr_file_close(inputs->items[i].file);
        hr_free(inputs->items[i].problem);
    }
}

hr_status hr_input_inflate(hr_input *input, hr_error *err)
{
    if (!input->compression) return HR_OK;
    hr_stream *stream;
    hr_buf content = {0};
    hr_status rc = hr_stream_open(input->file, input->compression, &stream, err);
    if (!rc) rc = hr_stream_append(stream, SIZE_MAX, &content, err);
    hr_stream_close(stream);
    if (rc != HR_END && rc != HR_EDATA) {
        hr_buf_free(&content);
        return rc;
    }
    hr_file_close(input->file);
    input->file = NULL;
    input->compression = HR_PLAIN;
    hr_status made = hr_file_from_memory(input->path, &content, &input->file, err);
    return made || rc == HR_END ? made : rc;
}

hr_status hr_input_load(const hr_input *input, int64_t offset, size_t size, hr_block *block,
                        const uint8_t **data, hr_error *err)
{
    const uint8_t *memory = hr_file_memory(input->file);
    if (memory) {
        block->mapped = input->file;
        *data = memory + offset;
        return HR_OK;
    }
    uint8_t *room = hr_block_room(block, size);
    if (!room) return hr_no_memory(err);
    block->bytes.size = size;
    *data = room;
    return hr_file_read(input->file, offset, room, size, err);
}

hr_status hr_file_window_read(hr_file_window *window, int64_t offset, size_t size, hr_bytes *bytes,
                              hr_error *err)
{
    offset = HR_MIN(offset, hr_file_size(window->file));
    size_t left = (size_t)(hr_file_size(window->file) - offset);
    size_t ample = HR_MIN(HR_MAX(size, window->read_bytes), left);
    const uint8_t *memory = hr_file_memory(window->file);
    if (memory) {
        *bytes = (hr_bytes){memory + offset, ample};
        return HR_OK;
    }
    hr_buf *buffer = &window->buffer;
    size_t skip = (size_t)(offset - window->offset);
    if (!buffer->data || offset < window->offset || skip + HR_MIN(size, left) > buffer->size) {
        skip = 0;
        buffer->size = 0;
        window->offset = offset;
        if (!hr_buf_room(buffer, ample)) return hr_no_memory(err);
        hr_status rc = hr_file_read(window->file, offset, buffer->data, ample, err);
        if (rc) return rc;
        buffer->size = ample;
    }
    *bytes = (hr_bytes){buffer->data + skip, buffer->size - skip};
    return HR_OK;
}

hr_status hr_block_reject(hr_block *block, int64_t offset, hr_error *err, const char *format, ...)
{
    hr_error why;
    va_list args;
    va_start(args, format);
    hr_error_vset(&why, HR_EDATA, format, args);
    va_end(args);
    return hr_block_add_bad(block, 1, offset, &why, err);
}

void hr_source_gives_bytes(hr_source *source)
{
    static const hr_field data = {"data", HR_UINT8, 1, {HR_VARIES}, 1};
    source->fields = &data;
    source->field_count = 1;
}

hr_status hr_source_first(hr_source *source, hr_learn_fn learn, void *data, hr_error *err)
{
    hr_cursor cursor = {.source = source};
    hr_error why, first = {.status = HR_END};
    hr_status rc = HR_EDATA;
    for (int tried = 0; (rc == HR_EDATA || rc == HR_DROP) && tried < MOST_TRIED;) {
        hr_record record;
        rc = hr_cursor_next(&cursor, &record, &why);
        if (rc) break;
        rc = record.block && !record.data ? hr_source_explain(source, &record, &why)
                                          : learn(data, &record, &why);
        if (rc != HR_EDATA || tried++) continue;
        hr_source_blame(source, &record, &why);
        first = why;
    }
    hr_cursor_close(&cursor);
    if (rc == HR_OK || (rc == HR_END && first.status == HR_END)) return rc;
    return hr_error_copy(err, rc == HR_END || rc == HR_EDATA ? &first : &why);
}
