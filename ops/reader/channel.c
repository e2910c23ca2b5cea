/* A queue between MPI ranks. The receiver asks for each item, which is the back-pressure. An epoch
 * ends with the sender's END in answer to an ASK, or with the receiver's STOP in place of one. */
#include "backends/mpi.h"
#include "core/tensor/packed_batch.h"
#include "ops/reader/queue.h"

/* The first byte of a message. An item's tensors follow as a Fluid record. In one that is
 * PACKED, a byte for each tensor follows that, which is 1 for the offsets of packing. */
enum { ASK = 'a', STOP = 's', ITEM = 'i', PACKED = 'p', END = 'e', GONE = 'g' };

typedef struct channel_attrs {
    int64_t to, tag;
    hr_ints from;
    bool join;
    double timeout;
} channel_attrs;

typedef struct peer {
    int rank;
    bool asked, ended;
} peer;

typedef struct channel {
    hr_queue queue;
    bool sends, join;
    int data_tag, control_tag;
    double timeout;
    atomic_bool closing;

    pthread_mutex_t lock; /* of what follows */
    peer *peers;
    size_t peer_count, turn;
    hr_error failure; /* final, since the two ends are out of step */
    hr_buf message, parts;
    hr_arena scratch;
    hr_join_room room;
} channel;

static hr_status say(channel *self, const peer *other, char word)
{
    return hr_mpi_send(other->rank, self->sends ? self->data_tag : self->control_tag, &word, 1,
                       &self->failure);
}

static hr_status hear(channel *self, peer *other, const atomic_bool *stop)
{
    hr_status status = hr_mpi_receive(other->rank, self->sends ? self->control_tag : self->data_tag,
                                      self->timeout, stop, &self->message, &self->failure);
    if (status) return status;
    int word = self->message.size ? *self->message.data : 0;
    if (word == PACKED) word = ITEM;
    other->asked = false;
    other->ended = word == (self->sends ? STOP : END);
    if (other->ended || word == (self->sends ? ASK : ITEM)) return other->ended ? HR_END : HR_OK;
    if (word == GONE)
        return hr_fail(&self->failure, HR_ECLOSED, "rank %d left without closing the channel",
                       other->rank);
    return hr_fail(&self->failure, HR_EDATA, "rank %d sent something else with the channel's tag",
                   other->rank);
}

