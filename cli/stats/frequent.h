/* The most frequent values of a stream, in bounded memory, by the algorithm of Misra and Gries:
 * when all counters are taken, each goes down by one. The result depends only on the stream. */
#pragma once

#include "cli/output/text.h"

typedef struct cli_counter {
    uint64_t key; /* a number, or the hash of `text` */
    int64_t count;
    char *text; /* NULL for a number */
} cli_counter;

/* Start with `{.most = COUNTERS}`. */
typedef struct cli_frequent {
    size_t most, used, capacity;
    cli_counter *counters; /* a hash table, in which a count of 0 is a free place */
    int64_t error;         /* no count is short by more, and no other value is more frequent */
} cli_frequent;

void cli_frequent_add_number(cli_frequent *table, uint64_t key);
/* The text has no NUL. */
void cli_frequent_add_text(cli_frequent *table, const uint8_t *text, size_t size);
/* Moves the `used` counters to the front, the highest first, and then by value. Nothing can be
 * added afterwards. */
void cli_frequent_sort(cli_frequent *table);
void cli_frequent_free(cli_frequent *table);
