/* The order of the guesses. What is particular to a reader or a kind of content is in hints.c. */
#include "cli/suggest/suggest.h"

#include "cli/common/feed.h"
#include "cli/suggest/content.h"
#include "cli/suggest/hints.h"
#include "cli/suggest/manifest.h"
#include "cli/suggest/targets.h"

#include <string.h>

void cli_add_step(cli_text *chain, const char *step)
{
    cli_add(chain, "%s%s", chain->size ? " | " : "", step);
}

bool cli_try_decoder(cli_suggestion *suggestion, hr_reader_options options, const char *content,
                     const char *decoder)
{
    cli_preview trial;
    cli_preview_read(&trial, options, decoder, CLI_PREVIEW_RECORDS);
    bool works = cli_preview_works(&trial);
    cli_preview_free(&trial);
    if (!works) return false;
    suggestion->content = content;
    cli_add_step(&suggestion->decoder, decoder);
    return true;
}

/* Where the reader gives numbers, all that is left is the type that models want. */
static void suggest_for_arrays(cli_suggestion *suggestion, const cli_reader_hints *hints,
                               const hr_batch *sample)
{
    const hr_tensor *data = hr_batch_get(sample, "data");
    suggestion->content = hints->content;
    if (hints->chain)
        cli_add_step(&suggestion->chain, hints->chain);
    else if (data && hr_tensor_dtype(data) == HR_UINT8 && hr_tensor_rank(data) > 2)
        cli_add_step(&suggestion->chain, "cast(float32) | scale(1/255)");
    else if (data && !cli_is_bytes(data))
        cli_add(&suggestion->advice, "these are tensors already, and need no chain");
}

/* Finds the decoder of records that are not media. */
static void suggest_for_records(cli_suggestion *suggestion, hr_reader_options options,
                                const cli_reader_hints *hints, const cli_preview *records)
{
    if (!hr_batch_get(records->samples[0], "data")) return;
    const hr_media_info *content = cli_usual_content(records, "data");
    if (content->medium) return;
    cli_hint_fn *hint = cli_hint_for_content(content);
    if (hint) {
        hint(suggestion, options, records);
    } else if (content->decoder) {
        cli_try_decoder(suggestion, options, content->name, content->decoder);
    } else if (content == &cli_binary_content) {
        cli_suggest_for_examples(suggestion, options);
    } else if (content == &cli_text_content) {
        /* A tf.Example of strings may have no control character but line feeds. */
        if (hints->gives_lines || !cli_suggest_for_examples(suggestion, options))
            cli_suggest_for_text(suggestion, options, records);
    }
}

static int count_bytes_fields(const hr_batch *batch)
{
    int count = 0;
    for (int i = 0; i < hr_batch_field_count(batch); i++)
        count += cli_is_bytes(cli_field(batch, i));
    return count;
}

static void add_decoder(cli_text *chain, const char *decoder, const cli_preview *fields,
                        const char *field)
{
    cli_add_step(chain, decoder);
    if (count_bytes_fields(fields->samples[0]) == 1) return;
    cli_add(chain, "(in=");
    cli_add_literal(chain, field);
    cli_add(chain, ")");
}

static void advise_on_undecodable(cli_suggestion *suggestion, const cli_preview *fields,
                                  const char *field, const hr_media_info *content)
{
    const char *decoder = cli_decoder_for_medium(content->medium);
    suggestion->undecodable = content;
    if (decoder) add_decoder(&suggestion->refusing_step, decoder, fields, field);
    cli_add(&suggestion->advice,
            "%sno step decodes %s %s; %sdecode them with a plugin or a Python function",
            suggestion->advice.size ? "; " : "", content->name, content->medium,
            cli_hint_for_content(content) ? "convert them, or " : "");
}

