#include "core/arena.h"

#include "core/alloc.h"

#include <stdio.h>
#include <string.h>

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

void *hr_arena_calloc(hr_arena *arena, size_t count, size_t size)
{
    size_t total;
    void *piece = __builtin_mul_overflow(count, size, &total) ? NULL : hr_arena_alloc(arena, total);
    return piece ? memset(piece, 0, total) : NULL;
}

char *hr_arena_strndup(hr_arena *arena, const char *text, size_t length)
{
    char *copy = hr_arena_alloc(arena, length + 1);
    if (!copy) return NULL;
    if (length) memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *hr_arena_strdup(hr_arena *arena, const char *text)
{
    return hr_arena_strndup(arena, text, strlen(text));
}

char *hr_arena_printf(hr_arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *text = length < 0 ? NULL : hr_arena_alloc(arena, (size_t)length + 1);
    if (!text) return NULL;
    va_start(args, format);
    vsnprintf(text, (size_t)length + 1, format, args);
    va_end(args);
    return text;
}

static void free_pages(hr_arena_page *from, const hr_arena_page *until)
{
    while (from != until) {
        hr_arena_page *older = from->older;
        hr_free(from);
        from = older;
    }
}

void hr_arena_rewind(hr_arena *arena, hr_arena mark)
{
    if (arena->page == mark.page) {
        arena->used = mark.used;
        return;
    }
    free_pages(arena->page->older, mark.page);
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

void hr_arena_free(hr_arena *arena)
{
    free_pages(arena->page, NULL);
    *arena = (hr_arena){0};
}
