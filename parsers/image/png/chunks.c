#include "parsers/image/png/chunks.h"

#include "io/streams/checksum.h"

#define SIGNATURE "\x89PNG\r\n\x1A\n"
#define SIGNATURE_BYTES 8
/* A length and a type come before a chunk's content, and a checksum after it. */
#define FRAME_BYTES 12
#define HEADER_BYTES 13

static hr_bytes content_of(const uint8_t *chunk)
{
    return (hr_bytes){chunk + 8, hr_load_be32(chunk)};
}

static bool has_type(const uint8_t *chunk, const char *type)
{
    return memcmp(chunk + 4, type, 4) == 0;
}

static bool has_right_checksum(const uint8_t *chunk)
{
    hr_bytes content = content_of(chunk);
    return hr_crc32(chunk + 4, content.size + 4) == hr_load_be32(content.data + content.size);
}

/* 0 if there is no such pair of colour type and depth. */
static int count_samples(int color_type, int depth)
{
    bool packed = depth == 1 || depth == 2 || depth == 4;
    bool whole = depth == 8 || depth == 16;
    switch (color_type) {
    case 0: return packed || whole;
    case HR_PNG_COLOR | HR_PNG_INDEXED: return packed || depth == 8;
    case HR_PNG_ALPHA: return whole ? 2 : 0;
    case HR_PNG_COLOR: return whole ? 3 : 0;
    case HR_PNG_COLOR | HR_PNG_ALPHA: return whole ? 4 : 0;
    default: return 0;
    }
}

static bool take_header(hr_png *png, hr_bytes header)
{
    if (header.size != HEADER_BYTES) return false;
    uint32_t width = hr_load_be32(header.data), height = hr_load_be32(header.data + 4);
    if (!width || !height || width > INT32_MAX || height > INT32_MAX) return false;
    png->width = (int)width;
    png->height = (int)height;
    png->depth = header.data[8];
    png->color_type = header.data[9];
    png->samples = count_samples(png->color_type, png->depth);
    png->stride = 1 + ((size_t)width * png->samples * png->depth + 7) / 8;
    return png->samples > 0;
}

static bool take_palette(hr_png *png, hr_bytes palette)
{
    if (png->palette.data || png->data_chunks.data || !(png->color_type & HR_PNG_COLOR))
        return false;
    png->palette = palette;
    size_t most_colors = (size_t)1 << HR_MIN(png->depth, 8);
    return palette.size && palette.size % 3 == 0 && palette.size / 3 <= most_colors;
}

static bool take_data(hr_png *png, const uint8_t *chunk)
{
    size_t size = content_of(chunk).size;
    if (!png->data_chunks.data) png->data_chunks.data = chunk;
    png->data_chunks.size = (size_t)(chunk - png->data_chunks.data) + size + FRAME_BYTES;
    png->data_size += size;
    return size > 0;
}

static bool take_critical(hr_png *png, const uint8_t *chunk)
{
    /* The header's last three bytes are the methods of compression, filtering and interlacing. */
    if (!png->width)
        return has_type(chunk, "IHDR") && take_header(png, content_of(chunk)) &&
               memcmp(content_of(chunk).data + 10, "\0\0\0", 3) == 0;
    if (has_type(chunk, "IDAT")) return take_data(png, chunk);
    if (has_type(chunk, "PLTE")) return take_palette(png, content_of(chunk));
    bool lacks_palette = png->color_type & HR_PNG_INDEXED && !png->palette.data;
    return has_type(chunk, "IEND") && !content_of(chunk).size && png->data_size && !lacks_palette;
}

bool hr_png_parse(hr_bytes file, bool is_good, hr_png *png)
{
    *png = (hr_png){0};
    if (file.size > INT32_MAX || !hr_starts_with(file, SIGNATURE, SIGNATURE_BYTES)) return false;
    for (size_t at = SIGNATURE_BYTES; file.size - at >= FRAME_BYTES;) {
        const uint8_t *chunk = file.data + at;
        hr_bytes content = content_of(chunk);
        if (content.size > file.size - at - FRAME_BYTES) return false;
        at += content.size + FRAME_BYTES;
        if (has_type(chunk, "eXIf")) png->exif = content;
        bool ancillary = chunk[4] & 0x20;
        if (ancillary) continue;
        if (!take_critical(png, chunk) || !(is_good || has_right_checksum(chunk))) return false;
        if (has_type(chunk, "IEND")) return true;
    }
    return false;
}

bool hr_png_parse_header(hr_bytes file, hr_png *png)
{
    *png = (hr_png){0};
    /* Some writers put an ancillary chunk first. */
    for (size_t at = SIGNATURE_BYTES; at + FRAME_BYTES + HEADER_BYTES <= file.size;) {
        const uint8_t *chunk = file.data + at;
        bool ancillary = chunk[4] & 0x20;
        if (!ancillary)
            return has_type(chunk, "IHDR") && take_header(png, content_of(chunk)) &&
                   has_right_checksum(chunk);
        at += content_of(chunk).size + FRAME_BYTES;
    }
    return false;
}

hr_bytes hr_png_join_data(const hr_png *png, hr_arena *arena)
{
    const uint8_t *chunk = png->data_chunks.data;
    if (content_of(chunk).size == png->data_size) return content_of(chunk);
    uint8_t *joined = hr_arena_alloc(arena, png->data_size);
    for (size_t size = 0; joined && size < png->data_size;) {
        hr_bytes content = content_of(chunk);
        if (has_type(chunk, "IDAT")) {
            memcpy(joined + size, content.data, content.size);
            size += content.size;
        }
        chunk += content.size + FRAME_BYTES;
    }
    return (hr_bytes){joined, png->data_size};
}
