#include "parsers/tokenizer/regex/matcher.h"

#include "io/text/utf8.h"
#include "parsers/tokenizer/regex/translate.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

enum {
    MOST_STEPS = 10000000, /* for one match, as in Oniguruma */
    MOST_STACK = 64 << 20, /* address space, which only a repeated group over a long word uses */
    DIRECT_SYMBOLS = 0x10000,
    WORDS_AT_ONCE = 256
};

/* PCRE2 limits each match, but a pattern that looks far ahead for each would still take quadratic
 * time. So the steps for a whole text are counted too. That is slower, and is left out for a text
 * whose square is within the limit. */
enum { LONGEST_UNCOUNTED = 1 << 15, TEXT_STEPS = 1000000000, STEPS_PER_CHARACTER = 100 };

typedef struct compiled_pattern {
    pcre2_code *code;
    bool is_native; /* false where the system forbids a JIT compiler */
} compiled_pattern;

typedef struct hr_regex {
    pcre2_general_context *allocator;
    compiled_pattern plain, counted;
    hr_symbol_map alphabet;
    uint8_t symbols[DIRECT_SYMBOLS];
} hr_regex;

typedef struct hr_regex_memory {
    pcre2_match_data *data;
    pcre2_match_context *context;
    pcre2_jit_stack *stack;
    int64_t steps_left; /* for the text */
    size_t position;    /* of the last callout */
} hr_regex_memory;

static void *allocate(size_t size, void *unused)
{
    (void)unused;
    return hr_malloc(size);
}

static void release(void *memory, void *unused)
{
    (void)unused;
    hr_free(memory);
}

static uint8_t search_symbol(const hr_regex *regex, uint32_t code)
{
    const hr_buf *runs = &regex->alphabet.runs;
    return (uint8_t)hr_unicode_search(HR_BUF_ITEMS(*runs, hr_unicode_run),
                                      HR_BUF_COUNT(*runs, hr_unicode_run), code);
}

static void fill_symbols(hr_regex *regex)
{
    const hr_unicode_run *runs = HR_BUF_ITEMS(regex->alphabet.runs, hr_unicode_run);
    size_t count = HR_BUF_COUNT(regex->alphabet.runs, hr_unicode_run), run = 0;
    for (uint32_t code = 0; code < DIRECT_SYMBOLS; code++) {
        if (run + 1 < count && runs[run + 1].first == code) run++;
        regex->symbols[code] = (uint8_t)(code < 128 ? code : (uint32_t)runs[run].value);
    }
}

static hr_status compile(pcre2_general_context *allocator, const hr_buf *pattern,
                         compiled_pattern *compiled, hr_error *err)
{
    pcre2_compile_context *context = pcre2_compile_context_create(allocator);
    if (!context) return hr_no_memory(err);
    int cause;
    size_t offset;
    compiled->code = pcre2_compile(pattern->data, pattern->size, 0, &cause, &offset, context);
    pcre2_compile_context_free(context);
    if (!compiled->code) {
        if (cause == PCRE2_ERROR_HEAP_FAILED) return hr_no_memory(err);
        uint8_t message[128];
        pcre2_get_error_message(cause, message, sizeof message);
        return hr_fail(err, HR_EINVAL, "the pattern is not supported: %s", (const char *)message);
    }
    compiled->is_native = pcre2_jit_compile(compiled->code, PCRE2_JIT_COMPLETE) == 0;
    return HR_OK;
}

static hr_status load_regex(hr_regex *regex, hr_bytes pattern, hr_error *err)
{
    regex->allocator = pcre2_general_context_create(allocate, release, NULL);
    if (!regex->allocator) return hr_no_memory(err);
    hr_buf plain = {0}, counted = {0};
    hr_status status = hr_regex_translate(pattern, &regex->alphabet, &plain, &counted, err);
    if (!status) status = compile(regex->allocator, &plain, &regex->plain, err);
    if (!status) status = compile(regex->allocator, &counted, &regex->counted, err);
    if (!status) fill_symbols(regex);
    hr_buf_free(&plain);
    hr_buf_free(&counted);
    return status;
}

