#include "tests/parsers/image/jpeg/windows.h"
#include "tests/support/cpu_sets.h"

jpeg_style draw_baseline_style(hr_rng *rng)
{
    jpeg_style style = {.quality = draw_between(rng, hr_rng_below(rng, 2) ? 1 : 90, 100)};
    style.across = draw_between(rng, 1, 2);
    style.down = draw_between(rng, 1, 2);
    style.restart_interval = hr_rng_below(rng, 3) ? 0 : draw_between(rng, 1, 40);
    style.own_tables = hr_rng_below(rng, 2);
    return style;
}

static void draw_span(int size, int *from, int *span, hr_rng *rng)
{
    *from = hr_rng_below(rng, 4) ? (int)hr_rng_below(rng, size) : 0;
    int most = size - *from;
    switch (hr_rng_below(rng, 6)) {
    case 0: *span = 1; break;
    case 1:
    case 2: *span = most; break;
    default: *span = 1 + (int)hr_rng_below(rng, most);
    }
}

window_job draw_job(hr_bytes file, int width, int height, int planes, hr_rng *rng)
{
    int factor = hr_rng_below(rng, 2) ? 1 : 2 << hr_rng_below(rng, 3);
    window_job job = {.file = file, .planes = planes, .factor = factor};
    draw_span((width - 1) / factor + 1, &job.window.x, &job.window.width, rng);
    draw_span((height - 1) / factor + 1, &job.window.y, &job.window.height, rng);
    return job;
}

size_t job_bytes(const window_job *job)
{
    return (size_t)job->window.width * job->window.height * 3;
}

static hr_status read_window(const window_job *job, bool baseline, uint8_t *pixels)
{
    hr_arena arena = {0};
    hr_image_kernels kernels;
    hr_image_kernels_init(&kernels, job->cpu);
    hr_view view = hr_view_whole(job->window.width, job->window.height);
    view.x.from = job->window.x;
    view.y.from = job->window.y;
    hr_decode_request request = {.file = job->file,
                                 .cpu = job->cpu,
                                 .seek_store = job->store,
                                 .id = job->id,
                                 .arena = &arena};
    hr_render render;
    hr_status status = HR_ENOMEM;
    if (hr_render_init(&render, &kernels, &view, (hr_grid){.factor = 1}, job->planes,
                       (hr_target){.data = pixels, .channels = 3}, &arena))
        status = baseline ? hr_baseline_read(&request, job->factor, &render)
                          : hr_libjpeg_read(job->file, false, job->factor, &render, &arena, NULL);
    hr_arena_free(&arena);
    return status;
}

hr_status read_baseline(const window_job *job, uint8_t *pixels)
{
    return read_window(job, true, pixels);
}

hr_status read_libjpeg(const window_job *job, uint8_t *pixels)
{
    return read_window(job, false, pixels);
}

bool read_with_wild_index(const window_job *job, hr_rng *rng)
{
    window_job wild = *job;
    wild.cpu = some_cpu_set(hr_rng_next(rng));
    hr_arena arena = {0};
    uint64_t hash;
    hr_seek_index index;
    bool indexed = hr_baseline_index(job->file, wild.cpu, &arena, &hash, &index) == HR_OK;
    if (indexed) {
        hr_checkpoint *points = hr_arena_alloc(&arena, index.count * sizeof *points);
        for (size_t i = 0; i < index.count; i++) {
            uint64_t noise = hr_rng_next(rng);
            points[i] = index.points[i] ^ noise >> (noise % 16 ? 48 + noise % 16 : 0);
        }
        index.points = points;
        wild.store = hr_seek_store_create(INT64_MAX);
        hr_seek_store_add(wild.store, wild.id, hash, index);
        read_baseline(&wild, hr_arena_alloc(&arena, job_bytes(job)));
        indexed = !hr_seek_store_counted(wild.store, HR_JPEG_SCANNED);
        hr_seek_store_free(wild.store);
    }
    hr_arena_free(&arena);
    return indexed;
}
