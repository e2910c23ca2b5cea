/* Sniffing the titles and the header. */
#include "parsers/table/csv/sniff.h"

#include "core/base/number.h"

/* Frozen: which row is a table's header depends on these. It is looked for among so many rows, and
 * whole numbers in this range may be years that name columns. */
enum { MOST_TITLES = 50, FIRST_YEAR = 1900, LAST_YEAR = 2100 };

typedef enum verdict { DATA, HEADER, UNCLEAR } verdict;

static size_t count_filled(const hr_preview *preview, size_t row)
{
    size_t filled = 0;
    for (size_t column = 0; column < hr_preview_at(preview, row)->filled; column++)
        filled += hr_preview_cell(preview, row, column).size > 0;
    return filled;
}

static bool has_name(const hr_csv_hints *hints, const hr_preview *preview, size_t row)
{
    for (size_t i = 0; i < hints->names.count; i++) {
        hr_bytes name = hr_text_bytes(hints->names.items[i]);
        for (size_t column = 0; column < hr_preview_at(preview, row)->count; column++)
            if (hr_bytes_alike(hr_preview_cell(preview, row, column), name)) return true;
    }
    return false;
}

static bool read_whole(hr_bytes cell, int64_t *number)
{
    return hr_parse_int64((const char *)cell.data, cell.size, number);
}

/* Whether it ends in years, or in the 0, 1, 2 that pandas writes, above numbers of another sort. */
static bool looks_numbered(const hr_csv_sniffed *table, size_t row)
{
    const hr_preview *preview = &table->preview;
    int64_t least = 0, number;
    size_t run = 0, fractions = 0, years = 0;
    if (row + 1 == hr_preview_count(preview)) return false;
    for (; run < table->width; run++, least = number) {
        size_t column = table->width - 1 - run;
        if (!read_whole(hr_preview_cell(preview, row, column), &number)) break;
        if (number < 0 || (run && number != least - 1)) break;
        int64_t below;
        bool whole = read_whole(hr_preview_cell(preview, row + 1, column), &below);
        fractions += !whole;
        years += whole && below >= FIRST_YEAR && below <= LAST_YEAR;
    }
    if (run < 2) return false;
    if (least == 0) return run + 1 >= table->width && fractions == run && table->width > 2;
    return least >= FIRST_YEAR && least <= LAST_YEAR && !years;
}

/* A header has text where the rows below it have numbers. */
static verdict judge(const hr_csv_sniffed *table, size_t row)
{
    const hr_preview *preview = &table->preview;
    size_t above_numbers[3] = {0}, numbers = 0;
    bool repeated = false;
    for (size_t column = 0; column < table->width; column++) {
        hr_cell_kind own = hr_cell_kind_of(hr_preview_cell(preview, row, column));
        numbers += own == HR_CELL_NUMBER;
        if (hr_column_kind(preview, row + 1, column) == HR_CELL_NUMBER)
            above_numbers[own]++;
        else
            repeated = repeated || hr_preview_recurs(preview, row, column);
    }
    if (above_numbers[HR_CELL_TEXT]) return above_numbers[HR_CELL_NUMBER] ? UNCLEAR : HEADER;
    if (numbers) return looks_numbered(table, row) ? UNCLEAR : DATA;
    return above_numbers[HR_CELL_MISSING] || repeated ? DATA : UNCLEAR;
}

static bool has_full_width(const hr_csv_sniffed *table, size_t row)
{
    const hr_preview_row *of = hr_preview_at(&table->preview, row);
    if (of->count >= table->width) return of->filled <= table->width;
    /* The rows below it may end in a separator that it lacks. */
    for (size_t below = row + 1; below < hr_preview_count(&table->preview); below++)
        if (hr_preview_at(&table->preview, below)->filled > of->count) return false;
    return true;
}

/* A lone piece of text, or a comment. */
static bool is_remark(const hr_preview *preview, size_t row)
{
    hr_bytes cell = hr_preview_cell(preview, row, 0);
    return hr_starts_with(cell, "#", 1) ||
           (count_filled(preview, row) == 1 && hr_cell_kind_of(cell) == HR_CELL_TEXT);
}

