#include "queues/order/order.h"

/* Without a shuffle, a window is only a unit of work, best kept within a core's cache. */
#define UNSHUFFLED_BYTES (192 << 10)
/* So many threads stay busy if they all load a window, and then all parse it. */
#define FEW_SEATS 4

typedef struct piece {
    hr_block *block;
    size_t first, end;
} piece;

typedef enum window_state { CLOSED, PERMUTING, READY } window_state;

struct hr_record_window {
    hr_record_window *next;
    hr_position start;
    hr_buf pieces;
    hr_buf records;
    int64_t count; /* in its pieces */
    int64_t end;   /* of those, the ones within the limit */
    int64_t taken;
    int64_t bytes;
    int users; /* the order, until all is taken, and the slices that are out */
    window_state state;
    bool ends_epoch;
};

struct hr_order {
    const hr_selection *selection;
    hr_working_memory memory;
    hr_position next; /* of the next computed slice, or of the next window */

    hr_block_loader *loader; /* NULL where slices are computed */
    int64_t most_records, most_bytes;
    bool overlaps;    /* a second large window is worth its memory */
    bool loads_ahead; /* of the window that is being filled */
    hr_record_window *open;
    hr_record_window *closed; /* the oldest first; two at most */
    hr_record_window *spare;
    size_t next_row; /* in the loader's next block */
    int64_t live_bytes, peak_bytes;
    int jobs;         /* under way */
    hr_error failure; /* follows the closed windows */
};

hr_order *hr_order_create(const hr_selection *selection, int seats, hr_working_memory memory)
{
    hr_order *order = hr_calloc(1, sizeof *order);
    if (!order) return NULL;
    order->selection = selection;
    order->memory = memory;
    if (hr_is_computed(selection)) return order;
    order->most_records = selection->shuffle ? selection->buffer_size : INT64_MAX;
    order->most_bytes = selection->shuffle ? selection->buffer_bytes : UNSHUFFLED_BYTES;
    const hr_source *source = selection->source;
    order->overlaps = !selection->shuffle || seats > FEW_SEATS || source->access == HR_STREAMS ||
                      source->may_block;
    /* While one virtual rank waits for a plain file, the others keep the pool busy. */
    order->loads_ahead = selection->ranks_per_process <= 1 || source->access == HR_STREAMS ||
                         source->clusters || selection->fetch_ahead_bytes;
    order->loader = hr_block_loader_create(selection, seats, memory.loads);
    if (order->loader) return order;
    hr_free(order);
    return NULL;
}

static void release_window(hr_order *order, hr_record_window *window)
{
    if (!window) return;
    window->users--;
    if (window->users) return;
    /* In reverse, so that the loader takes the blocks back in their old order. */
    for (size_t i = HR_BUF_COUNT(window->pieces, piece); i--;)
        hr_block_loader_recycle(order->loader, HR_BUF_ITEMS(window->pieces, piece)[i].block);
    order->live_bytes -= window->bytes;
    window->next = order->spare;
    order->spare = window;
}

static void pop_closed(hr_order *order)
{
    hr_record_window *window = order->closed;
    order->closed = window->next;
    release_window(order, window);
}

static bool open_window(hr_order *order)
{
    hr_record_window *window = order->spare ? order->spare : hr_calloc(1, sizeof *window);
    if (!window) return false;
    order->spare = window->next;
    window->pieces.size = 0;
    *window = (hr_record_window){.start = order->next,
                                 .pieces = window->pieces,
                                 .records = window->records,
                                 .taken = order->next.records - order->next.window_records,
                                 .users = 1};
    order->open = window;
    return true;
}

