#include "cli/output/properties.h"

#include "cli/output/json.h"

#include <math.h>

static double rate_of(const hr_reader *reader, const char *field)
{
    double frame_rate = hr_reader_property(reader, field, "frame_rate");
    return isnan(frame_rate) ? hr_reader_property(reader, field, "sample_rate") : frame_rate;
}

bool cli_runs_in_time(const hr_reader *reader, const char *field)
{
    return !isnan(rate_of(reader, field));
}

double cli_seconds_of(const hr_reader *reader, const char *field, const cli_sample *sample)
{
    return (double)sample->shape[0] / rate_of(reader, field);
}

void cli_add_file_properties(cli_text *text, const cli_sample *file)
{
    double rate = hr_media_property(file->data, file->count, "sample_rate");
    if (isnan(rate)) return;
    double channels = hr_media_property(file->data, file->count, "channels");
    cli_add(text, ", %.0f Hz, %.0f channel%s, %.2f s", rate, channels, channels == 1 ? "" : "s",
            hr_media_property(file->data, file->count, "duration"));
}

void cli_add_field_properties(cli_text *text, const hr_reader *reader, const char *field)
{
    double sample_rate = hr_reader_property(reader, field, "sample_rate");
    double frame_rate = hr_reader_property(reader, field, "frame_rate");
    if (!isnan(sample_rate)) cli_add(text, ", %.0f Hz", sample_rate);
    if (!isnan(frame_rate)) cli_add(text, ", %g frames a second", frame_rate);
}

void cli_json_file_properties(const cli_sample *file)
{
    static const char *const names[] = {"sample_rate", "channels", "duration"};
    for (size_t i = 0; i < CLI_COUNT(names); i++) {
        double value = hr_media_property(file->data, file->count, names[i]);
        if (!isnan(value)) json_number(names[i], value);
    }
}

void cli_json_field_properties(const hr_reader *reader, const char *field)
{
    static const char *const names[] = {"sample_rate", "frame_rate"};
    for (size_t i = 0; i < CLI_COUNT(names); i++) {
        double value = hr_reader_property(reader, field, names[i]);
        if (!isnan(value)) json_number(names[i], value);
    }
}
