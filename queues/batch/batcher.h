/* Cuts parsed runs into batches, in two parts. Committing decides which rows a batch has: one
 * thread at a time does it, with the runs in their order. Collating copies them, on any number of
 * threads.
 */
#pragma once

#include "core/notes/notes.h"
#include "core/step/counter.h"
#include "queues/batch/draft.h"
#include "queues/batch/run.h"

typedef enum hr_batch_state {
    HR_NO_BATCH,
    HR_BATCH_DRAFTED,
    HR_BATCH_COLLATING,
    HR_BATCH_READY,
    HR_BATCH_FAILED /* for want of memory */
} hr_batch_state;

/* Of the statistics. Each may be NULL. */
typedef struct hr_packing_counters {
    hr_step_counter *elements, *padding, *overlong;
} hr_packing_counters;

typedef struct hr_packing_counts {
    int64_t elements, padding; /* in the valid rows of a batch */
    int64_t overlong;          /* documents that were met since the last delivery */
} hr_packing_counts;

/* What the consumer gets next: a batch, a skipped record, or the end of an epoch. */
typedef struct hr_delivery {
    hr_batch_state state;
    hr_draft draft;
    hr_error *skipped;
    bool ends_epoch;
    hr_position after; /* but for a skip */
    int64_t samples, bytes;
    hr_packing_counts packed;
    const hr_packing_counters *counters; /* for those; may be NULL */
} hr_delivery;

typedef enum hr_last_batch { HR_LAST_KEEP, HR_LAST_DROP, HR_LAST_PAD, HR_LAST_SHORT } hr_last_batch;

/* Frozen: states hold the numbers of these two. */
typedef enum hr_pack_mode { HR_PACK_NOT_GIVEN, HR_PACK_CUT, HR_PACK_WHOLE } hr_pack_mode;
typedef enum hr_overlong {
    HR_OVERLONG_SPLIT,
    HR_OVERLONG_TRUNCATE,
    HR_OVERLONG_DROP,
    HR_OVERLONG_FAIL /* the chain refuses such a sample */
} hr_overlong;

/* A column of the runs that goes into packed batches. */
typedef struct hr_packed_column {
    int from;
    hr_padding padding;
    bool pads_starts; /* each segment begins with the padding, in place of its own first element */
} hr_packed_column;

/* Where records are sorted into batches before they are parsed. Otherwise it is zeroed. */
typedef struct hr_sorting {
    uint64_t name; /* a hash of what they are sorted by; never 0 */
    /* So many ranks have the whole order, and share each batch. The batching has a stride of 1. */
    int64_t ranks;
    bool has_groups;
    bool counts_time; /* the budget is `batch_seconds`, and a token is one of its ticks */
    double tokens_per_unit;
} hr_sorting;

typedef struct hr_batching {
    int64_t batch_size;
    hr_last_batch last_batch;
    int64_t epochs;
    uint64_t seed;
    /* This rank has the positions p of the order with p % stride == rank. The stride is 1 where the
     * order is all its own. */
    int64_t rank, stride;
    /* Each position has its row in a batch, even if its record is left out, so that ranks keep
     * pace. */
    bool by_position;
    /* Unless 0, the last step begins at this position, which is so early that each rank has a row
     * in it. */
    int64_t last_step;
    bool refills;          /* the user has asked not to go by position */
    int valid_column;      /* -1 if there is none */
    const hr_rows *filler; /* one good row, for a rank whose step has none */
    /* An epoch is filled up to so many batches, and with `cuts_epochs` ends there. */
    int64_t steps;
    bool cuts_epochs;
    /* Batches run on across the ends of epochs. A position's `steps` and `passes` then count from
     * the epoch at which reading began. */
    bool spans_epochs;
    int64_t max_errors; /* 0 for no limit */
    /* For an order that never ends, else 0: after so many records in a row that add nothing to a
     * batch, it is given up. */
    int64_t most_idle_records;

    /* Bucketing, if `bucket_size` is not 0. */
    int length_column;
    int64_t bucket_size, batch_tokens;
    int64_t bucket_end; /* unless 0, a bucket ends at this position as it would at an epoch's end */
    bool shuffle_batches;
    hr_sorting sorting; /* in place of `length_column` */

    /* Packing, if `pack_length` is not 0. */
    int64_t pack_length;
    hr_pack_mode pack;
    const hr_packed_column *packed;
    int packed_count;
    int measured_column; /* of the runs: one of the ragged ones, which are all equally long */
    hr_packing_counters counters;
    hr_notes *padding_notes;  /* may be NULL */
    hr_notes *overlong_notes; /* may be NULL */
    int64_t pack_window;      /* in rows, for whole documents; else 0 */
    hr_overlong overlong;
    uint64_t pad_values; /* a hash of them, or 0 if all are the defaults */
} hr_batching;

