/* What the tags of a TIFF's first page say. */
#include "parsers/image/tiff/chunks.h"

#include <inttypes.h>

static int short_tag(TIFF *tiff, uint32_t tag, uint16_t fallback)
{
    uint16_t value;
    return hr_tiff.GetField(tiff, tag, &value) ? value : fallback;
}

static int64_t long_tag(TIFF *tiff, uint32_t tag, uint32_t fallback)
{
    uint32_t value;
    return hr_tiff.GetField(tiff, tag, &value) ? value : fallback;
}

/* The codecs that are left out are obsolete, or print, or abort when out of memory. */
static hr_status check_compression(int compression, hr_error *err)
{
    static const int known[] = {
        COMPRESSION_NONE,      COMPRESSION_CCITTRLE, COMPRESSION_CCITTFAX3,
        COMPRESSION_CCITTFAX4, COMPRESSION_LZW,      COMPRESSION_JPEG,
        COMPRESSION_DEFLATE,   COMPRESSION_PACKBITS, COMPRESSION_ADOBE_DEFLATE,
        COMPRESSION_LZMA,      COMPRESSION_ZSTD,     COMPRESSION_WEBP,
        COMPRESSION_LERC};
    for (size_t i = 0; i < HR_COUNT(known); i++) {
        if (compression != known[i]) continue;
        if (hr_tiff.IsCODECConfigured((uint16_t)compression)) return HR_OK;
        /* It is no bad record, or the stream would depend on the machine. */
        return hr_fail(err, HR_EIO, "this system's libtiff was built without compression %d",
                       compression);
    }
    return hr_fail(err, HR_EDATA, "the TIFF has compression %d, which is not supported",
                   compression);
}

/* Of 2, 4 or 8 bytes. 0 past the file's end. */
static uint64_t number_at(hr_bytes file, uint64_t at, size_t size)
{
    uint64_t number = 0;
    for (size_t i = 0; at <= file.size - size && i < size; i++)
        number = number << 8 | file.data[at + (file.data[0] == 'M' ? i : size - 1 - i)];
    return number;
}

/* libtiff hides this tag where the codec has no use for it. It has opened the file, so the header
 * is there and the entries are few. */
static bool names_predictor(hr_bytes file)
{
    bool is_big = number_at(file, 2, 2) == TIFF_VERSION_BIG;
    size_t word = is_big ? 8 : 4, count_size = is_big ? 8 : 2;
    uint64_t directory = number_at(file, word, word), entry = directory + count_size;
    uint64_t count = number_at(file, directory, count_size);
    for (; count && entry < file.size; count--, entry += 4 + 2 * word) {
        if (number_at(file, entry, 2) != TIFFTAG_PREDICTOR) continue;
        size_t size = number_at(file, entry + 2, 2) == TIFF_LONG ? 4 : 2;
        return number_at(file, entry + 4 + word, size) > PREDICTOR_NONE;
    }
    return false;
}

/* With these, tifffile stores differences, and other writers leave the tag on plain samples. */
static hr_status check_predictor(int compression, hr_bytes file, hr_error *err)
{
    bool is_ignored = compression == COMPRESSION_NONE || compression == COMPRESSION_PACKBITS ||
                      compression == COMPRESSION_LERC;
    if (!is_ignored || !names_predictor(file)) return HR_OK;
    return hr_fail(err, HR_EDATA,
                   "the TIFF has a predictor with compression %d, on whose meaning programs "
                   "disagree; save it without one, or with LZW or Deflate",
                   compression);
}

