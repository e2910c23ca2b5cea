#include "pipeline/slices/sorter.h"

#include "core/step/measure.h"
#include "queues/batch/cuts.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* The group of a good record that `last_batch=drop` leaves out. */
#define DROPPED (HR_LEFT_OUT - 1)

typedef struct entry {
    hr_measurement measurement;
    int64_t arrival;
    hr_chosen_record chosen; /* of a computed order */
    hr_record record;        /* of any other; it holds a reference to its block */
} entry;

typedef enum bucket_state { OPEN, CLOSED, SORTING, READY } bucket_state;

struct hr_sorted_bucket {
    hr_sorted_bucket *next;
    bucket_state state;
    int measuring; /* jobs under way */
    int users;     /* the sorter, until all is taken, and the slices that are out */
    hr_position start, end;
    hr_buf entries;
    int64_t bytes; /* of their records, but for those in mappings */
    /* Once it is sorted. */
    hr_buf listed;    /* the entries' records or chosen records, for slices to point into */
    hr_buf cuts;      /* of hr_cut, each a batch of all ranks, in their order */
    int64_t left_out; /* so many first entries are in no batch */
    int64_t dropped;  /* and so many first of those need no report */

    /* What is handed out next: of the cut with this number, or -1 for those left out. */
    int64_t cut, taken;
    hr_status status;  /* HR_END follows its batches, and a failure stands in for them */
    int64_t failed_at; /* the entry that the failure came with */
    hr_error failure;
};

struct hr_sorter {
    hr_order *order;
    const hr_selection *selection;
    const hr_batching *batching;
    bool holds_one;
    int64_t memory, most_bytes;
    hr_notes *notes;
    hr_sorted_bucket *first, *last; /* two at most */
    int live;                       /* those, and the drained ones that slices point into */
    int64_t used;                   /* batches of the next bucket that lie before the position */
    int64_t batch_records;
    bool is_out_of_memory;
};

static int64_t count_of(const hr_sorted_bucket *bucket)
{
    return (int64_t)HR_BUF_COUNT(bucket->entries, entry);
}

hr_sorter *hr_sorter_create(hr_order *order, const hr_selection *selection,
                            const hr_batching *batching, int64_t memory, hr_notes *notes)
{
    hr_sorter *sorter = hr_calloc(1, sizeof *sorter);
    if (!sorter) return NULL;
    *sorter = (hr_sorter){.order = order,
                          .selection = selection,
                          .batching = batching,
                          .holds_one = memory != HR_UNLIMITED && !hr_is_computed(selection),
                          .memory = memory,
                          .notes = notes,
                          .batch_records = batching->batch_size};
    return sorter;
}

static void release(hr_sorter *sorter, hr_sorted_bucket *bucket)
{
    if (--bucket->users) return;
    for (int64_t i = 0; i < count_of(bucket); i++)
        hr_block_release((hr_block *)HR_BUF_ITEMS(bucket->entries, entry)[i].record.block);
    hr_buf_free(&bucket->entries);
    hr_buf_free(&bucket->listed);
    hr_buf_free(&bucket->cuts);
    hr_free(bucket);
    sorter->live--;
}

static void pop_first(hr_sorter *sorter)
{
    hr_sorted_bucket *bucket = sorter->first;
    sorter->first = bucket->next;
    if (!sorter->first) sorter->last = NULL;
    release(sorter, bucket);
}

void hr_sorter_seek(hr_sorter *sorter, const hr_position *position)
{
    while (sorter->first) pop_first(sorter);
    sorter->used = position->used;
    sorter->is_out_of_memory = false;
}

void hr_sorter_free(hr_sorter *sorter)
{
    while (sorter && sorter->first) pop_first(sorter);
    hr_free(sorter);
}

/* ---- Filling and measuring ---- */

static hr_sorted_bucket *unsorted(const hr_sorter *sorter)
{
    hr_sorted_bucket *bucket = sorter->first;
    while (bucket && (bucket->state != CLOSED || bucket->measuring)) bucket = bucket->next;
    return bucket;
}

static bool can_fill(const hr_sorter *sorter)
{
    const hr_sorted_bucket *last = sorter->last;
    if (sorter->is_out_of_memory || !hr_order_is_ready(sorter->order)) return false;
    if (last && last->state == OPEN) return true;
    if (sorter->holds_one) return !sorter->live;
    return !last || (last == sorter->first && last->status >= 0);
}