static bool has_medium_before(const cli_preview *fields, int field, int mask, const char *medium)
{
    for (int i = 0; i < field; i++) {
        if (i == mask) continue;
        const hr_media_info *content =
            cli_usual_content(fields, hr_batch_field_name(fields->samples[0], i));
        if (cli_is_encoded_media(content) && strcmp(content->medium, medium) == 0) return true;
    }
    return false;
}

/* Decodes the first field of each medium. `fields` is what the decoder so far gives. The files
 * may all be bad, which is for `check` to say, so their magic bytes are enough. */
static void suggest_for_media(cli_suggestion *suggestion, hr_reader_options options,
                              const cli_preview *fields)
{
    bool decodes = false;
    int mask = suggestion->scope == CLI_ALL ? cli_find_mask(fields) : -1;
    for (int i = 0; fields->count && i < hr_batch_field_count(fields->samples[0]); i++) {
        const char *field = hr_batch_field_name(fields->samples[0], i);
        const hr_media_info *content = cli_usual_content(fields, field);
        if (content->medium && !content->decoder && !suggestion->undecodable && !decodes)
            advise_on_undecodable(suggestion, fields, field, content);
        if (i == mask || !cli_is_encoded_media(content)) continue;
        if (has_medium_before(fields, i, mask, content->medium)) continue;
        if (suggestion->scope == CLI_CHECKED && !cli_decoder_for_medium(content->medium)) continue;
        if (!decodes) cli_add(&suggestion->chain, "%s", cli_string(&suggestion->decoder));
        decodes = true;
        add_decoder(&suggestion->decoder, content->decoder, fields, field);
        add_decoder(&suggestion->chain, content->decoder, fields, field);
        if (!suggestion->content) suggestion->content = content->medium;
        cli_hint_fn *hint = cli_hint_for_content(content);
        if (hint) hint(suggestion, options, fields);
        cli_text_free(&suggestion->refusing_step);
    }
    if (suggestion->undecodable && !suggestion->content)
        suggestion->content = suggestion->undecodable->medium;
}

/* Whether the reader itself gives the fields of a table. */
static bool has_columns(const cli_preview *records)
{
    return !records->count || !hr_batch_get(records->samples[0], "data");
}

/* Beside media, a name only tells where they came from. */
static bool has_media(const cli_preview *fields)
{
    for (int i = 0; i < hr_batch_field_count(fields->samples[0]); i++)
        if (cli_usual_content(fields, hr_batch_field_name(fields->samples[0], i))->medium)
            return true;
    return false;
}

/* Lines that nothing parses may be paths too, but those are a list. */
static bool may_name_files(const cli_suggestion *suggestion, const cli_preview *fields)
{
    return fields->count && (suggestion->decoder.size || has_columns(fields)) && !has_media(fields);
}

/* Reads the records again whenever the suggestion changes what they are. */
static void suggest(cli_suggestion *suggestion, hr_reader_options options, cli_preview *records)
{
    const cli_reader_hints *hints = cli_hints_for_reader(records->format);
    bool is_named = options.format != NULL;
    if (hints->suggest_format && !is_named) hints->suggest_format(suggestion, options, records);
    if (suggestion->format.size) {
        options.format = suggestion->format.data;
        cli_preview_free(records);
        cli_preview_read(records, options, NULL, CLI_PREVIEW_RECORDS);
    }
    bool needs_naming = hints->needs_naming && !options.format;
    if (needs_naming) options.format = hints->reader;
    if (records->count) {
        suggestion->are_tensors = !count_bytes_fields(records->samples[0]);
        suggest_for_arrays(suggestion, hints, records->samples[0]);
        suggest_for_records(suggestion, options, hints, records);
    }
    if (needs_naming && (suggestion->decoder.size || suggestion->chain.size))
        cli_add(&suggestion->format, "%s", hints->reader);
    if (hints->decoder && !suggestion->decoder.size)
        cli_try_decoder(suggestion, options, NULL, hints->decoder);
    if (suggestion->decoder.size) {
        cli_preview_free(records);
        cli_preview_read(records, options, suggestion->decoder.data, CLI_MEDIA_TRIED);
    }
    if (suggestion->scope == CLI_ALL && may_name_files(suggestion, records) &&
        cli_suggest_for_manifest(suggestion, options, records)) {
        cli_preview_free(records);
        cli_preview_read(records, options, suggestion->decoder.data, CLI_MEDIA_TRIED);
    }
    suggest_for_media(suggestion, options, records);
    bool is_table = suggestion->columns.size || (!suggestion->decoder.size && has_columns(records));
    if (is_table && !suggestion->chain.size) cli_suggest_for_gaps(suggestion, options);
    if (hints->suggest_chain && records->count && !suggestion->chain.size &&
        !suggestion->decoder.size)
        hints->suggest_chain(suggestion, options, records);
    if (suggestion->scope == CLI_ALL && records->count && !suggestion->is_manifest &&
        !has_media(records))
        cli_advise_on_language(suggestion, options, records);
}

