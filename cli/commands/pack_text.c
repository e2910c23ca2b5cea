#include "cli/commands/pack_text.h"

#include "cli/common/feed.h"
#include "cli/suggest/suggest.h"

#include <stdlib.h>
#include <string.h>

#define CELLS "csv(text=\"0:\")"

static bool gives_objects(hr_reader_options options)
{
    cli_preview records;
    cli_preview_read(&records, options, NULL, CLI_PREVIEW_RECORDS);
    bool objects = records.count && !records.skipped && !records.failed;
    if (objects) {
        cli_sample first = cli_preview_at(&records, 0, "data");
        objects = first.count && first.data[0] == '{';
    }
    cli_preview_free(&records);
    return objects;
}

void cli_pack_text_prepare(cli_pack_text *text, hr_reader_options *options)
{
    if (options->parser_chain || options->parser || options->names) return;
    cli_preview first;
    cli_preview_read(&first, *options, NULL, 1);
    text->is_lines = strcmp(first.format, "text") == 0;
    cli_preview_free(&first);
    if (!text->is_lines) return;

    /* If the user has given json_array, this format gives it twice, and is refused. */
    const char *given = options->format ? strchr(options->format, '(') : NULL;
    text->format = given && given[1] != ')' ? cli_format("text(json_array=true, %s", given + 1)
                                            : cli_format("text(json_array=true)");
    hr_reader_options elements = *options;
    elements.format = text->format;
    if (!gives_objects(elements)) return;
    *options = elements;
    text->is_lines = false;
}

void cli_pack_text_see(cli_pack_text *text, cli_sample line)
{
    if (!text->is_lines || text->has_open_quote || !line.count) return;
    const uint8_t *at = line.data, *end = at + line.count;
    bool is_open = false, has_escape = false;
    for (; (at = memchr(at, '"', (size_t)(end - at))); at++) {
        is_open = !is_open;
        has_escape |= at > line.data && at[-1] == '\\';
    }
    text->has_open_quote = is_open || has_escape;
}

static bool has_line_end(const hr_batch *rows)
{
    for (int field = 0; field < hr_batch_field_count(rows); field++) {
        if (strchr(hr_batch_field_name(rows, field), '\n')) return true;
        for (int64_t i = 0; i < hr_batch_size(rows); i++) {
            cli_sample cell = cli_sample_at(cli_field(rows, field), i);
            if (cell.count && memchr(cell.data, '\n', cell.count)) return true;
        }
    }
    return false;
}

static bool has_cell_of_lines(hr_reader_options options)
{
    hr_reader *reader =
        low_level_reader(.source = options.source, .sources = options.sources,
                         .format = options.format, .encoding = options.encoding,
                         .threads = options.threads, .max_record_bytes = options.max_record_bytes,
                         .parser_chain = CELLS, .batch_size = 256, .shard = "none",
                         .on_error = "skip");
    bool found = false;
    for (hr_batch *rows; reader && !found && hr_reader_next(reader, &rows, NULL) == HR_OK;) {
        found = has_line_end(rows);
        hr_batch_release(rows);
    }
    hr_reader_close(reader);
    return found;
}

/* The caller frees it. */
static char *advise_chain(const char *decoder)
{
    cli_text advice = {0};
    cli_add(&advice, "give pack the chain that reads it, such as --parser-chain ");
    cli_add_shell_word(&advice, decoder);
    cli_add(&advice, ", or keep its lines with --parser-chain ''");
    return advice.data;
}

static bool is_table(const cli_suggestion *suggestion)
{
    return suggestion->content && strcmp(suggestion->content, "table") == 0;
}

cli_exit cli_pack_text_check_rows(const cli_pack_text *text, hr_reader_options options)
{
    if (!text->has_open_quote) return CLI_OK;
    const char *source = cli_source(&options, 0);
    bool is_certain = cli_is_named_as_table(source);
    cli_suggestion suggestion = cli_suggest(options, CLI_ROWS);
    bool is_cut = (is_certain || is_table(&suggestion)) && has_cell_of_lines(options);
    if (is_cut) {
        char *advice = advise_chain(is_table(&suggestion) ? suggestion.decoder.data : CELLS);
        cli_warn("%s: a quoted cell has several lines, so %s; %s", source,
                 is_certain ? "lines are not its rows, and nothing is written"
                            : "if this is a table, the shards cut its rows apart",
                 advice);
        free(advice);
    }
    cli_suggestion_free(&suggestion);
    return is_cut && is_certain ? CLI_BAD_DATA : CLI_OK;
}

void cli_pack_text_check_shards(const cli_pack_text *text, hr_reader_options options,
                                const char *const *shards)
{
    if (!text->is_lines) return;
    cli_suggestion suggestion = cli_suggest(options, CLI_ROWS);
    if (is_table(&suggestion)) {
        hr_reader_options packed = {.sources = shards,
                                    .classes = options.classes,
                                    .threads = options.threads,
                                    .max_record_bytes = options.max_record_bytes};
        cli_preview rows;
        cli_preview_read(&rows, packed, suggestion.decoder.data, CLI_PREVIEW_RECORDS);
        if (rows.failed) {
            char *advice = advise_chain(suggestion.decoder.data);
            cli_warn("%s reads as a table, but its shards do not (%s); %s", cli_source(&options, 0),
                     rows.error.message, advice);
            free(advice);
        }
        cli_preview_free(&rows);
    }
    cli_suggestion_free(&suggestion);
}

void cli_pack_text_free(cli_pack_text *text)
{
    free(text->format);
}
