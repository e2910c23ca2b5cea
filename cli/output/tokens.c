#include "cli/output/tokens.h"

#include "cli/output/json.h"

#include <stdlib.h>
#include <string.h>

#define IGNORED_LABEL (-100)
#define MOST_TOKEN_BYTES 1024
#define DOCUMENTS_SHOWN 3
#define PIECES_SHOWN 6
/* Of each end of a long piece. */
#define BYTES_SHOWN 60

static int64_t integer_at(const cli_sample *sample, size_t index)
{
    return (int64_t)cli_element(sample->dtype, sample->data, index);
}

static bool are_labels_of(const cli_sample *labels, const cli_sample *ids)
{
    if (labels->count != ids->count) return false;
    for (size_t i = 0; i < ids->count; i++) {
        int64_t label = integer_at(labels, i);
        if (label != IGNORED_LABEL && label != integer_at(ids, i)) return false;
    }
    return true;
}

static bool has_tokenizer(hr_reader *reader, const char *field)
{
    return hr_reader_decode_token(reader, field, -1, NULL, &(size_t){0}, NULL) == HR_OK;
}

cli_tokens cli_tokens_at(hr_reader *reader, const hr_batch *batch, int field, int64_t row)
{
    const char *name = hr_batch_field_name(batch, field);
    if (!has_tokenizer(reader, name)) return (cli_tokens){0};
    cli_tokens tokens = {reader, name, .ids = cli_sample_at(cli_field(batch, field), row)};
    /* The labels may have been renamed, so their values tell them. */
    for (int i = 0; i < hr_batch_field_count(batch) && !tokens.labels.count; i++) {
        const char *other = hr_batch_field_name(batch, i);
        if (other[0] == '_' || has_tokenizer(reader, other)) continue;
        cli_sample labels = cli_sample_at(cli_field(batch, i), row);
        if (are_labels_of(&labels, &tokens.ids)) tokens.labels = labels;
    }
    const hr_tensor *segments = hr_batch_get(batch, "_segments");
    if (segments && cli_sample_at(segments, row).count == tokens.ids.count)
        tokens.segments = cli_sample_at(segments, row);
    return tokens;
}

static bool is_learnt(const cli_tokens *tokens, size_t index)
{
    return tokens->labels.count && integer_at(&tokens->labels, index) != IGNORED_LABEL;
}

/* Documents count from 1, and padding is 0. */
static int64_t document_at(const cli_tokens *tokens, size_t index)
{
    return tokens->segments.count ? integer_at(&tokens->segments, index) : 1;
}

/* Tokens of one document that are all learnt, or none. */
typedef struct piece {
    size_t end;
    char *text; /* may hold NUL, and parts of characters */
    size_t size;
} piece;

static piece piece_from(const cli_tokens *tokens, size_t first)
{
    piece found = {.end = first};
    FILE *text = cli_need(open_memstream(&found.text, &found.size));
    for (; found.end < tokens->ids.count; found.end++) {
        if (is_learnt(tokens, found.end) != is_learnt(tokens, first) ||
            document_at(tokens, found.end) != document_at(tokens, first))
            break;
        char token[MOST_TOKEN_BYTES];
        size_t size = sizeof token;
        hr_reader_decode_token(tokens->reader, tokens->field, integer_at(&tokens->ids, found.end),
                               token, &size, NULL);
        fwrite(token, 1, size, text);
    }
    fclose(text);
    cli_need(found.text);
    return found;
}

static void add_shortened(cli_text *line, const piece *whole)
{
    if (whole->size <= (size_t)3 * BYTES_SHOWN) {
        cli_add_printable(line, whole->text, whole->size);
        return;
    }
    size_t head = BYTES_SHOWN, tail = whole->size - BYTES_SHOWN;
    while (head && (whole->text[head] & 0xC0) == 0x80) head--;
    while (tail < whole->size && (whole->text[tail] & 0xC0) == 0x80) tail++;
    cli_add_printable(line, whole->text, head);
    cli_add(line, " ... ");
    cli_add_printable(line, whole->text + tail, whole->size - tail);
}

static void print_document(const cli_tokens *tokens, size_t first, size_t end)
{
    cli_text line = {0};
    for (int shown = 0; first < end && shown < PIECES_SHOWN; shown++) {
        piece next = piece_from(tokens, first);
        cli_add(&line, "%s", is_learnt(tokens, first) ? CLI_LEARNT_START : "");
        add_shortened(&line, &next);
        cli_add(&line, "%s", is_learnt(tokens, first) ? CLI_LEARNT_END : "");
        first = next.end;
        free(next.text);
    }
    cli_print_row("", "    %s%s", cli_string(&line), first < end ? " ..." : "");
    cli_text_free(&line);
}

void cli_print_tokens(const cli_tokens *tokens)
{
    size_t documents = 0, padding = 0;
    for (size_t first = 0, end = 0; first < tokens->ids.count; first = end) {
        int64_t document = document_at(tokens, first);
        while (end < tokens->ids.count && document_at(tokens, end) == document) end++;
        if (!document)
            padding += end - first;
        else if (documents++ < DOCUMENTS_SHOWN)
            print_document(tokens, first, end);
    }
    if (documents > DOCUMENTS_SHOWN || padding)
        cli_print_row("", "    (%zu document%s in all, and %zu of padding)", documents,
                      documents == 1 ? "" : "s", padding);
}

void cli_json_tokens(const cli_tokens *tokens)
{
    json_open("decoded", '[');
    for (size_t first = 0; first < tokens->ids.count;) {
        piece next = piece_from(tokens, first);
        json_open(NULL, '{');
        json_string("text", next.text);
        if (tokens->labels.count) json_bool("learnt", is_learnt(tokens, first));
        if (tokens->segments.count) json_integer("segment", document_at(tokens, first));
        json_close();
        first = next.end;
        free(next.text);
    }
    json_close();
}
