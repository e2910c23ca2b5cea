/* The pre-tokenizers that cut between two characters by their classes alone. */
#include "parsers/tokenizer/splitting/splitting.h"
#include "parsers/tokenizer/unicode/unicode.h"

/* A character is CHOSEN if it has the pre-tokenizer's trait. */
enum { PLAIN, CHOSEN, DROPPED, CLASS_COUNT };
/* So many bytes are cut at a time, to bound the room for their pieces. */
enum { STRETCH = 1024 };

typedef struct class_state {
    const hr_unicode *unicode;
    uint32_t dropped_categories;
    unsigned trait;
    uint8_t chosen_class;
    uint8_t ascii_classes[128];
    bool cuts[CLASS_COUNT][CLASS_COUNT]; /* by the classes before and after */
} class_state;

static uint8_t class_of(const class_state *rules, uint32_t code)
{
    if (hr_traits_of(rules->unicode, code) & rules->trait) return rules->chosen_class;
    return hr_is_among(rules->unicode, code, rules->dropped_categories) ? DROPPED : PLAIN;
}

static void set_rules(class_state *rules, bool drops_spaces, unsigned trait,
                      hr_split_behavior behavior)
{
    rules->unicode = hr_unicode_tables();
    rules->dropped_categories = drops_spaces ? HR_SPACES : 0;
    rules->trait = trait;
    rules->chosen_class = behavior == HR_SPLIT_REMOVED ? DROPPED : CHOSEN;
    for (uint32_t code = 0; code < 128; code++) rules->ascii_classes[code] = class_of(rules, code);
    for (int a = 0; a < CLASS_COUNT; a++)
        for (int b = 0; b < CLASS_COUNT; b++)
            rules->cuts[a][b] = a == DROPPED || b == DROPPED ||
                                ((a == CHOSEN || b == CHOSEN) &&
                                 !hr_split_joins(behavior, a == CHOSEN, b == CHOSEN));
}

static hr_status load(void *state, const hr_json_token *json, const hr_tokenizer_loading *loading,
                      hr_error *err)
{
    (void)loading;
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

static hr_status cut(const void *state, void *local, hr_bytes word, hr_buf *pieces, hr_error *err)
{
    (void)local;
    const class_state *rules = state;
    const uint8_t *at = word.data, *end = at + word.size, *start = at;
    unsigned last = DROPPED;
    while (at < end) {
        size_t size = HR_MIN((size_t)(end - at), STRETCH);
        hr_bytes *first = hr_buf_room(pieces, (size + 1) * sizeof *first), *next = first;
        if (!first) return hr_no_memory(err);
        /* No branch depends on where a piece ends: the open one is always written, and then kept.
         */
        for (const uint8_t *stop = at + size; at < stop;) {
            const uint8_t *here = at;
            unsigned class =
                *at < 0x80 ? rules->ascii_classes[*at++] : class_of(rules, hr_next_code(&at));
            bool cuts = rules->cuts[last][class];
            *next = (hr_bytes){start, (size_t)(here - start)};
            next += cuts & (last != DROPPED);
            start = cuts ? here : start;
            last = class;
        }
        if (at == end && last != DROPPED) *next++ = (hr_bytes){start, (size_t)(end - start)};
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
