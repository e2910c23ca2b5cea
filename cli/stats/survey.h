/* The statistics of all columns of a reader's batches, and how they are shown. */
#pragma once

#include "cli/output/report.h"
#include "cli/stats/column.h"

/* Ends a chain so that samples with gaps reach the survey, with a field that marks those gaps that
 * an integer cannot show. */
#define CLI_GAPS_FIELD "_gaps"
#define CLI_GAPS_STEP "fill_missing(nan, integer=0, keep=[], indicator=" CLI_GAPS_FIELD ")"

typedef struct cli_surveyed_field cli_surveyed_field;

/* Start with `{.most_values = N}`. It must be freed before its reader is closed. */
typedef struct cli_survey {
    int64_t most_values; /* that are listed of a column */
    int64_t samples;
    cli_column *columns;
    size_t column_count;
    cli_surveyed_field *fields;
    int field_count;
} cli_survey;

cli_exit cli_survey_add(cli_survey *survey, hr_reader *reader, const hr_batch *batch);
/* After the last batch. */
void cli_survey_finish(cli_survey *survey);
void cli_survey_free(cli_survey *survey);

/* The stored form, which docs/cli.md describes. */
void cli_survey_write(const cli_survey *survey, FILE *file);
void cli_survey_print(const cli_survey *survey);
