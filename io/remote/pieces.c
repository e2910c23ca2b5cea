/* Reading objects through a cache of pieces, each of which is one request. The piece that was used
 * longest ago makes room for a new one. A piece that is read once only may bypass the cache: it
 * is then in the list of all pieces, which is how its waiter is found, but not among its object's.
 */
#include "io/remote/objects.h"

#include "core/base/fault.h"

#define GRAIN HR_REMOTE_GRAIN
/* Longer ranges are cut, and fetched side by side. */
#define LARGEST_PIECE ((int64_t)1 << 20)
/* How far one file is fetched ahead of its reader. */
#define LEAST_LEAD (4 * GRAIN)
#define MOST_LEAD ((int64_t)32 << 20)
/* A new piece may take the memory of one within this share of the cache that is oldest. */
#define REUSED_SHARE 8

struct hr_remote_piece {
    hr_request request;
    hr_remote_object *object;
    int64_t begin, end;
    int64_t cost;
    hr_remote_piece *older, *newer;
    int64_t sequel; /* how much to ask for if a read runs past its end */
    int users;
    hr_arrival arrival;
    hr_landing landing; /* if it bypasses the cache */
};

static hr_remote_piece **pieces_of(const hr_remote_object *object)
{
    return HR_BUF_ITEMS(object->pieces, hr_remote_piece *);
}

static size_t count_of(const hr_remote_object *object)
{
    return object->pieces.data ? HR_BUF_COUNT(object->pieces, hr_remote_piece *) : 0;
}

