#include "core/base/number.h"
#include "io/files/local.h"
#include "io/files/url.h"
#include "parsers/text/word_tokenizer.h"
#include "parsers/tokenizer/alphabet_text.h"

#include <inttypes.h>

typedef struct tokenize {
    hr_word_tokenizer words;
    const hr_literal *given_bos, *given_eos;
    bool special, split_special, use_stored_length, ignore_case;
    int64_t max_length;

    hr_tokenizer *tokenizer; /* NULL where ids are those of words or bytes */
    /* For a vocabulary of characters: the token of all others, and its id. Otherwise NULL. */
    const char *unknown;
    uint32_t unknown_id;
    hr_case_matcher case_matcher;
    hr_notes *notes;
    hr_ints bos, eos;
    size_t most_tokens; /* of the text's own; 0 without max_length= */
    int input, output;
} tokenize;

/* Frozen: any other file is a list of words. */
static bool is_json(hr_bytes text)
{
    while (text.size && hr_is_space(text.data[text.size - 1])) text.size--;
    return text.size && text.data[0] == '{' && text.data[text.size - 1] == '}' &&
           memmem(text.data, text.size, "\":", 2);
}

static bool resembles_tokenizer(hr_bytes text)
{
    static const char key[] = "\"added_tokens\":";
    text = hr_trim(text);
    return hr_starts_with(text, "{", 1) && memmem(text.data, text.size, key, sizeof key - 1);
}

/* For a file that is read as a list of words. */
static hr_status note_model_file(const char *path, hr_binder *binder, hr_error *err)
{
    const hr_settings *settings = hr_bind_settings(binder);
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    bool of_model = strcmp(name, "merges.txt") == 0 ||
                    (dot && hr_choice_index(".jinja|.model|.tiktoken", dot) >= 0);
    if (!of_model && !hr_is_url(path)) {
        const char *config = hr_arena_printf(hr_bind_arena(binder), "%.*stokenizer_config.json",
                                             (int)(name - path), path);
        if (!config) return hr_no_memory(err);
        of_model = hr_local_kind(settings->filesystem, config) == HR_REGULAR_FILE;
    }
    if (of_model)
        hr_note(settings->notes,
                "%s is read as a list of words, which does not give a model's ids; for those, "
                "give tokenize the model's folder or its tokenizer.json",
                name);
    return HR_OK;
}

static hr_status load_vocabulary(tokenize *step, hr_binder *binder, hr_error *err)
{
    const hr_settings *settings = hr_bind_settings(binder);
    hr_tokenizer_file file = {0};
    hr_status status = hr_tokenizer_file_read(step->words.vocabulary, settings, &file, err);
    hr_bytes text = {file.text.data, file.text.size};
    if (!status && (file.in_folder || is_json(text))) {
        status = hr_tokenizer_file_from_alphabet(&file, settings, &step->unknown, err);
        if (!status) status = hr_tokenizer_bind_file(binder, &file, &step->tokenizer, err);
    } else if (!status) {
        status = hr_word_tokenizer_load(&step->words, text, binder, err);
        if (!status && resembles_tokenizer(text))
            hr_note(settings->notes,
                    "%s is read as a list of words, since it does not start with { and end with }; "
                    "if it is a tokenizer.json, it is damaged or cut off",
                    step->words.vocabulary);
        else if (!status)
            status = note_model_file(step->words.vocabulary, binder, err);
    }
    hr_tokenizer_file_free(&file);
    return status;
}

/* An id, or with a tokenizer.json also a token. */
static hr_status resolve_id(const tokenize *step, const char *name, const hr_literal *given,
                            hr_arena *arena, int64_t *id, hr_error *err)
{
    hr_option as_id = {.name = name, .type = HR_OPT_INT, .min = -1, .max = 0x1p62};
    if (!step->tokenizer || !given->text) return hr_option_convert(&as_id, given, arena, id, err);
    /* Most vocabularies have these words. */
    if (!given->quoted && hr_choice_index("true|false|none|True|False|None", given->text) >= 0)
        return hr_fail(
            err, HR_EINVAL,
            "%s=%s is no switch; give the token in quotes, as tokenizer_config.json has it "
            "under %s_token, or its id, or leave %s= out",
            name, given->text, name, name);
    /* A literal lies in an arena, so readable bytes follow it. */
    hr_bytes token = hr_text_bytes(given->text);
    uint32_t found = hr_tokenizer_find(step->tokenizer, token);
    if (hr_parse_int64(given->text, token.size, id)) {
        /* Quotes cannot choose the token, since a state or a cache takes "2" for 2. */
        if (given->quoted && found != HR_NO_TOKEN && found != *id)
            return hr_fail(err, HR_EINVAL,
                           "%s=\"%s\" may be an id or a token; write %s=%s for that id, or "
                           "%s=%" PRIu32 " for the token",
                           name, given->text, name, given->text, name, found);
        return hr_option_convert(&as_id, given, arena, id, err);
    }
    *id = found;
    if (found != HR_NO_TOKEN) return HR_OK;
    return hr_fail(err, HR_EINVAL, "%s: the tokenizer lacks the token %s", name,
                   hr_quote(token.data, token.size).text);
}

