#include "core/notes/notes.h"

#include <stdatomic.h>

/* More than the calls of hr_note() that one reader can reach. */
#define MOST_NOTES 32

struct hr_notes {
    struct note {
        _Atomic(const char *) format; /* whoever sets it writes the text */
        atomic_bool is_written;
        hr_error text;
    } items[MOST_NOTES];
    size_t taken;
};

hr_notes *hr_notes_create(hr_arena *arena)
{
    return hr_arena_calloc(arena, 1, sizeof(hr_notes));
}

void hr_note(hr_notes *notes, const char *format, ...)
{
    for (size_t i = 0; notes && i < MOST_NOTES; i++) {
        struct note *note = &notes->items[i];
        const char *found = atomic_load(&note->format);
        if (!found && atomic_compare_exchange_strong(&note->format, &found, format)) {
            va_list args;
            va_start(args, format);
            hr_error_vset(&note->text, HR_EDATA, format, args);
            va_end(args);
            atomic_store(&note->is_written, true);
            return;
        }
        if (found == format) return;
    }
}

void hr_notes_take(hr_notes *notes, hr_buf *lines)
{
    for (; notes->taken < MOST_NOTES; notes->taken++) {
        const struct note *note = &notes->items[notes->taken];
        if (!atomic_load(&note->is_written) || !hr_buf_printf(lines, "%s\n", note->text.message))
            return;
    }
}
