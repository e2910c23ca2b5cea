/* A survey as the stored file, and as a table for people. */
#include "cli/output/json.h"
#include "cli/stats/survey.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* parsers/table/columns/stats_file.c reads it. */
#define FORMAT "headrace-stats"
#define VERSION 1

/* Fractions are no classes, so few of them are of interest. */
#define FRACTIONS_LISTED 10
#define COLUMNS_SHOWN 200
#define VALUES_SHOWN 3
#define BYTES_SHOWN 24

/* A count within the error may be there by chance. */
static size_t count_listed(const cli_survey *survey, const cli_column *column)
{
    const cli_frequent *values = &column->values;
    size_t most = CLI_MIN((size_t)survey->most_values, values->used), count = 0;
    if (column->has_fractions) most = CLI_MIN(most, FRACTIONS_LISTED);
    while (count < most && values->counters[count].count > values->error) count++;
    return count;
}

static const char *type_of(const cli_column *column)
{
    return column->is_text ? "bytes" : hr_dtype_name(column->dtype);
}

static void write_double(const char *name, double value)
{
    cli_text text = {0};
    if (isfinite(value)) cli_add_double(&text, value);
    json_token(name, text.size ? text.data : "null");
    cli_text_free(&text);
}

static void write_key(const char *name, const cli_column *column, uint64_t key)
{
    cli_text text = {0};
    if (cli_column_has_numbers(column)) cli_add_key(&text, column, key);
    json_token(name, text.size ? text.data : "null");
    cli_text_free(&text);
}

static void write_moments(const cli_column *column)
{
    /* The squares of numbers beyond 1e154 overflow. */
    bool has_moments = cli_column_has_numbers(column) && isfinite(column->squares);
    json_integer("infinite", column->infinite);
    write_double("mean", has_moments ? column->mean : NAN);
    write_double("std", has_moments ? cli_column_std(column) : NAN);
    write_key("min", column, column->min);
    write_key("max", column, column->max);
}

static void write_values(const cli_column *column, size_t listed)
{
    const cli_counter *counters = column->values.counters;
    int64_t unlisted = column->count;
    for (size_t i = 0; i < listed; i++) unlisted -= counters[i].count;
    json_bool("exact", cli_column_is_exact(column));
    if (cli_column_is_exact(column))
        json_integer("distinct", (int64_t)column->values.used);
    else
        json_token("distinct", "null");
    json_integer("count_error", column->values.error);
    json_integer("unlisted", unlisted);
    json_open("values", '[');
    for (size_t i = 0; i < listed; i++) {
        json_open(NULL, '[');
        if (column->is_text)
            json_string(NULL, counters[i].text);
        else
            write_key(NULL, column, counters[i].key);
        json_integer(NULL, counters[i].count);
        json_close();
    }
    json_close();
}

void cli_survey_write(const cli_survey *survey, FILE *file)
{
    json_start(file);
    json_string("format", FORMAT);
    json_integer("version", VERSION);
    json_integer("samples", survey->samples);
    json_open("columns", '[');
    for (size_t i = 0; i < survey->column_count; i++) {
        const cli_column *column = &survey->columns[i];
        json_break_line();
        json_open(NULL, '{');
        json_string("name", column->name);
        json_string("field", column->field);
        json_integer("position", (int64_t)column->place);
        json_string("type", type_of(column));
        json_integer("count", column->count);
        json_integer("missing", column->missing);
        if (!column->is_text) write_moments(column);
        write_values(column, count_listed(survey, column));
        json_close();
    }
    json_close();
    json_close();
}

static void add_short_text(cli_text *line, const char *text)
{
    size_t size = strnlen(text, BYTES_SHOWN);
    while (size && (text[size] & 0xC0) == 0x80) size--;
    cli_add_printable(line, text, size);
    if (text[size]) cli_add(line, "...");
}

static void add_range(cli_text *line, const cli_column *column)
{
    cli_add(line, "mean %.5g, std %.5g", column->mean, cli_column_std(column));
    for (int end = 0; end < 2; end++) {
        cli_text exact = {0};
        cli_add_key(&exact, column, end ? column->max : column->min);
        cli_add(line, "%s", end ? " to " : ", from ");
        if (column->has_fractions)
            cli_add(line, "%.5g", strtod(exact.data, NULL));
        else
            cli_add(line, "%s", exact.data);
        cli_text_free(&exact);
    }
}

static void add_frequent(cli_text *line, const cli_column *column, size_t listed)
{
    if (cli_column_is_exact(column))
        cli_add(line, "%zu distinct", column->values.used);
    else
        cli_add(line, "not all counted");
    for (size_t i = 0; i < CLI_MIN(listed, VALUES_SHOWN); i++) {
        const cli_counter *counter = &column->values.counters[i];
        cli_add(line, "%s", i ? ", " : ": ");
        add_short_text(line, counter->text);
        cli_add(line, " (%" PRId64 "%s)", counter->count, column->values.error ? " or more" : "");
    }
}

/* In characters. */
static int width_of(const cli_text *text)
{
    int width = 0;
    for (size_t i = 0; i < text->size; i++) width += (text->data[i] & 0xC0) != 0x80;
    return width;
}

void cli_survey_print(const cli_survey *survey)
{
    size_t shown = CLI_MIN(survey->column_count, COLUMNS_SHOWN);
    cli_text names[COLUMNS_SHOWN] = {0};
    int widest = (int)strlen("column");
    for (size_t i = 0; i < shown; i++) {
        add_short_text(&names[i], survey->columns[i].name);
        widest = CLI_MAX(widest, width_of(&names[i]));
    }
    printf("%" PRId64 " sample%s\n", survey->samples, survey->samples == 1 ? "" : "s");
    printf("%-*s  %-8s %9s  values\n", widest, "column", "type", "missing");
    for (size_t i = 0; i < shown; i++) {
        const cli_column *column = &survey->columns[i];
        cli_text line = {0};
        if (column->is_text) add_frequent(&line, column, count_listed(survey, column));
        if (cli_column_has_numbers(column)) add_range(&line, column);
        if (column->infinite)
            cli_add(&line, "%s%" PRId64 " infinite", line.size ? ", " : "", column->infinite);
        printf("%s%*s  %-8s %9" PRId64 "  %s\n", cli_string(&names[i]),
               widest - width_of(&names[i]), "", type_of(column), column->missing,
               line.size ? line.data : "none");
        cli_text_free(&line);
        cli_text_free(&names[i]);
    }
    if (shown < survey->column_count)
        printf("and %zu more columns, which -o and --json give\n", survey->column_count - shown);
}
