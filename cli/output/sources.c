#include "cli/output/sources.h"

#include "cli/output/json.h"

#include <inttypes.h>

void cli_json_sources(const hr_reader_stats *stats)
{
    if (!stats->source_count) return;
    json_open("sources", '[');
    for (size_t i = 0; i < stats->source_count; i++) {
        const hr_source_stats *source = stats->sources[i];
        json_open(NULL, '{');
        json_string("source", source->source);
        json_string("format", source->format);
        json_string("shuffle_mode", source->shuffle_mode);
        json_integer("samples", source->samples);
        json_integer("tokens", source->tokens);
        json_integer("passes", source->passes);
        json_close();
    }
    json_close();
}

void cli_print_sources(const hr_reader_stats *stats)
{
    for (size_t i = 0; i < stats->source_count; i++) {
        const hr_source_stats *source = stats->sources[i];
        cli_print_row(i ? "" : "sources",
                      "%s: %" PRId64 " samples, %" PRId64 " tokens, %" PRId64 " whole pass%s",
                      source->source, source->samples, source->tokens, source->passes,
                      source->passes == 1 ? "" : "es");
    }
}
