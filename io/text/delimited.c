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

/* Whether the byte at `at` stands for the next. */
static bool is_escape(const hr_cell_rules *rules, bool is_quoted, const uint8_t *at,
                      const uint8_t *end)
{
    if (at + 1 == end) return false;
    if (*at == '"') return is_quoted && at[1] == '"';
    return *at == '\\' &&
           (at[1] == '"' || at[1] == '\\' || (!is_quoted && at[1] == rules->separator));
}

hr_cell hr_escaped_cell_at(const hr_cell_rules *rules, hr_escapes escapes, const uint8_t *at,
                           const uint8_t *end, uint8_t *to)
{
    const uint8_t *start = hr_skip_padding(rules, at, end);
    bool is_quoted = start < end && *start == '"';
    if (!is_quoted && escapes != HR_ESCAPES_ALL) return hr_cell_at(rules, start, end);
    start += is_quoted;
    if (to) to += start - at;
    size_t doubled = 0;
    for (at = start; at < end; at++) {
        if (is_escape(rules, is_quoted, at, end)) {
            at++;
            doubled++;
        } else if (is_quoted ? *at == '"' : hr_ends_cell(rules, *at)) {
            break;
        }
        if (to) *to++ = *at;
    }
    hr_cell cell = {HR_CELL_BARE, {start, (size_t)(at - start)}, doubled, at};
    if (!is_quoted) return cell;
    cell.form = at == end ? HR_CELL_UNCLOSED : HR_CELL_QUOTED;
    cell.next += at < end;
    return hr_close_cell(rules, cell, end);
}

size_t hr_count_lines(hr_bytes text, bool keeps_returns)
{
    size_t lines = 0;
    if (keeps_returns) {
        for (size_t i = 0; i < text.size; i++) lines += text.data[i] == '\n';
        return lines;
    }
    lines = text.size && (*text.data == '\r' || *text.data == '\n');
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

const uint8_t *hr_row_end(const uint8_t *at, const uint8_t *end, hr_row_rules rules, bool is_last)
{
    const hr_cell_rules cells = {rules.separator, HR_LINE_ENDS, hr_blanks_but(rules.separator)};
    const uint8_t *row = at;
    bool heeds_quotes = rules.separator != 0;
    for (at = find_mark(at, end); at < end; at = find_mark(at, end)) {
        const uint8_t *mark = at++;
        if (*mark == '\r' && rules.keeps_returns) {
            if (at == end && !is_last) return NULL;
            if (at < end && *at != '\n') continue;
        }
        if (*mark != '"') return mark;
        if (!heeds_quotes || !starts_cell(&cells, row, mark)) continue;
        hr_cell cell = rules.escapes ? hr_escaped_cell_at(&cells, rules.escapes, mark, end, NULL)
                                     : hr_quoted_cell(&cells, mark, end);
        if (cell.next == end && !is_last) return NULL;
        if (cell.form == HR_CELL_QUOTED)
            at = cell.next;
        else
            heeds_quotes = false;
    }
    return is_last ? end : NULL;
}
