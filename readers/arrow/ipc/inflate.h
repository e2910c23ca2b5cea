/* The buffers of a compressed batch. Each is a length, and then a frame of lz4 or zstd. */
#pragma once

#include "readers/arrow/ipc/message.h"

/* Of one batch, and of all dictionaries of one file. */
#define HR_IPC_MOST_INFLATED ((int64_t)4 << 30)

/* Fills the empty `into` with an hr_ipc_range for each buffer, which says where in `into` its
 * content follows. Those that are not `wanted`, which may be NULL, come out empty. More than
 * `*room` bytes in all is HR_EDATA, and what is used is taken from it. */
hr_status hr_ipc_inflate(hr_file *file, const hr_ipc_batch *batch, const bool *wanted,
                         int64_t *room, hr_buf *into, hr_error *err);