/* Leaves the suggestion empty unless the source's lines are a table that names files. */
static void try_as_manifest(cli_suggestion *suggestion, hr_reader_options options)
{
    options.format = cli_reader_of_lines();
    cli_preview lines;
    cli_preview_read(&lines, options, NULL, CLI_PREVIEW_RECORDS);
    if (lines.count) suggest(suggestion, options, &lines);
    cli_preview_free(&lines);
    if (suggestion->is_manifest) {
        cli_add(&suggestion->format, "%s", options.format);
    } else {
        cli_suggestion_free(suggestion);
        *suggestion = (cli_suggestion){.scope = CLI_ALL};
    }
}

/* Keeps a manifest's format, and suggests for its rows alone. */
static void narrow_to_rows(cli_suggestion *suggestion, hr_reader_options options, cli_scope scope)
{
    cli_suggestion_free(suggestion);
    options.format = cli_reader_of_lines();
    *suggestion = cli_suggest(options, scope);
    cli_add(&suggestion->format, "%s", options.format);
}

cli_suggestion cli_suggest(hr_reader_options options, cli_scope scope)
{
    cli_suggestion suggestion = {.scope = CLI_ALL};
    /* No one guess would fit all sources. */
    if (cli_mixes_apart(&options)) return suggestion;
    cli_preview records;
    cli_preview_read(&records, options, NULL, CLI_PREVIEW_RECORDS);
    const char *annotated = scope == CLI_ALL ? cli_reader_of_annotations(options, &records) : NULL;
    if (annotated) {
        cli_add(&suggestion.format, "%s", annotated);
        options.format = annotated;
        cli_preview_free(&records);
        cli_preview_read(&records, options, NULL, CLI_PREVIEW_RECORDS);
    }
    /* What can be checked as a list stays one. */
    bool may_be_table =
        scope != CLI_CHECKED || (records.failed && records.error.status == HR_EINVAL);
    if (may_be_table && cli_is_more_than_list(options, &records))
        try_as_manifest(&suggestion, options);
    if (!suggestion.is_manifest) {
        suggestion.scope = scope;
        suggestion.has_bad_records = records.skipped > 0;
        if (records.count)
            suggest(&suggestion, options, &records);
        else if (records.skipped)
            cli_suggest_for_gaps(&suggestion, options);
    } else if (scope != CLI_ALL) {
        narrow_to_rows(&suggestion, options, scope);
    }
    cli_preview_free(&records);
    if (!suggestion.chain.size) cli_add(&suggestion.chain, "%s", cli_string(&suggestion.decoder));
    return suggestion;
}

void cli_suggestion_free(cli_suggestion *suggestion)
{
    cli_text_free(&suggestion->format);
    cli_text_free(&suggestion->decoder);
    cli_text_free(&suggestion->chain);
    cli_text_free(&suggestion->columns);
    cli_text_free(&suggestion->advice);
    cli_text_free(&suggestion->survey);
    cli_text_free(&suggestion->refusing_step);
}