/* One, or a list. */
static hr_status resolve_ids(const tokenize *step, const char *name, const hr_literal *given,
                             hr_arena *arena, hr_ints *list, hr_error *err)
{
    size_t count = given->text ? 1 : given->count;
    int64_t *ids = hr_arena_calloc(arena, count + 1, sizeof *ids);
    if (!ids) return hr_no_memory(err);
    *list = (hr_ints){ids, 0};
    for (size_t i = 0; i < count; i++) {
        const hr_literal *item = given->text ? given : &given->items[i];
        hr_status status = resolve_id(step, name, item, arena, &ids[list->count], err);
        if (status) return status;
        list->count += ids[list->count] >= 0;
    }
    return HR_OK;
}

static hr_status take_max_length(tokenize *step, hr_error *err)
{
    int64_t extra = (int64_t)(step->bos.count + step->eos.count);
    if (step->tokenizer && step->special)
        extra += (int64_t)hr_tokenizer_extra_count(step->tokenizer);
    if (step->max_length <= extra)
        return hr_fail(err, HR_EINVAL,
                       "max_length must be above %" PRId64
                       ", since it counts the tokens that are added to each text",
                       extra);
    step->most_tokens = (size_t)(step->max_length - extra);
    /* As in `transformers`, it replaces the file's padding too. */
    step->use_stored_length = false;
    return HR_OK;
}

static void note_doubts(const tokenize *step, hr_notes *notes)
{
    const hr_tokenizer *tokenizer = step->tokenizer;
    if (step->use_stored_length)
        hr_tokenizer_note_lengths(tokenizer, "tokenize(use_stored_length=false) leaves that out",
                                  notes);
    int64_t bos = step->bos.count ? step->bos.items[0] : -1;
    int64_t eos = step->eos.count ? step->eos.items[step->eos.count - 1] : -1;
    bool first = bos >= 0 && hr_tokenizer_starts_with(tokenizer, bos);
    bool last = eos >= 0 && hr_tokenizer_ends_with(tokenizer, eos);
    if (step->special && (first || last))
        hr_note(notes,
                "each text gets the id %" PRId64 " twice, from %s= and from the tokenizer; leave "
                "that option out, or give special=false",
                first ? bos : eos, first ? "bos" : "eos");
}

