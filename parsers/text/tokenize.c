#include "io/text/encoding.h"
#include "io/text/utf8.h"
#include "parsers/tensor/transform.h"
#include "parsers/text/names.h"
#include "parsers/text/words.h"

typedef struct tokenize {
    const char *vocabulary;
    int64_t buckets;
    const char *unknown;
    bool lower, punctuation;
    int64_t bos, eos;
    int input, output;
    const hr_scan *scan;
    hr_string_table tokens;
    uint64_t first_unknown;
} tokenize;

/* A line's token is its first word, so counts may follow it. */
static hr_status add_lines(tokenize *step, hr_bytes text, hr_arena *arena, hr_error *err)
{
    while (text.size && hr_is_space(text.data[text.size - 1])) text.size--;
    if (!text.size) return hr_fail(err, HR_EINVAL, "%s: the vocabulary is empty", step->vocabulary);
    bool is_json = text.data[0] == '{' && text.data[text.size - 1] == '}' &&
                   memmem(text.data, text.size, "\":", 2);
    if (is_json || memchr(text.data, 0, text.size))
        return hr_fail(err, HR_EINVAL, "%s: the vocabulary is %s; save it as UTF-8, a token a line",
                       step->vocabulary, is_json ? "JSON" : "binary");
    for (const uint8_t *at = text.data, *end = at + text.size; at < end; at++) {
        while (*at == ' ') at++;
        const uint8_t *token = at;
        while (at < end && !hr_is_space(*at)) at++;
        if (!hr_string_table_append(&step->tokens, arena, (hr_bytes){token, (size_t)(at - token)}))
            return hr_no_memory(err);
        while (at < end && *at != '\n' && *at != '\r') at++;
        at += at < end && at[0] == '\r' && at[1] == '\n';
    }
    return HR_OK;
}

static hr_status load_vocabulary(tokenize *step, const hr_settings *settings, int64_t limit,
                                 hr_arena *arena, hr_error *err)
{
    hr_buf file = {0};
    hr_status status =
        hr_read_whole_text(settings->filesystem, step->vocabulary, limit, &file, err);
    hr_bytes text = {file.data, file.size};
    if (!status) status = add_lines(step, text, arena, err);
    if (!status && hr_utf8_valid_size(text) < text.size && !hr_names_utf8(settings->encoding))
        hr_note(settings->notes,
                "%s: the vocabulary is not UTF-8, so some of its words match no UTF-8 text; save "
                "it as UTF-8, or compare bytes as they are with encoding=utf-8",
                step->vocabulary);
    hr_buf_free(&file);
    if (status) return status;

    static const char *const usual[] = {"<unk>", "[UNK]", "<UNK>"};
    int64_t id =
        step->unknown ? hr_string_table_find(&step->tokens, hr_text_bytes(step->unknown)) : -1;
    if (step->unknown && id < 0)
        return hr_fail(err, HR_EINVAL, "%s lacks the token '%s'", step->vocabulary, step->unknown);
    for (size_t i = 0; id < 0 && !step->buckets && i < HR_COUNT(usual); i++)
        id = hr_string_table_find(&step->tokens, hr_text_bytes(usual[i]));
    step->first_unknown = id < 0 ? step->tokens.count : (uint64_t)id;
    step->buckets = HR_MAX(step->buckets, 1);
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    tokenize *step = state;
    if (step->vocabulary && strcmp(step->vocabulary, "bytes") == 0) step->vocabulary = NULL;
    if (step->unknown && (step->buckets || !step->vocabulary))
        return hr_fail(err, HR_EINVAL, "unknown= needs a vocabulary, and excludes buckets=");
    if (step->punctuation && !step->buckets && !step->vocabulary)
        return hr_fail(err, HR_EINVAL, "punctuation= needs a vocabulary or buckets=");
    step->scan = hr_scan_select(hr_bind_settings(binder)->cpu);
    hr_status status = hr_bind_input(binder, hr_field_is_bytes, "bytes", &step->input, err);
    if (!status && step->vocabulary)
        status = load_vocabulary(step, hr_bind_settings(binder), (int64_t)1 << 30,
                                 hr_bind_arena(binder), err);
    hr_field field = {"ids", HR_INT64, 1, {HR_VARIES}, 1};
    return status ? status : hr_bind_output(binder, &field, &step->output, err);
}

