/* Guessing how to read the tables of speech corpora, and what to make of their recordings. */
#include "cli/suggest/content.h"
#include "cli/suggest/hints.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NEMO_PATH "audio_filepath"
#define SPEECH_RATE 16000
#define TELEPHONE_RATE 8000

/* ---- Tables ---- */

/* Its sentences have quotation marks that enclose no cell, and the first rows may not show that. */
static bool try_common_voice(cli_suggestion *suggestion, hr_reader_options options,
                             const char *header)
{
    return strncmp(header, "client_id\tpath\t", strlen("client_id\tpath\t")) == 0 &&
           cli_try_decoder(suggestion, options, "a table of Common Voice",
                           "csv(text=\"*\", header=true, quotes=false) | select(path, sentence)");
}

/* Any row may have an offset, though the first rows lack one. Times need float64 to name a sample
 * an hour into a recording. */
static bool try_nemo(cli_suggestion *suggestion, hr_reader_options options, const char *row)
{
    if (!strstr(row, "\"" NEMO_PATH "\"")) return false;
    char *decoder = cli_format(
        "json(" NEMO_PATH ", %s%sduration:float64, offset:float64) | fill_missing(0, in=offset)",
        strstr(row, "\"text\"") ? "text, " : "", strstr(row, "\"label\"") ? "label, " : "");
    bool works = strstr(row, "\"duration\"") &&
                 cli_try_decoder(suggestion, options, "a manifest of NeMo", decoder);
    free(decoder);
    return works;
}

bool cli_suggest_for_speech_table(cli_suggestion *suggestion, hr_reader_options options,
                                  const char *first_line)
{
    return try_common_voice(suggestion, options, first_line) ||
           try_nemo(suggestion, options, first_line);
}

/* ---- Recordings ---- */

typedef struct extent {
    double least, most;
} extent;

/* NaN if no file states it. */
static extent extent_of(const cli_preview *files, const char *field, const char *property)
{
    extent found = {NAN, NAN};
    for (int i = 0; i < files->count; i++) {
        cli_sample file = cli_preview_at(files, i, field);
        double value = hr_media_property(file.data, file.count, property);
        found = (extent){fmin(found.least, value), fmax(found.most, value)};
    }
    return found;
}

static void add_extent(cli_text *text, extent of, int decimals, const char *unit)
{
    if (of.least < of.most) cli_add(text, "%.*f to ", decimals, of.least);
    cli_add(text, "%.*f %s", decimals, of.most, unit);
}

static double stated_duration(const cli_preview *rows, int row)
{
    cli_sample duration = cli_preview_at(rows, row, "duration");
    return cli_element(duration.dtype, duration.data, 0);
}

static extent extent_of_parts(const cli_preview *rows)
{
    extent found = {NAN, NAN};
    for (int i = 0; i < rows->count; i++) {
        double value = stated_duration(rows, i);
        found = (extent){fmin(found.least, value), fmax(found.most, value)};
    }
    return found;
}

static void summarise(cli_text *text, const cli_preview *files, const char *field, extent rates,
                      bool has_parts)
{
    extent channels = extent_of(files, field, "channels");
    add_extent(text, rates, 0, "Hz, ");
    add_extent(text, channels, 0, channels.most == 1 ? "channel, " : "channels, ");
    add_extent(text, has_parts ? extent_of_parts(files) : extent_of(files, field, "duration"), 2,
               "s");
    cli_add(text, " in the first %d", files->count);
}

static double file_duration(const cli_preview *files, int row, const char *field)
{
    cli_sample file = cli_preview_at(files, row, field);
    return hr_media_property(file.data, file.count, "duration");
}

static void advise_on_parts(cli_text *advice, const cli_preview *rows, const char *field)
{
    int small = 0;
    for (int i = 0; i < rows->count; i++)
        small += stated_duration(rows, i) < file_duration(rows, i, field) / 2;
    if (small > 1)
        cli_add(advice,
                "%sthe rows name parts of longer files, and --buffer-type mmap spares reading "
                "those whole",
                advice->size ? "; " : "");
}