bool hr_sorter_has_job(const hr_sorter *sorter)
{
    return unsorted(sorter) || can_fill(sorter);
}

static hr_sorted_bucket *open_bucket(hr_sorter *sorter)
{
    if (sorter->last && sorter->last->state == OPEN) return sorter->last;
    hr_sorted_bucket *bucket = hr_calloc(1, sizeof *bucket);
    if (!bucket) return NULL;
    bucket->users = 1;
    bucket->cut = sorter->used ? sorter->used : -1;
    sorter->used = 0;
    sorter->live++;
    *(sorter->last ? &sorter->last->next : &sorter->first) = bucket;
    sorter->last = bucket;
    return bucket;
}

/* Jobs end in any order, so the failure of the earliest record is kept. */
static void fail(hr_sorted_bucket *bucket, int64_t at, const hr_error *why)
{
    if (bucket->state == OPEN) bucket->state = CLOSED;
    if (bucket->status < 0 && bucket->failed_at < at) return;
    bucket->status = hr_error_copy(&bucket->failure, why);
    bucket->failed_at = at;
}

static bool add_entries(hr_sorted_bucket *bucket, const hr_selection *selection,
                        const hr_order_slice *slice)
{
    int64_t first = count_of(bucket);
    entry *added = hr_buf_extend(&bucket->entries, (size_t)slice->count * sizeof *added);
    for (int64_t i = 0; added && i < slice->count; i++) {
        added[i] = (entry){.arrival = first + i};
        hr_chosen_record *chosen = &added[i].chosen;
        if (slice->records) {
            added[i].record = slice->records[i];
            hr_block *block = (hr_block *)slice->records[i].block;
            if (block) atomic_fetch_add(&block->references, 1);
            if (block && !block->mapped && added[i].record.data)
                bucket->bytes += added[i].record.size;
        } else {
            chosen->index = hr_order_slice_index(slice, selection, i, &chosen->round);
        }
    }
    return added != NULL;
}

static void claim_records(hr_sorter *sorter, hr_sorted_bucket *bucket, hr_sorter_job *job)
{
    const hr_batching *batching = sorter->batching;
    hr_order_slice *slice = &job->slice;
    job->first = count_of(bucket);
    int64_t most = HR_MIN(batching->bucket_size - job->first, HR_MEASURED_AT_ONCE);
    hr_status rc = hr_order_take(sorter->order, most, slice, &job->failure);
    if (!job->first) bucket->start = slice->start;
    if (!rc && !add_entries(bucket, sorter->selection, slice)) rc = hr_no_memory(&job->failure);
    if (rc) {
        hr_order_give_back(sorter->order, slice);
        bucket->state = CLOSED;
        if (rc == HR_END)
            bucket->status = HR_END;
        else
            fail(bucket, job->first, &job->failure);
        return;
    }
    bucket->end = slice->start;
    bucket->end.records += slice->count;
    if (count_of(bucket) == batching->bucket_size || bucket->end.records == batching->bucket_end)
        bucket->state = CLOSED;
    bucket->measuring++;
    job->bucket = bucket;
}

void hr_sorter_claim(hr_sorter *sorter, hr_sorter_job *job)
{
    job->status = HR_OK;
    job->bucket = unsorted(sorter);
    job->sorts = job->bucket != NULL;
    if (job->sorts) {
        job->bucket->state = SORTING;
        return;
    }
    hr_sorted_bucket *bucket = open_bucket(sorter);
    if (bucket)
        claim_records(sorter, bucket, job);
    else
        sorter->is_out_of_memory = true;
}

/* ---- Sorting and cutting. Frozen: batches depend on all of this. ---- */

