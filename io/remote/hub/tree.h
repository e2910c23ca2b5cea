/* What is known of the files of one commit, and the JSON that tells of them. Text that is parsed
 * must be followed by HR_PAD readable bytes. What is not valid gives HR_EDATA, with no message. */
#pragma once

#include "core/base/buf.h"
#include "core/base/string_table.h"
#include "io/remote/hub/name.h"

/* How much of a folder has been listed. */
typedef enum hr_hub_depth { HR_HUB_UNLISTED, HR_HUB_CHILDREN, HR_HUB_ALL_BELOW } hr_hub_depth;

typedef struct hr_hub_entry {
    int64_t size;               /* -1 for a folder */
    char blob[HR_HUB_ID_BYTES]; /* a hash of the content, which the cache files it by; or empty */
    hr_hub_depth listed;
} hr_hub_entry;

/* Zeroed is empty. Each folder that holds an entry has one too; that of the top has the path "". */
typedef struct hr_hub_tree {
    hr_arena arena;
    hr_string_table paths;
    hr_buf entries; /* by the number of the path */
} hr_hub_tree;

static inline hr_hub_entry *hr_hub_tree_entry(const hr_hub_tree *tree, size_t number)
{
    return HR_BUF_ITEMS(tree->entries, hr_hub_entry) + number;
}

/* Valid until the next is added. NULL if there is none. */
hr_hub_entry *hr_hub_tree_find(const hr_hub_tree *tree, hr_bytes path);
/* How much is known of what lies in a folder. All is, if a listing shows that it is none. */
hr_hub_depth hr_hub_tree_depth(const hr_hub_tree *tree, hr_bytes folder);
/* The folder that a path lies in. */
hr_bytes hr_hub_parent(hr_bytes path);

/* A path that it has stays as it is. */
hr_status hr_hub_tree_add(hr_hub_tree *tree, hr_bytes path, int64_t size, hr_bytes blob);
/* Records that a listing of the folder is complete. */
hr_status hr_hub_tree_mark(hr_hub_tree *tree, hr_bytes folder, hr_hub_depth depth);
/* A page of the API's listing. */
hr_status hr_hub_tree_add_page(hr_hub_tree *tree, hr_bytes text);
/* The listing of a whole commit, as huggingface_hub keeps it in its cache. */
hr_status hr_hub_tree_add_cached(hr_hub_tree *tree, hr_bytes text);
/* Leaves it empty. */
void hr_hub_tree_free(hr_hub_tree *tree);

/* The commit in the API's description of a revision. */
hr_status hr_hub_commit_parse(hr_bytes text, char commit[HR_HUB_ID_BYTES]);