/* The index of the first piece that ends after `offset`. */
static size_t index_of(const hr_remote_object *object, int64_t offset)
{
    size_t low = 0, high = count_of(object);
    while (low < high) {
        size_t middle = (low + high) / 2;
        /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no entry is NULL */
        if (pieces_of(object)[middle]->end <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* That piece, or NULL. */
static hr_remote_piece *piece_from(const hr_remote_object *object, int64_t offset)
{
    size_t index = index_of(object, offset);
    return index < count_of(object) ? pieces_of(object)[index] : NULL;
}

static void unlink_piece(hr_remote *remote, hr_remote_piece *piece)
{
    if (piece->older)
        piece->older->newer = piece->newer;
    else
        remote->oldest = piece->newer;
    if (piece->newer)
        piece->newer->older = piece->older;
    else
        remote->newest = piece->older;
}

static void link_newest(hr_remote *remote, hr_remote_piece *piece)
{
    piece->older = remote->newest;
    piece->newer = NULL;
    if (remote->newest)
        remote->newest->newer = piece;
    else
        remote->oldest = piece;
    remote->newest = piece;
}

static void remove_from_object(hr_remote_piece *piece)
{
    hr_buf *list = &piece->object->pieces;
    hr_remote_piece **at = pieces_of(piece->object) + index_of(piece->object, piece->begin);
    list->size -= sizeof(hr_remote_piece *);
    memmove(at, at + 1, (size_t)(list->data + list->size - (uint8_t *)at));
    if (!list->size) hr_buf_free(list);
}

static void drop(hr_remote *remote, hr_remote_piece *piece)
{
    if (piece->request.landing)
        pthread_mutex_destroy(&piece->landing.lock);
    else
        remove_from_object(piece);
    unlink_piece(remote, piece);
    remote->bytes -= piece->cost;
    hr_buf_free(&piece->request.body);
    hr_free(piece);
}

void hr_remote_drop_pieces(hr_remote *remote)
{
    for (hr_remote_piece *piece = remote->oldest, *next; piece; piece = next) {
        next = piece->newer;
        drop(remote, piece);
    }
}

static void set_cost(hr_remote *remote, hr_remote_piece *piece, int64_t bytes)
{
    remote->bytes -= piece->cost;
    piece->cost = bytes + (int64_t)sizeof *piece;
    remote->bytes += piece->cost;
}

static void make_room(hr_remote *remote)
{
    for (hr_remote_piece *piece = remote->oldest, *next; piece && remote->bytes > remote->budget;
         piece = next) {
        next = piece->newer;
        if (piece->arrival.happened && !piece->users) drop(remote, piece);
    }
}

/* In a full cache, drops an old piece of about that size, and returns its memory. Otherwise that is
 * empty. If it went through free(), the system would often take it, and have to clear it again. */
static hr_buf reuse_memory(hr_remote *remote, size_t size)
{
    if (remote->bytes + (int64_t)size <= remote->budget) return (hr_buf){0};
    int64_t passed = 0;
    for (hr_remote_piece *piece = remote->oldest; piece && passed < remote->budget / REUSED_SHARE;
         piece = piece->newer) {
        passed += piece->cost;
        if (!piece->arrival.happened || piece->users) continue;
        hr_buf memory = piece->request.body;
        if (memory.capacity < size || memory.capacity > size + size / 8) continue;
        piece->request.body = (hr_buf){0};
        drop(remote, piece);
        memory.size = 0;
        return memory;
    }
    return (hr_buf){0};
}

/* A failure, or what bypasses the cache, is kept only for those who have waited for it. */
static void release(hr_remote *remote, hr_remote_piece *piece)
{
    if (--piece->users || !piece->arrival.happened) return;
    if (piece->request.error.status || piece->request.landing) drop(remote, piece);
}

static void on_arrival(hr_request *request)
{
    hr_remote_piece *piece = (hr_remote_piece *)request;
    hr_remote_object *object = piece->object;
    hr_remote *remote = object->remote;
    pthread_mutex_lock(&remote->lock);
    if (!request->error.status && object->revision.size < 0) {
        object->revision = request->revision;
        object->whole = request->whole;
        remote->objects_bytes += HR_MIN(object->revision.size, remote->budget + 1);
        piece->end = HR_MAX((int64_t)request->body.size, 1); /* so that it can be found */
        set_cost(remote, piece, (int64_t)request->body.capacity);
    }
    piece->users++;
    hr_waiter *waiters = hr_arrival_announce(&piece->arrival);
    make_room(remote);
    release(remote, piece);
    pthread_mutex_unlock(&remote->lock);
    hr_waiters_wake(waiters);
}

/* NULL when out of memory. */
static hr_remote_piece *new_piece(hr_remote_object *object, int64_t begin, int64_t end)
{
    hr_remote_piece *piece = hr_calloc(1, sizeof *piece);
    if (!piece) return NULL;
    piece->request =
        (hr_request){object->address, NULL, begin, end, object->revision, .done = on_arrival};
    if (object->revision.size < 0 && object->listed.size >= 0)
        piece->request.listed = &object->listed;
    if (object->hub_file) piece->request.route = &object->hub_file->route;
    piece->object = object;
    piece->begin = begin;
    piece->end = end;
    return piece;
}

static hr_status add_piece(hr_remote_object *object, int64_t begin, int64_t end, hr_error *err)
{
    hr_remote *remote = object->remote;
    hr_remote_piece *piece = new_piece(object, begin, end);
    if (!piece) return hr_no_memory(err);
    size_t size = object->revision.size < 0 ? 0 : (size_t)(end - begin);
    if (size >= GRAIN) piece->request.body = reuse_memory(remote, size);
    if (!hr_buf_room(&object->pieces, sizeof(hr_remote_piece *))) {
        hr_buf_free(&piece->request.body);
        hr_free(piece);
        return hr_no_memory(err);
    }
    hr_remote_piece **at = pieces_of(object) + index_of(object, begin);
    memmove(at + 1, at, (size_t)(object->pieces.data + object->pieces.size - (uint8_t *)at));
    *at = piece;
    object->pieces.size += sizeof(hr_remote_piece *);
    link_newest(remote, piece);
    set_cost(remote, piece, (int64_t)HR_MAX(size, piece->request.body.capacity));
    hr_status rc = hr_remote_submit(remote, &piece->request, err);
    if (rc) drop(remote, piece);
    return rc;
}

/* Requests what is missing of a range. */
static hr_status request_range(hr_remote_object *object, int64_t begin, int64_t end, hr_error *err)
{
    int64_t size = object->revision.size;
    if (object->whole) return piece_from(object, 0) ? HR_OK : add_piece(object, 0, size, err);
    hr_status rc = HR_OK;
    for (end = HR_MIN(end, size); begin < end && !rc;) {
        hr_remote_piece *next = piece_from(object, begin);
        if (next && next->begin <= begin) {
            unlink_piece(object->remote, next);
            link_newest(object->remote, next);
            begin = next->end;
            continue;
        }
        int64_t stop = HR_MIN(HR_MIN(end, begin + LARGEST_PIECE), next ? next->begin : end);
        rc = add_piece(object, begin, stop, err);
        begin = stop;
    }
    return rc;
}

/* Waits for a piece, which the caller then releases, also after a failure. */
static hr_status await(hr_remote_piece *piece, hr_error *err)
{
    const char *name = piece->object->name;
    piece->users++;
    if (!hr_remote_await(piece->object->remote, &piece->arrival, true))
        return hr_fail(err, HR_ECLOSED, "%s: the read was cancelled", name);
    if (!piece->request.error.status) return HR_OK;
    hr_error_copy(err, &piece->request.error);
    hr_error_prefix(err, "%s", name);
    if (piece->object->beside_presigned && piece->request.status == 403)
        hr_error_append(err, "; a presigned URL opens one object only, so use s3:// and keys");
    return piece->request.error.status;
}

hr_status hr_remote_object_probe(hr_remote_object *object, int64_t wanted, hr_error *err)
{
    if (object->revision.size >= 0 || object->pieces.size) return HR_OK;
    return add_piece(object, 0, HR_MIN(wanted, LARGEST_PIECE), err);
}

hr_status hr_remote_open(hr_remote *remote, const char *name, int64_t wanted, hr_remote_file *file,
                         hr_error *err)
{
    hr_remote_object *object;
    hr_status rc = hr_remote_lock_object(remote, name, false, &object, err);
    if (rc) return rc;
    if (!object->hub_file && hr_is_hub(name)) {
        pthread_mutex_unlock(&remote->lock);
        rc = hr_hub_attach(object, err);
        if (rc) return rc;
        pthread_mutex_lock(&remote->lock);
    }
    bool listed = object->listed.size >= 0, asks = wanted || !listed;
    if (asks) rc = hr_remote_object_probe(object, wanted ? wanted : GRAIN, err);
    if (!rc && asks && object->revision.size < 0) {
        hr_remote_piece *probe = pieces_of(object)[0];
        rc = await(probe, err);
        release(remote, probe);
    }
    hr_revision first = listed ? object->listed : object->revision;
    *file = (hr_remote_file){object, object->name, asks ? object->revision.size : first.size,
                             .stamp = hr_key(first.tag, (uint64_t)first.size)};
    if (object->hub_file) {
        file->copy = object->hub_file->copy;
        file->edition = object->hub_file->edition;
    }
    pthread_mutex_unlock(&remote->lock);
    return rc;
}

static int64_t round_up(int64_t offset, int64_t stride)
{
    return (offset + stride - 1) / stride * stride;
}

/* The piece that holds `offset`. For a large read, more is requested, up to its `end`. */
static hr_status provide(hr_remote_object *object, int64_t offset, int64_t end, bool large,
                         hr_remote_piece **piece, hr_error *err)
{
    hr_remote *remote = object->remote;
    if (remote->interrupted)
        return hr_fail(err, HR_ECLOSED, "%s: the read was cancelled", object->name);
    *piece = piece_from(object, offset);
    bool present = *piece && (*piece)->begin <= offset;
    /* A reader that runs past a piece is in a long record, so each further request is longer. */
    const hr_remote_piece *before = present || !offset ? NULL : piece_from(object, offset - 1);
    int64_t begin = offset, stride = before && before->end == offset ? before->sequel : 0;
    if (large) {
        end = HR_MIN(end, offset + HR_MIN(remote->budget / 4, MOST_LEAD));
    } else if (present) {
        end = offset + 1;
    } else if (!stride) {
        begin = offset / GRAIN * GRAIN;
        end = round_up(end, GRAIN);
    }
    hr_status rc = request_range(object, begin, HR_MAX(end, offset + stride), err);
    *piece = piece_from(object, offset);
    if (!rc && stride && *piece)
        (*piece)->sequel = HR_MIN(3 * stride, HR_MIN(LARGEST_PIECE, remote->budget / 16));
    return rc;
}

hr_status hr_remote_object_read(hr_remote_object *object, int64_t offset, void *into, size_t size,
                                hr_error *err)
{
    hr_remote *remote = object->remote;
    int code = hr_fault(HR_FAULT_READ);
    if (code) return hr_fail_errno(err, code, object->name, "read");
    hr_status rc = HR_OK;
    pthread_mutex_lock(&remote->lock);
    for (int64_t at = offset, end = offset + (int64_t)size; at < end && !rc;) {
        hr_remote_piece *piece;
        rc = provide(object, at, end, size >= GRAIN, &piece, err);
        if (rc) break;
        rc = await(piece, err);
        if (!rc) {
            int64_t count = HR_MIN(end, piece->end) - at;
            pthread_mutex_unlock(&remote->lock);
            memcpy((uint8_t *)into + (at - offset), piece->request.body.data + (at - piece->begin),
                   (size_t)count);
            pthread_mutex_lock(&remote->lock);
            at += count;
        }
        release(remote, piece);
    }
    pthread_mutex_unlock(&remote->lock);
    return rc;
}

static bool follows_expected(const hr_remote_object *object, int64_t offset)
{
    return offset > object->expected.begin && offset <= object->expected.end;
}

/* Whether a range that is read once would gain nothing from the cache: no other read shares its
 * request, and it would be gone before the next epoch. */
static bool may_bypass(const hr_remote_object *object, int64_t begin, int64_t end)
{
    const hr_remote *remote = object->remote;
    const hr_remote_piece *next = piece_from(object, begin);
    return remote->objects_bytes > remote->budget && !remote->interrupted && !object->whole &&
           end - begin >= GRAIN && end - begin <= LARGEST_PIECE && end <= object->revision.size &&
           !follows_expected(object, begin) && (!next || next->begin >= end);
}

static hr_status bypass(hr_remote_object *object, int64_t begin, int64_t end, void *into,
                        hr_error *err)
{
    hr_remote *remote = object->remote;
    int code = hr_fault(HR_FAULT_READ);
    if (code) return hr_fail_errno(err, code, object->name, "read");
    hr_remote_piece *piece = new_piece(object, begin, end);
    if (!piece) return hr_no_memory(err);
    piece->landing = (hr_landing){PTHREAD_MUTEX_INITIALIZER, into};
    piece->request.landing = &piece->landing;
    link_newest(remote, piece);
    object->expected = (struct hr_expected){begin, end, 0};
    hr_status rc = hr_remote_submit(remote, &piece->request, err);
    if (rc) {
        drop(remote, piece);
        return rc;
    }
    rc = await(piece, err);
    /* After an interruption the request goes on, and must not write to the caller's memory. */
    pthread_mutex_lock(&piece->landing.lock);
    piece->landing.memory = NULL;
    pthread_mutex_unlock(&piece->landing.lock);
    release(remote, piece);
    return rc;
}

hr_status hr_remote_object_read_once(hr_remote_object *object, int64_t offset, void *into,
                                     size_t size, hr_error *err)
{
    int64_t end = offset + (int64_t)size;
    pthread_mutex_lock(&object->remote->lock);
    bool bypasses = may_bypass(object, offset, end);
    hr_status rc = bypasses ? bypass(object, offset, end, into, err) : HR_OK;
    pthread_mutex_unlock(&object->remote->lock);
    if (bypasses) return rc;
    hr_remote_object_expect(object, offset, (int64_t)size);
    return hr_remote_object_read(object, offset, into, size, err);
}

/* What fails in these two is met again by the read. */

/* Where ranges follow each other, more will, so they are fetched ahead in larger pieces. */
void hr_remote_object_expect(hr_remote_object *object, int64_t offset, int64_t size)
{
    hr_remote *remote = object->remote;
    int64_t end = offset + HR_MIN(size, remote->budget / 16);
    pthread_mutex_lock(&remote->lock);
    /* Of an object that is only listed, the first answer must tell which revision is read. */
    if (object->revision.size < 0) {
        (void)hr_remote_object_probe(object, end, NULL);
        pthread_mutex_unlock(&remote->lock);
        return;
    }
    bool follows = follows_expected(object, offset);
    int64_t run = follows ? object->expected.run + offset - object->expected.begin : 0;
    object->expected = (struct hr_expected){offset, end, run};
    if (follows) {
        int64_t lead = HR_MIN(4 * run, remote->budget / 16);
        end = round_up(end + lead, HR_MIN(round_up(lead / 2 + 1, GRAIN), LARGEST_PIECE));
    } else if (size < GRAIN) {
        offset = offset / GRAIN * GRAIN;
        end = round_up(end, GRAIN);
    }
    hr_remote_piece *last =
        request_range(object, offset, end, NULL) ? NULL : piece_from(object, end - 1);
    if (last && !last->sequel) last->sequel = 2 * GRAIN;
    pthread_mutex_unlock(&remote->lock);
}

/* The lead grows with what was read, since many readers only look at the start. The files that are
 * being read share half of the cache. */
void hr_remote_object_expect_rest(hr_remote_object *object, int64_t offset)
{
    hr_remote *remote = object->remote;
    if (offset < GRAIN) return;
    pthread_mutex_lock(&remote->lock);
    int64_t share = remote->budget / 2 / (remote->streams + !object->streamed);
    int64_t lead = HR_MAX(HR_MIN(HR_MIN(4 * offset, share), MOST_LEAD), LEAST_LEAD);
    int64_t stride = HR_MIN(round_up(lead / 2, GRAIN), LARGEST_PIECE),
            end = (offset + lead) / stride * stride;
    bool under_way = object->streamed > offset && object->streamed <= offset + MOST_LEAD;
    (void)request_range(object, under_way ? object->streamed : offset, end, NULL);
    remote->streams -= object->streamed != 0;
    object->streamed =
        end < object->revision.size ? HR_MAX(end, under_way ? object->streamed : 0) : 0;
    remote->streams += object->streamed != 0;
    pthread_mutex_unlock(&remote->lock);
}

int64_t hr_remote_budget(const hr_remote *remote)
{
    return remote->budget;
}

const char *hr_remote_awaited(hr_remote *remote)
{
    if (!remote) return NULL;
    pthread_mutex_lock(&remote->lock);
    const hr_remote_piece *piece = remote->oldest;
    while (piece && (piece->arrival.happened || !piece->users)) piece = piece->newer;
    const char *name = piece ? piece->object->name : NULL;
    pthread_mutex_unlock(&remote->lock);
    return name;
}

void hr_remote_interrupt(hr_remote *remote, bool on)
{
    if (!remote) return;
    pthread_mutex_lock(&remote->lock);
    remote->interrupted = on;
    for (hr_remote_piece *piece = remote->oldest; on && piece; piece = piece->newer)
        hr_arrival_wake(&piece->arrival);
    if (on) hr_arrival_wake(&remote->hub_answer);
    pthread_mutex_unlock(&remote->lock);
}
