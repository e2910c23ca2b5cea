#include "core/step/missing.h"

#include "core/step/binder.h"

#define PADDED (1 + HR_PAD / sizeof(uint64_t))

const uint64_t hr_missing_integer[PADDED] = {0};

static const uint64_t nans[HR_FLOAT64 + PADDED] = {[HR_FLOAT16] = 0x7E00,
                                                   [HR_BFLOAT16] = 0x7FC0,
                                                   [HR_FLOAT32] = 0x7FC00000,
                                                   [HR_FLOAT64] = 0x7FF8000000000000};

bool hr_sample_set_missing(hr_sample *sample, int slot)
{
    const hr_field *field = &sample->fields[slot];
    if (!hr_sample_takes_missing(sample, slot)) return false;
    if (hr_field_is_bytes(field))
        hr_sample_view_bytes(sample, slot, nans, 0);
    else if (field->rank)
        return false;
    else if (hr_dtype_is_float(field->dtype))
        hr_sample_view(sample, slot, &nans[field->dtype], NULL);
    else
        hr_sample_view(sample, slot, hr_missing_integer, NULL);
    return true;
}

bool hr_bind_takes_missing(const hr_binder *binder, int slot)
{
    return binder->takes_missing[slot];
}

void hr_bind_carry_missing(hr_binder *binder, int output, hr_slots inputs)
{
    binder->lineage[output].carried = inputs;
}

/* NULL for a field of the source. */
static const hr_step *maker_of(const hr_binder *binder, int slot)
{
    for (const hr_step *step = binder->steps; step < binder->steps + binder->step_count; step++)
        if (slot >= step->first_output && slot < step->first_output + step->output_count)
            return step;
    return NULL;
}

static bool keeps_nan(const hr_binder *binder, const hr_step *step)
{
    return step->parser->elementwise && step->input >= 0 && step->output_count == 1 &&
           hr_dtype_is_float(binder->fields[step->input].dtype) &&
           hr_dtype_is_float(binder->fields[step->first_output].dtype);
}

static void take(hr_binder *binder, int slot, const hr_step *taker)
{
    const hr_lineage *lineage = &binder->lineage[slot];
    for (const hr_step *step = binder->steps; step < taker; step++)
        if (hr_step_reads(step, slot)) return;
    binder->takes_missing[slot] = true;
    const hr_step *maker = maker_of(binder, slot);
    for (int i = 0; i < lineage->carried.count; i++) take(binder, lineage->carried.items[i], maker);
    if (maker && keeps_nan(binder, maker)) take(binder, maker->input, maker);
}

void hr_bind_take_missing(hr_binder *binder, int slot)
{
    take(binder, slot, &binder->steps[binder->step_count]);
}
