/* TensorFlow's Example and SequenceExample. */
#include "parsers/structured/feature.h"
#include "parsers/structured/protobuf.h"

enum { FIRST = HR_PB_TAG(1, HR_PB_BYTES), SECOND = HR_PB_TAG(2, HR_PB_BYTES) };
enum { FEW = 8 }; /* names that are quicker to compare than to hash */

typedef struct tf_example {
    hr_features features;
    int input;
} tf_example;

/* The values of one or several Feature messages. They are counted, and copied if there is room. */
typedef struct values {
    hr_dtype dtype; /* 0 until a list is met */
    int64_t count;
    size_t bytes;
    hr_bytes last; /* the last string, or run of numbers */
    uint8_t *output;
    int64_t *ends; /* of the strings */
} values;

static hr_status damaged(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the record is not a valid tf.Example");
}

static const char *kind_name(hr_dtype dtype)
{
    return dtype == HR_UINT8 ? "bytes" : hr_dtype_name(dtype);
}

HR_INLINE bool add_integers(values *list, hr_bytes run)
{
    if (!list->output) {
        for (size_t i = 0; i < run.size; i++) list->count += run.data[i] < 0x80;
        return !run.size || run.data[run.size - 1] < 0x80;
    }
    uint64_t *output = (uint64_t *)(void *)list->output + list->count, *next = output;
    for (const uint8_t *at = run.data, *end = at + run.size; at < end; next++)
        if (!hr_pb_varint(&at, end, next)) return false;
    list->count += next - output;
    return true;
}

HR_INLINE bool add_run(values *list, hr_pb_field run)
{
    int unpacked = list->dtype == HR_INT64     ? HR_PB_TAG(1, HR_PB_VARINT)
                   : list->dtype == HR_FLOAT32 ? HR_PB_TAG(1, HR_PB_FIXED32)
                                               : FIRST;
    if (run.tag != FIRST && run.tag != (uint64_t)unpacked) return false;
    if (list->dtype == HR_INT64) return add_integers(list, run.value);
    if (list->output) memcpy(list->output + list->bytes, run.value.data, run.value.size);
    list->last = run.value;
    list->bytes += run.value.size;
    list->count += list->dtype == HR_FLOAT32 ? (int64_t)run.value.size / 4 : 1;
    if (list->ends) list->ends[list->count] = (int64_t)list->bytes;
    return list->dtype != HR_FLOAT32 || run.value.size % 4 == 0;
}

/* `*has_list` is false for a Feature that holds none, which is how some mark a missing value. */
HR_INLINE hr_status add_feature(values *list, const char *name, hr_bytes message, bool *has_list,
                                hr_error *err)
{
    static const hr_dtype kinds[] = {0, HR_UINT8, HR_FLOAT32, HR_INT64};
    *has_list = message.size > 0;
    for (hr_pb_field kind, run; hr_pb_next(&message, &kind);) {
        if ((kind.tag & 7) != HR_PB_BYTES || kind.tag >> 3 >= HR_COUNT(kinds)) return damaged(err);
        hr_dtype dtype = kinds[kind.tag >> 3];
        if (list->dtype && list->dtype != dtype)
            return hr_fail(err, HR_EDATA, "'%s' holds %s, not %s", name, kind_name(dtype),
                           kind_name(list->dtype));
        list->dtype = dtype;
        while (hr_pb_next(&kind.value, &run))
            if (!add_run(list, run)) return damaged(err);
        if (kind.value.size) return damaged(err);
    }
    return message.size ? damaged(err) : HR_OK;
}

/* A FeatureList. `ends`, if not NULL, gets the count after each step. */
static hr_status add_steps(values *list, const hr_feature *feature, hr_bytes message,
                           int64_t *steps, int64_t *ends, hr_error *err)
{
    *steps = 0;
    for (hr_pb_field step; hr_pb_next(&message, &step);) {
        if (step.tag != FIRST) return damaged(err);
        int64_t before = list->count;
        bool has_list;
        hr_status status = add_feature(list, feature->name, step.value, &has_list, err);
        if (status) return status;
        if (feature->count && !hr_feature_allows(feature, list->count - before))
            return hr_feature_miscount(feature, list->count - before, err);
        ++*steps;
        if (ends) ends[*steps] = list->count;
    }
    return message.size ? damaged(err) : HR_OK;
}

