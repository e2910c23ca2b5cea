/* The pattern is read once to learn the alphabet, and then again each time it is written in that.
 */
#include "parsers/tokenizer/regex/translate.h"

#include "core/base/span.h"
#include "parsers/tokenizer/regex/classes.h"

enum { UNBOUNDED = -1, MOST_REPEATS = 65535 };

typedef struct translation {
    hr_regex_reader reader;
    hr_symbol_map *alphabet;
    hr_buf *out; /* NULL in the first pass */
    bool out_of_memory, has_atomic_group, has_callouts;
    uint32_t last_folded; /* the latest character, if it was read under (?i) */
} translation;

typedef struct pattern_flags {
    bool ignores_case, dot_takes_newline;
} pattern_flags;

static void put(translation *t, const char *text)
{
    if (t->out && !hr_buf_append(t->out, text, strlen(text))) t->out_of_memory = true;
}

static void put_class(translation *t, const hr_code_set *set)
{
    const hr_symbol_map *alphabet = t->alphabet;
    bool is_empty = true;
    for (size_t symbol = 0; symbol < alphabet->size; symbol++) {
        size_t first = symbol;
        while (symbol < alphabet->size && hr_code_set_has(set, alphabet->examples[symbol]))
            symbol++;
        if (symbol == first) continue;
        if (is_empty) put(t, "[");
        is_empty = false;
        bool fits = hr_buf_printf(t->out, "\\x%02zx", first);
        if (symbol - first > 1) fits = fits && hr_buf_printf(t->out, "-\\x%02zx", symbol - 1);
        t->out_of_memory |= !fits;
    }
    put(t, is_empty ? "[^\\x00-\\xff]" : "]");
}

static hr_status put_set(translation *t, const hr_code_set *set)
{
    if (set->broken) return hr_no_memory(t->reader.err);
    if (!t->out) return hr_symbol_map_refine(t->alphabet, set, t->reader.err);
    put_class(t, set);
    return HR_OK;
}

/* Each W in the text stands for a word character. */
static hr_status put_with_words(translation *t, const char *text)
{
    hr_code_set words = {0};
    hr_regex_add_words(&words);
    hr_status status = HR_OK;
    for (; !status && *text; text++) {
        if (*text == 'W')
            status = put_set(t, &words);
        else
            put(t, (const char[]){*text, 0});
    }
    hr_code_set_free(&words);
    return status;
}

/* NULL if no anchor comes next. */
static const char *read_anchor(hr_regex_reader *reader)
{
    static const char *const anchors[][2] = {
        {"^", "(?:\\A|(?<=\\n)(?!\\z))"},
        {"$", "(?=\\n|\\z)"},
        {"\\A", "\\A"},
        {"\\Z", "(?=\\n?\\z)"},
        {"\\z", "\\z"},
        {"\\b", "(?:(?<=W)(?!W)|(?<!W)(?=W))"},
        {"\\B", "(?:(?<=W)(?=W)|(?<!W)(?!W))"},
    };
    for (size_t i = 0; i < HR_COUNT(anchors); i++)
        if (hr_regex_take(reader, anchors[i][0])) return anchors[i][1];
    return NULL;
}

/* Under (?i), Oniguruma also matches these pairs with a sharp s or a ligature. */
static bool is_ligature(uint32_t first, uint32_t second)
{
    if (first == 's') return second == 's' || second == 't';
    return first == 'f' && (second == 'f' || second == 'i' || second == 'l');
}

static hr_status read_character(translation *t, pattern_flags flags)
{
    hr_regex_reader *reader = &t->reader;
    const uint8_t *start = reader->at;
    hr_code_set set = {0};
    uint32_t literal = HR_NO_LITERAL;
    hr_status status = HR_OK;
    if (hr_regex_take(reader, ".")) {
        if (!flags.dot_takes_newline) hr_code_set_add(&set, '\n', '\n');
        hr_code_set_invert(&set);
    } else {
        status = hr_regex_read_set(reader, flags.ignores_case, &set, &literal);
    }
    uint32_t folded = flags.ignores_case && literal < 0x80 ? hr_lower((uint8_t)literal) : 0;
    if (!status && is_ligature(t->last_folded, folded))
        status = hr_regex_refuse(reader, start - 1,
                                 "(?i) over ss, st, ff, fi or fl, which is not supported");
    t->last_folded = folded;
    if (!status) status = put_set(t, &set);
    hr_code_set_free(&set);
    return status;
}

static hr_status read_choices(translation *t, pattern_flags flags, bool *may_be_empty);

