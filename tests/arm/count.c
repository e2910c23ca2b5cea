/* Runs each kernel on a usual input, as plain C and as NEON, and prints what the input was.
 * ./dev neon count has qemu log every instruction, and counts those between the two marks. */
#include "core/base/alloc.h"
#include "core/random/rng.h"
#include "parsers/audio/features/whisper.h"
#include "parsers/image/jpeg/kernels.h"
#include "parsers/image/render/kernels.h"
#include "parsers/tensor/convert.h"
#include "parsers/text/numbers.h"
#include "readers/text/line_ends.h"

#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 224, LINES = 24, BYTES = 4096 };

void start_counting(void);
void stop_counting(void);

/* The volatile stores keep the two from being dropped or merged. */
static volatile bool counting;

__attribute__((noinline)) void start_counting(void)
{
    counting = true;
}

__attribute__((noinline)) void stop_counting(void)
{
    counting = false;
}

#define COUNT(call) (start_counting(), (void)(call), stop_counting())

static _Alignas(64) uint8_t noise[4 * BYTES], output[4 * BYTES];
static hr_arena arena;

static hr_image_kernels image_kernels(hr_cpu_flags cpu)
{
    hr_image_kernels kernels;
    hr_image_kernels_init(&kernels, cpu);
    return kernels;
}

static hr_jpeg_kernels jpeg_kernels(hr_cpu_flags cpu)
{
    hr_jpeg_kernels kernels;
    hr_jpeg_kernels_init(&kernels, cpu);
    return kernels;
}

static void unstuff(hr_cpu_flags cpu, int size)
{
    uint8_t in[BYTES], *out = output;
    memcpy(in, noise, sizeof in);
    for (int i = 1; i < size; i++)
        if (in[i - 1] == 0xFF) in[i] = 0;
    hr_jpeg_kernels kernels = jpeg_kernels(cpu);
    COUNT(kernels.unstuff(&out, in, in + size));
}

/* Neither kernel's path depends on the coefficients, while they are within the limit. */
static void inverse_dct(hr_cpu_flags cpu, int side)
{
    hr_blocks blocks = {0};
    uint32_t quantisers[64] = {0}, offsets[HR_LANES];
    for (uint32_t lane = 0; lane < HR_LANES; lane++) offsets[lane] = 8 * lane;
    hr_jpeg_kernels kernels = jpeg_kernels(cpu);
    hr_block_targets targets = {output, offsets, 8 * HR_LANES};
    COUNT(kernels.inverse_dct(&blocks, quantisers, side, targets));
}

static void widen(hr_cpu_flags cpu, int count)
{
    hr_jpeg_kernels kernels = jpeg_kernels(cpu);
    COUNT(kernels.widen(output, (hr_chroma_rows){noise + 1, noise + BYTES, 8, 7}, count));
}

static void to_rgb(hr_cpu_flags cpu, int count)
{
    hr_jpeg_kernels kernels = jpeg_kernels(cpu);
    COUNT(kernels.to_rgb(output, BYTES, noise, noise + BYTES, noise + 2 * BYTES, count));
}

static hr_filter bilinear_from(int length)
{
    hr_scaling scaling = {HR_BILINEAR, .length = length, .scaled = WIDTH, .count = WIDTH};
    hr_scaling_measure(&scaling);
    hr_filter filter;
    if (!hr_filter_init(&filter, &scaling, &arena)) abort();
    return filter;
}

static void across(hr_cpu_flags cpu, int length)
{
    hr_filter filter = bilinear_from(length);
    if (!image_kernels(cpu).prepare_across(&filter, &arena)) abort();
    const uint8_t *in[LINES];
    uint8_t *out[LINES];
    for (int i = 0; i < LINES; i++) {
        in[i] = noise + i * WIDTH;
        out[i] = output + i * WIDTH;
    }
    COUNT(filter.across(&filter, out, in, LINES));
}

static void down(hr_cpu_flags cpu, int length)
{
    hr_filter filter = bilinear_from(length);
    hr_image_kernels kernels = image_kernels(cpu);
    if (!kernels.prepare_down(&filter, &arena)) abort();
    const uint8_t *in[4] = {noise, noise + BYTES, noise + 2 * BYTES, noise + 3 * BYTES};
    start_counting();
    for (int y = 0; y < 8; y++) kernels.down(&filter, y, output, in, hr_round_up(3 * WIDTH, 64));
    stop_counting();
}

static void reverse(hr_cpu_flags cpu, int count)
{
    hr_image_kernels kernels = image_kernels(cpu);
    COUNT(kernels.reverse(output, noise, count));
}

static void to_float(hr_cpu_flags cpu, int dtype)
{
    hr_affine affine;
    for (size_t i = 0; i < HR_COUNT(affine.scale); i++) {
        affine.scale[i] = 0.017f;
        affine.bias[i] = -2.1f;
    }
    hr_image_kernels kernels = image_kernels(cpu);
    COUNT(kernels.to_float(output, (hr_dtype)dtype, noise, WIDTH, &affine, false));
}

static void cast_bytes(hr_cpu_flags cpu, int dtype)
{
    hr_conversion conversion = hr_scale_conversion(HR_UINT8, 1.0 / 255, 0);
    conversion.to = (hr_dtype)dtype;
    hr_convert_kernel *kernel = hr_convert_select(&conversion, cpu);
    COUNT(kernel(&conversion, output, noise, 28 * 28));
}

static void line_ends(hr_cpu_flags cpu, int line_size)
{
    uint8_t text[HR_LINE_SCAN_BYTES + HR_PAD];
    memset(text, 'a', sizeof text);
    for (int i = line_size - 1; i < HR_LINE_SCAN_BYTES; i += line_size) text[i] = '\n';
    bool is_ascii = true;
    hr_line_ends_fn kernel = hr_line_ends_kernel(cpu);
    COUNT(kernel(text, HR_LINE_SCAN_BYTES, (void *)output, &is_ascii));
}