/* A file whose header is bad or of another format states no duration. The decoder says why. */
static void advise_on_bad_files(cli_suggestion *suggestion, hr_reader_options options,
                                const cli_preview *files, const char *field)
{
    int bad = 0, end = 0;
    for (int i = 0; i < files->count; i++)
        if (isnan(file_duration(files, i, field)) && !bad++) end = i + 1;
    if (!bad) return;
    cli_preview trial;
    cli_preview_read(&trial, options, suggestion->decoder.data,
                     CLI_MIN(end + files->skipped, CLI_PREVIEW_RECORDS));
    cli_add(&suggestion->advice, "%s%d of the first %d cannot be decoded",
            suggestion->advice.size ? "; " : "", bad, files->count);
    if (trial.skipped) cli_add(&suggestion->advice, " (%s)", trial.error.message);
    cli_add(&suggestion->advice, ", and --on-error skip leaves such files out");
    cli_preview_free(&trial);
}

static const char *field_of_audio(const cli_preview *fields)
{
    for (int i = 0;; i++) {
        const char *name = hr_batch_field_name(fields->samples[0], i);
        const hr_media_info *content = cli_usual_content(fields, name);
        if (cli_is_encoded_media(content) && strcmp(content->medium, "audio") == 0) return name;
    }
}

/* The chain ends with the decoder, which may have an option already. */
static void add_options(cli_text *chain, int rate, bool has_parts)
{
    bool has_options = chain->data[chain->size - 1] == ')';
    chain->size -= has_options;
    cli_add(chain, "%srate=%d%s)", has_options ? ", " : "(", rate,
            has_parts ? ", start=offset, duration=duration" : "");
}

static void put_first(cli_text *chain, const char *step)
{
    char *rest = cli_format("%s", cli_string(chain));
    cli_text_free(chain);
    cli_add(chain, "%s | %s", step, rest);
    free(rest);
}

/* A shard may keep each transcript in a member of JSON. */
static void take_transcript(cli_suggestion *suggestion, hr_reader_options options)
{
    static const char *const steps[] = {"json(text, in=json)", "json(transcript, in=json)",
                                        "json(transcription, in=json)", "json(sentence, in=json)"};
    for (size_t i = 0; i < CLI_COUNT(steps); i++) {
        cli_preview trial;
        cli_preview_read(&trial, options, steps[i], CLI_MEDIA_TRIED);
        bool works = cli_preview_works(&trial);
        cli_preview_free(&trial);
        if (!works) continue;
        put_first(&suggestion->decoder, steps[i]);
        put_first(&suggestion->chain, steps[i]);
        return;
    }
}

void cli_suggest_for_audio(cli_suggestion *suggestion, hr_reader_options options,
                           const cli_preview *records)
{
    const hr_batch *row = records->samples[0];
    const char *field = field_of_audio(records);
    extent rates = extent_of(records, field, "sample_rate");
    /* A rate is always named, since later files may have another. */
    int rate = rates.most <= TELEPHONE_RATE ? TELEPHONE_RATE : SPEECH_RATE;
    /* Elsewhere, such columns may tell where a clip was cut from. */
    bool has_parts = strstr(suggestion->decoder.data, NEMO_PATH) && hr_batch_get(row, "offset") &&
                     hr_batch_get(row, "duration");
    if (!isnan(rates.most)) summarise(&suggestion->survey, records, field, rates, has_parts);
    add_options(&suggestion->decoder, rate, has_parts);
    add_options(&suggestion->chain, rate, has_parts);
    advise_on_bad_files(suggestion, options, records, field);
    if (has_parts) advise_on_parts(&suggestion->advice, records, field);
    if (hr_batch_get(row, "json")) take_transcript(suggestion, options);
    cli_add_step(&suggestion->chain, rate == SPEECH_RATE ? "fbank(80)" : "fbank(40)");
    cli_add_step(&suggestion->chain, "pad_sequence");
    cli_add(&suggestion->advice, "%s--bucket-by duration keeps the padding small%s",
            suggestion->advice.size ? "; " : "",
            rate == SPEECH_RATE
                ? "; for Whisper, log_mel(80, seconds=30) replaces the last two steps"
                : "");
}
