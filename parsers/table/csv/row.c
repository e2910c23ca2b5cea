#include "parsers/table/csv/row.h"

#include "core/step/text_layout.h"

static bool separates(uint8_t byte, uint8_t separator)
{
    return separator == ' ' ? hr_is_space(byte) : byte == separator;
}

/* Copies the content of the quoted cell at `*at`, and moves to the separator after it. */
static hr_status unquote(const uint8_t **at, const uint8_t *end, uint8_t separator, uint8_t **to,
                         hr_error *err)
{
    const uint8_t *start = *at, *closing = hr_closing_quote(start + 1, end);
    const uint8_t *next = HR_MIN(closing + 1, end);
    while (next < end && separator != ' ' && hr_is_cell_padding(*next, separator)) next++;
    if (closing == end || (next < end && !separates(*next, separator)))
        return hr_fail(err, HR_EDATA, "%s %s; if quotes are ordinary characters, give quotes=false",
                       hr_quote(start, (size_t)(end - start)).text,
                       closing == end ? "lacks a closing quote"
                                      : "goes on after its closing quote");
    uint8_t *output = *to;
    for (const uint8_t *from = start + 1; from < closing;) {
        const uint8_t *quote = memchr(from, '"', (size_t)(closing - from));
        output = mempcpy(output, from, (size_t)((quote ? quote + 1 : closing) - from));
        from = quote ? quote + 2 : closing;
    }
    *to = output;
    *at = next;
    return HR_OK;
}

static hr_status split_quoted(hr_csv_row *row, hr_csv_dialect dialect, hr_bytes line, size_t most,
                              hr_error *err)
{
    uint8_t *text = hr_buf_room(&row->unquoted, line.size), *to = text;
    if (!(row->text = text)) return hr_no_memory(err);
    row->count = 0;
    uint8_t separator = dialect.separator;
    if (separator == ' ') line = hr_trim(line);
    for (const uint8_t *at = line.data, *end = at + line.size;; at++) {
        while (separator == ' ' && at < end && hr_is_space(*at)) at++;
        const uint8_t *solid = at;
        while (solid < end && hr_is_cell_padding(*solid, separator)) solid++;
        if (dialect.padded) at = solid;
        hr_span *cell = &row->cells[row->count++];
        cell->begin = (uint32_t)(to - text);
        if (row->count > most) {
            to = mempcpy(to, at, (size_t)(end - at));
            at = end;
        } else if (solid < end && *solid == '"') {
            at = solid;
            if (unquote(&at, end, separator, &to, err)) {
                hr_error_prefix(err, "column %zu", row->count - 1);
                return HR_EDATA;
            }
        }
        while (at < end && !separates(*at, separator)) *to++ = *at++;
        cell->end = (uint32_t)(to - text);
        if (at == end) return HR_OK;
    }
}

hr_status hr_csv_split(hr_csv_row *row, const hr_scan *scan, hr_csv_dialect dialect, hr_bytes line,
                       size_t most, hr_error *err)
{
    if (line.size >= UINT32_MAX) return hr_fail(err, HR_EDATA, "the row is longer than 4 GiB");
    bool spaces = dialect.separator == ' ', quoted;
    size_t room = spaces ? line.size / 2 + 1 : HR_MIN(most, line.size);
    row->cells = hr_buf_room(&row->spans, (room + HR_SPAN_SLACK) * sizeof(hr_span));
    if (!row->cells) return hr_no_memory(err);
    row->text = line.data;
    if (spaces) {
        row->count = scan->words(line, row->cells);
        quoted = memchr(line.data, '"', line.size);
    } else {
        row->count = scan->cells(line, dialect.separator, row->cells, most, &quoted);
    }
    if (quoted && dialect.quotes) return split_quoted(row, dialect, line, most, err);
    if (row->count > most) { /* kernels differ in where they stop */
        row->count = most + 1;
        row->cells[most].end = (uint32_t)line.size;
    }
    for (hr_span *cell = row->cells; dialect.padded && cell < row->cells + row->count; cell++)
        while (cell->begin < cell->end && hr_is_cell_padding(line.data[cell->begin], 0))
            cell->begin++;
    return HR_OK;
}

