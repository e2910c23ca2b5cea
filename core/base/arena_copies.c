/* What is built on hr_arena_alloc() alone. The fuzzer brings its own arena, and shares these. */
#include "core/base/arena.h"

#include <stdio.h>
#include <string.h>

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
