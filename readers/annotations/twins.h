/* Finding objects that an image's annotations list twice, as a careless merge leaves them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Equal for objects of one class with the same box. */
uint64_t hr_object_hash(const float box[4], int64_t label);
/* How many of the hashes repeat another. It sorts them. */
size_t hr_count_twins(uint64_t *hashes, size_t count);
