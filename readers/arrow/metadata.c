#include "readers/arrow/metadata.h"

static hr_bytes take_string(const char **at)
{
    hr_bytes string = {(const uint8_t *)*at + sizeof(int32_t), hr_load_le32(*at)};
    *at += sizeof(int32_t) + string.size;
    return string;
}

static bool append_string(hr_buf *to, hr_bytes string)
{
    return hr_buf_append(to, &(int32_t){(int32_t)string.size}, sizeof(int32_t)) &&
           hr_buf_append(to, string.data, string.size);
}

bool hr_metadata_append(hr_buf *metadata, hr_bytes key, hr_bytes value)
{
    return append_string(metadata, key) && append_string(metadata, value);
}

hr_bytes hr_metadata_find(const char *metadata, const char *key)
{
    if (!metadata) return (hr_bytes){0};
    const char *at = metadata + sizeof(int32_t);
    for (uint32_t left = hr_load_le32(metadata); left; left--) {
        hr_bytes name = take_string(&at), value = take_string(&at);
        if (hr_bytes_equal(name, hr_text_bytes(key))) return value;
    }
    return (hr_bytes){0};
}

hr_status hr_json_metadata_read(hr_json_metadata *json, const char *metadata, const char *key,
                                hr_error *err)
{
    hr_bytes text = json->text = hr_metadata_find(metadata, key);
    json->root = NULL;
    if (!text.size) return HR_OK;
    const hr_json_token *root;
    hr_status rc = hr_json_read(&json->tape, text, &root, NULL);
    if (!rc) json->root = root;
    return rc == HR_ENOMEM ? hr_no_memory(err) : HR_OK;
}

void hr_json_metadata_free(hr_json_metadata *json)
{
    hr_json_tape_free(&json->tape);
}

/* NULL if there is none, or `object` is NULL or no object. */
static const hr_json_token *member_named(const hr_json_token *object, hr_bytes name)
{
    if (!object || object->kind != HR_JSON_OBJECT) return NULL;
    for (const hr_json_token *key = object + 1; key < object + object->extent;
         key += 1 + key[1].extent)
        if (hr_bytes_equal(key->text, name)) return key + 1;
    return NULL;
}

static const hr_json_token *member(const hr_json_token *object, const char *name)
{
    return member_named(object, hr_text_bytes(name));
}

/* Passes over the elements that are no strings. */
static hr_status copy_strings(const hr_json_token *array, hr_arena *arena, hr_strings *strings,
                              hr_error *err)
{
    *strings = (hr_strings){0};
    if (!array || array->kind != HR_JSON_ARRAY) return HR_OK;
    const char **items = hr_arena_calloc(arena, array->extent, sizeof *items);
    if (!items) return hr_no_memory(err);
    size_t count = 0;
    for (const hr_json_token *item = array + 1; item < array + array->extent;
         item += item->extent) {
        if (item->kind != HR_JSON_STRING) continue;
        items[count] = hr_arena_strndup(arena, (const char *)item->text.data, item->text.size);
        if (!items[count++]) return hr_no_memory(err);
    }
    *strings = (hr_strings){items, count};
    return HR_OK;
}

hr_status hr_pandas_index(const hr_json_metadata *json, hr_arena *arena, hr_strings *names,
                          hr_error *err)
{
    /* A RangeIndex is an object there, and has no column. */
    return copy_strings(member(json->root, "index_columns"), arena, names, err);
}

bool hr_is_unnamed_index(const char *column)
{
    return hr_starts_with(hr_text_bytes(column), "__index_level_", 14) ||
           strcmp(column, "__null_dask_index__") == 0;
}

/* A list is written as an array of one feature, or as an object with a type and a `feature`. */
static const hr_json_token *inside_lists(const hr_json_token *feature)
{
    while (feature) {
        if (feature->kind == HR_JSON_ARRAY)
            feature = feature->extent > 1 ? feature + 1 : NULL;
        else if (member(feature, "_type") && member(feature, "feature"))
            feature = member(feature, "feature");
        else
            break;
    }
    return feature;
}

static const hr_json_token *feature_of(const hr_json_token *features, const char *column)
{
    while (features) {
        const hr_json_token *whole = member(features, column);
        const char *dot = strchr(column, '.');
        if (whole || !dot) return inside_lists(whole);
        hr_bytes outer = {(const uint8_t *)column, (size_t)(dot - column)};
        features = inside_lists(member_named(features, outer));
        column = dot + 1;
    }
    return NULL;
}

hr_status hr_class_label_names(const hr_json_metadata *json, const char *column, hr_arena *arena,
                               hr_strings *names, hr_error *err)
{
    const hr_json_token *features = member(member(json->root, "info"), "features");
    const hr_json_token *feature = feature_of(features, column), *type = member(feature, "_type");
    bool is_label = type && type->kind == HR_JSON_STRING &&
                    hr_bytes_equal(type->text, hr_text_bytes("ClassLabel"));
    return copy_strings(is_label ? member(feature, "names") : NULL, arena, names, err);
}
