/* Writes one JSON object to stdout, as it goes. `key` is NULL at the top and inside an array. */
#pragma once

#include "cli/output/text.h"

/* `bracket` is '{' or '['. */
void json_open(const char *key, char bracket);
void json_close(void);
/* Opens the outermost object in another file than stdout. */
void json_start(FILE *file);
/* Puts the next value on a line of its own. */
void json_break_line(void);

/* NULL gives null. Bytes that are not UTF-8 become U+FFFD. */
void json_string(const char *key, const char *value);
void json_integer(const char *key, int64_t value);
/* What is not finite gives null. */
void json_number(const char *key, double value);
/* `token` is valid JSON already. */
void json_token(const char *key, const char *token);
void json_integers(const char *key, const int64_t *values, size_t count);

static inline void json_bool(const char *key, bool value)
{
    json_token(key, value ? "true" : "false");
}