/* The positions of the order that one batch covers, on all ranks together. */
static inline int64_t hr_global_batch_size(const hr_batching *batching)
{
    return batching->batch_size * HR_MAX(batching->stride, batching->sorting.ranks);
}

/* By position: how many positions are left of the step that holds this one. */
static inline int64_t hr_left_in_step(const hr_batching *batching, int64_t position)
{
    int64_t size = hr_global_batch_size(batching), left = size - position % size;
    if (!batching->last_step) return left;
    return position < batching->last_step ? HR_MIN(left, batching->last_step - position) : size;
}

/* Where this rank goes on from a saved position, which may be that of a rank with another order. */
hr_position hr_position_to_resume(const hr_batching *batching, hr_position saved, bool same_order);

typedef struct hr_batcher hr_batcher;

/* What it points to outlives the batcher. */
typedef struct hr_batcher_options {
    const hr_batching *batching;
    const hr_layout *layout; /* of the runs */
    /* Of the batches, and of rows that are only copied from. Either may be NULL. */
    const hr_allocator *allocator, *run_allocator;
    bool emits;           /* a record may give several rows */
    bool has_batch_steps; /* so no batch is ready when it is delivered */
} hr_batcher_options;

/* NULL when out of memory. */
hr_batcher *hr_batcher_create(const hr_batcher_options *options);
/* All deliveries must have been collated or discarded. */
void hr_batcher_free(hr_batcher *batcher);
/* Where batches come from, and where the rows of runs do. */
hr_batch_pool *hr_batcher_pool(const hr_batcher *batcher);
hr_batch_pool *hr_batcher_run_pool(const hr_batcher *batcher);
/* Whether runs may borrow their fixed columns from batches. */
bool hr_batcher_lends(const hr_batcher *batcher);
void hr_batcher_seek(hr_batcher *batcher, const hr_position *position);
/* No delivery to come lies before so many records, since a seek has had their batches replayed. */
int64_t hr_batcher_passed_over(const hr_batcher *batcher);

typedef enum hr_commit_result {
    HR_COMMIT_DONE,
    HR_COMMIT_FILLING_UP, /* the epoch still lacks steps, so commit this run again */
    HR_COMMIT_CUT,        /* the epoch was cut short, so the runs after this one are of no use */
    HR_COMMIT_FAILED      /* `err` says why */
} hr_commit_result;

/* Appends what is complete to `deliveries`, also before a failure. Takes over the run's errors. */
hr_commit_result hr_batcher_commit(hr_batcher *batcher, hr_run *run, hr_buf *deliveries,
                                   hr_error *err);

/* Gives a draft its host batch, with tensors. Any thread may call it, also during a commit. False
 * when out of memory. */
bool hr_batcher_collate(const hr_batcher *batcher, hr_draft *draft, int seat);

/* Adds to its counters, once it is taken. */
void hr_delivery_count(const hr_delivery *delivery);
void hr_delivery_discard(hr_delivery *delivery);
