#include "readers/framed/lookahead.h"

/* Long enough to make a read cheap, and short enough to stay in the cache. */
#define PIECE_BYTES ((uint64_t)256 << 10)

bool hr_lookahead_next(hr_lookahead *ahead, hr_bytes *piece)
{
    *piece = ahead->held;
    ahead->held.size = 0;
    if (piece->size) return true;
    if (ahead->end.status || ahead->taken == ahead->reach) return false;
    size_t wanted = (size_t)HR_MIN(ahead->reach - ahead->taken, PIECE_BYTES);
    ahead->buffer.size = 0;
    ahead->end.status = hr_stream_append(ahead->stream, wanted, &ahead->buffer, &ahead->end);
    ahead->taken += ahead->buffer.size;
    *piece = (hr_bytes){ahead->buffer.data, ahead->buffer.size};
    return !ahead->end.status;
}

bool hr_lookahead_skip(hr_lookahead *ahead)
{
    for (hr_bytes piece; hr_lookahead_next(ahead, &piece);) continue;
    return hr_lookahead_reached(ahead);
}

hr_status hr_lookahead_finish(hr_lookahead *ahead, hr_error *err)
{
    hr_buf_free(&ahead->buffer);
    hr_status rc = ahead->end.status;
    return rc < 0 && rc != HR_EDATA ? hr_error_copy(err, &ahead->end) : HR_OK;
}
