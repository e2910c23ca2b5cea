#include "tests/parsers/image/codecs/windows.h"

#include "tests/support/cpu_sets.h"

#include <stdio.h>
#include <stdlib.h>

static hr_status read_window(hr_image_source *source, const hr_decode_request *request,
                             hr_rect window, decoding *out)
{
    if (!window.width) window = (hr_rect){0, 0, source->width, source->height};
    out->image = (photo){window.width, window.height, 3, NULL};
    out->image.pixels = malloc(photo_bytes(out->image).size);
    hr_view view = hr_view_whole(window.width, window.height);
    view.x.from = window.x;
    view.y.from = window.y;
    hr_render render;
    if (!hr_render_init(&render, request->kernels, &view, (hr_grid){.factor = 1}, source->planes,
                        (hr_target){.data = out->image.pixels, .channels = 3}, request->arena))
        return HR_ENOMEM;
    return source->read(source, 1, &render, &out->error);
}

decoding decode_window(open_fn *open, hr_decode_request request, hr_rect window)
{
    hr_arena arena = {0};
    hr_image_kernels kernels;
    hr_image_kernels_init(&kernels, request.cpu);
    request.arena = &arena;
    request.kernels = &kernels;
    decoding out = {0};
    hr_image_source *source;
    out.status = open(&request, &source, &out.exif, &out.error);
    if (!out.status) out.status = read_window(source, &request, window, &out);
    hr_arena_free(&arena);
    return out;
}

static void draw_span(int size, int *from, int *span, hr_rng *rng)
{
    *from = hr_rng_below(rng, 4) ? draw_between(rng, 0, size - 1) : 0;
    int most = size - *from, kind = draw_between(rng, 0, 5);
    *span = kind == 0 ? 1 : kind == 1 ? most : draw_between(rng, 1, most);
}

hr_rect draw_window(int width, int height, hr_rng *rng)
{
    hr_rect window;
    draw_span(width, &window.x, &window.width, rng);
    draw_span(height, &window.y, &window.height, rng);
    return window;
}

hr_seek_store *lone_verdicts_open(lone_verdicts *lone)
{
    lone->room = INT64_MAX;
    lone->store = hr_seek_store_create(&hr_image_verdict_kind, &lone->room);
    return lone->store;
}

bool lone_verdicts_close(lone_verdicts *lone)
{
    hr_seek_store_free(lone->store);
    return lone->room < INT64_MAX;
}

static const char *difference(const decoding *part, hr_rect window, const decoding *whole)
{
    if (part->status != whole->status) return "the verdicts differ";
    if (part->status)
        return strcmp(part->error.message, whole->error.message) != 0 ? "the errors differ" : NULL;
    if (part->exif.size != whole->exif.size) return "the EXIF differs";
    size_t line = (size_t)window.width * 3, stride = (size_t)whole->image.width * 3;
    const uint8_t *wanted = whole->image.pixels + window.y * stride + (size_t)window.x * 3;
    for (int y = 0; y < window.height; y++)
        if (memcmp(part->image.pixels + y * line, wanted + y * stride, line) != 0)
            return "the pixels differ";
    return NULL;
}

const char *compare_windows(open_fn *open, hr_decode_request request, const decoding *whole,
                            hr_rng *rng, bool *was_kept)
{
    static char report[200];
    for (request.cpu = HR_CPU_C; request.cpu <= hr_cpu_supported();
         request.cpu = next_cpu_set(request.cpu)) {
        lone_verdicts lone;
        request.verdicts = lone_verdicts_open(&lone);
        const char *what = NULL;
        for (int epoch = 0; !what && epoch < 2; epoch++) {
            /* A file may fail before its size is known. */
            hr_rect w =
                draw_window(HR_MAX(whole->image.width, 1), HR_MAX(whole->image.height, 1), rng);
            decoding part = decode_window(open, request, w);
            what = difference(&part, w, whole);
            free(part.image.pixels);
            if (what)
                snprintf(report, sizeof report, "%s on %s in epoch %d, for %d x %d at (%d, %d)",
                         what, hr_cpu_name(request.cpu), epoch, w.width, w.height, w.x, w.y);
        }
        *was_kept = lone_verdicts_close(&lone);
        if (what) return report;
    }
    return NULL;
}
