#include "core/step/text_layout.h"

size_t hr_count_lines(hr_bytes text)
{
    size_t lines = text.size && (*text.data == '\r' || *text.data == '\n');
    for (size_t i = 1; i < text.size; i++)
        lines += (text.data[i] == '\r') | ((text.data[i] == '\n') & (text.data[i - 1] != '\r'));
    return lines;
}

const uint8_t *hr_closing_quote(const uint8_t *at, const uint8_t *end)
{
    for (; at < end && (at = memchr(at, '"', (size_t)(end - at))); at += 2)
        if (at + 1 == end || at[1] != '"') return at;
    return end;
}

/* The first quote, CR or LF, or else `end`. */
static const uint8_t *find_mark(const uint8_t *at, const uint8_t *end)
{
    typedef uint8_t bytes __attribute__((vector_size(16)));
    for (; at < end; at += sizeof(bytes)) {
        bytes text;
        memcpy(&text, at, sizeof text);
        text = (bytes)((text == '"') | (text == '\r') | (text == '\n'));
        uint64_t halves[2];
        memcpy(halves, &text, sizeof halves);
        if (!(halves[0] | halves[1])) continue;
        at += halves[0] ? __builtin_ctzll(halves[0]) / 8 : 8 + __builtin_ctzll(halves[1]) / 8;
        break;
    }
    return HR_MIN(at, end);
}

static bool starts_cell(const uint8_t *row, const uint8_t *at, uint8_t separator)
{
    while (at > row && hr_is_cell_padding(at[-1], separator)) at--;
    return at == row || at[-1] == separator;
}

const uint8_t *hr_row_end(const uint8_t *at, const uint8_t *end, uint8_t separator, bool is_last)
{
    for (const uint8_t *row = at; (at = find_mark(at, end)) < end;) {
        if (*at != '"') return at;
        at++;
        if (!separator || !starts_cell(row, at - 1, separator)) continue;
        const uint8_t *closing = hr_closing_quote(at, end), *next = HR_MIN(closing + 1, end);
        while (next < end && hr_is_cell_padding(*next, separator)) next++;
        if (next == end && !is_last) return NULL;
        if (closing < end && (next == end || *next == separator || *next == '\r' || *next == '\n'))
            at = next;
        else
            separator = 0;
    }
    return is_last ? end : NULL;
}
