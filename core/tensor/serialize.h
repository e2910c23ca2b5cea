/* Fluid's serialised LoDTensor, as found in parameter files and RecordIO records. */
#pragma once

#include "core/base/arena.h"
#include "core/base/buf.h"
#include "core/base/bytes.h"
#include "core/tensor/tensor.h"

/* Takes one tensor off the front of `input`. Its elements stay where they are, perhaps unaligned;
 * its offsets are checked, and copied to `arena`. */
hr_status hr_tensor_decode(hr_bytes *input, hr_tensor *tensor, hr_arena *arena, hr_error *err);

/* Appends a tensor that is on the host. */
hr_status hr_tensor_encode(const hr_tensor *tensor, hr_buf *output, hr_error *err);
