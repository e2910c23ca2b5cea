/* A reader's share, from its options and from the launcher that started the process. */
#pragma once

#include "core/error.h"

#include <headrace/reader.h>

/* Sets `rank` and `world_size` as `shard` asks, and checks them. `*local_ranks` share this host. */
hr_status hr_resolve_shard(hr_reader_options *options, int64_t *local_ranks, hr_error *err);
