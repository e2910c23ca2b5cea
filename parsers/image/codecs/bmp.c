/* BMP: the headers of OS/2 and of Windows, palettes, bit fields and run lengths. */
#include "parsers/image/codecs/stored.h"

enum { FILE_HEADER = 14, CORE_HEADER = 12, INFO_HEADER = 40, HEADER_WITH_ALPHA = 56 };
enum { RAW, RLE8, RLE4, BIT_FIELDS };

typedef struct bit_field {
    int shift;
    uint32_t most;
} bit_field;

typedef struct bmp_layout {
    uint32_t header_size, compression, colors;
    int depth; /* the bits of a pixel */
    bool top_down;
    size_t offset;       /* of the pixels */
    bit_field fields[4]; /* red, green, blue and alpha, unless there is a palette */
} bmp_layout;

static hr_status cut_off(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the BMP is cut off");
}

/* ---- Pixels ---- */

static void read_colors(const bmp_layout *bmp, const uint8_t *in, int count, int bands,
                        uint8_t *out)
{
    int bytes = bmp->depth / 8;
    for (int c = 0; c < bands; c++) {
        bit_field field = bmp->fields[c];
        if (field.most == 255 && field.shift % 8 == 0) {
            for (ptrdiff_t x = 0; x < count; x++)
                out[x * bands + c] = in[x * bytes + field.shift / 8];
            continue;
        }
        for (ptrdiff_t x = 0; x < count; x++) {
            uint32_t pixel = 0;
            memcpy(&pixel, in + x * bytes, bytes);
            uint64_t level = pixel >> field.shift & field.most;
            out[x * bands + c] = (uint8_t)(level * 255 / field.most);
        }
    }
}

static hr_status read_rows(const hr_stored_image *image, const hr_decode_request *request,
                           hr_rect window, hr_raster *raster, hr_error *err)
{
    const bmp_layout *bmp = image->layout;
    size_t row_bits = (size_t)image->width * bmp->depth, stride = (row_bits + 31) / 32 * 4;
    /* The last row may lack its padding. */
    if (bmp->offset + (image->height - 1) * stride + (row_bits + 7) / 8 > request->file.size)
        return cut_off(err);
    *raster = hr_raster_of(NULL, window.width, image->bands, HR_UINT8);
    uint8_t *out = hr_arena_alloc(request->arena, raster->down * window.height);
    if (!out) return hr_no_memory(err);
    raster->data = out;
    for (int y = window.y; y < window.y + window.height; y++, out += raster->down) {
        size_t number = bmp->top_down ? y : image->height - 1 - y;
        const uint8_t *row = request->file.data + bmp->offset + number * stride;
        if (bmp->depth < 8)
            hr_unpack_samples(out, 1, row, bmp->depth, window.x, window.width);
        else if (bmp->depth == 8)
            memcpy(out, row + window.x, window.width);
        else
            read_colors(bmp, row + (size_t)window.x * (bmp->depth / 8), window.width, image->bands,
                        out);
    }
    return HR_OK;
}

/* Into zeroed rows, in the file's order. What reaches beyond a row is dropped. False if the data
 * ends before the image does. */
static bool expand_runs(hr_bytes data, int depth, int64_t width, int64_t height, uint8_t *pixels)
{
    enum { END_OF_ROW, END_OF_IMAGE, MOVE };
    int64_t x = 0, y = 0;
    for (size_t at = 0; y * width + x < height * width;) {
        if (at + 2 > data.size) return false;
        int count = data.data[at], code = data.data[at + 1];
        at += 2;
        uint8_t *out = pixels + y * width + x;
        if (count) {
            uint8_t pair[2] = {depth == 4 ? code >> 4 : code, depth == 4 ? code & 15 : code};
            for (int i = 0; i < count && x < width; i++, x++) out[i] = pair[i % 2];
        } else if (code == END_OF_ROW) {
            x = 0;
            y++;
        } else if (code == END_OF_IMAGE) {
            break;
        } else if (code == MOVE) {
            if (at + 2 > data.size) return false;
            x = HR_MIN(x + data.data[at], width);
            y += data.data[at + 1];
            at += 2;
        } else {
            size_t bytes = ((size_t)code * depth + 7) / 8;
            if (at + bytes > data.size) return false;
            int64_t kept = HR_MIN(code, width - x);
            hr_unpack_samples(out, 1, data.data + at, depth, 0, kept);
            x += kept;
            at += bytes + bytes % 2;
        }
    }
    return true;
}

static hr_status read_runs(const hr_stored_image *image, const hr_decode_request *request,
                           hr_rect window, hr_raster *raster, hr_error *err)
{
    const bmp_layout *bmp = image->layout;
    if (bmp->offset > request->file.size) return cut_off(err);
    uint8_t *pixels = hr_arena_calloc(request->arena, image->width, image->height);
    if (!pixels) return hr_no_memory(err);
    hr_bytes data = {request->file.data + bmp->offset, request->file.size - bmp->offset};
    if (!expand_runs(data, bmp->depth, image->width, image->height, pixels)) return cut_off(err);
    *raster = hr_raster_of(pixels, image->width, 1, HR_UINT8);
    if (!bmp->top_down) {
        *raster = hr_raster_at(*raster, 0, image->height - 1);
        raster->down = -raster->down;
    }
    *raster = hr_raster_at(*raster, window.x, window.y);
    return HR_OK;
}

/* ---- Headers ---- */

