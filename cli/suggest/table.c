/* Guessing the roles of a table's columns. The `csv` parser finds its dialect and header. */
#include "cli/common/feed.h"
#include "cli/suggest/manifest.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define LARGEST_EXACT_FLOAT 16777216
#define LONGEST_CLASS_NAME 48

typedef enum role { NUMBER, INTS, CATEGORICAL, TEXT, DROP, ROLE_COUNT } role;

static bool is_one_of(const char *word, const char *const *words)
{
    while (*words && strcasecmp(*words, word) != 0) words++;
    return *words != NULL;
}

static role cell_role(char *cell)
{
    static const char *const missing[] = {"",     "NA",   "N/A", "#N/A", "<NA>",
                                          "null", "None", "?",   "\\N",  NULL};
    if (is_one_of(cell, missing)) return NUMBER;
    if (cli_is_media_name(cell)) return TEXT;
    char *comma = strchr(cell, ','), *end;
    if (comma) *comma = '.';
    double value = strtod(cell, &end);
    if (end == cell || end[strspn(end, " ")] || strpbrk(cell, "xX"))
        return strlen(cell) > LONGEST_CLASS_NAME ? TEXT : CATEGORICAL;
    return fabs(value) > LARGEST_EXACT_FLOAT && !strpbrk(cell, ".eEnN") ? INTS : NUMBER;
}

static bool is_same(cli_sample a, cli_sample b)
{
    return a.count == b.count && memcmp(a.data, b.data, a.count) == 0;
}

static role column_role(const cli_preview *cells, const char *column)
{
    int votes[ROLE_COUNT] = {0}, repeats = 0;
    for (int row = 0; row < cells->count; row++) {
        cli_sample cell = cli_preview_at(cells, row, column);
        char *text = cli_sample_text(cell);
        votes[cell_role(text)]++;
        free(text);
        int earlier = 0;
        while (!is_same(cli_preview_at(cells, earlier, column), cell)) earlier++;
        repeats += earlier < row;
    }
    if (!votes[TEXT] && !votes[CATEGORICAL]) return votes[INTS] ? INTS : NUMBER;
    return !votes[TEXT] && 3 * repeats >= cells->count ? CATEGORICAL : TEXT;
}

/* By its name, else the one column of classes if it is at an edge. Otherwise -1. */
static int find_label(const hr_batch *row, const role *roles)
{
    static const char *const names[] = {"label", "target", "class", NULL};
    int width = hr_batch_field_count(row), classes = 0, last_class = -1;
    for (int i = 0; i < width; i++) {
        if (is_one_of(hr_batch_field_name(row, i), names)) return i;
        if (roles[i] == CATEGORICAL) last_class = i;
        classes += roles[i] == CATEGORICAL;
    }
    return classes == 1 && (last_class == 0 || last_class == width - 1) ? last_class : -1;
}

bool cli_column_has_name(const hr_batch *row, int column)
{
    char unnamed[32];
    snprintf(unnamed, sizeof unnamed, "column%d", column);
    return strcmp(hr_batch_field_name(row, column), unnamed) != 0;
}

static bool is_number(const char *name)
{
    return !name[strspn(name, "0123456789")];
}

/* Other bytes are shown as escapes, which a chain does not take. */
static bool can_be_typed(const char *name)
{
    cli_text shown = {0};
    cli_add_printable(&shown, (const uint8_t *)name, strlen(name));
    bool same = strcmp(cli_string(&shown), name) == 0;
    cli_text_free(&shown);
    return same;
}

/* Whether a column's name has bytes beyond ASCII that are not UTF-8. */
static bool has_undecoded_name(const hr_batch *row)
{
    for (int i = 0; i < hr_batch_field_count(row); i++) {
        const char *name = hr_batch_field_name(row, i);
        for (const char *at = name; *at; at++)
            if (*at & 0x80 && !can_be_typed(name)) return true;
    }
    return false;
}

/* Where a column's name is a number, only a range is sure to mean a place. */
static void add_column(cli_text *text, const hr_batch *row, int column)
{
    const char *name = hr_batch_field_name(row, column);
    bool has_numbers = false;
    for (int i = 0; i < hr_batch_field_count(row); i++)
        has_numbers |= is_number(hr_batch_field_name(row, i));
    if (cli_column_has_name(row, column) && !is_number(name) && can_be_typed(name))
        cli_add_literal(text, name);
    else if (has_numbers)
        cli_add(text, "\"%d:%d\"", column, column + 1);
    else
        cli_add(text, "%d", column);
}

