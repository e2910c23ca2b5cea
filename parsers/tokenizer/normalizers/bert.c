/* BertNormalizer cleans, puts spaces around Chinese characters, strips accents and lowers the
 * case. Here that is one pass. */
#include "io/text/utf8.h"
#include "parsers/tokenizer/normalizers/normalizers.h"
#include "parsers/tokenizer/unicode/segment.h"
#include "parsers/tokenizer/unicode/stops.h"

enum { SPELLED_CODES = 0x2000, NOT_SPELLED = 0xFF };

/* What a character becomes, whatever its neighbours. */
typedef struct bert_spelling {
    uint8_t text[7], size;
} bert_spelling;

typedef struct bert_state {
    const hr_unicode *unicode;
    bool spaces_chinese;
    /* The traits that each option acts on, or 0 where it is off. */
    unsigned removed, decomposed, accents, lowered;
    hr_stops stops;
    bert_spelling spellings[SPELLED_CODES];
} bert_state;

/* These are the ranges of `tokenizers`, which leave out U+2B820 to U+2B91F. */
static bool is_chinese(uint32_t code)
{
    if (code < 0x3400) return false;
    return code <= 0x4DBF || (code >= 0x4E00 && code <= 0x9FFF) ||
           (code >= 0xF900 && code <= 0xFAFF) || (code >= 0x20000 && code <= 0x2A6DF) ||
           (code >= 0x2A700 && code <= 0x2B81F) || (code >= 0x2B920 && code <= 0x2CEAF) ||
           (code >= 0x2F800 && code <= 0x2FA1F);
}

static bool may_change(const void *state, uint32_t code)
{
    const bert_state *bert = state;
    unsigned traits = bert->removed | bert->decomposed | bert->accents | bert->lowered;
    return (hr_traits_of(bert->unicode, code) & traits) || is_chinese(code) ||
           (code != ' ' && hr_is_among(bert->unicode, code, HR_SPACES));
}

/* Of a character that decomposes no further. */
HR_INLINE uint8_t *put(const bert_state *bert, uint32_t code, uint8_t *to)
{
    unsigned traits = hr_traits_of(bert->unicode, code);
    if (traits & bert->accents) return to;
    if (traits & bert->lowered) return hr_put_lowercase(to, code);
    if (bert->removed && hr_is_among(bert->unicode, code, HR_SPACES)) code = ' ';
    if (!bert->spaces_chinese || !is_chinese(code)) return hr_utf8_put(to, code);
    *to = ' ';
    to = hr_utf8_put(to + 1, code);
    *to = ' ';
    return to + 1;
}

static bool fill_spellings(bert_state *bert)
{
    hr_form_segment segment = {0};
    bool fits = true;
    for (uint32_t code = 0; fits && code < SPELLED_CODES; code++) {
        unsigned traits = hr_traits_of(bert->unicode, code);
        hr_segment_item alone = {.code = code};
        const hr_segment_item *items = &alone;
        size_t count = !(traits & bert->removed);
        if (traits & bert->decomposed) {
            segment.items.size = 0;
            fits = hr_segment_decompose(&segment, bert->unicode, code, false);
            items = HR_BUF_ITEMS(segment.items, hr_segment_item);
            count = HR_BUF_COUNT(segment.items, hr_segment_item);
        }
        uint8_t text[32] = {0}, *to = text;
        bool keeps_mark = false;
        for (size_t i = 0; i < count; i++) {
            uint8_t *start = to;
            to = put(bert, items[i].code, to);
            keeps_mark |= items[i].combining_class && to > start;
        }
        bert_spelling *spelling = &bert->spellings[code];
        memcpy(spelling->text, text, sizeof spelling->text);
        bool is_spelled = !keeps_mark && to <= text + sizeof spelling->text;
        spelling->size = is_spelled ? (uint8_t)(to - text) : NOT_SPELLED;
    }
    hr_segment_free(NULL, &segment);
    return fits;
}

static hr_status load(void *state, const hr_json_token *json, const hr_tokenizer_loading *loading,
                      hr_error *err)
{
    (void)loading;
    bool cleans = true, spaces_chinese = true, lowers = true;
    hr_status status = hr_config_bool(json, "clean_text", &cleans, err);
    if (!status) status = hr_config_bool(json, "handle_chinese_chars", &spaces_chinese, err);
    if (!status) status = hr_config_bool(json, "lowercase", &lowers, err);
    bool strips = lowers;
    if (!status) status = hr_config_bool(json, "strip_accents", &strips, err);
    bert_state *bert = state;
    bert->unicode = hr_unicode_tables();
    bert->spaces_chinese = spaces_chinese;
    bert->removed = cleans ? HR_TRAIT_CONTROL : 0;
    bert->decomposed = strips ? HR_TRAIT_NFD | HR_TRAIT_COMBINING : 0;
    bert->accents = strips ? HR_TRAIT_NONSPACING : 0;
    bert->lowered = lowers ? HR_TRAIT_CAPITAL : 0;
    hr_stops_init(&bert->stops, may_change, bert);
    if (status) return status;
    return fill_spellings(bert) ? HR_OK : hr_no_memory(err);
}

