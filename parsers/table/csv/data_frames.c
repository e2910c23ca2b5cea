/* Sniffing the headers of data frames: pandas numbers the columns that have no names, and R gives
 * the column of row names no cell in the header. */
#include "core/base/number.h"
#include "parsers/table/csv/sniff.h"

/* Frozen: which row is a table's header depends on these. Whole numbers that count from 0 are no
 * data above so many rows of fractions, in so many columns. */
enum { ENOUGH_ROWS = 8, ENOUGH_COLUMNS = 3 };
/* So many columns are searched for numbers that do not count from 0. */
enum { SEARCHED_COLUMNS = 64 };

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

/* How many of the run's columns lack whole numbers below it, up to ENOUGH_COLUMNS. */
static size_t count_unlike(const hr_preview *preview, size_t row, run numbers)
{
    size_t unlike = 0;
    for (size_t i = 0; i < numbers.count && unlike < ENOUGH_COLUMNS; i++)
        unlike += lacks_whole_numbers(preview, row, numbers.first + i);
    return unlike;
}

/* Whether column 0 goes on from that row in order, as in a list of a graph's edges. */
static bool starts_sorted_column(const hr_preview *preview, size_t row)
{
    int64_t last = 0, number;
    for (size_t below = row + 1; below < hr_preview_count(preview); below++, last = number)
        if (!holds(preview, below, 0, &number) || number < last) return false;
    return hr_preview_recurs(preview, row, 0);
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

static hr_csv_numbering judge_run(const hr_csv_hints *hints, const hr_csv_sniffed *table,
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
    size_t unlike = count_unlike(preview, row, numbers);
    if (unlike == ENOUGH_COLUMNS && rows_below >= ENOUGH_ROWS) return HR_CSV_NUMBERED;
    if (unlike && numbers.count > 1) return HR_CSV_LIKELY_NUMBERED;
    if (unlike) return is_alone ? HR_CSV_PERHAPS_NUMBERED : HR_CSV_NOT_NUMBERED;
    if (numbers.count == 1 || has_like(preview, row, numbers)) return HR_CSV_NOT_NUMBERED;
    bool may = numbers.count > 2 || (is_alone && !starts_sorted_column(preview, row));
    return may ? HR_CSV_PERHAPS_NUMBERED : HR_CSV_NOT_NUMBERED;
}

static bool is_among(int64_t number, const int64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (numbers[i] == number) return true;
    return false;
}

/* Whether it may number columns that were dropped, moved or counted from 1: its numbers are whole
 * and all differ. The less order they have, the more of them must be unlike the cells below. */
static bool may_number_columns(const hr_csv_sniffed *table, size_t row)
{
    const hr_preview *preview = &table->preview;
    if (hr_preview_count(preview) - row - 1 < 2) return false;
    int64_t numbers[SEARCHED_COLUMNS];
    size_t count = 0, unlike = 0;
    bool ascend = true, count_up = true;
    for (size_t column = 0; column < HR_MIN(table->width, SEARCHED_COLUMNS); column++) {
        hr_bytes cell = hr_preview_cell(preview, row, column);
        if (hr_cell_kind_of(cell) == HR_CELL_TEXT || (!cell.size && !count)) {
            if (hr_preview_recurs(preview, row, column)) return false;
            continue;
        }
        int64_t number;
        if (!holds(preview, row, column, &number) || number < 0) return false;
        if (is_among(number, numbers, count)) return false;
        ascend &= !count || number > numbers[count - 1];
        count_up &= !count || number - 1 == numbers[count - 1];
        numbers[count++] = number;
        unlike += lacks_whole_numbers(preview, row, column);
    }
    if (count < HR_MIN(table->width, 2)) return false;
    if (!hr_preview_cell(preview, row, 0).size && hr_csv_counts_rows(preview, row + 1)) return true;
    return unlike >= 3u - ascend - count_up;
}

hr_csv_numbering hr_csv_judge_numbers(const hr_csv_hints *hints, const hr_csv_sniffed *table,
                                      size_t row)
{
    hr_csv_numbering numbering = judge_run(hints, table, row);
    return !numbering && may_number_columns(table, row) ? HR_CSV_PERHAPS_NUMBERED : numbering;
}

bool hr_csv_has_quotes_of_r(const hr_preview *preview, hr_head head, size_t row)
{
    const hr_preview_row *of = hr_preview_at(preview, row);
    return head.text.data[of->begin] == '"' && head.text.data[of[1].begin] == '"';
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
    /* A lone piece of text is otherwise a title. */
    return of->count > 1 || hr_csv_has_quotes_of_r(preview, head, row);
}
