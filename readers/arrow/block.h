/* A block of Arrow rows. It keeps them column by column, and all its records point to its start. */
#pragma once

#include "core/source/source.h"
#include "readers/arrow/gather.h"

/* Fills an empty block with the `rows` that were gathered. `first` is the first one's number. */
hr_status hr_arrow_block_store(const hr_gathered *columns, int count, int64_t first, int64_t rows,
                               hr_block *block, hr_error *err);
/* The source's read(). */
hr_status hr_arrow_block_read(hr_source *source, const hr_record *record, hr_sample *sample,
                              int slot, hr_error *err);