static hr_status bind_tokenizer(tokenize *step, hr_binder *binder, hr_error *err)
{
    const hr_word_tokenizer *words = &step->words;
    if (step->unknown && (words->buckets || words->unknown || words->lower || words->punctuation))
        return hr_fail(err, HR_EINVAL,
                       "buckets=, unknown=, lower= and punctuation= do not go with a vocabulary of "
                       "characters; ignore_case=true gives letters the case that it has");
    if (words->buckets || words->unknown || words->lower || words->punctuation)
        return hr_fail(err, HR_EINVAL,
                       "buckets=, unknown=, lower= and punctuation= do not go with a "
                       "tokenizer.json, which has its own rules");
    step->notes = hr_bind_settings(binder)->notes;
    note_doubts(step, step->notes);
    if (step->unknown) {
        char padded[8 + HR_PAD] = {0};
        memcpy(padded, step->unknown, strlen(step->unknown));
        step->unknown_id = hr_tokenizer_find(step->tokenizer, hr_text_bytes(padded));
    }
    if (step->ignore_case && !hr_case_matcher_init(&step->case_matcher, step->tokenizer, binder))
        return hr_no_memory(err);
    int64_t limit = hr_tokenizer_id_limit(step->tokenizer);
    for (size_t i = 0; i < step->bos.count; i++) limit = HR_MAX(limit, step->bos.items[i] + 1);
    for (size_t i = 0; i < step->eos.count; i++) limit = HR_MAX(limit, step->eos.items[i] + 1);
    hr_attribute attribute = {.name = HR_TOKENIZER_ATTRIBUTE,
                              .number = (double)limit,
                              .text = words->vocabulary,
                              .object = step->tokenizer};
    hr_status status = hr_bind_set_attribute(binder, step->output, attribute, err);
    if (status || !step->use_stored_length || !hr_tokenizer_pads(step->tokenizer)) return status;
    return hr_bind_set_attribute(binder, step->output, (hr_attribute){.name = HR_PADDED_ATTRIBUTE},
                                 err);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    tokenize *step = state;
    hr_arena *arena = hr_bind_arena(binder);
    hr_status status = hr_word_tokenizer_start(&step->words, hr_bind_settings(binder)->cpu, err);
    if (!status) status = hr_bind_input(binder, hr_field_is_bytes, "bytes", &step->input, err);
    if (!status && step->words.vocabulary) status = load_vocabulary(step, binder, err);
    if (!status && step->ignore_case && !step->unknown)
        return hr_fail(err, HR_EINVAL,
                       "ignore_case= goes only with the vocab.json of a CTC model%s",
                       step->tokenizer ? "" : "; for words, there is lower=true");
    if (!status) status = resolve_ids(step, "bos", step->given_bos, arena, &step->bos, err);
    if (!status) status = resolve_ids(step, "eos", step->given_eos, arena, &step->eos, err);
    if (!status && step->max_length) status = take_max_length(step, err);
    hr_field field = {"ids", HR_INT64, 1, {HR_VARIES}, 1};
    if (!status) status = hr_bind_output(binder, &field, &step->output, err);
    return status || !step->tokenizer ? status : bind_tokenizer(step, binder, err);
}

/* Room for so many ids between `bos` and `eos`. NULL when out of memory. */
static int64_t *make_output(const tokenize *step, hr_sample *sample, size_t count)
{
    int64_t length = (int64_t)(count + step->bos.count + step->eos.count);
    int64_t *ids = hr_sample_output(sample, step->output, &length);
    if (!ids) return NULL;
    for (size_t i = 0; i < step->bos.count; i++) *ids++ = step->bos.items[i];
    for (size_t i = 0; i < step->eos.count; i++) ids[count + i] = step->eos.items[i];
    return ids;
}

static hr_status parse_words(const tokenize *step, hr_bytes text, hr_sample *sample, hr_error *err)
{
    hr_span *words;
    size_t count;
    hr_status status = hr_word_tokenizer_split(&step->words, sample, &text, &words, &count, err);
    if (status) return status;
    if (step->most_tokens) count = HR_MIN(count, step->most_tokens);
    int64_t *ids = make_output(step, sample, count);
    if (!ids) return hr_no_memory(err);
    hr_word_tokenizer_ids(&step->words, text, words, count, ids);
    return HR_OK;
}

/* A transcript in the wrong case would otherwise become nothing but that token, in silence. */
static void note_unknown(const tokenize *step, hr_bytes text, const uint32_t *ids, size_t count)
{
    size_t at = 0;
    while (at < count && ids[at] != step->unknown_id) at++;
    hr_bytes example =
        at < count ? hr_first_unknown_character(step->tokenizer, text) : (hr_bytes){0};
    if (example.size)
        hr_note(step->notes,
                "some characters are not in the vocabulary, such as %s, and become %s; %stake them "
                "out of the texts, or add them to it",
                hr_quote(example.data, example.size).text, step->unknown,
                step->ignore_case ? ""
                                  : "for letters in the wrong case, give ignore_case=true; else ");
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    const tokenize *step = state;
    hr_bytes text = hr_sample_bytes(sample, step->input);
    if (!step->tokenizer) return parse_words(step, text, sample, err);

    if (step->ignore_case && !hr_match_case(&step->case_matcher, sample, &text))
        return hr_no_memory(err);
    hr_token_encoder *encoder = local;
    static const hr_span everything = {0, UINT32_MAX};
    hr_encode_request request = {.add_special = step->special,
                                 .use_stored_length = step->use_stored_length,
                                 .most_tokens = step->most_tokens,
                                 .plain = &everything,
                                 .plain_count = step->split_special};
    hr_status status = hr_tokenizer_encode(step->tokenizer, encoder, text, &request, err);
    if (status) return status;
    const uint32_t *found = HR_BUF_ITEMS(encoder->ids, uint32_t);
    size_t count = HR_BUF_COUNT(encoder->ids, uint32_t);
    int64_t *ids = make_output(step, sample, count);
    if (!ids) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) ids[i] = found[i];
    if (step->unknown) note_unknown(step, text, found, count);
    return HR_OK;
}