/* After "(?". False unless they are closed by ":" or ")", which is left to be read. */
static bool read_flags(hr_regex_reader *reader, pattern_flags *flags)
{
    for (bool value = true; reader->at < reader->end; reader->at++) {
        if (*reader->at == 'i')
            flags->ignores_case = value;
        else if (*reader->at == 'm')
            flags->dot_takes_newline = value;
        else if (*reader->at == '-')
            value = false;
        else
            return *reader->at == ':' || *reader->at == ')';
    }
    return false;
}

/* After "(?<". Nothing can refer to the name. */
static bool skip_name(hr_regex_reader *reader)
{
    while (reader->at < reader->end &&
           (hr_is_letter(*reader->at) || *reader->at == '_' || *reader->at - (unsigned)'0' < 10))
        reader->at++;
    return hr_regex_take(reader, ">");
}

static hr_status read_group(translation *t, pattern_flags flags, bool *may_be_empty)
{
    static const char *const assertions[] = {"(?=", "(?!", "(?<=", "(?<!"};
    hr_regex_reader *reader = &t->reader;
    const uint8_t *start = reader->at;
    const char *assertion = NULL, *opening = "(?:";
    for (size_t i = 0; !assertion && i < HR_COUNT(assertions); i++)
        if (hr_regex_take(reader, assertions[i])) assertion = assertions[i];

    bool is_known = true, is_closed = true;
    if (assertion) {
        opening = assertion;
    } else if (hr_regex_take(reader, "(?>")) {
        opening = "(?>";
        t->has_atomic_group = true;
    } else if (hr_regex_take(reader, "(?<")) {
        is_known = skip_name(reader);
    } else if (hr_regex_take(reader, "(?")) {
        is_known = read_flags(reader, &flags);
        /* Flags alone make a group of all that follows them, alternatives included. */
        if (is_known) is_closed = *reader->at++ == ':';
    } else {
        reader->at++;
    }
    if (!is_known) return hr_regex_refuse(reader, start, "a kind of group that is not supported");
    if (++reader->depth > HR_REGEX_MAX_DEPTH)
        return hr_regex_refuse(reader, start, HR_REGEX_TOO_DEEP);

    put(t, opening);
    hr_status status = read_choices(t, flags, may_be_empty);
    if (!status && is_closed && !hr_regex_take(reader, ")"))
        status = hr_regex_refuse(reader, start, "a group that is not closed");
    put(t, ")");
    *may_be_empty |= assertion != NULL;
    reader->depth--;
    return status;
}

/* UNBOUNDED if no digit comes next. */
static int read_count(hr_regex_reader *reader)
{
    int count = UNBOUNDED;
    for (; reader->at < reader->end && *reader->at - (unsigned)'0' < 10; reader->at++)
        count = HR_MIN(HR_MAX(count, 0) * 10 + (*reader->at - '0'), MOST_REPEATS + 1);
    return count;
}

typedef struct pattern_repeat {
    int least, most;
    const char *manner; /* "?" if it is lazy, "+" if it is possessive, or "" */
} pattern_repeat;

/* False, with nothing read, if no repeat comes next. A brace that starts none is a character. */
static bool read_repeat(hr_regex_reader *reader, pattern_repeat *repeat)
{
    hr_regex_reader ahead = *reader;
    bool may_be_lazy = true, may_be_possessive = true;
    if (hr_regex_take(&ahead, "?")) {
        *repeat = (pattern_repeat){0, 1, ""};
    } else if (hr_regex_take(&ahead, "*")) {
        *repeat = (pattern_repeat){0, UNBOUNDED, ""};
    } else if (hr_regex_take(&ahead, "+")) {
        *repeat = (pattern_repeat){1, UNBOUNDED, ""};
    } else if (hr_regex_take(&ahead, "{")) {
        /* To Oniguruma, "{2}?" and "{1,3}+" are two repeats each. */
        int least = read_count(&ahead);
        may_be_lazy = hr_regex_take(&ahead, ",");
        may_be_possessive = false;
        int most = may_be_lazy ? read_count(&ahead) : least;
        if (!hr_regex_take(&ahead, "}") || (least == UNBOUNDED && most == UNBOUNDED)) return false;
        *repeat = (pattern_repeat){HR_MAX(least, 0), most, ""};
    } else {
        return false;
    }
    if (may_be_lazy && hr_regex_take(&ahead, "?"))
        repeat->manner = "?";
    else if (may_be_possessive && hr_regex_take(&ahead, "+"))
        repeat->manner = "+";
    *reader = ahead;
    return true;
}

/* Puts two texts around what has been written from `start` on. */
static void enclose(translation *t, size_t start, const char *before, const char *after)
{
    put(t, before);
    if (!t->out || t->out_of_memory) return;
    hr_bytes opening = hr_text_bytes(before);
    uint8_t *text = t->out->data + start;
    memmove(text + opening.size, text, t->out->size - start - opening.size);
    memcpy(text, opening.data, opening.size);
    put(t, after);
}

