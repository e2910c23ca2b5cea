/* mixup and cutmix: each sample of a batch takes a share of the one before it. */
#include "core/step/followers.h"
#include "core/tensor/batch.h"
#include "core/threads/pool.h"
#include "parsers/image/augment/pixels.h"
#include "parsers/image/draws.h"
#include "parsers/tensor/convert.h"

#include <math.h>

/* A task is so many bytes of every sample, so that it needs no more room than one such band. */
#define BAND_BYTES ((size_t)16 << 10)
/* So many halves are widened at a time, on the stack. */
#define BLOCK 1024

typedef struct operand {
    const char *name;
    hr_conversion widen, narrow;
    hr_convert_kernel *widen_kernel, *narrow_kernel; /* NULL for float32 */
} operand;

typedef struct mixup_step {
    double blend_alpha, cut_alpha; /* 0 for what the step never does */
    double chance;
    operand input, label;
    bool channels_first;
} mixup_step;

/* One tensor's part of the work. */
typedef struct mixup_job {
    const operand *operand;
    uint8_t *data;
    size_t sample_bytes;
    int64_t samples;
    const bool *valid; /* NULL if all are */
    float own, other;  /* the weights of a blend */
    /* For a cut, the box: lines of each plane, and bytes of each line. */
    size_t line_bytes, lines, top, bottom, left, right;
} mixup_job;

static void blend_floats(float *restrict to, const float *restrict from, size_t count, float own,
                         float other)
{
    for (size_t i = 0; i < count; i++) to[i] = from[i] * other + to[i] * own;
}

static void blend(const mixup_job *job, void *to, const void *from, size_t size)
{
    const operand *as = job->operand;
    if (!as->widen_kernel) {
        blend_floats(to, from, size / sizeof(float), job->own, job->other);
        return;
    }
    for (size_t at = 0, total = size / sizeof(uint16_t); at < total; at += BLOCK) {
        float own[BLOCK], other[BLOCK];
        size_t count = HR_MIN(total - at, BLOCK);
        as->widen_kernel(&as->widen, own, (uint16_t *)to + at, count);
        as->widen_kernel(&as->widen, other, (const uint16_t *)from + at, count);
        blend_floats(own, other, count, job->own, job->other);
        as->narrow_kernel(&as->narrow, (uint16_t *)to + at, own, count);
    }
}

/* `to` and `from` hold the bytes of a sample from `start`. */
static void cut(const mixup_job *job, uint8_t *to, const uint8_t *from, size_t start, size_t size)
{
    for (size_t line = start / job->line_bytes; line * job->line_bytes < start + size; line++) {
        size_t y = line % job->lines, at = line * job->line_bytes;
        size_t first = HR_MAX(at + job->left, start), end = HR_MIN(at + job->right, start + size);
        if (y >= job->top && y < job->bottom && first < end)
            memcpy(to + first - start, from + first - start, end - first);
    }
}

/* -1 if there is none. */
static int64_t valid_before(const mixup_job *job, int64_t row)
{
    do row--;
    while (row >= 0 && job->valid && !job->valid[row]);
    return row;
}

/* Backwards, so that each sample is read before it is changed. */
static hr_status mix_band(void *data, int64_t index, hr_error *err)
{
    (void)err;
    const mixup_job *job = data;
    size_t start = (size_t)index * BAND_BYTES, size = HR_MIN(job->sample_bytes - start, BAND_BYTES);
    uint8_t *band = job->data + start;
    float last[BAND_BYTES / sizeof(float)];
    int64_t row = valid_before(job, job->samples);
    memcpy(last, band + (size_t)row * job->sample_bytes, size);
    for (int64_t before; row >= 0; row = before) {
        before = valid_before(job, row);
        uint8_t *to = band + (size_t)row * job->sample_bytes;
        const void *from = before < 0 ? (void *)last : band + (size_t)before * job->sample_bytes;
        if (job->line_bytes)
            cut(job, to, from, start, size);
        else
            blend(job, to, from, size);
    }
    return HR_OK;
}

