/* Which of a data set's columns become fields. */
#include "readers/arrow/choice.h"
#include "readers/arrow/dataset_parts.h"
#include "readers/arrow/metadata.h"
#include "readers/arrow/partitions.h"

#include <stdio.h>

typedef struct decision {
    hr_dataset *dataset;
    const hr_source_request *request;
    const hr_unified *unified;
    hr_buf keys;    /* of hr_partition_key */
    hr_buf columns; /* of hr_arrow_column: all at first, and then the chosen ones */
} decision;

static hr_unified_column *in_files(const decision *job, const char *name)
{
    return hr_unified_find(job->unified, hr_text_bytes(name));
}

/* A column of the files wins over a key of that name. */
static const hr_partition_key *key_named(const decision *job, const char *name)
{
    const hr_partition_key *keys = HR_BUF_ITEMS(job->keys, hr_partition_key);
    for (size_t k = 0; k < HR_BUF_COUNT(job->keys, hr_partition_key); k++)
        if (strcmp(keys[k].field.name, name) == 0) return in_files(job, name) ? NULL : &keys[k];
    return NULL;
}

static bool add_column(decision *job, hr_arrow_column column)
{
    column.problem = NULL; /* see check_chosen() */
    return hr_buf_append(&job->columns, &column, sizeof column);
}

static hr_status list_columns(decision *job, hr_error *err)
{
    const hr_unified_column *all = HR_BUF_ITEMS(job->unified->columns, hr_unified_column);
    const hr_partition_key *keys = HR_BUF_ITEMS(job->keys, hr_partition_key);
    bool added = true;
    for (size_t c = 0; added && c < job->unified->names.count; c++)
        if (!all[c].is_null || !all[c].struct_in) added = add_column(job, all[c].column);
    for (size_t k = 0; added && k < HR_BUF_COUNT(job->keys, hr_partition_key); k++)
        if (key_named(job, keys[k].field.name))
            added =
                add_column(job, (hr_arrow_column){.field = keys[k].field,
                                                  .is_text = hr_field_is_bytes(&keys[k].field)});
    return added ? HR_OK : hr_no_memory(err);
}

/* ---- Media, which Hugging Face stores as a struct of `bytes` and their file's `path` ---- */

/* The other member of the struct, if `name` ends in the one. */
static hr_unified_column *sibling(const decision *job, const char *name, const char *one,
                                  const char *other)
{
    const char *dot = strrchr(name, '.');
    char wanted[1024];
    if (!dot || strcmp(dot + 1, one) != 0) return NULL;
    int size = snprintf(wanted, sizeof wanted, "%.*s.%s", (int)(dot - name), name, other);
    return size < (int)sizeof wanted ? in_files(job, wanted) : NULL;
}

static bool is_of_struct(const hr_unified *unified, size_t column, hr_bytes prefix)
{
    return column < unified->names.count &&
           hr_starts_with(unified->names.strings[column], (const char *)prefix.data, prefix.size);
}

/* Frozen: the first release left out the path of a column that is such a struct and nothing more.
 */
static bool is_path_of_column(const decision *job, const char *name)
{
    const hr_unified_column *all = HR_BUF_ITEMS(job->unified->columns, hr_unified_column);
    const hr_unified_column *path = in_files(job, name),
                            *bytes = sibling(job, name, "path", "bytes");
    if (!path || !bytes || path->column.structs != 2 ||
        HR_MAX(path->column.field.lod_levels, bytes->column.field.lod_levels) > 1)
        return false;
    hr_bytes prefix = {(const uint8_t *)name, strlen(name) - strlen("path")};
    return !is_of_struct(job->unified, (size_t)(HR_MIN(path, bytes) - all) - 1, prefix) &&
           !is_of_struct(job->unified, (size_t)(HR_MAX(path, bytes) - all) + 1, prefix) &&
           HR_MAX(path, bytes) == HR_MIN(path, bytes) + 1;
}

