/* Guessing how to read a source. Every guess is tried on the first records before it is offered. */
#pragma once

#include "cli/suggest/preview.h"

/* Texts are empty where there is nothing to say. */
typedef enum cli_scope {
    CLI_ALL,
    CLI_ROWS, /* takes a table for its rows, whatever files they name */
    /* Frozen: scripts go by the exit status of `check` and `index`, so data that passed must pass.
     * As CLI_ROWS, but it decodes neither arrays nor JSON in which most rows have gaps. */
    CLI_CHECKED,
} cli_scope;

typedef struct cli_suggestion {
    cli_scope scope;
    const char *content; /* what the records are, in a few words; NULL if unknown */
    cli_text format;     /* where the reader cannot tell it by itself */
    cli_text decoder;    /* the chain that turns records into tensors, and no more */
    cli_text chain;      /* the decoder, and what makes its samples fit into batches */
    cli_text columns;    /* for a table, a decoder that leaves each column as it is written */
    cli_text advice;
    cli_text survey;      /* what the first files of a medium are like */
    bool are_tensors;     /* the reader gives no bytes, so there is nothing to decode */
    bool is_manifest;     /* the decoder reads the files that a table names */
    bool has_bad_records; /* among the first, with no chain */
    /* Media that no step decodes, and the step for their medium, which will refuse them. */
    const hr_media_info *undecodable;
    cli_text refusing_step;
} cli_suggestion;

/* Ignores the options' own chain. */
cli_suggestion cli_suggest(hr_reader_options options, cli_scope scope);
void cli_suggestion_free(cli_suggestion *suggestion);
bool cli_is_named_as_table(const char *source);

/* A chain that lets the rows through that the reader alone would refuse for their gaps, if the
 * first rows have such. Otherwise NULL. */
const char *cli_chain_for_gaps(hr_reader_options options);

/* ---- For the files that guess ---- */

/* Decoding media is slow, so fewer records of them are tried. */
#define CLI_MEDIA_TRIED 8

void cli_add_step(cli_text *chain, const char *step);
/* Adopts `decoder` if it works on the first records. */
bool cli_try_decoder(cli_suggestion *suggestion, hr_reader_options options, const char *content,
                     const char *decoder);
/* Whether a column that `csv` gave has a title. */
bool cli_column_has_name(const hr_batch *row, int column);
/* These adopt a decoder and return true, if the records are of their kind. */
bool cli_suggest_for_table(cli_suggestion *suggestion, hr_reader_options options);
bool cli_suggest_for_json(cli_suggestion *suggestion, hr_reader_options options);
bool cli_suggest_for_speech_table(cli_suggestion *suggestion, hr_reader_options options,
                                  const char *first_line);
bool cli_suggest_for_examples(cli_suggestion *suggestion, hr_reader_options options);
/* Adds advice if the decoder's `fields` look like chats or a corpus. */
void cli_advise_on_language(cli_suggestion *suggestion, hr_reader_options options,
                            const cli_preview *fields);
/* Adds the step that fills gaps, if the decoder's first rows have any. */
void cli_suggest_for_gaps(cli_suggestion *suggestion, hr_reader_options options);
/* `lines` holds records of text, as `data`. */
void cli_suggest_for_text(cli_suggestion *suggestion, hr_reader_options options,
                          const cli_preview *lines);