typedef enum notation { INTEGER, HEXADECIMAL, SHORT_FLOAT, LONG_FLOAT } notation;

/* A group of numbers with spaces between them. */
static hr_bytes numbers_in(notation kind)
{
    static char texts[LONG_FLOAT + 1][BYTES];
    char *text = texts[kind];
    for (size_t i = 0, size = 0; i < HR_SCAN_GROUP; i++) {
        uint32_t bits = hr_load_le32(noise + 4 * i);
        if (kind <= HEXADECIMAL)
            size += kind == INTEGER ? sprintf(text + size, "%u ", bits % 50000)
                                    : sprintf(text + size, "%08x ", bits);
        else
            size += sprintf(text + size, kind == SHORT_FLOAT ? "%.4f " : "%.17g ",
                            (int32_t)bits * 1e-9);
    }
    return hr_trim(hr_text_bytes(text));
}

static void cells(hr_cpu_flags cpu, int kind)
{
    hr_bytes line = numbers_in((notation)kind);
    const hr_scan *scan = hr_scan_select(cpu);
    bool quoted;
    COUNT(scan->cells(line, ' ', (void *)output, HR_SCAN_GROUP, &quoted));
}

static void words(hr_cpu_flags cpu, int kind)
{
    hr_bytes line = numbers_in((notation)kind);
    const hr_scan *scan = hr_scan_select(cpu);
    COUNT(scan->words(line, (void *)output));
}

static hr_status read_float(const void *context, hr_bytes cell, size_t index, void *number,
                            hr_error *err)
{
    (void)context, (void)index, (void)err;
    return hr_read_number(cell, '.', HR_FLOAT32, number) ? HR_EDATA : HR_OK;
}

/* The count includes the cells that a kernel leaves to its caller, which only floats have here. */
static void numbers(hr_cpu_flags cpu, int kind)
{
    hr_bytes line = numbers_in((notation)kind);
    hr_span spans[HR_SCAN_GROUP + HR_SPAN_SLACK];
    const hr_scan *scan = hr_scan_select(cpu);
    size_t count = scan->words(line, spans);
    hr_cell_run run =
        hr_cell_run_for(scan, kind <= HEXADECIMAL ? HR_INT64 : HR_FLOAT32, read_float);
    if (kind == HEXADECIMAL) run.kernel = scan->hexadecimals;
    COUNT(hr_read_cells(&run, NULL, line.data, spans, 0, count, output, NULL));
}

/* The kernels' path does not depend on the samples. The plan takes long to make, and is made once.
 */
static void log_mel(hr_cpu_flags cpu, int bins)
{
    static hr_spectrogram_plan plan;
    static float samples[2000];
    if (!plan.kernels && hr_whisper_plan(&plan, (size_t)bins, cpu, &arena, NULL)) abort();
    plan.kernels = hr_frame_kernels_select(cpu);
    plan.lead = 0;
    hr_spectrogram_job job = {samples, HR_COUNT(samples), .frames = 8, .output = (float *)output};
    float peak;
    COUNT(hr_spectrogram_run(&plan, &job, &arena, &peak, NULL));
}

int main(void)
{
    static const struct {
        const char *name;
        void (*run)(hr_cpu_flags cpu, int argument);
        int argument;
    } rows[] = {
        {"unstuffing 4,096 bytes", unstuff, BYTES},
        {"inverse DCT of 32 blocks", inverse_dct, 8},
        {"the same, to 4 by 4 pixels", inverse_dct, 4},
        {"the same, to 2 by 2 pixels", inverse_dct, 2},
        {"the same, to 1 pixel", inverse_dct, 1},
        {"upsampling a row of chroma to 320 pixels", widen, 160},
        {"YCbCr to RGB, 320 pixels", to_rgb, 320},
        {"resampling 8 RGB rows across, from 320 pixels to 224", across, 320},
        {"the same, from 800", across, 800},
        {"the same, from 2,000", across, 2000},
        {"resampling down to 8 such rows, from 320 to 224", down, 320},
        {"mirroring 224 bytes", reverse, WIDTH},
        {"normalising 224 bytes to float32", to_float, HR_FLOAT32},
        {"the same, to float16", to_float, HR_FLOAT16},
        {"the same, to bfloat16", to_float, HR_BFLOAT16},
        {"scaling 784 bytes to float32", cast_bytes, HR_FLOAT32},
        {"the same, to float16", cast_bytes, HR_FLOAT16},
        {"finding lines of 100 bytes in 4,096", line_ends, 100},
        {"cutting a line into 64 cells of up to 5 digits", cells, INTEGER},
        {"the same, into words", words, INTEGER},
        {"reading those as integers", numbers, INTEGER},
        {"reading 64 cells of 8 hexadecimal digits", numbers, HEXADECIMAL},
        {"reading 64 floats with 4 decimals", numbers, SHORT_FLOAT},
        {"reading 64 floats with 17 digits", numbers, LONG_FLOAT},
        {"8 frames of `log_mel(128)`", log_mel, 128},
    };
    hr_rng rng = {1};
    for (size_t at = 0; at < sizeof noise; at += 8) hr_store_le64(noise + at, hr_rng_next(&rng));
    for (size_t i = 0; i < HR_COUNT(rows); i++) {
        puts(rows[i].name);
        rows[i].run(HR_CPU_C, rows[i].argument);
        rows[i].run(HR_CPU_NEON, rows[i].argument);
    }
    hr_arena_free(&arena);
    return 0;
}
