#include "parsers/table/csv/preview.h"

#include "io/text/utf8.h"

static void find_marks(hr_preview_marks *marks, hr_bytes line, hr_span span)
{
    if (span.begin && line.data[span.begin - 1] == '"') {
        marks->quoted_cell = true;
        return;
    }
    hr_bytes cell = hr_span_bytes(line.data, span);
    const uint8_t *quote = memchr(cell.data, '"', cell.size);
    bool is_escaped = quote && quote > cell.data && quote[-1] == '\\';
    marks->escaped_quote |= is_escaped;
    marks->bare_quote |= quote && !is_escaped;
    marks->two_backslashes |= memmem(cell.data, cell.size, "\\\\", 2) != NULL;
}

static hr_status add_row(hr_preview *preview, hr_preview_row row, hr_bytes line,
                         hr_csv_dialect dialect, hr_error *err)
{
    hr_csv_row *cut = &preview->scratch;
    hr_status status =
        hr_csv_split(cut, hr_scan_select(HR_CPU_C), dialect, line, HR_CSV_MAX_COLUMNS, err);
    preview->broken += status == HR_EDATA;
    if (status) return status == HR_EDATA ? HR_OK : status;
    preview->has_quotes |= cut->text != line.data;
    row.first_cell = HR_BUF_COUNT(preview->cells, hr_span);
    row.count = cut->count;
    row.filled = hr_csv_filled(cut, dialect.separator);
    if (!row.filled) return HR_OK;
    bool has_marks = cut->text != line.data || memchr(line.data, '\\', line.size);
    for (size_t i = 0; i < cut->count; i++) {
        if (has_marks) find_marks(&preview->marks, line, cut->cells[i]);
        hr_bytes cell = hr_csv_cell(cut, i);
        if (i && cell.size) preview->padding += *cell.data == ' ' ? 1 : -1;
        cell = hr_csv_trim(cell);
        hr_span span = {(uint32_t)preview->text.size, (uint32_t)(preview->text.size + cell.size)};
        if (!hr_buf_append(&preview->text, cell.data, cell.size) ||
            !hr_buf_append(&preview->cells, &span, sizeof span))
            return hr_no_memory(err);
    }
    return hr_buf_append(&preview->rows, &row, sizeof row) ? HR_OK : hr_no_memory(err);
}

hr_status hr_preview_read(hr_preview *preview, hr_head head, size_t start, hr_csv_dialect dialect,
                          const char *comment, size_t most, hr_error *err)
{
    preview->rows.size = 0;
    preview->cells.size = 0;
    preview->text.size = 0;
    preview->broken = 0;
    preview->padding = 0;
    preview->has_quotes = false;
    preview->marks = (hr_preview_marks){0};
    hr_row_rules rules = {dialect.quotes ? dialect.separator : 0, dialect.escapes,
                          head.keeps_returns};
    hr_bytes text = head.text;
    hr_preview_row row = {.next = start, .line = 1};
    hr_status status = HR_OK;
    while (!status && row.next < text.size && hr_preview_count(preview) < most) {
        row.line += hr_count_lines((hr_bytes){text.data + row.begin, row.next - row.begin},
                                   head.keeps_returns);
        row.begin = row.next;
        const uint8_t *end =
            hr_row_end(text.data + row.begin, text.data + text.size, rules, head.is_whole);
        if (!end || (end + 1 == text.data + text.size && *end == '\r' && !head.is_whole)) break;
        row.end = (size_t)(end - text.data);
        row.next = hr_next_line(text, row.end);
        hr_bytes line =
            hr_utf8_without_mark((hr_bytes){text.data + row.begin, row.end - row.begin});
        if (!comment || !hr_starts_with(line, comment, strlen(comment)))
            status = add_row(preview, row, line, dialect, err);
    }
    return status;
}

void hr_preview_free(hr_preview *preview)
{
    hr_buf_free(&preview->rows);
    hr_buf_free(&preview->cells);
    hr_buf_free(&preview->text);
    hr_csv_row_free(&preview->scratch);
}

bool hr_preview_recurs(const hr_preview *preview, size_t row, size_t column)
{
    hr_bytes cell = hr_preview_cell(preview, row, column);
    for (size_t other = row + 1; cell.size && other < hr_preview_count(preview); other++)
        if (hr_bytes_equal(cell, hr_preview_cell(preview, other, column))) return true;
    return false;
}

hr_cell_kind hr_cell_kind_of(hr_bytes cell)
{
    static const hr_csv_dialect notations[] = {{.point = '.', .thousands = ','},
                                               {.point = ',', .thousands = '.'},
                                               {.point = ',', .thousands = ' '},
                                               {.point = '.', .thousands = ' '},
                                               {.point = '.', .thousands = '\''}};
    if (hr_csv_is_missing(cell)) return HR_CELL_MISSING;
    float ignored;
    for (size_t i = 0; i < HR_COUNT(notations); i++)
        if (hr_csv_number(cell, notations[i], HR_FLOAT32, &ignored) != HR_NUMBER_INVALID)
            return HR_CELL_NUMBER;
    return HR_CELL_TEXT;
}

hr_cell_kind hr_column_kind(const hr_preview *preview, size_t first, size_t column)
{
    size_t counts[3] = {0};
    for (size_t row = first; row < hr_preview_count(preview); row++)
        counts[hr_cell_kind_of(hr_preview_cell(preview, row, column))]++;
    if (counts[HR_CELL_TEXT] > counts[HR_CELL_NUMBER]) return HR_CELL_TEXT;
    return counts[HR_CELL_NUMBER] ? HR_CELL_NUMBER : HR_CELL_MISSING;
}