typedef hr_status entry_visitor(void *context, hr_bytes name, hr_bytes message, bool has_steps,
                                hr_error *err);

HR_INLINE hr_status visit_entries(hr_bytes record, entry_visitor *visit, void *context,
                                  hr_error *err)
{
    for (hr_pb_field map, entry, part; hr_pb_next(&record, &map);) {
        if (map.tag != FIRST && map.tag != SECOND) return damaged(err);
        while (hr_pb_next(&map.value, &entry)) {
            hr_bytes name = {entry.value.data, 0}, message = name;
            while (hr_pb_next(&entry.value, &part)) {
                if (part.tag != FIRST && part.tag != SECOND) return damaged(err);
                if (part.tag == FIRST) name = part.value;
                if (part.tag == SECOND) message = part.value;
            }
            if (entry.tag != FIRST || entry.value.size) return damaged(err);
            hr_status status = visit(context, name, message, map.tag == SECOND, err);
            if (status) return status;
        }
        if (map.value.size) return damaged(err);
    }
    return record.size ? damaged(err) : HR_OK;
}

static hr_status learn_entry(void *context, hr_bytes name, hr_bytes message, bool has_steps,
                             hr_error *err)
{
    hr_feature *feature;
    hr_status status = hr_features_meet(context, name, &feature, err);
    if (status || !feature) return status;
    if (!feature->seen.dtype) feature->has_steps = has_steps;
    values list = {.dtype = feature->seen.dtype};
    int64_t steps;
    bool has_list = false;
    const hr_feature any_count = {.name = feature->name};
    status = has_steps ? add_steps(&list, &any_count, message, &steps, NULL, err)
                       : add_feature(&list, feature->name, message, &has_list, err);
    if (status) return status;
    feature->seen.dtype = list.dtype;
    if (has_list && feature->seen.count < 0) feature->seen.count = list.count;
    if (has_list && feature->seen.count != list.count) feature->seen.counts_differ = true;
    return HR_OK;
}

static hr_status learn(void *state, hr_bytes record, hr_binder *binder, hr_error *err)
{
    (void)binder;
    return visit_entries(record, learn_entry, &((tf_example *)state)->features, err);
}

static int64_t count_to_expect(const hr_feature *feature)
{
    int64_t count = feature->seen.count;
    if (feature->has_steps || feature->seen.counts_differ || count == 0) return HR_VARIES;
    if (count <= 1) return HR_COUNT_SCALAR;
    return feature->seen.dtype == HR_UINT8 ? HR_VARIES : count;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    tf_example *step = state;
    hr_features *features = &step->features;
    hr_status status = hr_bind_input(binder, hr_field_is_bytes, "bytes", &step->input, err);
    if (!status) status = hr_features_learn(features, binder, step->input, learn, step, err);
    if (status) return status;
    for (size_t i = 0; i < hr_features_count(features); i++) {
        hr_feature *feature = hr_features_at(features, i);
        hr_dtype dtype = feature->dtype;
        if (dtype && !feature->is_text && dtype != HR_INT64 && dtype != HR_FLOAT32)
            return hr_fail(err, HR_EINVAL,
                           "'%s': a feature is int64, float32 or bytes; use cast for %s",
                           feature->name, hr_dtype_name(dtype));
        if (!feature->count)
            feature->count = features->asked.count ? count_to_expect(feature) : HR_VARIES;
    }
    return hr_features_bind(features, binder, err);
}

/* Where each feature lies in one record; `data` is NULL if it does not. */
typedef struct search {
    const hr_features *features;
    hr_bytes *messages;
} search;

HR_INLINE const hr_feature *find_feature(const hr_features *features, hr_bytes name, size_t *index)
{
    size_t count = hr_features_count(features);
    *index = count > FEW ? (size_t)hr_string_table_find(&features->names, name) : 0;
    while (count <= FEW && *index < count && !hr_bytes_equal(features->names.strings[*index], name))
        ++*index;
    return *index < count ? hr_features_at(features, *index) : NULL;
}