hr_status hr_matcher_compile(hr_matcher *matcher, hr_bytes regex,
                             const hr_tokenizer_loading *loading, hr_error *err)
{
    const hr_pattern_rules *rules = loading->settings->fuse ? hr_pattern_find(regex) : NULL;
    if (rules) {
        hr_pattern_init(&matcher->known, *rules, loading->settings->cpu);
        return HR_OK;
    }
    matcher->regex = hr_arena_calloc(loading->arena, 1, sizeof *matcher->regex);
    return matcher->regex ? load_regex(matcher->regex, regex, err) : hr_no_memory(err);
}

hr_status hr_matcher_load(hr_matcher *matcher, const hr_json_token *json,
                          const hr_tokenizer_loading *loading, hr_error *err)
{
    const hr_json_token *pattern;
    hr_bytes regex = {0};
    hr_status status = hr_config_require(json, "pattern", HR_JSON_OBJECT, &pattern, err);
    if (!status) status = hr_config_text(pattern, "Regex", NULL, &regex, err);
    if (!status) status = hr_config_text(pattern, "String", loading->arena, &matcher->literal, err);
    if (status) return status;
    if (!regex.data == !matcher->literal.data)
        return hr_fail(err, HR_EINVAL, "pattern must have either a String or a Regex");
    if (matcher->literal.size) return HR_OK;
    /* An empty string is found between any two characters, as an empty expression is. */
    return hr_matcher_compile(matcher, regex.data ? regex : matcher->literal, loading, err);
}

static bool add_match(hr_matches *found, size_t begin, size_t end)
{
    hr_span span = {(uint32_t)begin, (uint32_t)end};
    return hr_buf_append(&found->spans, &span, sizeof span);
}

static hr_status find_literal(hr_bytes literal, hr_bytes text, hr_matches *found, hr_error *err)
{
    for (size_t at = 0;;) {
        const uint8_t *match = memmem(text.data + at, text.size - at, literal.data, literal.size);
        if (!match) return HR_OK;
        at = (size_t)(match - text.data) + literal.size;
        if (!add_match(found, at - literal.size, at)) return hr_no_memory(err);
    }
}

static hr_status find_known(const hr_pattern *known, hr_bytes text, hr_matches *found,
                            hr_error *err)
{
    uint32_t edges[1 + WORDS_AT_ONCE + HR_EDGE_SLACK];
    for (edges[0] = 0; edges[0] < text.size;) {
        size_t count = known->scan(known, text, edges, WORDS_AT_ONCE);
        hr_span *spans = hr_buf_extend(&found->spans, count * sizeof *spans);
        if (!spans) return hr_no_memory(err);
        for (size_t i = 0; i < count; i++) spans[i] = (hr_span){edges[i], edges[i + 1]};
        edges[0] = edges[count];
    }
    return HR_OK;
}

/* A step is a callout, or a character that was passed since the last one. */
static int count_steps(pcre2_callout_block *callout, void *data)
{
    hr_regex_memory *memory = data;
    size_t position = callout->current_position;
    memory->steps_left -= (int64_t)(1 + position - HR_MIN(memory->position, position));
    memory->position = position;
    return memory->steps_left < 0 ? PCRE2_ERROR_CALLOUT : 0;
}

static bool prepare_memory(const hr_regex *regex, hr_matches *found)
{
    if (!found->memory) found->memory = hr_calloc(1, sizeof *found->memory);
    hr_regex_memory *memory = found->memory;
    if (!memory) return false;
    if (memory->data) return true;
    if (!memory->context) memory->context = pcre2_match_context_create(regex->allocator);
    if (!memory->context) return false;
    pcre2_set_match_limit(memory->context, MOST_STEPS);
    pcre2_set_heap_limit(memory->context, MOST_STACK >> 10);
    pcre2_set_callout(memory->context, count_steps, memory);
    if ((regex->plain.is_native || regex->counted.is_native) && !memory->stack) {
        memory->stack = pcre2_jit_stack_create(32 << 10, MOST_STACK, regex->allocator);
        if (!memory->stack) return false;
        pcre2_jit_stack_assign(memory->context, NULL, memory->stack);
    }
    memory->data = pcre2_match_data_create(1, regex->allocator);
    return memory->data != NULL;
}

