#include "tests/parsers/image/jpeg/windows.h"

#include "io/store/seek_file.h"
#include "tests/support/cpu_sets.h"

#include <stdlib.h>

jpeg_style draw_baseline_style(hr_rng *rng)
{
    jpeg_style style = {.quality = draw_between(rng, hr_rng_below(rng, 2) ? 1 : 90, 100)};
    style.across = draw_between(rng, 1, 2);
    style.down = draw_between(rng, 1, 2);
    style.restart_interval = hr_rng_below(rng, 3) ? 0 : draw_between(rng, 1, 40);
    style.own_tables = hr_rng_below(rng, 2);
    return style;
}

jpeg_style draw_progressive_style(hr_rng *rng)
{
    jpeg_style style = draw_baseline_style(rng);
    style.progressive = true;
    style.restart_rows = hr_rng_below(rng, 8) ? 0 : draw_between(rng, 1, 3);
    style.script = (scan_script)draw_between(rng, SCRIPT_LIBJPEG, SCRIPT_RANDOM);
    style.script_seed = hr_rng_next(rng);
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

typedef struct window_render {
    hr_arena arena;
    hr_image_kernels kernels;
    hr_render render;
} window_render;

static void start_render(window_render *out, const window_job *job, uint8_t *pixels)
{
    out->arena = (hr_arena){0};
    hr_image_kernels_init(&out->kernels, job->cpu);
    hr_view view = hr_view_whole(job->window.width, job->window.height);
    view.x.from = job->window.x;
    view.y.from = job->window.y;
    if (!hr_render_init(&out->render, &out->kernels, &view, (hr_grid){.factor = 1}, job->planes,
                        (hr_target){.data = pixels, .channels = 3}, &out->arena))
        abort();
}

hr_jpeg_result read_own(const window_job *job, uint8_t *pixels)
{
    window_render out;
    start_render(&out, job, pixels);
    hr_decode_request request = {.file = job->file,
                                 .cpu = job->cpu,
                                 .seeking = job->seeking,
                                 .id = job->id,
                                 .arena = &out.arena};
    hr_jpeg_result result = hr_own_jpeg_read(&request, job->factor, &out.render);
    hr_arena_free(&out.arena);
    return result;
}

hr_status read_libjpeg(const window_job *job, uint8_t *pixels)
{
    window_render out;
    start_render(&out, job, pixels);
    hr_status status =
        hr_libjpeg_read(job->file, false, job->factor, &out.render, &out.arena, NULL);
    hr_arena_free(&out.arena);
    return status;
}

bool read_with_wild_index(const window_job *job, hr_rng *rng)
{
    window_job wild = *job;
    wild.cpu = some_cpu_set(hr_rng_next(rng));
    hr_arena arena = {0};
    hr_seek_entry entry;
    bool indexed = hr_own_jpeg_index(job->file, wild.cpu, &arena, &entry) == HR_JPEG_OK;
    if (indexed) {
        uint64_t *points = hr_arena_alloc(&arena, entry.count * sizeof *points);
        for (size_t i = 0; i < entry.count; i++) {
            uint64_t noise = hr_rng_next(rng);
            points[i] = entry.words[i] ^ noise >> (noise % 16 ? 48 + noise % 16 : 0);
        }
        entry.words = points;
        lone_store lone;
        wild.seeking = lone_store_open(&lone);
        hr_seek_key key = {wild.id, hr_seek_hash(job->file)};
        hr_seek_store_add(wild.seeking->store, key, entry, &(int64_t){0});
        read_own(&wild, hr_arena_alloc(&arena, job_bytes(job)));
        indexed = !lone.routes[HR_JPEG_SCANNED].value;
        lone_store_close(&lone);
    }
    hr_arena_free(&arena);
    return indexed;
}
