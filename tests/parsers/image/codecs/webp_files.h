/* Made-up WebPs, and libwebp's own account of them. */
#pragma once

#include "tests/parsers/image/codecs/windows.h"

/* Lossy with any loop filter and partitions, or lossless; with alpha or without. Free it. */
hr_bytes draw_webp(int longest_side, hr_rng *rng);
/* The whole file without libwebp's cropping, and with the message that `verify` gives. */
decoding decode_whole_webp(hr_decode_request request);
