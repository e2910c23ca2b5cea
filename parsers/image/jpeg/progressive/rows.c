#include "parsers/image/jpeg/progressive/rows.h"

#include "parsers/image/jpeg/progressive/coefficients.h"

typedef struct decoder {
    hr_rows_job job;
    hr_entropy_kernels entropy;
    hr_entropy_tables tables;
    hr_strips strips;
    hr_coefficients coefficients;
    hr_scan_state states[HR_MOST_SCANS];
} decoder;

/* False unless only the bits that fill a byte are left over. */
static bool finish_interval(const hr_jpeg_scan *scan, int interval, hr_scan_state *state)
{
    uint32_t end = scan->interval_ends[interval];
    bool clean = !state->ended && ((state->position + 7) & ~7u) == end;
    *state = (hr_scan_state){.position = end};
    return clean;
}

static hr_unit_span span_at(const decoder *d, const hr_jpeg_scan *scan, int x, int y)
{
    hr_unit_span span = {.scan = scan, .tables = &d->tables};
    for (int m = 0; m < scan->member_count; m++) {
        const hr_scan_member *member = &scan->members[m];
        const hr_block_queue *queue = &d->coefficients.queues[member->component];
        span.blocks[m] = queue->row + (y % scan->down + member->y) * queue->width +
                         x * member->unit_width + member->x;
    }
    return span;
}

/* Decodes the units of row `y` from `x` to `end`, which lie on one side of the window's edges. */
static bool decode_units(decoder *d, int s, int y, int x, int end, bool in_window)
{
    const hr_jpeg_scan *scan = &d->job.script->scans[s];
    while (x < end) {
        int unit = y * scan->columns + x, interval = unit / scan->interval;
        int left = HR_MIN((interval + 1) * scan->interval, scan->columns * scan->rows) - unit;
        hr_unit_span span = span_at(d, scan, x, y);
        span.count = HR_MIN(left, end - x);
        span.in_window = in_window;
        if (!d->entropy.decode(&span, &d->states[s])) return false;
        if (span.count == left && !finish_interval(scan, interval, &d->states[s])) return false;
        x += span.count;
    }
    return true;
}

/* Decodes what the scan's row `y` has of these columns of MCUs. */
static bool decode_columns(decoder *d, int s, int y, int first_column, int end_column)
{
    const hr_jpeg_scan *scan = &d->job.script->scans[s];
    int first = first_column * scan->across, end = HR_MIN(end_column * scan->across, scan->columns);
    int left = HR_MIN(HR_MAX(d->coefficients.first_column * scan->across, first), end);
    int right = HR_MIN(HR_MAX(d->coefficients.end_column * scan->across, left), end);
    return decode_units(d, s, y, first, left, false) && decode_units(d, s, y, left, right, true) &&
           decode_units(d, s, y, right, end, false);
}

static bool decode_scan_row(decoder *d, int s, int y)
{
    const hr_rows_job *job = &d->job;
    if (!job->known && !job->made) return decode_columns(d, s, y, 0, job->script->frame->columns);
    int spacing = job->layout->spacing;
    if (job->known) {
        int run = d->strips.first_column / spacing;
        d->states[s] = hr_checkpoint_get(job->layout, job->known, (hr_checkpoint_place){s, y, run});
        return decode_columns(d, s, y, run * spacing, d->strips.end_column);
    }
    for (int run = 0; run < job->layout->runs; run++) {
        hr_checkpoint_put(job->layout, job->made, (hr_checkpoint_place){s, y, run}, &d->states[s]);
        if (!decode_columns(d, s, y, run * spacing, (run + 1) * spacing)) return false;
    }
    return true;
}

static bool decode_row(decoder *d, int row)
{
    const hr_script *script = d->job.script;
    hr_coefficients_open_row(&d->coefficients, row);
    for (int s = 0; s < script->scan_count; s++) {
        const hr_jpeg_scan *scan = &script->scans[s];
        for (int y = row * scan->down; y < HR_MIN((row + 1) * scan->down, scan->rows); y++)
            if (!decode_scan_row(d, s, y)) return false;
    }
    return hr_coefficients_close_row(&d->coefficients, row);
}

hr_jpeg_result hr_decode_rows(const hr_rows_job *job, hr_arena *arena)
{
    const hr_frame *frame = job->script->frame;
    decoder *d = hr_arena_calloc(arena, 1, sizeof *d);
    if (!d) return HR_JPEG_NO_MEMORY;
    d->job = *job;
    hr_entropy_kernels_init(&d->entropy, job->kernels->cpu);
    hr_entropy_tables_init(&d->tables);
    hr_strips *strips = job->render ? &d->strips : NULL;
    if ((strips &&
         !hr_strips_init(strips, frame, job->factor, 1, job->kernels, job->render, arena)) ||
        !hr_coefficients_init(&d->coefficients, job->script, job->kernels, &d->entropy, strips,
                              arena))
        return HR_JPEG_NO_MEMORY;
    int end_row = job->known ? d->strips.end_row : frame->rows;
    for (int row = job->known ? d->strips.first_row : 0; row < end_row; row++)
        if (!decode_row(d, row)) return HR_JPEG_DECLINED;
    return HR_JPEG_OK;
}
