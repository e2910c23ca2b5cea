/* The shuffled order of blocks that are dear to load alone. The source is cut into equal lanes,
 * which give a block each in turn. So every window has all parts of a sorted source in their true
 * shares, and yet a lane stays in one place for a stretch of blocks. */
#pragma once

#include <stdint.h>

/* The part, of `parts`, at that turn. Frozen: shuffles depend on every detail. */
int64_t hr_lanes_part(uint64_t key, int64_t parts, int64_t stretch, int64_t turn);
/* The same where each of so many ranks takes an equal range of the turns. They divide the lanes
 * among them, since one process may have all ranks, and would otherwise read from too many places.
 */
int64_t hr_lanes_part_among(int64_t ranks, uint64_t key, int64_t parts, int64_t stretch,
                            int64_t turn);
