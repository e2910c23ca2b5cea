/* Showing a field of token ids as text, with the part that its labels teach. */
#pragma once

#include "cli/output/values.h"

#define CLI_LEARNT_START "\u27E6"
#define CLI_LEARNT_END "\u27E7"

typedef struct cli_tokens {
    hr_reader *reader;
    const char *field;
    cli_sample ids;
    cli_sample labels, segments; /* their `count` is 0 where the batch has none */
} cli_tokens;

/* Zeroed unless a tokenizer made the field. */
cli_tokens cli_tokens_at(hr_reader *reader, const hr_batch *batch, int field, int64_t row);
/* Prints a line for each of the row's first documents, with long stretches shortened. */
void cli_print_tokens(const cli_tokens *tokens);
/* Adds the member "decoded": all of the text, in pieces that are learnt or not. */
void cli_json_tokens(const cli_tokens *tokens);
