#include "cli/output/json.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static struct {
    char closers[16];
    int depth;
    bool needs_comma, breaks_line;
    FILE *file; /* NULL for stdout */
} writer;

static FILE *out(void)
{
    return writer.file ? writer.file : stdout;
}

static void put_string(const char *text)
{
    const uint8_t *at = (const uint8_t *)text, *end = at + strlen(text);
    putc('"', out());
    while (at < end) {
        size_t length = cli_utf8_length(at, (size_t)(end - at));
        if (!length)
            fputs("\\ufffd", out());
        else if (*at < 0x20 || *at == 0x7F)
            fprintf(out(), "\\u%04x", *at);
        else
            fprintf(out(), "%s%.*s", *at == '"' || *at == '\\' ? "\\" : "", (int)length,
                    (const char *)at);
        at += CLI_MAX(length, 1);
    }
    putc('"', out());
}

static void start_value(const char *key)
{
    if (writer.needs_comma) fputs(writer.breaks_line ? "," : ", ", out());
    if (writer.breaks_line) fputs("\n  ", out());
    writer.needs_comma = true;
    writer.breaks_line = false;
    if (!key) return;
    put_string(key);
    fputs(": ", out());
}

void json_open(const char *key, char bracket)
{
    start_value(key);
    putc(bracket, out());
    writer.closers[writer.depth++] = bracket == '{' ? '}' : ']';
    writer.needs_comma = false;
}

void json_start(FILE *file)
{
    writer.file = file;
    json_open(NULL, '{');
}

void json_break_line(void)
{
    writer.breaks_line = true;
}

void json_close(void)
{
    putc(writer.closers[--writer.depth], out());
    writer.needs_comma = writer.depth > 0;
    if (writer.depth) return;
    putc('\n', out());
    writer.file = NULL;
}

void json_token(const char *key, const char *token)
{
    start_value(key);
    fputs(token, out());
}

void json_string(const char *key, const char *value)
{
    json_token(key, value ? "" : "null");
    if (value) put_string(value);
}

void json_integer(const char *key, int64_t value)
{
    start_value(key);
    fprintf(out(), "%" PRId64, value);
}

void json_number(const char *key, double value)
{
    json_token(key, isfinite(value) ? "" : "null");
    if (isfinite(value)) fprintf(out(), "%.9g", value);
}

void json_integers(const char *key, const int64_t *values, size_t count)
{
    json_open(key, '[');
    for (size_t i = 0; i < count; i++) json_integer(NULL, values[i]);
    json_close();
}
