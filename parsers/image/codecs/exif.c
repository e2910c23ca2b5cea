/* Turning images upright, as their EXIF orientation says. */
#include "parsers/image/codecs/codec.h"
#include "parsers/image/codecs/orientation.h"

enum { ORIENTATION_TAG = 0x0112, TYPE_SHORT = 3, TYPE_LONG = 4, ENTRY_BYTES = 12 };

static uint32_t load(const uint8_t *at, int bytes, bool big_endian)
{
    if (bytes == 2) return big_endian ? hr_load_be16(at) : hr_load_le16(at);
    return big_endian ? hr_load_be32(at) : hr_load_le32(at);
}

int hr_exif_orientation(hr_bytes tiff)
{
    if (hr_starts_with(tiff, "Exif\0", 6)) tiff = (hr_bytes){tiff.data + 6, tiff.size - 6};
    bool big = hr_starts_with(tiff, "MM", 2);
    if (tiff.size < 8 || !(big || hr_starts_with(tiff, "II", 2))) return 1;
    size_t at = load(tiff.data + 4, 4, big);
    if (at > tiff.size - 2) return 1;
    uint32_t entries = load(tiff.data + at, 2, big);
    for (at += 2; entries-- && at + ENTRY_BYTES <= tiff.size; at += ENTRY_BYTES) {
        const uint8_t *entry = tiff.data + at;
        uint32_t type = load(entry + 2, 2, big);
        if (load(entry, 2, big) != ORIENTATION_TAG || (type != TYPE_SHORT && type != TYPE_LONG))
            continue;
        uint32_t value = load(entry + 8, type == TYPE_SHORT ? 2 : 4, big);
        return value >= 1 && value <= 8 ? (int)value : 1;
    }
    return 1;
}

typedef struct upright_source {
    hr_image_source base;
    hr_image_source *stored;
    const hr_image_kernels *kernels;
    hr_arena *arena;
} upright_source;

static hr_status read_stored(const upright_source *source, int factor, hr_rect window,
                             uint8_t *pixels, hr_error *err)
{
    int planes = source->base.planes;
    hr_view view = hr_view_whole(window.width, window.height);
    view.x.from = window.x;
    view.y.from = window.y;
    hr_render copy;
    if (!pixels || !hr_render_init(&copy, source->kernels, &view, (hr_grid){.factor = 1}, planes,
                                   (hr_target){.data = pixels, .channels = planes}, source->arena))
        return hr_no_memory(err);
    return source->stored->read(source->stored, factor, &copy, err);
}

static hr_status read_upright(hr_image_source *base, int factor, hr_render *render, hr_error *err)
{
    const upright_source *source = (upright_source *)base;
    hr_orientation turn = {base->transposed, base->x_from_end, base->y_from_end};
    hr_size size = {hr_ceil_div(base->width, factor), hr_ceil_div(base->height, factor)};
    hr_rect upright = render->window, stored = hr_stored_window(turn, size, upright);
    int planes = base->planes;
    uint8_t *pixels = hr_arena_alloc(source->arena, (size_t)stored.width * stored.height * planes);
    hr_status status = read_stored(source, factor, stored, pixels, err);
    if (status) return status;

    hr_raster turned = hr_upright_raster(turn, hr_raster_of(pixels, stored.width, planes, HR_UINT8),
                                         (hr_size){upright.width, upright.height});
    for (int y = 0; y < upright.height; y++) {
        for (int c = 0; c < planes; c++) {
            uint8_t *out = hr_render_row(render) + c * render->pitch;
            for (int x = 0; x < upright.width; x++) out[x] = hr_raster_at(turned, x, y).data[c];
        }
        hr_render_commit(render);
    }
    return HR_OK;
}

hr_image_source *hr_upright_source(hr_image_source *stored, int orientation,
                                   const hr_image_kernels *kernels, hr_arena *arena)
{
    upright_source *source = hr_arena_alloc(arena, sizeof *source);
    if (!source) return NULL;
    *source = (upright_source){*stored, stored, kernels, arena};
    hr_image_source *base = &source->base;
    hr_orientation turn = hr_orientation_of(orientation);
    base->transposed = turn.transposed;
    if (base->transposed) {
        base->width = stored->height;
        base->height = stored->width;
    }
    base->x_from_end = turn.x_from_end;
    base->y_from_end = turn.y_from_end;
    base->read = read_upright;
    return base;
}
