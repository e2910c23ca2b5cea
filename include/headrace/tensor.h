/* LoDTensors: a row-major array, plus levels of offsets that cut dimension 0 into sequences.
 *
 * A tensor is borrowed from whatever returned it, such as a batch, and lives as long as that. */
#ifndef HEADRACE_TENSOR_H
#define HEADRACE_TENSOR_H

#include <headrace/error.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hr_tensor hr_tensor;

/** The bytes of one element; 0 for a value that is no type. */
HR_API size_t hr_dtype_size(hr_dtype dtype);
/** The name used in chains, such as "float32". */
HR_API const char *hr_dtype_name(hr_dtype dtype);

HR_API hr_dtype hr_tensor_dtype(const hr_tensor *tensor);
HR_API int hr_tensor_rank(const hr_tensor *tensor);
/** hr_tensor_rank() sizes. */
HR_API const int64_t *hr_tensor_shape(const hr_tensor *tensor);
/** The number of elements. */
HR_API int64_t hr_tensor_count(const hr_tensor *tensor);
/** The elements, without gaps. A batch's are aligned to 256 bytes, and its holder may write them.
 *  May be NULL when there are none. */
HR_API void *hr_tensor_data(const hr_tensor *tensor);

/** 0 for a tensor that is not ragged. */
HR_API int hr_tensor_lod_levels(const hr_tensor *tensor);
/** The offsets of one level, from 0, and in `count` their number: one more than the sequences.
 *  Level 0 is the outermost and indexes the next level; the last indexes dimension 0.
 *  NULL if there is no such level. `count` may be NULL. */
HR_API const int64_t *hr_tensor_lod(const hr_tensor *tensor, int level, size_t *count);

#ifdef __cplusplus
}
#endif
#endif