static bool is_punctuation(uint8_t byte)
{
    return byte > ' ' && byte < 0x7F && (uint8_t)(byte - '0') > 9 &&
           (uint8_t)(hr_lower(byte) - 'a') >= 26;
}

static size_t split_at_punctuation(hr_bytes text, hr_span *words)
{
    size_t count = 0;
    bool in_word = false;
    for (uint32_t i = 0; i < text.size; i++) {
        bool alone = is_punctuation(text.data[i]), solid = !hr_is_space(text.data[i]);
        if (solid && (alone || !in_word)) words[count++].begin = i;
        if (solid) words[count - 1].end = i + 1;
        in_word = solid && !alone;
    }
    return count;
}

static int64_t id_of(const tokenize *step, hr_bytes word)
{
    int64_t id = hr_string_table_find(&step->tokens, word);
    if (id >= 0) return id;
    return (int64_t)(step->first_unknown + hr_hash_text(word) % (uint64_t)step->buckets);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const tokenize *step = state;
    hr_bytes text = hr_sample_bytes(sample, step->input);
    if (step->lower) {
        uint8_t *lowered = hr_sample_scratch(sample, text.size);
        if (!lowered) return hr_no_memory(err);
        for (size_t i = 0; i < text.size; i++) lowered[i] = hr_lower(text.data[i]);
        text.data = lowered;
    }
    hr_span *words = NULL;
    size_t count = text.size;
    if (step->buckets) {
        hr_status status = hr_span_room(sample, text, text.size, &words, err);
        if (status) return status;
        count =
            step->punctuation ? split_at_punctuation(text, words) : step->scan->words(text, words);
    }
    int64_t length = (int64_t)count + (step->bos >= 0) + (step->eos >= 0);
    int64_t *ids = hr_sample_output(sample, step->output, &length);
    if (!ids) return hr_no_memory(err);
    if (step->bos >= 0) *ids++ = step->bos;
    for (size_t i = 0; i < count; i++)
        ids[i] = words ? id_of(step, hr_span_bytes(text.data, words[i])) : text.data[i];
    if (step->eos >= 0) ids[count] = step->eos;
    return HR_OK;
}

static const hr_option options[] = {
    {.name = "vocabulary",
     .help = "A file with a token on each line, numbered from 0 (without it, ids are bytes)",
     .type = HR_OPT_STRING,
     .offset = offsetof(tokenize, vocabulary),
     .flags = HR_POSITIONAL | HR_READS_PATH},
    {.name = "buckets",
     .help = "Hashes words into so many ids, after the vocabulary's if there is one",
     .type = HR_OPT_INT,
     .offset = offsetof(tokenize, buckets),
     .min = 1,
     .max = 0x1p62},
    {.name = "unknown",
     .help = "The token for other words (<unk> or [UNK], else the id after the last)",
     .type = HR_OPT_STRING,
     .offset = offsetof(tokenize, unknown)},
    {.name = "lower",
     .help = "Turns ASCII letters to lower case first",
     .type = HR_OPT_BOOL,
     .offset = offsetof(tokenize, lower),
     .def = "false"},
    {.name = "punctuation",
     .help = "Makes each ASCII punctuation mark a word of its own",
     .type = HR_OPT_BOOL,
     .offset = offsetof(tokenize, punctuation),
     .def = "false"},
    {.name = "bos",
     .help = "An id to put first; -1 for none",
     .type = HR_OPT_INT,
     .offset = offsetof(tokenize, bos),
     .def = "-1",
     .min = -1,
     .max = 0x1p62},
    {.name = "eos",
     .help = "An id to put last; -1 for none",
     .type = HR_OPT_INT,
     .offset = offsetof(tokenize, eos),
     .def = "-1",
     .min = -1,
     .max = 0x1p62},
    {0},
};

const hr_parser hr_parser_tokenize = {
    .name = "tokenize",
    .help = "Turns text into the ragged field `ids`: its bytes, or its words",
    .options = options,
    .state_size = sizeof(tokenize),
    .takes_lines = true,
    .bind = bind,
    .parse = parse,
};
