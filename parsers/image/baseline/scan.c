#include "parsers/image/baseline/scan.h"

#include "parsers/image/baseline/bits.h"
#include "parsers/image/baseline/kernels.h"

#define INLINE static inline __attribute__((always_inline))
#define LEAP_BITS 11

/* A leap passes over all AC symbols whose codes lie within the next bits. Its low byte is their
 * bits, and its high byte their advance. Entry 2^n + b is for the n bits b. */
typedef struct leap_table {
    uint16_t leaps[2 << LEAP_BITS];
} leap_table;

typedef struct scanner {
    const hr_frame *frame;
    const uint16_t *leaps[3]; /* by component, for LEAP_BITS bits */
    int spacing;
    hr_checkpoint *points;
} scanner;

/* Fills the `count` entries that start with one code. */
static void fill_code(uint16_t *out, int count, hr_symbol symbol, const uint16_t *rest, int rests)
{
    uint16_t first = (uint16_t)(symbol.advance << 8 | symbol.bits);
    if (rests < 2 || symbol.advance == HR_END_OF_BLOCK) {
        for (int i = 0; i < count; i++) out[i] = first;
        return;
    }
    for (int i = 0; i < rests; i++) {
        uint16_t both = first + rest[i];
        out[i] = both & HR_BAD_CODE << 8 ? first : both;
    }
    for (int done = rests; done < count; done *= 2) memcpy(out + done, out, done * sizeof *out);
}

static const uint16_t *build_leaps(const hr_huffman *table, leap_table *built)
{
    for (int n = 1; n <= LEAP_BITS; n++) {
        uint16_t *out = built->leaps + (1 << n), *end = out + (1 << n);
        uint32_t code = 0;
        for (int length = 1; length <= n; length++) {
            for (; code < table->limit[length]; code += 1 << (16 - length)) {
                hr_symbol symbol = hr_huffman_symbol(table, code, length);
                int rests = symbol.bits < n ? 1 << (n - symbol.bits) : 0;
                fill_code(out, 1 << (n - length), symbol, built->leaps + rests, rests);
                out += 1 << (n - length);
            }
        }
        while (out < end) *out++ = n == LEAP_BITS ? HR_BAD_CODE << 8 : 0;
    }
    return built->leaps + (1 << LEAP_BITS);
}

/* Whether a block is whole once `next` is its next coefficient. */
INLINE bool is_whole(unsigned next)
{
    return (next == 64) | (next - HR_END_OF_BLOCK < 64);
}

INLINE bool pass_block(hr_bit_reader *reader, const hr_component *component, const uint16_t *leaps,
                       int *dc)
{
    hr_bits_fill(reader);
    hr_symbol symbol = hr_huffman_decode(component->dc, reader->bits);
    if (symbol.advance == HR_BAD_CODE) return false;
    *dc += hr_symbol_value(symbol, reader->bits);
    hr_bits_skip(reader, symbol.bits);
    for (unsigned k = 1;;) {
        /* Enough bits are always left for this, so it need not wait for the filling. */
        unsigned leap = leaps[reader->bits >> (64 - LEAP_BITS)], next = k + (leap >> 8);
        hr_bits_fill(reader);
        if (__builtin_expect(next < 64, 1)) {
            hr_bits_skip(reader, leap & 63);
            k = next;
            continue;
        }
        if (is_whole(next)) {
            hr_bits_skip(reader, leap & 63);
            return true;
        }
        symbol = hr_huffman_decode(component->ac, reader->bits);
        hr_bits_skip(reader, symbol.bits);
        k += symbol.advance;
        if (k >= 64) return is_whole(k);
    }
}

/* Moves past the bits that fill the last byte. False unless an interval ends there. */
INLINE bool end_interval(hr_bit_reader *reader, const hr_frame *frame, uint32_t end)
{
    uint32_t position = (hr_bits_position(reader, frame->coded) + 7) & ~7u;
    *reader = hr_bits_at(frame->coded, position);
    return position == end;
}

INLINE bool pass_frame(const scanner *s)
{
    const hr_frame *frame = s->frame;
    const uint32_t *end = frame->interval_ends;
    hr_checkpoint *point = s->points;
    hr_bit_reader reader = hr_bits_at(frame->coded, 0);
    int luma_blocks = frame->components[0].across * frame->components[0].down;
    int interval = frame->restart_interval ? frame->restart_interval : INT32_MAX, left = interval;
    int y = 0, cb = 0, cr = 0;
    for (int row = 0; row < frame->rows; row++) {
        for (int column = 0, next_point = 0; column < frame->columns; column++, left--) {
            if (!left) {
                if (!end_interval(&reader, frame, *end++)) return false;
                y = cb = cr = 0;
                left = interval;
            }
            uint32_t position = hr_bits_position(&reader, frame->coded);
            uint64_t a = (unsigned)y + 1024, b = (unsigned)cb + 1024, c = (unsigned)cr + 1024;
            if (position > *end || (a | b | c) > 0x7FF) return false;
            if (column == next_point) {
                *point++ = position | a << 31 | b << 42 | c << 53;
                next_point += s->spacing;
            }
            for (int block = 0; block < luma_blocks; block++)
                if (!pass_block(&reader, &frame->components[0], s->leaps[0], &y)) return false;
            if (frame->component_count == 3 &&
                !(pass_block(&reader, &frame->components[1], s->leaps[1], &cb) &&
                  pass_block(&reader, &frame->components[2], s->leaps[2], &cr)))
                return false;
        }
    }
    return hr_bits_position(&reader, frame->coded) <= *end && end_interval(&reader, frame, *end);
}

#if HR_X86
HR_TARGET_AVX2 static bool pass_frame_bmi2(const scanner *s)
{
    return pass_frame(s);
}
#endif

hr_status hr_frame_scan(hr_frame *frame, const hr_jpeg_kernels *kernels, int spacing,
                        hr_checkpoint *points, hr_arena *arena)
{
    scanner s = {.frame = frame, .spacing = spacing, .points = points};
    leap_table *tables = hr_arena_alloc(arena, frame->component_count * sizeof *tables);
    if (!tables) return HR_ENOMEM;
    for (int t = 0; t < frame->table_count; t++) hr_huffman_fill_quick(&frame->tables[t]);
    for (int c = 0; c < frame->component_count; c++) {
        const hr_huffman *ac = frame->components[c].ac;
        bool shared = c && ac == frame->components[c - 1].ac;
        s.leaps[c] = shared ? s.leaps[c - 1] : build_leaps(ac, &tables[c]);
    }
#if HR_X86
    if (kernels->tier >= HR_CPU_AVX2) return pass_frame_bmi2(&s) ? HR_OK : HR_DROP;
#else
    (void)kernels;
#endif
    return pass_frame(&s) ? HR_OK : HR_DROP;
}
