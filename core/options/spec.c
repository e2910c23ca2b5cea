#include "core/options/spec.h"

#include "core/base/buf.h"

#define DEEPEST_LIST 8

typedef struct scanner {
    const char *start, *at;
    hr_arena *arena;
    hr_error *err;
} scanner;

static bool is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

/* Skips blanks, and gives the column of what follows. */
static int column(scanner *scan)
{
    while (is_blank(*scan->at)) scan->at++;
    return (int)(scan->at - scan->start) + 1;
}

static bool accept(scanner *scan, char c)
{
    column(scan);
    if (*scan->at != c) return false;
    if (c) scan->at++;
    return true;
}

static hr_status expected(scanner *scan, const char *what)
{
    int at = column(scan);
    return hr_fail(scan->err, HR_EINVAL, "column %d: expected %s, but found %s", at, what,
                   *scan->at ? hr_quote(scan->at, strnlen(scan->at, 12)).text : "the end");
}

static hr_status scan_word(scanner *scan, const char *what, const char **word)
{
    column(scan);
    size_t length = strcspn(scan->at, "()[]|,=\"' \t\n\v\f\r");
    if (!length) return expected(scan, what);
    *word = hr_arena_strndup(scan->arena, scan->at, length);
    scan->at += length;
    return *word ? HR_OK : hr_no_memory(scan->err);
}

/* A backslash before anything else stays, so that it can be part of a name. */
static char unescape(const char **at)
{
    static const char names[] = "tnr\\\"'", meanings[] = "\t\n\r\\\"'";
    const char *name = (*at)[0] == '\\' && (*at)[1] ? strchr(names, (*at)[1]) : NULL;
    *at += name ? 2 : 1;
    return name ? meanings[name - names] : (*at)[-1];
}

static hr_status scan_string(scanner *scan, hr_literal *literal)
{
    char quote = *scan->at++;
    const char *end = scan->at;
    while (*end && *end != quote) unescape(&end);
    if (!*end)
        return hr_fail(scan->err, HR_EINVAL, "column %d: the string has no closing quote",
                       literal->column);
    char *text = hr_arena_calloc(scan->arena, (size_t)(end - scan->at) + 1, 1);
    if (!text) return hr_no_memory(scan->err);
    literal->text = text;
    literal->quoted = true;
    while (scan->at < end) *text++ = unescape(&scan->at);
    scan->at++;
    return HR_OK;
}

/* Moves the items into the arena, unless `rc` is a failure already. */
static hr_status keep_items(scanner *scan, hr_status rc, hr_buf *items, const void **kept)
{
    if (!rc) {
        *kept = hr_arena_strndup(scan->arena, (const char *)items->data, items->size);
        if (!*kept) rc = hr_no_memory(scan->err);
    }
    hr_buf_free(items);
    return rc;
}

static hr_status scan_literal(scanner *scan, int depth, hr_literal *literal)
{
    *literal = (hr_literal){.column = column(scan)};
    if (*scan->at == '"' || *scan->at == '\'') return scan_string(scan, literal);
    if (!accept(scan, '[')) return scan_word(scan, "a value", &literal->text);
    if (depth == DEEPEST_LIST)
        return hr_fail(scan->err, HR_EINVAL, "column %d: lists are nested more than %d deep",
                       literal->column, DEEPEST_LIST);
    hr_buf items = {0};
    hr_status rc = HR_OK;
    while (!rc && !accept(scan, ']')) {
        if (literal->count++ && !accept(scan, ',')) {
            rc = expected(scan, "',' or ']'");
        } else {
            hr_literal *item = hr_buf_extend(&items, sizeof *item);
            rc = item ? scan_literal(scan, depth + 1, item) : hr_no_memory(scan->err);
        }
    }
    const void *kept = NULL;
    rc = keep_items(scan, rc, &items, &kept);
    literal->items = kept;
    return rc;
}

static hr_status scan_argument(scanner *scan, hr_argument *argument)
{
    *argument = (hr_argument){.column = column(scan)};
    hr_status rc = scan_literal(scan, 0, &argument->value);
    if (rc || !argument->value.text || !accept(scan, '=')) return rc;
    argument->key = argument->value.text;
    return scan_literal(scan, 0, &argument->value);
}

static hr_status scan_call(scanner *scan, hr_call *call)
{
    *call = (hr_call){.column = column(scan)};
    hr_status rc = scan_word(scan, "a name", &call->name);
    if (rc || !accept(scan, '(')) return rc;
    hr_buf items = {0};
    while (!rc && !accept(scan, ')')) {
        if (call->arguments.count++ && !accept(scan, ',')) {
            rc = expected(scan, "',' or ')'");
        } else {
            hr_argument *item = hr_buf_extend(&items, sizeof *item);
            rc = item ? scan_argument(scan, item) : hr_no_memory(scan->err);
        }
    }
    const void *kept = NULL;
    rc = keep_items(scan, rc, &items, &kept);
    call->arguments.items = kept;
    return rc;
}

hr_status hr_spec_parse(const char *text, hr_arena *arena, hr_spec *spec, hr_error *err)
{
    scanner scan = {text, text, arena, err};
    hr_buf calls = {0};
    hr_status rc = HR_OK;
    *spec = (hr_spec){0};
    while (!rc && !accept(&scan, '\0')) {
        if (spec->count++ && !accept(&scan, '|')) {
            rc = expected(&scan, "'|' or the end");
        } else {
            hr_call *call = hr_buf_extend(&calls, sizeof *call);
            rc = call ? scan_call(&scan, call) : hr_no_memory(err);
        }
    }
    const void *kept = NULL;
    rc = keep_items(&scan, rc, &calls, &kept);
    spec->calls = kept;
    return rc;
}

hr_status hr_call_parse(const char *text, hr_arena *arena, hr_call *call, hr_error *err)
{
    scanner scan = {text, text, arena, err};
    hr_status rc = scan_call(&scan, call);
    return rc || accept(&scan, '\0') ? rc : expected(&scan, "the end");
}

hr_status hr_literal_parse(const char *text, hr_arena *arena, hr_literal *literal, hr_error *err)
{
    scanner scan = {text, text, arena, err};
    hr_status rc = scan_literal(&scan, 0, literal);
    return rc || accept(&scan, '\0') ? rc : expected(&scan, "the end");
}
