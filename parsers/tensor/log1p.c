/* Our own logarithm, because the C library's last bit differs from one system to the next. */
#include "parsers/tensor/transform.h"

enum { LANES = 8 };
typedef float floats __attribute__((vector_size(LANES * 4)));
typedef double doubles __attribute__((vector_size(LANES * 8)));
typedef int64_t integers __attribute__((vector_size(LANES * 8)));

typedef void log1p_kernel(float *output, const float *input, size_t count);

typedef struct log1p_step {
    hr_typed_input input;
    int output;
    log1p_kernel *kernel;
} log1p_step;

/* A mask of a < b. GCC 12 crashes on comparisons of vectors that are inlined into AVX-512 code. */
#define BELOW(a, b) (((a) - (b)) >> 63)
#define CHOOSE(mask, yes, no) ((doubles)(((mask) & (integers)(yes)) | (~(mask) & (integers)(no))))

/* With 1 + x = 2^e * (1 + f) and s = f / (2 + f), the result is e * ln 2 + 2 * atanh(s). */
HR_INLINE void log1p_lanes(floats *values)
{
    const int64_t root_half = 0x3FE6A09E667F3BCD, two_to_52 = 0x4330000000000000;
    const int64_t infinity = 0x7FF0000000000000;
    doubles x = __builtin_convertvector(*values, doubles);
    integers is_nan = BELOW(infinity, (integers)x & INT64_MAX);
    x = CHOOSE(BELOW((integers)x, 0) & ~is_nan, (doubles){0}, x);
    integers bits = (integers)(x + 1), exponent = ((bits & INT64_MAX) - root_half) >> 52;
    doubles f = CHOOSE(BELOW(exponent, 1), x, (doubles)(bits - (exponent << 52)) - 1);
    doubles s = f / (2 + f), z = s * s, z2 = z * z;
    doubles series = (2 + z * (2.0 / 3)) + z2 * (2.0 / 5 + z * (2.0 / 7)) +
                     z2 * z2 * ((2.0 / 9 + z * (2.0 / 11)) + z2 * (2.0 / 13));
    doubles e = (doubles)(exponent | two_to_52) - 0x1p52;
    doubles result = e * 0.6931471805599453 + s * series;
    *values = __builtin_convertvector(CHOOSE(BELOW((integers)x & INT64_MAX, infinity), result, x),
                                      floats);
}

HR_INLINE void log1p_all(float *output, const float *input, size_t count)
{
    floats values = {0};
    if (count < LANES) {
        for (size_t i = 0; i < count; i++) values[i] = input[i];
        log1p_lanes(&values);
        for (size_t i = 0; i < count; i++) output[i] = values[i];
        return;
    }
    for (size_t i = 0; i < count; i += LANES) {
        size_t at = HR_MIN(i, count - LANES); /* the last two may overlap */
        memcpy(&values, input + at, sizeof values);
        log1p_lanes(&values);
        memcpy(output + at, &values, sizeof values);
    }
}

static void log1p_c(float *output, const float *input, size_t count)
{
    log1p_all(output, input, count);
}

#if HR_X86
HR_TARGET_AVX512 static void log1p_avx512(float *output, const float *input, size_t count)
{
    log1p_all(output, input, count);
}

HR_TARGET_AVX2 static void log1p_avx2(float *output, const float *input, size_t count)
{
    log1p_all(output, input, count);
}
#endif

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    log1p_step *step = state;
    hr_status status =
        hr_bind_input(binder, hr_field_is_numbers, "numbers", &step->input.slot, err);
    if (status) return status;
    hr_typed_input_init(&step->input, binder, HR_FLOAT32);
    step->kernel = log1p_c;
#if HR_X86
    if (hr_bind_settings(binder)->cpu & HR_CPU_AVX2) step->kernel = log1p_avx2;
    if (hr_bind_settings(binder)->cpu & HR_CPU_AVX512) step->kernel = log1p_avx512;
#endif
    hr_field field = *hr_bind_field(binder, step->input.slot);
    field.dtype = HR_FLOAT32;
    return hr_bind_output(binder, &field, &step->output, err);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const log1p_step *step = state;
    size_t count;
    const float *input = hr_typed_input_read(&step->input, sample, &count);
    float *output = hr_output_like(sample, step->output, step->input.slot);
    if (!input || !output) return hr_no_memory(err);
    step->kernel(output, input, count);
    return HR_OK;
}

const hr_parser hr_parser_log1p = {
    .name = "log1p",
    .help = "Computes ln(1 + max(x, 0)) as float32",
    .state_size = sizeof(log1p_step),
    .elementwise = true,
    .bind = bind,
    .parse = parse,
};
