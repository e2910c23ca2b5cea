#include "core/step/field.h"

#include <stdio.h>

hr_field_string hr_field_text(const hr_field *field)
{
    hr_field_string string;
    if (hr_field_is_bytes(field))
        snprintf(string.text, sizeof string.text, "%.100s bytes", field->name);
    else
        snprintf(string.text, sizeof string.text, "%.100s %s%s%s", field->name,
                 field->lod_levels ? "ragged " : "", hr_dtype_name(field->dtype),
                 hr_shape_text(field->shape, field->rank).text);
    return string;
}
