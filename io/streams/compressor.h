/* Compressing a run of bytes that arrives in pieces. */
#pragma once

#include "io/streams/stream.h"

typedef struct hr_compressor hr_compressor;

/* `compression` is not HR_PLAIN. NULL when out of memory. */
hr_compressor *hr_compressor_create(hr_compression compression);
/* Appends what is ready to `into`; with `last`, all the rest. */
hr_status hr_compress(hr_compressor *compressor, hr_bytes piece, bool last, hr_buf *into,
                      hr_error *err);
/* Accepts NULL. */
void hr_compressor_free(hr_compressor *compressor);
