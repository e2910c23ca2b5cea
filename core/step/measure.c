#include "core/step/measure.h"

#include "core/base/half.h"
#include "core/tensor/integers.h"

#include <math.h>

static double number_at(hr_dtype dtype, const void *data)
{
    float single;
    double number;
    switch (dtype) {
    case HR_FLOAT16: return hr_from_float16(hr_load_le16(data));
    case HR_BFLOAT16: return hr_from_bfloat16(hr_load_le16(data));
    case HR_FLOAT32: return *(float *)memcpy(&single, data, sizeof single);
    case HR_FLOAT64: return *(double *)memcpy(&number, data, sizeof number);
    case HR_UINT64: return (double)hr_load_le64(data);
    default: return (double)hr_integer_at(dtype, data, 0);
    }
}

static hr_status read_number(const void *state, hr_sample *sample, int slot, double *value,
                             hr_error *err)
{
    (void)state;
    const hr_field *field = &sample->fields[slot];
    *value = number_at(field->dtype, sample->values[slot].data);
    if (isfinite(*value)) return HR_OK;
    return hr_fail(err, HR_EDATA, "'%s' is missing or not finite", field->name);
}

bool hr_measure_field(const hr_field *field, int slot, hr_measure_way *way)
{
    size_t bytes;
    if (!hr_field_is_fixed(field, &bytes) || bytes != hr_item_size(field->dtype)) return false;
    *way = (hr_measure_way){slot, read_number, NULL};
    return true;
}
