/* Sniffing the headers of data frames: pandas numbers the columns that have no names, and R gives
 * the column of row names no cell in the header. */
#include "core/base/number.h"
#include "parsers/table/csv/sniff.h"

/* Frozen: which row is a table's header depends on these. Above so many rows of fractions, whole
 * numbers are no data; and so many that count from 0 are none above other whole numbers. */
enum { ENOUGH_ROWS = 8, LONG_RUN = 4 };

static bool holds(const hr_preview *preview, size_t row, size_t column, int64_t *number)
{
    hr_bytes cell = hr_preview_cell(preview, row, column);
    return hr_parse_int64((const char *)cell.data, cell.size, number);
}

bool hr_csv_counts_rows(const hr_preview *preview, size_t first)
{
    int64_t last = 0, number;
    for (size_t row = first; row < hr_preview_count(preview); row++, last = number)
        if (!holds(preview, row, 0, &number) || number < 0 || (row > first && number != last + 1))
            return false;
    return true;
}

typedef struct run {
    size_t first, count;
} run;

/* The cells 0, 1, 2 and so on, if the row's others are names, or empty before them. */
static run find_run(const hr_csv_sniffed *table, size_t row)
{
    run found = {0};
    for (size_t column = 0; column < table->width; column++) {
        hr_bytes cell = hr_preview_cell(&table->preview, row, column);
        if (hr_cell_kind_of(cell) == HR_CELL_TEXT || (!cell.size && !found.count)) continue;
        int64_t number;
        if (!found.count) found.first = column;
        if (!holds(&table->preview, row, column, &number) || number != (int64_t)found.count ||
            column != found.first + found.count)
            return (run){0};
        found.count++;
    }
    return found;
}

/* Files that were joined have their header again. */
static bool repeats(const hr_preview *preview, size_t row, size_t below)
{
    const hr_preview_row *of = hr_preview_at(preview, row), *other = hr_preview_at(preview, below);
    if (of->end - of->begin != other->end - other->begin) return false;
    size_t column = 0;
    while (column < of->count && hr_bytes_equal(hr_preview_cell(preview, row, column),
                                                hr_preview_cell(preview, below, column)))
        column++;
    return column == of->count;
}

/* Whether a column has values below that row, but no whole number. */
static bool lacks_whole_numbers(const hr_preview *preview, size_t row, size_t column)
{
    bool has_values = false;
    int64_t ignored;
    for (size_t below = row + 1; below < hr_preview_count(preview); below++) {
        if (!holds(preview, below, column, &ignored))
            has_values |= !hr_csv_is_missing(hr_preview_cell(preview, below, column));
        else if (!repeats(preview, row, below))
            return false;
    }
    return has_values;
}

static bool stands_out(const hr_preview *preview, size_t row, run numbers)
{
    for (size_t column = numbers.first; column < numbers.first + numbers.count; column++)
        if (lacks_whole_numbers(preview, row, column)) return true;
    return false;
}

/* Whether a row below counts up in those columns too. */
static bool has_like(const hr_preview *preview, size_t row, run numbers)
{
    for (size_t below = row + 1; below < hr_preview_count(preview); below++) {
        int64_t first = 0, number;
        size_t i = 0;
        for (; i < numbers.count && holds(preview, below, numbers.first + i, &number); i++) {
            if (!i) first = number;
            if ((uint64_t)number - (uint64_t)first != i) break;
        }
        if (i == numbers.count) return true;
    }
    return false;
}

/* Whether a cell beside the run recurs below it, as a label does. */
static bool has_data_beside(const hr_csv_sniffed *table, size_t row, run numbers)
{
    for (size_t column = 0; column < table->width; column++) {
        if (column - numbers.first < numbers.count) continue;
        if (hr_preview_recurs(&table->preview, row, column)) return true;
    }
    return false;
}

hr_csv_numbering hr_csv_judge_numbers(const hr_csv_hints *hints, const hr_csv_sniffed *table,
                                      size_t row)
{
    const hr_preview *preview = &table->preview;
    size_t rows_below = hr_preview_count(preview) - row - 1;
    run numbers = find_run(table, row);
    if (!numbers.count || has_data_beside(table, row, numbers)) return HR_CSV_NOT_NUMBERED;
    if (hints->numbering && numbers.count > 1) return hints->numbering;
    if (rows_below < 2)
        return numbers.count > 2 && !has_like(preview, row, numbers) ? HR_CSV_PERHAPS_NUMBERED
                                                                     : HR_CSV_NOT_NUMBERED;
    bool has_index = !hr_preview_cell(preview, row, 0).size && hr_csv_counts_rows(preview, row + 1);
    if (has_index) return HR_CSV_NUMBERED;
    bool is_alone = numbers.count == table->width;
    if (stands_out(preview, row, numbers)) {
        if (numbers.count == 1) return is_alone ? HR_CSV_PERHAPS_NUMBERED : HR_CSV_NOT_NUMBERED;
        return numbers.count > 2 && rows_below >= ENOUGH_ROWS ? HR_CSV_NUMBERED
                                                              : HR_CSV_LIKELY_NUMBERED;
    }
    if (numbers.count == 1 || has_like(preview, row, numbers)) return HR_CSV_NOT_NUMBERED;
    if (numbers.count >= LONG_RUN) return HR_CSV_LIKELY_NUMBERED;
    return is_alone || numbers.count > 2 ? HR_CSV_PERHAPS_NUMBERED : HR_CSV_NOT_NUMBERED;
}

bool hr_csv_is_short_header(const hr_csv_sniffed *table, hr_head head, size_t row, bool is_named)
{
    const hr_preview *preview = &table->preview;
    const hr_preview_row *of = hr_preview_at(preview, row);
    if (of->count + 1 != table->width || hr_starts_with(hr_preview_cell(preview, row, 0), "#", 1))
        return false;
    if (is_named) return true;
    for (size_t column = 0; column < of->count; column++)
        if (hr_cell_kind_of(hr_preview_cell(preview, row, column)) != HR_CELL_TEXT) return false;
    /* A lone piece of text is a title, unless it and the row names are in quotes, as R has them. */
    return of->count > 1 ||
           (head.text.data[of->begin] == '"' && head.text.data[of[1].begin] == '"');
}
