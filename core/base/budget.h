/* A reader's memory budget, which hands out every share of `memory_limit`.
 *
 * Whatever keeps memory for the reader's whole life takes its share while the reader opens, from
 * the one thread that opens it. What is left then is the working memory of the stream. The shares
 * and the working memory never add up to more than the limit. A share may be 0, so its holder must
 * make do with the least that lets one record through. budget.c has the sizes and their reasons. */
#pragma once

#include <stdint.h>

#define HR_UNLIMITED INT64_MAX

/* All holders of one use divide its share, in the order in which they ask. */
typedef enum hr_budget_use {
    HR_BUDGET_REMOTE_CACHE,    /* pieces of remote objects that have arrived */
    HR_BUDGET_REMOTE_PREFETCH, /* records that are fetched ahead over a network */
    HR_BUDGET_SOURCE,          /* a reader's own, such as decoded pages */
    HR_BUDGET_SEEK_STORE,      /* seek indexes that are gathered while decoding */
    HR_BUDGET_RESULTS,         /* samples that are kept for later epochs */
    HR_BUDGET_STEP,            /* a step's own, such as a table of words that it has seen */
    HR_BUDGET_USES
} hr_budget_use;

/* Start with `{.limit = memory_limit}`. All functions take NULL for a budget without a limit. */
typedef struct hr_budget {
    int64_t limit; /* 0 for none */
    int64_t taken[HR_BUDGET_USES];
} hr_budget;

/* Takes at most `wanted` bytes for the life of the reader, and returns how many. HR_UNLIMITED asks
 * for all that the use may have, which is its default where there is no limit. */
int64_t hr_budget_take(hr_budget *budget, hr_budget_use use, int64_t wanted);
/* What hr_budget_take() would return, for a holder that does not know yet whether it is needed. */
int64_t hr_budget_offer(const hr_budget *budget, hr_budget_use use, int64_t wanted);
/* All holders of that use have freed their memory, as a source does that is opened again. */
void hr_budget_give_back(hr_budget *budget, hr_budget_use use);

/* In bytes. Without a limit, each is HR_UNLIMITED. */
typedef struct hr_working_memory {
    int64_t disk_prefetch; /* blocks that are read only to warm the page cache */
    int64_t stream;        /* loads, windows and the batches made ahead, together */
    int64_t loads;         /* of `stream`: blocks that are loaded before a window needs them */
    int64_t windows;       /* of `stream`: past this, no second window is begun */
} hr_working_memory;

/* Divides what is left. Call it after the last share was taken. */
hr_working_memory hr_budget_rest(const hr_budget *budget);
