#include "cli/stats/survey.h"

#include "cli/output/values.h"

#include <stdlib.h>
#include <string.h>

/* For each value to list, a column has so many counters, and all columns together so many. */
#define COUNTERS_OF_ONE 4
#define COUNTERS_OF_ALL 1024

struct cli_surveyed_field {
    int number; /* in the batch */
    size_t first_column, column_count;
    int64_t gap_column; /* of CLI_GAPS_FIELD, for a single integer; else -1 */
};

static bool is_text(const hr_tensor *tensor)
{
    return hr_tensor_dtype(tensor) == HR_UINT8 && hr_tensor_rank(tensor) == 1 &&
           hr_tensor_lod_levels(tensor);
}

static bool is_readers_own(const char *name)
{
    static const char *const names[] = {"_index", "_key", "_valid", CLI_GAPS_FIELD};
    for (size_t i = 0; i < CLI_COUNT(names); i++)
        if (strcmp(names[i], name) == 0) return true;
    return false;
}

static int64_t find_gap_column(hr_reader *reader, const hr_batch *batch, int number)
{
    const hr_tensor *tensor = hr_batch_field(batch, number);
    if (hr_tensor_dtype(tensor) >= HR_FLOAT16 || hr_tensor_rank(tensor) != 1 ||
        hr_tensor_lod_levels(tensor))
        return -1;
    size_t count = 0;
    const char *const *names = hr_reader_column_names(reader, CLI_GAPS_FIELD, &count, NULL);
    char *wanted = cli_format("%s_missing", hr_batch_field_name(batch, number));
    int64_t found = -1;
    for (size_t i = 0; i < count && found < 0; i++)
        if (strcmp(names[i], wanted) == 0) found = (int64_t)i;
    free(wanted);
    return found;
}

static cli_exit add_field(cli_survey *survey, hr_reader *reader, const hr_batch *batch, int number)
{
    const char *field = hr_batch_field_name(batch, number);
    const hr_tensor *tensor = hr_batch_field(batch, number);
    hr_error err;
    size_t count;
    const char *const *names = hr_reader_column_names(reader, field, &count, &err);
    if (!names) return cli_fail_with(&err);
    survey->fields[survey->field_count++] = (cli_surveyed_field){
        number, survey->column_count, count, find_gap_column(reader, batch, number)};
    survey->columns =
        cli_need(reallocarray(survey->columns, survey->column_count + count, sizeof(cli_column)));
    for (size_t place = 0; place < count; place++)
        survey->columns[survey->column_count++] = (cli_column){.name = names[place],
                                                               .field = field,
                                                               .place = place,
                                                               .dtype = hr_tensor_dtype(tensor),
                                                               .is_text = is_text(tensor)};
    return CLI_OK;
}

static cli_exit start(cli_survey *survey, hr_reader *reader, const hr_batch *batch)
{
    int count = hr_batch_field_count(batch);
    survey->fields = cli_need(calloc((size_t)count, sizeof *survey->fields));
    cli_exit result = CLI_OK;
    for (int i = 0; !result && i < count; i++)
        if (!is_readers_own(hr_batch_field_name(batch, i)))
            result = add_field(survey, reader, batch, i);
    size_t values = (size_t)survey->most_values;
    for (size_t i = 0; i < survey->column_count; i++) {
        size_t share = COUNTERS_OF_ALL * values / survey->column_count;
        survey->columns[i].values.most = CLI_MAX(CLI_MIN(COUNTERS_OF_ONE * values, share), 1);
        /* The batch's copy of the name goes with the batch. */
        survey->columns[i].field = cli_format("%s", survey->columns[i].field);
    }
    return result;
}

/* Neighbouring rows of a tensor, or pieces of one of its levels. */
typedef struct range {
    int64_t first, end;
} range;

static range descend(const hr_tensor *tensor, range rows, int levels)
{
    for (int level = 0; level < levels; level++) {
        const int64_t *offsets = hr_tensor_lod(tensor, level, NULL);
        rows = (range){offsets[rows.first], offsets[rows.end]};
    }
    return rows;
}

