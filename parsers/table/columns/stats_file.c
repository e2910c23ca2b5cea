#include "parsers/table/columns/stats_file.h"

#include "core/base/number.h"
#include "core/base/suggest.h"
#include "io/text/class_list.h"
#include "io/text/encoding.h"
#include "parsers/structured/json_index.h"

#include <inttypes.h>
#include <math.h>

#define FORMAT "headrace-stats"
#define VERSION 1
#define MOST_SUGGESTED 10000

typedef const hr_json_token *token;

hr_status hr_stats_file_load(hr_stats_file *file, const char *path, hr_binder *binder,
                             hr_error *err)
{
    file->path = path;
    hr_status status = hr_read_whole_text(hr_bind_settings(binder)->filesystem, path,
                                          HR_MAX_CLASS_FILE_BYTES, &file->text, err);
    if (!status) hr_bind_content(binder, (hr_bytes){file->text.data, file->text.size});
    return status;
}

bool hr_stats_file_is_json(const hr_stats_file *file)
{
    hr_bytes text = hr_trim((hr_bytes){file->text.data, file->text.size});
    if (!text.size || !memchr(text.data, '"', text.size)) return false;
    bool is_array = text.data[0] == '[' && text.data[text.size - 1] == ']';
    return is_array || text.data[0] == '{' || memmem(text.data, text.size, FORMAT, strlen(FORMAT));
}

void hr_stats_file_free(hr_stats_file *file)
{
    hr_buf_free(&file->text);
    hr_json_tape_free(&file->tape);
}

/* NULL if it is absent or null. */
static token member(token object, const char *key)
{
    if (object->kind != HR_JSON_OBJECT) return NULL;
    token found = hr_json_find_key(&(hr_json_index){0}, object, hr_text_bytes(key));
    return found && found[1].kind != HR_JSON_NULL ? found + 1 : NULL;
}

static bool is_kind(token value, hr_json_kind kind)
{
    return value && value->kind == kind;
}

static bool is_string(token value, const char *text)
{
    return is_kind(value, HR_JSON_STRING) && hr_bytes_equal(value->text, hr_text_bytes(text));
}

/* -1 for anything but a count. */
static int64_t count_of(token value)
{
    int64_t count;
    bool valid = is_kind(value, HR_JSON_INTEGER) &&
                 hr_parse_int64((const char *)value->text.data, value->text.size, &count);
    return valid && count >= 0 ? count : -1;
}

/* What is absent is NaN. */
static bool read_finite(token value, double *number)
{
    *number = NAN;
    if (!value) return true;
    return (value->kind == HR_JSON_INTEGER || value->kind == HR_JSON_FLOAT) &&
           hr_parse_double((const char *)value->text.data, value->text.size, number) &&
           isfinite(*number);
}

static bool are_pairs(token values, bool is_text)
{
    if (values->kind != HR_JSON_ARRAY) return false;
    for (token pair = values + 1; pair < values + values->extent; pair += pair->extent) {
        if (pair->kind != HR_JSON_ARRAY || pair->extent != 3) return false;
        bool is_number = pair[1].kind == HR_JSON_INTEGER || pair[1].kind == HR_JSON_FLOAT;
        if (is_text ? pair[1].kind != HR_JSON_STRING : !is_number) return false;
    }
    return true;
}

/* Returns what is wrong with it, or NULL. */
static const char *read_column(token object, hr_column_stats *column)
{
    column->object = object;
    column->is_text = is_string(member(object, "type"), "bytes");
    column->values = member(object, "values");
    column->lists_all = count_of(member(object, "unlisted")) <= 0;
    if (!read_finite(member(object, "mean"), &column->mean)) return "its mean is no finite number";
    if (!read_finite(member(object, "std"), &column->std) || column->std < 0)
        return "its std is negative, or no finite number";
    if (isnan(column->mean) != isnan(column->std)) return "it has only one of mean and std";
    if (column->values && !are_pairs(column->values, column->is_text))
        return "its values are not pairs of a value of its type and a count";
    return NULL;
}

