/* The split patterns of well-known models, scanned with no engine for regular expressions. Each
 * matches at every place, so its words follow one another with no gaps. */
#pragma once

#include "core/base/cpu.h"
#include "parsers/tokenizer/unicode/unicode.h"

/* A scanner may write so many edges more than it was asked for. */
#define HR_EDGE_SLACK 80

typedef enum hr_pattern_family { HR_GPT2, HR_CL100K, HR_O200K } hr_pattern_family;

typedef struct hr_pattern_rules {
    hr_pattern_family family;
    /* Of a number: 1, 3, or 0 for no limit. With HR_GPT2, 1 stands for the pre-tokenizer Digits
     * before the pattern, which then sees the text end at each digit. */
    int most_digits;
    bool marks_are_letters; /* for HR_CL100K */
    bool no_contractions;   /* for HR_O200K */
} hr_pattern_rules;

typedef struct hr_pattern hr_pattern;

/* Finds the words from edges[0] on, which is the start of one, and puts their ends after that.
 * Returns how many: at least `wanted`, unless the text ends first. The text is valid UTF-8 of less
 * than 2 GiB, and HR_PAD readable bytes follow it. */
typedef size_t hr_pattern_scanner(const hr_pattern *pattern, hr_bytes text, uint32_t *edges,
                                  size_t wanted);

/* What the patterns tell apart. Only HR_O200K has more than one kind of letter. */
typedef enum hr_char_class {
    HR_CHAR_OTHER,
    HR_CHAR_SPACE,
    HR_CHAR_NUMBER,
    HR_CHAR_LETTER, /* for HR_O200K, a small one */
    HR_CHAR_CAPITAL,
    HR_CHAR_CASELESS,
    HR_CHAR_MARK,
    HR_CHAR_CLASSES
} hr_char_class;

struct hr_pattern {
    hr_pattern_rules rules;
    hr_pattern_scanner *scan;
    const hr_unicode *unicode;
    uint8_t classes[HR_CC_SPACE + 1]; /* by category */
};

/* NULL unless the regular expression is spelled exactly as a known one. */
const hr_pattern_rules *hr_pattern_find(hr_bytes regex);
void hr_pattern_init(hr_pattern *pattern, hr_pattern_rules rules, hr_cpu_flags cpu);

/* The rest is for the scanners. */

static inline hr_char_class hr_char_class_of(const hr_pattern *pattern, uint32_t code)
{
    hr_category category = hr_category_of(pattern->unicode, code);
    /* Digits knows a later Unicode than patterns do. */
    if (category == HR_CN && pattern->rules.family == HR_GPT2 && pattern->rules.most_digits &&
        hr_traits_of(pattern->unicode, code) & HR_TRAIT_NUMERIC)
        return HR_CHAR_NUMBER;
    return (hr_char_class)pattern->classes[category];
}

/* The end of the word that starts at `at`. This defines the patterns. */
const uint8_t *hr_pattern_match(const hr_pattern *pattern, const uint8_t *at, const uint8_t *end);
/* The size of an ending such as 's or 'll that starts at `at`, or 0. */
size_t hr_contraction_size(const hr_pattern *pattern, const uint8_t *at, const uint8_t *end);

hr_pattern_scanner hr_pattern_scan_c;
#if HR_X86
hr_pattern_scanner hr_pattern_scan_avx2;
#elif HR_ARM
hr_pattern_scanner hr_pattern_scan_neon;
#endif
