/* Sniffing the separator and the decimal mark. */
#include "parsers/table/csv/sniff.h"

/* Frozen: how a table is read depends on the rows that are looked at. */
enum {
    TRIAL_ROWS = 60,    /* decide the separator */
    PREVIEW_ROWS = 200, /* decide the header, the kinds of the columns and the decimal mark */
    FEWEST_ROWS = 8     /* a head with fewer is too short */
};

/* The commonest number of cells in a row; a tie goes to the earlier row, unless that is a title. */
static size_t usual_width(const hr_preview *preview, size_t *agreeing)
{
    size_t width = 0, rows = hr_preview_count(preview);
    *agreeing = 0;
    for (size_t i = 0; i < rows && *agreeing < rows - i + 1; i++) {
        size_t count = hr_preview_at(preview, i)->count, same = 0;
        for (size_t k = i; k < rows; k++) same += hr_preview_at(preview, k)->count == count;
        if (same > *agreeing || (same == *agreeing && width == 1)) {
            *agreeing = same;
            width = count;
        }
    }
    return width;
}

/* Excel reads and writes such a first line. */
static uint8_t take_stated_separator(hr_bytes text, size_t *start)
{
    hr_bytes rest = {text.data + *start, text.size - *start};
    if (rest.size < 6 || !hr_starts_with(rest, "sep=", 4)) return 0;
    if (rest.data[5] != '\r' && rest.data[5] != '\n') return 0;
    *start = hr_next_line(text, *start + 5);
    return rest.data[4];
}

/* Of the separators that occur in at least half of the rows, the one on which most rows agree. In a
 * tie commas lose, as they may be decimal marks. Spaces are the last resort. */
static hr_status try_separators(const hr_csv_hints *hints, hr_head head, hr_csv_sniffed *table,
                                hr_error *err)
{
    static const uint8_t candidates[] = "\t;|, ";
    hr_preview *preview = &table->preview;
    size_t best = 0;
    table->dialect.separator =
        hints->decimal == HR_CSV_COMMA || hints->thousands == ',' ? ';' : ',';
    for (const uint8_t *next = candidates; *next && !(best && *next == ' '); next++) {
        hr_csv_dialect trial = table->dialect;
        trial.separator = *next;
        if (*next == '\t' && !hints->quotes && hints->escapes <= 1 + HR_ESCAPES_NONE)
            trial.quotes = false;
        hr_status status =
            hr_preview_read(preview, head, table->start, trial, hints->comment, TRIAL_ROWS, err);
        if (status) return status;
        size_t agreeing, split = 0, rows = hr_preview_count(preview);
        size_t width = usual_width(preview, &agreeing);
        for (size_t i = 0; i < rows; i++) split += hr_preview_at(preview, i)->count > 1;
        if (width < 2 || 2 * (*next == ' ' ? agreeing : split) < rows + preview->broken) continue;
        if (*next == ',' && hints->decimal == HR_CSV_COMMA && !preview->has_quotes) continue;
        if (*next == ' ' && hints->thousands == ' ') continue;
        if (agreeing > best) {
            best = agreeing;
            table->dialect.separator = *next;
        }
    }
    return HR_OK;
}

hr_status hr_csv_find_separator(const hr_csv_hints *hints, hr_head head, hr_csv_sniffed *table,
                                hr_error *err)
{
    if (!hints->separator) return try_separators(hints, head, table, err);
    table->dialect.separator = hints->separator;
    return HR_OK;
}

