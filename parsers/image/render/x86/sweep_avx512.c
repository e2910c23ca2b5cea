/* The usual resize in one loop, from a strip of rows to the batch, with the bytes of the separate
 * kernels. It goes down the strip 16 columns at a time. Each column keeps its last four resampled
 * pixels in one 32-bit lane, row r in byte r % 4, which is just what VNNI sums for the vertical
 * pass. So nothing is packed or unpacked, and the stores to memory are spread among the sums. */
#include "parsers/image/render/render.h"
#include "parsers/image/render/x86/simd.h"

#if HR_X86

/* Masks have a bit for each byte, and so a hexadecimal digit for each 32-bit lane. The first
 * selects byte 0 of every lane, or byte n when shifted by n. */
#define FIRST_BYTES 0x1111111111111111u
#define FIRST_THREE_BYTES 0x7777777777777777u

/* Sixteen outputs of a filter with four taps. A weight is three signed bytes, the lowest first:
 * byte t of a lane of `digits[d]` is digit d of the weight of that output's tap t. */
typedef struct quad_filter {
    __m512i starts, ends;
    __m512i digits[3];
} quad_filter;

typedef struct column_group {
    __m512i shuffle, digits[3];
    __m512i recent[3]; /* by channel */
} column_group;

struct hr_sweep_plan {
    column_group *groups;
    int *starts; /* by group */
    /* By output row. */
    int *ends;
    int32_t *digits[3];
};

/* As in filter.c, operation for operation: sets the taps' range and the four weights of eight
 * outputs. */
HR_TARGET_AVX512 HR_INLINE void weigh_eight(const hr_scaling *scaling, __m256i outputs,
                                            __m256i *starts, __m256i *ends, __m256i weights[4])
{
    __m512d centre = scaling->start + (_mm512_cvtepi32_pd(outputs) + 0.5) * scaling->scale;
    *starts = _mm256_max_epi32(_mm512_cvttpd_epi32(centre - scaling->support + 0.5),
                               _mm256_set1_epi32(scaling->low));
    *ends = _mm256_min_epi32(_mm512_cvttpd_epi32(centre + scaling->support + 0.5),
                             _mm256_set1_epi32(scaling->high));
    __m512d exact[4], total = _mm512_setzero_pd();
    for (int t = 0; t < 4; t++) {
        __m256i tap = _mm256_add_epi32(*starts, _mm256_set1_epi32(t));
        __m512d distance = (_mm512_cvtepi32_pd(tap) - centre + 0.5) * (1 / scaling->widening);
        exact[t] = _mm512_maskz_max_pd(_mm256_cmplt_epi32_mask(tap, *ends),
                                       1 - _mm512_abs_pd(distance), _mm512_setzero_pd());
        total += exact[t];
    }
    for (int t = 0; t < 4; t++)
        weights[t] = _mm512_cvttpd_epi32(exact[t] / total * (double)(1 << HR_WEIGHT_BITS) + 0.5);
}

HR_TARGET_AVX512 HR_INLINE __m512i join_halves(__m256i low, __m256i high)
{
    return _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}

/* Outputs past the last repeat it. */
HR_TARGET_AVX512 static quad_filter weigh_group(const hr_scaling *scaling, int first, bool mirrored)
{
    __m256i starts[2], ends[2], weights[2][4], last = _mm256_set1_epi32(scaling->count - 1);
    for (int half = 0; half < 2; half++) {
        __m256i outputs = _mm256_add_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
                                           _mm256_set1_epi32(first + 8 * half));
        outputs = _mm256_min_epi32(outputs, last);
        if (mirrored) outputs = _mm256_sub_epi32(last, outputs);
        outputs = _mm256_add_epi32(outputs, _mm256_set1_epi32(scaling->first));
        weigh_eight(scaling, outputs, &starts[half], &ends[half], weights[half]);
    }
    __m512i from = _mm512_set1_epi32(scaling->from), bias = _mm512_set1_epi32(HR_DIGIT_BIAS);
    quad_filter filter = {.starts = _mm512_sub_epi32(join_halves(starts[0], starts[1]), from),
                          .ends = _mm512_sub_epi32(join_halves(ends[0], ends[1]), from)};
    /* This transposes the bytes of each lane. Tap t has its digit d in byte d of `balanced`, and
     * turning that left by t - d bytes brings it to byte t, where the mask takes it. */
    for (int t = 0; t < 4; t++) {
        __m512i balanced = _mm512_add_epi32(join_halves(weights[0][t], weights[1][t]), bias) ^ bias;
        for (int d = 0; d < 3; d++)
            filter.digits[d] = _mm512_mask_mov_epi8(
                filter.digits[d], FIRST_BYTES << t,
                _mm512_rolv_epi32(balanced, _mm512_set1_epi32(8 * (t - d) & 31)));
    }
    return filter;
}