/* Whether a row of full width may precede a header: a spreadsheet pads titles with empty cells. */
static bool may_be_title(const hr_csv_sniffed *table, size_t row, verdict own)
{
    const hr_preview *preview = &table->preview;
    bool has_text = false;
    for (size_t column = 0; column < table->width; column++)
        has_text |= hr_cell_kind_of(hr_preview_cell(preview, row, column)) == HR_CELL_TEXT;
    size_t filled = count_filled(preview, row);
    return has_text && (own != DATA) + (filled < table->width) + (filled <= 2) >= 2;
}

/* The fullest row that can be the header, below nothing but titles; or SIZE_MAX. */
static size_t find_header(const hr_csv_hints *hints, const hr_csv_sniffed *table)
{
    const hr_preview *preview = &table->preview;
    size_t found = SIZE_MAX, most = 0, rows = hints->skip < 0 ? MOST_TITLES : 1;
    for (size_t row = 0; row < HR_MIN(hr_preview_count(preview), rows); row++) {
        if (!has_full_width(table, row)) continue;
        if (has_name(hints, preview, row)) return row;
        verdict own = judge(table, row);
        if (own == HEADER && count_filled(preview, row) > most) {
            found = row;
            most = count_filled(preview, row);
        }
        if (!may_be_title(table, row, own)) break;
    }
    return found;
}

static hr_status refuse_row(const hr_csv_sniffed *table, hr_head head, size_t row, const char *why,
                            hr_error *err)
{
    const hr_preview_row *of = hr_preview_at(&table->preview, row);
    return hr_fail(err, HR_EDATA, "line %zu: %s %s", of->line,
                   hr_quote(head.text.data + of->begin, of->end - of->begin).text, why);
}

/* As one column with a name and decimal commas would look. */
static bool may_be_decimals(const hr_csv_sniffed *table, size_t first)
{
    bool may = table->dialect.separator == ',' && table->width == 2;
    int64_t ignored;
    for (size_t row = first; may && row < hr_preview_count(&table->preview); row++)
        may = read_whole(hr_preview_cell(&table->preview, row, 0), &ignored);
    return may;
}

/* Whether a cell is not of the kind of those below it. */
static bool differs_in_kind(const hr_csv_sniffed *table, size_t row)
{
    const hr_preview *preview = &table->preview;
    for (size_t column = 0; column < table->width; column++)
        if (hr_cell_kind_of(hr_preview_cell(preview, row, column)) !=
            hr_column_kind(preview, row + 1, column))
            return true;
    return false;
}

/* For a table in which no header stands out. Sets `first` to its first row, header or not. */
static hr_status settle_first_row(const hr_csv_hints *hints, hr_head head, hr_csv_sniffed *table,
                                  hr_error *err)
{
    const hr_preview *preview = &table->preview;
    size_t row = 0;
    while (hints->skip < 0 && row + 1 < hr_preview_count(preview) && !has_full_width(table, row) &&
           (is_remark(preview, row) || hints->header == HR_CSV_YES))
        row++;
    table->first = row;
    table->has_header = hints->header == HR_CSV_YES;
    if (row && !hints->separator && !table->has_header && may_be_decimals(table, row))
        return refuse_row(table, head, row,
                          "may be one number or two; give decimal=comma or separator=comma", err);
    if (hints->header || !has_full_width(table, row)) return HR_OK;
    verdict own = judge(table, row);
    hr_csv_numbering numbering =
        hints->uncorrected ? HR_CSV_NOT_NUMBERED : hr_csv_judge_numbers(hints, table, row);
    bool stays_data = hints->keeps_all_rows || (own == DATA && !hints->numbering);
    if (numbering == HR_CSV_LIKELY_NUMBERED && stays_data) numbering = HR_CSV_PERHAPS_NUMBERED;
    table->numbering = numbering;
    table->has_header = numbering >= HR_CSV_LIKELY_NUMBERED;
    /* A table of nothing but fractions may start so too, if it was written with %g. */
    bool is_sure = numbering == HR_CSV_NUMBERED &&
                   (own == DATA || hints->numbering || differs_in_kind(table, row));
    if (numbering && !is_sure) table->doubts.numbered_line = hr_preview_at(preview, row)->line;
    if (table->has_header || own == DATA) return HR_OK;
    return refuse_row(table, head, row, "may be a header or data; give header=true or header=false",
                      err);
}