static int compare_groups(const void *left, const void *right)
{
    const entry *a = left, *b = right;
    if (a->measurement.group != b->measurement.group)
        return a->measurement.group < b->measurement.group ? -1 : 1;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

static int compare_values(const void *left, const void *right)
{
    const hr_measurement *a = &((const entry *)left)->measurement;
    const hr_measurement *b = &((const entry *)right)->measurement;
    if (a->group == b->group && a->value != b->value) return a->value < b->value ? -1 : 1;
    return compare_groups(left, right);
}

static int64_t end_of_group(const entry *entries, int64_t first, int64_t end)
{
    int64_t at = first;
    while (at < end && entries[at].measurement.group == entries[first].measurement.group) at++;
    return at;
}

/* Those that came last go, since the short batch would otherwise always hold the largest. */
static void drop_remainders(entry *entries, int64_t count, int64_t batch_size)
{
    qsort(entries, (size_t)count, sizeof *entries, compare_groups);
    for (int64_t first = 0, end; first < count; first = end) {
        end = end_of_group(entries, first, count);
        if (entries[first].measurement.group == HR_LEFT_OUT) continue;
        for (int64_t i = end - (end - first) % batch_size; i < end; i++)
            entries[i].measurement = (hr_measurement){.group = DROPPED};
    }
}

/* `batch_tokens` counts each rank's part as padded to the longest of all, in whole tokens. One
 * record a rank always fits. */
static int64_t end_of_batch(const hr_batching *batching, const entry *entries, int64_t first,
                            int64_t count)
{
    const hr_sorting *sorting = &batching->sorting;
    int64_t most = HR_MIN(count, first + hr_global_batch_size(batching));
    if (!batching->batch_tokens) return end_of_group(entries, first, most);
    int64_t end = first;
    for (; end < most && entries[end].measurement.group == entries[first].measurement.group;
         end++) {
        int64_t rows = (end - first) / sorting->ranks + 1;
        double longest = entries[end].measurement.value * sorting->tokens_per_unit;
        double tokens = (double)rows * ceil(longest - HR_TOKEN_SLACK);
        if (rows > 1 && tokens > (double)batching->batch_tokens) break;
    }
    return end;
}

static bool cut_batches(const hr_batching *batching, hr_sorted_bucket *bucket)
{
    const entry *entries = HR_BUF_ITEMS(bucket->entries, entry);
    uint64_t key = hr_epoch_key(batching->seed, bucket->start.epoch, HR_FOR_BUCKETS);
    hr_rng rng = {hr_key(key, (uint64_t)bucket->start.records)};
    for (int64_t first = bucket->left_out; first < count_of(bucket);) {
        hr_cut next = {first, end_of_batch(batching, entries, first, count_of(bucket))};
        if (!hr_cuts_add(&bucket->cuts, next, batching->shuffle_batches, &rng)) return false;
        first = next.end;
    }
    return true;
}

static bool list_records(hr_sorted_bucket *bucket, bool is_computed)
{
    bool made = true;
    for (int64_t i = 0; made && i < count_of(bucket); i++) {
        const entry *each = &HR_BUF_ITEMS(bucket->entries, entry)[i];
        made = is_computed ? hr_buf_append(&bucket->listed, &each->chosen, sizeof each->chosen)
                           : hr_buf_append(&bucket->listed, &each->record, sizeof each->record);
    }
    return made;
}

void hr_sorter_sort(const hr_sorter *sorter, hr_sorter_job *job)
{
    const hr_batching *batching = sorter->batching;
    hr_sorted_bucket *bucket = job->bucket;
    entry *entries = HR_BUF_ITEMS(bucket->entries, entry);
    int64_t count = count_of(bucket);
    if (!count || bucket->status < 0) return;
    if (batching->last_batch == HR_LAST_DROP)
        drop_remainders(entries, count, hr_global_batch_size(batching));
    qsort(entries, (size_t)count, sizeof *entries, compare_values);
    for (; bucket->left_out < count; bucket->left_out++) {
        if (entries[bucket->left_out].measurement.group > HR_LEFT_OUT) break;
        bucket->dropped += entries[bucket->left_out].measurement.group == DROPPED;
    }
    if (!cut_batches(batching, bucket) || !list_records(bucket, hr_is_computed(sorter->selection)))
        job->status = hr_no_memory(&job->failure);
}

/* ---- Handing out ---- */

static int64_t batches_of(const hr_sorted_bucket *bucket)
{
    return (int64_t)HR_BUF_COUNT(bucket->cuts, hr_cut);
}

/* This rank's part of what is handed out next. */
static hr_cut own_part(const hr_batching *batching, const hr_sorted_bucket *bucket)
{
    hr_cut all = bucket->cut < 0 ? (hr_cut){bucket->dropped, bucket->left_out}
                                 : HR_BUF_ITEMS(bucket->cuts, hr_cut)[bucket->cut];
    int64_t count = all.end - all.first, ranks = batching->sorting.ranks;
    return (hr_cut){all.first + hr_range_start(count, batching->rank, ranks),
                    all.first + hr_range_start(count, batching->rank + 1, ranks)};
}

/* Drops the buckets that have nothing more to give. */
static void advance(hr_sorter *sorter)
{
    for (hr_sorted_bucket *bucket; (bucket = sorter->first) && bucket->state == READY;) {
        if (bucket->cut < 0 && bucket->left_out == bucket->dropped) bucket->cut = 0;
        if (bucket->status || bucket->cut < batches_of(bucket)) return;
        pop_first(sorter);
    }
}

static void weigh(hr_sorter *sorter, const hr_sorted_bucket *bucket)
{
    sorter->most_bytes = HR_MAX(sorter->most_bytes, bucket->bytes);
    if (bucket->bytes <= sorter->memory) return;
    hr_note(sorter->notes,
            "bucket_by holds the %" PRId64 " MiB of %" PRId64 " records at once, for which "
            "memory_limit leaves no room; lower bucket_size",
            (bucket->bytes + (1 << 20) - 1) >> 20, count_of(bucket));
}

void hr_sorter_finish(hr_sorter *sorter, hr_sorter_job *job)
{
    hr_sorted_bucket *bucket = job->bucket;
    if (job->status) fail(bucket, job->sorts ? 0 : job->first, &job->failure);
    if (job->sorts) {
        bucket->state = READY;
        weigh(sorter, bucket);
        int64_t parts = batches_of(bucket) * sorter->batching->sorting.ranks;
        if (parts)
            sorter->batch_records = (count_of(bucket) - bucket->left_out + parts - 1) / parts;
        advance(sorter);
        return;
    }
    for (int64_t i = 0; !job->status && i < job->slice.count; i++)
        HR_BUF_ITEMS(bucket->entries, entry)[job->first + i].measurement = job->measurements[i];
    bucket->measuring--;
    hr_order_give_back(sorter->order, &job->slice);
}

bool hr_sorter_is_ready(const hr_sorter *sorter)
{
    return sorter->first ? sorter->first->state == READY : sorter->is_out_of_memory;
}

static void take_records(hr_sorter *sorter, hr_sorted_bucket *bucket, int64_t most,
                         hr_order_slice *slice)
{
    const hr_batching *batching = sorter->batching;
    hr_cut own = own_part(batching, bucket);
    slice->stands_in = own.first == own.end && bucket->cut >= 0 && batching->sorting.has_groups &&
                       batching->last_batch != HR_LAST_SHORT;
    if (slice->stands_in) {
        own.first = HR_BUF_ITEMS(bucket->cuts, hr_cut)[bucket->cut].first;
        own.end = own.first + 1;
    }
    int64_t first = own.first + bucket->taken;
    slice->count = HR_MIN(most, own.end - first);
    if (hr_is_computed(sorter->selection))
        slice->chosen = HR_BUF_ITEMS(bucket->listed, hr_chosen_record) + first;
    else
        slice->records = HR_BUF_ITEMS(bucket->listed, hr_record) + first;
    slice->is_left_out = bucket->cut < 0;
    slice->start.used = bucket->cut + 1;
    if (slice->start.used && slice->start.used == batches_of(bucket)) slice->start = bucket->end;
    slice->bucket = bucket;
    bucket->users++;
    bucket->taken += slice->count;
    if (first + slice->count < own.end) return;
    slice->ends_batch = !slice->is_left_out;
    bucket->cut++;
    bucket->taken = 0;
}

hr_status hr_sorter_take(hr_sorter *sorter, int64_t most, hr_order_slice *slice, hr_error *err)
{
    hr_sorted_bucket *bucket = sorter->first;
    *slice = (hr_order_slice){0};
    if (!bucket) return hr_no_memory(err);
    slice->start = bucket->start;
    if (bucket->status < 0) return hr_error_copy(err, &bucket->failure);
    hr_status rc = bucket->cut < batches_of(bucket) ? HR_OK : HR_END;
    if (rc)
        pop_first(sorter);
    else
        take_records(sorter, bucket, most, slice);
    advance(sorter);
    return rc;
}

void hr_sorter_give_back(hr_sorter *sorter, hr_order_slice *slice)
{
    if (slice->bucket) release(sorter, slice->bucket);
    slice->bucket = NULL;
}

int64_t hr_sorter_batch_records(const hr_sorter *sorter)
{
    return sorter->batch_records;
}

int64_t hr_sorter_bytes(const hr_sorter *sorter)
{
    return sorter->most_bytes;
}
