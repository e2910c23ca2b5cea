#include "io/text/delimited.h"

#include "core/base/error.h"

void hr_cell_unescape(hr_bytes content, uint8_t *to)
{
    for (const uint8_t *from = content.data, *end = from + content.size; from < end;) {
        const uint8_t *pair = memchr(from, '"', (size_t)(end - from));
        size_t size = (size_t)((pair ? pair + 1 : end) - from);
        memmove(to, from, size);
        to += size;
        from = pair ? pair + 2 : end;
    }
}

size_t hr_count_lines(hr_bytes text)
{
    size_t lines = text.size && (*text.data == '\r' || *text.data == '\n');
    for (size_t i = 1; i < text.size; i++)
        lines += (text.data[i] == '\r') | ((text.data[i] == '\n') & (text.data[i - 1] != '\r'));
    return lines;
}

size_t hr_next_line(hr_bytes text, size_t end)
{
    if (end == text.size) return end;
    bool is_crlf = text.data[end] == '\r' && end + 1 < text.size && text.data[end + 1] == '\n';
    return end + 1 + is_crlf;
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

static bool starts_cell(const hr_cell_rules *rules, const uint8_t *row, const uint8_t *at)
{
    while (at > row && hr_byte_in(rules->padding, at[-1])) at--;
    return at == row || at[-1] == rules->separator;
}

const uint8_t *hr_row_end(const uint8_t *at, const uint8_t *end, uint8_t separator, bool is_last)
{
    const hr_cell_rules rules = {separator, HR_LINE_ENDS, hr_blanks_but(separator)};
    const uint8_t *row = at;
    bool heeds_quotes = separator != 0;
    for (at = find_mark(at, end); at < end; at = find_mark(at, end)) {
        if (*at != '"') return at;
        const uint8_t *quote = at++;
        if (!heeds_quotes || !starts_cell(&rules, row, quote)) continue;
        hr_cell cell = hr_quoted_cell(&rules, quote, end);
        if (cell.next == end && !is_last) return NULL;
        if (cell.form == HR_CELL_QUOTED)
            at = cell.next;
        else
            heeds_quotes = false;
    }
    return is_last ? end : NULL;
}