/* NULL unless the column has the bytes of media, and their struct has paths too. */
static const hr_arrow_column *path_beside(const decision *job, const hr_arrow_column *bytes)
{
    const hr_unified_column *path = sibling(job, bytes->field.name, "bytes", "path");
    if (!path || path->conflict || path->column.problem || !path->column.is_bytes) return NULL;
    bool fits = bytes->is_bytes && bytes->field.lod_levels == path->column.field.lod_levels;
    return fits ? &path->column : NULL;
}

/* A writer that has only paths may have found no type for the bytes. */
static void give_null_bytes_a_type(const decision *job)
{
    hr_unified_column *all = HR_BUF_ITEMS(job->unified->columns, hr_unified_column);
    for (size_t c = 0; c < job->unified->names.count; c++) {
        hr_arrow_column *bytes = &all[c].column;
        const hr_unified_column *path = sibling(job, bytes->field.name, "bytes", "path");
        if (!all[c].is_null || !path || path->column.problem || !path->column.is_bytes ||
            bytes->field.rank > 0 || path->column.field.lod_levels != 1)
            continue;
        bytes->field = hr_bytes_field(bytes->field.name);
        bytes->is_bytes = true;
    }
}

/* ---- Choosing ---- */

static bool is_dropped(const hr_dataset *dataset, const char *name)
{
    for (size_t i = 0; i < dataset->drop.count; i++) {
        size_t size = strlen(dataset->drop.items[i]);
        if (strncmp(name, dataset->drop.items[i], size) == 0 && (!name[size] || name[size] == '.'))
            return true;
    }
    return false;
}

static bool is_read_unasked(const decision *job, const char *name)
{
    const hr_partition_key *key = key_named(job, name);
    if (key) return !key->is_incidental;
    if (hr_is_unnamed_index(name) || in_files(job, name)->column.problem) return false;
    return job->request->stands_in || !is_path_of_column(job, name);
}

static void add_problem(hr_error *list, const hr_unified_column *own)
{
    const char *name = own->column.field.name;
    hr_error_append(list, "%s%s column %s is %s", *list->message ? "" : own->typed_by,
                    *list->message ? ";" : ":", hr_quote(name, strlen(name)).text,
                    own->column.problem);
}

/* Keeps those that are read where none are named, and tells of those that cannot be. */
static hr_status keep_usual_columns(decision *job, hr_error *err)
{
    hr_arrow_column *all = HR_BUF_ITEMS(job->columns, hr_arrow_column);
    hr_error left_out = {0};
    size_t kept = 0;
    for (size_t c = 0; c < HR_BUF_COUNT(job->columns, hr_arrow_column); c++) {
        const char *name = all[c].field.name;
        const hr_unified_column *own = in_files(job, name);
        if (own && own->column.problem && !is_dropped(job->dataset, name))
            add_problem(&left_out, own);
        if (is_read_unasked(job, name)) all[kept++] = all[c];
    }
    job->columns.size = kept * sizeof *all;
    if (!*left_out.message) return HR_OK;
    if (!kept) return hr_fail(err, HR_EINVAL, "%s", left_out.message);
    return hr_buf_printf(job->request->notes, "%s; only the other columns are read\n",
                         left_out.message)
               ? HR_OK
               : hr_no_memory(err);
}

static hr_status check_chosen(const decision *job, const char *name, hr_error *err)
{
    const hr_unified_column *own = in_files(job, name);
    if (!own) return HR_OK;
    if (!own->column.problem && !own->conflict && !own->struct_in) {
        bool noted = !own->doubt || hr_buf_printf(job->request->notes,
                                                  "%s; both are read as stored\n", own->doubt);
        return noted ? HR_OK : hr_no_memory(err);
    }
    if (own->column.problem)
        hr_error_set(err, HR_EINVAL, "%s: column '%s' is %s", own->typed_by, name,
                     own->column.problem);
    else if (own->struct_in)
        hr_error_set(err, HR_EINVAL, "%s: has %s, but %s has a struct of that name", own->typed_by,
                     hr_field_text(&own->column.field).text, own->struct_in);
    else
        hr_error_set(err, HR_EINVAL, "%s", own->conflict);
    hr_error_append(err, "; cast it, or leave it out with format=\"%s(drop='%s')\"",
                    job->dataset->format, name);
    return HR_EINVAL;
}

