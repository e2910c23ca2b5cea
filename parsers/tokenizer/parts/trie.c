#include "parsers/tokenizer/parts/trie.h"

/* No child lies below this, so that no base is negative. */
#define FIRST_CHILD 256
/* Siblings look for room only so far below the last node. Only children fill what they leave. */
#define SEARCH_WINDOW 1024
/* What a search may look at past the last node. */
#define SLACK (2 * 256 + 128)
#define FEW_KEYS 24

typedef struct key {
    uint32_t offset, id;
    uint16_t size;
    uint16_t symbol; /* at its node's depth: the byte plus one, or 0 where it ends */
} key;

/* A node whose children are still to be made, and the keys that pass through it. */
typedef struct branch {
    uint32_t node, depth, first, count;
} branch;

typedef struct builder {
    const uint8_t *text;
    key *keys, *spare;
    hr_buf *nodes;
    hr_buf used; /* a bit for each node */
    hr_buf branches;
    size_t first_free, end;
} builder;

static bool extend_with_zeros(hr_buf *buf, size_t size)
{
    if (size <= buf->size) return true;
    size_t extra = size - buf->size;
    void *room = hr_buf_extend(buf, extra);
    if (room) memset(room, 0, extra);
    return room != NULL;
}

static bool make_room(builder *self)
{
    if (self->end + SLACK <= HR_BUF_COUNT(*self->nodes, hr_trie_node)) return true;
    size_t count = self->end + 2 * SLACK;
    return count <= UINT32_MAX && extend_with_zeros(self->nodes, count * sizeof(hr_trie_node)) &&
           extend_with_zeros(&self->used, count / 8 + 8);
}

/* A bit for each of 56 nodes from `node` on, set where it is free. */
static inline uint64_t free_from(const builder *self, size_t node)
{
    return ~hr_load_le64(self->used.data + node / 8) >> node % 8 & (((uint64_t)1 << 56) - 1);
}

static size_t find_base(builder *self, const uint8_t *bytes, size_t count)
{
    while (!free_from(self, self->first_free)) self->first_free += 56;
    size_t from = self->first_free;
    if (count > 1 && self->end > from + SEARCH_WINDOW) from = self->end - SEARCH_WINDOW;
    for (size_t base = from - bytes[0];; base += 56) {
        uint64_t fits = UINT64_MAX;
        for (size_t i = 0; i < count && fits; i++) fits &= free_from(self, base + bytes[i]);
        if (fits) return base + (size_t)__builtin_ctzll(fits);
    }
}

/* Stable, so that the last of equal keys stays last. */
static void sort_by_symbol(key *keys, size_t count, key *spare)
{
    if (count <= FEW_KEYS) {
        for (size_t i = 1; i < count; i++) {
            key moved = keys[i];
            size_t at = i;
            for (; at && keys[at - 1].symbol > moved.symbol; at--) keys[at] = keys[at - 1];
            keys[at] = moved;
        }
        return;
    }
    uint32_t starts[258] = {0};
    for (size_t i = 0; i < count; i++) starts[keys[i].symbol + 1]++;
    for (size_t i = 1; i < HR_COUNT(starts); i++) starts[i] += starts[i - 1];
    for (size_t i = 0; i < count; i++) spare[starts[keys[i].symbol]++] = keys[i];
    memcpy(keys, spare, count * sizeof *keys);
}

static bool make_children(builder *self, branch parent)
{
    key *keys = self->keys + parent.first;
    for (size_t i = 0; i < parent.count; i++)
        keys[i].symbol =
            parent.depth < keys[i].size ? self->text[keys[i].offset + parent.depth] + 1 : 0;
    sort_by_symbol(keys, parent.count, self->spare);

    uint32_t id = HR_NO_TOKEN, starts[257];
    uint8_t bytes[256];
    size_t count = 0;
    for (uint32_t i = 0; i < parent.count; i++) {
        if (!keys[i].symbol) {
            id = keys[i].id;
        } else if (!i || keys[i].symbol != keys[i - 1].symbol) {
            bytes[count] = (uint8_t)(keys[i].symbol - 1);
            starts[count++] = i;
        }
    }
    starts[count] = parent.count;

    branch *children = hr_buf_extend(&self->branches, count * sizeof *children);
    if (!children || !make_room(self)) return false;
    hr_trie_node *nodes = HR_BUF_ITEMS(*self->nodes, hr_trie_node);
    size_t base = count ? find_base(self, bytes, count) : 0;
    nodes[parent.node].base = (uint32_t)base;
    nodes[parent.node].id = id;
    for (size_t i = 0; i < count; i++) {
        size_t node = base + bytes[i];
        nodes[node].parent = parent.node;
        self->used.data[node / 8] |= (uint8_t)(1u << node % 8);
        self->end = HR_MAX(self->end, node + 1);
        children[i] = (branch){(uint32_t)node, parent.depth + 1, parent.first + starts[i],
                               starts[i + 1] - starts[i]};
    }
    return true;
}

hr_status hr_trie_build(hr_trie *trie, const uint8_t *text, const hr_token *tokens, size_t count,
                        hr_error *err)
{
    builder self = {
        .text = text, .nodes = &trie->nodes, .first_free = FIRST_CHILD, .end = FIRST_CHILD};
    self.keys = hr_malloc(2 * count * sizeof *self.keys);
    if (!self.keys) return hr_no_memory(err);
    self.spare = self.keys + count;
    for (size_t i = 0; i < count; i++)
        self.keys[i] = (key){tokens[i].offset, tokens[i].id, (uint16_t)tokens[i].size, 0};

    /* Vocabularies have about four nodes for a token. */
    bool ok = hr_buf_room(&trie->nodes, 4 * count * sizeof(hr_trie_node)) &&
              make_children(&self, (branch){HR_TRIE_ROOT, 0, 0, (uint32_t)count});
    while (ok && self.branches.size) {
        self.branches.size -= sizeof(branch);
        ok = make_children(
            &self, HR_BUF_ITEMS(self.branches, branch)[HR_BUF_COUNT(self.branches, branch)]);
    }
    hr_free(self.keys);
    hr_buf_free(&self.used);
    hr_buf_free(&self.branches);
    return ok ? HR_OK : hr_no_memory(err);
}

void hr_trie_free(hr_trie *trie)
{
    hr_buf_free(&trie->nodes);
}