static void add_texts(cli_column *column, const hr_tensor *tensor, range rows)
{
    int last = hr_tensor_lod_levels(tensor) - 1;
    range texts = descend(tensor, rows, last);
    const int64_t *offsets = hr_tensor_lod(tensor, last, NULL);
    const uint8_t *data = hr_tensor_count(tensor) ? hr_tensor_data(tensor) : "";
    for (int64_t i = texts.first; i < texts.end; i++)
        cli_column_add_text(column, data + offsets[i], (size_t)(offsets[i + 1] - offsets[i]));
}

static void add_integers(cli_column *column, const hr_tensor *tensor, const hr_tensor *gaps,
                         int64_t gap_column, range rows)
{
    const void *data = hr_tensor_data(tensor);
    const uint8_t *marks = hr_tensor_data(gaps);
    int64_t width = hr_tensor_shape(gaps)[1];
    for (int64_t row = rows.first; row < rows.end; row++) {
        if (marks[row * width + gap_column])
            column->missing++;
        else
            cli_column_add_number(column, data, (size_t)row);
    }
}

/* Column by column, so that the counters of one stay in the cache. */
static void add_numbers(cli_column *columns, size_t count, const hr_tensor *tensor, range rows)
{
    if (!hr_tensor_count(tensor)) return;
    range steps = descend(tensor, rows, hr_tensor_lod_levels(tensor));
    size_t unit = (size_t)(hr_tensor_count(tensor) / hr_tensor_shape(tensor)[0]);
    const void *data = hr_tensor_data(tensor);
    for (size_t c = 0; c < count; c++)
        for (size_t at = (size_t)steps.first * unit + c; at < (size_t)steps.end * unit; at += count)
            cli_column_add_number(&columns[c], data, at);
}

static void add_rows(cli_survey *survey, const hr_batch *batch, range rows)
{
    const hr_tensor *gaps = hr_batch_get(batch, CLI_GAPS_FIELD);
    for (int i = 0; i < survey->field_count; i++) {
        const cli_surveyed_field *field = &survey->fields[i];
        const hr_tensor *tensor = hr_batch_field(batch, field->number);
        cli_column *columns = &survey->columns[field->first_column];
        if (columns->is_text)
            add_texts(columns, tensor, rows);
        else if (field->gap_column >= 0)
            add_integers(columns, tensor, gaps, field->gap_column, rows);
        else
            add_numbers(columns, field->column_count, tensor, rows);
    }
    survey->samples += rows.end - rows.first;
}

cli_exit cli_survey_add(cli_survey *survey, hr_reader *reader, const hr_batch *batch)
{
    cli_exit result = survey->fields ? CLI_OK : start(survey, reader, batch);
    int64_t size = hr_batch_size(batch);
    if (!result && !hr_batch_get(batch, "_valid")) {
        add_rows(survey, batch, (range){0, size});
        return CLI_OK;
    }
    for (int64_t row = 0; !result && row < size; row++)
        if (cli_is_valid(batch, row)) add_rows(survey, batch, (range){row, row + 1});
    return result;
}

/* One cell such as "#DIV/0!" makes a column of numbers into text. */
static void warn_if_mostly_numbers(const cli_column *column)
{
    const char *odd = NULL;
    int64_t numbers = 0, others = 0;
    for (size_t i = 0; i < column->values.used; i++) {
        const cli_counter *counter = &column->values.counters[i];
        char *end;
        strtod(counter->text, &end);
        *(*end ? &others : &numbers) += counter->count;
        if (*end && !odd) odd = counter->text;
    }
    if (odd && numbers > 2 * others)
        cli_warn(
            "'%s' is text and so has no mean, though most of its values are numbers, unlike '%s'",
            column->name, odd);
}

void cli_survey_finish(cli_survey *survey)
{
    for (cli_column *column = survey->columns; column < survey->columns + survey->column_count;
         column++) {
        cli_frequent_sort(&column->values);
        if (column->is_text) warn_if_mostly_numbers(column);
        if (column->has_other_encoding)
            cli_warn("'%s' has values that are not UTF-8, which are not listed; if they are text, "
                     "give its encoding, such as --encoding cp1252",
                     column->name);
    }
}

void cli_survey_free(cli_survey *survey)
{
    for (size_t i = 0; i < survey->column_count; i++) {
        cli_frequent_free(&survey->columns[i].values);
        free((void *)survey->columns[i].field);
    }
    free(survey->columns);
    free(survey->fields);
}
