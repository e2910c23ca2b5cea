/* All chunks are decoded until the file is known to be good, and then only those of the window. */
#include "parsers/image/tiff/chunks.h"

#include "core/base/wide_vectors.h"
#include "parsers/image/codecs/verdicts.h"

/* As much as a 16-bit pixel with alpha takes. */
#define BYTES_A_PIXEL 8
/* A small max_pixels still leaves room for the tiles around its images. */
#define LEAST_BYTE_LIMIT (16 << 20)
/* Twice what zstd can do, which beats the other general codecs. */
#define GREATEST_RATIO 65536

int64_t hr_tiff_most_bytes(const hr_decode_request *request)
{
    int64_t pixels = HR_MIN(request->max_pixels, (int64_t)HR_MAX_SIDE * HR_MAX_SIDE);
    return HR_MAX(pixels * BYTES_A_PIXEL, LEAST_BYTE_LIMIT);
}

static uint32_t count_chunks(const hr_tiff_layout *layout)
{
    return (uint32_t)layout->across * layout->down * layout->planes;
}

/* Keeps time and memory in proportion to the file, before any chunk is decoded. */
static hr_status check_extents(const hr_tiff_file *file, const hr_tiff_layout *layout,
                               hr_error *err)
{
    uint64_t size = file->bytes.size, total = 0;
    for (uint32_t i = 0; i < count_chunks(layout); i++) {
        uint64_t offset = hr_tiff.GetStrileOffset(file->handle, i);
        uint64_t count = hr_tiff.GetStrileByteCount(file->handle, i);
        if (offset > size || count > size - offset)
            return hr_fail(err, HR_EDATA, "the TIFF is cut off");
        if (!count)
            return hr_fail(err, HR_EDATA, "the TIFF lacks its %s %u",
                           layout->is_tiled ? "tile" : "strip", i);
        total += count;
    }
    /* Chunks may share their bytes, as blank tiles sometimes do. */
    if (total > size + layout->bytes)
        return hr_fail(err, HR_EDATA, "damaged TIFF: its data does not fit its size");
    if ((uint64_t)layout->bytes / GREATEST_RATIO > size)
        return hr_fail(err, HR_EDATA,
                       "the TIFF's samples take more than %d times its size, which is the limit; "
                       "if it is sound, save it in smaller tiles",
                       GREATEST_RATIO);
    return HR_OK;
}

/* A bit for each quantisation table and each Huffman table that a JPEG defines before its scan. */
static uint64_t tables_of(hr_bytes jpeg)
{
    enum { DHT = 0xC4, SOS = 0xDA, DQT = 0xDB };
    uint64_t tables = 0;
    for (size_t at = 2; at + 5 <= jpeg.size && jpeg.data[at + 1] != SOS;
         at += 2 + (size_t)hr_load_be16(jpeg.data + at + 2)) {
        int marker = jpeg.data[at + 1], number = jpeg.data[at + 4] % 32;
        if (marker == DHT || marker == DQT) tables |= 1ull << (number + 32 * (marker == DHT));
    }
    return tables;
}

/* Whether each chunk gives the same pixels without those before it. A codec that has passed over
 * damage may have used what they left behind, and libjpeg keeps a chunk's tables for the next. */
static bool chunks_stand_alone(const hr_tiff_file *file, const hr_tiff_layout *layout)
{
    if (file->has_warned || file->complaint.status) return false;
    uint64_t first = 0;
    for (uint32_t i = 0; layout->is_jpeg && i < count_chunks(layout); i++) {
        uint64_t tables =
            tables_of((hr_bytes){file->bytes.data + hr_tiff.GetStrileOffset(file->handle, i),
                                 hr_tiff.GetStrileByteCount(file->handle, i)});
        if (i == 0) first = tables;
        if (tables != first) return false;
    }
    return true;
}

typedef struct chunk_reader {
    hr_tiff_file file;
    const hr_stored_image *image;
    const hr_tiff_layout *layout;
    const hr_decode_request *request;
    hr_rect window;
    hr_raster raster; /* of the window */
    uint8_t *chunk;
} chunk_reader;

static void unpack_words(uint8_t *out, size_t step, const uint8_t *row, int bits, size_t first,
                         size_t count)
{
    for (size_t i = 0, bit = first * bits; i < count; i++, bit += bits) {
        /* An arena's memory has bytes to spare after its end. */
        uint32_t word = hr_load_be32(row + bit / 8) << bit % 8;
        hr_store_le16(out + i * step, (uint16_t)(word >> (32 - bits)));
    }
}

HR_INLINE void spread(uint8_t *out, size_t step, const uint8_t *in, size_t item, size_t count)
{
    for (size_t i = 0; i < count; i++) memcpy(out + i * step, in + i * item, item);
}

/* Puts `count` samples of a row, from `first` on, `step` bytes apart. */
static void copy_samples(uint8_t *out, size_t step, const uint8_t *row, int bits, size_t first,
                         size_t count)
{
    size_t item = bits / 8;
    if (bits < 8)
        hr_unpack_samples(out, step, row, bits, first, count);
    else if (bits % 8)
        unpack_words(out, step, row, bits, first, count);
    else if (step == item)
        memcpy(out, row + first * item, count * item);
    else if (item == 1) /* a size that is known makes each copy one move */
        spread(out, step, row + first, 1, count);
    else if (item == 2)
        spread(out, step, row + first * 2, 2, count);
    else
        spread(out, step, row + first * item, item, count);
}

