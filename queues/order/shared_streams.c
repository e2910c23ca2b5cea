#include "queues/order/shared_streams.h"

#include "queues/order/selection.h"

#define BUCKETS 4096
/* What a kept block takes beyond its weight, so that tiny ones are bounded too. */
#define BOOKKEEPING_BYTES 2048

typedef struct split_block split_block;
struct split_block {
    atomic_int references;
    int64_t part, number;
    hr_block *block;
    int64_t weight;
    /* While it is kept: */
    int64_t takers; /* still to come */
    split_block *next_in_bucket, *older, *newer;
    uint32_t shares[]; /* by record */
};

/* A pass over a stream, and the split of its records into shares. */
typedef struct splitter splitter;
struct splitter {
    splitter *next;
    int64_t number; /* of its next block */
    bool is_busy;   /* a thread has all that follows, and works without the lock */
    hr_pass pass;
    int64_t share, total;
    int64_t held[]; /* by share */
};

typedef struct shared_stream {
    hr_stream_place *places;
    splitter *splitters;
    int64_t blocks; /* INT64_MAX until a pass has come to the end */
} shared_stream;

struct hr_shared_streams {
    const hr_selection *selection;
    const hr_allocator *allocator;
    int64_t shares, memory;
    pthread_mutex_t lock; /* of all that follows, and of the places */
    pthread_cond_t advanced;
    bool hung_up;
    int64_t bytes;
    split_block *oldest, *newest, *buckets[BUCKETS];
    shared_stream parts[];
};

/* ---- Splitting, without the lock ---- */

static void release(split_block *entry)
{
    if (!entry || atomic_fetch_sub(&entry->references, 1) != 1) return;
    hr_block_release(entry->block);
    hr_free(entry);
}

/* Frozen: it decides which records a rank gets. Shares take turns, but one that has more than the
 * mean is passed over. Ranks that pack then come through a stream at nearly the same pace. */
static uint32_t assign_share(splitter *from, int64_t shares, int64_t size)
{
    while (from->held[from->share] > from->total / shares) from->share = (from->share + 1) % shares;
    int64_t share = from->share;
    from->held[share] += size;
    from->total += size;
    from->share = (share + 1) % shares;
    return (uint32_t)share;
}

/* Takes over `block` if it succeeds. */
static hr_status split(const hr_shared_streams *streams, splitter *from, hr_block *block,
                       split_block **made, hr_error *err)
{
    int64_t weight = hr_selection_weigh_and_sift(streams->selection, block);
    size_t count = hr_block_count(block);
    split_block *entry = hr_calloc(1, sizeof *entry + count * sizeof *entry->shares);
    if (!entry) return hr_no_memory(err);
    atomic_init(&entry->references, 1);
    entry->part = from->pass.part;
    entry->block = block;
    entry->weight = weight;
    const hr_record *records = HR_BUF_ITEMS(block->records, hr_record);
    bool by_size = streams->selection->shard.by_size;
    for (size_t i = 0; streams->shares > 1 && i < count; i++) {
        int64_t size = by_size && records[i].data ? records[i].size : 0;
        entry->shares[i] = assign_share(from, streams->shares, size + 1);
    }
    *made = entry;
    return HR_OK;
}

static hr_status read_block(const hr_shared_streams *streams, splitter *from, int64_t part,
                            split_block **made, hr_error *err)
{
    hr_block *block = hr_block_create();
    if (!block) return hr_no_memory(err);
    block->bytes.allocator = streams->allocator;
    hr_status rc = HR_OK;
    if (!from->pass.source) rc = hr_pass_open(&from->pass, streams->selection->source, part, err);
    if (!rc) rc = hr_pass_next(&from->pass, block, err);
    if (!rc) rc = split(streams, from, block, made, err);
    if (rc) hr_block_release(block);
    return rc;
}

static bool copy_share(const split_block *entry, int64_t share, hr_block *to)
{
    const hr_record *records = HR_BUF_ITEMS(entry->block->records, hr_record);
    for (size_t i = 0, count = hr_block_count(entry->block); i < count; i++)
        if (entry->shares[i] == share && !hr_buf_append(&to->records, &records[i], sizeof *records))
            return false;
    if (!hr_buf_append(&to->kept, &entry->block, sizeof(hr_block *))) return false;
    atomic_fetch_add(&entry->block->references, 1);
    to->corrections = entry->block->corrections;
    return true;
}

