/* Fields of JSON objects. A path runs through every element of a list that it meets, unless it goes
 * on with an element's number. */
#include "core/base/number.h"
#include "core/step/attributes.h"
#include "core/step/text.h"
#include "io/text/json_tape.h"
#include "parsers/structured/feature.h"
#include "parsers/structured/json_index.h"
#include "parsers/structured/json_table.h"
#include "parsers/text/numbers.h"
#include "parsers/text/table_text.h"

#include <math.h>

typedef const hr_json_token *token;

typedef struct json_local {
    hr_json_tape tape;
    hr_json_index index;
    bool has_many_paths; /* so the index pays */
    hr_buf values;       /* of token: what one path leads to; NULL where an element has nothing */
    hr_buf ends;         /* of int64_t: their count after each outermost element */
    hr_buf path;         /* of the value that is visited, after a dot */
    size_t found;        /* of the tape's values, by the paths that were followed */
    bool has_noted;
    bool joins_parts;
    hr_arena joined; /* the strings that parts were joined to */
} json_local;

typedef struct json {
    hr_features features;
    bool join_parts;
    int input;
    json_local learning;
    size_t learnt;       /* records */
    hr_json_table table; /* the least that any of those looks like one */
    hr_notes *notes;
    hr_cpu_flags cpu;
} json;

/* Following one path through one record. */
typedef struct walk {
    json_local *local;
    int lists;      /* the most that it has passed through */
    int shallowest; /* the fewest lists around a value */
    hr_error *err;
} walk;

static token after(token value)
{
    return value + value->extent;
}

/* Takes so many bytes and a dot off the path. */
static void pass(hr_bytes *path, size_t size)
{
    size = HR_MIN(size + 1, path->size);
    *path = (hr_bytes){path->data + size, path->size - size};
}

/* Takes a key off the path, and finds its value. A key may hold dots itself. */
static token member(const hr_json_index *index, token object, hr_bytes *path)
{
    token key = hr_json_find_key(index, object, *path);
    if (!key) return NULL;
    pass(path, key->text.size);
    return key + 1;
}

/* If the path goes on with a number, takes that off. */
static bool take_number(hr_bytes *path, int64_t *number)
{
    const uint8_t *dot = memchr(path->data, '.', path->size);
    size_t size = dot ? (size_t)(dot - path->data) : path->size;
    if (!size || !hr_parse_int64((const char *)path->data, size, number) || *number < 0)
        return false;
    pass(path, size);
    return true;
}

static token text_of_part(token part)
{
    if (part->kind != HR_JSON_OBJECT) return NULL;
    token key = hr_json_find_key(&(hr_json_index){0}, part, hr_text_bytes("text"));
    return key && key[1].kind == HR_JSON_STRING ? key + 1 : NULL;
}

/* Replaces a list by one string, if all of its elements are objects with a `text`. */
static hr_status join_parts(walk *way, token *list)
{
    size_t size = 0;
    for (token part = *list + 1; part < after(*list); part = after(part)) {
        if (!text_of_part(part)) return HR_OK;
        size += text_of_part(part)->text.size;
    }
    hr_json_token *joined = hr_arena_alloc(&way->local->joined, sizeof *joined + size);
    if (!joined) return hr_no_memory(way->err);
    uint8_t *end = (uint8_t *)(joined + 1);
    *joined = (hr_json_token){{end, size}, 1, HR_JSON_STRING};
    for (token part = *list + 1; part < after(*list); part = after(part))
        end = mempcpy(end, text_of_part(part)->text.data, text_of_part(part)->text.size);
    *list = joined;
    return HR_OK;
}

static hr_status follow(walk *way, token value, hr_bytes path, int lists)
{
    json_local *local = way->local;
    while (value && path.size) {
        int64_t number = 0;
        if (value->kind == HR_JSON_ARRAY && !take_number(&path, &number)) break;
        if (value->kind < HR_JSON_ARRAY)
            value = NULL;
        else if (local->has_many_paths && !hr_json_index_add(&local->index, value))
            return hr_no_memory(way->err);
        else if (value->kind == HR_JSON_OBJECT)
            value = member(&local->index, value, &path);
        else
            value = hr_json_find_element(&local->index, value, (uint64_t)number);
    }
    bool may_be_parts = local->joins_parts && !path.size && value && value->kind == HR_JSON_ARRAY;
    if (may_be_parts && value->extent > 1 && join_parts(way, &value)) return HR_ENOMEM;
    if (!value || value->kind != HR_JSON_ARRAY) {
        if (value && value->kind == HR_JSON_NULL) value = NULL;
        if (value || lists) way->shallowest = HR_MIN(way->shallowest, lists);
        if (!value && !lists) return HR_OK;
        local->found += value && value->kind != HR_JSON_OBJECT;
        return hr_buf_append(&local->values, &value, sizeof(token)) ? HR_OK
                                                                    : hr_no_memory(way->err);
    }
    way->lists = HR_MAX(way->lists, lists + 1);
    for (token item = value + 1; item < after(value); item = after(item)) {
        hr_status status = follow(way, item, path, lists + 1);
        if (status) return status;
        int64_t count = (int64_t)HR_BUF_COUNT(local->values, token);
        if (!lists && way->lists > 1 && !hr_buf_append(&local->ends, &count, sizeof count))
            return hr_no_memory(way->err);
    }
    return HR_OK;
}

