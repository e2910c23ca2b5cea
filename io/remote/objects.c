/* A remote's life, the names of its objects, and waiting for its transport. */
#include "io/remote/objects.h"

#include "core/base/span.h"
#include "io/remote/s3/request.h"

#include <inttypes.h>
#include <semaphore.h>
#include <xxhash.h>

#define LEAST_CACHE_BYTES ((int64_t)2 << 20)

/* It lies on its thread's stack, and that thread sleeps until whoever unlinked it has woken it. */
struct hr_waiter {
    sem_t woken;
    hr_waiter *next;
};

hr_remote *hr_remote_create(int64_t cache_bytes)
{
    hr_remote *remote = hr_calloc(1, sizeof *remote);
    if (!remote) return NULL;
    pthread_mutex_init(&remote->lock, NULL);
    remote->budget = HR_MAX(cache_bytes, LEAST_CACHE_BYTES);
    return remote;
}

void hr_remote_free(hr_remote *remote)
{
    if (!remote) return;
    hr_transport_stop(remote->transport);
    hr_remote_drop_pieces(remote);
    hr_hub_free(remote->hub);
    hr_free(remote->table);
    hr_buf_free(&remote->with_secrets);
    hr_arena_free(&remote->arena);
    pthread_mutex_destroy(&remote->lock);
    hr_free(remote);
}

bool hr_remote_is_used(hr_remote *remote)
{
    if (!remote) return false;
    pthread_mutex_lock(&remote->lock);
    bool used = remote->count > 0;
    pthread_mutex_unlock(&remote->lock);
    return used;
}

/* ---- Names ---- */

static hr_remote_object **slot_of(const hr_remote *remote, const char *name)
{
    for (size_t at = XXH3_64bits(name, strlen(name));; at++) {
        hr_remote_object **slot = &remote->table[at & (remote->capacity - 1)];
        if (!*slot || strcmp((*slot)->name, name) == 0) return slot;
    }
}

static bool make_room(hr_remote *remote)
{
    if (2 * remote->count < remote->capacity) return true;
    size_t before = remote->capacity, capacity = HR_MAX(2 * before, 16);
    hr_remote_object **old = remote->table,
                     **table = hr_calloc(capacity, sizeof(hr_remote_object *));
    if (!table) return false;
    remote->table = table;
    remote->capacity = capacity;
    for (size_t i = 0; i < before; i++)
        if (old[i]) *slot_of(remote, old[i]->name) = old[i];
    hr_free(old);
    return true;
}

static bool lies_beside(const char *name, const hr_remote_object *other)
{
    const char *slash = strrchr(other->name, '/');
    return slash[-1] != '/' && strncmp(name, other->name, (size_t)(slash + 1 - other->name)) == 0;
}

/* Such a signature covers the path, and spoils a request for any other. */
static bool is_presigned(const char *query)
{
    static const char *const marks[] = {
        "X-Amz-Signature=", "X-Goog-Signature=", "AWSAccessKeyId=", "GoogleAccessId="};
    for (size_t i = 0; i < HR_COUNT(marks); i++)
        if (strcasestr(query, marks[i])) return true;
    return false;
}

/* An index beside a shard, or a file that a list names, needs the same password or token. */
static const char *borrow_secrets(hr_remote *remote, hr_remote_object *object)
{
    const char *name = object->name;
    hr_remote_object *const *lenders = HR_BUF_ITEMS(remote->with_secrets, hr_remote_object *);
    for (size_t i = 0; i < HR_BUF_COUNT(remote->with_secrets, hr_remote_object *); i++) {
        if (!lies_beside(name, lenders[i])) continue;
        hr_url lender = hr_url_split(lenders[i]->address);
        object->beside_presigned = is_presigned((const char *)lender.query.data);
        if (object->beside_presigned) lender.query.size = 0;
        return hr_arena_printf(&remote->arena, "%.*s%.*s%s%.*s", HR_SPELL(lender.scheme),
                               HR_SPELL(lender.user), name + lender.scheme.size,
                               HR_SPELL(lender.query));
    }
    return name;
}

static bool lend_secrets(hr_remote *remote, hr_remote_object *object)
{
    size_t count = HR_BUF_COUNT(remote->with_secrets, hr_remote_object *);
    return (count && lies_beside(object->name, HR_BUF_ITEMS(remote->with_secrets,
                                                            hr_remote_object *)[count - 1])) ||
           hr_buf_append(&remote->with_secrets, &object, sizeof(hr_remote_object *));
}

