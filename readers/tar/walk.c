#include "readers/tar/walk.h"

#define SKIPPED_AT_ONCE ((int64_t)256 << 10)

hr_status hr_tar_read_at(hr_file_window *window, int64_t offset, hr_tar_member *member,
                         hr_tar_result *result, hr_error *err)
{
    for (size_t size = HR_TAR_BLOCK;; size = member->data) {
        hr_bytes bytes;
        hr_status rc = hr_file_window_read(window, offset, size, &bytes, err);
        if (rc) return rc;
        *result = hr_tar_parse(bytes, true, member);
        if (*result != HR_TAR_SHORT || bytes.size < size) return HR_OK;
    }
}

/* Damage ends the stream. It is reported when the records are read. */
static hr_status inflate_more(hr_tar_walk *walk, size_t size, hr_error *err)
{
    hr_error why;
    hr_status rc = hr_stream_append(walk->stream, size, &walk->window.buffer, &why);
    walk->ended = rc != HR_OK;
    return rc < 0 && rc != HR_EDATA ? hr_error_copy(err, &why) : HR_OK;
}

static hr_status read_compressed(hr_tar_walk *walk, hr_tar_member *member, hr_tar_result *result,
                                 hr_error *err)
{
    hr_file_window *window = &walk->window;
    hr_buf *buffer = &window->buffer;
    hr_status rc = HR_OK;
    if (!walk->stream)
        rc = hr_stream_open(window->file, walk->input->compression, &walk->stream, err);
    while (!rc && !walk->ended) {
        window->offset += (int64_t)buffer->size;
        buffer->size = 0;
        if (window->offset >= walk->offset) break;
        rc =
            inflate_more(walk, (size_t)HR_MIN(walk->offset - window->offset, SKIPPED_AT_ONCE), err);
    }
    *result = HR_TAR_SHORT;
    for (size_t size = HR_TAR_BLOCK; !rc && !walk->ended; size = member->data) {
        rc = inflate_more(walk, size - buffer->size, err);
        if (!rc) *result = hr_tar_parse((hr_bytes){buffer->data, buffer->size}, true, member);
        if (*result != HR_TAR_SHORT) break;
    }
    return rc;
}

hr_status hr_tar_walk_next(hr_tar_walk *walk, hr_tar_member *member, hr_tar_result *result,
                           hr_error *err)
{
    walk->window.file = walk->input->file;
    walk->offset = walk->next;
    hr_status rc = walk->input->compression
                       ? read_compressed(walk, member, result, err)
                       : hr_tar_read_at(&walk->window, walk->offset, member, result, err);
    if (!rc) walk->next += *result == HR_TAR_MEMBER ? (int64_t)member->end : HR_TAR_BLOCK;
    return rc;
}

void hr_tar_walk_close(hr_tar_walk *walk)
{
    hr_stream_close(walk->stream);
    hr_buf_free(&walk->window.buffer);
}
