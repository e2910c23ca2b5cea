#include "parsers/image/jpeg/progressive/script.h"

#include "parsers/image/jpeg/segments.h"

/* libjpeg refuses more. */
#define MOST_SHIFT 13
/* With its shift, an AC coefficient has no more bits than this, so it fits 16 with its sign. */
#define MOST_AC_BITS 15
#define NOT_CODED 0xFF

typedef struct parser {
    hr_script *script;
    hr_segments segments;
    const hr_jpeg_kernels *kernels;
    hr_arena *arena;
    uint8_t *out;          /* where the next scan's data goes */
    uint8_t shifts[3][64]; /* of each coefficient's last scan so far, or NOT_CODED */
} parser;

/* From the last three bytes of a scan's header. */
static bool read_band(hr_jpeg_scan *scan, const uint8_t *bytes, int components)
{
    int earlier_shift = bytes[2] >> 4;
    *scan = (hr_jpeg_scan){
        .first = bytes[0], .last = bytes[1], .shift = bytes[2] & 15, .refines = earlier_shift != 0};
    if (scan->shift > MOST_SHIFT || (scan->refines && earlier_shift != scan->shift + 1))
        return false;
    if (!scan->first) return !scan->last;
    return components == 1 && scan->first <= scan->last && scan->last < 64;
}

/* False unless the scan goes on where earlier ones left its coefficients, and DC came first. */
static bool note_progress(uint8_t shifts[64], const hr_jpeg_scan *scan)
{
    for (int k = scan->first; k <= scan->last; k++) {
        if (shifts[k] != (scan->refines ? scan->shift + 1 : NOT_CODED)) return false;
        shifts[k] = (uint8_t)scan->shift;
    }
    return shifts[0] != NOT_CODED;
}

/* `numbers` holds those of the tables for DC and for AC. */
static hr_jpeg_result build_codes(parser *p, const hr_jpeg_scan *scan, int numbers,
                                  const hr_codes **result)
{
    bool is_ac = scan->first > 0;
    if (!is_ac && scan->refines) return HR_JPEG_OK;
    int number = is_ac ? numbers & 15 : numbers >> 4;
    const uint8_t *definition = number < 4 ? p->segments.huffman[is_ac][number] : NULL;
    if (!definition) return HR_JPEG_DECLINED;
    hr_codes *codes = hr_arena_alloc(p->arena, sizeof *codes);
    if (!codes) return HR_JPEG_NO_MEMORY;
    *result = codes;
    int most_value_bits = scan->refines ? 1 : MOST_AC_BITS - (is_ac ? scan->shift : 0);
    return hr_codes_init(codes, is_ac, definition, most_value_bits) ? HR_JPEG_OK : HR_JPEG_DECLINED;
}

static void add_members(hr_jpeg_scan *scan, const hr_frame *frame, int c, bool alone,
                        const hr_codes *codes)
{
    const hr_component *component = &frame->components[c];
    scan->across = alone ? component->across : 1;
    scan->down = alone ? component->down : 1;
    /* Only luma has several blocks in an MCU. */
    scan->columns = scan->across > 1 ? (frame->width + 7) / 8 : frame->columns;
    scan->rows = scan->down > 1 ? (frame->height + 7) / 8 : frame->rows;
    int width = component->across / scan->across, height = component->down / scan->down;
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            scan->members[scan->member_count++] = (hr_scan_member){c, x, y, width, codes};
}

static hr_jpeg_result read_header(parser *p, hr_jpeg_scan *scan, hr_bytes body)
{
    const hr_frame *frame = p->script->frame;
    int count = body.size ? body.data[0] : 0;
    if (!count || body.size != 4 + 2 * (size_t)count ||
        !read_band(scan, body.data + 1 + 2 * count, count))
        return HR_JPEG_DECLINED;
    /* Components come in the frame's order. */
    for (int i = 0, c = 0; i < count; i++, c++) {
        const uint8_t *listed = body.data + 1 + 2 * i;
        while (c < frame->component_count && p->segments.components[3 * c] != listed[0]) c++;
        if (c == frame->component_count || !note_progress(p->shifts[c], scan))
            return HR_JPEG_DECLINED;
        const hr_codes *codes = NULL;
        hr_jpeg_result result = build_codes(p, scan, listed[1], &codes);
        if (result) return result;
        add_members(scan, frame, c, count == 1, codes);
        if (scan->first && scan->refines) scan->refinement = p->script->refinements[c]++;
    }
    return HR_JPEG_OK;
}

static hr_jpeg_result read_data(parser *p, hr_jpeg_scan *scan)
{
    int units = scan->columns * scan->rows, restart_interval = p->script->frame->restart_interval;
    scan->interval = restart_interval ? restart_interval : units;
    size_t intervals = (units - 1) / scan->interval + 1;
    if (intervals > p->segments.rest.size) return HR_JPEG_DECLINED;
    uint32_t *ends = hr_arena_alloc(p->arena, intervals * sizeof *ends);
    if (!ends) return HR_JPEG_NO_MEMORY;
    scan->coded = p->out;
    if (!hr_segments_unstuff(&p->segments, p->kernels, &p->out, ends, intervals))
        return HR_JPEG_DECLINED;
    scan->coded_bits = ends[intervals - 1];
    scan->interval_ends = ends;
    return HR_JPEG_OK;
}

static bool is_complete(const parser *p)
{
    uint8_t missing = 0;
    for (int c = 0; c < p->script->frame->component_count; c++)
        for (int k = 0; k < 64; k++) missing |= p->shifts[c][k];
    return !missing;
}

static hr_jpeg_result read_scans(parser *p)
{
    hr_script *script = p->script;
    do {
        hr_bytes header;
        if (script->scan_count == HR_MOST_SCANS ||
            !hr_segments_find_scan(&p->segments, script->frame, &header) ||
            !p->segments.progressive)
            return HR_JPEG_DECLINED;
        hr_jpeg_scan *scan = &script->scans[script->scan_count++];
        hr_jpeg_result result = read_header(p, scan, header);
        if (!result) result = read_data(p, scan);
        if (result) return result;
    } while (!hr_segments_at_end(&p->segments));
    memset(p->out, 0, HR_MCU_BYTES);
    return is_complete(p) ? HR_JPEG_OK : HR_JPEG_DECLINED;
}

hr_jpeg_result hr_script_open(hr_bytes file, const hr_jpeg_kernels *kernels, hr_arena *arena,
                              hr_script **script)
{
    if (file.size > HR_MAX_CODED_BYTES) return HR_JPEG_DECLINED;
    parser p = {.kernels = kernels, .arena = arena};
    p.script = *script = hr_arena_alloc(arena, sizeof **script);
    p.out = hr_arena_alloc(arena, file.size + HR_MCU_BYTES);
    if (!p.script || !p.out) return HR_JPEG_NO_MEMORY;
    memset(p.script, 0, offsetof(hr_script, scans));
    memset(p.shifts, NOT_CODED, sizeof p.shifts);
    hr_jpeg_result result = hr_segments_open(&p.segments, file, arena, &p.script->frame);
    return result ? result : read_scans(&p);
}