/* NULL when out of memory. */
static hr_remote_object *add_object(hr_remote *remote, const char *url, bool own_secrets)
{
    hr_arena *arena = &remote->arena;
    hr_url parts = hr_url_split(url);
    bool secret = parts.user.size || parts.query.size;
    const char *name = hr_arena_printf(arena, "%.*s%.*s%.*s", HR_SPELL(parts.scheme),
                                       HR_SPELL(parts.host), HR_SPELL(parts.path));
    hr_remote_object *first = name ? *slot_of(remote, name) : NULL;
    if (first && strcmp(first->address, url) == 0) return first;
    if (first) name = hr_arena_printf(arena, "%s#%" PRId64, name, ++first->namesakes + 1);
    hr_remote_object *object = name ? hr_arena_alloc(arena, sizeof *object) : NULL;
    if (!object) return NULL;
    *object = (hr_remote_object){remote, name, name, .revision.size = -1, .listed.size = -1};
    if (secret || first)
        object->address = hr_arena_strdup(arena, url);
    else if (!own_secrets)
        object->address = borrow_secrets(remote, object);
    if (!object->address || (secret && !lend_secrets(remote, object))) return NULL;
    remote->count++;
    *slot_of(remote, name) = object;
    return object;
}

static hr_status find_object(hr_remote *remote, const char *url, bool own_secrets,
                             hr_remote_object **object, hr_error *err)
{
    if (!make_room(remote)) return hr_no_memory(err);
    *object = *slot_of(remote, url);
    if (*object && (!own_secrets || strcmp((*object)->address, url) == 0)) return HR_OK;
    hr_status rc = hr_url_check(url, err);
    if (rc) return rc;
    *object = add_object(remote, url, own_secrets);
    return *object ? HR_OK : hr_no_memory(err);
}

hr_status hr_remote_lock_object(hr_remote *remote, const char *url, bool own_secrets,
                                hr_remote_object **object, hr_error *err)
{
    pthread_mutex_lock(&remote->lock);
    hr_status rc = find_object(remote, url, own_secrets, object, err);
    if (rc) pthread_mutex_unlock(&remote->lock);
    return rc;
}

static hr_status name_of(hr_remote *remote, const char *url, bool own_secrets, const char **name,
                         hr_error *err)
{
    hr_remote_object *object;
    hr_status rc = hr_remote_lock_object(remote, url, own_secrets, &object, err);
    if (rc) return rc;
    *name = object->name;
    pthread_mutex_unlock(&remote->lock);
    return HR_OK;
}

static hr_status address_of(hr_remote *remote, const char *name, const char **url, hr_error *err)
{
    hr_remote_object *object;
    hr_status rc = hr_remote_lock_object(remote, name, false, &object, err);
    if (rc) return rc;
    *url = object->address;
    pthread_mutex_unlock(&remote->lock);
    return HR_OK;
}

void hr_remote_mount(hr_remote *remote, hr_filesystem *filesystem)
{
    static const hr_remote_ops ops = {.name = name_of,
                                      .address = address_of,
                                      .expand = hr_remote_expand,
                                      .open = hr_remote_open,
                                      .read = hr_remote_object_read,
                                      .read_once = hr_remote_object_read_once,
                                      .expect = hr_remote_object_expect,
                                      .expect_rest = hr_remote_object_expect_rest};
    filesystem->remote = remote;
    filesystem->remote_ops = &ops;
}

/* ---- Requests ---- */

hr_status hr_remote_submit(hr_remote *remote, hr_request *request, hr_error *err)
{
    if (!remote->aws) remote->aws = hr_arena_alloc(&remote->arena, sizeof *remote->aws);
    if (!remote->aws) return hr_no_memory(err);
    hr_status rc = HR_OK;
    if (!remote->has_aws && hr_is_s3(request->address)) {
        memset(remote->aws, 0, sizeof *remote->aws);
        rc = hr_aws_config_load(remote->aws, err);
        remote->has_aws = rc == HR_OK;
    }
    if (!rc && hr_is_s3(request->address))
        rc = hr_s3_check_bucket(remote->aws, request->address, err);
    if (!rc && !remote->transport) rc = hr_transport_start(remote->aws, &remote->transport, err);
    if (!rc) hr_transport_submit(remote->transport, request);
    return rc;
}

bool hr_remote_await(hr_remote *remote, hr_arrival *arrival, bool interruptible)
{
    while (!arrival->happened && !(interruptible && remote->interrupted)) {
        hr_waiter self = {.next = arrival->waiters};
        sem_init(&self.woken, 0, 0);
        arrival->waiters = &self;
        pthread_mutex_unlock(&remote->lock);
        while (sem_wait(&self.woken)) continue; /* a signal */
        sem_destroy(&self.woken);
        pthread_mutex_lock(&remote->lock);
    }
    return arrival->happened;
}

static hr_waiter *take_waiters(hr_arrival *arrival)
{
    hr_waiter *waiters = arrival->waiters;
    arrival->waiters = NULL;
    return waiters;
}

void hr_waiters_wake(hr_waiter *waiters)
{
    for (hr_waiter *each = waiters, *next; each; each = next) {
        next = each->next;
        sem_post(&each->woken);
    }
}

void hr_arrival_wake(hr_arrival *arrival)
{
    hr_waiters_wake(take_waiters(arrival));
}

hr_waiter *hr_arrival_announce(hr_arrival *arrival)
{
    arrival->happened = true;
    return take_waiters(arrival);
}
