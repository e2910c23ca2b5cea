#include "readers/arrow/arrays.h"

#include <errno.h>

/* More than a step looks at, unless it looks at all. */
#define KEPT_ROWS 1024

static hr_status stream_failed(hr_arrays *arrays, int code, hr_error *err)
{
    struct ArrowArrayStream *stream = &arrays->stream;
    const char *text = stream->get_last_error ? stream->get_last_error(stream) : NULL;
    hr_status status = code == ENOMEM ? HR_ENOMEM : HR_EIO;
    if (!text || !*text) return hr_fail(err, status, "the stream failed with error %d", code);
    return hr_fail(err, status, "%.*s", (int)strcspn(text, "\n"), text);
}

hr_status hr_arrays_schema(hr_arrays *arrays, struct ArrowSchema *schema, hr_error *err)
{
    *schema = (struct ArrowSchema){0};
    if (!arrays->stream.release) return hr_fail(err, HR_EINVAL, "the stream is released already");
    int code = arrays->stream.get_schema(&arrays->stream, schema);
    if (code) return stream_failed(arrays, code, err);
    return schema->release ? HR_OK : hr_fail(err, HR_EIO, "the stream has no schema");
}

static void release_first(hr_arrays *arrays, size_t count)
{
    struct ArrowArray *items = HR_BUF_ITEMS(arrays->fetched, struct ArrowArray);
    for (size_t i = 0; i < count; i++)
        if (items[i].release) items[i].release(&items[i]);
}

static hr_status fetch(hr_arrays *arrays, hr_error *err)
{
    struct ArrowArray *array = hr_buf_room(&arrays->fetched, sizeof *array);
    if (!array) return hr_no_memory(err);
    for (;;) {
        *array = (struct ArrowArray){0};
        int code = arrays->stream.get_next(&arrays->stream, array);
        if (code) return stream_failed(arrays, code, err);
        arrays->ended = !array->release;
        if (arrays->ended) return HR_OK;
        if (array->length > 0) break;
        array->release(array);
    }
    arrays->fetched.size += sizeof *array;
    arrays->rows += array->length;
    return HR_OK;
}

hr_status hr_arrays_next(hr_arrays *arrays, const struct ArrowArray **array, hr_error *err)
{
    bool exhausted = arrays->next == HR_BUF_COUNT(arrays->fetched, struct ArrowArray);
    if (exhausted && !arrays->ended && !arrays->failure.status) {
        if (arrays->rows >= KEPT_ROWS) arrays->keeps = false;
        if (!arrays->keeps) {
            release_first(arrays, arrays->next);
            arrays->next = 0;
            arrays->fetched.size = 0;
        }
        exhausted = fetch(arrays, &arrays->failure) || arrays->ended;
    }
    if (exhausted) return arrays->ended ? HR_END : hr_error_copy(err, &arrays->failure);
    *array = HR_BUF_ITEMS(arrays->fetched, struct ArrowArray) + arrays->next++;
    return HR_OK;
}

hr_status hr_arrays_take(hr_arrays *arrays, struct ArrowArray *array, hr_error *err)
{
    const struct ArrowArray *next;
    hr_status rc = hr_arrays_next(arrays, &next, err);
    if (rc) return rc;
    struct ArrowArray *fetched =
        HR_BUF_ITEMS(arrays->fetched, struct ArrowArray) + arrays->next - 1;
    *array = *fetched;
    fetched->release = NULL;
    return HR_OK;
}

void hr_arrays_rewind(hr_arrays *arrays)
{
    arrays->next = 0;
}

void hr_arrays_close(hr_arrays *arrays)
{
    release_first(arrays, HR_BUF_COUNT(arrays->fetched, struct ArrowArray));
    hr_buf_free(&arrays->fetched);
    if (arrays->stream.release) arrays->stream.release(&arrays->stream);
    *arrays = (hr_arrays){0};
}