typedef struct bert_pass {
    const uint8_t *at, *end, *lead_end;
    uint8_t *to, *new_lead_end;
} bert_pass;

/* Marks are put in order, also across what cleaning removes, so they are taken together. */
static bool put_decomposed(const bert_state *bert, hr_form_segment *segment, bert_pass *pass)
{
    size_t lead_count = 0;
    segment->items.size = 0;
    for (const uint8_t *next = pass->at; pass->at < pass->end; pass->at = next) {
        uint32_t code = hr_next_code(&next);
        unsigned traits = hr_traits_of(bert->unicode, code);
        if (traits & bert->removed) continue;
        if (!(traits & bert->decomposed)) break;
        if (!hr_segment_decompose(segment, bert->unicode, code, false)) return false;
        lead_count += pass->at < pass->lead_end;
    }
    if (!hr_segment_order(segment)) return false;
    const hr_segment_item *items = HR_BUF_ITEMS(segment->items, hr_segment_item);
    size_t leading = lead_count ? hr_segment_items_of(segment, lead_count) : 0;
    for (size_t i = 0; i < HR_BUF_COUNT(segment->items, hr_segment_item); i++) {
        pass->to = put(bert, items[i].code, pass->to);
        if (i < leading) pass->new_lead_end = pass->to;
    }
    return true;
}

/* Stops at `stop`, or before a character that needs a segment. */
static void put_simple(const bert_state *bert, bert_pass *pass, const uint8_t *stop)
{
    const uint8_t *at = pass->at;
    uint8_t *to = pass->to;
    /* Where the lead ends does depend on the order of marks. */
    uint32_t spelled_codes = at < pass->lead_end ? 0 : SPELLED_CODES;
    while (at < stop) {
        if (hr_is_printable(*at)) {
            to = hr_copy_printable(&at, stop, bert->lowered, to);
            continue;
        }
        if (!hr_stops_at(&bert->stops, at)) {
            size_t size = hr_stops_pass(&bert->stops, at, stop, to);
            at += size;
            to += size;
            continue;
        }
        const uint8_t *next = at;
        uint32_t code = hr_next_code(&next);
        if (code < spelled_codes && bert->spellings[code].size != NOT_SPELLED) {
            memcpy(to, &bert->spellings[code], sizeof(bert_spelling));
            to += bert->spellings[code].size;
        } else if (code >= 0x4E00 && code <= 0x9FFF && bert->spaces_chinese) {
            memcpy(to + 1, at, 3);
            to[0] = to[4] = ' ';
            to += 5;
        } else {
            unsigned traits = hr_traits_of(bert->unicode, code);
            if (traits & bert->decomposed) break;
            if (!(traits & bert->removed)) to = put(bert, code, to);
        }
        at = next;
    }
    pass->at = at;
    pass->to = to;
}

static hr_status normalize(const void *state, void *local, hr_passage *passage, hr_buf *room,
                           hr_error *err)
{
    hr_bytes text = passage->text;
    /* Hangul grows the most: a syllable becomes three letters. */
    uint8_t *to = hr_buf_room(room, 3 * text.size + 8);
    if (!to) return hr_no_memory(err);
    bert_pass pass = {text.data, text.data + text.size, text.data + passage->lead, to, to};
    while (pass.at < pass.end) {
        bool leads = pass.at < pass.lead_end;
        const uint8_t *stop = leads ? pass.lead_end : pass.end;
        put_simple(state, &pass, stop);
        if (leads) pass.new_lead_end = pass.to;
        if (pass.at < stop && !put_decomposed(state, local, &pass)) return hr_no_memory(err);
    }
    passage->lead = (size_t)(pass.new_lead_end - to);
    hr_passage_move(passage, room, pass.to);
    return HR_OK;
}

const hr_normalizer hr_normalizer_bert = {
    .component = {.type = "BertNormalizer",
                  .state_size = sizeof(bert_state),
                  .local_size = sizeof(hr_form_segment),
                  .free_local = hr_segment_free,
                  .visit_buffers = hr_segment_visit},
    .load = load,
    .normalize = normalize,
};