static bool close_window(hr_order *order, bool ends_epoch)
{
    hr_record_window *window = order->open, **link = &order->closed;
    if (!hr_buf_room(&window->records, (size_t)window->count * sizeof(hr_record))) return false;
    int64_t before = window->start.window_records, allowed = order->selection->limit - before;
    if (window->count >= allowed && !ends_epoch) {
        hr_block_loader_skip_epoch(order->loader);
        ends_epoch = true;
    }
    window->end = HR_MIN(window->count, allowed);
    window->ends_epoch = ends_epoch;
    window->state = window->count ? CLOSED : READY;
    while (*link) link = &(*link)->next;
    *link = window;
    order->open = NULL;
    if (ends_epoch) {
        order->next = (hr_position){.epoch = order->next.epoch + 1};
        order->next_row = 0;
    } else {
        order->next.window_records = before + window->count;
        order->next.records = HR_MAX(order->next.records, order->next.window_records);
    }
    return true;
}

/* Frozen: the order of a sharded buffer shuffle depends on it. A range's windows also end at each
 * multiple of `buffer_size`, so that one near any position can be found without loading those
 * before it. */
static bool has_aligned_windows(const hr_selection *selection)
{
    return selection->shuffle && selection->shard.by == HR_SHARD_RANGE;
}

static bool add_block(hr_order *order, const hr_load *load)
{
    hr_record_window *window = order->open;
    /* Only a state starts within a window, and its writer had loaded all of that. */
    if (load->block->corrections && window->taken)
        hr_corrections_note_state(order->selection->source->corrections, load->block->corrections);
    int64_t most = order->most_records;
    if (has_aligned_windows(order->selection)) most -= window->start.window_records % most;
    size_t count = hr_block_count(load->block), first = HR_MIN(order->next_row, count);
    size_t end = first + HR_MIN(count - first, (size_t)(most - window->count));
    if (end > first) {
        if (!hr_buf_append(&window->pieces, &(piece){load->block, first, end}, sizeof(piece)))
            return false;
        atomic_fetch_add(&load->block->references, 1);
        if (!window->count) {
            window->start.window_block = load->turn;
            window->start.window_row = (int64_t)first;
        }
        window->count += (int64_t)(end - first);
    }
    /* Frozen: virtual ranks also count the blocks that only others of their group have records in.
     * The windows of a group then reach equally far, and so hold the same blocks. */
    if (end > first || (window->count && order->selection->shared_streams)) {
        window->bytes += load->weight;
        order->live_bytes += load->weight;
        order->peak_bytes = HR_MAX(order->peak_bytes, order->live_bytes);
    }
    /* The blocks that a record past the limit covers are empty, and there may be gigabytes. */
    const hr_record *records = HR_BUF_ITEMS(load->block->records, hr_record);
    bool too_long =
        end > first && !load->block->is_flat && !records[end - 1].data && records[end - 1].size;
    order->next_row = end < count ? end : 0;
    if (end == count) hr_block_loader_pop(order->loader);
    /* Frozen: a buffer shuffle's order depends on where its windows end. */
    bool full = too_long || window->count == most || window->bytes >= order->most_bytes;
    return !full || close_window(order, false);
}

static bool add_load(hr_order *order, const hr_load *load)
{
    if (!order->open && !open_window(order)) return false;
    if (load->status == HR_OK) return add_block(order, load);
    if (load->status == HR_END) {
        hr_block_loader_pop(order->loader);
        return close_window(order, true);
    }
    if (!load->error) return false;
    order->failure = *load->error;
    /* Part of a shuffled window would come in another order than the whole. */
    return order->selection->shuffle || !order->open->count || close_window(order, false);
}

/* What it takes of bytes that other virtual ranks hold too. */
static int64_t own_part(const hr_order *order, int64_t bytes)
{
    return bytes / HR_MAX(order->selection->stream_sharers, 1);
}

/* One window is filled while another is drained, memory permitting. */
static bool may_fill(const hr_order *order)
{
    if (order->failure.status) return false;
    if (order->open || !order->closed) return true;
    if (order->closed->next) return false;
    if (!order->overlaps && order->closed->bytes >= order->most_bytes) return false;
    /* A second window doubles the live bytes, and half of the limit must remain for batches. */
    if (own_part(order, order->live_bytes) > order->memory.windows) return false;
    if (!order->selection->shuffle) return true;
    /* With one and a half windows live, runs still hold a drained one, and the new one would be the
     * third. Dividing first cannot overflow. */
    return order->live_bytes / 3 * 2 < order->most_bytes;
}

