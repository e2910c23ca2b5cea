#include "parsers/image/rasters.h"

#include "parsers/image/render/raster_render.h"

static hr_image_source describe(int width, int height, int bands, hr_dtype dtype)
{
    return (hr_image_source){
        .width = width, .height = height, .planes = bands, .max_factor = 1, .dtype = dtype};
}

typedef struct raster_source {
    hr_image_source base;
    hr_raster pixels;
} raster_source;

static hr_status read_pixels(hr_image_source *source, hr_rect window, hr_raster *raster,
                             hr_error *err)
{
    (void)err;
    *raster = hr_raster_at(((raster_source *)source)->pixels, window.x, window.y);
    return HR_OK;
}

hr_image_source *hr_raster_source(hr_raster pixels, int width, int height, hr_arena *arena)
{
    if (hr_is_plain_pixel(pixels.dtype, pixels.bands))
        return hr_pixel_source(pixels.data, width, height, pixels.bands, arena);
    raster_source *source = hr_arena_alloc(arena, sizeof *source);
    if (!source) return NULL;
    *source = (raster_source){describe(width, height, pixels.bands, pixels.dtype), pixels};
    source->base.read_raster = read_pixels;
    return &source->base;
}

hr_status hr_raster_picture_render(const hr_picture *picture, hr_target target, hr_error *err)
{
    hr_image_source *source = picture->source;
    hr_raster_render render;
    if (!hr_raster_render_init(&render, &picture->view, source->dtype, picture->arena))
        return hr_no_memory(err);
    hr_raster pixels;
    hr_status status = source->read_raster(source, render.window, &pixels, err);
    if (status) return status;
    return hr_raster_render_run(&render, pixels, target, picture->arena) ? HR_OK
                                                                         : hr_no_memory(err);
}

typedef struct transposed_source {
    hr_image_source base;
    hr_picture before;
} transposed_source;

static hr_status read_transposed(hr_image_source *source, hr_rect window, hr_raster *raster,
                                 hr_error *err)
{
    hr_picture part = ((transposed_source *)source)->before;
    hr_picture_crop(&part, (hr_rect){window.y, window.x, window.height, window.width});
    uint8_t *pixels;
    hr_status status = hr_picture_flatten(&part, &pixels, err);
    if (status) return status;
    hr_raster flat = hr_raster_of(pixels, window.height, source->planes, source->dtype);
    *raster = (hr_raster){pixels, flat.down, flat.right, flat.bands, flat.dtype};
    return HR_OK;
}

hr_status hr_raster_picture_transpose(hr_picture *picture, hr_error *err)
{
    transposed_source *source = hr_arena_alloc(picture->arena, sizeof *source);
    if (!source) return hr_no_memory(err);
    *source = (transposed_source){describe(hr_picture_height(picture), hr_picture_width(picture),
                                           picture->channels, picture->source->dtype),
                                  *picture};
    source->base.read_raster = read_transposed;
    source->before.transform = NULL;
    hr_picture_show(picture, &source->base);
    return HR_OK;
}