/* A group loads 64 bytes from its leftmost tap. At a scale of 2 at most, its outputs start
 * within about 30 bytes of that, so one permutation gives each lane its four taps. */
HR_TARGET_AVX512 static void plan_columns(hr_sweep_plan *plan, const hr_scaling *across,
                                          bool mirrored)
{
    for (int x = 0; x < across->count; x += 16) {
        quad_filter filter = weigh_group(across, x, mirrored);
        int start = _mm512_reduce_min_epi32(filter.starts);
        plan->starts[x / 16] = start;
        __m512i offsets = _mm512_sub_epi32(filter.starts, _mm512_set1_epi32(start));
        offsets = _mm512_mullo_epi32(offsets, _mm512_set1_epi32(HR_BYTE_ONES));
        plan->groups[x / 16] =
            (column_group){.shuffle = _mm512_add_epi32(offsets, _mm512_set1_epi32(HR_BYTE_RAMP)),
                           .digits = {filter.digits[0], filter.digits[1], filter.digits[2]}};
    }
}

HR_TARGET_AVX512 static void plan_rows(hr_sweep_plan *plan, const hr_scaling *down)
{
    for (int y = 0; y < down->count; y += 16) {
        quad_filter filter = weigh_group(down, y, false);
        _mm512_storeu_si512(plan->ends + y, filter.ends);
        /* Tap t is row start + t, which lies in byte (start + t) % 4 of `recent`. So the weights
         * turn left by `start` bytes, which is 8 times as many bits, modulo 32. A byte that
         * still holds an older row meets a weight of 0. */
        __m512i turn = _mm512_slli_epi32(filter.starts, 3);
        for (int d = 0; d < 3; d++)
            _mm512_storeu_si512(plan->digits[d] + y, _mm512_rolv_epi32(filter.digits[d], turn));
    }
}

static hr_sweep_plan *plan_sweep(const hr_scaling *across, const hr_scaling *down, bool mirrored,
                                 hr_arena *arena)
{
    size_t groups = hr_ceil_div(across->count, 16), rows = hr_round_up(down->count, 16);
    hr_sweep_plan *plan = hr_arena_alloc(arena, sizeof *plan);
    column_group *columns = hr_arena_alloc(arena, groups * sizeof *columns);
    int32_t *numbers = hr_arena_alloc(arena, (4 * rows + groups) * sizeof *numbers);
    if (!plan || !columns || !numbers) return NULL;
    *plan = (hr_sweep_plan){.groups = columns,
                            .starts = numbers + 4 * rows,
                            .ends = numbers + 3 * rows,
                            .digits = {numbers, numbers + rows, numbers + 2 * rows}};
    plan_columns(plan, across, mirrored);
    plan_rows(plan, down);
    return plan;
}

/* dpbusd adds four products of an unsigned and a signed byte to each lane. With S0, S1 and S2 those
 * sums for the three digits, the whole is HALF + S0 + 256 S1 + 65536 S2. Each shift by 8 drops bits
 * that no later term can change, so the result is exactly the whole shifted down by 16, and the
 * rounded pixel starts at PIXEL_BIT. No weight is negative, so it needs no clamping. */
#define PIXEL_BIT (HR_WEIGHT_BITS - 16)
HR_TARGET_AVX512_VBMI HR_INLINE __m512i weigh(__m512i pixels, const __m512i digits[3])
{
    __m512i sum = _mm512_dpbusd_epi32(_mm512_set1_epi32(HR_WEIGHT_HALF), pixels, digits[0]);
    sum = _mm512_dpbusd_epi32(_mm512_srai_epi32(sum, 8), pixels, digits[1]);
    return _mm512_dpbusd_epi32(_mm512_srai_epi32(sum, 8), pixels, digits[2]);
}

/* multishift fills each byte from any bit offset within its 64 bits, which hold two lanes. The four
 * bytes of the lower lane ask for PIXEL_BIT, and those of the upper one for 32 (0x20) more. */
#define PIXEL_BIT_OFFSETS (0x0101010101010101 * PIXEL_BIT + 0x2020202000000000)

/* Puts the pixel of each sum into one byte of its lane. */
HR_TARGET_AVX512_VBMI HR_INLINE __m512i insert_pixels(__m512i lanes, int byte, __m512i sums)
{
    __m512i bits = _mm512_set1_epi64(PIXEL_BIT_OFFSETS);
    return _mm512_mask_multishift_epi64_epi8(lanes, FIRST_BYTES << byte, bits, sums);
}

/* Resamples 16 columns of the strip, and notes each channel's last four rows as they stand after
 * each. A strip starts at a multiple of 4, so its own row numbers give the bytes. */
