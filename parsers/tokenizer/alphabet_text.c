#include "parsers/tokenizer/alphabet_text.h"

#include "io/text/utf8.h"
#include "parsers/tokenizer/unicode/unicode.h"

#define MOST_UTF8_BYTES 4

static bool has_character(const hr_tokenizer *tokenizer, uint32_t code)
{
    uint8_t text[MOST_UTF8_BYTES + HR_PAD] = {0};
    size_t size = (size_t)(hr_utf8_put(text, code) - text);
    return hr_tokenizer_find(tokenizer, (hr_bytes){text, size}) != HR_NO_TOKEN;
}

/* Of a token such as <unk> that starts there, or 0. */
static size_t marker_size(const hr_tokenizer *tokenizer, const uint8_t *at, const uint8_t *end)
{
    if (*at != '<' && *at != '[') return 0;
    size_t count, longest = 0;
    const hr_added_token *markers = hr_tokenizer_added(tokenizer, &count);
    for (size_t i = 0; i < count; i++) {
        hr_bytes marker = markers[i].text;
        if (marker.size <= (size_t)(end - at) && memcmp(at, marker.data, marker.size) == 0)
            longest = HR_MAX(longest, marker.size);
    }
    return longest;
}

bool hr_case_matcher_init(hr_case_matcher *matcher, const hr_tokenizer *tokenizer,
                          hr_binder *binder)
{
    uint32_t *others = hr_arena_calloc(hr_bind_arena(binder), HR_DIRECT_CODES, sizeof *others);
    if (!others) return false;
    *matcher =
        (hr_case_matcher){tokenizer, hr_utf8_check_select(hr_bind_settings(binder)->cpu), others};
    const hr_unicode *unicode = hr_unicode_tables();
    for (uint32_t capital = 0; capital < HR_DIRECT_CODES; capital++) {
        if (!(hr_traits_of(unicode, capital) & HR_TRAIT_CAPITAL)) continue;
        uint8_t text[4 * MOST_UTF8_BYTES];
        const uint8_t *at = text, *end = hr_put_lowercase(text, capital);
        uint32_t small = hr_next_code(&at);
        if (at != end || small >= HR_DIRECT_CODES) continue;
        bool has_capital = has_character(tokenizer, capital);
        if (has_capital == has_character(tokenizer, small)) continue;
        if (!has_capital) others[capital] = small;
        /* The letter K comes before the Kelvin sign. */
        if (has_capital && !others[small]) others[small] = capital;
    }
    return true;
}

bool hr_match_case(const hr_case_matcher *matcher, hr_sample *sample, hr_bytes *text)
{
    if (!text->size || matcher->check(*text) != text->size) return true;
    uint8_t *start = hr_sample_scratch(sample, MOST_UTF8_BYTES * text->size), *to = start;
    if (!start) return false;
    for (const uint8_t *at = text->data, *end = at + text->size; at < end;) {
        size_t marker = marker_size(matcher->tokenizer, at, end);
        if (marker) {
            memcpy(to, at, marker);
            to += marker;
            at += marker;
            continue;
        }
        uint32_t code = hr_next_code(&at);
        uint32_t other = code < HR_DIRECT_CODES ? matcher->others[code] : 0;
        to = hr_utf8_put(to, other ? other : code);
    }
    *text = (hr_bytes){start, (size_t)(to - start)};
    return true;
}

hr_bytes hr_first_unknown_character(const hr_tokenizer *tokenizer, hr_bytes text)
{
    for (const uint8_t *at = text.data, *end = at + text.size; at < end;) {
        size_t marker = marker_size(tokenizer, at, end);
        hr_bytes token = {at, marker ? marker : hr_utf8_size(*at)};
        if (!marker && *at != ' ' && hr_tokenizer_find(tokenizer, token) == HR_NO_TOKEN)
            return token;
        at += token.size;
    }
    return (hr_bytes){0};
}
