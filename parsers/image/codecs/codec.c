#include "parsers/image/codecs/codec.h"

#include "core/media/unread.h"
#include "parsers/files/path_advice.h"
#include "parsers/image/codecs/header.h"
#include "parsers/image/codecs/kinds.h"
#include "parsers/image/codecs/stored.h"

#include <inttypes.h>

#define FORMATS "JPEG, PNG, WebP, TIFF, GIF or BMP"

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

enum { JPEG, PNG, WEBP, GIF, BMP, TIFF };

/* Frozen: the first release told the files of the last three only by their names. */
#define BY_NAME .medium = "images", .has_weak_magic = true

const hr_media_kind hr_image_kinds[] = {
    [JPEG] = {"JPEG", .medium = "images", .extensions = "jpg|jpeg|jpe|jfif",
              .magic = {HR_MAGIC(0, "\xFF\xD8\xFF")}},
    [PNG] = {"PNG", .medium = "images", .extensions = "png", .magic = {HR_MAGIC(0, "\x89PNG")}},
    [WEBP] = {"WebP", .medium = "images", .extensions = "webp",
              .magic = {HR_MAGIC(0, "RIFF"), HR_MAGIC(8, "WEBP")}},
    [GIF] = {"GIF", BY_NAME, .extensions = "gif", .magic = {HR_MAGIC(0, "GIF8")}},
    [BMP] = {"BMP", BY_NAME, .extensions = "bmp",
             .magic = {HR_MAGIC(0, "BM"), HR_MAGIC(6, "\0\0\0\0")}},
    [TIFF] = {"TIFF", BY_NAME, .extensions = "tif|tiff", .magic = {HR_MAGIC(0, "II*\0")}},
    {"TIFF", BY_NAME, .magic = {HR_MAGIC(0, "MM\0*")}},
    {"BigTIFF", BY_NAME, .magic = {HR_MAGIC(0, "II+\0")}},
    {"BigTIFF", BY_NAME, .magic = {HR_MAGIC(0, "MM\0+")}},
    {0},
};

typedef struct image_codec {
    hr_describe_fn *describe;
    /* Optional: the fast way to a file's RGB or grey bytes. The first release had only these. */
    hr_status (*open)(const hr_decode_request *request, hr_image_source **source, hr_bytes *exif,
                      hr_error *err);
    bool is_lossy; /* so it holds no masks */
} image_codec;

static const image_codec codecs[] = {
    [JPEG] = {hr_jpeg_describe, hr_jpeg_open, .is_lossy = true},
    [PNG] = {hr_png_describe, hr_png_open},
    [WEBP] = {hr_webp_describe, hr_webp_open, .is_lossy = true},
    [GIF] = {hr_gif_describe},
    [BMP] = {hr_bmp_describe},
    [TIFF] = {hr_tiff_describe},
};

/* The decoders ask less than detection: stray bytes may follow a JPEG's first marker, and some
 * writers use the reserved bytes of a BMP. */
static const image_codec *codec_of(hr_bytes file)
{
    if (hr_starts_with(file, hr_image_kinds[JPEG].magic[0].bytes, 2)) return &codecs[JPEG];
    if (hr_starts_with(file, "BM", 2)) return hr_starts_bmp(file) ? &codecs[BMP] : NULL;
    const hr_media_kind *kind = hr_media_by_magic(hr_image_kinds, file);
    return kind ? &codecs[HR_MIN(kind - hr_image_kinds, TIFF)] : NULL;
}

static hr_status refuse(const hr_decode_request *request, hr_error *err)
{
    hr_bytes file = request->file;
    if (request->mask) {
        hr_error_set(err, HR_EDATA, "a mask must be a PNG, TIFF, GIF or BMP");
        hr_advise_on_path(file, err);
        return HR_EDATA;
    }
    if (!file.size) return hr_fail(err, HR_EDATA, "the image is empty");
    /* A kind with advice is a whole data set, and is not found among photos. */
    const hr_media_kind *other = hr_media_by_magic(hr_unread_kinds, file);
    if (!other) other = hr_media_of_record(hr_unread_kinds, file);
    if (other && !other->advice)
        return hr_fail(err, HR_EDATA, "not a " FORMATS " image, but %s", other->name);
    hr_error_set(err, HR_EDATA, "not a " FORMATS " image: it starts with %s",
                 hr_quote(file.data, HR_MIN(file.size, 12)).text);
    hr_advise_on_path(file, err);
    return HR_EDATA;
}