void hr_csv_row_free(hr_csv_row *row)
{
    hr_buf_free(&row->spans);
    hr_buf_free(&row->unquoted);
}

hr_bytes hr_csv_trim(hr_bytes cell)
{
    for (;;) {
        cell = hr_trim(cell);
        if (cell.size < 2) return cell;
        if (memcmp(cell.data, "\xC2\xA0", 2) == 0)
            cell.data += 2;
        else if (memcmp(cell.data + cell.size - 2, "\xC2\xA0", 2) != 0)
            return cell;
        cell.size -= 2;
    }
}

size_t hr_csv_filled(const hr_csv_row *row, uint8_t separator)
{
    for (size_t count = row->count; count; count--) {
        hr_bytes cell = hr_csv_trim(hr_csv_cell(row, count - 1));
        for (size_t i = 0; i < cell.size; i++)
            if (cell.data[i] != separator && !hr_is_space(cell.data[i])) return count;
    }
    return 0;
}

bool hr_csv_is_missing(hr_bytes cell)
{
    static const char *const marks[] = {"",    "na",   "n/a",  "#n/a", "<na>",
                                        "nan", "null", "none", "?",    "\\n"};
    for (size_t i = 0; cell.size <= 4 && i < HR_COUNT(marks); i++)
        if (hr_bytes_alike(cell, hr_text_bytes(marks[i]))) return true;
    return false;
}

static bool is_digit(uint8_t byte)
{
    return (uint8_t)(byte - '0') <= 9;
}

/* The size of the thousands separator at `at`. A space also stands for the no-break ones. */
static size_t separator_size(hr_bytes cell, size_t at, uint8_t thousands)
{
    hr_bytes rest = {cell.data + at, cell.size - at};
    if (cell.data[at] == thousands) return 1;
    if (thousands != ' ') return 0;
    if (hr_starts_with(rest, "\xC2\xA0", 2)) return 2;
    return hr_starts_with(rest, "\xE2\x80\xAF", 3) ? 3 : 0;
}

static hr_number_result read_grouped(hr_bytes cell, hr_csv_dialect dialect, hr_dtype dtype,
                                     void *output)
{
    enum { LONGEST = 64 };
    uint8_t plain[LONGEST + HR_PAD] = {0};
    size_t size = 0, digits = 0; /* since the last separator */
    bool grouped = false, whole = true;
    if (cell.size > LONGEST) return HR_NUMBER_INVALID;
    for (size_t at = 0; at < cell.size;) {
        size_t gap = whole ? separator_size(cell, at, dialect.thousands) : 0;
        if (gap && (grouped ? digits != 3 : digits - 1 >= 3 || plain[size - digits] == '0'))
            return HR_NUMBER_INVALID;
        if (gap) {
            at += gap;
            digits = 0;
            grouped = true;
            continue;
        }
        whole = whole && cell.data[at] != dialect.point;
        digits += whole && is_digit(cell.data[at]);
        plain[size++] = cell.data[at++];
    }
    if (!grouped || digits != 3) return HR_NUMBER_INVALID;
    return hr_read_number((hr_bytes){plain, size}, dialect.point, dtype, output);
}

hr_number_result hr_csv_number(hr_bytes cell, hr_csv_dialect dialect, hr_dtype dtype, void *output)
{
    hr_number_result result = hr_read_number(cell, dialect.point, dtype, output);
    if (result != HR_NUMBER_INVALID) return result;
    static const uint8_t digits[2 + HR_PAD] = "01";
    bool truth = hr_bytes_alike(cell, hr_text_bytes("true"));
    if (truth || hr_bytes_alike(cell, hr_text_bytes("false")))
        return hr_read_number((hr_bytes){digits + truth, 1}, '.', dtype, output);
    return dialect.thousands ? read_grouped(cell, dialect, dtype, output) : result;
}
