/* A reader. Its files are runs of frames: a 32-bit little-endian length, then so many bytes. */
#include <headrace/plugin.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct frames {
    FILE *stream;
    void *record;
    size_t capacity;
} frames;

static hr_status open_frames(hr_plugin_file *file)
{
    frames *own = file->local;
    own->stream = fopen(file->path, "rb");
    return own->stream ? HR_OK : file->fail(file, HR_EIO, "cannot open: %s", strerror(errno));
}

static hr_status short_read(hr_plugin_file *file, FILE *stream)
{
    if (ferror(stream)) return file->fail(file, HR_EIO, "cannot read: %s", strerror(errno));
    return file->fail(file, HR_EDATA, "the frame is cut off");
}

static hr_status next_frame(hr_plugin_file *file, const void **record, size_t *size)
{
    frames *own = file->local;
    uint8_t header[4];
    size_t got = fread(header, 1, sizeof header, own->stream);
    if (!got && feof(own->stream)) return HR_END;
    if (got < sizeof header) return short_read(file, own->stream);

    *size = header[0] | header[1] << 8 | header[2] << 16 | (uint32_t)header[3] << 24;
    if (*size > (size_t)file->max_record_bytes)
        return file->fail(file, HR_EDATA, "a frame of %zu bytes is above max_record_bytes", *size);
    if (*size > own->capacity) {
        void *larger = realloc(own->record, *size);
        if (!larger) return HR_ENOMEM;
        own->record = larger;
        own->capacity = *size;
    }
    *record = own->record;
    if (*size && fread(own->record, 1, *size, own->stream) < *size)
        return short_read(file, own->stream);
    return HR_OK;
}

static void close_frames(hr_plugin_file *file)
{
    frames *own = file->local;
    if (own->stream) fclose(own->stream);
    free(own->record);
}

static const hr_plugin_reader reader = {
    .local_size = sizeof(frames),
    .open = open_frames,
    .next = next_frame,
    .close = close_frames,
};
HR_PLUGIN(NULL, &reader)
