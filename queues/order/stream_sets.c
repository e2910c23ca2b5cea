/* How a virtual rank goes through streams. Its group's streams are cut into sets. Those of one
 * set give a block each in turn until all have ended, and only then does the next begin. So a
 * turn alone tells the block of each open stream, and resuming reads no earlier set. */
#include "queues/order/loader_state.h"

/* Frozen: a state's turn holds the set, since each has room for so many blocks of a stream. */
#define SET_BLOCKS ((int64_t)1 << 32)

static int64_t groups_of(const hr_selection *selection)
{
    return selection->shard.by == HR_SHARD_GROUPS ? selection->shard.groups : 1;
}

/* Frozen. All groups together have about as many streams open as a lone reader, and a group's
 * sets are of like size. */
int hr_stream_set_size(const hr_selection *selection)
{
    int64_t groups = groups_of(selection), most = HR_MAX(HR_MOST_OPEN_STREAMS / groups, 1);
    if (!selection->shuffle) return 1;
    int64_t streams = HR_MAX(hr_dealt(selection->source->parts, 0, groups), 1);
    return (int)hr_dealt(streams, 0, hr_dealt(streams, 0, most));
}

static int64_t turns_of_set(const hr_block_loader *loader)
{
    return SET_BLOCKS * loader->stream_count;
}

/* In the epoch's order of all streams. Frozen: it decides which streams a group gets. */
static int64_t place_of_stream(const hr_block_loader *loader, int64_t set, int slot)
{
    const hr_shard *shard = &loader->selection->shard;
    int64_t groups = groups_of(loader->selection), group = shard->rank / hr_shard_shares(shard);
    if (shard->rotation) group += loader->epoch;
    return (set * loader->stream_count + slot) * groups + group % groups;
}

void hr_stream_set_leave(hr_block_loader *loader)
{
    for (int slot = 0; slot < loader->stream_count; slot++)
        hr_shared_streams_leave(loader->selection->shared_streams, &loader->streams[slot].place);
}

bool hr_stream_set_enter(hr_block_loader *loader, int64_t turn)
{
    int64_t set = turn / turns_of_set(loader), within = turn % turns_of_set(loader);
    hr_stream_set_leave(loader);
    loader->turn = turn;
    for (int slot = 0; slot < loader->stream_count; slot++) {
        hr_open_stream *stream = &loader->streams[slot];
        int64_t place = place_of_stream(loader, set, slot);
        stream->exhausted = place >= loader->parts;
        if (stream->exhausted) continue;
        hr_shared_streams_enter(loader->selection->shared_streams, &stream->place,
                                hr_loader_part_at(loader, &loader->order, place),
                                hr_dealt(within, slot, loader->stream_count));
    }
    return !loader->streams->exhausted;
}

bool hr_stream_set_enter_next(hr_block_loader *loader)
{
    int64_t turns = turns_of_set(loader);
    return hr_stream_set_enter(loader, (loader->turn / turns + 1) * turns);
}

hr_status hr_stream_set_load(hr_block_loader *loader, hr_load *load, hr_error *err)
{
    const hr_selection *selection = loader->selection;
    hr_open_stream *stream = hr_loader_stream_of(loader, load->turn);
    if (stream->exhausted) return HR_OK;
    /* Frozen. Shares rotate, or the same ranks would get all records of short streams. */
    uint64_t shares = (uint64_t)hr_shard_shares(&selection->shard);
    uint64_t shift = hr_key((uint64_t)stream->place.part, (uint64_t)load->epoch) % shares;
    hr_stream_claim claim = {(int64_t)(((uint64_t)selection->shard.rank + shift) % shares),
                             selection->stream_sharers};
    hr_status rc = hr_shared_streams_take(selection->shared_streams, &stream->place, claim,
                                          load->block, &load->weight, err);
    stream->exhausted = rc == HR_END;
    return stream->exhausted ? HR_OK : rc;
}
