#include "io/remote/hub/tree.h"

#include "core/base/number.h"
#include "io/text/json_tape.h"

/* Each part of a path makes an entry, so the parts bound the memory that a listing takes. */
#define MOST_PARTS 64

hr_hub_entry *hr_hub_tree_find(const hr_hub_tree *tree, hr_bytes path)
{
    int64_t number = hr_string_table_find(&tree->paths, path);
    return number < 0 ? NULL : hr_hub_tree_entry(tree, (size_t)number);
}

hr_bytes hr_hub_parent(hr_bytes path)
{
    const uint8_t *slash = memrchr(path.data, '/', path.size);
    return (hr_bytes){path.data, slash ? (size_t)(slash - path.data) : 0};
}

hr_hub_depth hr_hub_tree_depth(const hr_hub_tree *tree, hr_bytes folder)
{
    hr_hub_depth depth = HR_HUB_UNLISTED; /* of the folder that ends at `end` */
    for (size_t end = 0; end <= folder.size && depth != HR_HUB_ALL_BELOW; end++) {
        if (end && end < folder.size && folder.data[end] != '/') continue;
        const hr_hub_entry *entry = hr_hub_tree_find(tree, (hr_bytes){folder.data, end});
        if (entry)
            depth = entry->size < 0 ? entry->listed : HR_HUB_ALL_BELOW;
        else if (depth == HR_HUB_CHILDREN)
            depth = HR_HUB_ALL_BELOW;
    }
    return depth;
}

/* It becomes a part of a URL, and of a path in the cache. */
static bool is_plain_path(hr_bytes path)
{
    if (path.size >= PATH_MAX || memchr(path.data, '\0', path.size)) return false;
    size_t parts = 0;
    for (size_t start = 0, end; start <= path.size; start = end + 1, parts++) {
        const uint8_t *slash = memchr(path.data + start, '/', path.size - start);
        end = slash ? (size_t)(slash - path.data) : path.size;
        if (end - start <= 2 && memcmp(path.data + start, "..", end - start) == 0) return false;
    }
    return parts <= MOST_PARTS;
}

static hr_status add_entry(hr_hub_tree *tree, hr_bytes path, hr_hub_entry entry)
{
    if (hr_hub_tree_find(tree, path)) return HR_OK;
    if (path.size && add_entry(tree, hr_hub_parent(path), (hr_hub_entry){.size = -1}))
        return HR_ENOMEM;
    if (!hr_buf_room(&tree->entries, sizeof entry) ||
        !hr_string_table_append(&tree->paths, &tree->arena, path))
        return HR_ENOMEM;
    hr_buf_append(&tree->entries, &entry, sizeof entry);
    return HR_OK;
}

hr_status hr_hub_tree_add(hr_hub_tree *tree, hr_bytes path, int64_t size, hr_bytes blob)
{
    hr_hub_entry entry = {.size = size};
    hr_hub_id_copy(entry.blob, blob); /* the Hub hides it from those who may not read the file */
    return is_plain_path(path) ? add_entry(tree, path, entry) : HR_EDATA;
}

hr_status hr_hub_tree_mark(hr_hub_tree *tree, hr_bytes folder, hr_hub_depth depth)
{
    hr_status rc = add_entry(tree, folder, (hr_hub_entry){.size = -1});
    if (!rc) hr_hub_tree_find(tree, folder)->listed = depth;
    return rc;
}

void hr_hub_tree_free(hr_hub_tree *tree)
{
    hr_buf_free(&tree->entries);
    hr_arena_free(&tree->arena);
    *tree = (hr_hub_tree){0};
}

/* ---- JSON ---- */

/* NULL unless `object` is one, and has such a member. Accepts NULL. */
static const hr_json_token *member(const hr_json_token *object, const char *name, hr_json_kind kind)
{
    if (!object || object->kind != HR_JSON_OBJECT) return NULL;
    for (const hr_json_token *key = object + 1; key < object + object->extent;
         key += 1 + key[1].extent)
        if (key[1].kind == kind && hr_bytes_equal(key->text, hr_text_bytes(name))) return key + 1;
    return NULL;
}

/* Empty if there is none. */
static hr_bytes text_of(const hr_json_token *object, const char *name)
{
    const hr_json_token *value = member(object, name, HR_JSON_STRING);
    return value ? value->text : hr_text_bytes("");
}

/* Negative if there is none. */
static int64_t number_of(const hr_json_token *object, const char *name)
{
    const hr_json_token *value = member(object, name, HR_JSON_INTEGER);
    int64_t number;
    bool valid = value && value->text.size <= 18 &&
                 hr_parse_int64((const char *)value->text.data, value->text.size, &number);
    return valid ? number : -1;
}

/* Git's own id of a large file is that of its pointer. */
static hr_status add_file(hr_hub_tree *tree, hr_bytes path, int64_t size, hr_bytes git_id,
                          hr_bytes large_id)
{
    if (size < 0) return HR_EDATA;
    return hr_hub_tree_add(tree, path, size, large_id.size ? large_id : git_id);
}

static hr_status add_listed(hr_hub_tree *tree, const hr_json_token *item)
{
    hr_bytes path = text_of(item, "path");
    if (!hr_bytes_equal(text_of(item, "type"), hr_text_bytes("file")))
        return hr_hub_tree_add(tree, path, -1, hr_text_bytes(""));
    return add_file(tree, path, number_of(item, "size"), text_of(item, "oid"),
                    text_of(member(item, "lfs", HR_JSON_OBJECT), "oid"));
}

hr_status hr_hub_tree_add_page(hr_hub_tree *tree, hr_bytes text)
{
    hr_json_tape tape = {0};
    const hr_json_token *page;
    hr_status rc = hr_json_read(&tape, text, &page, NULL);
    if (!rc && page->kind != HR_JSON_ARRAY) rc = HR_EDATA;
    for (size_t at = 1; !rc && at < page->extent; at += page[at].extent)
        rc = add_listed(tree, &page[at]);
    hr_json_tape_free(&tape);
    return rc;
}

hr_status hr_hub_tree_add_cached(hr_hub_tree *tree, hr_bytes text)
{
    hr_json_tape tape = {0};
    const hr_json_token *root;
    hr_status rc = hr_json_read(&tape, text, &root, NULL);
    const hr_json_token *files = rc ? NULL : member(root, "files", HR_JSON_OBJECT);
    if (!rc && (!files || number_of(root, "format_version") != 1)) rc = HR_EDATA;
    for (size_t at = 1; !rc && at < files->extent; at += 1 + files[at + 1].extent) {
        const hr_json_token *file = &files[at + 1];
        rc = add_file(tree, files[at].text, number_of(file, "size"), text_of(file, "blob_id"),
                      text_of(file, "lfs_sha256"));
    }
    hr_json_tape_free(&tape);
    return rc ? rc : hr_hub_tree_mark(tree, hr_text_bytes(""), HR_HUB_ALL_BELOW);
}

hr_status hr_hub_commit_parse(hr_bytes text, char commit[HR_HUB_ID_BYTES])
{
    hr_json_tape tape = {0};
    const hr_json_token *root;
    hr_status rc = hr_json_read(&tape, text, &root, NULL);
    if (!rc && !hr_hub_id_copy(commit, text_of(root, "sha"))) rc = HR_EDATA;
    hr_json_tape_free(&tape);
    return rc;
}
