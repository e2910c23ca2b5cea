/* Times our own JPEG decoders against the libjpeg-turbo path, on windows like those of
 * training. usage: jpeg_windows ROUNDS FACTOR FILE...   HEADRACE_CPU limits the kernels. */
#include "core/random/rng.h"
#include "io/files/file.h"
#include "parsers/image/jpeg/jpeg.h"
#include "tests/parsers/image/jpeg/lone_store.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

typedef struct sample {
    hr_buf file;
    hr_view view;
    int planes;
    double best[HR_JPEG_ROUTES];
} sample;

typedef struct bench {
    hr_decode_request request;
    hr_image_kernels kernels;
    lone_store lone;
    hr_arena arena;
    hr_buf pixels;
    int factor;
} bench;

static double cpu_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

/* As random_resized_crop draws it. */
static hr_view draw_view(int width, int height, hr_rng *rng)
{
    for (int attempt = 0; attempt < 10; attempt++) {
        double area = (0.08 + 0.92 * hr_rng_uniform(rng)) * width * height;
        double ratio = pow(4.0 / 3, 2 * hr_rng_uniform(rng) - 1);
        int across = (int)sqrt(area * ratio) + 1, down = (int)sqrt(area / ratio) + 1;
        if (across > width || down > height) continue;
        hr_view view = hr_view_whole(across, down);
        view.x.from = (int)hr_rng_below(rng, width - across + 1);
        view.y.from = (int)hr_rng_below(rng, height - down + 1);
        return view;
    }
    return hr_view_whole(width, height);
}

static bool load(bench *b, const char *path, sample *s, hr_rng *rng)
{
    hr_image_source *source;
    if (hr_read_whole(NULL, path, INT32_MAX, &s->file, NULL)) return false;
    b->request.file = (hr_bytes){s->file.data, s->file.size};
    if (hr_image_open(&b->request, &source, NULL)) return false;
    s->planes = source->planes;
    s->view =
        draw_view((source->width - 1) / b->factor + 1, (source->height - 1) / b->factor + 1, rng);
    return hr_buf_room(&b->pixels, (size_t)s->view.x.size * s->view.y.size * 3) != NULL;
}

static bool time_route(bench *b, sample *s, hr_jpeg_route route)
{
    hr_render render;
    hr_arena_reset(&b->arena);
    b->request.file = (hr_bytes){s->file.data, s->file.size};
    double start = cpu_microseconds();
    if (!hr_render_init(&render, &b->kernels, &s->view, (hr_grid){.factor = 1}, s->planes,
                        (hr_target){.data = b->pixels.data, .channels = 3}, &b->arena))
        return false;
    bool ok;
    if (route == HR_JPEG_LIBJPEG)
        ok = hr_libjpeg_read(b->request.file, false, b->factor, &render, &b->arena, NULL) == HR_OK;
    else
        ok = hr_own_jpeg_read(&b->request, b->factor, &render) == HR_JPEG_OK;
    double time = cpu_microseconds() - start;
    if (!s->best[route] || time < s->best[route]) s->best[route] = time;
    return ok;
}

static bool run(bench *b, sample *samples, int count, long rounds)
{
    static const hr_jpeg_route order[] = {HR_JPEG_LIBJPEG, HR_JPEG_SCANNED, HR_JPEG_INDEXED};
    bool ok = true;
    for (long round = 0; ok && round < rounds; round++) {
        b->request.seeking = lone_store_open(&b->lone);
        if (!b->request.seeking->store) return false;
        for (size_t r = 0; r < HR_COUNT(order); r++)
            for (int i = 0; ok && i < count; i++) ok = time_route(b, &samples[i], order[r]);
        lone_store_close(&b->lone);
    }
    return ok;
}

static void report(const bench *b, const sample *samples, int count)
{
    double mean[HR_JPEG_ROUTES] = {0};
    for (int i = 0; i < count; i++)
        for (int route = 0; route < HR_JPEG_ROUTES; route++)
            mean[route] += samples[i].best[route] / count;
    double libjpeg = mean[HR_JPEG_LIBJPEG];
    printf(
        "%s, microseconds a window: libjpeg-turbo %.0f, first %.0f (%.2fx), indexed %.1f (%.2fx)\n",
        hr_cpu_name(b->request.cpu), libjpeg, mean[HR_JPEG_SCANNED],
        libjpeg / mean[HR_JPEG_SCANNED], mean[HR_JPEG_INDEXED], libjpeg / mean[HR_JPEG_INDEXED]);
}

int main(int argc, char **argv)
{
    bench b = {.request = {.max_pixels = INT64_MAX, .arena = &b.arena},
               .factor = argc < 4 ? 0 : (int)strtol(argv[2], NULL, 10)};
    if (b.factor < 1 || 8 % b.factor || hr_cpu_select(&b.request.cpu, NULL)) {
        fputs("usage: jpeg_windows ROUNDS 1|2|4|8 FILE...\n", stderr);
        return 2;
    }
    hr_image_kernels_init(&b.kernels, b.request.cpu);
    int count = argc - 3;
    sample *samples = calloc(count, sizeof *samples);
    hr_rng rng = {1};
    bool ok = samples != NULL;
    for (int i = 0; ok && i < count; i++) ok = load(&b, argv[3 + i], &samples[i], &rng);
    ok = ok && run(&b, samples, count, strtol(argv[1], NULL, 10));
    if (ok)
        report(&b, samples, count);
    else
        fputs("jpeg_windows: every file must be a JPEG that our own decoders take\n", stderr);
    for (int i = 0; samples && i < count; i++) hr_buf_free(&samples[i].file);
    free(samples);
    hr_buf_free(&b.pixels);
    hr_arena_free(&b.arena);
    return !ok;
}
