/* A set of strings that is searched a byte at a time, as a double array: the children of a node
 * lie at its `base` plus their byte, and each names its parent. Zeroed, it can only be freed. */
#pragma once

#include "parsers/tokenizer/parts/vocabulary.h"

#define HR_TRIE_ROOT 1u /* no node has the number 0 */

typedef struct hr_trie_node {
    uint32_t base, parent;
    uint32_t id; /* of the string that ends here, or HR_NO_TOKEN */
} hr_trie_node;

typedef struct hr_trie {
    hr_buf nodes;
} hr_trie;

/* Of tokens that lie in `text`. Of those that are alike, the last counts. */
hr_status hr_trie_build(hr_trie *trie, const uint8_t *text, const hr_token *tokens, size_t count,
                        hr_error *err);
void hr_trie_free(hr_trie *trie);

static inline const hr_trie_node *hr_trie_nodes(const hr_trie *trie)
{
    return HR_BUF_ITEMS(trie->nodes, const hr_trie_node);
}

/* 0 if no string goes on with that byte. */
static inline uint32_t hr_trie_child(const hr_trie_node *nodes, uint32_t node, uint8_t byte)
{
    uint32_t child = nodes[node].base + byte;
    return nodes[child].parent == node ? child : 0;
}

/* The size of the longest start of `text` that leads from `node` to a string's end, and its id.
 * 0 if there is none. */
static inline size_t hr_trie_longest(const hr_trie *trie, uint32_t node, hr_bytes text,
                                     uint32_t *id)
{
    const hr_trie_node *nodes = hr_trie_nodes(trie);
    size_t longest = 0;
    for (size_t at = 0; at < text.size; at++) {
        node = hr_trie_child(nodes, node, text.data[at]);
        if (!node) break;
        if (nodes[node].id == HR_NO_TOKEN) continue;
        longest = at + 1;
        *id = nodes[node].id;
    }
    return longest;
}
