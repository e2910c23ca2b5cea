/* What torchrun, mpirun and srun say about this process. */
#pragma once

#include "core/base/error.h"

#include <headrace/reader.h>

/* Turns `shard` into `rank` and `world_size`, and refuses to give every rank the same data. */
hr_status hr_resolve_shard(hr_reader_options *options, hr_error *err);
/* This rank's share of the cores that the ranks on its host may use. */
int64_t hr_rank_cores(void);
