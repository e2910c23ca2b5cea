#include "parsers/text/word_tokenizer.h"

#include "io/text/encoding.h"
#include "io/text/utf8.h"
#include "parsers/text/names.h"
#include "parsers/text/words.h"

hr_status hr_word_tokenizer_start(hr_word_tokenizer *step, hr_cpu_flags cpu, hr_error *err)
{
    if (step->vocabulary && strcmp(step->vocabulary, "bytes") == 0) step->vocabulary = NULL;
    if (step->unknown && (step->buckets || !step->vocabulary))
        return hr_fail(err, HR_EINVAL, "unknown= needs a vocabulary, and excludes buckets=");
    if (step->punctuation && !step->buckets && !step->vocabulary)
        return hr_fail(err, HR_EINVAL, "punctuation= needs a vocabulary or buckets=");
    step->scan = hr_scan_select(cpu);
    return HR_OK;
}

/* A line's token is its first word, so counts may follow it. */
static hr_status add_lines(hr_word_tokenizer *step, hr_bytes text, hr_arena *arena, hr_error *err)
{
    while (text.size && hr_is_space(text.data[text.size - 1])) text.size--;
    if (!text.size) return hr_fail(err, HR_EINVAL, "%s: the vocabulary is empty", step->vocabulary);
    if (memchr(text.data, 0, text.size))
        return hr_fail(err, HR_EINVAL,
                       "%s: the vocabulary is binary; save it as UTF-8, a token a line, or give a "
                       "tokenizer.json",
                       step->vocabulary);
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

hr_status hr_word_tokenizer_load(hr_word_tokenizer *step, hr_bytes text, hr_binder *binder,
                                 hr_error *err)
{
    const hr_settings *settings = hr_bind_settings(binder);
    hr_status status = add_lines(step, text, hr_bind_arena(binder), err);
    if (status) return status;
    if (hr_utf8_valid_size(text) < text.size && !hr_names_utf8(settings->encoding))
        hr_note(settings->notes,
                "%s: the vocabulary is not UTF-8, so some of its words match no UTF-8 text; save "
                "it as UTF-8, or compare bytes as they are with encoding=utf-8",
                step->vocabulary);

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

static int64_t id_of(const hr_word_tokenizer *step, hr_bytes word)
{
    int64_t id = hr_string_table_find(&step->tokens, word);
    if (id >= 0) return id;
    return (int64_t)(step->first_unknown + hr_hash_text(word) % (uint64_t)step->buckets);
}

hr_status hr_word_tokenizer_split(const hr_word_tokenizer *step, hr_sample *sample, hr_bytes *text,
                                  hr_span **words, size_t *count, hr_error *err)
{
    if (step->lower) {
        uint8_t *lowered = hr_sample_scratch(sample, text->size);
        if (!lowered) return hr_no_memory(err);
        hr_bytes given = *text;
        for (size_t i = 0; i < given.size; i++) lowered[i] = hr_lower(given.data[i]);
        text->data = lowered;
    }
    *words = NULL;
    *count = text->size;
    if (!step->buckets) return HR_OK;
    hr_status status = hr_span_room(sample, *text, text->size, words, err);
    if (status) return status;
    *count =
        step->punctuation ? split_at_punctuation(*text, *words) : step->scan->words(*text, *words);
    return HR_OK;
}

void hr_word_tokenizer_ids(const hr_word_tokenizer *step, hr_bytes text, const hr_span *words,
                           size_t count, int64_t *ids)
{
    for (size_t i = 0; i < count; i++)
        ids[i] = words ? id_of(step, hr_span_bytes(text.data, words[i])) : text.data[i];
}