static hr_rect common_part(hr_rect a, hr_rect b)
{
    int x = HR_MAX(a.x, b.x), y = HR_MAX(a.y, b.y);
    return (hr_rect){x, y, HR_MIN(a.x + a.width, b.x + b.width) - x,
                     HR_MIN(a.y + a.height, b.y + b.height) - y};
}

static void copy_part(const chunk_reader *reader, hr_rect chunk, hr_rect part, int plane)
{
    const hr_tiff_layout *layout = reader->layout;
    size_t item = hr_item_size(reader->raster.dtype), bands = reader->raster.bands / layout->planes;
    for (int y = part.y; y < part.y + part.height; y++) {
        hr_raster to =
            hr_raster_at(reader->raster, part.x - reader->window.x, y - reader->window.y);
        copy_samples((uint8_t *)to.data + plane * item, item * layout->planes,
                     reader->chunk + (y - chunk.y) * layout->chunk_row_bytes, layout->bits,
                     (part.x - chunk.x) * bands, part.width * bands);
    }
}

static bool fails_verification(const chunk_reader *reader)
{
    return reader->request->verify && reader->file.complaint.status;
}

static bool decode_chunk(chunk_reader *reader, uint32_t number, int top)
{
    const hr_tiff_layout *layout = reader->layout;
    int rows = layout->chunk_height;
    if (!layout->is_tiled) rows = HR_MIN(rows, reader->image->height - top);
    tmsize_t size = rows * layout->chunk_row_bytes;
    /* Some codecs take damaged data, and leave a part of the chunk as it was. */
    memset(reader->chunk, 0, size);
    tmsize_t decoded = (layout->is_tiled ? hr_tiff.ReadEncodedTile : hr_tiff.ReadEncodedStrip)(
        reader->file.handle, number, reader->chunk, size);
    return decoded == size && !fails_verification(reader);
}

static hr_status read_chunks(chunk_reader *reader, bool all, hr_error *err)
{
    const hr_tiff_layout *layout = reader->layout;
    hr_arena *arena = reader->request->arena;
    hr_rect window = reader->window;
    reader->raster = hr_raster_of(NULL, window.width, reader->image->bands, reader->image->dtype);
    reader->raster.data = hr_arena_alloc(arena, reader->raster.down * window.height);
    reader->chunk = hr_arena_alloc(arena, layout->chunk_height * layout->chunk_row_bytes);
    if (!reader->raster.data || !reader->chunk) return hr_no_memory(err);
    if (layout->is_ycbcr)
        hr_tiff.SetField(reader->file.handle, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);

    uint32_t per_plane = (uint32_t)layout->across * layout->down;
    for (uint32_t i = 0; i < count_chunks(layout); i++) {
        hr_rect chunk = {(int)(i % layout->across) * layout->chunk_width,
                         (int)(i % per_plane / layout->across) * layout->chunk_height,
                         layout->chunk_width, layout->chunk_height};
        hr_rect part = common_part(chunk, window);
        bool shows = part.width > 0 && part.height > 0;
        if (!shows && !all) continue;
        if (!decode_chunk(reader, i, chunk.y)) return hr_tiff_file_fail(&reader->file, err);
        if (shows) copy_part(reader, chunk, part, (int)(i / per_plane));
    }
    return HR_OK;
}

static hr_status read_window(chunk_reader *reader, hr_error *err)
{
    hr_image_verdict verdict = hr_image_verdict_find(reader->request);
    hr_status status = verdict.is_good ? HR_OK : check_extents(&reader->file, reader->layout, err);
    if (!status) status = read_chunks(reader, !verdict.is_good, err);
    if (status || verdict.is_good || !chunks_stand_alone(&reader->file, reader->layout))
        return status;
    return hr_image_verdict_keep_good(&verdict, err);
}

/* Outside JPEG, only libtiff's reader of whole images undoes the subsampling of YCbCr. */
static hr_status read_as_rgba(chunk_reader *reader, hr_error *err)
{
    const hr_stored_image *image = reader->image;
    hr_status status = check_extents(&reader->file, reader->layout, err);
    if (status) return status;
    uint32_t *pixels = hr_arena_calloc(reader->request->arena, (size_t)image->width * image->height,
                                       sizeof *pixels);
    if (!pixels) return hr_no_memory(err);
    /* Asked for the file's own orientation, it turns nothing. */
    if (!hr_tiff.ReadRGBAImageOriented(reader->file.handle, image->width, image->height, pixels,
                                       image->orientation, true) ||
        fails_verification(reader))
        return hr_tiff_file_fail(&reader->file, err);
    reader->raster = hr_raster_at(hr_raster_of(pixels, image->width, 4, HR_UINT8), reader->window.x,
                                  reader->window.y);
    reader->raster.bands = 3;
    return HR_OK;
}

hr_status hr_tiff_read(const hr_stored_image *image, const hr_decode_request *request,
                       hr_rect window, hr_raster *raster, hr_error *err)
{
    const hr_tiff_layout *layout = image->layout;
    chunk_reader reader = {.image = image, .layout = layout, .request = request, .window = window};
    hr_status status = hr_tiff_file_open(&reader.file, request->file, HR_TIFF_PIXELS,
                                         hr_tiff_most_bytes(request), err);
    if (status) return status;
    bool is_subsampled = layout->is_ycbcr && !(layout->is_jpeg && layout->planes == 1);
    status = is_subsampled ? read_as_rgba(&reader, err) : read_window(&reader, err);
    hr_tiff_file_close(&reader.file);
    hr_clear_wide_vectors();
    *raster = reader.raster;
    return status;
}
