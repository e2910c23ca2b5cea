#include "parsers/image/png/libspng.h"

#include "core/base/alloc.h"

#include <spng.h>
#include <zlib.h>

/* Two checksums follow the last pixels: that of zlib, and that of their chunk. */
#define CHECKSUM_BYTES 8

static const uint8_t end_chunk[] = {0, 0, 0, 0, 'I', 'E', 'N', 'D', 0xAE, 0x42, 0x60, 0x82};

/* libspng takes zlib's lack of memory for damage, and its allocator has no context. */
static _Thread_local bool lacked_memory;

static void *allocate(size_t size)
{
    void *memory = hr_malloc(size);
    lacked_memory |= !memory;
    return memory;
}

static hr_status fail(int code, bool had_end, hr_error *err)
{
    if (lacked_memory || code == SPNG_EMEM || code == SPNG_EZLIB_INIT) return hr_no_memory(err);
    if (code == SPNG_IO_EOF || !had_end) return hr_fail(err, HR_EDATA, "the PNG is cut off");
    return hr_fail(err, HR_EDATA, "damaged PNG: %s", spng_strerror(code));
}

static bool has_right_checksum(const uint8_t *chunk, size_t bytes)
{
    return crc32_z(0, chunk + 4, bytes - 8) == hr_load_be32(chunk + bytes - 4);
}

static bool has_end_chunk(hr_bytes file)
{
    for (size_t at = 8; at + 12 <= file.size; at += (size_t)hr_load_be32(file.data + at) + 12)
        if (memcmp(file.data + at + 4, "IEND", 4) == 0) return true;
    return false;
}

/* A copy of the chunks that are whole and sound, which ends properly. Pixel data that lacks only
 * its checksums is kept too. Decoding then shows whether all pixels are there. */
static hr_status add_end_chunk(hr_bytes *file, hr_arena *arena, hr_error *err)
{
    uint8_t *copy = hr_arena_alloc(arena, file->size + 4 + sizeof end_chunk);
    if (!copy) return hr_no_memory(err);
    memcpy(copy, file->data, file->size);
    size_t at = HR_MIN(8, file->size);
    while (at + 8 <= file->size) {
        uint8_t *chunk = copy + at;
        size_t bytes = (size_t)hr_load_be32(chunk) + 12, left = file->size - at;
        if (bytes > left && bytes - left <= CHECKSUM_BYTES && memcmp(chunk + 4, "IDAT", 4) == 0) {
            bytes = HR_MIN(bytes, left + 4);
            hr_store_be32(chunk, (uint32_t)(bytes - 12));
            hr_store_be32(chunk + bytes - 4, (uint32_t)crc32_z(0, chunk + 4, bytes - 8));
        } else if (bytes > left || !has_right_checksum(chunk, bytes)) {
            break;
        }
        at += bytes;
    }
    memcpy(copy + at, end_chunk, sizeof end_chunk);
    *file = (hr_bytes){copy, at + sizeof end_chunk};
    return HR_OK;
}

/* A copy of the file without the ancillary chunks. None of them changes RGB pixels, and libspng
 * would refuse files for faults in them. */
static hr_status keep_critical_chunks(const hr_decode_request *request, hr_bytes file,
                                      hr_bytes *kept, hr_bytes *exif, hr_error *err)
{
    uint8_t *copy = hr_arena_alloc(request->arena, file.size);
    if (!copy) return hr_no_memory(err);
    size_t at = HR_MIN(8, file.size), size = at;
    memcpy(copy, file.data, at);
    while (file.size - at >= 12) {
        const uint8_t *chunk = file.data + at, *type = chunk + 4;
        size_t bytes = (size_t)hr_load_be32(chunk) + 12;
        if (bytes > file.size - at) break;
        if (request->exif && memcmp(type, "eXIf", 4) == 0)
            *exif = (hr_bytes){chunk + 8, bytes - 12};
        if (request->verify && !has_right_checksum(chunk, bytes))
            return hr_fail(err, HR_EDATA, "damaged PNG: wrong checksum in chunk %s",
                           hr_quote(type, 4).text);
        bool ancillary = type[0] & 0x20;
        if (!ancillary) {
            memcpy(copy + size, chunk, bytes);
            size += bytes;
        }
        at += bytes;
        if (memcmp(type, "IEND", 4) == 0) {
            *kept = (hr_bytes){copy, size};
            return HR_OK;
        }
    }
    return fail(SPNG_IO_EOF, false, err);
}

