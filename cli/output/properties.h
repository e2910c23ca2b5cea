/* Showing rates and durations. */
#pragma once

#include "cli/output/values.h"

/* Whether the field is a waveform or features. */
bool cli_runs_in_time(const hr_reader *reader, const char *field);

/* These add a comma before each thing that they know, and may add nothing. */
void cli_add_file_properties(cli_text *text, const cli_sample *file);
void cli_add_field_properties(cli_text *text, const hr_reader *reader, const char *field);
/* Of one sample of a ragged field. NaN if it does not run in time. */
double cli_seconds_of(const hr_reader *reader, const char *field, const cli_sample *sample);

/* The same, as members of a JSON object. */
void cli_json_file_properties(const cli_sample *file);
void cli_json_field_properties(const hr_reader *reader, const char *field);