static hr_status locked(channel *self, hr_status (*action)(channel *, hr_batch **), hr_batch **item,
                        hr_error *err)
{
    pthread_mutex_lock(&self->lock);
    hr_status status = self->failure.status ? self->failure.status : action(self, item);
    if (status < 0) hr_error_copy(err, &self->failure);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static hr_status encode(const hr_batch *item, hr_buf *message, hr_error *err)
{
    *message->data = ITEM;
    message->size = 1;
    for (int i = 0; i < item->field_count; i++)
        if (hr_is_cu_seqlens(item, i)) *message->data = PACKED;
    hr_status status = hr_item_encode(item, message, err);
    for (int i = 0; !status && *message->data == PACKED && i < item->field_count; i++)
        if (!hr_buf_append(message, &(uint8_t){hr_is_cu_seqlens(item, i)}, 1))
            status = hr_no_memory(err);
    return status;
}

static hr_status decode(channel *self, hr_batch **item)
{
    hr_bytes record = {self->message.data + 1, self->message.size - 1};
    bool is_packed = *self->message.data == PACKED && record.size >= sizeof(uint32_t);
    size_t marks = is_packed ? HR_MIN(hr_load_le32(record.data), record.size) : 0;
    record.size -= marks;
    hr_status status =
        hr_item_decode(self->queue.items, record, &self->scratch, item, &self->failure);
    if (status || !marks) return status;
    for (size_t i = 0; i < marks; i++)
        if (record.data[record.size + i]) hr_item_name_cu_seqlens((hr_item *)*item, (int)i);
    /* Its size was counted without the names. */
    return hr_item_finish((hr_item *)*item, HR_OK, item);
}

static hr_status send_item(channel *self, hr_batch **item)
{
    if (self->closing || self->peers->ended) return HR_END;
    hr_status status = hear(self, self->peers, &self->closing);
    if (status) return status;
    status = encode(*item, &self->message, &self->failure);
    return status ? status
                  : hr_mpi_send(self->peers->rank, self->data_tag, self->message.data,
                                self->message.size, &self->failure);
}

static hr_status ask(channel *self, peer *other)
{
    if (other->asked || other->ended) return HR_OK;
    other->asked = true;
    return say(self, other, ASK);
}

static hr_status receive_from(channel *self, peer *other, hr_batch **item)
{
    if (other->ended || self->closing) return HR_END;
    hr_status status = ask(self, other);
    if (!status) status = hear(self, other, &self->closing);
    return status ? status : decode(self, item);
}

static hr_status receive_in_turn(channel *self, hr_batch **item)
{
    hr_status status = HR_END;
    for (size_t tried = 0; status == HR_END && tried < self->peer_count; tried++)
        status = receive_from(self, &self->peers[self->turn++ % self->peer_count], item);
    return status;
}

static hr_status receive_joined(channel *self, hr_batch **item)
{
    hr_status status = HR_OK;
    for (size_t i = 0; !status && !self->closing && i < self->peer_count; i++)
        status = ask(self, &self->peers[i]);
    for (size_t i = 0; status >= 0 && i < self->peer_count; i++) {
        hr_batch **room = hr_buf_room(&self->parts, sizeof(hr_batch *));
        status = room ? receive_from(self, &self->peers[i], room) : hr_no_memory(&self->failure);
        if (!status) self->parts.size += sizeof(hr_batch *);
    }
    if (status >= 0 && self->parts.size && !self->closing)
        status =
            hr_items_join(self->queue.items, &self->parts, true, &self->room, item, &self->failure);
    else if (status >= 0)
        status = HR_END;
    hr_release_items(&self->parts);
    return status;
}

static hr_status end_epoch(channel *self, hr_batch **unused)
{
    (void)unused;
    hr_status status = HR_OK;
    for (peer *other = self->peers; status >= 0 && other < self->peers + self->peer_count;
         other++) {
        if (!other->ended && (self->sends || other->asked)) status = hear(self, other, NULL);
        if (status >= 0 && !other->ended) status = say(self, other, self->sends ? END : STOP);
        other->ended = true;
    }
    return HR_MIN(status, HR_OK);
}

static hr_status next_epoch(channel *self, hr_batch **unused)
{
    hr_status status = end_epoch(self, unused);
    for (size_t i = 0; i < self->peer_count; i++) self->peers[i].ended = false;
    self->turn = 0;
    self->closing = false;
    return status;
}

/* An exchange cannot be left half done, so these two heed only the channel's own timeout. */
static hr_status push(hr_queue *queue, hr_queue_wait *wait, hr_batch *item, hr_error *err)
{
    (void)wait;
    channel *self = (channel *)queue;
    hr_status status = self->sends ? locked(self, send_item, &item, err)
                                   : hr_fail(err, HR_EINVAL, "this end of the channel receives");
    if (!status) hr_batch_release(item);
    return status;
}

static hr_status pop(hr_queue *queue, hr_queue_wait *wait, hr_batch **item, hr_error *err)
{
    (void)wait;
    channel *self = (channel *)queue;
    if (self->sends) return hr_fail(err, HR_EINVAL, "this end of the channel sends");
    return locked(self, self->join ? receive_joined : receive_in_turn, item, err);
}

static hr_status close_channel(hr_queue *queue, hr_error *err)
{
    ((channel *)queue)->closing = true;
    return locked((channel *)queue, end_epoch, NULL, err);
}

static hr_status reopen(hr_queue *queue, hr_error *err)
{
    ((channel *)queue)->closing = true;
    return locked((channel *)queue, next_epoch, NULL, err);
}

static hr_status create(hr_queue *queue, const hr_op *op, hr_error *err)
{
    channel *self = (channel *)queue;
    const channel_attrs *attrs = op->state;
    self->sends = attrs->to >= 0;
    if (self->sends == (attrs->from.count > 0))
        return hr_fail(err, HR_EINVAL, "give either `to` or `from`");
    hr_ints ranks = self->sends ? (hr_ints){&attrs->to, 1} : attrs->from;
    int own = 0, count = 0;
    hr_status status = hr_mpi_start(&own, &count, err);
    for (size_t i = 0; !status && i < ranks.count; i++)
        if (ranks.items[i] == own || ranks.items[i] >= count)
            status = hr_fail(err, HR_EINVAL, "rank %" PRId64 " is not another of the %d ranks",
                             ranks.items[i], count);
    if (status) return status;
    self->peers = hr_calloc(ranks.count, sizeof *self->peers);
    if (!self->peers) return hr_no_memory(err);
    for (size_t i = 0; i < ranks.count; i++) self->peers[i].rank = (int)ranks.items[i];
    self->peer_count = ranks.count;
    self->join = attrs->join;
    self->timeout = attrs->timeout;
    self->data_tag = (int)attrs->tag;
    self->control_tag = (int)attrs->tag + 1;
    pthread_mutex_init(&self->lock, NULL);
    return HR_OK;
}

/* The other ends must not wait for this one. */
static void free_channel(hr_queue *queue)
{
    channel *self = (channel *)queue;
    if (!self->peers) return;
    if (!self->sends) (void)close_channel(queue, NULL);
    for (size_t i = 0; i < self->peer_count; i++)
        if (self->sends || self->failure.status) (void)say(self, &self->peers[i], GONE);
    pthread_mutex_destroy(&self->lock);
    hr_free(self->peers);
    hr_buf_free(&self->message);
    hr_buf_free(&self->parts);
    hr_arena_free(&self->scratch);
    hr_join_room_free(&self->room);
}

static hr_status run(hr_op *op, hr_error *err)
{
    static const hr_queue_type type = {push,   pop,         close_channel, reopen, sizeof(channel),
                                       create, free_channel};
    return hr_queue_make(op, &type, err);
}

static const hr_option attrs[] = {
    HR_ATTR(channel_attrs, to, INT, "The rank that this end sends to", .def = "-1", .min = -1,
            .max = INT32_MAX),
    HR_ATTR(channel_attrs, from, INTS, "The ranks that this end receives from, in turn",
            .max = INT32_MAX),
    HR_ATTR(channel_attrs, join, BOOL,
            "Take an item of each rank, and put their samples back in the order that sharding "
            "dealt them in"),
    HR_ATTR(channel_attrs, tag, INT, "It uses this MPI tag and the next", .def = "30000",
            .max = 32766),
    HR_ATTR(channel_attrs, timeout, FLOAT, "Seconds to wait for the other end; 0 for ever",
            .def = "0", .max = 1e9),
    {0},
};

const hr_op_def hr_op_create_channel = {
    .name = "create_channel",
    .help = "Makes one end of a queue between MPI ranks, unless Out holds one",
    .outputs = "Out:queue",
    .attrs = attrs,
    .state_size = sizeof(channel_attrs),
    .flags = HR_OP_STARTUP | HR_OP_CONSTANT,
    .kernels = {{.run = run}},
};
