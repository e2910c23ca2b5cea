/* Each lane decodes one run of MCUs after another, taken in the order of the rows. */
#include "parsers/image/jpeg/window.h"

#include "parsers/image/jpeg/strips.h"

typedef struct decoder {
    hr_blocks blocks;
    hr_lanes lanes;
    /* By lane. Luma has its own offsets, and both planes of chroma share theirs. */
    uint32_t offsets[2][HR_LANES];
    int32_t rows[HR_LANES], left_in_run[HR_LANES], left_in_interval[HR_LANES];

    const hr_frame *frame;
    const hr_jpeg_kernels *kernels;
    hr_jpeg_index index;
    hr_strips strips;
    int row, run; /* the next to be taken */
    int first_run, runs_in_row;
} decoder;

#define FOUR_BITS(n) 1u << (n), 2u << (n), 4u << (n), 8u << (n)
static const uint32_t lane_bits[HR_LANES] = {FOUR_BITS(0),  FOUR_BITS(4),  FOUR_BITS(8),
                                             FOUR_BITS(12), FOUR_BITS(16), FOUR_BITS(20),
                                             FOUR_BITS(24), FOUR_BITS(28)};

static void start_run(decoder *d, int lane)
{
    const hr_frame *frame = d->frame;
    int column = d->run * d->index.spacing;
    hr_checkpoint point = d->index.points[(size_t)d->row * d->runs_in_row + d->run];
    d->lanes.busy |= 1u << lane;
    d->lanes.positions[lane] = hr_checkpoint_position(point);
    for (int c = 0; c < 3; c++) d->lanes.dc[c][lane] = hr_checkpoint_dc(point, c);
    for (int p = 0; p < 2; p++)
        d->offsets[p][lane] =
            HR_IDLE_SPACE + hr_strips_offset(&d->strips, &d->strips.planes[p], column, d->row);
    d->rows[lane] = d->row;
    d->left_in_run[lane] = HR_MIN(d->index.spacing, d->strips.end_column - column);
    if (frame->restart_interval)
        d->left_in_interval[lane] =
            frame->restart_interval - (d->row * frame->columns + column) % frame->restart_interval;
    d->run++;
    if (column + d->index.spacing >= d->strips.end_column) {
        d->run = d->first_run;
        d->row++;
    }
}

static void make_idle(decoder *d, int lane)
{
    for (int c = 0; c < 3; c++) d->lanes.dc[c][lane] = 0;
    d->offsets[0][lane] = d->offsets[1][lane] = 0;
    d->rows[lane] = INT32_MAX;
    d->left_in_run[lane] = 1;
}

static void give_runs(decoder *d)
{
    int end_row = HR_MIN(d->strips.end_row, hr_strips_room(&d->strips));
    for (uint32_t idle = ~d->lanes.busy; idle; idle &= idle - 1) {
        if (d->row < end_row)
            start_run(d, __builtin_ctz(idle));
        else
            make_idle(d, __builtin_ctz(idle));
    }
}

static bool decode_mcus(decoder *d)
{
    uint32_t end = d->frame->coded_bits;
    for (int lane = 0; lane < HR_LANES; lane++)
        d->lanes.positions[lane] = HR_MIN(d->lanes.positions[lane], end);
    for (int c = 0; c < d->frame->component_count; c++) {
        const hr_component *component = &d->frame->components[c];
        const hr_plane *plane = &d->strips.planes[c];
        for (int y = 0; y < component->down; y++) {
            for (int x = 0; x < component->across; x++) {
                uint8_t *base =
                    plane->origin - HR_IDLE_SPACE + (y * plane->stride + x) * plane->side;
                hr_block_targets targets = {base, d->offsets[c > 0], plane->stride};
                d->kernels->decode(&d->lanes, component, d->lanes.dc[c], &d->blocks);
                if (!d->kernels->inverse_dct(&d->blocks, component->quantisers, plane->side,
                                             targets))
                    return false;
            }
        }
    }
    return true;
}

static void pass_restarts(decoder *d)
{
    for (uint32_t busy = d->lanes.busy; busy; busy &= busy - 1) {
        int lane = __builtin_ctz(busy);
        if (--d->left_in_interval[lane]) continue;
        d->left_in_interval[lane] = d->frame->restart_interval;
        d->lanes.positions[lane] = (d->lanes.positions[lane] + 7) & ~7u;
        for (int c = 0; c < 3; c++) d->lanes.dc[c][lane] = 0;
    }
}

/* Moves all lanes to their next MCUs. Returns the first row that is not complete. */
static int advance_lanes(decoder *d)
{
    if (d->frame->restart_interval) pass_restarts(d);
    int first_row = d->row;
    uint32_t luma = d->strips.planes[0].mcu_width, chroma = d->strips.planes[1].mcu_width, busy = 0;
    /* In masks, so that it is vectorised. */
    for (int lane = 0; lane < HR_LANES; lane++) {
        d->offsets[0][lane] += luma;
        d->offsets[1][lane] += chroma;
        int32_t ended = -(--d->left_in_run[lane] == 0), row = d->rows[lane] | (ended & INT32_MAX);
        busy |= ~ended & lane_bits[lane];
        first_row = HR_MIN(first_row, row);
    }
    d->lanes.busy = busy;
    return first_row;
}

hr_jpeg_result hr_frame_render(hr_frame *frame, hr_jpeg_index index, int factor,
                               const hr_jpeg_kernels *kernels, hr_render *render, hr_arena *arena)
{
    decoder *d = hr_arena_alloc(arena, sizeof *d);
    if (!d || !hr_strips_init(&d->strips, frame, factor, index.spacing, kernels, render, arena))
        return HR_JPEG_NO_MEMORY;
    d->lanes = (hr_lanes){.coded = frame->coded};
    d->frame = frame;
    d->kernels = kernels;
    d->index = index;
    d->row = d->strips.first_row;
    d->run = d->first_run = d->strips.first_column / index.spacing;
    d->runs_in_row = hr_runs_in_row(frame, index.spacing);
    for (int t = 0; t < frame->table_count; t++) kernels->prepare(&frame->tables[t]);
    while (d->lanes.busy || d->row < d->strips.end_row) {
        give_runs(d);
        if (!decode_mcus(d)) return HR_JPEG_DECLINED;
        hr_strips_flush(&d->strips, advance_lanes(d));
    }
    return HR_JPEG_OK;
}
