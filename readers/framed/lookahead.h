/* Reading on through a long record of a stream without keeping its bytes, to learn whether it is
 * too long before it takes the memory. */
#pragma once

#include "io/streams/stream.h"

/* Start with the first three members. */
typedef struct hr_lookahead {
    hr_stream *stream;
    hr_bytes held;  /* what has been read of the record already */
    uint64_t reach; /* so many more bytes may be read */
    uint64_t taken;
    hr_error end; /* its status is not HR_OK if the stream ended or failed within reach */
    hr_buf buffer;
} hr_lookahead;

/* Gives `held`, and then the stream's bytes, piece by piece. False when there are no more. */
bool hr_lookahead_next(hr_lookahead *ahead, hr_bytes *piece);
/* Reads all that is within reach, and leaves the stream there. False if it ends before. */
bool hr_lookahead_skip(hr_lookahead *ahead);
/* Frees its memory. Fails if reading did, unless the cause is the content. */
hr_status hr_lookahead_finish(hr_lookahead *ahead, hr_error *err);

static inline bool hr_lookahead_reached(const hr_lookahead *ahead)
{
    return ahead->taken == ahead->reach && !ahead->end.status;
}
