#include "parsers/image/codecs/codec.h"

#include <inttypes.h>

hr_status hr_image_check_size(const hr_decode_request *request, int64_t width, int64_t height,
                              hr_error *err)
{
    if (HR_MAX(width, height) > HR_MAX_SIDE)
        return hr_fail(err, HR_EDATA,
                       "the image is %" PRId64 " x %" PRId64
                       ", but a side may be %d pixels at most",
                       width, height, HR_MAX_SIDE);
    if (width * height > request->max_pixels)
        return hr_fail(err, HR_EDATA,
                       "the image is %" PRId64 " x %" PRId64
                       " pixels, which is more than max_pixels (%" PRId64 ")",
                       width, height, request->max_pixels);
    return HR_OK;
}

static bool has_at(hr_bytes file, size_t offset, const char *magic)
{
    size_t size = strlen(magic);
    return file.size >= offset + size && memcmp(file.data + offset, magic, size) == 0;
}

/* What is found among photos, for the message. */
static const char *other_format(hr_bytes file)
{
    static const struct {
        size_t offset;
        const char *magic, *name;
    } formats[] = {
        {0, "GIF8", "GIF"},       {0, "BM", "BMP"},         {0, "II*", "TIFF"},
        {4, "ftypavif", "AVIF"},  {4, "ftyphei", "HEIC"},   {4, "jP  ", "JPEG 2000"},
        {0, "<!DOCTYPE", "HTML"}, {0, "<!doctype", "HTML"}, {0, "<html", "HTML"},
    };
    for (size_t i = 0; i < HR_COUNT(formats); i++)
        if (has_at(file, formats[i].offset, formats[i].magic)) return formats[i].name;
    return NULL;
}

static hr_status open_stored(const hr_decode_request *request, hr_image_source **source,
                             hr_bytes *exif, hr_error *err)
{
    hr_bytes file = request->file;
    if (request->mask && !has_at(file, 0, "\x89PNG"))
        return hr_fail(err, HR_EDATA, "a mask must be a PNG");
    if (has_at(file, 0, "\xFF\xD8")) return hr_jpeg_open(request, source, exif, err);
    if (has_at(file, 0, "\x89PNG")) return hr_png_open(request, source, exif, err);
    if (has_at(file, 0, "RIFF") && has_at(file, 8, "WEBP"))
        return hr_webp_open(request, source, exif, err);
    if (!file.size) return hr_fail(err, HR_EDATA, "the image is empty");
    const char *format = other_format(file);
    if (format) return hr_fail(err, HR_EDATA, "not a JPEG, PNG or WebP image, but %s", format);
    return hr_fail(err, HR_EDATA, "not a JPEG, PNG or WebP image: it starts with %s",
                   hr_quote(file.data, HR_MIN(file.size, 12)).text);
}

hr_status hr_image_open(const hr_decode_request *request, hr_image_source **source, hr_error *err)
{
    hr_bytes exif = {0};
    hr_status status = open_stored(request, source, &exif, err);
    if (status) return status;
    int orientation = hr_exif_orientation(exif);
    if (orientation != 1)
        *source = hr_upright_source(*source, orientation, request->kernels, request->arena);
    return *source ? HR_OK : hr_no_memory(err);
}
