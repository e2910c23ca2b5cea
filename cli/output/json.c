#include "cli/output/json.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static struct {
    char closers[16];
    int depth;
    bool needs_comma;
} writer;

static void put_string(const char *text)
{
    const uint8_t *at = (const uint8_t *)text, *end = at + strlen(text);
    putchar('"');
    while (at < end) {
        size_t length = cli_utf8_length(at, (size_t)(end - at));
        if (!length)
            fputs("\\ufffd", stdout);
        else if (*at < 0x20 || *at == 0x7F)
            printf("\\u%04x", *at);
        else
            printf("%s%.*s", *at == '"' || *at == '\\' ? "\\" : "", (int)length, (const char *)at);
        at += CLI_MAX(length, 1);
    }
    putchar('"');
}

static void start_value(const char *key)
{
    if (writer.needs_comma) fputs(", ", stdout);
    writer.needs_comma = true;
    if (!key) return;
    put_string(key);
    fputs(": ", stdout);
}

void json_open(const char *key, char bracket)
{
    start_value(key);
    putchar(bracket);
    writer.closers[writer.depth++] = bracket == '{' ? '}' : ']';
    writer.needs_comma = false;
}

void json_close(void)
{
    putchar(writer.closers[--writer.depth]);
    writer.needs_comma = writer.depth > 0;
    if (!writer.depth) putchar('\n');
}

void json_token(const char *key, const char *token)
{
    start_value(key);
    fputs(token, stdout);
}

void json_string(const char *key, const char *value)
{
    json_token(key, value ? "" : "null");
    if (value) put_string(value);
}

void json_integer(const char *key, int64_t value)
{
    start_value(key);
    printf("%" PRId64, value);
}

void json_number(const char *key, double value)
{
    json_token(key, isfinite(value) ? "" : "null");
    if (isfinite(value)) printf("%.9g", value);
}

void json_integers(const char *key, const int64_t *values, size_t count)
{
    json_open(key, '[');
    for (size_t i = 0; i < count; i++) json_integer(NULL, values[i]);
    json_close();
}
