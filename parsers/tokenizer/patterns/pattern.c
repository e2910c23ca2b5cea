#include "parsers/tokenizer/patterns/pattern.h"

#include "core/base/span.h"

#define CONTRACTION "(?i:'s|'t|'re|'ve|'m|'ll|'d)"
#define PREFIX "[^\\r\\n\\p{L}\\p{N}]?"
#define OTHERS " ?[^\\s\\p{L}\\p{N}]+"
#define BLANKS "\\s+(?!\\S)|\\s+"
#define SPACES "\\s*[\\r\\n]+|" BLANKS
#define HEAD "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define TAIL "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"

static const struct {
    const char *regex;
    hr_pattern_rules rules;
} known[] = {
    {"'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+|" OTHERS "|" BLANKS, {.family = HR_GPT2}},
    /* GPT-4 and Llama 3 */
    {CONTRACTION "|" PREFIX "\\p{L}+|\\p{N}{1,3}|" OTHERS "[\\r\\n]*|" SPACES,
     {HR_CL100K, .most_digits = 3}},
    /* Qwen 2 and 3 */
    {CONTRACTION "|" PREFIX "\\p{L}+|\\p{N}|" OTHERS "[\\r\\n]*|" SPACES,
     {HR_CL100K, .most_digits = 1}},
    /* Later Qwens */
    {CONTRACTION "|" PREFIX "[\\p{L}\\p{M}]+|\\p{N}| ?[^\\s\\p{L}\\p{M}\\p{N}]+[\\r\\n]*|" SPACES,
     {HR_CL100K, .most_digits = 1, .marks_are_letters = true}},
    /* GPT-4o and Llama 4 */
    {PREFIX HEAD "*" TAIL "+" CONTRACTION "?|" PREFIX HEAD "+" TAIL "*" CONTRACTION
                 "?|\\p{N}{1,3}|" OTHERS "[\\r\\n/]*|" SPACES,
     {HR_O200K, .most_digits = 3}},
    /* Mistral's Tekken */
    {PREFIX HEAD "*" TAIL "+|" PREFIX HEAD "+" TAIL "*|\\p{N}|" OTHERS "[\\r\\n/]*|" SPACES,
     {HR_O200K, .most_digits = 1, .no_contractions = true}},
};

const hr_pattern_rules *hr_pattern_find(hr_bytes regex)
{
    for (size_t i = 0; i < HR_COUNT(known); i++)
        if (hr_bytes_equal(regex, hr_text_bytes(known[i].regex))) return &known[i].rules;
    return NULL;
}

static hr_char_class class_of(hr_pattern_rules rules, hr_category category)
{
    uint32_t bit = 1u << category;
    bool has_cases = rules.family == HR_O200K;
    if (bit & HR_SPACES) return HR_CHAR_SPACE;
    if (bit & HR_NUMBERS) return HR_CHAR_NUMBER;
    if (bit & HR_MARKS && has_cases) return HR_CHAR_MARK;
    if (bit & HR_MARKS && rules.marks_are_letters) return HR_CHAR_LETTER;
    if (!(bit & HR_LETTERS)) return HR_CHAR_OTHER;
    if (!has_cases || category == HR_LL) return HR_CHAR_LETTER;
    return category == HR_LU || category == HR_LT ? HR_CHAR_CAPITAL : HR_CHAR_CASELESS;
}

void hr_pattern_init(hr_pattern *pattern, hr_pattern_rules rules, hr_cpu_flags cpu)
{
    *pattern = (hr_pattern){rules, hr_pattern_scan_c, .unicode = hr_unicode_tables()};
    for (size_t category = 0; category < HR_COUNT(pattern->classes); category++)
        pattern->classes[category] = class_of(rules, (hr_category)category);
#if HR_X86
    if (cpu & HR_CPU_AVX2) pattern->scan = hr_pattern_scan_avx2;
#elif HR_ARM
    if (cpu & HR_CPU_NEON) pattern->scan = hr_pattern_scan_neon;
#endif
    (void)cpu;
}