static hr_status add_column(hr_stats_file *file, token object, hr_arena *arena, hr_error *err)
{
    size_t number = file->names.count;
    token name = member(object, "name");
    if (!is_kind(name, HR_JSON_STRING))
        return hr_fail(err, HR_EINVAL, "%s: column %zu has no name", file->path, number);
    int64_t first = hr_string_table_find(&file->names, name->text);
    if (!hr_string_table_append(&file->names, arena, name->text)) return hr_no_memory(err);
    if (first >= 0) {
        file->next_alike[number] = file->next_alike[first];
        file->next_alike[first] = number;
    }
    file->columns[number].name = hr_string_table_text(&file->names, number);
    const char *fault = read_column(object, &file->columns[number]);
    if (!fault) return HR_OK;
    return hr_fail(err, HR_EINVAL, "%s: column %s: %s", file->path,
                   hr_quote(name->text.data, name->text.size).text, fault);
}

static hr_status check_version(const hr_stats_file *file, token root, hr_error *err)
{
    int64_t version = count_of(member(root, "version"));
    if (!is_string(member(root, "format"), FORMAT) || version < 1 ||
        !is_kind(member(root, "columns"), HR_JSON_ARRAY))
        return hr_fail(err, HR_EINVAL,
                       "%s: holds no statistics; 'headrace stats SOURCE -o FILE' writes them",
                       file->path);
    if (version <= VERSION) return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "%s: has version %" PRId64 ", and headrace %s reads up to version %d",
                   file->path, version, hr_version(), VERSION);
}

hr_status hr_stats_file_parse(hr_stats_file *file, hr_arena *arena, hr_error *err)
{
    token root = &(hr_json_token){.kind = HR_JSON_NULL};
    hr_error why;
    hr_bytes text = {file->text.data, file->text.size};
    hr_status status =
        hr_stats_file_is_json(file) ? hr_json_read(&file->tape, text, &root, &why) : HR_OK;
    if (status == HR_EDATA)
        return hr_fail(err, HR_EINVAL, "%s: is cut off or damaged: %s", file->path, why.message);
    status = status ? hr_error_copy(err, &why) : check_version(file, root, err);
    if (status) return status;

    token columns = member(root, "columns"), end = columns + columns->extent;
    size_t count = 0;
    for (token each = columns + 1; each < end; each += each->extent) count++;
    file->columns = hr_arena_calloc(arena, count, sizeof *file->columns);
    file->next_alike = hr_arena_calloc(arena, count, sizeof *file->next_alike);
    if (!file->columns || !file->next_alike) return hr_no_memory(err);
    for (token each = columns + 1; !status && each < end; each += each->extent)
        status = add_column(file, each, arena, err);
    return status;
}

static hr_status refuse_name(const hr_stats_file *file, const char *name, hr_error *err)
{
    hr_suggestion nearest = {.given = name};
    for (size_t i = 0; i < HR_MIN(file->names.count, MOST_SUGGESTED); i++)
        hr_suggest(&nearest, file->columns[i].name);
    hr_error_set(err, HR_EINVAL,
                 "%s: has no column '%s'; choose other fields with in=, or give 'headrace stats' "
                 "the steps before this one as its --parser-chain",
                 file->path, name);
    hr_error_suggest_or_list(err, &nearest, "file's columns");
    return HR_EINVAL;
}

hr_status hr_stats_file_find(const hr_stats_file *file, const char *name, const char *field,
                             size_t place, const hr_column_stats **column, hr_error *err)
{
    int64_t first = hr_string_table_find(&file->names, hr_text_bytes(name));
    if (first < 0) return refuse_name(file, name, err);
    *column = &file->columns[first];
    if (!file->next_alike[first]) return HR_OK;
    size_t number = (size_t)first;
    do {
        *column = &file->columns[number];
        if (is_string(member((*column)->object, "field"), field) &&
            count_of(member((*column)->object, "position")) == (int64_t)place)
            return HR_OK;
        number = file->next_alike[number];
    } while (number);
    return hr_fail(err, HR_EINVAL,
                   "%s: has several columns '%s'; give 'headrace stats' the steps before this one "
                   "as its --parser-chain",
                   file->path, name);
}
