/* Sums are doubles, in a fixed order. The compiler vectorises the loops across the columns. */
#include "parsers/audio/feature_field.h"
#include "parsers/audio/waveform.h"
#include "parsers/tensor/transform.h"

#include <math.h>

/* Frozen: rows are laid side by side until they have so many values, each with a sum of its own.
 * A waveform would otherwise be one long chain of additions. */
#define LEAST_WIDTH 64

typedef struct normalize_utterance normalize_utterance;
/* `work` is 2 * `width` zeros. False if a value is not finite. */
typedef bool normalize_kernel(const normalize_utterance *step, float *output, const float *input,
                              size_t count, double *work);

struct normalize_utterance {
    bool variance;
    double epsilon;
    hr_typed_input input;
    int output;
    size_t columns, width;
    normalize_kernel *kernel;
};

/* Replaces the sums of each column's places with that column's mean. */
HR_INLINE void average(const normalize_utterance *step, double *sums, size_t count)
{
    size_t columns = step->columns, rows = count / columns;
    for (size_t i = columns; i < step->width; i++) sums[i % columns] += sums[i];
    for (size_t i = 0; i < columns; i++) sums[i] /= (double)rows;
    for (size_t i = columns; i < step->width; i++) sums[i] = sums[i - columns];
}

HR_INLINE void find_means(const normalize_utterance *step, const float *values, size_t count,
                          double *means)
{
    for (size_t at = 0; at < count; at += step->width)
        for (size_t i = 0, some = HR_MIN(step->width, count - at); i < some; i++)
            means[i] += values[at + i];
    average(step, means, count);
}

HR_INLINE void find_variances(const normalize_utterance *step, const float *values, size_t count,
                              const double *means, double *variances)
{
    for (size_t at = 0; at < count; at += step->width) {
        for (size_t i = 0, some = HR_MIN(step->width, count - at); i < some; i++) {
            double gap = values[at + i] - means[i];
            variances[i] += gap * gap;
        }
    }
    average(step, variances, count);
}

HR_INLINE bool normalize(const normalize_utterance *step, float *output, const float *input,
                         size_t count, double *work)
{
    size_t width = step->width;
    double *means = work, *factors = work + width;
    find_means(step, input, count, means);
    if (step->variance) find_variances(step, input, count, means, factors);
    for (size_t i = 0; i < width; i++) {
        if (!isfinite(means[i])) return false;
        factors[i] = step->variance ? 1 / sqrt(factors[i] + step->epsilon) : 1;
    }
    for (size_t at = 0; at < count; at += width)
        for (size_t i = 0, some = HR_MIN(width, count - at); i < some; i++)
            output[at + i] = (float)((input[at + i] - means[i]) * factors[i]);
    return true;
}

static bool normalize_c(const normalize_utterance *step, float *output, const float *input,
                        size_t count, double *work)
{
    return normalize(step, output, input, count, work);
}

#if HR_X86
HR_TARGET_AVX2 static bool normalize_avx2(const normalize_utterance *step, float *output,
                                          const float *input, size_t count, double *work)
{
    return normalize(step, output, input, count, work);
}
#endif

/* Padded fields fit only so that bind() can say what is wrong with them. */
static bool fits(const hr_field *field)
{
    return hr_field_is_waveform(field) || (field->dtype == HR_FLOAT32 && field->rank == 2);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    normalize_utterance *step = state;
    hr_status status =
        hr_bind_input(binder, fits, "a waveform or features", &step->input.slot, err);
    if (status) return status;
    const hr_field *field = hr_bind_field(binder, step->input.slot);
    if (!hr_is_whole_clip(binder, step->input.slot) || !hr_field_is_waveform(field)) {
        bool is_padded = hr_bind_attribute(binder, step->input.slot, HR_BINS_FIRST);
        return hr_fail(err, HR_EINVAL,
                       "it takes ragged [frames] or [frames, bins], and gets %s; padding would "
                       "count as speech, so put it before %s",
                       hr_field_text(field).text, is_padded ? "log_mel" : "the step that pads");
    }
    hr_typed_input_init(&step->input, binder, HR_FLOAT32);
    step->kernel = normalize_c;
#if HR_X86
    if (hr_bind_settings(binder)->cpu & HR_CPU_AVX2) step->kernel = normalize_avx2;
#endif
    step->columns = field->rank == 2 ? (size_t)field->shape[1] : 1;
    step->width = (LEAST_WIDTH + step->columns - 1) / step->columns * step->columns;
    return hr_bind_output_like(binder, step->input.slot, field, &step->output, err);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const normalize_utterance *step = state;
    size_t count;
    const float *input = hr_typed_input_read(&step->input, sample, &count);
    float *output = hr_output_like(sample, step->output, step->input.slot);
    double *work = hr_arena_calloc(&sample->scratch, 2 * step->width, sizeof *work);
    if (!input || !output || !work) return hr_no_memory(err);
    if (!count || step->kernel(step, output, input, count, work)) return HR_OK;
    return hr_fail(err, HR_EDATA, "it has values that are NaN or infinite");
}

static const hr_option options[] = {
    {.name = "variance",
     .help = "Also divides by the standard deviation",
     .type = HR_OPT_BOOL,
     .offset = offsetof(normalize_utterance, variance),
     .def = "true",
     .other_names = "norm_vars|normalize_vars"},
    {.name = "epsilon",
     .help = "Is added to the variance",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(normalize_utterance, epsilon),
     .def = "1e-7",
     .min = 1e-30,
     .max = 1,
     .other_names = "eps"},
    {0},
};

const hr_parser hr_parser_normalize_utterance = {
    .name = "normalize_utterance",
    .help = "Gives a waveform, or each bin of its features, a mean of 0 and a variance of 1",
    .options = options,
    .state_size = sizeof(normalize_utterance),
    .bind = bind,
    .parse = parse,
};
