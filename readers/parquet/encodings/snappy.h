/* Snappy's raw format, in which most Parquet pages are compressed. The libsnappy of Debian 12 calls
 * memmove() for each element, however short. bench/snappy_pages.c measures what that costs. */
#pragma once

#include "core/base/bytes.h"

/* `*size` is the room, and becomes the size of the content. False if the data is corrupt or does
 * not fit. It touches nothing outside the two buffers. */
bool hr_snappy_inflate(hr_bytes from, uint8_t *to, size_t *size);
/* What could not be compressed is stored as literals alone. If `data` is such, and has `size` bytes
 * of content, this moves those to its start. Otherwise it gives false, and changes nothing. */
bool hr_snappy_join_literals(uint8_t *data, size_t stored_size, size_t size);
