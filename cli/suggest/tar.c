/* Guessing which members to ask of a tar shard. */
#include "cli/suggest/hints.h"

#include <stdlib.h>
#include <string.h>

#define AUDIO_MEMBERS "wav;flac;mp3;ogg;opus"

static bool is_audio_member(const char *name)
{
    char *wanted = cli_format(";%s;", name);
    bool found = strstr(";" AUDIO_MEMBERS ";", wanted);
    free(wanted);
    return found;
}

static int count_without_audio(const cli_preview *records)
{
    int count = records->skipped;
    for (int i = 0; i < records->count; i++) {
        bool lacks = false;
        for (int field = 0; field < hr_batch_field_count(records->samples[i]); field++) {
            const char *name = hr_batch_field_name(records->samples[i], field);
            lacks |= is_audio_member(name) && !cli_preview_at(records, i, name).count;
        }
        count += lacks;
    }
    return count;
}

/* Where each recording keeps its own format, one field should take them all. */
static bool merge_audio_members(cli_text *format, hr_reader_options options,
                                const cli_preview *records)
{
    int lacking = count_without_audio(records);
    if (!lacking) return false;
    const hr_batch *sample = records->samples[0];
    cli_add(format, "tar(\"" AUDIO_MEMBERS "\"");
    for (int i = 0; i < hr_batch_field_count(sample); i++) {
        if (is_audio_member(hr_batch_field_name(sample, i))) continue;
        cli_add(format, ", ");
        cli_add_literal(format, hr_batch_field_name(sample, i));
    }
    cli_add(format, ")");
    options.format = format->data;
    cli_preview trial;
    cli_preview_read(&trial, options, NULL, CLI_PREVIEW_RECORDS);
    bool helps = trial.count && count_without_audio(&trial) < lacking;
    cli_preview_free(&trial);
    if (!helps) cli_text_free(format);
    return helps;
}

/* WebDataset's own reader inflates members that end in .gz; ours does when it is asked to. */
void cli_suggest_tar_members(cli_suggestion *suggestion, hr_reader_options options,
                             const cli_preview *records)
{
    if (suggestion->scope == CLI_ALL && merge_audio_members(&suggestion->format, options, records))
        return;
    const hr_batch *sample = records->samples[0];
    bool any = false;
    for (int i = 0; i < hr_batch_field_count(sample); i++) {
        const char *name = hr_batch_field_name(sample, i);
        size_t length = strlen(name);
        bool compressed = length > 3 && strcmp(name + length - 3, ".gz") == 0;
        char *plain = cli_format("%.*s", (int)(compressed ? length - 3 : length), name);
        cli_add(&suggestion->format, i ? ", " : "tar([");
        cli_add_literal(&suggestion->format, plain);
        free(plain);
        any |= compressed;
    }
    cli_add(&suggestion->format, "])");
    if (!any) cli_text_free(&suggestion->format);
}
