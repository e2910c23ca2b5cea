#include "parsers/image/jpeg/baseline.h"

#include "io/store/seek_file.h"
#include "parsers/image/jpeg/bookkeeping.h"
#include "parsers/image/jpeg/kernels.h"
#include "parsers/image/jpeg/window.h"

/* Frozen: these three decide an index's spacing, and so the bytes of stored files. */
/* An index takes less than one part in so many of its JPEG. */
#define SHARE 25
/* More checkpoints than these would save hardly any work. */
#define MOST_RUNS_IN_ROW 32
#define LEAST_SPACING 2

/* The runs in a row that the file's share pays for. With 0, its index is not kept. */
static int affordable_runs(const hr_frame *frame, size_t file_size)
{
    size_t share = (file_size - 1) / SHARE;
    if (share < HR_SEEK_OVERHEAD) return 0;
    size_t runs = (share - HR_SEEK_OVERHEAD) / sizeof(hr_checkpoint) / frame->rows;
    return (int)HR_MIN(runs, MOST_RUNS_IN_ROW);
}

/* In a store, the spacing is an entry's parameter, and the checkpoints are its words. */
static hr_seek_entry to_entry(hr_jpeg_index index)
{
    return (hr_seek_entry){(uint32_t)index.spacing, (uint32_t)index.count, index.points};
}

/* False unless the entry has as many checkpoints as its spacing gives this frame. */
static bool from_entry(hr_seek_entry entry, const hr_frame *frame, hr_jpeg_index *index)
{
    if (!entry.parameter || entry.parameter > UINT16_MAX) return false;
    *index = (hr_jpeg_index){(int)entry.parameter, entry.count, entry.words};
    return index->count == hr_checkpoint_count(frame, index->spacing);
}

static hr_jpeg_result make_index(hr_frame *frame, int runs, const hr_jpeg_kernels *kernels,
                                 hr_arena *arena, hr_jpeg_index *index)
{
    int spacing = (frame->columns - 1) / (runs ? runs : MOST_RUNS_IN_ROW) + 1;
    spacing = HR_MAX(spacing, LEAST_SPACING);
    size_t count = hr_checkpoint_count(frame, spacing);
    hr_checkpoint *points = hr_arena_alloc(arena, count * sizeof *points);
    *index = (hr_jpeg_index){spacing, count, points};
    return points ? hr_frame_scan(frame, kernels, spacing, points, arena) : HR_JPEG_NO_MEMORY;
}

static hr_jpeg_result get_index(const hr_decode_request *request, hr_frame *frame,
                                const hr_jpeg_kernels *kernels, hr_jpeg_index *index,
                                hr_jpeg_route *route)
{
    const hr_jpeg_seeking *seeking = request->seeking;
    int runs = affordable_runs(frame, request->file.size);
    if (!runs || !seeking || !seeking->store)
        return make_index(frame, runs, kernels, request->arena, index);

    hr_seek_key key = {request->id, hr_seek_hash(request->file)};
    hr_seek_entry entry;
    if (!hr_seek_store_find(seeking->store, key, (size_t)runs * frame->rows, request->arena,
                            &entry))
        return HR_JPEG_NO_MEMORY;
    if (from_entry(entry, frame, index)) {
        *route = HR_JPEG_INDEXED;
        return HR_JPEG_OK;
    }

    hr_jpeg_result result = make_index(frame, runs, kernels, request->arena, index);
    return result ? result : hr_jpeg_keep_index(seeking, key, to_entry(*index));
}

hr_jpeg_result hr_baseline_read(const hr_decode_request *request, int factor, hr_render *render)
{
    hr_jpeg_kernels kernels;
    hr_jpeg_kernels_init(&kernels, request->cpu);
    hr_frame *frame;
    hr_jpeg_index index;
    hr_jpeg_route route = HR_JPEG_SCANNED;
    hr_jpeg_result result = hr_frame_open(request->file, &kernels, request->arena, &frame);
    if (!result) result = get_index(request, frame, &kernels, &index, &route);
    if (!result) result = hr_frame_render(frame, index, factor, &kernels, render, request->arena);
    hr_jpeg_count_route(request->seeking, result, route);
    return result;
}

hr_jpeg_result hr_baseline_index(hr_bytes file, hr_cpu_flags cpu, hr_arena *arena,
                                 hr_seek_entry *entry)
{
    hr_jpeg_kernels kernels;
    hr_jpeg_kernels_init(&kernels, cpu);
    hr_frame *frame;
    hr_jpeg_result result = hr_frame_open(file, &kernels, arena, &frame);
    if (result) return result;
    int runs = affordable_runs(frame, file.size);
    if (!runs) return HR_JPEG_DECLINED;
    hr_jpeg_index index;
    result = make_index(frame, runs, &kernels, arena, &index);
    *entry = to_entry(index);
    return result;
}