static hr_status choose(decision *job, hr_error *err)
{
    hr_dataset *dataset = job->dataset;
    hr_arena *arena = &dataset->source->arena;
    hr_status rc = hr_arrow_expand_globs(&job->columns, &dataset->wanted, arena, err);
    if (!rc) rc = hr_arrow_expand_globs(&job->columns, &dataset->drop, arena, err);
    if (!rc) rc = hr_arrow_check_names(&job->columns, dataset->drop, err);
    if (!rc && !dataset->wanted.count) rc = keep_usual_columns(job, err);
    if (!rc) rc = hr_arrow_choose(&job->columns, dataset->wanted, dataset->drop, err);
    if (!rc && !job->columns.size) rc = hr_fail(err, HR_EINVAL, "there are no columns to read");
    const char *first = job->request->paths[0].path;
    if (rc == HR_EINVAL && err && strncmp(err->message, first, strlen(first)) != 0)
        hr_error_prefix(err, "%s", first);
    for (size_t c = 0; !rc && c < HR_BUF_COUNT(job->columns, hr_arrow_column); c++)
        rc = check_chosen(job, HR_BUF_ITEMS(job->columns, hr_arrow_column)[c].field.name, err);
    return rc;
}

/* ---- Fields ---- */

static int place_of(const hr_arrow_column *columns, int count, const char *name)
{
    int place = 0;
    while (place < count && strcmp(columns[place].field.name, name) != 0) place++;
    return place;
}

/* The paths that were not chosen come last. */
static hr_status make_fields(const decision *job, hr_error *err)
{
    hr_source *source = job->dataset->source;
    int chosen = (int)HR_BUF_COUNT(job->columns, hr_arrow_column), count = chosen;
    size_t room = 2 * (size_t)chosen;
    hr_arrow_column *columns = hr_arena_calloc(&source->arena, room, sizeof *columns);
    hr_dataset_origin *origins = hr_arena_calloc(&source->arena, room, sizeof *origins);
    hr_field *fields = hr_arena_calloc(&source->arena, room, sizeof *fields);
    if (!columns || !origins || !fields) return hr_no_memory(err);
    memcpy(columns, job->columns.data, job->columns.size);
    for (int c = 0; c < count; c++) {
        const hr_partition_key *key = key_named(job, columns[c].field.name);
        const hr_arrow_column *path = path_beside(job, &columns[c]);
        int path_field = path ? place_of(columns, count, path->field.name) : -1;
        if (path_field == count) columns[count++] = *path;
        origins[c] = (hr_dataset_origin){.partition = key ? key->values : NULL,
                                         .path_field = path_field,
                                         .is_hidden = c >= chosen};
        fields[c] = columns[c].field;
    }
    job->dataset->columns = columns;
    job->dataset->origins = origins;
    source->fields = fields;
    source->field_count = count;
    return HR_OK;
}

hr_status hr_dataset_decide_fields(hr_dataset *dataset, const hr_source_request *request,
                                   const hr_unified *unified, hr_error *err)
{
    decision job = {.dataset = dataset, .request = request, .unified = unified};
    give_null_bytes_a_type(&job);
    hr_status rc = hr_partitions_find(request->paths, request->path_count, &dataset->source->arena,
                                      &job.keys, err);
    if (!rc) rc = list_columns(&job, err);
    if (!rc) rc = choose(&job, err);
    if (!rc) rc = make_fields(&job, err);
    hr_buf_free(&job.keys);
    hr_buf_free(&job.columns);
    return rc;
}
