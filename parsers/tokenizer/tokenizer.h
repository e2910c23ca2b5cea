/* A tokenizer.json, which gives the ids of Hugging Face's `tokenizers`.
 *
 *   text -> added tokens -> normalizers -> normalized added tokens -> pre-tokenizers -> model
 *        -> truncation -> the post-processor's tokens -> padding
 *
 * A loaded tokenizer never changes, so all threads share it. Each has its own hr_token_encoder. */
#pragma once

#include "parsers/tokenizer/parts/vocabulary.h"

#define HR_TOKENIZER_MAX_BYTES (1 << 30) /* of the file */

typedef struct hr_tokenizer hr_tokenizer;

/* For a step: loads a file, or the tokenizer.json of a folder, through the reader's filesystem, and
 * ties states and caches to its content. */
hr_status hr_tokenizer_bind(hr_binder *binder, const char *path, hr_tokenizer **tokenizer,
                            hr_error *err);
/* From the file's text, as hr_tokenizer_load(). With either of these two, steps of one parser in a
 * reader share the tokenizer and their local states: see core/step/sharing.h. */
hr_status hr_tokenizer_bind_text(hr_binder *binder, hr_bytes json, hr_tokenizer **tokenizer,
                                 hr_error *err);
/* From the file's text, which HR_PAD readable bytes follow. It need not last. */
hr_status hr_tokenizer_load(hr_bytes json, const hr_settings *settings, hr_tokenizer **tokenizer,
                            hr_error *err);
/* Accepts NULL. Its encoders must be freed first. */
void hr_tokenizer_free(hr_tokenizer *tokenizer);

/* The two halves of hr_tokenizer_bind(), for a step that also takes files of another kind. Zeroed
 * is empty. Free it after a failure too. */
typedef struct hr_tokenizer_file {
    hr_buf path, text;
    bool in_folder; /* the path that was given named its folder */
} hr_tokenizer_file;

hr_status hr_tokenizer_file_read(const char *path, const hr_settings *settings,
                                 hr_tokenizer_file *file, hr_error *err);
hr_status hr_tokenizer_bind_file(hr_binder *binder, const hr_tokenizer_file *file,
                                 hr_tokenizer **tokenizer, hr_error *err);
/* If the file only numbers characters, as the vocab.json of a CTC model does, this replaces its
 * text with a tokenizer's, and names the token for other characters. Otherwise that is NULL.
 * It fails for another vocab.json. */
hr_status hr_tokenizer_file_from_alphabet(hr_tokenizer_file *file, const hr_settings *settings,
                                          const char **unknown, hr_error *err);
/* For messages, which show no secret of a URL. */
const char *hr_tokenizer_file_name(const hr_tokenizer_file *file, const hr_settings *settings);
void hr_tokenizer_file_free(hr_tokenizer_file *file);

/* The attribute of a field of ids. Its object is the tokenizer, its text the path that the step was
 * given, and its number the largest id that the field can hold, plus one. */
#define HR_TOKENIZER_ATTRIBUTE "tokenizer"
/* Of ids that hold the padding which the file asks for. It has no value. */
#define HR_PADDED_ATTRIBUTE "padding"

/* The largest id that it can give, plus one. */
uint32_t hr_tokenizer_id_limit(const hr_tokenizer *tokenizer);
/* As `token_to_id`, or HR_NO_TOKEN. HR_PAD readable bytes must follow the text. */
uint32_t hr_tokenizer_find(const hr_tokenizer *tokenizer, hr_bytes token);
/* As `id_to_token`. Its `data` is NULL if no token has that id. */
hr_bytes hr_tokenizer_token(const hr_tokenizer *tokenizer, uint32_t id);

/* Whether the post-processor puts this id first, or last. */
bool hr_tokenizer_starts_with(const hr_tokenizer *tokenizer, int64_t id);
bool hr_tokenizer_ends_with(const hr_tokenizer *tokenizer, int64_t id);
/* How many tokens the post-processor adds. */
size_t hr_tokenizer_extra_count(const hr_tokenizer *tokenizer);
/* Whether the file has a padding that can add tokens. */
bool hr_tokenizer_pads(const hr_tokenizer *tokenizer);
/* Tells the user of the truncation and the padding that the file has, if any. */
void hr_tokenizer_note_lengths(const hr_tokenizer *tokenizer, const char *remedy, hr_notes *notes);

typedef struct hr_added_token {
    hr_bytes text;
    uint32_t id;
    bool special, single_word, lstrip, rstrip, normalized;
} hr_added_token;
const hr_added_token *hr_tokenizer_added(const hr_tokenizer *tokenizer, size_t *count);

/* Appends the text that one token stands for, with the space before it if it has one, for people to
 * read. It may be part of a character, and is nothing for an unknown id. False when out of memory.
 */
bool hr_tokenizer_decode(const hr_tokenizer *tokenizer, uint32_t id, hr_buf *text);

/* One thread's memory, for one tokenizer. Zeroed is ready, so it can lie in a step's local state.
 */
typedef struct hr_token_encoder {
    hr_buf ids; /* of the last text, as uint32_t */
    struct hr_encoder_memory *memory;
} hr_token_encoder;

void hr_token_encoder_free(hr_token_encoder *encoder);
/* For hr_parser's `visit_buffers`. */
void hr_token_encoder_visit(hr_token_encoder *encoder, void (*visit)(hr_buf *buffer));

/* Asks where a place in the text lies among the tokens. The two answers differ only if a token
 * straddles it. So the tokens that touch a range run from `ended` of its start to `begun` of its
 * end. White space that an added token strips counts as part of that. Within a word whose start
 * alone, or whose whole, is an unknown token, the answers are only near. */
typedef struct hr_token_mark {
    size_t offset; /* given: in bytes, at the start of a character or at the text's end */
    size_t ended;  /* so many tokens end at or before it */
    size_t begun;  /* so many start before it */
} hr_token_mark;

/* Zeroed gives the text's own tokens and no more. */
typedef struct hr_encode_request {
    bool add_special;       /* adds the post-processor's tokens */
    bool use_stored_length; /* follows the file's truncation and padding */
    /* Unless 0, keeps so many of the text's own tokens, at the end that the file's truncation
     * keeps. */
    size_t most_tokens;
    /* Special tokens that touch these ranges of the text are plain text. They ascend, and do not
     * overlap. One range over all of it is `encode_special_tokens`. */
    const hr_span *plain;
    size_t plain_count;
    /* In ascending order. They count the text's own tokens, before truncation. */
    hr_token_mark *marks;
    size_t mark_count;
} hr_encode_request;

/* Sets `encoder->ids`. HR_PAD readable bytes must follow the text. HR_EDATA if it is not UTF-8. */
hr_status hr_tokenizer_encode(const hr_tokenizer *tokenizer, hr_token_encoder *encoder,
                              hr_bytes text, const hr_encode_request *request, hr_error *err);