static void fill(hr_order *order)
{
    while (may_fill(order)) {
        const hr_load *load = hr_block_loader_peek(order->loader);
        if (!load) return;
        if (!add_load(order, load)) (void)hr_no_memory(&order->failure);
    }
}

static void drop_windows(hr_order *order)
{
    while (order->closed) pop_closed(order);
    release_window(order, order->open);
    order->open = NULL;
}

void hr_order_seek(hr_order *order, const hr_position *position)
{
    order->next = (hr_position){.epoch = position->epoch,
                                .records = position->records,
                                .window_records = position->window_records};
    if (!order->loader) return;
    drop_windows(order);
    order->failure.status = HR_OK;
    hr_block_row window = {position->window_block, position->window_row};
    int64_t aligned = position->records - position->records % order->most_records;
    if (has_aligned_windows(order->selection) && aligned > position->window_records) {
        order->next.window_records = aligned;
        window = hr_block_loader_find(order->loader, position->epoch, aligned);
    }
    order->next_row = (size_t)window.row;
    hr_block_loader_seek(order->loader, position->epoch, window.turn);
    fill(order);
}

void hr_order_free(hr_order *order)
{
    if (!order) return;
    drop_windows(order);
    while (order->spare) {
        hr_record_window *window = order->spare;
        order->spare = window->next;
        hr_buf_free(&window->pieces);
        hr_buf_free(&window->records);
        hr_free(window);
    }
    hr_block_loader_free(order->loader);
    hr_free(order);
}

static hr_record_window *unpermuted(const hr_order *order)
{
    hr_record_window *window = order->closed;
    while (window && window->state != CLOSED) window = window->next;
    return window;
}

hr_order_need hr_order_needs(hr_order *order)
{
    if (!order->loader) return HR_NEEDS_NOTHING;
    if (unpermuted(order)) return HR_NEEDS_PERMUTING;
    if (!order->loads_ahead && !may_fill(order)) return HR_NEEDS_NOTHING;
    bool loads = !order->failure.status && hr_block_loader_has_job(order->loader, 0);
    return loads ? HR_NEEDS_LOAD : HR_NEEDS_NOTHING;
}

bool hr_order_can_overtake(hr_order *order, int64_t bytes)
{
    return order->jobs && !hr_order_is_ready(order) && !order->failure.status &&
           hr_block_loader_has_job(order->loader, HR_MIN(bytes, order->memory.loads));
}

hr_order_job hr_order_claim(hr_order *order, hr_order_need need)
{
    order->jobs++;
    if (need == HR_NEEDS_LOAD) return (hr_order_job){.load = hr_block_loader_claim(order->loader)};
    hr_order_job job = {.window = unpermuted(order)};
    if (job.window) job.window->state = PERMUTING;
    return job;
}

/* Fisher and Yates's shuffle, inside out, so that it also does the copying. Frozen: a buffer
 * shuffle's order depends on the key, and on one draw for each record. */
static void permute(const hr_selection *selection, hr_record_window *window)
{
    uint64_t key = hr_epoch_key(selection->seed, window->start.epoch, HR_FOR_WINDOWS);
    /* Virtual ranks may hold neighbouring records, which one permutation for all of them would
     * bring together again in the global batch. */
    if (hr_is_virtual(selection) && selection->shard.by)
        key = hr_key(key, (uint64_t)selection->shard.rank);
    hr_rng rng = {hr_key(key, (uint64_t)window->start.window_records)};
    hr_record *out = HR_BUF_ITEMS(window->records, hr_record);
    size_t count = 0;
    for (size_t p = 0; p < HR_BUF_COUNT(window->pieces, piece); p++) {
        piece from = HR_BUF_ITEMS(window->pieces, piece)[p];
        const hr_record *records = HR_BUF_ITEMS(from.block->records, hr_record);
        if (!selection->shuffle) {
            memcpy(out + count, records + from.first, (from.end - from.first) * sizeof *out);
            count += from.end - from.first;
            continue;
        }
        /* The next block's records are seldom in the cache, so each step asks for one. */
        size_t next = HR_MIN(p + 1, HR_BUF_COUNT(window->pieces, piece) - 1);
        const hr_block *coming = HR_BUF_ITEMS(window->pieces, piece)[next].block;
        for (size_t row = from.first; row < from.end; row++, count++) {
            if (row < hr_block_count(coming))
                __builtin_prefetch(HR_BUF_ITEMS(coming->records, hr_record) + row);
            size_t other = hr_rng_below(&rng, count + 1);
            if (other != count) out[count] = out[other];
            out[other] = records[row];
        }
    }
}

