/* FLAC's two CRCs. */
#pragma once

#include "core/base/bytes.h"

/* Of a frame's header. It is 0 for bytes that end in their own CRC-8. */
uint8_t hr_flac_crc8(hr_bytes bytes);
/* Of a frame: goes on from `remainder`, which starts as 0. It is not the CRC-16 itself, but is 0
 * exactly if the bytes so far end in theirs. */
uint16_t hr_flac_remainder(uint16_t remainder, hr_bytes bytes);
