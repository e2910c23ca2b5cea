#include "parsers/tokenizer/unicode/graphemes.h"

#define KIND(name) (1u << HR_GRAPHEME_##name)
#define EXTENDING (KIND(EXTEND) | KIND(CONJUNCT) | KIND(LINKER) | KIND(JOINER))

/* What may follow a character in its cluster, besides marks. */
static const uint16_t followers[16] = {
    [HR_GRAPHEME_PREPEND] = (uint16_t)~KIND(CONTROL),
    [HR_GRAPHEME_L] = KIND(L) | KIND(V) | KIND(LV) | KIND(LVT),
    [HR_GRAPHEME_V] = KIND(V) | KIND(T),
    [HR_GRAPHEME_LV] = KIND(V) | KIND(T),
    [HR_GRAPHEME_T] = KIND(T),
    [HR_GRAPHEME_LVT] = KIND(T),
};

static unsigned next_kind(const hr_unicode *unicode, const uint8_t **at)
{
    return hr_traits_of(unicode, hr_next_code(at)) & HR_TRAIT_GRAPHEME;
}

const uint8_t *hr_grapheme_end(const hr_unicode *unicode, const uint8_t *at, const uint8_t *end)
{
    if (end - at > 1 && at[0] == '\r' && at[1] == '\n') return at + 2;
    unsigned last = next_kind(unicode, &at);
    if (last == HR_GRAPHEME_CONTROL) return at;
    /* The character that the latest marks hang on, and the kinds of those marks. */
    unsigned base = last, marks = 0;
    while (at < end) {
        unsigned joining = EXTENDING | KIND(SPACING) | followers[last];
        if (base == HR_GRAPHEME_PICTURE && last == HR_GRAPHEME_JOINER && !(marks & KIND(SPACING)))
            joining |= KIND(PICTURE);
        if (base == HR_GRAPHEME_CONSONANT && (marks & KIND(LINKER)) &&
            !(marks & (KIND(EXTEND) | KIND(SPACING))))
            joining |= KIND(CONSONANT);

        const uint8_t *next = at;
        unsigned kind = next_kind(unicode, &next);
        if (!(joining >> kind & 1)) break;
        if ((EXTENDING | KIND(SPACING)) >> kind & 1) {
            marks |= 1u << kind;
            /* Only one joiner leads on to another picture, and it comes last. */
            if (base == HR_GRAPHEME_PICTURE && last == HR_GRAPHEME_JOINER) base = HR_GRAPHEME_OTHER;
        } else {
            base = kind;
            marks = 0;
        }
        last = kind;
        at = next;
    }
    return at;
}
