#include "parsers/image/jpeg/progressive/coefficients.h"

#include "core/base/invariant.h"

static bool init_queue(hr_coefficients *self, int c, hr_arena *arena)
{
    const hr_frame *frame = self->script->frame;
    const hr_component *component = &frame->components[c];
    hr_block_queue *queue = &self->queues[c];
    queue->width = frame->columns * component->across;
    queue->row = hr_arena_alloc(arena, sizeof *queue->row * queue->width * component->down);
    if (!queue->row || !self->strips) return queue->row != NULL;
    queue->first_x = self->strips->first_column * component->across;
    queue->end_x = self->strips->end_column * component->across;
    /* A row's blocks come after fewer than a group of earlier ones. */
    int most = (queue->end_x - queue->first_x) * component->down + HR_LANES - 1;
    queue->group_count = (most - 1) / HR_LANES + 1;
    queue->group_size =
        sizeof(hr_block_group) + self->script->refinements[c] * sizeof(uint64_t[HR_LANES]);
    queue->groups = hr_arena_alloc(arena, queue->group_count * queue->group_size);
    return queue->groups != NULL;
}

bool hr_coefficients_init(hr_coefficients *self, const hr_script *script,
                          const hr_jpeg_kernels *kernels, const hr_entropy_kernels *entropy,
                          hr_strips *strips, hr_arena *arena)
{
    *self = (hr_coefficients){
        .script = script, .kernels = kernels, .entropy = entropy, .strips = strips};
    for (int c = 0; c < script->frame->component_count; c++)
        if (!init_queue(self, c, arena)) return false;
    return true;
}

static hr_block_group *group_of(const hr_block_queue *queue, int block)
{
    return (hr_block_group *)(queue->groups +
                              block / HR_LANES % queue->group_count * queue->group_size);
}

static void open_window_blocks(hr_block_queue *queue, hr_open_block *row)
{
    for (int x = queue->first_x; x < queue->end_x;) {
        hr_block_group *group = group_of(queue, queue->opened);
        int lane = queue->opened % HR_LANES, count = HR_MIN(HR_LANES - lane, queue->end_x - x);
        if (!lane) memset(group, 0, queue->group_size);
        for (int i = 0; i < count; i++) {
            row[x + i].coefficients = &group->blocks.at[0][lane + i];
            row[x + i].corrections = &group->corrections[0][lane + i];
        }
        x += count;
        queue->opened += count;
    }
}

static bool is_in_window(const hr_coefficients *self, int row)
{
    return self->strips && row >= self->strips->first_row && row < self->strips->end_row;
}

void hr_coefficients_open_row(hr_coefficients *self, int row)
{
    const hr_frame *frame = self->script->frame;
    bool in_window = is_in_window(self, row);
    for (int c = 0; c < frame->component_count; c++) {
        hr_block_queue *queue = &self->queues[c];
        int down = frame->components[c].down;
        memset(queue->row, 0, sizeof *queue->row * queue->width * down);
        for (int y = 0; in_window && y < down; y++)
            open_window_blocks(queue, queue->row + y * queue->width);
    }
    self->first_column = in_window ? self->strips->first_column : 0;
    self->end_column = in_window ? self->strips->end_column : 0;
}

/* Where in the strips the next `count` blocks go. */
static void place_blocks(const hr_coefficients *self, int c, int count, uint32_t offsets[HR_LANES])
{
    const hr_block_queue *queue = &self->queues[c];
    const hr_strips *strips = self->strips;
    const hr_plane *plane = &strips->planes[c];
    int width = queue->end_x - queue->first_x, down = self->script->frame->components[c].down;
    int x = queue->transformed % width, y = queue->transformed / width;
    for (int lane = 0; lane < count; x = 0, y++) {
        int row = strips->first_row + y / down;
        HR_INVARIANT(row < hr_strips_room(strips));
        uint32_t left = HR_IDLE_SPACE + hr_strips_offset(strips, plane, strips->first_column, row) +
                        (uint32_t)(y % down * plane->side * plane->stride);
        for (; x < width && lane < count; x++) offsets[lane++] = left + x * plane->side;
    }
}

static bool transform_group(hr_coefficients *self, int c)
{
    const hr_script *script = self->script;
    hr_block_queue *queue = &self->queues[c];
    hr_block_group *group = group_of(queue, queue->transformed);
    for (const hr_jpeg_scan *scan = script->scans; scan < script->scans + script->scan_count;
         scan++)
        if (scan->first && scan->refines && scan->members[0].component == c)
            self->entropy->correct(group, scan);
    int count = HR_MIN(queue->opened - queue->transformed, HR_LANES);
    uint32_t offsets[HR_LANES] = {0};
    place_blocks(self, c, count, offsets);
    queue->transformed += count;
    const hr_plane *plane = &self->strips->planes[c];
    hr_block_targets targets = {plane->origin - HR_IDLE_SPACE, offsets, plane->stride};
    return self->kernels->inverse_dct(&group->blocks, script->frame->components[c].quantisers,
                                      plane->side, targets);
}

bool hr_coefficients_close_row(hr_coefficients *self, int row)
{
    if (!is_in_window(self, row)) return true;
    const hr_frame *frame = self->script->frame;
    int least = row + 1 < self->strips->end_row ? HR_LANES : 1, complete_rows = INT32_MAX;
    for (int c = 0; c < frame->component_count; c++) {
        const hr_block_queue *queue = &self->queues[c];
        while (queue->opened - queue->transformed >= least)
            if (!transform_group(self, c)) return false;
        int in_row = (queue->end_x - queue->first_x) * frame->components[c].down;
        complete_rows = HR_MIN(complete_rows, queue->transformed / in_row);
    }
    hr_strips_flush(self->strips, self->strips->first_row + complete_rows);
    return true;
}
