/* Fields of a sample as one run of bytes, which the sample can later view in place.
 *
 * Per field, each part aligned to 8 bytes: the sizes that its declaration leaves open; per inner
 * LoD level, a count and the offsets; the elements. Frozen: cache files hold this layout. */
#pragma once

#include "core/step/sample.h"

/* Returns the size, and writes the bytes unless `to` is NULL. */
size_t hr_sample_encode(const hr_sample *sample, hr_slots slots, uint8_t *to);
/* `encoded` is aligned to 8 bytes. False if it does not hold such fields. */
bool hr_sample_decode(hr_bytes encoded, hr_slots slots, hr_sample *sample);