/* Fills `symbols`, and `offsets` with where each one's character starts. */
static bool spell(const hr_regex *regex, hr_bytes text, hr_matches *found)
{
    found->symbols.size = 0;
    uint8_t *symbols = hr_buf_room(&found->symbols, text.size);
    uint32_t *offsets = hr_buf_room(&found->offsets, (text.size + 1) * sizeof *offsets);
    if (!symbols || !offsets) return false;
    size_t count = 0;
    for (const uint8_t *at = text.data, *end = at + text.size; at < end; count++) {
        offsets[count] = (uint32_t)(at - text.data);
        uint32_t code = hr_next_code(&at);
        symbols[count] = code < DIRECT_SYMBOLS ? regex->symbols[code] : search_symbol(regex, code);
    }
    offsets[count] = (uint32_t)text.size;
    found->symbols.size = count;
    return true;
}

static hr_status fail_search(int result, hr_bytes rest, hr_error *err)
{
    if (result == PCRE2_ERROR_NOMEMORY) return hr_no_memory(err);
    hr_quoted place = hr_quote(rest.data, rest.size);
    if (result == PCRE2_ERROR_CALLOUT)
        return hr_fail(err, HR_EDATA,
                       "the tokenizer's pattern passes the limit of %d steps for a text, and %d "
                       "more for each character, on %s",
                       TEXT_STEPS, STEPS_PER_CHARACTER, place.text);
    return hr_fail(err, HR_EDATA,
                   "the tokenizer's pattern backtracks for over %d steps or %d MiB on %s",
                   MOST_STEPS, MOST_STACK >> 20, place.text);
}

static hr_status find_regex(const hr_regex *regex, hr_bytes text, hr_matches *found, hr_error *err)
{
    bool is_ascii = hr_ascii_size(text) == text.size;
    if (!prepare_memory(regex, found) || (!is_ascii && !spell(regex, text, found)))
        return hr_no_memory(err);
    hr_bytes symbols = is_ascii ? text : (hr_bytes){found->symbols.data, found->symbols.size};
    const uint32_t *offsets = is_ascii ? NULL : HR_BUF_ITEMS(found->offsets, uint32_t);
    const compiled_pattern *pattern =
        symbols.size > LONGEST_UNCOUNTED ? &regex->counted : &regex->plain;
    hr_regex_memory *memory = found->memory;
    memory->steps_left = TEXT_STEPS + STEPS_PER_CHARACTER * (int64_t)symbols.size;
    memory->position = 0;
    const size_t *match = pcre2_get_ovector_pointer(memory->data);
    for (size_t at = 0, last_end = SIZE_MAX; at <= symbols.size;) {
        int result = (pattern->is_native ? pcre2_jit_match : pcre2_match)(
            pattern->code, symbols.data, symbols.size, at, 0, memory->data, memory->context);
        if (result == PCRE2_ERROR_NOMATCH) break;
        if (result < 0) {
            size_t offset = offsets ? offsets[at] : at;
            return fail_search(result, (hr_bytes){text.data + offset, text.size - offset}, err);
        }
        /* An empty match right after another does not count, and the search moves on. */
        if (match[1] == last_end) {
            at++;
            continue;
        }
        at = last_end = match[1];
        if (!add_match(found, offsets ? offsets[match[0]] : match[0], offsets ? offsets[at] : at))
            return hr_no_memory(err);
    }
    return HR_OK;
}

hr_status hr_matcher_find(const hr_matcher *matcher, hr_bytes text, hr_matches *found,
                          hr_error *err)
{
    found->spans.size = 0;
    if (matcher->known.scan) return find_known(&matcher->known, text, found, err);
    if (matcher->regex) return find_regex(matcher->regex, text, found, err);
    return find_literal(matcher->literal, text, found, err);
}

void hr_matcher_free(void *state)
{
    hr_regex *regex = ((hr_matcher *)state)->regex;
    if (!regex) return;
    pcre2_code_free(regex->plain.code);
    pcre2_code_free(regex->counted.code);
    pcre2_general_context_free(regex->allocator);
    hr_buf_free(&regex->alphabet.runs);
}

void hr_matches_visit(void *local, void (*visit)(hr_buf *buffer))
{
    hr_matches *found = local;
    visit(&found->spans);
    visit(&found->symbols);
    visit(&found->offsets);
}

void hr_matches_free(const void *state, void *local)
{
    (void)state;
    hr_matches_visit(local, hr_buf_free);
    hr_regex_memory *memory = ((hr_matches *)local)->memory;
    if (!memory) return;
    pcre2_match_data_free(memory->data);
    pcre2_match_context_free(memory->context);
    pcre2_jit_stack_free(memory->stack);
    hr_free(memory);
}
