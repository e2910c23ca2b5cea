/* Thrift's compact protocol. After a failure all calls give zeros and no more fields, so that one
 * check at the end is enough.
 *
 *     for (hr_thrift_field field = {0}; hr_thrift_next(in, &field);)
 *         if (field.id == 1) size = hr_thrift_int(in, field);
 *         else hr_thrift_skip(in, field);
 */
#pragma once

#include "core/base/bytes.h"

typedef enum hr_thrift_type {
    HR_THRIFT_TRUE = 1,
    HR_THRIFT_FALSE,
    HR_THRIFT_BYTE,
    HR_THRIFT_I16,
    HR_THRIFT_I32,
    HR_THRIFT_I64,
    HR_THRIFT_DOUBLE,
    HR_THRIFT_BINARY,
    HR_THRIFT_LIST,
    HR_THRIFT_SET,
    HR_THRIFT_MAP,
    HR_THRIFT_STRUCT,
    HR_THRIFT_UUID
} hr_thrift_type;

typedef struct hr_thrift {
    const uint8_t *at, *end;
    bool failed;
    bool ran_out; /* so more input might mend the failure */
} hr_thrift;

typedef struct hr_thrift_field {
    int16_t id;
    uint8_t type;
} hr_thrift_field;

static inline hr_thrift hr_thrift_over(hr_bytes input)
{
    return (hr_thrift){.at = input.data, .end = input.data + input.size};
}

void hr_thrift_fail(hr_thrift *in);
/* Moves `field`, which is zeroed at a struct's start, to the next one. False at its end. */
bool hr_thrift_next(hr_thrift *in, hr_thrift_field *field);
void hr_thrift_skip(hr_thrift *in, hr_thrift_field field);

/* These fail on a field of another type. */
bool hr_thrift_bool(hr_thrift *in, hr_thrift_field field);
int64_t hr_thrift_int(hr_thrift *in, hr_thrift_field field);
int32_t hr_thrift_int32(hr_thrift *in, hr_thrift_field field);
hr_bytes hr_thrift_bytes(hr_thrift *in, hr_thrift_field field);
/* The zeroed field with which to go through the struct in `field`. */
hr_thrift_field hr_thrift_enter(hr_thrift *in, hr_thrift_field field);
/* The length of a list of structs, which follow. It is at most the number of bytes left. */
size_t hr_thrift_structs(hr_thrift *in, hr_thrift_field field);
