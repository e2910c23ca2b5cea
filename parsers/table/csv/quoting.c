/* Sniffing whether quotes enclose cells, and what escapes a quote. */
#include "parsers/table/csv/sniff.h"

/* What a whole head shows, if quotes enclose its cells. */
typedef struct trial {
    size_t broken;
    size_t merged_line; /* of the first row that is several whole rows without quotes, or 0 */
    hr_preview_marks marks;
} trial;

bool hr_csv_merges_rows(hr_bytes row, uint8_t separator, size_t width)
{
    if (width < 2 || !memchr(row.data, '\n', row.size)) return false;
    size_t cells = 1;
    for (size_t i = 0; i < row.size; i++) {
        cells += row.data[i] == separator;
        if (row.data[i] != '\n') continue;
        if (cells != width) return false;
        cells = 1;
    }
    return cells == width;
}

static hr_status try_quotes(const hr_csv_hints *hints, hr_head head, hr_csv_sniffed *table,
                            trial *found, hr_error *err)
{
    const hr_preview *preview = &table->preview;
    hr_status status = hr_preview_read(&table->preview, head, table->start, table->dialect,
                                       hints->comment, SIZE_MAX, err);
    *found = (trial){.broken = preview->broken, .marks = preview->marks};
    if (hints->uncorrected) return status;
    for (size_t i = 0; !status && !found->merged_line && i < hr_preview_count(preview); i++) {
        const hr_preview_row *row = hr_preview_at(preview, i);
        hr_bytes text = {head.text.data + row->begin, row->end - row->begin};
        if (hr_csv_merges_rows(text, table->dialect.separator, row->count))
            found->merged_line = row->line;
    }
    return status;
}

/* Takes backslashes for escapes if fewer rows are broken that way. */
static hr_status try_backslashes(const hr_csv_hints *hints, hr_head head, hr_csv_sniffed *table,
                                 trial *found, hr_error *err)
{
    hr_csv_dialect doubling = table->dialect;
    trial escaped;
    table->dialect.escapes = HR_ESCAPES_QUOTED;
    /* Tabs were found with no regard to quotes. */
    hr_status status =
        doubling.separator == '\t' ? HR_OK : hr_csv_find_separator(hints, head, table, err);
    if (!status) status = try_quotes(hints, head, table, &escaped, err);
    if (status) return status;
    /* Where most rows are broken, another separator has won, which cuts through their quotes. */
    bool mends_cells = table->dialect.separator != doubling.separator && !escaped.broken &&
                       !escaped.marks.escaped_quote;
    if (escaped.broken >= found->broken && !mends_cells) {
        table->dialect = doubling;
        return HR_OK;
    }
    *found = escaped;
    /* Spark and R put quotes around each cell that has one. */
    if (escaped.marks.escaped_quote) table->dialect.escapes = HR_ESCAPES_ALL;
    return HR_OK;
}

/* Most programs that write tabs know no quoting. One broken quote in the head shows that. Quotes
 * that enclose whole rows may be a cell of several lines, unless another cell has a bare one. */
static void judge_tabs(const trial *found, hr_csv_sniffed *table)
{
    bool are_stray = !found->broken && found->merged_line && found->marks.bare_quote;
    table->dialect.quotes = !found->broken && !are_stray;
    table->doubts.merged_line = are_stray ? found->merged_line : 0;
    table->doubts.stray_quotes = table->dialect.quotes && found->marks.quoted_cell &&
                                 found->marks.bare_quote && !table->dialect.escapes;
}

hr_status hr_csv_find_quoting(const hr_csv_hints *hints, hr_head head, hr_csv_sniffed *table,
                              hr_error *err)
{
    hr_csv_dialect *dialect = &table->dialect;
    bool may_escape = !hints->escapes && !hints->uncorrected && head.text.size &&
                      memmem(head.text.data, head.text.size, "\\\"", 2);
    if (!dialect->quotes || (!may_escape && (dialect->separator != '\t' || hints->quotes)))
        return HR_OK;
    trial found;
    hr_status status = try_quotes(hints, head, table, &found, err);
    if (!status && may_escape && (found.broken || found.marks.escaped_quote))
        status = try_backslashes(hints, head, table, &found, err);
    if (status) return status;
    bool has_tabs = dialect->separator == '\t';
    if (has_tabs && !hints->quotes && !dialect->escapes) judge_tabs(&found, table);
    if (!may_escape) return HR_OK;
    if (dialect->escapes && has_tabs && !hints->quotes && found.broken) {
        dialect->escapes = HR_ESCAPES_NONE;
        dialect->quotes = false;
    } else if (dialect->escapes) {
        /* Between tabs, a cell may as well be a string of JSON. */
        table->doubts.escapes =
            has_tabs || (dialect->escapes == HR_ESCAPES_QUOTED && found.marks.two_backslashes);
    } else {
        table->doubts.escapes = dialect->quotes && found.marks.escaped_quote;
    }
    return HR_OK;
}