bool hr_starts_bmp(hr_bytes file)
{
    if (!hr_starts_with(file, "BM", 2) || file.size < FILE_HEADER + 4) return false;
    uint32_t size = hr_load_le32(file.data + FILE_HEADER);
    return size == CORE_HEADER || size == INFO_HEADER || size == 52 || size == HEADER_WITH_ALPHA ||
           size == 64 || size == 108 || size == 124;
}

static hr_status take_header(const hr_decode_request *request, bmp_layout *bmp,
                             hr_stored_image *image, hr_error *err)
{
    const uint8_t *header = request->file.data + FILE_HEADER;
    *bmp = (bmp_layout){.header_size = hr_load_le32(header),
                        .offset = hr_load_le32(request->file.data + 10)};
    if (request->file.size < FILE_HEADER + bmp->header_size) return cut_off(err);
    int64_t width, height;
    if (bmp->header_size == CORE_HEADER) {
        width = hr_load_le16(header + 4);
        height = hr_load_le16(header + 6);
        bmp->depth = hr_load_le16(header + 10);
    } else {
        width = (int32_t)hr_load_le32(header + 4);
        height = (int32_t)hr_load_le32(header + 8);
        bmp->depth = hr_load_le16(header + 14);
        bmp->compression = hr_load_le32(header + 16);
        bmp->colors = hr_load_le32(header + 32);
    }
    bmp->top_down = height < 0;
    if (bmp->top_down) height = -height;
    if (width < 1 || height < 1)
        return hr_fail(err, HR_EDATA, "damaged BMP: its header gives no size");
    hr_status status = hr_image_check_size(request, width, height, err);
    if (status) return status;
    image->width = (int)width;
    image->height = (int)height;
    return HR_OK;
}

static bool is_supported(const bmp_layout *bmp)
{
    int depth = bmp->depth;
    bool is_direct = depth == 16 || depth == 24 || depth == 32;
    switch (bmp->compression) {
    case RAW: return is_direct || depth == 1 || depth == 2 || depth == 4 || depth == 8;
    case RLE8: return depth == 8;
    case RLE4: return depth == 4;
    case BIT_FIELDS: return is_direct;
    default: return false;
    }
}

static hr_status take_palette(hr_bytes file, bmp_layout *bmp, hr_stored_image *image, hr_error *err)
{
    size_t start = FILE_HEADER + bmp->header_size, entry = bmp->header_size == CORE_HEADER ? 3 : 4;
    size_t colors = bmp->colors ? bmp->colors : 1u << bmp->depth;
    /* Some writers give no offset, or leave the palette out of it. */
    if (bmp->offset <= start) bmp->offset = start + colors * entry;
    colors = HR_MIN(HR_MIN(colors, 256), (bmp->offset - start) / entry);
    if (start + colors * entry > file.size) return cut_off(err);
    for (size_t i = 0; i < colors; i++)
        for (int c = 0; c < 3; c++) image->palette[i][c] = file.data[start + i * entry + 2 - c];
    image->bands = 1;
    hr_stored_take_palette(image, (int)colors);
    return HR_OK;
}

static hr_status take_fields(hr_bytes file, bmp_layout *bmp, hr_stored_image *image, hr_error *err)
{
    static const uint32_t of_16_bits[4] = {0x7C00, 0x3E0, 0x1F},
                          of_bytes[4] = {0xFF0000, 0xFF00, 0xFF};
    uint32_t masks[4] = {0};
    size_t end = FILE_HEADER + bmp->header_size;
    if (bmp->compression == BIT_FIELDS) {
        /* They follow the plain header, and are part of the longer ones. */
        size_t start = FILE_HEADER + INFO_HEADER;
        size_t size = bmp->header_size >= HEADER_WITH_ALPHA ? 16 : 12;
        end = HR_MAX(end, start + size);
        if (end > file.size) return cut_off(err);
        memcpy(masks, file.data + start, size);
    }
    if (!(masks[0] | masks[1] | masks[2]))
        memcpy(masks, bmp->depth == 16 ? of_16_bits : of_bytes, sizeof masks);
    bmp->offset = HR_MAX(bmp->offset, end);
    image->model = HR_MODEL_RGB;
    image->has_alpha = masks[3] && bmp->depth != 24;
    image->bands = 3 + image->has_alpha;
    for (int c = 0; c < image->bands; c++) {
        int shift = masks[c] ? __builtin_ctz(masks[c]) : 0;
        uint32_t most = masks[c] >> shift;
        if (!most || most & (most + 1) || (uint64_t)masks[c] >> bmp->depth)
            return hr_fail(err, HR_EDATA, "damaged BMP: its bit fields are no parts of a pixel");
        bmp->fields[c] = (bit_field){shift, most};
    }
    return HR_OK;
}

hr_status hr_bmp_describe(const hr_decode_request *request, hr_stored_image *image, hr_error *err)
{
    bmp_layout *bmp = hr_arena_alloc(request->arena, sizeof *bmp);
    if (!bmp) return hr_no_memory(err);
    hr_status status = take_header(request, bmp, image, err);
    if (status) return status;
    if (!is_supported(bmp))
        return hr_fail(err, HR_EDATA,
                       "the BMP has %d bits a pixel and compression %u, which is not supported",
                       bmp->depth, bmp->compression);
    image->dtype = HR_UINT8;
    image->layout = bmp;
    image->read = bmp->compression == RLE8 || bmp->compression == RLE4 ? read_runs : read_rows;
    return bmp->depth <= 8 ? take_palette(request->file, bmp, image, err)
                           : take_fields(request->file, bmp, image, err);
}
