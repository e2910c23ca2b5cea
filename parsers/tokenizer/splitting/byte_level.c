/* ByteLevel may put a space before each word, may cut it by GPT-2's pattern, and spells each byte
 * as a character. Before BPE, the model usually does all this itself. */
#include "parsers/tokenizer/regex/matcher.h"
#include "parsers/tokenizer/splitting/splitting.h"
#include "parsers/tokenizer/unicode/byte_characters.h"

#define GPT2_PATTERN \
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"

typedef struct byte_level_state {
    hr_matcher matcher; /* first, for hr_matcher_free() */
    bool adds_prefix, uses_regex;
} byte_level_state;

static hr_status load(void *state, const hr_json_token *json, const hr_tokenizer_loading *loading,
                      hr_error *err)
{
    byte_level_state *level = state;
    level->adds_prefix = level->uses_regex = true;
    hr_status status = hr_config_bool(json, "add_prefix_space", &level->adds_prefix, err);
    if (!status) status = hr_config_bool(json, "use_regex", &level->uses_regex, err);
    if (status || !level->uses_regex) return status;
    return hr_matcher_compile(&level->matcher, hr_text_bytes(GPT2_PATTERN), loading, err);
}

static hr_status cut(const byte_level_state *level, hr_matches *found, hr_bytes word,
                     hr_buf *pieces, hr_error *err)
{
    hr_status status =
        level->uses_regex ? hr_matcher_find(&level->matcher, word, found, err) : HR_OK;
    if (status) return status;
    if (hr_word_cut_at(word, &found->spans, HR_SPLIT_ISOLATED, false, pieces)) return HR_OK;
    return hr_no_memory(err);
}

static hr_status split(const void *state, void *local, const hr_words *in, hr_words *out,
                       hr_error *err)
{
    const byte_level_state *level = state;
    size_t count = HR_BUF_COUNT(in->items, hr_bytes), lead = in->lead;
    /* The last third is for a word with its prefix, before it is spelled. */
    size_t third = hr_words_size(in) + count;
    uint8_t *to = hr_buf_room(&out->text, (level->adds_prefix ? 3 : 2) * third);
    if (!to) return hr_no_memory(err);
    uint8_t *prefixed = to + 2 * third;
    out->lead = 0;
    for (size_t i = 0; i < count; i++) {
        hr_bytes word = HR_BUF_ITEMS(in->items, hr_bytes)[i];
        if (level->adds_prefix && word.data[0] != ' ') {
            prefixed[0] = ' ';
            memcpy(prefixed + 1, word.data, word.size);
            word = (hr_bytes){prefixed, word.size + 1};
            lead += lead > 0;
        }
        for (size_t at = 0; lead && at < word.size; at++, lead--)
            out->lead += hr_byte_character(word.data[at]) < 0x80 ? 1 : 2;

        size_t first = HR_BUF_COUNT(out->items, hr_bytes);
        hr_status status = cut(level, local, word, &out->items, err);
        if (status) return status;
        hr_bytes *pieces = HR_BUF_ITEMS(out->items, hr_bytes);
        for (size_t p = first; p < HR_BUF_COUNT(out->items, hr_bytes); p++) {
            uint8_t *start = to;
            to = hr_spell_bytes(pieces[p], to);
            pieces[p] = (hr_bytes){start, (size_t)(to - start)};
        }
    }
    out->text.size = (size_t)(to - out->text.data);
    return HR_OK;
}

const hr_pre_tokenizer hr_pre_tokenizer_byte_level = {
    .component = HR_MATCHING_COMPONENT("ByteLevel", byte_level_state),
    .load = load,
    .split = split,
};
