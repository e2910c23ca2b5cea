/* In place of core/base/arena.c: every piece is an allocation, so that AddressSanitizer sees its
 * bounds. The bytes after it may be read, so they are checked for writes. */
#include "core/base/arena.h"

#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

#define PIECE_ALIGN 64
#define FILL 0xA5

struct hr_arena_page {
    hr_arena_page *older;
    size_t size;
};

static uint8_t *piece_of(hr_arena_page *page)
{
    return (uint8_t *)page + PIECE_ALIGN;
}

void *hr_arena_alloc(hr_arena *arena, size_t size)
{
    void *memory;
    if (size > PTRDIFF_MAX / 4 || posix_memalign(&memory, PIECE_ALIGN, PIECE_ALIGN + size + HR_PAD))
        return NULL;
    hr_arena_page *page = memory;
    *page = (hr_arena_page){arena->page, size};
    arena->page = page;
    memset(piece_of(page) + size, FILL, HR_PAD);
    return piece_of(page);
}

void hr_arena_rewind(hr_arena *arena, hr_arena mark)
{
    uint8_t untouched[HR_PAD];
    memset(untouched, FILL, sizeof untouched);
    for (hr_arena_page *page; (page = arena->page) != mark.page;) {
        require(!memcmp(piece_of(page) + page->size, untouched, HR_PAD),
                "a write went past a piece of %zu bytes", page->size);
        arena->page = page->older;
        free(page);
    }
}

void hr_arena_reset(hr_arena *arena)
{
    hr_arena_rewind(arena, (hr_arena){0});
}

/* Nothing is kept that could be given back. */
void hr_arena_trim(hr_arena *arena, size_t most)
{
    (void)arena, (void)most;
}

void hr_arena_free(hr_arena *arena)
{
    hr_arena_reset(arena);
}
