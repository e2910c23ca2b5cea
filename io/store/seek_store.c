#include "io/store/seek_store.h"

#include "core/random/rng.h"
#include "io/store/seek_file.h"

#include <stdatomic.h>

/* A thousand trees keep each one shallow, for 8 KiB. */
#define ROOT_BITS 10

/* A tree in which each bit of the key picks a child. It grows by single swaps and never moves. */
typedef struct node node;
struct node {
    _Atomic(node *) children[2];
    uint64_t key;
    uint32_t parameter, count;
    uint64_t words[];
};

typedef struct attached attached;
struct attached {
    attached *next;
    hr_seek_reader reader;
};

struct hr_seek_store {
    _Atomic(node *) roots[1 << ROOT_BITS];
    attached *files;
    const hr_seek_kind *kind;
    _Atomic int64_t *room;
};

hr_seek_store *hr_seek_store_create(const hr_seek_kind *kind, _Atomic int64_t *room)
{
    hr_seek_store *store = hr_calloc(1, sizeof *store);
    if (!store) return NULL;
    store->kind = kind;
    store->room = room;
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
        hr_seek_reader_close(&at->reader);
        hr_free(at);
    }
    hr_free(store);
}

hr_status hr_seek_store_attach(hr_seek_store *store, const hr_filesystem *filesystem,
                               const char *path, hr_error *err)
{
    attached *at = hr_malloc(sizeof *at);
    if (!at) return hr_no_memory(err);
    hr_status status = hr_seek_reader_open(&at->reader, store->kind, filesystem, path, err);
    if (status) {
        hr_seek_reader_close(&at->reader);
        hr_free(at);
        return status;
    }
    at->next = store->files;
    store->files = at;
    return HR_OK;
}

/* The key's node, or NULL with `*link` at where it belongs. */
static node *descend(hr_seek_store *store, uint64_t key, _Atomic(node *) **link)
{
    *link = &store->roots[key >> (64 - ROOT_BITS)];
    for (uint64_t path = key;; path >>= 1) {
        node *at = atomic_load_explicit(*link, memory_order_acquire);
        if (!at || at->key == key) return at;
        *link = &at->children[path & 1];
    }
}

bool hr_seek_store_find(hr_seek_store *store, hr_seek_key key, size_t most_words, hr_arena *arena,
                        hr_seek_entry *entry)
{
    _Atomic(node *) *link;
    const node *found = descend(store, hr_key(key.id, key.hash), &link);
    if (found) {
        *entry = (hr_seek_entry){found->parameter, found->count, found->words};
        return true;
    }
    *entry = (hr_seek_entry){0};
    for (const attached *at = store->files; at && !entry->count; at = at->next)
        if (!hr_seek_reader_find(&at->reader, key.hash, most_words, arena, entry)) return false;
    return true;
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

static bool take_room(hr_seek_store *store, int64_t bytes)
{
    int64_t left = atomic_load(store->room);
    while (left >= bytes)
        if (atomic_compare_exchange_weak(store->room, &left, left - bytes)) return true;
    return false;
}

bool hr_seek_store_add(hr_seek_store *store, hr_seek_key key, hr_seek_entry entry, int64_t *taken)
{
    *taken = 0;
    size_t size = entry.count * sizeof *entry.words;
    int64_t cost = (int64_t)size + HR_SEEK_OVERHEAD;
    if (!take_room(store, cost)) return true;
    node *fresh = hr_malloc(sizeof *fresh + size);
    if (!fresh) {
        atomic_fetch_add(store->room, cost);
        return false;
    }
    *fresh =
        (node){.key = hr_key(key.id, key.hash), .parameter = entry.parameter, .count = entry.count};
    memcpy(fresh->words, entry.words, size);
    if (insert(store, fresh)) {
        *taken = cost;
    } else {
        atomic_fetch_add(store->room, cost);
        hr_free(fresh);
    }
    return true;
}