/* ---- The blocks that are kept. All of these need the lock. ---- */

/* The link that has that block, or would. */
static split_block **find(hr_shared_streams *streams, int64_t part, int64_t number)
{
    split_block **link = &streams->buckets[hr_key((uint64_t)part, (uint64_t)number) % BUCKETS];
    while (*link && ((*link)->part != part || (*link)->number != number))
        link = &(*link)->next_in_bucket;
    return link;
}

static void forget(hr_shared_streams *streams, split_block *entry)
{
    *find(streams, entry->part, entry->number) = entry->next_in_bucket;
    *(entry->older ? &entry->older->newer : &streams->oldest) = entry->newer;
    *(entry->newer ? &entry->newer->older : &streams->newest) = entry->older;
    streams->bytes -= entry->weight + BOOKKEEPING_BYTES;
    release(entry);
}

static void keep(hr_shared_streams *streams, split_block *entry, int64_t takers)
{
    split_block **link = find(streams, entry->part, entry->number);
    if (*link || takers <= 0) return;
    atomic_fetch_add(&entry->references, 1);
    *link = entry;
    entry->takers = takers;
    entry->older = streams->newest;
    *(streams->newest ? &streams->newest->newer : &streams->oldest) = entry;
    streams->newest = entry;
    streams->bytes += entry->weight + BOOKKEEPING_BYTES;
    while (streams->bytes > streams->memory) forget(streams, streams->oldest);
}

/* Ranks that are not in the stream yet will come. But a block that is only passed over on the way
 * to a position is not kept for those alone, or it would push out all others. */
static int64_t count_takers(const shared_stream *stream, int64_t number, int64_t sharers)
{
    int64_t inside = 0, behind = 0;
    for (const hr_stream_place *place = stream->places; place; place = place->next, inside++)
        behind += place->block <= number;
    return behind ? behind + HR_MAX(sharers - inside, 0) : 0;
}

/* ---- Splitters. All of these need the lock. ---- */

static void close_splitter(shared_stream *stream, splitter *closed)
{
    splitter **link = &stream->splitters;
    while (*link != closed) link = &(*link)->next;
    *link = closed->next;
    hr_pass_close(&closed->pass);
    hr_free(closed);
}

/* A splitter for each place is enough. The newest come first, and stay. */
static void close_spare_splitters(shared_stream *stream)
{
    const hr_stream_place *place = stream->places;
    for (splitter *each = stream->splitters, *next; each; each = next) {
        next = each->next;
        if (place)
            place = place->next;
        else if (!each->is_busy)
            close_splitter(stream, each);
    }
}

/* The nearest that has not passed that block, which leaves those further back to the ranks that
 * need them. NULL when out of memory. */
static splitter *choose_splitter(const hr_shared_streams *streams, shared_stream *stream,
                                 int64_t number)
{
    splitter *nearest = NULL;
    for (splitter *each = stream->splitters; each; each = each->next)
        if (each->number <= number && (!nearest || each->number > nearest->number)) nearest = each;
    if (nearest) return nearest;
    splitter *added = hr_calloc(1, sizeof *added + (size_t)streams->shares * sizeof *added->held);
    if (!added) return NULL;
    added->next = stream->splitters;
    stream->splitters = added;
    close_spare_splitters(stream);
    return added;
}

/* Has a splitter read one block, and unlocks meanwhile. `*made` stays NULL at the stream's end. */
static hr_status advance(hr_shared_streams *streams, splitter *from, int64_t part,
                         split_block **made, hr_error *err)
{
    shared_stream *stream = &streams->parts[part];
    from->is_busy = true;
    pthread_mutex_unlock(&streams->lock);
    hr_status rc = read_block(streams, from, part, made, err);
    pthread_mutex_lock(&streams->lock);
    from->is_busy = false;
    pthread_cond_broadcast(&streams->advanced);
    if (!rc) (*made)->number = from->number++;
    if (rc == HR_END) stream->blocks = from->number;
    if (rc || from->number == stream->blocks) close_splitter(stream, from);
    return rc == HR_END ? HR_OK : rc;
}

