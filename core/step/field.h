/* What is known about a sample's field when the chain is compiled. */
#pragma once

#include "core/tensor/tensor.h"

typedef struct hr_field {
    const char *name;
    hr_dtype dtype;
    int rank;                   /* of one sample; 0 for a scalar */
    int64_t shape[HR_MAX_RANK]; /* HR_VARIES where a size differs, or is not known yet */
    /* The levels of its tensor in a batch. With 0, samples are stacked. Otherwise it is ragged:
     * shape[0] is HR_VARIES, and samples are joined along that dimension. */
    int lod_levels;
} hr_field;

/* What a field means beyond its type and shape, such as a sample rate or the format of boxes. It is
 * the same for all samples, is known only while the chain is compiled, and reaches no batch. The
 * steps that agree on a name also agree on which of the values it has. */
typedef struct hr_attribute {
    const char *name;
    double number;
    const char *text;   /* may be NULL */
    const void *object; /* may be NULL; the step that sets it keeps it as long as the chain */
    bool is_public;     /* hr_reader_property() gives its number, so its name can never change */
} hr_attribute;

/* Of a field that only names the rows, as the index of a data frame does. It has no value. */
#define HR_NAMES_ROWS "names_rows"

static inline hr_field hr_bytes_field(const char *name)
{
    return (hr_field){name, HR_UINT8, 1, {HR_VARIES}, 1};
}

static inline hr_field hr_scalar_field(const char *name, hr_dtype dtype)
{
    return (hr_field){name, dtype, 0, {0}, 0};
}

static inline bool hr_field_is_bytes(const hr_field *field)
{
    return field->dtype == HR_UINT8 && field->rank == 1 && field->lod_levels == 1;
}

/* Whether all of its shape is known, and then the bytes of one sample. */
static inline bool hr_field_is_fixed(const hr_field *field, size_t *bytes)
{
    return hr_shape_bytes(field->dtype, field->shape, field->rank, bytes);
}

/* "label int64[]" or "data bytes", for use as `hr_field_text(...).text`. */
typedef struct hr_field_string {
    char text[320];
} hr_field_string;
hr_field_string hr_field_text(const hr_field *field);
