#include "parsers/image/jpeg/progressive/entropy.h"

#include <stdlib.h>

#define RARELY(condition) __builtin_expect(condition, 0)

/* Each code waits for the one before. So that it does not wait for memory too, it is looked up by
 * what is left of the last load, while the next load is under way. */
typedef struct bit_reader {
    const uint8_t *coded;
    size_t position;
    uint64_t bits; /* from the position on: at least HR_CODE_QUICK_BITS of them */
} bit_reader;

HR_INLINE bit_reader start_reading(const hr_jpeg_scan *scan, size_t position)
{
    return (bit_reader){scan->coded, position, hr_peek_bits(scan->coded, position)};
}

/* Leaves 26 bits or more: a load gives 57, and a code with its value takes 31 at most. */
HR_INLINE hr_code take_code(bit_reader *in, const hr_codes *codes, int16_t *value)
{
    size_t next = in->bits >> (64 - HR_CODE_QUICK_BITS);
    uint64_t bits = hr_peek_bits(in->coded, in->position);
    hr_code code = {codes->bits[next], codes->zeros[next], codes->excess[next]};
    if (RARELY(!code.bits)) code = hr_codes_search(codes, bits);
    *value = hr_code_value(code, bits);
    in->bits = bits << code.bits;
    in->position += code.bits;
    return code;
}

/* Appends fewer than 64 bits to `*taken`, from a load of their own. */
HR_INLINE void take_bits(bit_reader *in, size_t count, uint64_t *taken)
{
    uint64_t bits = hr_peek_bits(in->coded, in->position);
    if (RARELY(count > 57 - HR_CODE_QUICK_BITS)) {
        bits |= hr_peek_bits(in->coded, in->position + 32) >> 32;
        in->bits = hr_peek_bits(in->coded, in->position + count);
    } else {
        in->bits = bits << count;
    }
    *taken = *taken << count | bits >> 1 >> (63 - count);
    in->position += count;
}

/* The same, just after a code. */
HR_INLINE void take_bits_after_code(bit_reader *in, size_t count, uint64_t *taken)
{
    if (RARELY(count > 26 - HR_CODE_QUICK_BITS)) {
        take_bits(in, count, taken);
        return;
    }
    *taken = *taken << count | in->bits >> 1 >> (63 - count);
    in->bits <<= count;
    in->position += count;
}

/* ---- DC ---- */

HR_INLINE bool start_dc(const hr_unit_span *span, hr_scan_state *state, bool keeps)
{
    const hr_jpeg_scan *scan = span->scan;
    bit_reader in = start_reading(scan, state->position);
    for (int unit = 0; unit < span->count; unit++) {
        for (int m = 0; m < scan->member_count; m++) {
            const hr_scan_member *member = &scan->members[m];
            int16_t difference;
            hr_code code = take_code(&in, member->codes, &difference);
            int dc = state->dc[member->component] += difference;
            /* No image has more, and a checkpoint has no room for more. */
            if (code.zeros || dc < -1024 || dc > 1023) return false;
            if (keeps)
                *span->blocks[m][unit * member->unit_width].coefficients =
                    (int16_t)((unsigned)dc << scan->shift);
        }
        if (in.position > scan->coded_bits) return false;
    }
    state->position = (uint32_t)in.position;
    return true;
}

HR_INLINE bool refine_dc(const hr_unit_span *span, hr_scan_state *state, bool keeps)
{
    const hr_jpeg_scan *scan = span->scan;
    size_t start = state->position, end = start + (size_t)span->count * scan->member_count;
    if (end > scan->coded_bits) return false;
    for (int m = 0; keeps && m < scan->member_count; m++) {
        const hr_open_block *block = span->blocks[m];
        for (size_t at = start + m; at < end; at += scan->member_count) {
            int bit = scan->coded[at / 8] >> (7 - at % 8) & 1;
            *block->coefficients = (int16_t)(*block->coefficients | bit << scan->shift);
            block += scan->members[m].unit_width;
        }
    }
    state->position = (uint32_t)end;
    return true;
}

/* ---- AC ---- */

/* What the loops need of a span, where no store can change it. */
typedef struct band {
    const hr_codes *codes;
    const hr_entropy_tables *tables;
    size_t first, last;
    int shift;
    bool keeps;
} band;

