#include "parsers/table/csv/row.h"

static hr_status refuse_cell(const hr_cell *cell, hr_csv_dialect dialect, const uint8_t *end,
                             size_t column, hr_error *err)
{
    hr_bytes rest = {cell->content.data - 1, (size_t)(end - cell->content.data) + 1};
    hr_error_set(err, HR_EDATA, "column %zu: %s %s; ", column, hr_quote(rest.data, rest.size).text,
                 cell->form == HR_CELL_UNCLOSED ? "lacks a closing quote"
                                                : "goes on after its closing quote");
    if (memmem(rest.data, rest.size, "\\\"", 2))
        hr_error_append(err, "if a backslash escapes %s quote, give escapes=%s; ",
                        dialect.escapes ? "no" : "a", dialect.escapes ? "none" : "quoted");
    hr_error_append(err, "if quotes are ordinary characters, give quotes=false");
    return HR_EDATA;
}

/* The cells lie in a copy of the line, in which they can be unescaped. */
static hr_status split_quoted(hr_csv_row *row, hr_csv_dialect dialect, hr_bytes line, size_t most,
                              hr_error *err)
{
    hr_cell_rules rules = {dialect.separator, 0, hr_blanks_but(dialect.separator)};
    bool keeps_padding = !dialect.padded;
    if (dialect.separator == ' ') {
        rules = (hr_cell_rules){' ', HR_WHITE_SPACE, HR_WHITE_SPACE};
        keeps_padding = false;
        line = hr_trim(line);
    }
    uint8_t *copy = hr_buf_room(&row->unquoted, line.size);
    if (!copy) return hr_no_memory(err);
    row->text = memcpy(copy, line.data, line.size);
    const uint8_t *at = line.data, *end = at + line.size;
    for (size_t column = 0; column < most; column++) {
        hr_cell cell = dialect.escapes ? hr_escaped_cell_at(&rules, dialect.escapes, at, end,
                                                            copy + (at - line.data))
                                       : hr_cell_at(&rules, at, end);
        if (cell.form == HR_CELL_UNCLOSED || cell.form == HR_CELL_OVERRUN)
            return refuse_cell(&cell, dialect, end, column, err);
        uint32_t begin = (uint32_t)(cell.content.data - line.data);
        row->cells[column] = (hr_span){begin, begin + (uint32_t)(cell.content.size - cell.doubled)};
        if (cell.doubled && !dialect.escapes) hr_cell_unescape(cell.content, copy + begin);
        if (cell.form == HR_CELL_BARE && keeps_padding)
            row->cells[column].begin = (uint32_t)(at - line.data);
        if (cell.next == end) {
            row->count = column + 1;
            return HR_OK;
        }
        at = cell.next + 1;
    }
    if (!keeps_padding) at = hr_skip_padding(&rules, at, end);
    row->cells[most] = (hr_span){(uint32_t)(at - line.data), (uint32_t)line.size};
    row->count = most + 1;
    return HR_OK;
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
    if (dialect.escapes == HR_ESCAPES_ALL && memchr(line.data, '\\', line.size)) quoted = true;
    if (quoted && dialect.quotes) return split_quoted(row, dialect, line, most, err);
    if (row->count > most) { /* kernels differ in where they stop */
        row->count = most + 1;
        row->cells[most].end = (uint32_t)line.size;
    }
    for (hr_span *cell = row->cells; dialect.padded && cell < row->cells + row->count; cell++)
        while (cell->begin < cell->end && hr_byte_in(HR_BLANKS, line.data[cell->begin]))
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
