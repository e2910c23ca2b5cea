/* Split cuts words at a pattern. CharDelimiterSplit is a case of it. */
#include "parsers/tokenizer/regex/matcher.h"
#include "parsers/tokenizer/splitting/splitting.h"

typedef struct split_state {
    hr_matcher matcher; /* first, for hr_matcher_free() */
    hr_split_behavior behavior;
    bool inverts;
} split_state;

static hr_status load(void *state, const hr_json_token *json, const hr_tokenizer_loading *loading,
                      hr_error *err)
{
    split_state *split = state;
    hr_status status = hr_split_behavior_load(json, &split->behavior, err);
    if (!status) status = hr_config_bool(json, "invert", &split->inverts, err);
    return status ? status : hr_matcher_load(&split->matcher, json, loading, err);
}

static hr_status load_delimiter(void *state, const hr_json_token *json,
                                const hr_tokenizer_loading *loading, hr_error *err)
{
    split_state *split = state;
    split->behavior = HR_SPLIT_REMOVED;
    return hr_split_character_load(json, "delimiter", loading->arena, &split->matcher.literal, err);
}

static hr_status cut(const void *state, void *local, hr_bytes word, hr_buf *pieces, hr_error *err)
{
    const split_state *split = state;
    hr_matches *found = local;
    hr_status status = hr_matcher_find(&split->matcher, word, found, err);
    if (status) return status;
    if (hr_word_cut_at(word, &found->spans, split->behavior, split->inverts, pieces)) return HR_OK;
    return hr_no_memory(err);
}

static hr_status split_words(const void *state, void *local, const hr_words *in, hr_words *out,
                             hr_error *err)
{
    return hr_words_cut(cut, state, local, in, out, err);
}

const hr_pre_tokenizer hr_pre_tokenizer_split = {
    .component = HR_MATCHING_COMPONENT("Split", split_state),
    .load = load,
    .split = split_words,
};

const hr_pre_tokenizer hr_pre_tokenizer_delimiter = {
    .component = HR_MATCHING_COMPONENT("CharDelimiterSplit", split_state),
    .load = load_delimiter,
    .split = split_words,
};