HR_INLINE band band_of(const hr_unit_span *span, bool keeps)
{
    const hr_jpeg_scan *scan = span->scan;
    return (band){
        scan->members[0].codes, span->tables, scan->first, scan->last, scan->shift, keeps};
}

HR_INLINE void set_coefficient(const band *b, hr_open_block *block, size_t k, int16_t value)
{
    if (b->keeps)
        block->coefficients[b->tables->offsets[k]] = (int16_t)((unsigned)value << b->shift);
}

/* These return how many blocks have ended, this one included, or 0 if it is damaged. */
HR_INLINE int start_block(bit_reader *in, const band *b, hr_open_block *block)
{
    for (size_t k = b->first;; k++) {
        int16_t value;
        hr_code code = take_code(in, b->codes, &value);
        k += code.zeros;
        if (k > b->last) return code.zeros == HR_END_OF_BAND ? value : 0;
        set_coefficient(b, block, k, value);
        block->nonzero |= (uint64_t)(value != 0) << k;
        if (k == b->last) return 1;
    }
}

HR_INLINE bool start_ac(const hr_unit_span *span, hr_scan_state *state, bool keeps)
{
    const band b = band_of(span, keeps);
    bit_reader in = start_reading(span->scan, state->position);
    int next = state->ended;
    while (next < span->count) {
        hr_open_block block = span->blocks[0][next];
        int ended = start_block(&in, &b, &block);
        if (!ended || in.position > span->scan->coded_bits) return false;
        span->blocks[0][next].nonzero = block.nonzero;
        next += ended;
    }
    state->position = (uint32_t)in.position;
    state->ended = next - span->count;
    return true;
}

/* The places of the mask's ones, from the lowest. Returns their end. BMI2's pdep could do without
 * this list, but takes hundreds of cycles before Zen 3, and Arm has nothing like it. */
HR_INLINE uint8_t *list_places(uint8_t *places, uint64_t mask, const hr_entropy_tables *tables)
{
#pragma GCC unroll 8
    for (unsigned done = 0; done < 64; done += 8) {
        size_t byte = mask >> done & 0xFF;
        hr_store_le64(places, tables->places[byte] + HR_EACH_BYTE(done));
        places += tables->counts[byte];
    }
    return places;
}

/* A code's zeros count only coefficients that are still zero. The correction bits of the others
 * that it passes come after it. `*k` is the first coefficient that has not been passed. */
HR_INLINE int refine_block(bit_reader *in, const band *b, hr_open_block *block, uint64_t zeros,
                           size_t *k, uint64_t *corrections)
{
    /* `place` may go so far past the list, and is not read there. */
    uint8_t places[64 + HR_INVALID_CODE];
    const uint8_t *end = list_places(places, zeros, b->tables);
    for (const uint8_t *place = places;; place++) {
        int16_t value;
        hr_code code = take_code(in, b->codes, &value);
        place += code.zeros;
        if (place >= end) return code.zeros == HR_END_OF_BAND ? value : 0;
        size_t target = *place;
        take_bits_after_code(in, target - (*k + code.zeros), corrections);
        set_coefficient(b, block, target, value);
        block->nonzero |= (uint64_t)(value & 1) << target;
        *k = target + 1;
        if (target == b->last) return 1;
    }
}

HR_INLINE bool refine_ac(const hr_unit_span *span, hr_scan_state *state, bool keeps)
{
    const hr_jpeg_scan *scan = span->scan;
    const band b = band_of(span, keeps);
    bit_reader in = start_reading(scan, state->position);
    uint64_t mask = UINT64_MAX >> (63 - b.last) & UINT64_MAX << b.first;
    int ended = state->ended;
    for (hr_open_block *at = span->blocks[0], *end = at + span->count; at < end; at++, ended--) {
        hr_open_block block = *at;
        uint64_t history = block.nonzero & mask, corrections = 0;
        size_t k = b.first;
        if (!ended) ended = refine_block(&in, &b, &block, mask ^ history, &k, &corrections);
        take_bits(&in, __builtin_popcountll(history >> 1 >> (k - 1)), &corrections);
        if (!ended || in.position > scan->coded_bits) return false;
        if (keeps)
            block.corrections[scan->refinement * HR_LANES] =
                corrections << (-__builtin_popcountll(history) & 63);
        at->nonzero = block.nonzero;
    }
    state->position = (uint32_t)in.position;
    state->ended = ended;
    return true;
}