/* For a path that leads to strings, and to lists too. */
static hr_status advise_on_parts(const json_local *local, hr_error *err)
{
    bool has_part = false;
    for (size_t i = 0; i < HR_BUF_COUNT(local->values, token); i++) {
        token value = HR_BUF_ITEMS(local->values, token)[i];
        has_part |= value && (value->kind == HR_JSON_STRING || text_of_part(value));
    }
    if (has_part && !local->joins_parts)
        hr_error_append(err, "; where it is a string in some places and a list of parts with a "
                             "`text` in others, join_parts=true reads both, and so does the step "
                             "chat(\"tokenizer.json\") in place of this one");
    return HR_EDATA;
}

static hr_status gather(walk *way, token root, const hr_feature *feature)
{
    way->local->values.size = way->local->ends.size = 0;
    way->shallowest = HR_JSON_MAX_DEPTH;
    hr_status status = follow(way, root, hr_text_bytes(feature->name), 0);
    if (status || (way->lists <= 2 && way->shallowest >= way->lists)) return status;
    if (way->lists > 2)
        return hr_fail(way->err, HR_EDATA, "'%s' has lists more than two deep", feature->name);
    hr_error_set(way->err, HR_EDATA, "'%s' mixes lists and single values", feature->name);
    return advise_on_parts(way->local, way->err);
}

/* Comes before the paths of a record are followed. */
static void start_walks(json_local *local, const json *step, token root)
{
    hr_json_index_reset(&local->index, root);
    local->has_many_paths = hr_features_count(&step->features) > HR_JSON_FEW;
    local->found = 0;
    local->joins_parts = step->join_parts;
    if (step->join_parts) hr_arena_reset(&local->joined);
}

/* HR_DROP for a blank line. */
static hr_status read_object(json_local *local, hr_bytes line, token *root, hr_error *err)
{
    hr_bytes solid = hr_trim(line);
    if (!solid.size) return HR_DROP;
    hr_status status = hr_json_read(&local->tape, line, root, err);
    if (!status && (*root)->kind != HR_JSON_OBJECT)
        status =
            hr_fail(err, HR_EDATA, "%s is not an object", hr_quote(solid.data, solid.size).text);
    if (status != HR_EDATA) return status;
    if (hr_starts_with(solid, "{", 1) && solid.size == 1)
        hr_error_append(err, "; JSON Lines has one whole object on each line: `jq -c .` converts");
    else if (solid.data[0] == '[')
        hr_error_append(err, "; if the file is one array of objects, give the format "
                             "text(json_array=true)");
    return status;
}

typedef hr_status visitor(void *step, hr_bytes path, token value, hr_error *err);

/* Shows `visit` each value below this one, with its path. */
static hr_status visit_values(void *step, hr_buf *path, token value, visitor *visit, hr_error *err)
{
    if (value->kind < HR_JSON_ARRAY)
        return visit(step, (hr_bytes){path->data + 1, path->size - 1}, value, err);
    hr_status status = HR_OK;
    size_t size = path->size;
    for (token item = value + 1; !status && item < after(value); item = after(item)) {
        if (value->kind == HR_JSON_OBJECT) {
            if (!hr_buf_append(path, ".", 1) ||
                !hr_buf_append(path, item->text.data, item->text.size))
                status = hr_no_memory(err);
            item++;
        }
        /* Longer ones are of no use as names, and would take quadratic memory. */
        if (!status && path->size <= 1024) status = visit_values(step, path, item, visit, err);
        path->size = size;
    }
    return status;
}

static hr_status meet_path(void *state, hr_bytes path, token value, hr_error *err)
{
    (void)value;
    hr_feature *ignored;
    return hr_features_meet(&((json *)state)->features, path, &ignored, err);
}

