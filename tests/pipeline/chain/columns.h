/* A columnar source in memory, and chains compiled against it without a reader. */
#pragma once

#include "pipeline/chain/chain.h"
#include "tests/support/fixtures.h"

/* The int64 scalars `a`, `b` and `c`, and `audio`, which is ragged int16 with a `rate` of 16000. In
 * record r, the scalar in column n is 10 * r + n. */
#define COLUMNS 4
#define COLUMN_RECORDS 5

typedef struct column_source {
    hr_source source;
    bool needed[COLUMNS]; /* all, until it is told */
    int choices;          /* how often it was told */
    int reads[COLUMNS];
} column_source;

typedef struct column_chain {
    hr_arena arena;
    hr_settings settings;
    hr_origin origin;
    hr_chain chain;
} column_chain;

column_source *new_column_source(void);
/* Takes over the source. The steps are the built-in ones and `own`, which ends with NULL. */
void compile_chain(column_chain *made, hr_source *source, const hr_parser *const *own,
                   const char *text);
void free_chain(column_chain *made);
