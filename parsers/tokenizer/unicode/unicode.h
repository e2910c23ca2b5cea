/* Characters as Hugging Face's tokenizers sees them. Its parts follow different versions of
 * Unicode, and each property here has the version of the part that asks for it. */
#pragma once

#include "core/base/bytes.h"
#include "parsers/tokenizer/unicode/tables.h"

/* The general categories of Unicode 16, which are those of patterns. */
// clang-format off
typedef enum hr_category {
    HR_CN,
    HR_LU, HR_LL, HR_LT, HR_LM, HR_LO,
    HR_MN, HR_MC, HR_ME,
    HR_ND, HR_NL, HR_NO,
    HR_PC, HR_PD, HR_PS, HR_PE, HR_PI, HR_PF, HR_PO,
    HR_SM, HR_SC, HR_SK, HR_SO,
    HR_ZS, HR_ZL, HR_ZP,
    HR_CC, HR_CF, HR_CO,
    HR_CC_SPACE /* the controls that are white space: tab to carriage return, and U+0085 */
} hr_category;
// clang-format on

/* Sets of categories, with a bit for each. */
#define HR_CATEGORIES(first, last) ((2u << (last)) - (1u << (first)))
#define HR_LETTERS HR_CATEGORIES(HR_LU, HR_LO)                      /* \p{L} */
#define HR_MARKS HR_CATEGORIES(HR_MN, HR_ME)                        /* \p{M} */
#define HR_NUMBERS HR_CATEGORIES(HR_ND, HR_NO)                      /* \p{N} */
#define HR_SPACES (HR_CATEGORIES(HR_ZS, HR_ZP) | 1u << HR_CC_SPACE) /* \s, and all white space */

/* A character's part in a grapheme cluster. */
typedef enum hr_grapheme_kind {
    HR_GRAPHEME_OTHER,
    HR_GRAPHEME_CONTROL,
    HR_GRAPHEME_PREPEND,
    HR_GRAPHEME_SPACING,
    HR_GRAPHEME_EXTEND,
    HR_GRAPHEME_CONJUNCT, /* extends, and may stand within an Indic conjunct */
    HR_GRAPHEME_LINKER,
    HR_GRAPHEME_JOINER,
    HR_GRAPHEME_CONSONANT,
    HR_GRAPHEME_PICTURE,
    HR_GRAPHEME_L, /* Hangul, from here on */
    HR_GRAPHEME_V,
    HR_GRAPHEME_T,
    HR_GRAPHEME_LV,
    HR_GRAPHEME_LVT
} hr_grapheme_kind;

/* What normalizers, and pre-tokenizers without a pattern, ask of a character. */
enum {
    HR_TRAIT_GRAPHEME = 15,        /* an hr_grapheme_kind */
    HR_TRAIT_NUMERIC = 1 << 4,     /* for Digits */
    HR_TRAIT_PUNCTUATION = 1 << 5, /* for BERT and Punctuation, with the symbols of ASCII */
    HR_TRAIT_WORD = 1 << 6,        /* \w for Whitespace and for added tokens */
    HR_TRAIT_CONTROL = 1 << 7,     /* BERT's cleaning removes it */
    HR_TRAIT_NONSPACING = 1 << 8,  /* an accent to BERT */
    HR_TRAIT_MARK = 1 << 9,        /* an accent to StripAccents */
    HR_TRAIT_CAPITAL = 1 << 10,    /* Lowercase changes it */
    HR_TRAIT_NFD = 1 << 11,        /* NFD changes it */
    HR_TRAIT_NFKD = 1 << 12,       /* NFKD gives something else than NFD */
    HR_TRAIT_COMBINING = 1 << 13,  /* its combining class is not 0 */
    HR_TRAIT_SECOND = 1 << 14,     /* it may compose with a character before it */
    HR_TRAIT_NFC = 1 << 15         /* NFC changes it */
};

/* Code points below this are looked up directly, and the rare others are searched for. */
#define HR_DIRECT_CODES 0x20000

typedef struct hr_unicode {
    uint8_t categories[HR_DIRECT_CODES];
    uint16_t traits[HR_DIRECT_CODES];
} hr_unicode;

/* Unpacked on first use. Keep the pointer. */
const hr_unicode *hr_unicode_tables(void);
uint32_t hr_unicode_search(const hr_unicode_run *runs, size_t count, uint32_t code);
/* Writes the lower case of a character with HR_TRAIT_CAPITAL, and returns its end. */
uint8_t *hr_put_lowercase(uint8_t *to, uint32_t code);

static inline hr_category hr_category_of(const hr_unicode *unicode, uint32_t code)
{
    if (code < HR_DIRECT_CODES) return (hr_category)unicode->categories[code];
    return (hr_category)hr_unicode_search(hr_category_runs, hr_category_run_count, code);
}

static inline bool hr_is_among(const hr_unicode *unicode, uint32_t code, uint32_t categories)
{
    return categories >> hr_category_of(unicode, code) & 1;
}

static inline unsigned hr_traits_of(const hr_unicode *unicode, uint32_t code)
{
    if (code < HR_DIRECT_CODES) return unicode->traits[code];
    return hr_unicode_search(hr_trait_runs, hr_trait_run_count, code);
}

/* The character at `*at` in valid UTF-8, which it moves past. */
static inline uint32_t hr_next_code(const uint8_t **at)
{
    const uint8_t *bytes = *at;
    uint32_t first = bytes[0];
    if (first < 0x80) {
        *at += 1;
        return first;
    }
    if (first < 0xE0) {
        *at += 2;
        return (first & 0x1F) << 6 | (bytes[1] & 0x3F);
    }
    if (first < 0xF0) {
        *at += 3;
        return (first & 0x0F) << 12 | (bytes[1] & 0x3Fu) << 6 | (bytes[2] & 0x3F);
    }
    *at += 4;
    return (first & 7) << 18 | (bytes[1] & 0x3Fu) << 12 | (bytes[2] & 0x3Fu) << 6 |
           (bytes[3] & 0x3F);
}

/* The start of the character before `at` in valid UTF-8. */
static inline const uint8_t *hr_code_before(const uint8_t *at)
{
    do at--;
    while ((*at & 0xC0) == 0x80);
    return at;
}

static inline size_t hr_code_count(const uint8_t *at, const uint8_t *end)
{
    size_t count = 0;
    for (; at < end; at++) count += (*at & 0xC0) != 0x80;
    return count;
}
