#include "parsers/chat/jinja.h"

#include "core/base/buf.h"
#include "core/options/options.h"

/* Strings that templates compare or look up, and do not write. */
#define KEYWORDS "role|content|system|user|assistant|model|type|text|image"

typedef struct scanner {
    const char *at, *end;
    char *outline; /* has room for whatever the template gives */
    size_t size;
    const hr_chat_turn *system;
    hr_bytes system_turn; /* in `arena` */
    hr_arena *arena;
    bool failed; /* for want of memory */
} scanner;

static bool is_name_byte(char byte)
{
    return hr_is_letter((uint8_t)byte) || byte == '_' || (byte >= '0' && byte <= '9');
}

static bool take(scanner *scan, const char *text)
{
    hr_bytes rest = {(const uint8_t *)scan->at, (size_t)(scan->end - scan->at)};
    bool found = hr_starts_with(rest, text, strlen(text));
    if (found) scan->at += strlen(text);
    return found;
}

static bool is_system_turn(const hr_chat_turn *turn, hr_bytes text)
{
    size_t closing = turn->end_of_turn.size + turn->after.size;
    if (text.size <= turn->before.size + closing || !turn->end_of_turn.size) return false;
    const uint8_t *end = text.data + text.size - closing;
    return hr_bytes_equal((hr_bytes){text.data, turn->before.size}, turn->before) &&
           hr_bytes_equal((hr_bytes){end, turn->end_of_turn.size}, turn->end_of_turn) &&
           hr_bytes_equal((hr_bytes){end + turn->end_of_turn.size, turn->after.size}, turn->after);
}

/* Keeps the `size` bytes after the outline as part of it, unless they are a default prompt. */
static void keep(scanner *scan, size_t size)
{
    const char *text = scan->outline + scan->size;
    if (scan->system_turn.size ||
        !is_system_turn(scan->system, (hr_bytes){(const uint8_t *)text, size})) {
        scan->size += size;
        return;
    }
    char *copy = hr_arena_strndup(scan->arena, text, size);
    scan->failed |= !copy;
    if (copy) scan->system_turn = (hr_bytes){(const uint8_t *)copy, size};
}

static void scan_string(scanner *scan, bool is_message)
{
    char quote = *scan->at++, *text = scan->outline + scan->size;
    size_t size = 0;
    while (scan->at < scan->end && *scan->at != quote) {
        if (take(scan, "\\n")) {
            text[size++] = '\n';
            continue;
        }
        /* Other escapes stay as they are, so the outline is then like none that is known. */
        if (*scan->at == '\\' && scan->end - scan->at > 1) {
            if (!strchr("'\"\\", scan->at[1])) text[size++] = '\\';
            scan->at++;
        }
        text[size++] = *scan->at++;
    }
    scan->at += scan->at < scan->end;
    text[size] = '\0';
    if (is_message || hr_choice_index(KEYWORDS, text) >= 0) return;
    if (memchr(text, '\\', size))
        scan->size += size;
    else
        keep(scan, size);
}

/* `previous` is the last byte before it that is not white space. Returns whether it raises. */
static bool scan_name(scanner *scan, char previous)
{
    char *braced = scan->outline + scan->size, *name = braced + 1;
    size_t size = 0;
    while (scan->at < scan->end && is_name_byte(*scan->at)) name[size++] = *scan->at++;
    name[size] = '\0';
    bool is_call = previous == '|' || (previous == '.' && scan->at < scan->end && *scan->at == '(');
    bool raises = strcmp(name, "raise_exception") == 0;
    if (is_call || (size > 6 && strcmp(name + size - 6, "_token") == 0)) {
        braced[0] = '{';
        name[size] = '}';
        scan->size += size + 2;
    }
    return raises;
}

/* From after a tag's opening to after its end. Returns whether that strips what follows. */
static bool scan_tag(scanner *scan, const char *end)
{
    bool raises = false;
    char previous = ' ';
    while (scan->at < scan->end && !take(scan, end)) {
        char byte = *scan->at;
        if (*end != '#' && (byte == '"' || byte == '\''))
            scan_string(scan, raises);
        else if (*end != '#' && is_name_byte(byte))
            raises |= scan_name(scan, previous);
        else
            scan->at++;
        if (!hr_is_space((uint8_t)byte)) previous = byte;
    }
    return previous == '-';
}

/* The text up to the next tag, as Jinja writes it with trim_blocks and lstrip_blocks. */
static void scan_text(scanner *scan)
{
    const char *start = scan->at, *tag = start;
    while (tag < scan->end && !(tag[0] == '{' && scan->end - tag > 1 && strchr("{%#", tag[1])))
        tag++;
    const char *end = tag, *indent = tag;
    while (indent > start && (indent[-1] == ' ' || indent[-1] == '\t')) indent--;
    if (scan->end - tag > 2 && tag[2] == '-')
        while (end > start && hr_is_space((uint8_t)end[-1])) end--;
    else if (tag == scan->end)
        end -= end > start && end[-1] == '\n';
    else if (tag[1] != '{' && indent[-1] == '\n')
        end = indent;
    memcpy(scan->outline + scan->size, start, (size_t)(end - start));
    keep(scan, (size_t)(end - start));
    scan->at = tag;
}

static void scan_template(scanner *scan)
{
    for (scan_text(scan); scan->at < scan->end; scan_text(scan)) {
        char kind = scan->at[1];
        scan->at += 2;
        if (scan_tag(scan, kind == '{' ? "}}" : kind == '%' ? "%}" : "#}"))
            while (scan->at < scan->end && hr_is_space((uint8_t)*scan->at)) scan->at++;
        else if (kind != '{')
            take(scan, "\n");
    }
}

static bool has_outline(const hr_builtin_template *builtin, hr_bytes outline)
{
    for (const char *const *known = builtin->outlines; *known; known++) {
        size_t size = strlen(*known);
        if (!hr_starts_with(outline, *known, size)) continue;
        hr_bytes rest = {outline.data + size, outline.size - size};
        if (!rest.size || hr_bytes_equal(rest, hr_text_bytes(builtin->generation_prompt)))
            return true;
    }
    return false;
}

bool hr_jinja_compare(hr_bytes jinja, const hr_builtin_template *builtin, hr_arena *arena,
                      hr_jinja_verdict *verdict)
{
    /* The template, as if it started a line, and then its outline. No piece grows to more than
     * twice its size, which "|a" would have as "{a}". */
    char *room = hr_malloc(3 * jinja.size + 4);
    if (!room) return false;
    room[0] = '\n';
    memcpy(room + 1, jinja.data, jinja.size);
    char *end = room + 1 + jinja.size;
    scanner scan = {.at = room + 1,
                    .end = end,
                    .outline = end,
                    .system = &builtin->template.turns[HR_TURN_SYSTEM],
                    .arena = arena};
    scan_template(&scan);
    *verdict = (hr_jinja_verdict){has_outline(builtin, (hr_bytes){(uint8_t *)end, scan.size}),
                                  scan.system_turn};
    hr_free(room);
    return !scan.failed;
}