static void mix_tensor(mixup_job job, const operand *which, const hr_batch *batch, double share,
                       hr_pool *pool)
{
    const hr_tensor *tensor = hr_batch_get(batch, which->name);
    job.operand = which;
    job.data = tensor->data;
    job.sample_bytes = hr_tensor_bytes(tensor) / (size_t)job.samples;
    job.own = (float)share;
    job.other = (float)(1 - share);
    (void)hr_pool_for(pool, (int64_t)((job.sample_bytes + BAND_BYTES - 1) / BAND_BYTES), mix_band,
                      &job, NULL);
}

/* A box of about 1 - share of the area, around any pixel. Returns the share that lies outside. */
static double draw_cut(const mixup_step *step, const hr_tensor *images, double share, hr_rng *rng,
                       mixup_job *job)
{
    const int64_t *shape = images->shape + 1 + step->channels_first;
    int64_t height = shape[0], width = shape[1];
    size_t pixel = hr_item_size(images->dtype);
    if (images->rank == 4 && !step->channels_first) pixel *= (size_t)shape[2];
    int64_t x = (int64_t)hr_rng_below(rng, (uint64_t)width);
    int64_t y = (int64_t)hr_rng_below(rng, (uint64_t)height);
    double reach = 0.5 * sqrt(1 - share);
    int64_t across = (int64_t)(reach * (double)width), down = (int64_t)(reach * (double)height);
    size_t left = (size_t)HR_MAX(x - across, 0), right = (size_t)HR_MIN(x + across, width);
    job->top = (size_t)HR_MAX(y - down, 0);
    job->bottom = (size_t)HR_MIN(y + down, height);
    job->left = left * pixel;
    job->right = right * pixel;
    job->lines = (size_t)height;
    job->line_bytes = (size_t)width * pixel;
    return 1 - (double)((right - left) * (job->bottom - job->top)) / (double)(width * height);
}

/* Frozen: the draws are whether to mix, whether to cut if the step does both, the share, and for
 * a cut the centre's x and y, in this order. */
static void finish(const void *state, hr_batch *batch, hr_rng rng, hr_pool *pool)
{
    const mixup_step *step = state;
    const hr_tensor *valid = hr_batch_get(batch, "_valid");
    const hr_tensor *input = hr_batch_get(batch, step->input.name);
    mixup_job rows = {.samples = batch->size};
    if (valid && valid->dtype == HR_BOOL && valid->rank == 1 && !valid->lod_levels)
        rows.valid = valid->data;
    bool has_pair = valid_before(&rows, valid_before(&rows, rows.samples)) >= 0;
    if (!has_pair || !hr_tensor_bytes(input) || hr_rng_uniform(&rng) >= step->chance) return;

    bool cuts = step->cut_alpha && (!step->blend_alpha || hr_rng_below(&rng, 2));
    /* Rounded as PyTorch's draw is. */
    double share = (float)hr_draw_beta(&rng, cuts ? step->cut_alpha : step->blend_alpha);
    mixup_job inputs = rows;
    if (cuts) share = draw_cut(step, input, share, &rng, &inputs);
    mix_tensor(inputs, &step->input, batch, share, pool);
    mix_tensor(rows, &step->label, batch, share, pool);
}

static bool can_blend(const hr_field *field)
{
    return !field->lod_levels && (field->dtype == HR_FLOAT32 || field->dtype == HR_FLOAT16 ||
                                  field->dtype == HR_BFLOAT16);
}

static bool can_cut(const hr_field *field)
{
    return !field->lod_levels && (field->rank == 2 || hr_has_channels(field));
}