/* Gives a reference to the block at the place, or HR_END. May unlock meanwhile. */
static hr_status obtain(hr_shared_streams *streams, const hr_stream_place *place, int64_t sharers,
                        split_block **found, hr_error *err)
{
    shared_stream *stream = &streams->parts[place->part];
    while (place->block < stream->blocks) {
        *found = *find(streams, place->part, place->block);
        if (*found) {
            atomic_fetch_add(&(*found)->references, 1);
            if (!--(*found)->takers) forget(streams, *found);
            return HR_OK;
        }
        if (streams->hung_up) return hr_fail(err, HR_ECLOSED, "the reader is closing");
        splitter *from = choose_splitter(streams, stream, place->block);
        if (!from) return hr_no_memory(err);
        if (from->is_busy) {
            pthread_cond_wait(&streams->advanced, &streams->lock);
            continue;
        }
        hr_status rc = advance(streams, from, place->part, found, err);
        if (rc) return rc;
        if (!*found) continue;
        bool is_wanted = (*found)->number == place->block;
        keep(streams, *found, count_takers(stream, (*found)->number, sharers) - is_wanted);
        if (is_wanted) return HR_OK;
        release(*found);
    }
    return HR_END;
}

/* ---- Ranks ---- */

hr_status hr_shared_streams_take(hr_shared_streams *streams, hr_stream_place *place,
                                 hr_stream_claim claim, hr_block *block, int64_t *weight,
                                 hr_error *err)
{
    split_block *entry = NULL;
    pthread_mutex_lock(&streams->lock);
    hr_status rc = obtain(streams, place, claim.sharers, &entry, err);
    if (!rc) place->block++;
    pthread_mutex_unlock(&streams->lock);
    if (rc) return rc;
    *weight = entry->weight;
    bool copied = copy_share(entry, claim.share, block);
    release(entry);
    return copied ? HR_OK : hr_no_memory(err);
}

void hr_shared_streams_enter(hr_shared_streams *streams, hr_stream_place *place, int64_t part,
                             int64_t block)
{
    pthread_mutex_lock(&streams->lock);
    *place = (hr_stream_place){true, part, block, streams->parts[part].places};
    streams->parts[part].places = place;
    pthread_mutex_unlock(&streams->lock);
}

void hr_shared_streams_leave(hr_shared_streams *streams, hr_stream_place *place)
{
    if (!place->is_set) return;
    shared_stream *stream = &streams->parts[place->part];
    pthread_mutex_lock(&streams->lock);
    hr_stream_place **link = &stream->places;
    while (*link != place) link = &(*link)->next;
    *link = place->next;
    *place = (hr_stream_place){0};
    close_spare_splitters(stream);
    pthread_mutex_unlock(&streams->lock);
}

void hr_shared_streams_hang_up(hr_shared_streams *streams)
{
    if (!streams) return;
    pthread_mutex_lock(&streams->lock);
    streams->hung_up = true;
    pthread_mutex_unlock(&streams->lock);
}

hr_shared_streams *hr_shared_streams_create(const hr_selection *selection, int64_t memory,
                                            const hr_allocator *allocator)
{
    int64_t parts = selection->source->parts;
    hr_shared_streams *streams =
        hr_calloc(1, sizeof *streams + (size_t)parts * sizeof *streams->parts);
    if (!streams) return NULL;
    streams->selection = selection;
    streams->allocator = allocator;
    streams->shares = hr_shard_shares(&selection->shard);
    streams->memory = memory;
    for (int64_t part = 0; part < parts; part++) streams->parts[part].blocks = INT64_MAX;
    pthread_mutex_init(&streams->lock, NULL);
    pthread_cond_init(&streams->advanced, NULL);
    return streams;
}

void hr_shared_streams_free(hr_shared_streams *streams)
{
    if (!streams) return;
    while (streams->oldest) forget(streams, streams->oldest);
    pthread_cond_destroy(&streams->advanced);
    pthread_mutex_destroy(&streams->lock);
    hr_free(streams);
}
