/* Advice for chats and corpora. Their chains need the user's own tokenizer, so they cannot be run
 * as they stand, and are never the suggested chain. */
#include "cli/suggest/hints.h"

#include <string.h>

#define TOKENIZER "\"MODEL\""
#define OWN_TOKENIZER "where MODEL is your model's folder or its tokenizer.json"
/* Enough of a tokenizer to try whether rows are chats. */
#define TRIAL_CHAT                                                                     \
    "chat('{\"model\": {\"type\": \"BPE\", \"vocab\": {\"a\": 0}, \"merges\": []}}', " \
    "template=chatml, loss=all)"

static bool may_hold_chats(const hr_batch *record)
{
    static const char *const starts[] = {"messages", "conversation", "completion"};
    for (int i = 0; i < hr_batch_field_count(record); i++)
        for (size_t s = 0; s < CLI_COUNT(starts); s++)
            if (strncmp(hr_batch_field_name(record, i), starts[s], strlen(starts[s])) == 0)
                return true;
    return false;
}

static bool starts_as_json(const hr_batch *record)
{
    const hr_tensor *data = hr_batch_get(record, "data");
    if (!data || !cli_is_bytes(data)) return false;
    cli_sample line = cli_sample_at(data, 0);
    return !line.count || strchr("{[ \t", line.data[0]);
}

/* False unless the rows are chats. */
static bool advise_on_chats(cli_suggestion *suggestion, hr_reader_options options,
                            const cli_preview *fields)
{
    if (!may_hold_chats(fields->samples[0]) && !starts_as_json(fields->samples[0])) return false;
    cli_preview trial;
    cli_preview_read(&trial, options, TRIAL_CHAT, CLI_PREVIEW_RECORDS);
    bool works = trial.count > 0;
    if (works) {
        bool has_others = hr_batch_field_count(trial.samples[0]) > 2;
        cli_add(&suggestion->advice,
                "%sfor the ids and labels of these chats, give 'chat(" TOKENIZER
                ")%s', " OWN_TOKENIZER,
                suggestion->advice.size ? "; " : "", has_others ? " | select(ids, labels)" : "");
        if (trial.skipped) cli_add(&suggestion->advice, "; some are bad: %s", trial.error.message);
    }
    cli_preview_free(&trial);
    return works;
}

/* Beside a label or lists of numbers, a text is likely for another task, or tokenized already. */
static bool is_corpus(const hr_batch *row)
{
    for (int i = 0; i < hr_batch_field_count(row); i++) {
        const hr_tensor *field = cli_field(row, i);
        if (hr_tensor_lod_levels(field) && hr_tensor_dtype(field) != HR_UINT8) return false;
    }
    const hr_tensor *text = hr_batch_get(row, "text");
    return text && cli_is_bytes(text) && !hr_batch_get(row, "label");
}

static void advise_on_corpus(cli_suggestion *suggestion, const cli_preview *fields)
{
    if (!is_corpus(fields->samples[0])) return;
    const char *decoder = cli_string(&suggestion->decoder);
    bool is_json = strncmp(decoder, "json", 4) == 0;
    if (*decoder && !is_json) return;
    cli_add(&suggestion->advice,
            "%sfor a language model, give '%s(text) | tokenize(" TOKENIZER ")', " OWN_TOKENIZER,
            suggestion->advice.size ? "; " : "", is_json ? "json" : "select");
}

void cli_advise_on_language(cli_suggestion *suggestion, hr_reader_options options,
                            const cli_preview *fields)
{
    if (!advise_on_chats(suggestion, options, fields)) advise_on_corpus(suggestion, fields);
}