static hr_status find_codec(const hr_decode_request *request, const image_codec **codec,
                            hr_error *err)
{
    *codec = codec_of(request->file);
    if (!*codec || (request->mask && (*codec)->is_lossy)) return refuse(request, err);
    if (request->as_first_release && !(*codec)->open)
        return hr_fail(err, HR_EDATA,
                       "the first release read no %s; leave compat_level out to read it",
                       hr_image_kinds[*codec - codecs].name);
    return HR_OK;
}

hr_status hr_image_describe(const hr_decode_request *request, hr_stored_image *image, hr_error *err)
{
    const image_codec *codec;
    hr_status status = find_codec(request, &codec, err);
    return status ? status : codec->describe(request, image, err);
}

static hr_status open_plain(const image_codec *codec, const hr_decode_request *request,
                            hr_image_source **source, hr_error *err)
{
    hr_bytes exif = {0};
    hr_decode_request asked = *request;
    if (request->orientation) asked.exif = true;
    hr_status status = codec->open(&asked, source, &exif, err);
    if (status) return status;
    int orientation = hr_exif_orientation(exif);
    if (request->orientation) *request->orientation = orientation;
    if (orientation != 1 && request->exif)
        *source = hr_upright_source(*source, orientation, request->kernels, request->arena);
    return *source ? HR_OK : hr_no_memory(err);
}

/* Whether a codec's open() gives what the request wants of this image. */
static bool open_suffices(const hr_stored_image *image, const hr_decode_request *request)
{
    if (request->mask) return image->dtype == HR_UINT8 && image->bands == 1;
    if (request->kept_channels && (image->has_alpha || image->dtype != HR_UINT8)) return false;
    return !request->kept_dtype || image->dtype == HR_UINT8;
}

hr_status hr_image_open(const hr_decode_request *request, hr_image_source **source, hr_error *err)
{
    const image_codec *codec;
    hr_status status = find_codec(request, &codec, err);
    if (status) return status;
    /* Of most photos nothing is lost or kept, so their headers are read only once. */
    bool needs_header = request->kept_dtype || request->kept_channels || !codec->open ||
                        (!request->as_first_release && codec == &codecs[PNG]);
    if (!needs_header) return open_plain(codec, request, source, err);

    hr_stored_image image = {0};
    hr_decode_request asked = *request;
    if (request->orientation) asked.exif = true;
    status = codec->describe(&asked, &image, err);
    if (!status) status = hr_stored_check(&image, request, err);
    if (status) return status;
    if (codec->open && open_suffices(&image, request))
        return open_plain(codec, request, source, err);
    if (request->orientation) *request->orientation = hr_exif_orientation(image.exif);
    if (!request->exif) image.exif = (hr_bytes){0};
    *source = hr_stored_source(&image, request);
    return *source ? HR_OK : hr_no_memory(err);
}

hr_status hr_image_read_header(hr_bytes file, bool exif, hr_arena *scratch, hr_image_header *header,
                               hr_error *err)
{
    hr_decode_request request = {
        .file = file, .max_pixels = INT64_MAX, .exif = exif, .arena = scratch};
    hr_stored_image image = {0};
    hr_status status = hr_image_describe(&request, &image, err);
    if (status) return status;
    bool transposed = hr_orientation_of(hr_stored_orientation(&image)).transposed;
    *header = (hr_image_header){.width = transposed ? image.height : image.width,
                                .height = transposed ? image.width : image.height,
                                .bands = hr_stored_channels(&image, false),
                                .dtype = image.dtype};
    return HR_OK;
}