HR_TARGET_AVX512_VBMI HR_INLINE void sweep_across(const hr_render *r, int group, int rows,
                                                  __m512i recent[HR_STRIP_ROWS][3])
{
    column_group *columns = &r->sweep->groups[group], held = *columns;
    const uint8_t *line = r->strip + r->sweep->starts[group];
    size_t pitch = r->pitch;
    for (int row = 0; row < rows; row++) {
        for (int c = 0; c < 3; c++, line += pitch) {
            __m512i taps = _mm512_permutexvar_epi8(held.shuffle, _mm512_loadu_si512(line));
            held.recent[c] = insert_pixels(held.recent[c], row % 4, weigh(taps, held.digits));
            recent[row][c] = held.recent[c];
        }
    }
    for (int c = 0; c < 3; c++) columns->recent[c] = held.recent[c];
}

/* Where and how sixteen columns are stored. */
typedef struct store_target {
    uint8_t *data;
    size_t plane; /* in elements */
    int columns;
    hr_dtype dtype;
    bool bypass_cache;
    __m512 scale[3], bias[3];
} store_target;

/* Each lane gets R, G and B in its first three bytes, and the fourth is squeezed out. */
HR_TARGET_AVX512_VBMI HR_INLINE void store_bytes(const store_target *out, size_t at,
                                                 const __m512i sums[3])
{
    __m512i lanes = sums[0];
    for (int c = 0; c < 3; c++) lanes = insert_pixels(lanes, c, sums[c]);
    _mm512_mask_storeu_epi8(out->data + 3 * at, _bzhi_u64(~(uint64_t)0, 3 * out->columns),
                            _mm512_maskz_compress_epi8(FIRST_THREE_BYTES, lanes));
}

HR_TARGET_AVX512_VBMI HR_INLINE void store_floats(const store_target *out, size_t at,
                                                  const __m512i sums[3])
{
    __mmask16 within = (__mmask16)_bzhi_u32(0xFFFF, out->columns);
    for (int c = 0; c < 3; c++, at += out->plane) {
        __m512 values = _mm512_cvtepi32_ps(_mm512_srli_epi32(sums[c], PIXEL_BIT));
        values = values * out->scale[c] + out->bias[c];
        if (out->dtype != HR_FLOAT32)
            _mm256_mask_storeu_epi16(out->data + 2 * at, within, hr_to_halves(values, out->dtype));
        else if (out->bypass_cache)
            _mm512_stream_ps((float *)out->data + at, values);
        else
            _mm512_mask_storeu_ps(out->data + 4 * at, within, values);
    }
}

HR_TARGET_AVX512_VBMI HR_INLINE void sweep_as(hr_render *r, hr_dtype dtype, bool bypass_cache)
{
    const hr_sweep_plan plan = *r->sweep;
    int width = r->view.x.size, top = r->resampled, first = r->finished, end = first;
    while (end < r->view.y.size && plan.ends[end] <= r->delivered) end++;
    store_target out = {r->target.data, r->plane_step, .dtype = dtype,
                        .bypass_cache = bypass_cache};
    size_t first_row = r->origin + hr_placed_row(&r->view, first) * r->row_step;
    size_t row_step = r->view.upside_down ? -r->row_step : r->row_step;
    for (int c = 0; dtype != HR_UINT8 && c < 3; c++) {
        out.scale[c] = _mm512_set1_ps(r->target.conversion->interleaved.scale[c]);
        out.bias[c] = _mm512_set1_ps(r->target.conversion->interleaved.bias[c]);
    }
    for (int x = 0; x < width; x += 16) {
        __m512i recent[HR_STRIP_ROWS][3], digits[3], sums[3];
        if (r->delivered - top == HR_STRIP_ROWS)
            sweep_across(r, x / 16, HR_STRIP_ROWS, recent);
        else
            sweep_across(r, x / 16, r->delivered - top, recent);
        out.columns = HR_MIN(width - x, 16);
        size_t at = first_row + x;
        for (int y = first; y < end; y++, at += row_step) {
            for (int d = 0; d < 3; d++) digits[d] = _mm512_set1_epi32(plan.digits[d][y]);
            for (int c = 0; c < 3; c++) sums[c] = weigh(recent[plan.ends[y] - 1 - top][c], digits);
            if (dtype == HR_UINT8)
                store_bytes(&out, at, sums);
            else
                store_floats(&out, at, sums);
        }
    }
    r->resampled = r->delivered;
    r->finished = end;
}

HR_TARGET_AVX512_VBMI static void sweep(hr_render *r)
{
    if (!r->target.conversion)
        sweep_as(r, HR_UINT8, false);
    else if (r->target.conversion->dtype == HR_FLOAT32 && r->bypass_cache)
        sweep_as(r, HR_FLOAT32, true);
    else
        sweep_as(r, r->target.conversion->dtype, false);
}

void hr_image_kernels_add_sweep(hr_image_kernels *kernels)
{
    kernels->plan_sweep = plan_sweep;
    kernels->sweep = sweep;
}

#endif