static void add_option(cli_text *options, const char *name, const hr_batch *row, const role *roles,
                       role wanted)
{
    cli_text columns = {0};
    int count = 0;
    for (int i = 0; i < hr_batch_field_count(row); i++) {
        if (roles[i] != wanted) continue;
        if (count++) cli_add(&columns, ", ");
        add_column(&columns, row, i);
    }
    if (count)
        cli_add(options, "%s%s=%s%s%s", options->size ? ", " : "", name, count > 1 ? "[" : "",
                columns.data, count > 1 ? "]" : "");
    cli_text_free(&columns);
}

/* Numbers keep all their digits, and classes their names. */
static void describe_as_written(cli_text *decoder, const hr_batch *row, const role *roles,
                                const char *header)
{
    int width = hr_batch_field_count(row);
    role *plain = cli_need(calloc((size_t)width, sizeof *plain));
    for (int i = 0; i < width; i++) plain[i] = roles[i] == CATEGORICAL ? TEXT : roles[i];
    cli_text options = {0};
    cli_add(&options, "dtype=float64");
    add_option(&options, "drop", row, plain, DROP);
    add_option(&options, "ints", row, plain, INTS);
    add_option(&options, "text", row, plain, TEXT);
    cli_add(decoder, "csv(%s%s)", options.data, header);
    cli_text_free(&options);
    free(plain);
}

/* The caller frees it. */
static char *describe(const cli_preview *cells, const char *header, bool *has_label,
                      cli_text *as_written)
{
    const hr_batch *row = cells->samples[0];
    int width = hr_batch_field_count(row);
    role *roles = cli_need(calloc((size_t)width, sizeof *roles));
    for (int i = 0; i < width; i++) roles[i] = column_role(cells, hr_batch_field_name(row, i));
    bool has_row_numbers = (!cli_column_has_name(row, 0) && cli_column_has_name(row, 1)) ||
                           strcmp(hr_batch_field_name(row, 0), "Unnamed: 0") == 0;
    if (has_row_numbers) roles[0] = DROP;
    describe_as_written(as_written, row, roles, header);

    cli_text options = {0};
    int label = find_label(row, roles);
    *has_label = label >= 0;
    if (*has_label) {
        cli_add(&options, "label=");
        add_column(&options, row, label);
        if (roles[label] != INTS) roles[label] = NUMBER;
    }
    add_option(&options, "drop", row, roles, DROP);
    add_option(&options, "ints", row, roles, INTS);
    add_option(&options, "categorical", row, roles, CATEGORICAL);
    add_option(&options, "text", row, roles, TEXT);
    char *decoder =
        options.size ? cli_format("csv(%s%s)", options.data, header) : cli_format("csv");
    cli_text_free(&options);
    free(roles);
    return decoder;
}

bool cli_is_named_as_table(const char *source)
{
    return strcasestr(source, ".csv") || strcasestr(source, ".tsv");
}

/* What stands in the way of a file that is plainly meant as a table. */
static void explain(cli_suggestion *suggestion, hr_reader_options options, const char *decoder)
{
    if (!cli_is_named_as_table(cli_source(&options, 0))) return;
    cli_preview trial;
    cli_preview_read(&trial, options, decoder, CLI_PREVIEW_RECORDS);
    if (trial.failed || trial.skipped)
        cli_add(&suggestion->advice, "it does not read as a table: %s", trial.error.message);
    cli_preview_free(&trial);
}

bool cli_suggest_for_table(cli_suggestion *suggestion, hr_reader_options options)
{
    cli_preview cells;
    const char *header = cli_preview_cells(&cells, options);
    bool has_columns = cli_preview_works(&cells) && hr_batch_field_count(cells.samples[0]) > 1;
    bool has_label = false;
    bool needs_encoding = has_columns && !options.encoding && has_undecoded_name(cells.samples[0]);
    char *decoder = has_columns ? describe(&cells, header, &has_label, &suggestion->columns)
                                : cli_format("csv");
    cli_preview_free(&cells);

    bool works = cli_try_decoder(suggestion, options, "table", decoder);
    if (!works) explain(suggestion, options, decoder);
    if (!works) cli_text_free(&suggestion->columns);
    if (works && needs_encoding)
        cli_add(&suggestion->advice,
                "the header is not UTF-8; give its encoding, such as --encoding cp1252%s",
                has_label ? "" : "; ");
    if (works && !has_label)
        cli_add(&suggestion->advice,
                "label=COLUMN, by name or by number from 0, splits off a label");
    if (works && strstr(decoder, "categorical="))
        cli_add(
            &suggestion->advice,
            "%scategorical= numbers each file's own values; for the same numbers in validation, "
            "run 'headrace stats -o stats.json', and use text= with class_id(file=\"stats.json\")",
            suggestion->advice.size ? "; " : "");
    free(decoder);
    return works;
}
