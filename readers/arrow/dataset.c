#include "core/options/strings.h"
#include "core/step/missing.h"
#include "core/step/text.h"
#include "io/manifest/file_field.h"
#include "readers/arrow/dataset_parts.h"
#include "readers/arrow/metadata.h"

#include <inttypes.h>

/* What hr_arrow_columns() gives for one file. */
typedef struct file_columns {
    const hr_arrow_column *items;
    size_t count;
} file_columns;

bool hr_dataset_is_by_product(const char *below)
{
    const char *license = strstr(below, "LICENSE");
    return below[0] == '_' || strstr(below, "/_") || (license && !license[strlen("LICENSE")]);
}

static bool are_same_texts(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

static bool have_same_columns(const struct ArrowSchema *a, const struct ArrowSchema *b)
{
    if (!a || !b) return a == b;
    if (!are_same_texts(a->format, b->format) || !are_same_texts(a->name, b->name) ||
        a->n_children != b->n_children || !have_same_columns(a->dictionary, b->dictionary))
        return false;
    for (int64_t i = 0; i < a->n_children; i++)
        if (!have_same_columns(a->children[i], b->children[i])) return false;
    return true;
}

static hr_status list_columns(const struct ArrowSchema *schema, hr_arena *arena, file_columns *own,
                              hr_error *err)
{
    hr_buf columns = {0};
    hr_status rc = hr_arrow_columns(schema, arena, &columns, err);
    void *kept = rc ? NULL : hr_arena_alloc(arena, columns.size);
    if (!rc && !kept) rc = hr_no_memory(err);
    if (!rc && columns.size) memcpy(kept, columns.data, columns.size);
    *own = (file_columns){kept, HR_BUF_COUNT(columns, hr_arrow_column)};
    hr_buf_free(&columns);
    return rc;
}

/* A file shares its columns with the one before it, where they are the same. */
static hr_status unify_files(const hr_source_request *request, const hr_shard_schema *shards,
                             hr_unified *unified, file_columns *columns, hr_error *err)
{
    hr_status rc = HR_OK;
    for (size_t file = 0; file < request->path_count && !rc; file++) {
        const struct ArrowSchema *schema = shards[file].schema;
        if (!schema) continue;
        if (file && have_same_columns(schema, shards[file - 1].schema)) {
            columns[file] = columns[file - 1];
            continue;
        }
        rc = list_columns(schema, unified->arena, &columns[file], err);
        if (!rc)
            rc = hr_unify(unified, columns[file].items, columns[file].count,
                          request->paths[file].path, err);
    }
    return rc;
}

/* `names` numbers the fields. NULL when out of memory. */
static const hr_shard_field *match_fields(const hr_dataset *dataset, const hr_string_table *names,
                                          file_columns own)
{
    hr_shard_field *matches =
        hr_arena_calloc(&dataset->source->arena, names->count, sizeof *matches);
    if (!matches) return NULL;
    for (size_t field = 0; field < names->count; field++) matches[field].leaf = -1;
    for (size_t leaf = 0; leaf < own.count; leaf++) {
        const hr_arrow_column *column = &own.items[leaf];
        int64_t field = hr_string_table_find(names, hr_text_bytes(column->field.name));
        if (field < 0) continue;
        const hr_arrow_column *unified = &dataset->columns[field];
        hr_widening how = hr_widening_of(column, unified);
        bool is_exact = how.from == how.to && how.factor == 1;
        matches[field] = (hr_shard_field){column, (int)leaf, is_exact, how};
    }
    return matches;
}

static hr_status match_files(hr_dataset *dataset, size_t count, const hr_shard_schema *shards,
                             const file_columns *columns, hr_error *err)
{
    hr_source *source = dataset->source;
    const hr_shard_field **matches = hr_arena_calloc(&source->arena, count, sizeof *matches);
    int64_t *rows = hr_arena_calloc(&source->arena, count, sizeof *rows);
    if (!matches || !rows) return hr_no_memory(err);
    hr_string_table names = {0};
    for (int field = 0; field < source->field_count; field++)
        if (!hr_string_table_append(&names, &source->arena,
                                    hr_text_bytes(source->fields[field].name)))
            return hr_no_memory(err);
    for (size_t file = 0; file < count; file++) {
        if (!shards[file].schema) continue;
        rows[file] = shards[file].rows;
        bool repeats = file && shards[file - 1].schema && columns[file].count &&
                       columns[file].items == columns[file - 1].items;
        matches[file] = repeats ? matches[file - 1] : match_fields(dataset, &names, columns[file]);
        if (!matches[file]) return hr_no_memory(err);
    }
    dataset->shards = matches;
    dataset->rows = rows;
    return HR_OK;
}

/* ---- What the files' writers have recorded ---- */

static hr_status mark_index(hr_dataset *dataset, const hr_json_metadata *pandas, hr_error *err)
{
    hr_source *source = dataset->source;
    hr_strings index;
    hr_status rc = hr_pandas_index(pandas, &source->arena, &index, err);
    for (size_t i = 0; !rc && i < index.count; i++)
        for (int field = 0; field < source->field_count; field++)
            if (strcmp(source->fields[field].name, index.items[i]) == 0)
                dataset->origins[field].names_rows = true;
    return rc;
}

/* Those of the field `label`, or else of the first one that has any. */
static hr_status find_classes(const hr_source *source, const hr_json_metadata *features,
                              hr_arena *arena, hr_strings *classes, hr_error *err)
{
    *classes = (hr_strings){0};
    hr_status rc = HR_OK;
    for (int field = 0; features->root && field < source->field_count && !rc; field++) {
        const char *name = source->fields[field].name;
        if (classes->count && strcmp(name, "label") != 0) continue;
        hr_strings names;
        rc = hr_class_label_names(features, name, arena, &names, err);
        if (!rc && names.count) *classes = names;
    }
    return rc;
}

static hr_status take_classes(hr_source *source, const hr_source_request *request, size_t file,
                              const hr_json_metadata *features, hr_error *err)
{
    if (!source->classes.count)
        return find_classes(source, features, &source->arena, &source->classes, err);
    hr_arena arena = {0};
    hr_strings own;
    hr_status rc = find_classes(source, features, &arena, &own, err);
    if (!rc && own.count && !hr_strings_equal(own, source->classes))
        hr_note(request->settings->notes,
                "%s: names other classes than the files before it, so its labels may mean other "
                "things; they are read as stored",
                request->paths[file].path);
    hr_arena_free(&arena);
    return rc;
}

/* The first release took `classes` as new names for the stored labels, and so do we. */
static void give_way_to_option(hr_source *source, const hr_source_request *request)
{
    hr_strings given = request->settings->classes, stored = source->classes;
    if (!given.count) return;
    source->classes = (hr_strings){0};
    size_t same = 0;
    while (same < HR_MIN(given.count, stored.count) &&
           strcmp(given.items[same], stored.items[same]) == 0)
        same++;
    if (same == stored.count) return;
    const char *name = same < given.count ? given.items[same] : NULL;
    hr_note(request->settings->notes,
            "%s: `classes` renames the files' %zu classes and does not renumber their labels, so "
            "label %zu, which is %s there, %s%s; leave `classes` out to keep the files' names",
            request->paths[0].path, stored.count, same,
            hr_quote(stored.items[same], strlen(stored.items[same])).text,
            name ? "is called " : "has no name", name ? hr_quote(name, strlen(name)).text : "");
}

/* Whether a file's value of that key is not the one that `json` holds. */
static bool is_new(const hr_json_metadata *json, const char *metadata, const char *key)
{
    return !hr_bytes_equal(hr_metadata_find(metadata, key), json->text);
}

static hr_status read_metadata(hr_dataset *dataset, const hr_source_request *request,
                               const hr_shard_schema *shards, hr_error *err)
{
    hr_json_metadata pandas = {0}, features = {0};
    hr_status rc = HR_OK;
    for (size_t file = 0; file < request->path_count && !rc; file++) {
        const char *metadata = shards[file].schema ? shards[file].schema->metadata : NULL;
        if (is_new(&pandas, metadata, HR_PANDAS_KEY)) {
            rc = hr_json_metadata_read(&pandas, metadata, HR_PANDAS_KEY, err);
            if (!rc) rc = mark_index(dataset, &pandas, err);
        }
        if (!rc && is_new(&features, metadata, HR_HUGGING_FACE_KEY)) {
            rc = hr_json_metadata_read(&features, metadata, HR_HUGGING_FACE_KEY, err);
            if (!rc) rc = take_classes(dataset->source, request, file, &features, err);
        }
    }
    if (!rc) give_way_to_option(dataset->source, request);
    hr_json_metadata_free(&pandas);
    hr_json_metadata_free(&features);
    return rc;
}

hr_status hr_dataset_open(hr_dataset *dataset, hr_source *source, const hr_source_request *request,
                          const char *format, const hr_shard_schema *shards, hr_error *err)
{
    dataset->source = source;
    dataset->format = format;
    dataset->paths = request->paths;
    dataset->files = request->path_count;
    file_columns *columns = hr_arena_calloc(&source->arena, request->path_count, sizeof *columns);
    if (!columns) return hr_no_memory(err);
    hr_unified unified = {.arena = &source->arena};
    hr_status rc = unify_files(request, shards, &unified, columns, err);
    if (!rc) rc = hr_dataset_decide_fields(dataset, request, &unified, err);
    hr_buf_free(&unified.columns);
    if (!rc) rc = match_files(dataset, request->path_count, shards, columns, err);
    return rc ? rc : read_metadata(dataset, request, shards, err);
}

/* ---- Binding ---- */

hr_status hr_dataset_set_attributes(const hr_dataset *dataset, hr_binder *binder, int slot,
                                    hr_error *err)
{
    hr_status rc = HR_OK;
    for (int field = 0; field < dataset->source->field_count && !rc; field++) {
        hr_dataset_origin *origin = &dataset->origins[field];
        origin->binder = binder;
        origin->slot = slot + field;
        rc = hr_bind_set_text(binder, slot + field, dataset->columns[field].is_text, err);
        if (!rc && origin->names_rows)
            rc = hr_bind_set_attribute(binder, slot + field, (hr_attribute){.name = HR_NAMES_ROWS},
                                       err);
        if (rc || origin->path_field < 0) continue;
        bool is_hidden = dataset->origins[origin->path_field].is_hidden;
        hr_attribute path = {HR_PATH_SLOT, .number = slot + origin->path_field,
                             .text = is_hidden ? "hidden" : NULL};
        rc = hr_bind_set_attribute(binder, slot + field, path, err);
    }
    return rc;
}

static bool has_values(const hr_dataset *dataset, size_t file, int field)
{
    const hr_bytes *partition = dataset->origins[field].partition;
    return partition ? partition[file].data != NULL : dataset->shards[file][field].widening.from;
}

static hr_status check_nulls(const hr_dataset *dataset, int field, hr_error *err)
{
    const hr_dataset_origin *origin = &dataset->origins[field];
    hr_gathered column = {.column = &dataset->columns[field]};
    const hr_field *own = &column.column->field;
    hr_gathered_set_fill(&column, dataset->fill);
    if (column.has_fill || own->lod_levels) return HR_OK;
    if (origin->binder && hr_bind_takes_missing(origin->binder, origin->slot)) return HR_OK;
    for (size_t file = 0; file < dataset->files; file++)
        if (dataset->rows[file] && !has_values(dataset, file, field))
            return hr_fail(err, HR_EINVAL,
                           "%s: has no values for column '%s', and %s cannot hold a null; give a "
                           "value for it, as in format=\"%s(fill=0)\", or leave it out with "
                           "format=\"%s(drop='%s')\"",
                           dataset->paths[file].path, own->name, hr_dtype_name(own->dtype),
                           dataset->format, dataset->format, own->name);
    return HR_OK;
}

/* A batch makes room for its rows before any is read, so a schema alone must not ask for more. */
static hr_status check_row_size(const hr_dataset *dataset, hr_error *err)
{
    const hr_source *source = dataset->source;
    size_t room = (size_t)source->max_record_bytes, bytes;
    for (int field = 0; field < source->field_count; field++) {
        if (!dataset->needed[field] || !hr_field_is_fixed(&source->fields[field], &bytes)) continue;
        if (bytes > room)
            return hr_fail(err, HR_EDATA,
                           "%s: with %s, every row is longer than max_record_bytes (%" PRId64 ")",
                           dataset->paths[0].path, hr_field_text(&source->fields[field]).text,
                           source->max_record_bytes);
        room -= bytes;
    }
    return HR_OK;
}

hr_status hr_dataset_choose_fields(hr_dataset *dataset, const bool *needed, hr_error *err)
{
    hr_source *source = dataset->source;
    bool *copy = hr_arena_calloc(&source->arena, (size_t)source->field_count, sizeof *copy);
    if (!copy) return hr_no_memory(err);
    dataset->needed = memcpy(copy, needed, (size_t)source->field_count * sizeof *copy);
    hr_status rc = check_row_size(dataset, err);
    for (int field = 0; field < source->field_count && !rc; field++)
        if (needed[field]) rc = check_nulls(dataset, field, err);
    return rc;
}

/* ---- Values that a file does not have as they are ---- */

/* Appends sequences that end at these offsets, which count from where the last one ended. */
static bool append_ends(hr_buf *level, const int64_t *ends, size_t count)
{
    int64_t *to = hr_buf_extend(level, count * sizeof *to);
    for (size_t i = 0; to && i < count; i++) to[i] = to[-1] + ends[i];
    return to != NULL;
}

hr_status hr_dataset_make_up(const hr_dataset *dataset, int64_t file, int field, int64_t rows,
                             hr_gathered *to, hr_error *err)
{
    const hr_bytes *partition = dataset->origins[field].partition;
    if (!partition || !partition[file].data) return hr_gathered_add_nulls(to, 0, rows, err);
    hr_bytes value = partition[file];
    for (int64_t row = 0; row < rows; row++) {
        if (!hr_buf_append(&to->values, value.data, value.size)) return hr_no_memory(err);
        if (to->column->field.lod_levels &&
            !append_ends(to->lod, &(int64_t){(int64_t)value.size}, 1))
            return hr_no_memory(err);
        to->size += value.size;
    }
    return HR_OK;
}

static hr_status convert_nulls(const hr_gathered *from, size_t start, hr_gathered *to,
                               hr_error *err)
{
    size_t from_size = hr_item_size(from->column->field.dtype);
    size_t to_size = hr_item_size(to->column->field.dtype);
    for (size_t i = 0; i < HR_BUF_COUNT(from->nulls, int64_t); i++) {
        size_t at = start + (size_t)HR_BUF_ITEMS(from->nulls, int64_t)[i] / from_size * to_size;
        memcpy(to->values.data + at, &to->fill, to_size);
        if (!to->has_fill && !hr_buf_append(&to->nulls, &(int64_t){(int64_t)at}, sizeof(int64_t)))
            return hr_no_memory(err);
    }
    return HR_OK;
}

hr_status hr_dataset_convert(const hr_shard_field *how, const hr_gathered *from, int64_t rows,
                             hr_gathered *to, hr_error *err)
{
    const hr_field *own = &from->column->field;
    int64_t items = rows;
    for (int level = 0; level < own->lod_levels; level++) {
        const int64_t *offsets = HR_BUF_ITEMS(from->lod[level], int64_t);
        if (!append_ends(&to->lod[level], offsets + 1, (size_t)items)) return hr_no_memory(err);
        items = offsets[items];
    }
    if (!how->widening.from) return hr_gathered_add_nulls(to, own->lod_levels, items, err);
    size_t count = from->values.size / hr_item_size(own->dtype), start = to->values.size;
    void *values = hr_buf_extend(&to->values, count * hr_item_size(how->widening.to));
    if (!values) return hr_no_memory(err);
    to->size = to->values.size;
    if (!hr_widen(how->widening, from->values.data, values, count))
        return hr_fail(err, HR_EDATA,
                       "column '%s' has a number that does not fit the %s that all files share",
                       own->name, hr_dtype_name(how->widening.to));
    return convert_nulls(from, start, to, err);
}
