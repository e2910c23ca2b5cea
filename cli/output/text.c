#include "cli/output/text.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define PAGE_WIDTH 100
#define LONGEST_NAME 64
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

void *cli_need(void *memory)
{
    if (memory) return memory;
    fputs("headrace: out of memory\n", stderr);
    exit(EXIT_FAILURE);
}

char *cli_format(const char *format, ...)
{
    cli_text text = {0};
    va_list args;
    va_start(args, format);
    cli_vadd(&text, format, args);
    va_end(args);
    return cli_need(text.data);
}

void cli_text_free(cli_text *text)
{
    free(text->data);
    *text = (cli_text){0};
}

void cli_vadd(cli_text *text, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    size_t size = text->size + (size_t)CLI_MAX(length, 0);
    if (size >= text->capacity) {
        text->capacity = 2 * size + 1;
        text->data = cli_need(realloc(text->data, text->capacity));
    }
    vsnprintf(text->data + text->size, text->capacity - text->size, format, args);
    text->size = size;
}

void cli_add(cli_text *text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    cli_vadd(text, format, args);
    va_end(args);
}

size_t cli_utf8_length(const uint8_t *data, size_t size)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (data[0] < 0x80) return 1;
    if (data[0] < 0xC0 || data[0] > 0xF4) return 0;
    size_t length = data[0] < 0xE0 ? 2 : data[0] < 0xF0 ? 3 : 4;
    if (length > size) return 0;
    uint32_t code = data[0] & (0x7Fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((data[i] & 0xC0) != 0x80) return 0;
        code = code << 6 | (data[i] & 0x3Fu);
    }
    bool surrogate = code >= 0xD800 && code < 0xE000;
    return code < smallest[length] || code > 0x10FFFF || surrogate ? 0 : length;
}

void cli_add_printable(cli_text *text, const void *data, size_t size)
{
    const uint8_t *bytes = data;
    for (size_t at = 0; at < size;) {
        uint8_t byte = bytes[at];
        size_t length = cli_utf8_length(bytes + at, size - at);
        bool control =
            byte < 0x20 || byte == 0x7F || (length && byte == 0xC2 && bytes[at + 1] < 0xA0);
        if (length && !control) {
            cli_add(text, "%.*s", (int)length, (const char *)bytes + at);
            at += length;
            continue;
        }
        if (byte == '\t' || byte == '\n')
            cli_add(text, "\\%c", byte == '\t' ? 't' : 'n');
        else
            cli_add(text, "\\x%02x", byte);
        at++;
    }
}

static bool consists_of(const char *word, const char *characters)
{
    return *word && !word[strspn(word, characters)];
}

void cli_add_literal(cli_text *text, const char *value)
{
    /* Quotes tell a name that starts with a digit from a number. */
    if (consists_of(value, WORD_CHARACTERS) && !strchr("0123456789", *value)) {
        cli_add(text, "%s", value);
        return;
    }
    cli_add(text, "\"");
    for (; *value; value++) cli_add(text, "%s%c", strchr("\"\\", *value) ? "\\" : "", *value);
    cli_add(text, "\"");
}

void cli_add_shell_word(cli_text *text, const char *word)
{
    if (consists_of(word, WORD_CHARACTERS "-./,:+@")) {
        cli_add(text, "%s", word);
        return;
    }
    cli_add(text, "'");
    for (; *word; word++) cli_add(text, "%c%s", *word, *word == '\'' ? "\\''" : "");
    cli_add(text, "'");
}

void cli_print_row(const char *label, const char *format, ...)
{
    cli_text value = {0}, shown = {0};
    va_list args;
    va_start(args, format);
    cli_vadd(&value, format, args);
    va_end(args);
    cli_add_printable(&shown, value.data, value.size);
    printf("%-11s %s\n", label, cli_string(&shown));
    cli_text_free(&value);
    cli_text_free(&shown);
}

void cli_print_wrapped(const char *words, int column, int indent)
{
    words += strspn(words, " \n");
    for (bool first = true; *words; first = false) {
        int length = (int)strcspn(words, " \n");
        if (first ? column > indent : column + 1 + length > PAGE_WIDTH) {
            putchar('\n');
            column = 0;
            first = true;
        }
        column += printf("%*s%.*s", first ? indent - column : 1, "", length, words);
        words += length;
        words += strspn(words, " \n");
    }
    putchar('\n');
}

/* A flag may be typed with dashes or with underscores. */
static bool alike(char a, char b)
{
    if (a == '-' || a == '_') return b == '-' || b == '_';
    return strncasecmp(&a, &b, 1) == 0;
}

/* Levenshtein's distance, where case is no edit and swapping two neighbours is one. `b` has at most
 * LONGEST_NAME characters. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows[3][LONGEST_NAME + 1], length = strlen(b), i = 0;
    for (size_t j = 0; j <= length; j++) rows[0][j] = j;
    for (; a[i]; i++) {
        size_t *row = rows[(i + 1) % 3];
        const size_t *above = rows[i % 3], *two_above = rows[(i + 2) % 3];
        row[0] = i + 1;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = above[j - 1] + !alike(a[i], b[j - 1]);
            row[j] = CLI_MIN(replaced, CLI_MIN(above[j], row[j - 1]) + 1);
            if (i && j > 1 && a[i] == b[j - 2] && a[i - 1] == b[j - 1])
                row[j] = CLI_MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[i % 3][length];
}

void cli_offer(cli_nearest *nearest, const char *valid)
{
    size_t length = strlen(nearest->given);
    if (length > LONGEST_NAME) return;
    size_t distance = edit_distance(valid, nearest->given);
    bool is_part = length >= 3 && strstr(valid, nearest->given);
    size_t most_edits = length < 2 ? 0 : length < 6 ? 1 : 2;
    if (is_part) distance = CLI_MIN(distance, 2);
    if (!is_part && distance > most_edits) return;
    if (nearest->best && distance >= nearest->distance) return;
    nearest->best = valid;
    nearest->distance = distance;
}

void cli_offer_known_as(cli_nearest *nearest, const char *valid, const char *other_names)
{
    cli_offer(nearest, valid);
    for (const char *at = other_names; at && *at; at += *at == '|') {
        size_t length = strcspn(at, "|");
        if (strncasecmp(at, nearest->given, length) == 0 && !nearest->given[length])
            *nearest = (cli_nearest){.given = nearest->given, .best = valid};
        at += length;
    }
}
