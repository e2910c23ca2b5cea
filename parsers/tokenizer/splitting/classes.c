/* The pre-tokenizers that cut between two characters by their classes alone. A character is
 * dropped, or chosen because it has the pre-tokenizer's trait, or plain. Plain ones stay together.
 */
#include "parsers/tokenizer/splitting/byte_sets.h"
#include "parsers/tokenizer/splitting/splitting.h"
#include "parsers/tokenizer/unicode/stops.h"
#include "parsers/tokenizer/unicode/unicode.h"

enum { CHOSEN, DROPPED, PLAIN };

typedef struct class_state {
    const hr_unicode *unicode;
    uint32_t dropped_categories;
    unsigned trait;
    int trait_class;
    /* All ones if there is a cut before a run of chosen characters, within it, and after it. */
    uint64_t cuts_before, cuts_within, cuts_after;
    hr_byte_sets ascii;
    hr_byte_marker *mark;
    hr_stops stops;
} class_state;

HR_INLINE int class_of(const class_state *rules, uint32_t code)
{
    if (hr_traits_of(rules->unicode, code) & rules->trait) return rules->trait_class;
    return hr_is_among(rules->unicode, code, rules->dropped_categories) ? DROPPED : PLAIN;
}

static bool is_classed(const void *rules, uint32_t code)
{
    return class_of(rules, code) != PLAIN;
}

static void set_rules(class_state *rules, bool drops_spaces, unsigned trait,
                      hr_split_behavior behavior)
{
    rules->unicode = hr_unicode_tables();
    rules->dropped_categories = drops_spaces ? HR_SPACES : 0;
    rules->trait = trait;
    rules->trait_class = behavior == HR_SPLIT_REMOVED ? DROPPED : CHOSEN;
    rules->cuts_before = hr_split_joins(behavior, false, true) ? 0 : UINT64_MAX;
    rules->cuts_within = hr_split_joins(behavior, true, true) ? 0 : UINT64_MAX;
    rules->cuts_after = hr_split_joins(behavior, true, false) ? 0 : UINT64_MAX;
    hr_stops_init(&rules->stops, is_classed, rules);
    for (uint8_t byte = 0; byte < 0x80; byte++)
        if (class_of(rules, byte) != PLAIN)
            hr_byte_sets_add(&rules->ascii, class_of(rules, byte), byte);
}

static hr_status load(void *state, const hr_json_token *json, const hr_tokenizer_loading *loading,
                      hr_error *err)
{
    ((class_state *)state)->mark = hr_byte_marker_select(loading->settings->cpu);
    hr_status status = HR_OK;
    if (hr_config_is(json, "type", "Digits")) {
        bool each = false;
        status = hr_config_bool(json, "individual_digits", &each, err);
        set_rules(state, false, HR_TRAIT_NUMERIC, each ? HR_SPLIT_ISOLATED : HR_SPLIT_CONTIGUOUS);
    } else if (hr_config_is(json, "type", "Punctuation")) {
        hr_split_behavior behavior;
        status = hr_split_behavior_load(json, &behavior, err);
        set_rules(state, false, HR_TRAIT_PUNCTUATION, behavior);
    } else if (hr_config_is(json, "type", "Whitespace")) {
        set_rules(state, true, HR_TRAIT_WORD, HR_SPLIT_CONTIGUOUS);
    } else if (hr_config_is(json, "type", "WhitespaceSplit")) {
        set_rules(state, true, 0, HR_SPLIT_ISOLATED);
    } else {
        set_rules(state, true, HR_TRAIT_PUNCTUATION, HR_SPLIT_ISOLATED);
    }
    return status;
}

/* Whole characters, with a bit for each of their bytes. */
typedef struct class_window {
    size_t size;
    uint64_t starts, chosen, dropped;
} class_window;

HR_INLINE class_window classify(const class_state *rules, const uint8_t *at, const uint8_t *end)
{
    size_t size = (size_t)(end - at);
    if (size > HR_BYTE_WINDOW) size = (size_t)(hr_code_before(at + HR_BYTE_WINDOW + 1) - at);
    hr_byte_marks marks = rules->mark(&rules->ascii, at, size);
    class_window window = {size, marks.starts, marks.in_set[CHOSEN], marks.in_set[DROPPED]};
    for (uint64_t left = marks.beyond_ascii & marks.starts; left; left &= left - 1) {
        int first = __builtin_ctzll(left);
        const uint8_t *next = at + first;
        if (!hr_stops_at(&rules->stops, next)) continue;
        int class = class_of(rules, hr_next_code(&next));
        uint64_t bytes = (((uint64_t)1 << (next - at - first)) - 1) << first;
        window.chosen |= class == CHOSEN ? bytes : 0;
        window.dropped |= class == DROPPED ? bytes : 0;
    }
    return window;
}

static hr_status cut(const void *state, void *local, hr_bytes word, hr_buf *pieces, hr_error *err)
{
    (void)local;
    const class_state *rules = state;
    const uint8_t *at = word.data, *end = at + word.size, *open = NULL;
    uint64_t last_chosen = 0, last_dropped = 1;
    while (at < end) {
        hr_bytes *first = hr_buf_room(pieces, (HR_BYTE_WINDOW + 1) * sizeof *first), *next = first;
        if (!first) return hr_no_memory(err);
        class_window window = classify(rules, at, end);
        uint64_t chosen = window.chosen, after_chosen = chosen << 1 | last_chosen;
        uint64_t after_dropped = window.dropped << 1 | last_dropped;
        uint64_t cuts = window.starts & (window.dropped | after_dropped |
                                         (chosen & ~after_chosen & rules->cuts_before) |
                                         (chosen & after_chosen & rules->cuts_within) |
                                         (~chosen & after_chosen & rules->cuts_after));
        uint64_t begins = cuts & ~window.dropped, ends = cuts & ~after_dropped;
        if (open && ends) {
            *next++ = (hr_bytes){open, (size_t)(at + __builtin_ctzll(ends) - open)};
            ends &= ends - 1;
            open = NULL;
        }
        for (; ends; ends &= ends - 1, begins &= begins - 1) {
            int begin = __builtin_ctzll(begins);
            *next++ = (hr_bytes){at + begin, (size_t)(__builtin_ctzll(ends) - begin)};
        }
        if (begins) open = at + __builtin_ctzll(begins);
        last_chosen = chosen >> (window.size - 1);
        last_dropped = window.dropped >> (window.size - 1);
        at += window.size;
        if (at == end && open) *next++ = (hr_bytes){open, (size_t)(end - open)};
        pieces->size += (size_t)(next - first) * sizeof *first;
    }
    return HR_OK;
}

static hr_status split(const void *state, void *local, const hr_words *in, hr_words *out,
                       hr_error *err)
{
    return hr_words_cut(cut, state, local, in, out, err);
}

#define BY_CLASSES(name)                                                                \
    {                                                                                   \
        .component = {.type = (name), .state_size = sizeof(class_state)}, .load = load, \
        .split = split                                                                  \
    }

const hr_pre_tokenizer hr_pre_tokenizer_bert = BY_CLASSES("BertPreTokenizer");
const hr_pre_tokenizer hr_pre_tokenizer_digits = BY_CLASSES("Digits");
const hr_pre_tokenizer hr_pre_tokenizer_punctuation = BY_CLASSES("Punctuation");
const hr_pre_tokenizer hr_pre_tokenizer_whitespace = BY_CLASSES("Whitespace");
const hr_pre_tokenizer hr_pre_tokenizer_whitespace_split = BY_CLASSES("WhitespaceSplit");
