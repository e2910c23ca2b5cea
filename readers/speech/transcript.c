#include "readers/speech/transcript.h"

#include "core/base/span.h"
#include "io/files/file.h"
#include "io/text/encoding.h"

#include <stdlib.h>

hr_status hr_transcript_read(const hr_settings *settings, const char *path, hr_bytes *text,
                             hr_error *err)
{
    hr_buf read = {0};
    hr_status rc = hr_read_whole_text_in(settings->filesystem, path, settings->encoding,
                                         HR_MAX_TRANSCRIPT_BYTES, &read, err);
    /* Thousands of these are kept, so none keeps a buffer's spare room. */
    uint8_t *kept = rc ? NULL : hr_calloc(1, read.size + HR_PAD);
    if (kept && read.size) memcpy(kept, read.data, read.size);
    *text = (hr_bytes){kept, kept ? read.size : 0};
    hr_buf_free(&read);
    if (rc) return hr_bad_if_unreadable(settings->filesystem, path, rc, err);
    return kept ? HR_OK : hr_no_memory(err);
}

int hr_compare_ids(hr_bytes a, hr_bytes b)
{
    int order = memcmp(a.data, b.data, HR_MIN(a.size, b.size));
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static int by_id(const void *first, const void *second)
{
    const hr_transcript_line *a = first, *b = second;
    int order = hr_compare_ids(a->id, b->id);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

/* The bytes of the space at `at`, or 0. Text from a web page has no-break spaces. */
static size_t space_at(hr_bytes line, size_t at)
{
    if (hr_is_space(line.data[at])) return 1;
    return hr_starts_with((hr_bytes){line.data + at, line.size - at}, "\xC2\xA0", 2) ? 2 : 0;
}

static hr_transcript_line split_line(hr_bytes line, size_t number)
{
    size_t size = 0;
    while (size < line.size && !space_at(line, size)) size++;
    size_t start = size;
    while (start < line.size && space_at(line, start)) start += space_at(line, start);
    return (hr_transcript_line){{line.data, size}, {line.data + start, line.size - start}, number};
}

bool hr_transcript_split(hr_bytes text, hr_buf *lines)
{
    for (size_t at = 0, end, number = 1; at < text.size; at = end + 1, number++) {
        for (end = at; end < text.size && text.data[end] != '\n' && text.data[end] != '\r';) end++;
        hr_transcript_line line = split_line(hr_trim((hr_bytes){text.data + at, end - at}), number);
        bool is_blank = !line.id.size && !line.text.size;
        if (!is_blank && !hr_buf_append(lines, &line, sizeof line)) return false;
        end += hr_starts_with((hr_bytes){text.data + end, text.size - end}, "\r\n", 2);
    }
    if (lines->size)
        qsort(lines->data, HR_BUF_COUNT(*lines, hr_transcript_line), sizeof(hr_transcript_line),
              by_id);
    return true;
}
