#include "readers/arrow/partitions.h"

#include "core/base/number.h"
#include "core/base/span.h"
#include "io/files/url.h"

#define NULL_VALUE "__HIVE_DEFAULT_PARTITION__"
/* Each key has a value for every file. */
#define MOST_KEYS 64

typedef struct search {
    hr_arena *arena;
    size_t files;
    struct found_key {
        hr_bytes name;
        hr_bytes *values;
        size_t files, next_file; /* how many have it, and the one after the last of those */
        bool is_below;
    } keys[MOST_KEYS];
    size_t count;
} search;

/* Undoes percent-encoding, into a string that ends with a NUL. `data` is NULL when out of memory.
 */
static hr_bytes unescaped(const char *text, size_t size, hr_arena *arena)
{
    char *copy = hr_arena_strndup(arena, text, size);
    return (hr_bytes){(uint8_t *)copy, copy ? hr_url_decode(copy) : 0};
}

static hr_status add_folder(search *job, size_t file, const char *folder, const char *end,
                            bool is_below, hr_error *err)
{
    const char *equals = memchr(folder, '=', (size_t)(end - folder));
    if (!equals || equals == folder) return HR_OK;
    hr_bytes name = unescaped(folder, (size_t)(equals - folder), job->arena);
    hr_bytes value = unescaped(equals + 1, (size_t)(end - equals - 1), job->arena);
    if (!name.data || !value.data) return hr_no_memory(err);
    struct found_key *key = job->keys;
    while (key < job->keys + job->count && !hr_bytes_equal(key->name, name)) key++;
    if (key == job->keys + MOST_KEYS)
        return hr_fail(err, HR_EINVAL, "the folders name more than %d keys of partitions",
                       MOST_KEYS);
    if (key == job->keys + job->count) {
        hr_bytes *values = hr_arena_calloc(job->arena, job->files, sizeof *values);
        if (!values) return hr_no_memory(err);
        job->keys[job->count++] = (struct found_key){.name = name, .values = values};
    }
    key->is_below |= is_below;
    key->files += key->next_file <= file;
    key->next_file = file + 1;
    key->values[file] = hr_bytes_equal(value, hr_text_bytes(NULL_VALUE)) ? (hr_bytes){0} : value;
    return HR_OK;
}

static hr_status add_path(search *job, size_t file, hr_path path, hr_error *err)
{
    hr_status rc = HR_OK;
    for (const char *folder = path.path, *end; !rc && (end = strchr(folder, '/')); folder = end + 1)
        rc =
            add_folder(job, file, folder, end, path.below && folder >= path.path + path.below, err);
    if (rc == HR_EINVAL) hr_error_prefix(err, "%s", path.path);
    return rc;
}

static bool parse_int32(hr_bytes text, int32_t *value)
{
    int64_t wide;
    if (text.data[0] == '+' || !hr_parse_int64((const char *)text.data, text.size, &wide))
        return false;
    *value = (int32_t)wide;
    return *value == wide;
}

typedef union number {
    int32_t whole;
    double real;
} number;

/* No integer stands for a null, and the first release read such data sets. So they get floats. */
static hr_field field_of_numbers(const char *name, hr_bytes *values, number *numbers, size_t files)
{
    hr_dtype dtype = HR_INT32;
    for (size_t file = 0; file < files; file++)
        if (!values[file].data) dtype = HR_FLOAT64;
    for (size_t file = 0; file < files; file++) {
        if (!values[file].data) continue;
        if (dtype == HR_FLOAT64) numbers[file] = (number){.real = numbers[file].whole};
        values[file] = (hr_bytes){(uint8_t *)&numbers[file], hr_item_size(dtype)};
    }
    return hr_scalar_field(name, dtype);
}

static hr_status finish_key(const search *job, const struct found_key *found, hr_buf *keys,
                            hr_error *err)
{
    hr_bytes *values = found->values;
    number *numbers = hr_arena_calloc(job->arena, job->files, sizeof *numbers);
    if (!numbers) return hr_no_memory(err);
    bool are_numbers = true, any = false, agree = true;
    for (size_t file = 0; file < job->files; file++) {
        agree &= !values[file].data == !values[0].data;
        if (!values[file].data) continue;
        agree = agree && values[0].data && hr_bytes_equal(values[file], values[0]);
        any = true;
        are_numbers &= parse_int32(values[file], &numbers[file].whole);
    }
    const char *name = (const char *)found->name.data;
    hr_field field = are_numbers && any ? field_of_numbers(name, values, numbers, job->files)
                                        : hr_bytes_field(name);
    hr_partition_key key = {field, values,
                            !found->is_below && (agree || found->files < job->files)};
    return hr_buf_append(keys, &key, sizeof key) ? HR_OK : hr_no_memory(err);
}

hr_status hr_partitions_find(const hr_path *paths, size_t count, hr_arena *arena, hr_buf *keys,
                             hr_error *err)
{
    search job = {.arena = arena, .files = count};
    hr_status rc = HR_OK;
    for (size_t file = 0; file < count && !rc; file++) rc = add_path(&job, file, paths[file], err);
    for (size_t key = 0; key < job.count && !rc; key++)
        rc = finish_key(&job, &job.keys[key], keys, err);
    return rc;
}