/* 0 if there is none. */
static hr_dtype dtype_of(int format, int bits)
{
    bool is_signed = format == SAMPLEFORMAT_INT;
    if (format == SAMPLEFORMAT_IEEEFP)
        return bits == 16 ? HR_FLOAT16 : bits == 32 ? HR_FLOAT32 : bits == 64 ? HR_FLOAT64 : 0;
    if (!is_signed && format != SAMPLEFORMAT_UINT && format != SAMPLEFORMAT_VOID) return 0;
    if (!is_signed && bits >= 1 && bits <= 16) return bits <= 8 ? HR_UINT8 : HR_UINT16;
    switch (bits) {
    case 8: return HR_INT8;
    case 16: return HR_INT16;
    case 32: return is_signed ? HR_INT32 : HR_UINT32;
    case 64: return is_signed ? HR_INT64 : HR_UINT64;
    default: return 0;
    }
}

static hr_status take_samples(TIFF *tiff, hr_tiff_layout *layout, hr_stored_image *image,
                              hr_error *err)
{
    int format = short_tag(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
    layout->bits = short_tag(tiff, TIFFTAG_BITSPERSAMPLE, 1);
    image->dtype = dtype_of(format, layout->bits);
    if (!image->dtype)
        return hr_fail(err, HR_EDATA,
                       "the TIFF has samples of %d bits in format %d, which are not supported",
                       layout->bits, format);
    if (layout->bits % 8) image->bits = layout->bits;
    image->bands = short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
    if (image->bands < 1 || image->bands > HR_MAX_BANDS)
        return hr_fail(err, HR_EDATA, "the TIFF has %d bands, but the limit is %d", image->bands,
                       HR_MAX_BANDS);
    bool is_planar = short_tag(tiff, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
    layout->planes = is_planar ? image->bands : 1;
    return HR_OK;
}

static hr_status take_chunks(TIFF *tiff, const hr_decode_request *request,
                             const hr_stored_image *image, hr_tiff_layout *layout, hr_error *err)
{
    layout->is_tiled = hr_tiff.IsTiled(tiff);
    int64_t width = image->width, height = long_tag(tiff, TIFFTAG_ROWSPERSTRIP, UINT32_MAX);
    height = HR_MIN(height, image->height);
    if (layout->is_tiled) {
        width = long_tag(tiff, TIFFTAG_TILEWIDTH, 0);
        height = long_tag(tiff, TIFFTAG_TILELENGTH, 0);
    }
    if (HR_MIN(width, height) < 1 || HR_MAX(width, height) > HR_MAX_SIDE)
        return hr_fail(err, HR_EDATA, "damaged TIFF: its tiles are %" PRId64 " x %" PRId64, width,
                       height);
    layout->chunk_width = (int)width;
    layout->chunk_height = (int)height;
    layout->across = hr_ceil_div(image->width, layout->chunk_width);
    layout->down = hr_ceil_div(image->height, layout->chunk_height);

    int64_t rows = layout->is_tiled ? layout->down * height : image->height;
    int64_t pixel_bytes = image->bands * (int64_t)hr_item_size(image->dtype);
    if (layout->across * width * rows > hr_tiff_most_bytes(request) / pixel_bytes)
        return hr_fail(err, HR_EDATA,
                       "the TIFF's samples take more than %" PRId64
                       " bytes, which is the limit that max_pixels sets",
                       hr_tiff_most_bytes(request));
    layout->chunk_row_bytes = (width * (image->bands / layout->planes) * layout->bits + 7) / 8;
    layout->bytes = layout->chunk_row_bytes * layout->across * rows * layout->planes;
    return HR_OK;
}

static hr_color_model take_palette(TIFF *tiff, int bits, hr_stored_image *image)
{
    const uint16_t *levels[3];
    if (image->dtype != HR_UINT8 ||
        !hr_tiff.GetField(tiff, TIFFTAG_COLORMAP, &levels[0], &levels[1], &levels[2]))
        return HR_MODEL_UNKNOWN;
    for (int i = 0; i < 1 << bits; i++)
        for (int c = 0; c < 3; c++) image->palette[i][c] = levels[c][i] >> 8;
    return HR_MODEL_PALETTE;
}

static void take_colors(TIFF *tiff, hr_tiff_layout *layout, hr_stored_image *image)
{
    uint16_t extras = 0;
    const uint16_t *kinds = NULL;
    hr_tiff.GetField(tiff, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    int first_extra = extras ? kinds[0] : EXTRASAMPLE_UNSPECIFIED;
    image->has_alpha = first_extra != EXTRASAMPLE_UNSPECIFIED;

    int photometric = short_tag(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE);
    layout->is_ycbcr = photometric == PHOTOMETRIC_YCBCR && image->bands > 1;
    image->zero_is_white = photometric == PHOTOMETRIC_MINISWHITE && image->bands == 1;
    image->model = HR_MODEL_UNKNOWN;
    if (layout->is_ycbcr || (photometric == PHOTOMETRIC_RGB && image->bands >= 3)) {
        bool is_premultiplied = first_extra == EXTRASAMPLE_ASSOCALPHA && image->bands > 3;
        image->model = is_premultiplied ? HR_MODEL_PREMULTIPLIED : HR_MODEL_RGB;
    } else if (photometric <= PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_YCBCR) {
        image->model = HR_MODEL_GREY;
    } else if (photometric == PHOTOMETRIC_SEPARATED && image->bands >= 4) {
        image->model = HR_MODEL_CMYK;
    } else if (photometric == PHOTOMETRIC_PALETTE) {
        image->model = take_palette(tiff, layout->bits, image);
    }
}

/* Smaller copies and masks of the first page are no pages. This leaves the first. */
static bool has_second_page(TIFF *tiff)
{
    return !hr_tiff.LastDirectory(tiff) && hr_tiff.ReadDirectory(tiff) &&
           !(long_tag(tiff, TIFFTAG_SUBFILETYPE, 0) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK));
}

static hr_status describe(TIFF *tiff, const hr_decode_request *request, hr_tiff_layout *layout,
                          hr_stored_image *image, hr_error *err)
{
    int64_t width = long_tag(tiff, TIFFTAG_IMAGEWIDTH, 0);
    int64_t height = long_tag(tiff, TIFFTAG_IMAGELENGTH, 0);
    if (!width || !height) return hr_fail(err, HR_EDATA, "damaged TIFF: its tags give no size");
    int64_t slices = long_tag(tiff, TIFFTAG_IMAGEDEPTH, 1);
    if (slices > 1)
        return hr_fail(err, HR_EDATA,
                       "the TIFF is a volume of %" PRId64 " slices; save each as a file of its own",
                       slices);
    hr_status status = hr_image_check_size(request, width, height, err);
    if (status) return status;
    image->width = (int)width;
    image->height = (int)height;

    int compression = short_tag(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
    layout->is_jpeg = compression == COMPRESSION_JPEG;
    status = check_compression(compression, err);
    if (!status) status = check_predictor(compression, request->file, err);
    if (!status) status = take_samples(tiff, layout, image, err);
    if (!status) status = take_chunks(tiff, request, image, layout, err);
    if (status) return status;
    take_colors(tiff, layout, image);
    if (layout->is_ycbcr && (image->bands != 3 || image->dtype != HR_UINT8 || image->bits))
        return hr_fail(err, HR_EDATA, "the TIFF's YCbCr is not three bands of 8 bits");
    /* libtiff takes only the values 1 to 8. */
    image->orientation = short_tag(tiff, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
    image->has_more_frames = has_second_page(tiff);
    return HR_OK;
}

hr_status hr_tiff_describe(const hr_decode_request *request, hr_stored_image *image, hr_error *err)
{
    hr_tiff_layout *layout = hr_arena_calloc(request->arena, 1, sizeof *layout);
    if (!layout) return hr_no_memory(err);
    image->layout = layout;
    image->read = hr_tiff_read;
    hr_tiff_file file;
    hr_status status =
        hr_tiff_file_open(&file, request->file, HR_TIFF_TAGS, hr_tiff_most_bytes(request), err);
    if (status) return status;
    status = describe(file.handle, request, layout, image, err);
    hr_tiff_file_close(&file);
    return status;
}
