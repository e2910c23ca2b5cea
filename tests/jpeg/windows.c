#include "tests/jpeg/windows.h"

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
