#include "parsers/image/jpeg/baseline.h"

#include "parsers/image/jpeg/kernels.h"
#include "parsers/image/jpeg/window.h"

#include <xxhash.h>
#ifdef HR_XXH_DISPATCH
#include <xxh_x86dispatch.h> /* the same hashes, from wider vectors */
#endif

/* An index takes less than one part in so many of its JPEG. */
#define SHARE 25
/* More checkpoints than these would save hardly any work. */
#define MOST_RUNS_IN_ROW 32
#define LEAST_SPACING 2

/* The runs in a row that the file's share pays for. With 0, its index is not kept. */
static int affordable_runs(const hr_frame *frame, size_t file_size)
{
    size_t share = (file_size - 1) / SHARE;
    if (share < HR_STORE_OVERHEAD) return 0;
    size_t runs = (share - HR_STORE_OVERHEAD) / sizeof(hr_checkpoint) / frame->rows;
    return (int)HR_MIN(runs, MOST_RUNS_IN_ROW);
}

static hr_status make_index(hr_frame *frame, int runs, const hr_jpeg_kernels *kernels,
                            hr_arena *arena, hr_seek_index *index)
{
    int spacing = (frame->columns - 1) / (runs ? runs : MOST_RUNS_IN_ROW) + 1;
    spacing = HR_MAX(spacing, LEAST_SPACING);
    size_t count = hr_checkpoint_count(frame, spacing);
    hr_checkpoint *points = hr_arena_alloc(arena, count * sizeof *points);
    *index = (hr_seek_index){spacing, count, points};
    return points ? hr_frame_scan(frame, kernels, spacing, points, arena) : HR_ENOMEM;
}

static hr_status get_index(const hr_decode_request *request, hr_frame *frame,
                           const hr_jpeg_kernels *kernels, hr_seek_index *index,
                           hr_jpeg_route *route)
{
    int runs = affordable_runs(frame, request->file.size);
    hr_seek_store *store = runs ? request->seek_store : NULL;
    uint64_t hash = store ? XXH3_64bits(request->file.data, request->file.size) : 0;
    *route = HR_JPEG_INDEXED;
    size_t most_bytes = (size_t)runs * frame->rows * sizeof(hr_checkpoint);
    hr_status status =
        store ? hr_seek_store_find(store, request->id, hash, most_bytes, request->arena, index)
              : HR_END;
    if (status < 0 || (!status && index->count == hr_checkpoint_count(frame, index->spacing)))
        return status;
    *route = HR_JPEG_SCANNED;
    status = make_index(frame, runs, kernels, request->arena, index);
    if (status || !store) return status;
    return hr_seek_store_add(store, request->id, hash, *index) ? HR_OK : HR_ENOMEM;
}

hr_status hr_baseline_read(const hr_decode_request *request, int factor, hr_render *render)
{
    hr_jpeg_kernels kernels;
    hr_jpeg_kernels_init(&kernels, request->cpu);
    hr_frame *frame;
    hr_seek_index index;
    hr_jpeg_route route;
    hr_status status = hr_frame_open(request->file, &kernels, request->arena, &frame);
    if (!status) status = get_index(request, frame, &kernels, &index, &route);
    if (!status) status = hr_frame_render(frame, index, factor, &kernels, render, request->arena);
    if (request->seek_store)
        hr_seek_store_count(request->seek_store, status ? HR_JPEG_LIBJPEG : route);
    return status;
}

hr_status hr_baseline_index(hr_bytes file, hr_cpu_flags cpu, hr_arena *arena, uint64_t *hash,
                            hr_seek_index *index)
{
    hr_jpeg_kernels kernels;
    hr_jpeg_kernels_init(&kernels, cpu);
    hr_frame *frame;
    hr_status status = hr_frame_open(file, &kernels, arena, &frame);
    if (status) return status;
    int runs = affordable_runs(frame, file.size);
    if (!runs) return HR_DROP;
    *hash = XXH3_64bits(file.data, file.size);
    return make_index(frame, runs, &kernels, arena, index);
}
