#include "parsers/image/jpeg/frame.h"

#include "parsers/image/jpeg/kernels.h"

enum { SOF0 = 0xC0, SOF1 = 0xC1, DHT = 0xC4, RST0 = 0xD0, EOI = 0xD9, SOS = 0xDA, DQT = 0xDB };
enum { DRI = 0xDD, APP0 = 0xE0, APP14 = 0xEE, APP15 = 0xEF, COM = 0xFE };

#define LIBJPEG_MAX_SIDE 65500

/* Three of these, one inside the other, make the 128 entries past a block's end. */
#define FOUR(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__

/* clang-format off */
const uint8_t hr_zigzag[] = {0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,
                             12, 19, 26, 33, 40, 48, 41, 34, 27, 20, 13, 6,  7,  14, 21, 28,
                             35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51,
                             58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63,
                             FOUR(FOUR(FOUR(63, 63)))};
/* clang-format on */

/* Where the segments so far define things. */
typedef struct headers {
    const uint8_t *components; /* three bytes each: name, sampling and quantisation table */
    const uint8_t *quantisation[4];
    const uint8_t *huffman[2][4];
    const hr_huffman *built[2][4];
    bool may_be_rgb;
} headers;

static bool read_size(hr_frame *frame, headers *seen, hr_bytes body)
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
static bool note_quantisation(headers *seen, hr_bytes body)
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

static bool note_huffman(headers *seen, hr_bytes body)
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

static const hr_huffman *build_table(hr_frame *frame, headers *seen, bool is_ac, int number)
{
    if (number > 3 || !seen->huffman[is_ac][number]) return NULL;
    if (seen->built[is_ac][number]) return seen->built[is_ac][number];
    hr_huffman *table = &frame->tables[frame->table_count++];
    if (!hr_huffman_init(table, is_ac, seen->huffman[is_ac][number])) return NULL;
    seen->built[is_ac][number] = table;
    return table;
}

static bool copy_quantisers(hr_component *component, const headers *seen, int number)
{
    const uint8_t *table = number < 4 ? seen->quantisation[number] : NULL;
    if (!table) return false;
    for (int k = 0; k < 64; k++) {
        uint32_t quantiser = table[0] >> 4 ? hr_load_be16(table + 1 + 2 * k) : table[1 + k];
        component->quantisers[hr_zigzag[k]] = quantiser * 0x10001;
    }
    return true;
}

static bool is_ycbcr(const headers *seen)
{
    int y = seen->components[0], cb = seen->components[3], cr = seen->components[6];
    return !seen->may_be_rgb && y != 'R' && y != cb && y != cr && cb != cr;
}

static bool read_scan_header(hr_frame *frame, headers *seen, hr_bytes body)
{
    if (!seen->components) return false;
    size_t count = frame->component_count;
    if (body.size != 4 + 2 * count || body.data[0] != count || (count == 3 && !is_ycbcr(seen)))
        return false;
    for (size_t c = 0; c < count; c++) {
        hr_component *component = &frame->components[c];
        int name = body.data[1 + 2 * c], tables = body.data[2 + 2 * c];
        component->dc = build_table(frame, seen, false, tables >> 4);
        component->ac = build_table(frame, seen, true, tables & 15);
        if (name != seen->components[3 * c] || !component->dc || !component->ac ||
            !copy_quantisers(component, seen, seen->components[3 * c + 2]))
            return false;
    }
    const uint8_t *progression = body.data + 1 + 2 * count;
    return progression[0] == 0 && progression[1] == 63 && progression[2] == 0;
}

static bool read_segment(hr_frame *frame, headers *seen, int marker, hr_bytes body)
{
    switch (marker) {
    case SOF0:
    case SOF1: return read_size(frame, seen, body);
    case DQT: return note_quantisation(seen, body);
    case DHT: return note_huffman(seen, body);
    case SOS: return read_scan_header(frame, seen, body);
    case DRI:
        if (body.size == 2) frame->restart_interval = hr_load_be16(body.data);
        return body.size == 2;
    case APP14:
        seen->may_be_rgb |= body.size >= 12 && hr_starts_with(body, "Adobe", 5) && !body.data[11];
        return true;
    default: return (marker >= APP0 && marker <= APP15) || marker == COM;
    }
}

/* Returns where the scan starts, or 0. */
static size_t read_headers(hr_frame *frame, hr_bytes file)
{
    headers seen = {0};
    if (!hr_starts_with(file, "\xFF\xD8", 2)) return 0;
    for (size_t at = 2; at + 4 <= file.size && file.data[at] == 0xFF;) {
        int marker = file.data[at + 1];
        size_t size = hr_load_be16(file.data + at + 2);
        if (size < 2 || size > file.size - at - 2 ||
            !read_segment(frame, &seen, marker, (hr_bytes){file.data + at + 4, size - 2}))
            return 0;
        at += 2 + size;
        if (marker == SOS) return at;
    }
    return 0;
}

static hr_baseline_result read_scan(hr_frame *frame, hr_bytes scan, const hr_jpeg_kernels *kernels,
                                    hr_arena *arena)
{
    size_t mcus = (size_t)frame->columns * frame->rows;
    /* No block has fewer than two bits. */
    if (scan.size > HR_MAX_CODED_BYTES || mcus > 4 * scan.size) return HR_BASELINE_DECLINED;
    size_t intervals = frame->restart_interval ? (mcus - 1) / frame->restart_interval + 1 : 1;
    uint8_t *coded = hr_arena_alloc(arena, scan.size + HR_MCU_BYTES), *out = coded;
    uint32_t *ends = hr_arena_alloc(arena, intervals * sizeof *ends);
    if (!coded || !ends) return HR_BASELINE_NO_MEMORY;
    const uint8_t *in = scan.data, *end = scan.data + scan.size;
    for (size_t i = 0; i < intervals; i++, in += 2) {
        in = kernels->unstuff(&out, in, end);
        if (end - in < 2 || in[1] != (i + 1 < intervals ? RST0 + i % 8 : EOI))
            return HR_BASELINE_DECLINED;
        ends[i] = (uint32_t)(out - coded) * 8;
        frame->coded_bits = ends[i];
    }
    memset(out, 0, HR_MCU_BYTES);
    frame->coded = coded;
    frame->interval_ends = ends;
    return HR_BASELINE_OK;
}

hr_baseline_result hr_frame_open(hr_bytes file, const hr_jpeg_kernels *kernels, hr_arena *arena,
                                 hr_frame **frame)
{
    *frame = hr_arena_alloc(arena, sizeof **frame);
    if (!*frame) return HR_BASELINE_NO_MEMORY;
    memset(*frame, 0, offsetof(hr_frame, tables));
    size_t start = read_headers(*frame, file);
    if (!start) return HR_BASELINE_DECLINED;
    return read_scan(*frame, (hr_bytes){file.data + start, file.size - start}, kernels, arena);
}