hr_status hr_csv_find_dialect(const hr_csv_hints *given, hr_head head, hr_csv_sniffed *table,
                              hr_error *err)
{
    hr_csv_dialect *dialect = &table->dialect;
    hr_preview *preview = &table->preview;
    hr_csv_hints hints = *given;
    uint8_t stated = take_stated_separator(head.text, &table->start);
    if (!hints.separator) hints.separator = stated;
    dialect->quotes = hints.quotes != HR_CSV_NO;
    if (hints.escapes) dialect->escapes = (uint8_t)(hints.escapes - 1);
    hr_status status = hr_csv_find_separator(&hints, head, table, err);
    if (!status) status = hr_csv_find_quoting(&hints, head, table, err);
    if (!status)
        status = hr_preview_read(preview, head, table->start, *dialect, hints.comment, PREVIEW_ROWS,
                                 err);
    if (status) return status;
    table->needs_longer_head = hr_preview_count(preview) < FEWEST_ROWS && !head.is_longest;
    size_t agreeing;
    table->width = usual_width(preview, &agreeing);
    dialect->padded = preview->padding > 0;
    return HR_OK;
}

/* What the numbers of a table say about one mark. */
typedef struct evidence {
    size_t decimal;   /* cells in which it can only be the decimal mark */
    size_t either;    /* cells in which it may also separate thousands */
    bool among_whole; /* one of those shares its column with a plain whole number */
    size_t row, column;
} evidence;

static void weigh_column(const hr_csv_sniffed *table, size_t column, uint8_t mark, evidence *about)
{
    hr_csv_dialect grouping = {.point = mark == ',' ? '.' : ',', .thousands = mark};
    bool has_whole = false, has_either = false;
    float ignored;
    for (size_t row = table->first; row < hr_preview_count(&table->preview); row++) {
        hr_bytes cell = hr_preview_cell(&table->preview, row, column);
        hr_csv_dialect plain = {.point = mark, .thousands = grouping.point};
        if (hr_csv_is_missing(cell) ||
            hr_csv_number(cell, plain, HR_FLOAT32, &ignored) == HR_NUMBER_INVALID)
            continue;
        if (!memchr(cell.data, mark, cell.size)) {
            has_whole = true;
        } else if (hr_csv_number(cell, grouping, HR_FLOAT32, &ignored) == HR_NUMBER_INVALID) {
            about->decimal++;
        } else {
            has_either = true;
            if (!about->either) {
                about->row = row;
                about->column = column;
            }
            about->either++;
        }
    }
    about->among_whole |= has_whole && has_either;
}

static hr_status refuse_mark(const hr_csv_sniffed *table, const evidence *about, char mark,
                             hr_error *err)
{
    hr_bytes cell = hr_preview_cell(&table->preview, about->row, about->column);
    return hr_fail(err, HR_EDATA,
                   "line %zu, column %zu: in %s, '%c' may mark decimals or thousands; give "
                   "decimal=%s or thousands=\"%c\"",
                   hr_preview_at(&table->preview, about->row)->line, about->column,
                   hr_quote(cell.data, cell.size).text, mark, mark == ',' ? "comma" : "point",
                   mark);
}

hr_status hr_csv_find_point(const hr_csv_hints *hints, hr_csv_sniffed *table, hr_error *err)
{
    hr_csv_dialect *dialect = &table->dialect;
    dialect->thousands = hints->thousands;
    dialect->point = hints->decimal == HR_CSV_COMMA || hints->thousands == '.' ? ',' : '.';
    evidence comma = {0}, point = {0};
    for (size_t column = 0; column < table->width; column++) {
        if (hr_column_kind(&table->preview, table->first, column) != HR_CELL_NUMBER) continue;
        weigh_column(table, column, ',', &comma);
        weigh_column(table, column, '.', &point);
    }
    bool is_stated = hints->decimal || hints->thousands == '.' || hints->thousands == ',';
    if (!is_stated && comma.decimal > point.decimal) dialect->point = ',';
    dialect->has_fractions = (dialect->point == ',' ? comma : point).decimal > 0;
    if (is_stated || comma.decimal || point.decimal) return HR_OK;
    /* Semicolons suggest decimal commas, and other separators decimal points. */
    bool semicolons = dialect->separator == ';';
    if (comma.either && (!semicolons || comma.among_whole || point.either))
        return refuse_mark(table, &comma, ',', err);
    if (semicolons && point.among_whole) return refuse_mark(table, &point, '.', err);
    if (comma.either) dialect->point = ',';
    return HR_OK;
}
