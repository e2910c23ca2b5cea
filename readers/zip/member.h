/* The content of a zip archive's members, stored or deflated. HR_EDATA has the cause alone. */
#pragma once

#include "readers/zip/directory.h"

/* Whether it can be read, as far as the directory tells. The others need a member that has passed,
 * whose size is then at most what its stored bytes can give. */
hr_status hr_zip_member_check(const hr_zip_member *member, hr_error *err);

/* Sets a slot to the bytes of a member below 4 GiB, with one read. Checks its CRC. */
hr_status hr_zip_member_read(const hr_input *input, const hr_zip_member *member, hr_sample *sample,
                             int slot, hr_error *err);

/* Where its stored bytes start. */
hr_status hr_zip_member_find(const hr_input *input, const hr_zip_member *member, int64_t *start,
                             hr_error *err);
/* The first `size` bytes of a member of any size, read piece by piece. Checks the CRC if that is
 * all of it. `into` may be NULL unless it is compressed. */
hr_status hr_zip_member_extract(const hr_input *input, const hr_zip_member *member, uint8_t *into,
                                size_t size, hr_error *err);

bool hr_zip_is_compressed(const hr_zip_member *member);
