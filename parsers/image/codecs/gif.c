/* The first frame of a GIF, through giflib. */
#include "parsers/image/codecs/stored.h"

#include <gif_lib.h>

typedef struct gif_file {
    GifFileType *gif;
    hr_bytes rest;
    bool ran_out;
    int transparent; /* the first frame's index for that, or NO_TRANSPARENT_COLOR */
} gif_file;

static int read_bytes(GifFileType *gif, GifByteType *out, int count)
{
    gif_file *file = gif->UserData;
    if ((size_t)count > file->rest.size) {
        /* A file may lack the empty block after its last pixel, so it gets that. */
        bool wants_end = count == 1 && !file->ran_out;
        file->ran_out = true;
        if (wants_end) *out = 0;
        return wants_end;
    }
    memcpy(out, file->rest.data, count);
    file->rest = (hr_bytes){file->rest.data + count, file->rest.size - count};
    return count;
}

static hr_status fail(const gif_file *file, int code, hr_error *err)
{
    if (file->ran_out) return hr_fail(err, HR_EDATA, "the GIF is cut off");
    if (code == D_GIF_ERR_NOT_ENOUGH_MEM) return hr_no_memory(err);
    const char *cause = GifErrorString(code);
    return hr_fail(err, HR_EDATA, "damaged GIF: %s", cause ? cause : "it holds no image");
}

/* Passes over extensions. False unless a frame comes next. */
static bool find_frame(gif_file *file)
{
    GifRecordType type;
    while (DGifGetRecordType(file->gif, &type)) {
        if (type != EXTENSION_RECORD_TYPE) return type == IMAGE_DESC_RECORD_TYPE;
        int kind;
        GifByteType *block;
        if (!DGifGetExtension(file->gif, &kind, &block)) return false;
        GraphicsControlBlock control;
        if (kind == GRAPHICS_EXT_FUNC_CODE && block &&
            DGifExtensionToGCB(block[0], block + 1, &control))
            file->transparent = control.TransparentColor;
        while (block)
            if (!DGifGetExtensionNext(file->gif, &block)) return false;
    }
    return false;
}

/* Reads up to the first frame's pixels. The caller closes the file, also after a failure. */
static hr_status open_file(gif_file *file, hr_bytes bytes, hr_error *err)
{
    *file = (gif_file){.rest = bytes, .transparent = NO_TRANSPARENT_COLOR};
    int code = 0;
    file->gif = DGifOpen(file, read_bytes, &code);
    if (!file->gif) return fail(file, code, err);
    if (!find_frame(file) || !DGifGetImageHeader(file->gif) || file->ran_out)
        return fail(file, file->gif->Error, err);
    if (file->gif->Image.Width < 1 || file->gif->Image.Height < 1)
        return hr_fail(err, HR_EDATA, "damaged GIF: its first frame has no size");
    return HR_OK;
}

static void close_file(gif_file *file)
{
    if (file->gif) DGifCloseFile(file->gif, NULL);
}

static bool read_frame(GifFileType *gif, uint8_t *canvas, size_t stride)
{
    static const struct gif_pass {
        int first, step;
    } interlaced[] = {{0, 8}, {4, 8}, {2, 4}, {1, 2}, {0}}, in_order[] = {{0, 1}, {0}};
    GifImageDesc frame = gif->Image;
    uint8_t *corner = canvas + frame.Top * stride + frame.Left;
    for (const struct gif_pass *pass = frame.Interlace ? interlaced : in_order; pass->step; pass++)
        for (int y = pass->first; y < frame.Height; y += pass->step)
            if (!DGifGetLine(gif, corner + y * stride, frame.Width)) return false;
    return true;
}

/* A frame may reach beyond the screen, which then grows. */
static hr_size canvas_size(const GifFileType *gif)
{
    return (hr_size){HR_MAX(gif->SWidth, gif->Image.Left + gif->Image.Width),
                     HR_MAX(gif->SHeight, gif->Image.Top + gif->Image.Height)};
}

static hr_status draw(gif_file *file, const hr_stored_image *image, uint8_t *canvas, hr_error *err)
{
    hr_size size = canvas_size(file->gif);
    if (size.width != image->width || size.height != image->height)
        return hr_fail(err, HR_EDATA, "the GIF changed while it was read");
    /* Frozen: around the frame is what Pillow puts there, and not the background's colour. */
    memset(canvas, HR_MAX(file->transparent, 0), (size_t)size.width * size.height);
    return read_frame(file->gif, canvas, size.width) ? HR_OK : fail(file, file->gif->Error, err);
}

static hr_status read_gif(const hr_stored_image *image, const hr_decode_request *request,
                          hr_rect window, hr_raster *raster, hr_error *err)
{
    uint8_t *canvas = hr_arena_alloc(request->arena, (size_t)image->width * image->height);
    if (!canvas) return hr_no_memory(err);
    *raster = hr_raster_at(hr_raster_of(canvas, image->width, 1, HR_UINT8), window.x, window.y);
    gif_file file;
    hr_status status = open_file(&file, request->file, err);
    if (!status) status = draw(&file, image, canvas, err);
    close_file(&file);
    return status;
}

static bool has_second_frame(gif_file *file)
{
    int code_size;
    GifByteType *block;
    if (!DGifGetCode(file->gif, &code_size, &block)) return false;
    while (block)
        if (!DGifGetCodeNext(file->gif, &block)) return false;
    return find_frame(file);
}

static void describe(gif_file *file, hr_stored_image *image)
{
    const GifFileType *gif = file->gif;
    hr_size size = canvas_size(gif);
    *image = (hr_stored_image){.width = size.width,
                               .height = size.height,
                               .bands = 1,
                               .dtype = HR_UINT8,
                               .read = read_gif};
    const ColorMapObject *map = gif->Image.ColorMap ? gif->Image.ColorMap : gif->SColorMap;
    int colors = map ? map->ColorCount : 0;
    if (colors) memcpy(image->palette, map->Colors, colors * sizeof *map->Colors);
    hr_stored_take_palette(image, colors);
    image->has_more_frames = has_second_frame(file);
}

hr_status hr_gif_describe(const hr_decode_request *request, hr_stored_image *image, hr_error *err)
{
    gif_file file;
    hr_status status = open_file(&file, request->file, err);
    if (!status) describe(&file, image);
    close_file(&file);
    return status ? status : hr_image_check_size(request, image->width, image->height, err);
}
