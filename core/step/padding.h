/* Padding that waits until the batch is known. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct hr_padding {
    uint8_t element[8]; /* in the field's type */
    int64_t multiple;   /* the batch's longest is rounded up to one, unless this is 0 */
    bool before;        /* the padding goes before the sequence */
} hr_padding;
