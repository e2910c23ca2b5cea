#include "readers/parquet/file/lists.h"

#include "readers/parquet/file/page.h"

#include <inttypes.h>

static hr_status wrong_size(const hr_parquet_list *list, hr_error *err)
{
    return hr_fail(err, HR_EDATA, "a list does not have the %" PRId64 " items that its type fixes",
                   list->size);
}

/* How many of the levels from the first on are these two. */
static inline size_t count_alike(const uint8_t *repetitions, const uint8_t *definitions,
                                 size_t count, uint8_t repetition, uint8_t definition)
{
    size_t done = 0;
    for (; done + 8 <= count; done += 8) {
        uint64_t differing = (hr_load_le64(repetitions + done) ^ HR_EACH_BYTE(repetition)) |
                             (hr_load_le64(definitions + done) ^ HR_EACH_BYTE(definition));
        if (differing) return done + (size_t)__builtin_ctzll(differing) / 8;
    }
    while (done < count && repetitions[done] == repetition && definitions[done] == definition)
        done++;
    return done;
}

/* The end of the level's last list. Room for more has been made. */
static inline int64_t *last_end(const hr_items *items, int level)
{
    const hr_buf *ends = &items->into->lod[level];
    return (int64_t *)(void *)(ends->data + ends->size) - 1;
}

static inline void grow_list(hr_lists *self, const hr_items *items, int number, size_t count)
{
    int level = items->column->lists[number].level;
    if (level >= 0)
        *last_end(items, level) += (int64_t)count;
    else
        self->missing[number] -= (int64_t)count;
}

static inline hr_status start_list(hr_lists *self, const hr_items *items, int number,
                                   int definition, hr_error *err)
{
    const hr_parquet_list *list = &items->column->lists[number];
    if (list->level >= 0) {
        int64_t *end = last_end(items, list->level);
        end[1] = end[0];
        items->into->lod[list->level].size += sizeof *end;
        return HR_OK;
    }
    if (self->missing[number]) return wrong_size(list, err);
    bool is_null = definition < list->filled - 1;
    self->missing[number] = is_null ? 0 : list->size;
    return HR_OK;
}

/* Against the format, DuckDB repeats a null ARRAY once for each of the items that it lacks. */
static inline bool is_padding(const hr_lists *self, int repetition, int definition)
{
    return self->has_row && repetition > self->depth && definition == self->definition;
}

/* Starts and grows the lists around one value, and sets `depth`. */
static inline hr_status place_value(hr_lists *self, const hr_items *items, int repetition,
                                    int definition, hr_error *err)
{
    const hr_parquet_column *column = items->column;
    if (repetition) {
        if (repetition > self->depth || definition < column->lists[repetition - 1].filled)
            return hr_page_bad_levels(err);
        grow_list(self, items, repetition - 1, 1);
    }
    self->has_row = true;
    self->definition = definition;
    for (self->depth = repetition; self->depth < column->max_repetition; self->depth++) {
        hr_status rc = start_list(self, items, self->depth, definition, err);
        if (rc) return rc;
        if (definition < column->lists[self->depth].filled) break;
        grow_list(self, items, self->depth, 1);
    }
    return HR_OK;
}

/* A dimension that is null has a null in each of its places. */
static hr_status add_null_dimension(const hr_lists *self, const hr_items *items, hr_error *err)
{
    const hr_parquet_column *column = items->column;
    if (self->missing[self->depth]) return wrong_size(&column->lists[self->depth], err);
    size_t count = 1;
    for (int number = self->depth; number < column->max_repetition; number++)
        count *= (size_t)column->lists[number].size;
    return hr_items_add_nulls(items, count, err);
}

hr_status hr_lists_add(hr_lists *self, const hr_items *items, const uint8_t *repetitions,
                       uint8_t *definitions, size_t count, hr_error *err)
{
    const hr_parquet_column *column = items->column;
    int innermost = column->max_repetition;
    for (int level = 0; level < column->lod_levels; level++)
        if (!hr_buf_room(&items->into->lod[level], count * sizeof(int64_t)))
            return hr_no_memory(err);
    /* The levels of the items, without those of empty lists, move to the front. */
    size_t kept = 0;
    for (size_t i = 0; i < count;) {
        uint8_t repetition = repetitions[i], definition = definitions[i++];
        if (is_padding(self, repetition, definition)) {
            /* It takes no memory, but time. */
            if (++self->padding > items->most_bytes) return HR_END;
            continue;
        }
        hr_status rc = place_value(self, items, repetition, definition, err);
        if (rc) return rc;
        if (self->depth == innermost) {
            size_t more = count_alike(repetitions + i, definitions + i, count - i,
                                      (uint8_t)innermost, definition);
            grow_list(self, items, innermost - 1, more);
            i += more;
            if (kept + 1 + more != i) memset(definitions + kept, definition, 1 + more);
            kept += 1 + more;
        } else if (column->lists[self->depth].level < 0) {
            rc = hr_items_add(items, definitions, kept, err);
            if (!rc) rc = add_null_dimension(self, items, err);
            if (rc) return rc;
            kept = 0;
        }
    }
    return hr_items_add(items, definitions, kept, err);
}

hr_status hr_lists_finish(const hr_lists *self, const hr_parquet_column *column, hr_error *err)
{
    for (int number = 0; number < column->max_repetition; number++)
        if (self->missing[number]) return wrong_size(&column->lists[number], err);
    return HR_OK;
}
