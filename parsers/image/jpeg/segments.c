#include "parsers/image/jpeg/segments.h"

#include "parsers/image/jpeg/kernels.h"

enum { SOF0 = 0xC0, SOF1 = 0xC1, SOF2 = 0xC2, DHT = 0xC4, RST0 = 0xD0, EOI = 0xD9, SOS = 0xDA };
enum { DQT = 0xDB, DRI = 0xDD, APP0 = 0xE0, APP14 = 0xEE, APP15 = 0xEF, COM = 0xFE };

#define LIBJPEG_MAX_SIDE 65500

static bool read_size(hr_frame *frame, hr_segments *seen, hr_bytes body)
{
    if (seen->components || body.size < 6 || body.data[0] != 8) return false;
    frame->height = hr_load_be16(body.data + 1);
    frame->width = hr_load_be16(body.data + 3);
    int count = body.data[5];
    frame->component_count = count;
    if ((count != 1 && count != 3) || body.size != 6 + 3 * (size_t)count) return false;
    if (!frame->width || !frame->height || HR_MAX(frame->width, frame->height) > LIBJPEG_MAX_SIDE)
        return false;
    seen->components = body.data + 6;
    for (int c = 0; c < count; c++) {
        int sampling = seen->components[3 * c + 1], across = sampling >> 4, down = sampling & 15;
        if (!across || !down || HR_MAX(across, down) > (c ? 1 : 2)) return false;
        /* A lone component comes block by block, whatever its sampling. */
        frame->components[c].across = count == 1 ? 1 : across;
        frame->components[c].down = count == 1 ? 1 : down;
    }
    frame->columns = (frame->width - 1) / (8 * frame->components[0].across) + 1;
    frame->rows = (frame->height - 1) / (8 * frame->components[0].down) + 1;
    return true;
}

/* Each table starts with a byte whose low two bits are its number. Bit 4 says that its 64 values
 * have two bytes each, or of a Huffman table that it is for AC. No other bit may be set. */
static bool note_quantisation(hr_segments *seen, hr_bytes body)
{
    size_t at = 0;
    while (at < body.size) {
        int kind = body.data[at];
        if (kind & ~0x13) return false;
        seen->quantisation[kind & 3] = body.data + at;
        at += kind >> 4 ? 129 : 65;
    }
    return at == body.size;
}

static bool note_huffman(hr_segments *seen, hr_bytes body)
{
    size_t at = 0;
    while (at + 17 <= body.size) {
        int kind = body.data[at], count = 0;
        for (int length = 1; length <= 16; length++) count += body.data[at + length];
        if (kind & ~0x13 || count > 256) return false;
        seen->huffman[kind >> 4][kind & 3] = body.data + at + 1;
        at += 17 + count;
    }
    return at == body.size;
}

static bool copy_quantisers(hr_component *component, const hr_segments *seen, int number)
{
    const uint8_t *table = number < 4 ? seen->quantisation[number] : NULL;
    if (!table) return false;
    for (int k = 0; k < 64; k++) {
        uint32_t quantiser = table[0] >> 4 ? hr_load_be16(table + 1 + 2 * k) : table[1 + k];
        component->quantisers[hr_zigzag[k]] = quantiser * 0x10001;
    }
    return true;
}

static bool is_ycbcr(const hr_segments *seen)
{
    int y = seen->components[0], cb = seen->components[3], cr = seen->components[6];
    return !seen->may_be_rgb && y != 'R' && y != cb && y != cr && cb != cr;
}

/* What the segments before the first scan have said holds for the whole image. */
static bool finish_frame(hr_frame *frame, const hr_segments *seen)
{
    if (!seen->components || (frame->component_count == 3 && !is_ycbcr(seen))) return false;
    for (int c = 0; c < frame->component_count; c++)
        if (!copy_quantisers(&frame->components[c], seen, seen->components[3 * c + 2]))
            return false;
    return true;
}

static bool read_segment(hr_frame *frame, hr_segments *seen, int marker, hr_bytes body)
{
    switch (marker) {
    case SOF0:
    case SOF1:
    case SOF2: seen->progressive = marker == SOF2; return read_size(frame, seen, body);
    case DQT: return !seen->scans && note_quantisation(seen, body);
    case DHT: return note_huffman(seen, body);
    case SOS: return seen->scans++ || finish_frame(frame, seen);
    case DRI:
        if (body.size == 2) frame->restart_interval = hr_load_be16(body.data);
        return body.size == 2;
    case APP14:
        seen->may_be_rgb |= body.size >= 12 && hr_starts_with(body, "Adobe", 5) && !body.data[11];
        return true;
    default: return (marker >= APP0 && marker <= APP15) || marker == COM;
    }
}

hr_jpeg_result hr_segments_open(hr_segments *segments, hr_bytes file, hr_arena *arena,
                                hr_frame **frame)
{
    if (!hr_starts_with(file, "\xFF\xD8", 2)) return HR_JPEG_DECLINED;
    *segments = (hr_segments){.rest = {file.data + 2, file.size - 2}};
    *frame = hr_arena_alloc(arena, sizeof **frame);
    if (!*frame) return HR_JPEG_NO_MEMORY;
    memset(*frame, 0, offsetof(hr_frame, tables));
    return HR_JPEG_OK;
}

bool hr_segments_find_scan(hr_segments *segments, hr_frame *frame, hr_bytes *header)
{
    for (hr_bytes *rest = &segments->rest; rest->size >= 4 && rest->data[0] == 0xFF;) {
        int marker = rest->data[1];
        size_t size = hr_load_be16(rest->data + 2);
        if (size < 2 || size > rest->size - 2) return false;
        *header = (hr_bytes){rest->data + 4, size - 2};
        *rest = (hr_bytes){rest->data + 2 + size, rest->size - 2 - size};
        if (!read_segment(frame, segments, marker, *header)) return false;
        if (marker == SOS) return true;
    }
    return false;
}

bool hr_segments_unstuff(hr_segments *segments, const hr_jpeg_kernels *kernels, uint8_t **out,
                         uint32_t *ends, size_t intervals)
{
    const uint8_t *start = *out, *in = segments->rest.data, *end = in + segments->rest.size;
    for (size_t i = 0;; i++, in += 2) {
        in = kernels->unstuff(out, in, end);
        ends[i] = (uint32_t)(*out - start) * 8;
        if (i + 1 == intervals) break;
        if (end - in < 2 || in[1] != RST0 + i % 8) return false;
    }
    segments->rest = (hr_bytes){in, (size_t)(end - in)};
    return true;
}

bool hr_segments_at_end(const hr_segments *segments)
{
    hr_bytes rest = segments->rest;
    return rest.size >= 2 && rest.data[0] == 0xFF && rest.data[1] == EOI;
}
