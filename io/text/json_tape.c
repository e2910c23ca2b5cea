#include "io/text/json_tape.h"

#include "io/text/json_escapes.h"

typedef struct scanner {
    hr_json_tape *tape;
    const uint8_t *start, *at, *end;
    hr_error *err;
} scanner;

static hr_status expected(const scanner *in, const char *what)
{
    if (in->at >= in->end)
        return hr_fail(in->err, HR_EDATA, "the line ends where %s should follow", what);
    return hr_fail(in->err, HR_EDATA, "byte %zu: expected %s, not %s",
                   (size_t)(in->at - in->start) + 1, what,
                   hr_quote(in->at, (size_t)HR_MIN(in->end - in->at, 24)).text);
}

/* Moves to the next byte that is no white space, and returns it; 0 at the end. */
static inline uint8_t peek(scanner *in)
{
    while (in->at < in->end && hr_is_space(*in->at)) in->at++;
    return in->at < in->end ? *in->at : 0;
}

static inline bool take(scanner *in, uint8_t byte)
{
    bool found = in->at < in->end && *in->at == byte;
    in->at += found;
    return found;
}

static inline hr_status add_token(scanner *in, hr_json_kind kind, const uint8_t *text, size_t size)
{
    hr_json_token *token = hr_buf_extend(&in->tape->tokens, sizeof *token);
    if (!token) return hr_no_memory(in->err);
    *token = (hr_json_token){{text, size}, 1, kind};
    return HR_OK;
}

static hr_status read_escaped(scanner *in, const uint8_t *piece)
{
    /* No text grows, so this is allocated at most once a line, and earlier strings stay put. */
    hr_buf *strings = &in->tape->strings;
    if (!strings->size && !hr_buf_room(strings, (size_t)(in->end - piece) + HR_UNESCAPE_SLACK))
        return hr_no_memory(in->err);
    uint8_t *text = strings->data + strings->size;
    uint8_t *to = mempcpy(text, piece, (size_t)(in->at - piece));
    to = hr_json_unescape(&in->at, in->end, to, in->tape->cpu);
    if (!take(in, '"'))
        return expected(in, in->at == in->end ? "a closing quote" : "a valid escape");
    strings->size += (size_t)(to - text);
    return add_token(in, HR_JSON_STRING, text, (size_t)(to - text));
}

static inline hr_status read_string(scanner *in)
{
    const uint8_t *text = in->at + 1;
    in->at = hr_json_find_special(text, in->end);
    if (!take(in, '"')) return read_escaped(in, text);
    return add_token(in, HR_JSON_STRING, text, (size_t)(in->at - 1 - text));
}

static inline bool take_digits(scanner *in)
{
    const uint8_t *first = in->at;
    while (in->at < in->end && (uint8_t)(*in->at - '0') <= 9) in->at++;
    return in->at > first;
}

static hr_status read_word(scanner *in)
{
    static const struct {
        const char *text;
        hr_json_kind kind;
    } words[] = {{"null", HR_JSON_NULL}, {"true", HR_JSON_BOOL},      {"false", HR_JSON_BOOL},
                 {"NaN", HR_JSON_FLOAT}, {"Infinity", HR_JSON_FLOAT}, {"-Infinity", HR_JSON_FLOAT}};
    hr_bytes rest = {in->at, (size_t)(in->end - in->at)};
    for (size_t i = 0; i < HR_COUNT(words); i++) {
        size_t size = strlen(words[i].text);
        if (!hr_starts_with(rest, words[i].text, size)) continue;
        in->at += size;
        return add_token(in, words[i].kind, rest.data, size);
    }
    return expected(in, "a value");
}

static hr_status read_scalar(scanner *in)
{
    const uint8_t *text = in->at;
    take(in, '-');
    if (!take_digits(in)) {
        in->at = text;
        return read_word(in);
    }
    const uint8_t *whole_end = in->at;
    if (take(in, '.') && !take_digits(in)) return expected(in, "a digit");
    if (take(in, 'e') || take(in, 'E')) {
        if (!take(in, '-')) take(in, '+');
        if (!take_digits(in)) return expected(in, "a digit");
    }
    return add_token(in, in->at == whole_end ? HR_JSON_INTEGER : HR_JSON_FLOAT, text,
                     (size_t)(in->at - text));
}

static hr_status read_key(scanner *in)
{
    hr_status status = peek(in) == '"' ? read_string(in) : expected(in, "a key in double quotes");
    if (status) return status;
    peek(in);
    return take(in, ':') ? HR_OK : expected(in, "':'");
}

static hr_status read_value(scanner *in, int depth)
{
    uint8_t first = peek(in);
    in->tape->values += first != '{' && first != '[' && first != 'n';
    if (first == '"') return read_string(in);
    if (first != '{' && first != '[') return read_scalar(in);
    if (depth == HR_JSON_MAX_DEPTH)
        return hr_fail(in->err, HR_EDATA, "byte %zu: the nesting passes the limit of %d levels",
                       (size_t)(in->at - in->start) + 1, HR_JSON_MAX_DEPTH);
    bool is_object = first == '{';
    uint8_t last = is_object ? '}' : ']';
    size_t index = HR_BUF_COUNT(in->tape->tokens, hr_json_token);
    hr_status status = add_token(in, is_object ? HR_JSON_OBJECT : HR_JSON_ARRAY, in->at++, 1);
    for (bool more = peek(in) != last; more && !status; more = peek(in) && take(in, ',')) {
        if (is_object) status = read_key(in);
        if (!status) status = read_value(in, depth + 1);
    }
    if (status) return status;
    if (!take(in, last)) return expected(in, is_object ? "',' or '}'" : "',' or ']'");
    hr_json_token *token = HR_BUF_ITEMS(in->tape->tokens, hr_json_token) + index;
    token->extent = (uint32_t)(HR_BUF_COUNT(in->tape->tokens, hr_json_token) - index);
    token->text.size = (size_t)(in->at - token->text.data);
    return HR_OK;
}

hr_status hr_json_read_first(hr_json_tape *tape, hr_bytes text, const hr_json_token **root,
                             size_t *used, hr_error *err)
{
    *used = 0;
    if (text.size >= UINT32_MAX) return hr_fail(err, HR_EDATA, "the text is longer than 4 GiB");
    tape->tokens.size = tape->strings.size = tape->values = 0;
    scanner in = {tape, text.data, text.data, text.data + text.size, err};
    hr_status status = read_value(&in, 0);
    *used = (size_t)(in.at - in.start);
    if (!status) *root = HR_BUF_ITEMS(tape->tokens, hr_json_token);
    return status;
}

hr_status hr_json_read(hr_json_tape *tape, hr_bytes text, const hr_json_token **root, hr_error *err)
{
    size_t used;
    hr_status status = hr_json_read_first(tape, text, root, &used, err);
    if (status) return status;
    scanner in = {tape, text.data, text.data + used, text.data + text.size, err};
    peek(&in);
    return in.at == in.end ? HR_OK : expected(&in, "the end of the line");
}

void hr_json_tape_free(hr_json_tape *tape)
{
    hr_buf_free(&tape->tokens);
    hr_buf_free(&tape->strings);
}
