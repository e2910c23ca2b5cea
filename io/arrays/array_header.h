/* The headers of NumPy's .npy files and of MNIST's IDX files. */
#pragma once

#include "core/tensor/tensor.h"
#include "io/files/file.h"

typedef struct hr_array_header {
    hr_dtype dtype;
    int rank;
    int64_t shape[HR_MAX_RANK];
    bool big_endian;
    bool column_major;
    int64_t start; /* of the elements */
    size_t bytes;  /* of the elements */
    bool found;    /* false if the file is neither .npy nor IDX */
} hr_array_header;

bool hr_is_npy(hr_bytes head);
bool hr_is_idx(hr_bytes head);
/* Messages give the cause alone. */
hr_status hr_array_header_read(hr_file *file, hr_array_header *header, hr_error *err);
/* The same from the file's first bytes, or all of them. */
hr_status hr_array_header_parse(hr_bytes head, hr_array_header *header, hr_error *err);

#define HR_NPY_HEADER_BYTES 320
/* Writes the header of a .npy file for the tensor. Returns its length, or 0 if NumPy lacks the
 * type. */
size_t hr_npy_header_write(const hr_tensor *tensor, char header[HR_NPY_HEADER_BYTES]);