static void free_local(const void *state, void *local)
{
    (void)state;
    hr_token_encoder_free(local);
}

static void visit_buffers(void *local, void (*visit)(hr_buf *buffer))
{
    hr_token_encoder_visit(local, visit);
}

static void free_state(void *state)
{
    hr_tokenizer_free(((tokenize *)state)->tokenizer);
}

static const hr_option options[] = {
    {.name = "vocabulary",
     .help = "A tokenizer.json, a CTC model's vocab.json or their folder, or a file with a token "
             "on each line, numbered from 0 "
             "(without it, ids are bytes)",
     .type = HR_OPT_STRING,
     .offset = offsetof(tokenize, words.vocabulary),
     .flags = HR_POSITIONAL | HR_READS_PATH | HR_KNOWN_BY_CONTENT},
    {.name = "buckets",
     .help = "Hashes words into so many ids, after the vocabulary's if there is one",
     .type = HR_OPT_INT,
     .offset = offsetof(tokenize, words.buckets),
     .min = 1,
     .max = 0x1p62},
    {.name = "unknown",
     .help = "The token for other words (<unk> or [UNK], else the id after the last)",
     .type = HR_OPT_STRING,
     .offset = offsetof(tokenize, words.unknown)},
    {.name = "lower",
     .help = "Turns ASCII letters to lower case first",
     .type = HR_OPT_BOOL,
     .offset = offsetof(tokenize, words.lower),
     .def = "false"},
    {.name = "punctuation",
     .help = "Makes each ASCII punctuation mark a word of its own",
     .type = HR_OPT_BOOL,
     .offset = offsetof(tokenize, words.punctuation),
     .def = "false"},
    {.name = "bos",
     .help = "An id to put first, a token of the tokenizer.json, or a list of those; -1 for none",
     .type = HR_OPT_ANY,
     .offset = offsetof(tokenize, given_bos),
     .def = "-1"},
    {.name = "eos",
     .help = "An id to put last, a token of the tokenizer.json, or a list of those; -1 for none",
     .type = HR_OPT_ANY,
     .offset = offsetof(tokenize, given_eos),
     .def = "-1"},
    {.name = "special",
     .help = "Adds the tokens of the tokenizer.json's post-processor, such as [CLS] and [SEP]",
     .type = HR_OPT_BOOL,
     .offset = offsetof(tokenize, special),
     .def = "true",
     .other_names = "add_special_tokens"},
    {.name = "split_special",
     .help = "Takes special tokens that occur in the text for plain text",
     .type = HR_OPT_BOOL,
     .offset = offsetof(tokenize, split_special),
     .def = "false",
     .other_names = "split_special_tokens|encode_special_tokens"},
    {.name = "use_stored_length",
     .help = "Follows the truncation and the padding that the tokenizer.json has",
     .type = HR_OPT_BOOL,
     .offset = offsetof(tokenize, use_stored_length),
     .def = "true"},
    {.name = "max_length",
     .help = "Cuts each text so that it has at most so many ids, with those that are added to it",
     .type = HR_OPT_INT,
     .offset = offsetof(tokenize, max_length),
     .min = 1,
     .max = 1 << 30,
     .other_names = "truncation"},
    {.name = "ignore_case",
     .help = "With a CTC model's vocab.json, takes a letter that it lacks in the other case",
     .type = HR_OPT_BOOL,
     .offset = offsetof(tokenize, ignore_case),
     .def = "false",
     .other_names = "do_lower_case|upper|uppercase|case"},
    {0},
};

const hr_parser hr_parser_tokenize = {
    .name = "tokenize",
    .help = "Turns text into the ragged field `ids`: a model's tokens, its words, or its bytes",
    .options = options,
    .state_size = sizeof(tokenize),
    .local_size = sizeof(hr_token_encoder),
    .takes_lines = true,
    .bind = bind,
    .parse = parse,
    .free_local = free_local,
    .visit_buffers = visit_buffers,
    .free_state = free_state,
};
