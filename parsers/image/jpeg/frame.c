#include "parsers/image/jpeg/frame.h"

#include "parsers/image/jpeg/segments.h"

/* Three of these, one inside the other, make the 128 entries past a block's end. */
#define FOUR(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__

/* clang-format off */
const uint8_t hr_zigzag[] = {0,  1,  8,  16, 9,  2,  3,  10, 17, 24, 32, 25, 18, 11, 4,  5,
                             12, 19, 26, 33, 40, 48, 41, 34, 27, 20, 13, 6,  7,  14, 21, 28,
                             35, 42, 49, 56, 57, 50, 43, 36, 29, 22, 15, 23, 30, 37, 44, 51,
                             58, 59, 52, 45, 38, 31, 39, 46, 53, 60, 61, 54, 47, 55, 62, 63,
                             FOUR(FOUR(FOUR(63, 63)))};
/* clang-format on */

/* `*built` is the table, if another component has it too. */
static const hr_huffman *build_table(hr_frame *frame, const uint8_t *definition, bool is_ac,
                                     const hr_huffman **built)
{
    if (*built || !definition) return *built;
    hr_huffman *table = &frame->tables[frame->table_count++];
    if (!hr_huffman_init(table, is_ac, definition)) return NULL;
    *built = table;
    return table;
}

static bool read_scan_header(hr_frame *frame, const hr_segments *seen, hr_bytes body)
{
    size_t count = frame->component_count;
    if (seen->progressive || body.size != 4 + 2 * count || body.data[0] != count) return false;
    const hr_huffman *built[2][4] = {0};
    for (size_t c = 0; c < count; c++) {
        hr_component *component = &frame->components[c];
        int name = body.data[1 + 2 * c];
        int dc = body.data[2 + 2 * c] >> 4, ac = body.data[2 + 2 * c] & 15;
        if (name != seen->components[3 * c] || dc > 3 || ac > 3) return false;
        component->dc = build_table(frame, seen->huffman[0][dc], false, &built[0][dc]);
        component->ac = build_table(frame, seen->huffman[1][ac], true, &built[1][ac]);
        if (!component->dc || !component->ac) return false;
    }
    const uint8_t *progression = body.data + 1 + 2 * count;
    return progression[0] == 0 && progression[1] == 63 && progression[2] == 0;
}

static hr_jpeg_result read_scan(hr_frame *frame, hr_segments *segments,
                                const hr_jpeg_kernels *kernels, hr_arena *arena)
{
    size_t mcus = (size_t)frame->columns * frame->rows, size = segments->rest.size;
    /* No block has fewer than two bits. */
    if (size > HR_MAX_CODED_BYTES || mcus > 4 * size) return HR_JPEG_DECLINED;
    size_t intervals = frame->restart_interval ? (mcus - 1) / frame->restart_interval + 1 : 1;
    uint8_t *coded = hr_arena_alloc(arena, size + HR_MCU_BYTES), *out = coded;
    uint32_t *ends = hr_arena_alloc(arena, intervals * sizeof *ends);
    if (!coded || !ends) return HR_JPEG_NO_MEMORY;
    if (!hr_segments_unstuff(segments, kernels, &out, ends, intervals) ||
        !hr_segments_at_end(segments))
        return HR_JPEG_DECLINED;
    memset(out, 0, HR_MCU_BYTES);
    frame->coded = coded;
    frame->coded_bits = ends[intervals - 1];
    frame->interval_ends = ends;
    return HR_JPEG_OK;
}

hr_jpeg_result hr_frame_open(hr_bytes file, const hr_jpeg_kernels *kernels, hr_arena *arena,
                             hr_frame **frame)
{
    hr_segments segments;
    hr_jpeg_result result = hr_segments_open(&segments, file, arena, frame);
    if (result) return result;
    hr_bytes header;
    if (!hr_segments_find_scan(&segments, *frame, &header) ||
        !read_scan_header(*frame, &segments, header))
        return HR_JPEG_DECLINED;
    return read_scan(*frame, &segments, kernels, arena);
}
