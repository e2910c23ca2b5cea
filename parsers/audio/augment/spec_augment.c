/* SpecAugment's masks, with the defaults of Lhotse. It does not warp time. */
#include "parsers/audio/feature_field.h"
#include "parsers/audio/waveform.h"
#include "parsers/tensor/transform.h"

#include <math.h>

#define LANES 8

typedef struct spec_augment {
    int64_t freq_masks, freq_width, time_masks, time_width;
    double time_share, chance;
    int input, output, rng_id;
    int length; /* for [bins, frames], the slot that says how many frames are real; else -1 */
} spec_augment;

/* The part of the features that is no padding. */
typedef struct feature_grid {
    float *values;
    int64_t rows, columns, stride;
} feature_grid;

typedef struct mask_set {
    int64_t count, widest;
    bool covers_rows;
} mask_set;

static bool is_features(const hr_field *field)
{
    return field->dtype == HR_FLOAT32 && field->rank == 2 && field->lod_levels <= 1;
}

static hr_status bind_layout(spec_augment *step, hr_binder *binder, hr_error *err)
{
    const hr_field *field = hr_bind_field(binder, step->input);
    const hr_attribute *bins_first = hr_bind_attribute(binder, step->input, HR_BINS_FIRST);
    step->length = -1;
    if (hr_bind_attribute(binder, step->input, HR_SAMPLE_RATE))
        return hr_fail(err, HR_EINVAL,
                       "it takes features, not a waveform; put fbank or log_mel before");
    if (!bins_first && hr_is_whole_clip(binder, step->input)) return HR_OK;
    if (!bins_first)
        return hr_fail(err, HR_EINVAL,
                       "it cannot tell frames from padding in %s; put it before pad_sequence",
                       hr_field_text(field).text);
    if (hr_bind_find(binder, bins_first->text, &step->length, err) == HR_OK) {
        const hr_field *length = hr_bind_field(binder, step->length);
        if (length->dtype == HR_INT64 && !length->rank) return HR_OK;
    }
    return hr_fail(err, HR_EINVAL,
                   "it needs '%s' as it was made; put it before the step that changes that field",
                   bins_first->text);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    spec_augment *step = state;
    hr_status status = hr_bind_input(binder, is_features,
                                     "features, as fbank and log_mel give them", &step->input, err);
    if (!status) status = bind_layout(step, binder, err);
    if (status) return status;
    step->rng_id = hr_bind_rng_id(binder);
    const hr_field *field = hr_bind_field(binder, step->input);
    return hr_bind_output_like(binder, step->input, field, &step->output, err);
}

/* Several sums, so that no addition waits for the one before. Frozen: their order. */
static float mean_of(feature_grid grid)
{
    double sums[LANES] = {0}, total = 0;
    for (int64_t row = 0; row < grid.rows; row++) {
        const float *values = grid.values + row * grid.stride;
        int64_t at = 0;
        for (; at + LANES <= grid.columns; at += LANES)
            for (int lane = 0; lane < LANES; lane++) sums[lane] += values[at + lane];
        for (; at < grid.columns; at++) total += values[at];
    }
    for (int lane = 0; lane < LANES; lane++) total += sums[lane];
    return (float)(total / (double)(grid.rows * grid.columns));
}

/* Frozen: each mask has two draws, for its width and then for its place. */
static void apply_masks(feature_grid grid, mask_set masks, float value, hr_rng *rng)
{
    int64_t size = masks.covers_rows ? grid.rows : grid.columns;
    for (int64_t i = 0; i < masks.count; i++) {
        int64_t width = (int64_t)hr_rng_below(rng, (uint64_t)HR_MIN(masks.widest, size) + 1);
        int64_t first = (int64_t)hr_rng_below(rng, (uint64_t)(size - width) + 1);
        float *corner = grid.values + (masks.covers_rows ? first * grid.stride : first);
        int64_t rows = masks.covers_rows ? width : grid.rows;
        int64_t columns = masks.covers_rows ? grid.columns : width;
        for (int64_t row = 0; row < rows; row++)
            for (int64_t at = 0; at < columns; at++) corner[row * grid.stride + at] = value;
    }
}

/* A short clip gets fewer masks and narrower ones, so that together they keep within their share.
 */
static mask_set time_masks_of(const spec_augment *step, int64_t frames)
{
    double most = step->time_share * (double)frames;
    if (!step->time_width) return (mask_set){0};
    int64_t count = HR_MIN(step->time_masks, (int64_t)ceil(most / (double)step->time_width));
    int64_t widest = count ? HR_MIN(step->time_width, (int64_t)most / count) : 0;
    return (mask_set){count, widest, .covers_rows = step->length < 0};
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const spec_augment *step = state;
    const hr_value *input = hr_sample_input(sample, step->input);
    float *out = hr_output_like(sample, step->output, step->input);
    if (!out) return hr_no_memory(err);
    if (input->size) memcpy(out, input->data, input->size);

    feature_grid grid = {out, input->shape[0], input->shape[1], input->shape[1]};
    bool bins_first = step->length >= 0;
    if (bins_first) {
        int64_t frames = (int64_t)hr_load_le64(hr_sample_input(sample, step->length)->data);
        grid.columns = HR_MIN(frames, grid.columns);
    }
    hr_rng rng = hr_sample_rng(sample, step->rng_id);
    if (!grid.rows || grid.columns <= 0 || hr_rng_uniform(&rng) >= step->chance) return HR_OK;
    float mean = mean_of(grid);
    mask_set bands = {step->freq_masks, step->freq_width, .covers_rows = bins_first};
    apply_masks(grid, bands, mean, &rng);
    apply_masks(grid, time_masks_of(step, bins_first ? grid.columns : grid.rows), mean, &rng);
    return HR_OK;
}

static const hr_option options[] = {
    {.name = "freq_masks",
     .help = "How many bands of bins are masked",
     .type = HR_OPT_INT,
     .offset = offsetof(spec_augment, freq_masks),
     .def = "2",
     .max = 100,
     .other_names = "num_feature_masks|n_freq_masks|frequency_masks"},
    {.name = "freq_width",
     .help = "The most bins in a band",
     .type = HR_OPT_INT,
     .offset = offsetof(spec_augment, freq_width),
     .def = "27",
     .max = 1 << 30,
     .other_names = "features_mask_size|freq_mask_param|frequency_width"},
    {.name = "time_masks",
     .help = "The most stretches of frames that are masked",
     .type = HR_OPT_INT,
     .offset = offsetof(spec_augment, time_masks),
     .def = "10",
     .max = 100,
     .other_names = "num_frame_masks|n_time_masks"},
    {.name = "time_width",
     .help = "The most frames in a stretch",
     .type = HR_OPT_INT,
     .offset = offsetof(spec_augment, time_width),
     .def = "100",
     .max = 1 << 30,
     .other_names = "frames_mask_size|time_mask_param"},
    {.name = "time_share",
     .help = "The greatest share of a clip's frames that all stretches cover",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(spec_augment, time_share),
     .def = "0.15",
     .max = 1,
     .other_names = "max_frames_mask_fraction"},
    {.name = "p",
     .help = "The probability of masking a clip",
     .type = HR_OPT_FLOAT,
     .offset = offsetof(spec_augment, chance),
     .def = "0.9",
     .max = 1},
    {0},
};

const hr_parser hr_parser_spec_augment = {
    .name = "spec_augment",
    .help = "Replaces random bands of bins and stretches of frames with the features' mean",
    .options = options,
    .state_size = sizeof(spec_augment),
    .bind = bind,
    .parse = parse,
};
