/* Growing strings, and the ways to quote a user's text. Running out of memory ends the program. */
#pragma once

#include <headrace/headrace.h>

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

#define CLI_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define CLI_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CLI_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CLI_MAX(a, b) ((a) > (b) ? (a) : (b))

/* Returns `memory`, unless it is NULL. */
__attribute__((returns_nonnull)) void *cli_need(void *memory);
/* The caller frees it. */
__attribute__((returns_nonnull)) CLI_PRINTF(1, 2) char *cli_format(const char *format, ...);

/* Zeroed is empty. */
typedef struct cli_text {
    char *data;
    size_t size, capacity;
} cli_text;

static inline const char *cli_string(const cli_text *text)
{
    return text->data ? text->data : "";
}

void cli_text_free(cli_text *text);
CLI_PRINTF(2, 3) void cli_add(cli_text *text, const char *format, ...);
CLI_PRINTF(2, 0) void cli_vadd(cli_text *text, const char *format, va_list args);
/* With escapes for control characters and for what is not UTF-8. */
void cli_add_printable(cli_text *text, const void *data, size_t size);
/* As one value in a chain. */
void cli_add_literal(cli_text *text, const char *value);
/* As one word for a shell. */
void cli_add_shell_word(cli_text *text, const char *word);

/* Prints a line of results: a label in a column of its own, then printable text. */
CLI_PRINTF(2, 3) void cli_print_row(const char *label, const char *format, ...);
/* Prints words from `column`, where the cursor is, wrapping them to `indent`. Ends the line. */
void cli_print_wrapped(const char *words, int column, int indent);

/* The bytes of the UTF-8 character at `data`, or 0 if there is none. `size` is at least 1. */
size_t cli_utf8_length(const uint8_t *data, size_t size);

/* Finds the valid name nearest to a mistaken one. Start with `{.given = name}`. */
typedef struct cli_nearest {
    const char *given;
    const char *best; /* NULL while nothing is near */
    size_t distance;
} cli_nearest;
void cli_offer(cli_nearest *nearest, const char *valid);
/* Offers a name that other tools know by one of "a|b", which may be NULL. */
void cli_offer_known_as(cli_nearest *nearest, const char *valid, const char *other_names);
