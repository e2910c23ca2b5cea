/* Data whose records hold their own number, and a parser that shows what became of each. */
#pragma once

#include "pipeline/pipeline.h"
#include "tests/support/fixtures.h"

#include <stdatomic.h>

typedef enum container { TEXT, GZIP, RECORDIO, FIXED, CONTAINERS } container;

/* Options that read records 0 to count - 1, each of `size` bytes, from so many files. The chain is
 * `plugin(number)`, which gives `id`, a random `noise`, and `items`: id % 7 copies of id. */
hr_reader_options numbered(container kind, int count, int files, int size);

/* The parser's options `bad` and `drop` are periods, and 0 for never. `plugin(numbers)` takes the
 * same, and gives id % 4 samples of each record. */
static inline bool hits(int64_t id, int64_t period)
{
    return period && id % period == period - 1;
}

extern atomic_long records_parsed;

hr_stage *must_open_stage(const hr_reader_options *options);
/* The ids of an epoch of a reader that it then closes. */
epoch_field epoch_ids(hr_reader_options options);
void assert_each_once(const int64_t *ids, int64_t count);

static inline const int64_t *int64s(const hr_batch *batch, const char *name)
{
    return hr_tensor_data(hr_batch_get(batch, name));
}