static hr_status read_repeats(translation *t, size_t written, bool is_group, bool *may_be_empty)
{
    hr_regex_reader *reader = &t->reader;
    pattern_repeat repeat;
    const uint8_t *start = reader->at;
    bool is_unbounded = false;
    for (int count = 0; read_repeat(reader, &repeat); count++) {
        /* The two engines end such a loop at different times. */
        if (*may_be_empty && repeat.most != 1)
            return hr_regex_refuse(reader, start,
                                   "a repeat of what may be empty, which is not supported");
        if (count > (*start == '{') || HR_MAX(repeat.least, repeat.most) > MOST_REPEATS ||
            (repeat.most != UNBOUNDED && repeat.most < repeat.least))
            return hr_regex_refuse(reader, start, "a kind of repeat that is not supported");
        if (count || *may_be_empty) enclose(t, written, "(?:", ")");
        *may_be_empty |= !repeat.least;
        is_unbounded |= repeat.most == UNBOUNDED;
        t->has_atomic_group |= (is_group || count) && *repeat.manner == '+';
        if (!t->out) continue;
        bool fits = hr_buf_printf(t->out, "{%d,", repeat.least);
        if (repeat.most != UNBOUNDED) fits = fits && hr_buf_printf(t->out, "%d", repeat.most);
        t->out_of_memory |= !fits || !hr_buf_printf(t->out, "}%s", repeat.manner);
    }
    if (is_unbounded && t->has_callouts) enclose(t, written, "(?C)", "(?C)");
    return HR_OK;
}

/* Reads an anchor, a group or a character, with its repeats. */
static hr_status read_term(translation *t, pattern_flags flags, bool *may_be_empty)
{
    hr_regex_reader *reader = &t->reader;
    const uint8_t *start = reader->at;
    size_t written = t->out ? t->out->size : 0;
    if (read_repeat(reader, &(pattern_repeat){0}))
        return hr_regex_refuse(reader, start, "a repeat of nothing");
    const char *anchor = read_anchor(reader);
    *may_be_empty = anchor != NULL;
    if (anchor) return put_with_words(t, anchor);
    hr_status status =
        *start == '(' ? read_group(t, flags, may_be_empty) : read_character(t, flags);
    return status ? status : read_repeats(t, written, *start == '(', may_be_empty);
}

/* Reads alternatives, up to a closing parenthesis or the end. */
static hr_status read_choices(translation *t, pattern_flags flags, bool *may_be_empty)
{
    hr_regex_reader *reader = &t->reader;
    *may_be_empty = false;
    for (;;) {
        bool all_may_be_empty = true;
        while (reader->at < reader->end && *reader->at != '|' && *reader->at != ')') {
            bool term_may_be_empty = false;
            hr_status status = read_term(t, flags, &term_may_be_empty);
            if (status) return status;
            all_may_be_empty &= term_may_be_empty;
        }
        *may_be_empty |= all_may_be_empty;
        if (!hr_regex_take(reader, "|")) return HR_OK;
        put(t, "|");
        t->last_folded = 0;
    }
}

static hr_status run_pass(translation *t)
{
    hr_regex_reader *reader = &t->reader;
    reader->at = reader->start;
    t->last_folded = 0;
    /* PCRE2 10.42 skips a repeat that failed from an earlier start. In an atomic group that is
     * wrong, since it then tries alternatives that the group would have cut off. */
    if (t->has_atomic_group) put(t, "(*NO_START_OPT)");
    bool may_be_empty;
    hr_status status = read_choices(t, (pattern_flags){0}, &may_be_empty);
    if (status) return status;
    if (reader->at < reader->end)
        return hr_regex_refuse(reader, reader->at, "a parenthesis that closes nothing");
    return t->out_of_memory ? hr_no_memory(reader->err) : HR_OK;
}

hr_status hr_regex_translate(hr_bytes pattern, hr_symbol_map *alphabet, hr_buf *plain,
                             hr_buf *counted, hr_error *err)
{
    if (!hr_symbol_map_init(alphabet) || !hr_buf_room(plain, 1) || !hr_buf_room(counted, 1))
        return hr_no_memory(err);
    if (pattern.size > HR_REGEX_MAX_BYTES)
        return hr_fail(err, HR_EINVAL, "the pattern has %zu bytes, over the limit of %d",
                       pattern.size, HR_REGEX_MAX_BYTES);
    translation t = {
        .reader = {.start = pattern.data, .end = pattern.data + pattern.size, .err = err},
        .alphabet = alphabet,
    };
    hr_status status = run_pass(&t);
    t.out = plain;
    if (!status) status = run_pass(&t);
    t.out = counted;
    t.has_callouts = true;
    return status ? status : run_pass(&t);
}
