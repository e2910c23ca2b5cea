/* The known patterns in plain C, a character at a time. */
#include "core/base/span.h"
#include "parsers/tokenizer/patterns/pattern.h"

/* Sets of classes. */
enum {
    SPACES = 1 << HR_CHAR_SPACE,
    NUMBERS = 1 << HR_CHAR_NUMBER,
    MARKS = 1 << HR_CHAR_MARK,
    OTHERS = 1 << HR_CHAR_OTHER | MARKS,
    /* The two halves of a word of HR_O200K. Elsewhere, all letters are of the second. */
    HEADS = 1 << HR_CHAR_CAPITAL | 1 << HR_CHAR_CASELESS | MARKS,
    TAILS = 1 << HR_CHAR_LETTER | 1 << HR_CHAR_CASELESS | MARKS,
};

typedef struct cursor {
    const hr_pattern *pattern;
    const uint8_t *at, *end;
} cursor;

/* Moves past one character, if it is of those classes. */
static inline bool take(cursor *in, unsigned classes)
{
    const uint8_t *next = in->at;
    if (next == in->end || !(classes >> hr_char_class_of(in->pattern, hr_next_code(&next)) & 1))
        return false;
    in->at = next;
    return true;
}

/* False if there was none. */
static inline bool take_all(cursor *in, unsigned classes)
{
    const uint8_t *start = in->at;
    while (take(in, classes)) continue;
    return in->at > start;
}

static inline bool is_next(cursor in, unsigned classes)
{
    return take(&in, classes);
}

static bool is_line_end(uint8_t byte)
{
    return byte == '\n' || byte == '\r';
}

size_t hr_contraction_size(const hr_pattern *pattern, const uint8_t *at, const uint8_t *end)
{
    if (end - at < 2 || *at != '\'' || pattern->rules.no_contractions) return 0;
    uint8_t first = at[1], second = end - at > 2 ? at[2] : 0;
    if (pattern->rules.family != HR_GPT2) {
        /* Without regard to case, the long s of U+017F is an s. */
        if (first == 0xC5 && second == 0xBF) return 3;
        first = hr_lower(first);
        second = hr_lower(second);
    }
    if (first == 's' || first == 't' || first == 'm' || first == 'd') return 2;
    if (first == 'r' || first == 'v') return second == 'e' ? 3 : 0;
    return first == 'l' && second == 'l' ? 3 : 0;
}

/* White space leaves its last character to the word that follows. */
static const uint8_t *match_spaces(cursor in)
{
    const uint8_t *start = in.at;
    const hr_pattern_rules *rules = &in.pattern->rules;
    take_all(&in, SPACES);
    if (rules->family != HR_GPT2) {
        for (const uint8_t *at = in.at; at > start; at--)
            if (is_line_end(at[-1])) return at;
    } else if (rules->most_digits && is_next(in, NUMBERS)) {
        return in.at;
    }
    const uint8_t *last = hr_code_before(in.at);
    return in.at == in.end || last == start ? in.at : last;
}

static const uint8_t *match_gpt2(cursor in)
{
    bool isolates_digits = in.pattern->rules.most_digits;
    size_t contraction = hr_contraction_size(in.pattern, in.at, in.end);
    if (contraction) return in.at + contraction;
    if (isolates_digits && take(&in, NUMBERS)) return in.at;
    cursor word = in;
    word.at += *in.at == ' ';
    if (take_all(&word, TAILS) || take_all(&word, OTHERS) ||
        (!isolates_digits && take_all(&word, NUMBERS)))
        return word.at;
    return match_spaces(in);
}

/* Heads, and then at least one tail. If none follows them, the last head that can be one is. */
static bool take_with_tail(cursor *in)
{
    const uint8_t *start = in->at, *after_tail = NULL;
    for (;;) {
        if (take(in, HEADS & TAILS))
            after_tail = in->at;
        else if (!take(in, HEADS))
            break;
    }
    if (take_all(in, TAILS)) return true;
    in->at = after_tail ? after_tail : start;
    return after_tail != NULL;
}

/* Letters, perhaps after one other character. NULL if there are none. */
static const uint8_t *match_letters(cursor in)
{
    cursor word = in;
    if (!is_line_end(*in.at)) take(&word, SPACES | OTHERS);
    if (in.pattern->rules.family == HR_CL100K) return take_all(&word, TAILS) ? word.at : NULL;
    if (!take_with_tail(&word)) {
        /* A mark that was taken for that other character can also be the tail itself. */
        if (is_next(in, MARKS))
            take_with_tail(&in);
        else if (take_all(&word, HEADS))
            in = word;
        else
            return NULL;
        word = in;
    }
    return word.at + hr_contraction_size(in.pattern, word.at, in.end);
}

static const uint8_t *match_cl100k_or_o200k(cursor in)
{
    const hr_pattern_rules *rules = &in.pattern->rules;
    bool is_o200k = rules->family == HR_O200K;
    size_t contraction = is_o200k ? 0 : hr_contraction_size(in.pattern, in.at, in.end);
    if (contraction) return in.at + contraction;
    const uint8_t *after_letters = match_letters(in);
    if (after_letters) return after_letters;

    cursor word = in;
    int digits = 0;
    while (digits < rules->most_digits && take(&word, NUMBERS)) digits++;
    if (digits) return word.at;

    word.at += *in.at == ' ';
    if (!take_all(&word, OTHERS)) return match_spaces(in);
    while (word.at < in.end && (is_line_end(*word.at) || (is_o200k && *word.at == '/'))) word.at++;
    return word.at;
}

const uint8_t *hr_pattern_match(const hr_pattern *pattern, const uint8_t *at, const uint8_t *end)
{
    cursor in = {pattern, at, end};
    return pattern->rules.family == HR_GPT2 ? match_gpt2(in) : match_cl100k_or_o200k(in);
}

size_t hr_pattern_scan_c(const hr_pattern *pattern, hr_bytes text, uint32_t *edges, size_t wanted)
{
    const uint8_t *at = text.data + edges[0], *end = text.data + text.size;
    size_t count = 0;
    while (count < wanted && at < end) {
        at = hr_pattern_match(pattern, at, end);
        edges[++count] = (uint32_t)(at - text.data);
    }
    return count;
}