static hr_status find(operand *which, hr_binder *binder, const hr_field **field, hr_error *err)
{
    int slot;
    hr_status status = hr_bind_find(binder, which->name, &slot, err);
    if (!status) status = hr_bind_refuse_followers(binder, slot, err);
    if (status) return status;
    *field = hr_bind_field(binder, slot);
    if (!can_blend(*field) || (*field)->dtype == HR_FLOAT32) return HR_OK;
    hr_cpu_flags cpu = hr_bind_settings(binder)->cpu;
    which->widen = hr_cast_conversion((*field)->dtype, HR_FLOAT32);
    which->narrow = hr_cast_conversion(HR_FLOAT32, (*field)->dtype);
    which->widen_kernel = hr_convert_select(&which->widen, cpu);
    which->narrow_kernel = hr_convert_select(&which->narrow, cpu);
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    mixup_step *step = state;
    const hr_field *input, *label;
    (void)hr_bind_rng_id(binder);
    hr_status status = find(&step->input, binder, &input, err);
    if (!status) status = find(&step->label, binder, &label, err);
    if (status) return status;
    if (input == label) return hr_fail(err, HR_EINVAL, "in and label name the same field");
    if (step->blend_alpha && !can_blend(input))
        return hr_fail(err, HR_EINVAL,
                       "blends float32, float16 or bfloat16 of one shape, not %s; put normalize "
                       "or cast before it",
                       hr_field_text(input).text);
    if (step->cut_alpha && !can_cut(input))
        return hr_fail(err, HR_EINVAL, "cuts an image [C,H,W], [H,W,C] or [H,W], not %s",
                       hr_field_text(input).text);
    if (!can_blend(label))
        return hr_fail(err, HR_EINVAL,
                       "blends labels of float32, float16 or bfloat16, not %s; for classes, put "
                       "one_hot(CLASSES, in=%s) before it",
                       hr_field_text(label).text, label->name);
    step->channels_first = input->rank == 3 && hr_is_channels_first(input);
    return HR_OK;
}

#define ALPHA_OPTION(option, field, text, ...)                                                     \
    {                                                                                              \
        .name = option, .help = text, .type = HR_OPT_FLOAT, .offset = offsetof(mixup_step, field), \
        .min = HR_LEAST_ALPHA, .max = HR_GREATEST_ALPHA, __VA_ARGS__                               \
    }
#define ALPHA_HELP "The share that a sample keeps is drawn from Beta(alpha, alpha)"

/* clang-format off */
#define SHARED_OPTIONS \
    {.name = "p", .help = "The probability of mixing a batch", .type = HR_OPT_FLOAT, \
     .offset = offsetof(mixup_step, chance), .def = "1", .min = 0, .max = 1}, \
    {.name = "in", .help = "The field to mix", .type = HR_OPT_STRING, \
     .offset = offsetof(mixup_step, input.name), .def = "image"}, \
    {.name = "label", .help = "The field of floats to blend in the same shares", \
     .type = HR_OPT_STRING, .offset = offsetof(mixup_step, label.name), .def = "label"}
/* clang-format on */

static const hr_option mixup_options[] = {
    ALPHA_OPTION("alpha", blend_alpha, ALPHA_HELP, .def = "1", .flags = HR_POSITIONAL),
    ALPHA_OPTION("cutmix", cut_alpha, "Half of the batches get cutmix instead, with this alpha", ),
    SHARED_OPTIONS,
    {0},
};

static const hr_option cutmix_options[] = {
    ALPHA_OPTION("alpha", cut_alpha, ALPHA_HELP, .def = "1", .flags = HR_POSITIONAL),
    SHARED_OPTIONS,
    {0},
};

const hr_parser hr_parser_mixup = {
    .name = "mixup",
    .help = "Blends each sample of a batch with the one before it, and their labels too",
    .options = mixup_options,
    .state_size = sizeof(mixup_step),
    .bind = bind,
    .finish = finish,
};

const hr_parser hr_parser_cutmix = {
    .name = "cutmix",
    .help = "Gives each image of a batch a box from the one before it, and blends their labels",
    .options = cutmix_options,
    .state_size = sizeof(mixup_step),
    .bind = bind,
    .finish = finish,
};
