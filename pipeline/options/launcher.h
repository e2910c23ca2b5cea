/* What a launcher such as torchrun, mpirun or srun says about this process. */
#pragma once

#include "core/notes/notes.h"

#include <headrace/reader.h>

/* Turns `shard` into `rank` and `world_size`, and refuses to give every rank the same data. */
hr_status hr_resolve_shard(hr_reader_options *options, hr_error *err);
/* After that: notes where every process may get the same data though that was not asked for. */
void hr_note_unshared(const hr_reader_options *options, hr_notes *notes);
/* This rank's share of the cores that the ranks on its host may use. */
int64_t hr_rank_cores(void);
