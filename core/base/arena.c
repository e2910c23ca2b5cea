#include "core/base/arena.h"

#include "core/base/alloc.h"

#define PIECE_ALIGN ((size_t)64)
#define FIRST_PAGE ((size_t)4096)
/* One giant sample should not hold on to its memory for the rest of the run. */
#define LARGEST_KEPT_PAGE ((size_t)256 << 20)

struct hr_arena_page {
    hr_arena_page *older;
    uint8_t *start;
    size_t capacity;
};

static size_t aligned(size_t size)
{
    return (size + PIECE_ALIGN - 1) & ~(PIECE_ALIGN - 1);
}

/* The new page alone could hold all that was asked for so far. */
static bool add_page(hr_arena *arena, size_t size)
{
    size_t capacity = size + (arena->page ? arena->page->capacity : FIRST_PAGE);
    if (arena->page && size < arena->page->capacity) capacity = 2 * arena->page->capacity;
    hr_arena_page *page = hr_malloc(sizeof *page + PIECE_ALIGN + capacity + HR_PAD);
    if (!page) return false;
    uint8_t *after = (uint8_t *)(page + 1);
    *page = (hr_arena_page){arena->page, after + (-(uintptr_t)after & (PIECE_ALIGN - 1)), capacity};
    *arena = (hr_arena){page, 0};
    return true;
}

void *hr_arena_alloc(hr_arena *arena, size_t size)
{
    if (size > PTRDIFF_MAX / 4) return NULL;
    size = aligned(size);
    if ((!arena->page || size > arena->page->capacity - arena->used) && !add_page(arena, size))
        return NULL;
    void *piece = arena->page->start + arena->used;
    arena->used += size;
    return piece;
}

static void free_pages(hr_arena_page *from, const hr_arena_page *until, void (*free_page)(void *))
{
    while (from != until) {
        hr_arena_page *older = from->older;
        free_page(from);
        from = older;
    }
}

void hr_arena_rewind(hr_arena *arena, hr_arena mark)
{
    if (arena->page == mark.page) {
        arena->used = mark.used;
        return;
    }
    /* The arena has outgrown these, so nothing will ask for their memory again. */
    free_pages(arena->page->older, mark.page, hr_free_to_system);
    arena->page->older = mark.page;
    arena->used = 0;
}

void hr_arena_reset(hr_arena *arena)
{
    if (arena->page && arena->page->capacity > LARGEST_KEPT_PAGE)
        hr_arena_free(arena);
    else
        hr_arena_rewind(arena, (hr_arena){0});
}

void hr_arena_trim(hr_arena *arena, size_t most)
{
    if (!arena->page || arena->page->capacity <= most) return;
    free_pages(arena->page, NULL, hr_free_to_system);
    *arena = (hr_arena){0};
}

void hr_arena_free(hr_arena *arena)
{
    free_pages(arena->page, NULL, hr_free);
    *arena = (hr_arena){0};
}
