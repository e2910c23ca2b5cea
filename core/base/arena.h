/* Memory that is handed out in pieces and taken back all at once. Zeroed is empty. */
#pragma once

#include "core/base/error.h"

typedef struct hr_arena_page hr_arena_page;

typedef struct hr_arena {
    hr_arena_page *page; /* the newest */
    size_t used;         /* of that page */
} hr_arena;

/* Aligned to 64 bytes and followed by HR_PAD readable ones. NULL when out of memory. */
void *hr_arena_alloc(hr_arena *arena, size_t size);
void *hr_arena_calloc(hr_arena *arena, size_t count, size_t size);
char *hr_arena_strndup(hr_arena *arena, const char *text, size_t length);
char *hr_arena_strdup(hr_arena *arena, const char *text);
HR_PRINTF(2, 3) char *hr_arena_printf(hr_arena *arena, const char *format, ...);

/* Takes back all that came after `mark`, an earlier copy of the arena. It keeps the newest and
 * largest page, so repeated work soon stops allocating. */
void hr_arena_rewind(hr_arena *arena, hr_arena mark);
void hr_arena_reset(hr_arena *arena);
void hr_arena_free(hr_arena *arena);
/* Of an arena that holds nothing: frees its pages to the system, if one has over `most` bytes. */
void hr_arena_trim(hr_arena *arena, size_t most);