void hr_order_work(hr_order *order, const hr_order_job *job)
{
    if (job->window)
        permute(order->selection, job->window);
    else
        hr_block_loader_work(order->loader, &job->load);
}

static bool is_drained(const hr_record_window *window)
{
    return window->state == READY && window->taken >= window->end && !window->ends_epoch;
}

/* Drops windows that have nothing more to give, which makes room for the next. */
static void advance(hr_order *order)
{
    while (order->closed && is_drained(order->closed)) pop_closed(order);
    fill(order);
}

void hr_order_finish(hr_order *order, const hr_order_job *job)
{
    order->jobs--;
    if (job->window)
        job->window->state = READY;
    else
        hr_block_loader_finish(order->loader, &job->load);
    advance(order);
}

bool hr_order_is_ready(const hr_order *order)
{
    if (!order->loader) return true;
    return order->closed ? order->closed->state == READY : order->failure.status != HR_OK;
}

hr_order_slice hr_computed_slice(const hr_selection *selection, hr_position start, int64_t most)
{
    const hr_mixture *mixture = &selection->mixture;
    int64_t end = hr_selection_count_in(selection, start.epoch), lap = 0;
    if (mixture->endless && start.records >= end) {
        hr_shard shard = selection->shard.by ? selection->shard : (hr_shard){.ranks = 1};
        lap = (start.records * shard.ranks + shard.rank) / mixture->records;
        end = hr_dealt((lap + 1) * mixture->records, shard.rank, shard.ranks);
    }
    return (hr_order_slice){.start = start,
                            .count = HR_MAX(HR_MIN(most, end - start.records), 0),
                            .permutation = hr_record_order(selection, start.epoch, lap),
                            .lap_start = lap * mixture->records,
                            .first_draw = hr_mixture_first_draw(mixture, start.epoch, lap)};
}

static hr_status compute_slice(hr_order *order, int64_t most, hr_order_slice *slice)
{
    *slice = hr_computed_slice(order->selection, order->next, most);
    order->next.records += slice->count;
    if (slice->count) return HR_OK;
    order->next = (hr_position){.epoch = order->next.epoch + 1};
    return HR_END;
}

hr_status hr_order_take(hr_order *order, int64_t most, hr_order_slice *slice, hr_error *err)
{
    if (!order->loader) return compute_slice(order, most, slice);
    hr_record_window *window = order->closed;
    *slice = (hr_order_slice){.start = window ? window->start : order->next};
    if (!window) return hr_error_copy(err, &order->failure);
    slice->start.records = window->start.window_records + window->taken;
    hr_status rc = window->taken < window->end ? HR_OK : HR_END;
    if (rc) {
        pop_closed(order);
    } else {
        slice->count = HR_MIN(most, window->end - window->taken);
        slice->records = HR_BUF_ITEMS(window->records, hr_record) + window->taken;
        slice->window = window;
        window->taken += slice->count;
        slice->following = window->end - window->taken;
        window->users++;
    }
    advance(order);
    return rc;
}

void hr_order_give_back(hr_order *order, hr_order_slice *slice)
{
    if (!slice->window) return;
    release_window(order, slice->window);
    slice->window = NULL;
    fill(order);
}

int hr_order_streams(const hr_order *order)
{
    return order->loader ? hr_block_loader_streams(order->loader) : 0;
}

int64_t hr_order_bytes(const hr_order *order)
{
    /* Slabs are not filled to their ends, and more blocks are being loaded: about a quarter
     * more in all. */
    return own_part(order, order->peak_bytes + order->peak_bytes / 4);
}
