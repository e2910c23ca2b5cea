/* The two snappy framings of Paddle's RecordIO: Fluid's, and the standard one that Go uses. */
#pragma once

#include "core/base/buf.h"
#include "core/base/bytes.h"

/* Appends the content of either framing. Like hr_stream_append(), it gives HR_END after all of it,
 * and HR_OK if `limit` bytes came first. */
hr_status hr_snappy_decode(hr_bytes framed, size_t limit, hr_buf *into, hr_error *err);
/* Appends Fluid's framing. */
hr_status hr_snappy_encode(hr_bytes content, hr_buf *into, hr_error *err);
