#include "parsers/image/jpeg/store.h"

#include "core/random/rng.h"
#include "parsers/image/jpeg/index_file.h"

#include <stdatomic.h>

#define ROOT_BITS 10

/* A tree in which each bit of the key picks a child. It grows by single swaps and never moves. */
typedef struct node node;
struct node {
    _Atomic(node *) children[2];
    uint64_t key;
    uint32_t spacing, count;
    hr_checkpoint points[];
};

typedef struct attached attached;
struct attached {
    attached *next;
    hr_index_reader reader;
};

struct hr_seek_store {
    _Atomic(node *) roots[1 << ROOT_BITS];
    attached *files;
    int64_t room;
    _Atomic int64_t bytes, routes[HR_JPEG_ROUTES];
};

hr_seek_store *hr_seek_store_create(int64_t room)
{
    hr_seek_store *store = hr_calloc(1, sizeof *store);
    if (store) store->room = room;
    return store;
}

static void free_tree(node *tree)
{
    if (!tree) return;
    free_tree(tree->children[0]);
    free_tree(tree->children[1]);
    hr_free(tree);
}

void hr_seek_store_free(hr_seek_store *store)
{
    if (!store) return;
    for (size_t i = 0; i < HR_COUNT(store->roots); i++) free_tree(store->roots[i]);
    for (attached *at = store->files, *next; at; at = next) {
        next = at->next;
        hr_index_reader_close(&at->reader);
        hr_free(at);
    }
    hr_free(store);
}

hr_status hr_seek_store_attach(hr_seek_store *store, const char *path, hr_error *err)
{
    attached *at = hr_malloc(sizeof *at);
    if (!at) return hr_no_memory(err);
    hr_status status = hr_index_reader_open(&at->reader, path, err);
    if (status) {
        hr_index_reader_close(&at->reader);
        hr_free(at);
        return status;
    }
    at->next = store->files;
    store->files = at;
    return HR_OK;
}

/* The key's node, or NULL with `*link` at the place for it. */
static node *descend(hr_seek_store *store, uint64_t key, _Atomic(node *) **link)
{
    *link = &store->roots[key >> (64 - ROOT_BITS)];
    for (uint64_t path = key;; path >>= 1) {
        node *at = atomic_load_explicit(*link, memory_order_acquire);
        if (!at || at->key == key) return at;
        *link = &at->children[path & 1];
    }
}

hr_status hr_seek_store_find(hr_seek_store *store, uint64_t id, uint64_t hash, size_t most_bytes,
                             hr_arena *arena, hr_seek_index *index)
{
    _Atomic(node *) *link;
    const node *found = descend(store, hr_key(id, hash), &link);
    if (found) {
        *index = (hr_seek_index){(int)found->spacing, found->count, found->points};
        return HR_OK;
    }
    hr_status status = HR_END;
    for (const attached *at = store->files; at && status == HR_END; at = at->next)
        status = hr_index_reader_find(&at->reader, hash, most_bytes, arena, index);
    return status;
}

/* False if another thread was first with that key. */
static bool insert(hr_seek_store *store, node *fresh)
{
    for (_Atomic(node *) *link; !descend(store, fresh->key, &link);) {
        node *none = NULL;
        if (atomic_compare_exchange_strong(link, &none, fresh)) return true;
    }
    return false;
}

bool hr_seek_store_add(hr_seek_store *store, uint64_t id, uint64_t hash, hr_seek_index index)
{
    size_t size = index.count * sizeof *index.points;
    int64_t cost = (int64_t)size + HR_STORE_OVERHEAD, before = store->bytes;
    do {
        if (before + cost > store->room) return true;
    } while (!atomic_compare_exchange_weak(&store->bytes, &before, before + cost));
    node *fresh = hr_malloc(sizeof *fresh + size);
    if (fresh) {
        *fresh = (node){.key = hr_key(id, hash),
                        .spacing = (uint32_t)index.spacing,
                        .count = (uint32_t)index.count};
        memcpy(fresh->points, index.points, size);
        if (insert(store, fresh)) return true;
    }
    store->bytes -= cost;
    bool allocated = fresh != NULL;
    hr_free(fresh);
    return allocated;
}

int64_t hr_seek_store_bytes(const hr_seek_store *store)
{
    return store->bytes;
}

void hr_seek_store_count(hr_seek_store *store, hr_jpeg_route route)
{
    atomic_fetch_add_explicit(&store->routes[route], 1, memory_order_relaxed);
}

int64_t hr_seek_store_counted(const hr_seek_store *store, hr_jpeg_route route)
{
    return store->routes[route];
}