HR_INLINE hr_status note_entry(void *context, hr_bytes name, hr_bytes message, bool has_steps,
                               hr_error *err)
{
    search *found = context;
    size_t index;
    const hr_feature *feature = find_feature(found->features, name, &index);
    if (!feature || feature->slot < 0) {
        if (found->features->asked.count || !message.size) return HR_OK;
        return hr_fail(err, HR_EDATA,
                       "the first records had no values of %s; list the features that you need",
                       hr_quote(name.data, name.size).text);
    }
    if (feature->has_steps != has_steps)
        return hr_fail(err, HR_EDATA, "'%s' is %s feature list, unlike in the first records",
                       feature->name, has_steps ? "a" : "not a");
    found->messages[index] = message;
    return HR_OK;
}

/* Makes room for what `list` has counted, and rewinds it. `level` is that of its strings. */
HR_INLINE bool make_room(values *list, const hr_feature *feature, int level, int64_t length,
                         hr_sample *sample)
{
    if (feature->is_text) {
        length = (int64_t)list->bytes;
        list->ends = hr_feature_offsets(feature, sample, level, (size_t)list->count);
        if (!list->ends) return false;
    }
    int64_t shape[HR_MAX_RANK] = {length, feature->count};
    list->output = hr_sample_output(sample, feature->slot, shape);
    list->count = 0;
    list->bytes = 0;
    return list->output != NULL;
}

static hr_status read_steps(const hr_feature *feature, hr_bytes message, hr_sample *sample,
                            hr_error *err)
{
    values list = {.dtype = feature->dtype};
    int64_t steps, *ends = NULL;
    hr_status status = add_steps(&list, feature, message, &steps, NULL, err);
    if (status) return status;
    bool ragged = feature->count == HR_VARIES;
    if (ragged) ends = hr_feature_offsets(feature, sample, 0, (size_t)steps);
    if (ragged && !ends) return hr_no_memory(err);
    if (!make_room(&list, feature, ragged, ragged ? list.count : steps, sample))
        return hr_no_memory(err);
    return add_steps(&list, feature, message, &steps, ends, err);
}

HR_INLINE hr_status read_feature(const hr_feature *feature, hr_bytes message, hr_sample *sample,
                                 hr_error *err)
{
    values list = {.dtype = feature->dtype};
    bool has_list;
    hr_status status = add_feature(&list, feature->name, message, &has_list, err);
    if (status) return status;
    if (!list.count) return hr_feature_set_missing(feature, sample, err);
    if (!hr_feature_allows(feature, list.count))
        return hr_feature_miscount(feature, list.count, err);
    if (feature->is_text && feature->count != HR_VARIES) {
        hr_sample_view_bytes(sample, feature->slot, list.last.data, list.last.size);
        return HR_OK;
    }
    if (feature->dtype == HR_FLOAT32 && list.last.size == list.bytes) {
        hr_sample_view(sample, feature->slot, list.last.data, (int64_t[HR_MAX_RANK]){list.count});
        return HR_OK;
    }
    if (!make_room(&list, feature, 0, list.count, sample)) return hr_no_memory(err);
    return add_feature(&list, feature->name, message, &has_list, err);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const tf_example *step = state;
    size_t count = hr_features_count(&step->features);
    hr_bytes few[FEW] = {{0}};
    search found = {&step->features, few};
    if (count > FEW) found.messages = hr_arena_calloc(&sample->scratch, count, sizeof *few);
    if (!found.messages) return hr_no_memory(err);
    hr_status status = visit_entries(hr_sample_bytes(sample, step->input), note_entry, &found, err);
    for (size_t i = 0; !status && i < count; i++) {
        const hr_feature *feature = hr_features_at(&step->features, i);
        if (feature->slot < 0) continue;
        status = feature->has_steps ? read_steps(feature, found.messages[i], sample, err)
                                    : read_feature(feature, found.messages[i], sample, err);
    }
    return status;
}

static void free_state(void *state)
{
    hr_features_free(&((tf_example *)state)->features);
}

static const hr_option options[] = {
    HR_FEATURE_OPTIONS(tf_example, "Features, as NAME[:TYPE][:COUNT|:ragged] (all, ragged)"),
    {0},
};

const hr_parser hr_parser_tf_example = {
    .name = "tf_example",
    .help = "Decodes a tf.Example or SequenceExample into a field per feature",
    .options = options,
    .state_size = sizeof(tf_example),
    .bind = bind,
    .parse = parse,
    .free_state = free_state,
};
