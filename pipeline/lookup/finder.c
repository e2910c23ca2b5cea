#include "pipeline/lookup/finder.h"

#include "core/base/search.h"

#include <inttypes.h>

static hr_status no_such_record(int64_t index, int64_t records, hr_error *err)
{
    return hr_fail(err, HR_EINVAL,
                   "there is no record %" PRId64 ": the source has %" PRId64 ", which count from 0",
                   index, records);
}

static void rewind_to(hr_finder *finder, int64_t part, int64_t first)
{
    hr_cursor_close(&finder->cursor);
    finder->cursor.next = part;
    finder->next = first;
}

/* Moves to the last part that is known to start at or before the record, unless it is nearer. */
static void approach(hr_finder *finder, int64_t index)
{
    const hr_source *source = finder->cursor.source;
    const int64_t *starts = source->first_index;
    int64_t known = source->parts;
    if (!starts) {
        starts = HR_BUF_ITEMS(finder->starts, int64_t);
        known = (int64_t)HR_BUF_COUNT(finder->starts, int64_t);
    }
    int64_t part = hr_range_of(starts, known, index), first = known ? starts[part] : 0;
    if (index < finder->next - 1 || first > finder->next) rewind_to(finder, part, first);
}

static hr_status advance(hr_finder *finder, hr_error *err)
{
    hr_status rc = hr_cursor_next(&finder->cursor, &finder->record, err);
    if (rc) return rc;
    /* The parts that were passed over are empty, and so start at this record too. */
    while (!finder->cursor.source->first_index &&
           (int64_t)HR_BUF_COUNT(finder->starts, int64_t) < finder->cursor.next)
        if (!hr_buf_append(&finder->starts, &finder->next, sizeof finder->next))
            return hr_no_memory(err);
    finder->next++;
    return HR_OK;
}

hr_status hr_finder_fetch(hr_finder *finder, hr_source *source, int64_t index, hr_record *record,
                          hr_error *err)
{
    finder->cursor.source = source;
    if (index < 0)
        return hr_fail(err, HR_EINVAL, "there is no record %" PRId64 ": they count from 0", index);
    if (source->count >= 0 && index >= source->count)
        return no_such_record(index, source->count, err);
    if (source->count >= 0 && source->access != HR_STREAMS)
        return hr_cursor_fetch(&finder->cursor, index, record, err);
    approach(finder, index);
    hr_status rc = HR_OK;
    while (!rc && finder->next <= index) rc = advance(finder, err);
    if (rc == HR_END) rc = no_such_record(index, finder->next, err);
    if (rc)
        rewind_to(finder, 0, 0);
    else
        *record = finder->record;
    return rc;
}

void hr_finder_free(hr_finder *finder)
{
    hr_cursor_close(&finder->cursor);
    hr_buf_free(&finder->starts);
}