static void note_left_out(const json *step, hr_bytes path, const char *type)
{
    hr_quoted name = hr_quote(path.data, path.size);
    hr_note(step->notes,
            "json: %s has no value in the first records, so it is left out; name the fields to "
            "read, and give this one a type, as in %.*s:%s:ragged\"",
            name.text, (int)strlen(name.text) - 1, name.text, type);
}

/* HR_END once it has noted a value that no field takes. */
static hr_status note_unless_field(void *state, hr_bytes path, token value, hr_error *err)
{
    (void)err;
    static const char *const types[] = {NULL, "bool", "int64", "float32", "bytes"};
    const hr_features *features = &((const json *)state)->features;
    int64_t number = hr_string_table_find(&features->names, path);
    if (value->kind == HR_JSON_NULL ||
        (number >= 0 && hr_features_at(features, (size_t)number)->slot >= 0))
        return HR_OK;
    note_left_out(state, path, types[value->kind]);
    return HR_END;
}

/* A null stands for an object too, whose members are fields. */
static bool has_members(const hr_features *features, const char *name)
{
    size_t size = strlen(name);
    for (size_t i = 0; i < hr_features_count(features); i++) {
        const char *other = hr_features_at(features, i)->name;
        if (strncmp(other, name, size) == 0 && other[size] == '.') return true;
    }
    return false;
}

static void note_nulls(const json *step)
{
    for (size_t i = 0; i < hr_features_count(&step->features); i++) {
        const hr_feature *feature = hr_features_at(&step->features, i);
        if (feature->slot < 0 && !has_members(&step->features, feature->name))
            note_left_out(step, hr_text_bytes(feature->name), "bytes");
    }
}

static hr_status learn_feature(json *step, token root, hr_feature *feature, hr_error *err)
{
    static const hr_dtype types[] = {0, HR_BOOL, HR_INT64, HR_FLOAT32, HR_UINT8, 0, HR_UINT8};
    walk way = {.local = &step->learning, .err = err};
    hr_status status = gather(&way, root, feature);
    if (status) return status;
    const token *values = HR_BUF_ITEMS(way.local->values, token);
    for (size_t i = 0; i < HR_BUF_COUNT(way.local->values, token); i++) {
        hr_dtype dtype = values[i] ? types[values[i]->kind] : 0;
        if (!dtype) continue;
        feature->seen.has_text |= values[i]->kind == HR_JSON_STRING;
        /* Among numbers, a string such as "n/a" is the odd one, wherever it stands. */
        if (!feature->seen.dtype || feature->seen.dtype == HR_UINT8 ||
            (feature->seen.dtype == HR_INT64 && dtype == HR_FLOAT32))
            feature->seen.dtype = dtype;
        /* Here it counts lists. The first value decides, and others must be like it. */
        if (feature->seen.count < 0) feature->seen.count = way.lists;
    }
    feature->seen.present |= way.lists > 0;
    return HR_OK;
}

static hr_status learn(void *state, hr_bytes record, hr_binder *binder, hr_error *err)
{
    (void)binder;
    json *step = state;
    token root;
    hr_status status = read_object(&step->learning, record, &root, err);
    if (status) return status;
    hr_json_table table = hr_json_judge_table(root);
    if (!step->learnt++ || table < step->table) step->table = table;
    status = visit_values(step, &step->learning.path, root, meet_path, err);
    start_walks(&step->learning, step, root);
    for (size_t i = 0; !status && i < hr_features_count(&step->features); i++)
        status = learn_feature(step, root, hr_features_at(&step->features, i), err);
    return status;
}

static bool has_tables(const json *step)
{
    return step->table == HR_JSON_TABLE || (step->table && step->learnt == 1);
}

/* A type, a path or a row's number shows that the user knows what a record holds. */
static bool states_each_field(hr_strings asked)
{
    for (size_t i = 0; i < asked.count; i++) {
        const char *name = asked.items[i];
        if (!strpbrk(name, ":.") && name[strspn(name, "0123456789")]) return false;
    }
    return asked.count > 0;
}

static hr_status mark_texts(const json *step, hr_binder *binder, hr_error *err)
{
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < hr_features_count(&step->features); i++) {
        const hr_feature *feature = hr_features_at(&step->features, i);
        if (feature->is_text && feature->slot >= 0)
            status = hr_bind_set_text(binder, feature->slot, true, err);
    }
    return status;
}

