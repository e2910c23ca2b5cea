#include "core/base/error.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <string.h>

#define MESSAGE_BYTES sizeof(((hr_error *)NULL)->message)
#define QUOTED_BYTES 40

const char *hr_version(void)
{
    return HR_VERSION;
}

static bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xC0) == 0x80;
}

/* Too long a text loses its middle, since a location starts it and a cause ends it. */
static void store_message(hr_error *err, const char *text)
{
    size_t length = strlen(text);
    if (length < MESSAGE_BYTES) {
        memcpy(err->message, text, length + 1);
    } else {
        size_t head = MESSAGE_BYTES / 3;
        const char *tail = text + length - (MESSAGE_BYTES - head - sizeof "...");
        while (head && continues_character(text[head])) head--;
        while (continues_character(*tail)) tail++;
        memcpy(err->message, text, head);
        memcpy(err->message + head, "...", 3);
        memcpy(err->message + head + 3, tail, strlen(tail) + 1);
    }
    /* A file name may hold line ends, or commands for a terminal. */
    for (char *at = err->message; *at; at++)
        if ((unsigned char)*at < ' ' || *at == 0x7F) *at = '?';
}

HR_PRINTF(4, 0)
static void compose(hr_error *err, const char *before, bool keep_after, const char *format,
                    va_list args)
{
    char text[6 * 1024 + 2 * MESSAGE_BYTES];
    size_t used = (size_t)snprintf(text, MESSAGE_BYTES, "%s", before);
    vsnprintf(text + used, sizeof text - used - MESSAGE_BYTES - 2, format, args);
    used = strlen(text);
    if (keep_after) snprintf(text + used, sizeof text - used, ": %s", err->message);
    store_message(err, text);
}

void hr_error_vset(hr_error *err, hr_status status, const char *format, va_list args)
{
    if (!err) return;
    err->status = status;
    compose(err, "", false, format, args);
}

void hr_error_set(hr_error *err, hr_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    hr_error_vset(err, status, format, args);
    va_end(args);
}

void hr_error_prefix(hr_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (err) compose(err, "", true, format, args);
    va_end(args);
}

void hr_error_append(hr_error *err, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    if (err) compose(err, err->message, false, format, args);
    va_end(args);
}

hr_status hr_fail_errno(hr_error *err, int code, const char *path, const char *action)
{
    hr_status status = code == ENOENT || code == ENOTDIR ? HR_ENOTFOUND
                       : code == ENOMEM                  ? HR_ENOMEM
                       : code == EEXIST                  ? HR_EEXIST
                                                         : HR_EIO;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    hr_error_set(err, status, "%s: cannot %s: %s", path, action,
                 plain ? strerror_l(code, plain) : "system error");
    if (plain) freelocale(plain);
    return status;
}

hr_quoted hr_quote(const void *data, size_t size)
{
    hr_quoted quoted;
    const uint8_t *bytes = data;
    char *at = quoted.text;
    *at++ = '"';
    for (size_t i = 0; i < HR_MIN(size, QUOTED_BYTES); i++) {
        uint8_t byte = bytes[i];
        const char *named = byte == '\t'   ? "\\t"
                            : byte == '\n' ? "\\n"
                            : byte == '\r' ? "\\r"
                                           : NULL;
        if (named)
            at = stpcpy(at, named);
        else if (byte < ' ' || byte > '~')
            at += snprintf(at, 5, "\\x%02x", byte);
        else
            at += snprintf(at, 3, byte == '"' || byte == '\\' ? "\\%c" : "%c", byte);
    }
    stpcpy(at, size > QUOTED_BYTES ? "\"..." : "\"");
    return quoted;
}
