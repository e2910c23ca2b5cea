/* Megatron's NAME.idx. Its header has the magic, a u64 version, a byte for the type of the tokens,
 * and the numbers of sequences and of boundaries as u64. Then come an int32 length for each
 * sequence, an int64 offset in bytes for each, and the boundaries: as int64, the first sequence of
 * each document, and the end of the last. */
#pragma once

#include "core/tensor/tensor.h"

#define HR_MEGATRON_MAGIC "MMIDIDX\0"
#define HR_MEGATRON_HEADER 34
#define HR_MEGATRON_TYPE_CODES 9

/* 0 for a code of no integer. The codes 6 and 7 are floats, whose width differs between forks. */
static inline hr_dtype hr_megatron_type(unsigned code)
{
    static const hr_dtype types[HR_MEGATRON_TYPE_CODES] = {
        [1] = HR_UINT8, [2] = HR_INT8,  [3] = HR_INT16,
        [4] = HR_INT32, [5] = HR_INT64, [8] = HR_UINT16};
    return code < HR_MEGATRON_TYPE_CODES ? types[code] : 0;
}