/* Where `keeps` is false, the compiler drops all work on values. */
HR_INLINE bool decode_scan(const hr_unit_span *span, hr_scan_state *state, bool keeps)
{
    const hr_jpeg_scan *scan = span->scan;
    if (!scan->first)
        return scan->refines ? refine_dc(span, state, keeps) : start_dc(span, state, keeps);
    return scan->refines ? refine_ac(span, state, keeps) : start_ac(span, state, keeps);
}

HR_INLINE bool decode_span(const hr_unit_span *span, hr_scan_state *state)
{
    return span->in_window ? decode_scan(span, state, true) : decode_scan(span, state, false);
}

/* All scans have been through these blocks. But this one and those after it gave new coefficients a
 * size below 2 * step, so the larger ones are those that have a correction bit. */
HR_INLINE void correct_group(hr_block_group *restrict group, const hr_jpeg_scan *scan)
{
    uint64_t *corrections_left = group->corrections[scan->refinement];
    int16_t step = (int16_t)(1 << scan->shift), largest_new = (int16_t)(2 * step - 1);
    /* 16 coefficients take no more bits than a vector's lane has. */
    for (int first = scan->first; first <= scan->last; first += 16) {
        int16_t bits[HR_LANES], taken[HR_LANES] = {0};
        uint64_t any = 0;
        for (int lane = 0; lane < HR_LANES; lane++) {
            bits[lane] = (int16_t)(corrections_left[lane] >> 48);
            any |= corrections_left[lane];
        }
        if (!any) return;
        for (int k = first, end = HR_MIN(first + 16, scan->last + 1); k < end; k++) {
            int16_t *values = group->blocks.at[hr_zigzag[k]];
            for (int lane = 0; lane < HR_LANES; lane++) {
                int16_t value = values[lane], sign = (int16_t)(value >> 15);
                int16_t old = (int16_t)abs(value) > largest_new ? -1 : 0;
                int16_t used = (int16_t)(bits[lane] & old), growth = (int16_t)(used >> 15 & step);
                values[lane] = (int16_t)(value + (growth ^ sign) - sign);
                bits[lane] = (int16_t)(bits[lane] + used);
                taken[lane] = (int16_t)(taken[lane] - old);
            }
        }
        for (int lane = 0; lane < HR_LANES; lane++) corrections_left[lane] <<= taken[lane];
    }
}

static bool decode(const hr_unit_span *span, hr_scan_state *state)
{
    return decode_span(span, state);
}

static void correct(hr_block_group *group, const hr_jpeg_scan *scan)
{
    correct_group(group, scan);
}

#if HR_X86
HR_TARGET_AVX2 static bool decode_avx2(const hr_unit_span *span, hr_scan_state *state)
{
    return decode_span(span, state);
}

HR_TARGET_AVX2 static void correct_avx2(hr_block_group *group, const hr_jpeg_scan *scan)
{
    correct_group(group, scan);
}
#endif

void hr_entropy_kernels_init(hr_entropy_kernels *kernels, hr_cpu_flags cpu)
{
    *kernels = (hr_entropy_kernels){decode, correct};
#if HR_X86
    if (cpu & HR_CPU_AVX2) *kernels = (hr_entropy_kernels){decode_avx2, correct_avx2};
#else
    (void)cpu;
#endif
}

void hr_entropy_tables_init(hr_entropy_tables *tables)
{
    tables->places[0] = tables->counts[0] = 0;
    for (unsigned byte = 1; byte < 256; byte++) {
        unsigned without_lowest = byte & (byte - 1);
        tables->counts[byte] = tables->counts[without_lowest] + 1;
        tables->places[byte] = tables->places[without_lowest] << 8 | __builtin_ctz(byte);
    }
    for (int k = 0; k < 64; k++) tables->offsets[k] = hr_zigzag[k] * HR_LANES;
}