/* From rows of packed samples to a byte each, in place and therefore backwards. */
static void unpack(uint8_t *pixels, const struct spng_ihdr *header)
{
    size_t bits = header->bit_depth, stride = (header->width * bits + 7) / 8;
    for (size_t y = header->height; y--;)
        for (size_t x = header->width; x--;)
            pixels[y * header->width + x] =
                (uint8_t)(pixels[y * stride + x * bits / 8] << x * bits % 8) >> (8 - bits);
}

static hr_status decode(spng_ctx *context, const hr_decode_request *request, bool had_end,
                        hr_image_source **source, hr_error *err)
{
    struct spng_ihdr header;
    int code = spng_get_ihdr(context, &header);
    if (code) return fail(code, had_end, err);
    hr_status status = hr_image_check_size(request, header.width, header.height, err);
    if (status) return status;

    bool one_byte = header.bit_depth <= 8 && (header.color_type == SPNG_COLOR_TYPE_GRAYSCALE ||
                                              header.color_type == SPNG_COLOR_TYPE_INDEXED);
    if (request->mask && !one_byte)
        return hr_fail(err, HR_EDATA, "a mask must have a palette or be grey, of 8 bits at most");
    bool as_stored =
        request->mask || (header.color_type == SPNG_COLOR_TYPE_GRAYSCALE && header.bit_depth == 8);
    int planes = as_stored ? 1 : 3;
    size_t size = (size_t)header.width * header.height * planes;
    uint8_t *pixels = hr_arena_alloc(request->arena, size);
    *source =
        hr_pixel_source(pixels, (int)header.width, (int)header.height, planes, request->arena);
    if (!pixels || !*source) return hr_no_memory(err);
    code = spng_decode_image(context, pixels, size, as_stored ? SPNG_FMT_PNG : SPNG_FMT_RGB8, 0);
    if (code) return fail(code, had_end, err);
    if (as_stored && header.bit_depth < 8) unpack(pixels, &header);
    return HR_OK;
}

/* The caller frees the context. */
static hr_status start(const hr_decode_request *request, spng_ctx **context, bool *had_end,
                       hr_bytes *exif, hr_error *err)
{
    hr_bytes file = request->file;
    *context = NULL;
    lacked_memory = false;
    *had_end = has_end_chunk(file);
    hr_status status = *had_end ? HR_OK : add_end_chunk(&file, request->arena, err);
    if (!status) status = keep_critical_chunks(request, file, &file, exif, err);
    if (status) return status;
    struct spng_alloc allocator = {allocate, hr_realloc, hr_calloc, hr_free};
    *context = spng_ctx_new2(&allocator, 0);
    if (!*context) return hr_no_memory(err);
    int code = spng_set_png_buffer(*context, file.data, file.size);
    return code ? fail(code, *had_end, err) : HR_OK;
}

hr_status hr_libspng_open(const hr_decode_request *request, hr_image_source **source,
                          hr_bytes *exif, hr_error *err)
{
    spng_ctx *context;
    bool had_end;
    hr_status status = start(request, &context, &had_end, exif, err);
    if (!status) status = decode(context, request, had_end, source, err);
    if (context) spng_ctx_free(context);
    return status;
}

/* libspng gives 16 bits in the host's order. */
hr_status hr_libspng_read(const hr_stored_image *image, const hr_decode_request *request,
                          hr_rect window, hr_raster *raster, hr_error *err)
{
    *raster = hr_raster_of(NULL, image->width, image->bands, image->dtype);
    size_t size = raster->down * image->height;
    uint8_t *pixels = hr_arena_alloc(request->arena, size);
    if (!pixels) return hr_no_memory(err);
    raster->data = pixels;
    *raster = hr_raster_at(*raster, window.x, window.y);

    spng_ctx *context;
    bool had_end;
    hr_bytes exif;
    hr_status status = start(request, &context, &had_end, &exif, err);
    int code = status ? 0 : spng_decode_image(context, pixels, size, SPNG_FMT_PNG, 0);
    if (context) spng_ctx_free(context);
    return code ? fail(code, had_end, err) : status;
}
