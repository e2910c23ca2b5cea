/* Snappy's raw format, in which most Parquet pages are compressed. The libsnappy of Debian 12 calls
 * memmove() for each element, however short. bench/snappy_pages.c measures what that costs. */
#pragma once

#include "core/base/bytes.h"

/* `*size` is the room, and becomes the size of the content. False if the data is corrupt or does
 * not fit. It touches nothing outside the two buffers. */
bool hr_snappy_inflate(hr_bytes from, uint8_t *to, size_t *size);
