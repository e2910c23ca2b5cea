#include "parsers/image/codecs/codec.h"

#include "core/media/unread.h"
#include "parsers/files/path_advice.h"
#include "parsers/image/codecs/kinds.h"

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

enum { JPEG, PNG, WEBP };

const hr_media_kind hr_image_kinds[] = {
    [JPEG] = {"JPEG", .medium = "images", .extensions = "jpg|jpeg|jpe|jfif",
              .magic = {HR_MAGIC(0, "\xFF\xD8\xFF")}},
    [PNG] = {"PNG", .medium = "images", .extensions = "png", .magic = {HR_MAGIC(0, "\x89PNG")}},
    [WEBP] = {"WebP", .medium = "images", .extensions = "webp",
              .magic = {HR_MAGIC(0, "RIFF"), HR_MAGIC(8, "WEBP")}},
    {0},
};

/* Stray bytes may follow a JPEG's first marker, so the decoder asks less of it than detection. */
static bool starts_jpeg(hr_bytes file)
{
    return hr_starts_with(file, hr_image_kinds[JPEG].magic[0].bytes, 2);
}

static hr_status open_stored(const hr_decode_request *request, hr_image_source **source,
                             hr_bytes *exif, hr_error *err)
{
    hr_bytes file = request->file;
    if (starts_jpeg(file) && !request->mask) return hr_jpeg_open(request, source, exif, err);
    const hr_media_kind *kind = hr_media_by_magic(hr_image_kinds, file);
    if (kind == &hr_image_kinds[PNG]) return hr_png_open(request, source, exif, err);
    if (request->mask) {
        hr_error_set(err, HR_EDATA, "a mask must be a PNG");
        hr_advise_on_path(file, err);
        return HR_EDATA;
    }
    if (kind == &hr_image_kinds[WEBP]) return hr_webp_open(request, source, exif, err);
    if (!file.size) return hr_fail(err, HR_EDATA, "the image is empty");
    /* A kind with advice is a whole data set, and is not found among photos. */
    const hr_media_kind *other = hr_media_by_magic(hr_unread_kinds, file);
    if (!other) other = hr_media_of_record(hr_unread_kinds, file);
    if (other && !other->advice)
        return hr_fail(err, HR_EDATA, "not a JPEG, PNG or WebP image, but %s", other->name);
    hr_error_set(err, HR_EDATA, "not a JPEG, PNG or WebP image: it starts with %s",
                 hr_quote(file.data, HR_MIN(file.size, 12)).text);
    hr_advise_on_path(file, err);
    return HR_EDATA;
}

hr_status hr_image_open(const hr_decode_request *request, hr_image_source **source, hr_error *err)
{
    hr_bytes exif = {0};
    hr_decode_request asked = *request;
    if (request->orientation) asked.exif = true;
    hr_status status = open_stored(&asked, source, &exif, err);
    if (status) return status;
    int orientation = hr_exif_orientation(exif);
    if (request->orientation) *request->orientation = orientation;
    if (orientation != 1 && request->exif)
        *source = hr_upright_source(*source, orientation, request->kernels, request->arena);
    return *source ? HR_OK : hr_no_memory(err);
}
