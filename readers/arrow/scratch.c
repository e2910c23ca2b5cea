#include "readers/arrow/scratch.h"

static void *take_scratch(const hr_allocator *self, size_t size)
{
    return hr_arena_alloc(((const hr_scratch_allocator *)self)->scratch, size);
}

static void leave_scratch(const hr_allocator *self, void *memory)
{
    (void)self, (void)memory;
}

hr_scratch_allocator hr_scratch_allocator_of(hr_arena *scratch)
{
    return (hr_scratch_allocator){{take_scratch, leave_scratch}, scratch};
}

bool hr_gathered_start(hr_gathered *gathered, const hr_arrow_column *column,
                       const hr_allocator *allocator)
{
    hr_buf empty = {.allocator = allocator};
    *gathered = (hr_gathered){.column = column, .values = empty, .nulls = empty};
    for (int level = 0; level < column->field.lod_levels; level++) gathered->lod[level] = empty;
    return hr_gathered_clear(gathered) && hr_buf_room(&gathered->values, 0);
}
