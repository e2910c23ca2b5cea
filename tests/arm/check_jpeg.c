#include "tests/arm/check.h"

#include "parsers/image/jpeg/kernels.h"

/* What kernels may touch past their lines. */
enum { SLACK = 64 };

static hr_jpeg_kernels kernels_of(hr_cpu_flags cpu)
{
    hr_jpeg_kernels kernels;
    hr_jpeg_kernels_init(&kernels, cpu);
    return kernels;
}

void check_unstuff(void)
{
    hr_jpeg_kernels c = kernels_of(HR_CPU_C), neon = kernels_of(HR_CPU_NEON);
    EXPECT(c.unstuff != neon.unstuff);
    for (int round = 0; round < 4000; round++) {
        int size = round < 1200 ? round / 4 : draw(0, 1500), spacing = 1 << draw(0, 8);
        next_case("%d bytes, with 0xFF in one of %d", size, spacing);
        uint8_t *in = guarded(size);
        for (int i = 0; i < size; i++) {
            if (in[i] != 0xFF && draw(1, spacing) > 1) continue;
            in[i++] = 0xFF;
            if (i < size) in[i] = 0;
        }
        if (size && round % 2) in[draw(0, size - 1)] = 0xFF; /* mostly a marker */
        if (size && round % 4 < 2) in[size - 1] = 0xFF;
        twins out = guarded_twins(size + SLACK);
        uint8_t *c_end = out.c, *neon_end = out.neon;
        EXPECT(c.unstuff(&c_end, in, in + size) == neon.unstuff(&neon_end, in, in + size));
        size_t written = (size_t)(c_end - (uint8_t *)out.c);
        EXPECT(neon_end == (uint8_t *)out.neon + written && twins_agree(out, written));
    }
}

/* Shares `total` out among the sizes of a column's dequantised coefficients. With quantisers of 1,
 * all of it is used. */
static void fill_column(hr_blocks *blocks, const uint32_t *quantisers, int x, int lane, int total)
{
    for (int i = 0, first = draw(0, 7); i < 8; i++) {
        int k = (first + i) % 8 * 8 + x, quantiser = (int)(quantisers[k] & 0xFFFF);
        int size = (i == 7 || !draw(0, 7) ? total : draw(0, total / 2)) / quantiser;
        blocks->at[k][lane] = (int16_t)(draw(0, 1) ? size : -size);
        total -= size * quantiser;
    }
}

typedef enum block_kind { FAINT, STRONG, AT_LIMIT, JUST_BEYOND, FAR_BEYOND, KINDS } block_kind;

static void fill_blocks(hr_blocks *blocks, uint32_t *quantisers, block_kind kind)
{
    int coarsest = kind == FAINT ? 8 : kind == STRONG ? 255 : 1;
    for (int k = 0; k < 64; k++) quantisers[k] = (uint32_t)draw(1, coarsest) * 0x10001;
    for (int lane = 0; lane < HR_LANES; lane++) {
        for (int x = 0; x < 8; x++) {
            int total = kind == FAINT    ? draw(0, x ? 150 : 1200)
                        : kind == STRONG ? draw(0, HR_COLUMN_LIMIT)
                                         : HR_COLUMN_LIMIT;
            fill_column(blocks, quantisers, x, lane, total);
        }
    }
    int x = draw(0, 7), lane = draw(0, HR_LANES - 1);
    if (kind == JUST_BEYOND) fill_column(blocks, quantisers, x, lane, HR_COLUMN_LIMIT + 1);
    /* These sizes add up to 0 in 16 bits. */
    for (int y = 0; kind == FAR_BEYOND && y < 8; y++) blocks->at[8 * y + x][lane] = INT16_MIN;
}

void check_inverse_dct(void)
{
    hr_jpeg_kernels c = kernels_of(HR_CPU_C), neon = kernels_of(HR_CPU_NEON);
    EXPECT(c.inverse_dct != neon.inverse_dct);
    for (int round = 0; round < 2000; round++) {
        int side = 1 << round % 4;
        block_kind kind = (block_kind)(round / 4 % KINDS);
        next_case("blocks of kind %d to a side of %d", kind, side);
        uint32_t quantisers[64], offsets[HR_LANES];
        twins blocks = guarded_twins(sizeof(hr_blocks));
        fill_blocks(blocks.c, quantisers, kind);
        memcpy(blocks.neon, blocks.c, sizeof(hr_blocks));
        /* The blocks lie out of order, with a byte between them. */
        for (int lane = 0; lane < HR_LANES; lane++)
            offsets[lane] = (lane * 13 + round) % HR_LANES * (side + 1) + 1;
        size_t stride = HR_LANES * (side + 1);
        twins out = guarded_twins(stride * side);
        bool within = kind <= AT_LIMIT;
        hr_block_targets c_targets = {out.c, offsets, stride},
                         targets = {out.neon, offsets, stride};
        EXPECT(c.inverse_dct(blocks.c, quantisers, side, c_targets) == within);
        EXPECT(neon.inverse_dct(blocks.neon, quantisers, side, targets) == within);
        EXPECT(twins_agree(out, within ? stride * side : 0));
    }
}

void check_widen(void)
{
    hr_jpeg_kernels c = kernels_of(HR_CPU_C), neon = kernels_of(HR_CPU_NEON);
    EXPECT(c.widen != neon.widen);
    for (size_t round = 0; round < 600; round++) {
        size_t count = round / 2 + 1;
        next_case("%zu samples", count);
        const uint8_t *near = guarded(count + SLACK), *far = guarded(count + SLACK);
        hr_chroma_rows rows =
            round % 2 ? (hr_chroma_rows){near, near, 4, 8} : (hr_chroma_rows){near, far, 8, 7};
        twins out = guarded_twins(2 * count + SLACK);
        c.widen(out.c, rows, count);
        neon.widen(out.neon, rows, count);
        EXPECT(twins_agree(out, 2 * count));
    }
}

/* A negative `luma` stands for random pixels. Any other is joined with every pair of chroma. */
static void compare_colours(size_t count, int luma)
{
    hr_jpeg_kernels c = kernels_of(HR_CPU_C), neon = kernels_of(HR_CPU_NEON);
    EXPECT(c.to_rgb != neon.to_rgb);
    next_case("%zu pixels, with luma %d", count, luma);
    size_t pitch = count + SLACK;
    uint8_t *y = guarded(pitch), *cb = guarded(pitch), *cr = guarded(pitch);
    for (size_t i = 0; luma >= 0 && i < count; i++) {
        y[i] = (uint8_t)luma;
        cb[i] = (uint8_t)i;
        cr[i] = (uint8_t)(i >> 8);
    }
    twins out = guarded_twins(3 * pitch);
    c.to_rgb(out.c, pitch, y, cb, cr, count);
    neon.to_rgb(out.neon, pitch, y, cb, cr, count);
    EXPECT(twins_agree(out, 0));
    for (size_t at = 0; at < 3 * pitch; at += pitch)
        EXPECT(memcmp((uint8_t *)out.c + at, (uint8_t *)out.neon + at, count) == 0);
}

void check_to_rgb(void)
{
    for (size_t count = 0; count < 200; count++) compare_colours(count, -1);
    /* What the chroma adds is not clamped away at both ends. */
    for (int luma = 0; luma < 256; luma += 51) compare_colours(1 << 16, luma);
}