/* A later step that needs text can then say why this field is none. */
static hr_status mark_mixed(const json *step, hr_binder *binder, hr_error *err)
{
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < hr_features_count(&step->features); i++) {
        const hr_feature *feature = hr_features_at(&step->features, i);
        if (!feature->seen.has_text || feature->is_text || feature->dtype != feature->seen.dtype)
            continue;
        const char *cause = hr_arena_printf(
            hr_bind_arena(binder),
            "'%s' is a string in some of the first records and a %s in others; json(\"%s:bytes\") "
            "reads all as text",
            feature->name, feature->dtype == HR_BOOL ? "boolean" : "number", feature->name);
        hr_attribute attribute = {.name = HR_NOT_TEXT, .text = cause};
        status = cause ? hr_bind_set_attribute(binder, feature->slot, attribute, err)
                       : hr_no_memory(err);
    }
    return status;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    json *step = state;
    hr_status status = hr_bind_table_text(binder, &step->input, err);
    if (!status) status = hr_features_learn(&step->features, binder, step->input, learn, step, err);
    if (status) return status;
    for (size_t i = 0; i < hr_features_count(&step->features); i++) {
        hr_feature *feature = hr_features_at(&step->features, i);
        feature->has_steps = feature->seen.count == 2;
        if (!feature->count) feature->count = feature->seen.count > 0 ? HR_VARIES : HR_COUNT_SCALAR;
    }
    step->notes = hr_bind_settings(binder)->notes;
    step->cpu = hr_bind_settings(binder)->cpu;
    status = hr_features_bind(&step->features, binder, err);
    if (status && has_tables(step)) hr_error_append(err, "; " HR_JSON_TABLE_CAUSE);
    if (status) return status;
    if (has_tables(step) && !states_each_field(step->features.asked))
        hr_note(step->notes, "json: " HR_JSON_TABLE_CAUSE ", or if it is one sample, name each "
                             "field with its type, as in NAME:bytes");
    note_nulls(step);
    status = mark_texts(step, binder, err);
    return status ? status : mark_mixed(step, binder, err);
}

static hr_status no_element(const hr_feature *feature, hr_error *err)
{
    return hr_fail(err, HR_EDATA,
                   "'%s' is null or missing in an element of a list; give default=", feature->name);
}

static hr_status read_number(const hr_feature *feature, token value, void *output, hr_error *err)
{
    static const char constants[3][HR_PAD + 4] = {"0", "1", "nan"};
    hr_bytes text;
    if (value)
        text = value->kind == HR_JSON_BOOL ? hr_text_bytes(constants[*value->text.data == 't'])
                                           : hr_trim(value->text);
    else if (feature->fallback || hr_dtype_is_float(feature->dtype))
        text = hr_text_bytes(feature->fallback ? feature->fallback : constants[2]);
    else
        return no_element(feature, err);
    hr_number_result result = hr_read_number(text, '.', feature->dtype, output);
    if (!result) return HR_OK;
    hr_number_fail(result, text, feature->dtype, err);
    hr_error_prefix(err, "'%s'", feature->name);
    /* The first records had fractions, unless the type was stated. */
    const char *exact = feature->seen.dtype == HR_FLOAT32 ? "float64" : "int64";
    hr_error_append(err, "; \"%s:%s\" reads it", feature->name,
                    result == HR_NUMBER_NOT_WHOLE ? "float32"
                    : result == HR_NUMBER_ROUNDED ? exact
                                                  : "bytes");
    return HR_EDATA;
}

static hr_status write_texts(const hr_feature *feature, const token *values, size_t count,
                             hr_sample *sample, hr_error *err)
{
    int level = sample->fields[feature->slot].lod_levels - 2;
    int64_t size = 0, *ends = level < 0 ? NULL : hr_feature_offsets(feature, sample, level, count);
    if (level >= 0 && !ends) return hr_no_memory(err);
    hr_bytes fallback = hr_text_bytes(feature->fallback ? feature->fallback : "");
    for (size_t i = 0; i < count; i++) {
        if (!values[i] && !feature->fallback) return no_element(feature, err);
        size += (int64_t)(values[i] ? values[i]->text : fallback).size;
        if (ends) ends[i + 1] = size;
    }
    uint8_t *output = hr_sample_output(sample, feature->slot, (int64_t[HR_MAX_RANK]){size});
    if (!output) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        hr_bytes text = values[i] ? values[i]->text : fallback;
        output = mempcpy(output, text.data, text.size);
    }
    return HR_OK;
}