/* The row above the first of data, if it lacks a cell for the row names; or SIZE_MAX. */
static size_t find_short_header(const hr_csv_hints *hints, hr_head head,
                                const hr_csv_sniffed *table)
{
    const hr_preview *preview = &table->preview;
    size_t row = 0, rows = HR_MIN(hr_preview_count(preview), hints->skip < 0 ? MOST_TITLES : 2);
    while (row < rows && hr_preview_at(preview, row)->count != table->width) row++;
    if (!row || row == rows || has_full_width(table, row - 1) || has_name(hints, preview, row))
        return SIZE_MAX;
    bool is_short = hr_csv_is_short_header(table, head, row - 1, has_name(hints, preview, row - 1));
    for (size_t above = 0; is_short && above < row - 1; above++)
        is_short = is_remark(preview, above);
    return is_short && judge(table, row) == DATA ? row - 1 : SIZE_MAX;
}

static hr_status find_rows(const hr_csv_hints *hints, hr_head head, hr_csv_sniffed *table,
                           hr_error *err)
{
    const hr_preview *preview = &table->preview;
    table->first = hints->header == HR_CSV_NO ? SIZE_MAX : find_header(hints, table);
    if (table->first == SIZE_MAX && hints->header != HR_CSV_NO && !hints->uncorrected) {
        table->first = find_short_header(hints, head, table);
        table->has_row_names = table->first != SIZE_MAX;
        if (table->has_row_names && !hints->header &&
            !hr_csv_has_quotes_of_r(preview, head, table->first))
            table->doubts.short_line = hr_preview_at(preview, table->first)->line;
    }
    table->has_header = table->first != SIZE_MAX;
    hr_status status = table->has_header ? HR_OK : settle_first_row(hints, head, table, err);
    if (status) return status;
    if (table->has_header)
        table->width = hr_preview_at(preview, table->first)->count + table->has_row_names;
    table->first += table->has_header;
    if (table->first) table->start = hr_preview_at(preview, table->first - 1)->next;

    /* Separators at the end of every row make no columns. */
    size_t filled = 0;
    for (size_t row = table->first - table->has_header; row < hr_preview_count(preview); row++)
        filled = HR_MAX(filled, hr_preview_at(preview, row)->filled);
    table->width = HR_MIN(table->width, filled);
    return HR_OK;
}

hr_status hr_csv_sniff(const hr_csv_hints *hints, hr_head head, hr_csv_sniffed *table,
                       hr_error *err)
{
    hr_bytes text = head.text;
    hr_row_rules lines = {.keeps_returns = head.keeps_returns};
    for (int64_t line = 0; line < hints->skip && table->start < text.size; line++) {
        const uint8_t *end =
            hr_row_end(text.data + table->start, text.data + text.size, lines, true);
        table->start = hr_next_line(text, (size_t)(end - text.data));
    }
    hr_status status = hr_csv_find_dialect(hints, head, table, err);
    if (status || table->needs_longer_head) return status;
    if (table->width > HR_CSV_MAX_COLUMNS)
        return hr_fail(err, HR_EDATA, "the table has more than %d columns", HR_CSV_MAX_COLUMNS);
    if (!table->width && (table->preview.broken || !head.is_whole))
        return hr_fail(
            err, HR_EDATA,
            table->preview.broken
                ? "no row has valid quotes; if they are ordinary characters, give quotes=false"
                : "no row ends within max_record_bytes");
    if (!table->width) return HR_OK;
    status = find_rows(hints, head, table, err);
    return status ? status : hr_csv_find_point(hints, table, err);
}
