#include "parsers/structured/json_index.h"

#include <xxhash.h>

typedef const hr_json_token *token;

typedef struct table {
    uint32_t *entries; /* NULL if there is no table */
    size_t length;
} table;

static token after(token value)
{
    return value + value->extent;
}

static table table_of(const hr_json_index *index, token container)
{
    size_t number = (size_t)(container - index->root);
    size_t start = index->starts.size ? HR_BUF_ITEMS(index->starts, size_t)[number] : 0;
    if (!start) return (table){0};
    uint32_t *entries = HR_BUF_ITEMS(index->tables, uint32_t) + start;
    return (table){entries, entries[-1]};
}

/* The entry of that key, or else the free one where it belongs. */
static uint32_t *entry_for(table keys, token object, hr_bytes key)
{
    for (size_t at = XXH3_64bits(key.data, key.size);; at++) {
        uint32_t *entry = &keys.entries[at & (keys.length - 1)];
        if (!*entry || hr_bytes_equal(object[*entry].text, key)) return entry;
    }
}

void hr_json_index_reset(hr_json_index *index, token root)
{
    index->root = root;
    index->starts.size = index->tables.size = 0;
}

static void *append_zeros(hr_buf *buf, size_t size)
{
    void *room = hr_buf_extend(buf, size);
    return room ? memset(room, 0, size) : NULL;
}

static table add_table(hr_json_index *index, token container, size_t length)
{
    if (!index->starts.size && !append_zeros(&index->starts, index->root->extent * sizeof(size_t)))
        return (table){0};
    size_t start = HR_BUF_COUNT(index->tables, uint32_t) + 1;
    uint32_t *words = append_zeros(&index->tables, (1 + length) * sizeof *words);
    if (!words) return (table){0};
    words[0] = (uint32_t)length;
    HR_BUF_ITEMS(index->starts, size_t)[container - index->root] = start;
    return (table){words + 1, length};
}

static bool add_object(hr_json_index *index, token object, size_t members)
{
    size_t length = 1;
    while (length < 2 * members) length *= 2;
    table keys = add_table(index, object, length);
    for (token key = object + 1; keys.entries && key < after(object); key = after(key + 1))
        *entry_for(keys, object, key->text) = (uint32_t)(key - object);
    return keys.entries != NULL;
}

static bool add_array(hr_json_index *index, token array, size_t count)
{
    table elements = add_table(index, array, count);
    uint32_t *entry = elements.entries;
    for (token item = array + 1; entry && item < after(array); item = after(item))
        *entry++ = (uint32_t)(item - array);
    return entry != NULL;
}

bool hr_json_index_add(hr_json_index *index, token container)
{
    if (container->extent <= 2 * HR_JSON_FEW + 1 || table_of(index, container).entries) return true;
    size_t count = 0;
    for (token item = container + 1; item < after(container); item = after(item)) count++;
    return container->kind == HR_JSON_OBJECT ? add_object(index, container, count / 2)
                                             : add_array(index, container, count);
}

void hr_json_index_free(hr_json_index *index)
{
    hr_buf_free(&index->starts);
    hr_buf_free(&index->tables);
}

static token scan_keys(token object, hr_bytes path)
{
    token found = NULL;
    for (token key = object + 1; key < after(object); key = after(key + 1)) {
        size_t size = key->text.size;
        if ((size == path.size || (size < path.size && path.data[size] == '.')) &&
            (!found || size >= found->text.size) && memcmp(path.data, key->text.data, size) == 0)
            found = key;
    }
    return found;
}

token hr_json_find_key(const hr_json_index *index, token object, hr_bytes path)
{
    table keys = table_of(index, object);
    if (!keys.entries) return scan_keys(object, path);
    for (;;) {
        uint32_t distance = *entry_for(keys, object, path);
        if (distance) return object + distance;
        const uint8_t *dot = memrchr(path.data, '.', path.size);
        if (!dot) return NULL;
        path.size = (size_t)(dot - path.data);
    }
}

token hr_json_find_element(const hr_json_index *index, token array, uint64_t number)
{
    table elements = table_of(index, array);
    if (elements.entries) return number < elements.length ? array + elements.entries[number] : NULL;
    token item = array + 1;
    while (number-- && item < after(array)) item = after(item);
    return item < after(array) ? item : NULL;
}
