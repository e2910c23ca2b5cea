#include "cli/output/values.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

cli_sample cli_sample_at(const hr_tensor *tensor, int64_t index)
{
    const int64_t *shape = hr_tensor_shape(tensor);
    int64_t first = index, end = index + 1;
    int levels = hr_tensor_lod_levels(tensor);
    for (int level = 0; level < levels; level++) {
        const int64_t *offsets = hr_tensor_lod(tensor, level, NULL);
        first = offsets[first];
        end = offsets[end];
    }
    cli_sample sample = {.dtype = hr_tensor_dtype(tensor)};
    if (levels) sample.shape[sample.rank++] = end - first;
    size_t row = 1;
    for (int d = 1; d < hr_tensor_rank(tensor); d++)
        row *= (size_t)(sample.shape[sample.rank++] = shape[d]);
    sample.count = row * (size_t)(end - first);
    const uint8_t *data = hr_tensor_data(tensor);
    sample.data = sample.count ? data + (size_t)first * row * hr_dtype_size(sample.dtype)
                               : (const uint8_t *)"";
    return sample;
}

char *cli_sample_text(cli_sample sample)
{
    return cli_format("%.*s", (int)CLI_MIN(sample.count, 1 << 20), (const char *)sample.data);
}

bool cli_is_bytes(const hr_tensor *tensor)
{
    return hr_tensor_dtype(tensor) == HR_UINT8 && hr_tensor_rank(tensor) == 1 &&
           hr_tensor_lod_levels(tensor) == 1;
}

bool cli_is_valid(const hr_batch *batch, int64_t index)
{
    const hr_tensor *valid = hr_batch_get(batch, "_valid");
    return !valid || cli_element(hr_tensor_dtype(valid), hr_tensor_data(valid), (size_t)index) != 0;
}

bool cli_is_of_whole_batch(const hr_batch *batch, int field)
{
    const hr_tensor *tensor = hr_batch_field(batch, field);
    return strcmp(hr_batch_field_name(batch, field), "_cu_seqlens") == 0 &&
           !hr_tensor_lod_levels(tensor) && hr_tensor_shape(tensor)[0] > hr_batch_size(batch);
}

const hr_tensor *cli_field(const hr_batch *batch, int field)
{
    return hr_batch_field(batch, field);
}

static double from_float16(uint16_t half)
{
    int exponent = half >> 10 & 31, fraction = half & 1023;
    double size = exponent == 31 ? (fraction ? NAN : INFINITY)
                  : exponent     ? ldexp(fraction + 1024, exponent - 25)
                                 : ldexp(fraction, -24);
    return half >> 15 ? -size : size;
}

static double from_bfloat16(uint16_t half)
{
    uint32_t bits = (uint32_t)half << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

double cli_element(hr_dtype dtype, const void *data, size_t index)
{
    switch (dtype) {
    case HR_BOOL:
    case HR_UINT8: return ((const uint8_t *)data)[index];
    case HR_INT8: return ((const int8_t *)data)[index];
    case HR_INT16: return ((const int16_t *)data)[index];
    case HR_UINT16: return ((const uint16_t *)data)[index];
    case HR_INT32: return ((const int32_t *)data)[index];
    case HR_UINT32: return ((const uint32_t *)data)[index];
    case HR_INT64: return (double)((const int64_t *)data)[index];
    case HR_UINT64: return (double)((const uint64_t *)data)[index];
    case HR_FLOAT16: return from_float16(((const uint16_t *)data)[index]);
    case HR_BFLOAT16: return from_bfloat16(((const uint16_t *)data)[index]);
    case HR_FLOAT32: return ((const float *)data)[index];
    case HR_FLOAT64: return ((const double *)data)[index];
    }
    return NAN;
}

void cli_add_element(cli_text *text, const cli_sample *sample, size_t index, int digits)
{
    const void *data = sample->data;
    if (sample->dtype == HR_INT64)
        cli_add(text, "%" PRId64, ((const int64_t *)data)[index]);
    else if (sample->dtype == HR_UINT64)
        cli_add(text, "%" PRIu64, ((const uint64_t *)data)[index]);
    else
        cli_add(text, "%.*g", sample->dtype >= HR_FLOAT16 ? digits : 10,
                cli_element(sample->dtype, data, index));
}

void cli_add_shape(cli_text *text, const int64_t *shape, int rank)
{
    cli_add(text, "[");
    for (int d = 0; d < rank; d++) cli_add(text, "%s%" PRId64, d ? "," : "", shape[d]);
    cli_add(text, "]");
}