/* Checks or records where the inner lists end. */
static hr_status take_steps(const hr_feature *feature, const hr_buf *list, hr_sample *sample,
                            hr_error *err)
{
    const int64_t *ends = HR_BUF_ITEMS(*list, int64_t);
    size_t steps = HR_BUF_COUNT(*list, int64_t);
    if (feature->count == HR_VARIES) {
        int64_t *offsets = hr_feature_offsets(feature, sample, 0, steps);
        if (offsets && steps) memcpy(offsets + 1, ends, list->size);
        return offsets ? HR_OK : hr_no_memory(err);
    }
    for (size_t i = 0; i < steps; i++) {
        int64_t count = ends[i] - (i ? ends[i - 1] : 0);
        if (!hr_feature_allows(feature, count)) return hr_feature_miscount(feature, count, err);
    }
    return HR_OK;
}

static hr_status read_feature(const hr_feature *feature, token root, json_local *local,
                              hr_sample *sample, hr_error *err)
{
    walk way = {.local = local, .err = err};
    hr_status status = gather(&way, root, feature);
    if (status) return status;
    const token *values = HR_BUF_ITEMS(local->values, token);
    size_t count = HR_BUF_COUNT(local->values, token);
    if (!count && way.lists < 2) return hr_feature_set_missing(feature, sample, err);
    if (feature->has_steps != (way.lists == 2)) {
        hr_error_set(err, HR_EDATA, "'%s' is %s list of lists, unlike in the first records",
                     feature->name, feature->has_steps ? "not a" : "a");
        return advise_on_parts(local, err);
    }
    int64_t shape[HR_MAX_RANK] = {(int64_t)count, feature->count};
    if (feature->has_steps) {
        status = take_steps(feature, &local->ends, sample, err);
        if (status) return status;
        if (feature->count > 0) shape[0] /= feature->count;
    } else if (!hr_feature_allows(feature, shape[0])) {
        return hr_feature_miscount(feature, shape[0], err);
    }
    if (feature->is_text) return write_texts(feature, values, count, sample, err);
    uint8_t *output = hr_sample_output(sample, feature->slot, shape);
    if (!output) return hr_no_memory(err);
    for (size_t i = 0; !status && i < count; i++, output += hr_item_size(feature->dtype))
        status = read_number(feature, values[i], output, err);
    return status;
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    const json *step = state;
    json_local *own = local;
    own->tape.cpu = step->cpu;
    token root;
    hr_status status = read_object(own, hr_sample_bytes(sample, step->input), &root, err);
    if (status) return status;
    start_walks(own, step, root);
    for (size_t i = 0; !status && i < hr_features_count(&step->features); i++) {
        const hr_feature *feature = hr_features_at(&step->features, i);
        if (feature->slot >= 0) status = read_feature(feature, root, own, sample, err);
    }
    if (status || step->features.asked.count || own->found >= own->tape.values || own->has_noted)
        return status;
    status = visit_values((void *)step, &own->path, root, note_unless_field, err);
    own->has_noted = status == HR_END;
    return own->has_noted ? HR_OK : status;
}

static void visit_buffers(void *local, void (*visit)(hr_buf *buffer))
{
    json_local *own = local;
    visit(&own->tape.tokens);
    visit(&own->tape.strings);
    visit(&own->index.starts);
    visit(&own->index.tables);
    visit(&own->values);
    visit(&own->ends);
}

static void free_local(const void *state, void *local)
{
    (void)state;
    json_local *own = local;
    hr_json_tape_free(&own->tape);
    hr_json_index_free(&own->index);
    hr_buf_free(&own->values);
    hr_buf_free(&own->ends);
    hr_buf_free(&own->path);
    hr_arena_free(&own->joined);
}

static void free_state(void *state)
{
    json *step = state;
    hr_features_free(&step->features);
    free_local(step, &step->learning);
}

static const hr_option options[] = {
    HR_FEATURE_OPTIONS(json, "Paths such as a.b or a.0.b, as PATH[:TYPE][:COUNT|:ragged] (all)"),
    {.name = "join_parts",
     .help = "Reads a list of objects that all have a `text`, as in chats, as one string",
     .type = HR_OPT_BOOL,
     .offset = offsetof(json, join_parts),
     .def = "false"},
    {0},
};

const hr_parser hr_parser_json = {
    .name = "json",
    .help = "Reads a line of JSON, or an element of a JSON array, into a field per path",
    .options = options,
    .state_size = sizeof(json),
    .local_size = sizeof(json_local),
    .takes_lines = true,
    .drops_blanks = true,
    .takes_elements = true,
    .bind = bind,
    .parse = parse,
    .free_local = free_local,
    .visit_buffers = visit_buffers,
    .free_state = free_state,
};
