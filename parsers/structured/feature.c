#include "parsers/structured/feature.h"

#include "core/base/number.h"
#include "core/base/suggest.h"
#include "core/options/globs.h"
#include "core/step/missing.h"
#include "parsers/text/numbers.h"

/* Records with more names than this are likely to use them as keys, not as fields. */
enum { MOST_FOUND = 2000 };

static bool take_type(char *name, hr_feature *feature)
{
    char *colon = strrchr(name, ':');
    if (!colon) return false;
    feature->is_text = strcmp(colon + 1, "bytes") == 0;
    feature->dtype = feature->is_text                  ? HR_UINT8
                     : strcmp(colon + 1, "float") == 0 ? HR_FLOAT32
                                                       : hr_dtype_from_name(colon + 1);
    if (feature->dtype) *colon = '\0';
    return feature->dtype != 0;
}

/* A colon that no type or count follows is part of the name. */
hr_status hr_feature_parse(const char *text, hr_arena *arena, hr_feature *feature, hr_error *err)
{
    char *name = hr_arena_strdup(arena, text), *colon = name ? strrchr(name, ':') : NULL;
    if (!name) return hr_no_memory(err);
    *feature = (hr_feature){.name = name, .seen.count = -1};
    int64_t count;
    if (colon && strcmp(colon + 1, "ragged") == 0) {
        feature->count = HR_VARIES;
        *colon = '\0';
    } else if (colon && hr_parse_int64(colon + 1, strlen(colon + 1), &count)) {
        *colon = '\0';
        if (!take_type(name, feature))
            *colon = ':';
        else if (count < 1 || count > INT32_MAX || feature->is_text)
            return hr_fail(err, HR_EINVAL, "'%s': a count is for numbers, and is positive", text);
        else
            feature->count = count;
    }
    if (!feature->dtype) take_type(name, feature);
    return hr_check_number_type(feature->dtype, err);
}

static hr_status convert_default(hr_feature *feature, hr_arena *arena, hr_error *err)
{
    size_t size = strlen(feature->fallback);
    char *padded = hr_arena_alloc(arena, size + 1);
    if (!padded) return hr_no_memory(err);
    feature->fallback = memcpy(padded, feature->fallback, size + 1);
    if (feature->is_text || feature->count == HR_VARIES) return HR_OK;
    hr_bytes text = hr_text_bytes(padded);
    if (feature->dtype == HR_BOOL && hr_choice_index("false|true", padded) >= 0) {
        feature->fallback_number = *padded == 't';
        return HR_OK;
    }
    hr_number_result result = hr_read_number(text, '.', feature->dtype, &feature->fallback_number);
    if (!result) return HR_OK;
    hr_error why;
    hr_number_fail(result, text, feature->dtype, &why);
    return hr_fail(err, HR_EINVAL, "the default of '%s': %s", feature->name, why.message);
}

hr_status hr_feature_bind(hr_feature *feature, hr_binder *binder, hr_error *err)
{
    hr_status status = feature->fallback ? convert_default(feature, hr_bind_arena(binder), err) : 0;
    if (status) return status;
    hr_field field = {.name = feature->name, .dtype = feature->dtype};
    field.lod_levels = feature->has_steps + (feature->count == HR_VARIES) + feature->is_text;
    if (field.lod_levels) field.shape[field.rank++] = HR_VARIES;
    if (feature->count > 0) field.shape[field.rank++] = feature->count;
    return hr_bind_output(binder, &field, &feature->slot, err);
}

hr_status hr_feature_miscount(const hr_feature *feature, int64_t count, hr_error *err)
{
    return hr_fail(err, HR_EDATA, "'%s' has %lld values, not %lld; \"%s:ragged\" takes any number",
                   feature->name, (long long)count, (long long)HR_MAX(feature->count, 1),
                   feature->name);
}

int64_t *hr_feature_offsets(const hr_feature *feature, hr_sample *sample, int level, size_t count)
{
    int64_t *offsets = hr_sample_scratch(sample, (count + 1) * sizeof *offsets);
    if (offsets) offsets[0] = 0;
    sample->values[feature->slot].inner[level] = (hr_offsets){offsets, count + 1};
    return offsets;
}

hr_status hr_feature_set_missing(const hr_feature *feature, hr_sample *sample, hr_error *err)
{
    const hr_field *field = &sample->fields[feature->slot];
    if (feature->count == HR_VARIES || feature->has_steps) {
        for (int level = 0; level + 1 < field->lod_levels; level++)
            if (!hr_feature_offsets(feature, sample, level, 0)) return hr_no_memory(err);
        int64_t shape[HR_MAX_RANK] = {0, feature->count};
        return hr_sample_output(sample, feature->slot, shape) ? HR_OK : hr_no_memory(err);
    }
    if (!feature->fallback && hr_sample_set_missing(sample, feature->slot)) return HR_OK;
    if (!feature->fallback && hr_field_is_bytes(field))
        return hr_fail(err, HR_EDATA,
                       "'%s' is missing; give default=, or make fill_missing(text=\"\", in=\"%s\") "
                       "the next step",
                       feature->name, feature->name);
    if (!feature->fallback)
        return hr_fail(err, HR_EDATA, "'%s' is missing; give default=, or ask for \"%s:ragged\"%s",
                       feature->name, feature->name, feature->count > 0 ? "" : HR_FILL_ADVICE);
    if (feature->is_text) {
        hr_sample_view_bytes(sample, feature->slot, feature->fallback, strlen(feature->fallback));
        return HR_OK;
    }
    uint8_t *output = hr_sample_output(sample, feature->slot, NULL);
    if (!output) return hr_no_memory(err);
    size_t item_size = hr_item_size(feature->dtype);
    for (size_t at = 0; at < sample->values[feature->slot].size; at += item_size)
        memcpy(output + at, &feature->fallback_number, item_size);
    return HR_OK;
}

static hr_status add_asked(hr_features *features, hr_error *err)
{
    hr_arena *arena = features->arena;
    size_t count = features->asked.count;
    if (features->defaults.count > 1 && features->defaults.count != count)
        return hr_fail(err, HR_EINVAL, "there are %zu defaults for %zu names",
                       features->defaults.count, count);
    for (size_t i = 0; i < count; i++) {
        hr_feature feature;
        hr_status status = hr_feature_parse(features->asked.items[i], arena, &feature, err);
        if (status) return status;
        if (hr_string_table_find(&features->names, hr_text_bytes(feature.name)) >= 0)
            return hr_fail(err, HR_EINVAL, "'%s' is named twice", feature.name);
        if (!hr_string_table_append(&features->names, arena, hr_text_bytes(feature.name)) ||
            !hr_buf_append(&features->items, &feature, sizeof feature))
            return hr_no_memory(err);
    }
    return HR_OK;
}

/* What the options would be, had the globs been written out. */
typedef struct expansion {
    hr_strings others; /* the names that the first records have, and that were not asked for */
    bool *matches, *taken;
    const char **asked, **defaults;
    size_t count;
    bool has_globs;
} expansion;

static void add_name(expansion *into, const hr_features *features, size_t index, const char *text)
{
    if (features->defaults.count > 1) into->defaults[into->count] = features->defaults.items[index];
    into->asked[into->count++] = text;
}

/* A name that matches nothing stays, since it may be that of a rare feature. */
static hr_status expand(expansion *into, const hr_features *features, size_t index, hr_error *err)
{
    const hr_feature *feature = hr_features_at(features, index);
    const char *text = features->asked.items[index];
    bool is_glob = hr_may_be_glob(feature->name) && !feature->seen.present && !feature->seen.dtype;
    hr_status status =
        is_glob ? hr_glob_match(feature->name, into->others, "name", into->matches, err) : HR_OK;
    if (!is_glob || (status == HR_EINVAL && feature->dtype)) {
        add_name(into, features, index, text);
        return HR_OK;
    }
    into->has_globs = true;
    for (size_t i = 0; !status && i < into->others.count; i++) {
        if (!into->matches[i] || into->taken[i]) continue;
        into->taken[i] = true;
        const char *typed = hr_arena_printf(features->arena, "%s%s", into->others.items[i],
                                            text + strlen(feature->name));
        if (!typed) return hr_no_memory(err);
        add_name(into, features, index, typed);
    }
    return status;
}

/* If there are globs, it starts afresh with the names that they match. */
static hr_status expand_globs(hr_features *features, bool *has_globs, hr_error *err)
{
    hr_arena *arena = features->arena;
    size_t first = hr_features_count(features), all = features->names.count;
    const char **others = hr_arena_calloc(arena, all - first, sizeof *others);
    expansion into = {.others = {others, all - first},
                      .matches = hr_arena_calloc(arena, all - first, sizeof(bool)),
                      .taken = hr_arena_calloc(arena, all - first, sizeof(bool)),
                      .asked = hr_arena_calloc(arena, all, sizeof(char *)),
                      .defaults = hr_arena_calloc(arena, all, sizeof(char *))};
    if (!others || !into.matches || !into.taken || !into.asked || !into.defaults)
        return hr_no_memory(err);
    for (size_t i = first; i < all; i++)
        others[i - first] = hr_string_table_text(&features->names, i);
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < first; i++) status = expand(&into, features, i, err);
    *has_globs = into.has_globs;
    if (status || !into.has_globs) return status;
    if (into.count > first + MOST_FOUND)
        return hr_fail(err, HR_EINVAL, "the globs match over %d names; list those you need",
                       MOST_FOUND);
    features->asked = (hr_strings){into.asked, into.count};
    if (features->defaults.count > 1) features->defaults = (hr_strings){into.defaults, into.count};
    features->names = (hr_string_table){0};
    features->items.size = 0;
    return add_asked(features, err);
}

static bool may_have_globs(hr_strings names)
{
    for (size_t i = 0; i < names.count; i++)
        if (hr_may_be_glob(names.items[i])) return true;
    return false;
}

hr_status hr_features_learn(hr_features *features, hr_binder *binder, int slot, hr_learner *learn,
                            void *state, hr_error *err)
{
    features->arena = hr_bind_arena(binder);
    hr_status status = add_asked(features, err);
    if (!status) status = hr_learn(binder, slot, HR_LEARN_FROM_MANY, learn, state, err);
    bool has_globs = false;
    if (!status && may_have_globs(features->asked))
        status = expand_globs(features, &has_globs, err);
    if (status || !has_globs) return status;
    return hr_learn(binder, slot, HR_LEARN_FROM_MANY, learn, state, err);
}

hr_status hr_features_meet(hr_features *features, hr_bytes name, hr_feature **feature,
                           hr_error *err)
{
    *feature = NULL;
    int64_t number = hr_string_table_intern(&features->names, features->arena, name);
    if (number < 0) return hr_no_memory(err);
    if (!features->asked.count && (size_t)number == hr_features_count(features)) {
        hr_feature found = {.name = hr_string_table_text(&features->names, number),
                            .seen.count = -1};
        if (number == MOST_FOUND)
            return hr_fail(err, HR_EINVAL, "the records have over %d names; list those you need",
                           MOST_FOUND);
        if (!hr_buf_append(&features->items, &found, sizeof found)) return hr_no_memory(err);
    }
    if ((size_t)number >= hr_features_count(features)) return HR_OK;
    *feature = hr_features_at(features, (size_t)number);
    (*feature)->seen.present = true;
    return HR_OK;
}

/* Among the names that the first records have, and that were not asked for. */
static hr_suggestion find_nearest(const hr_features *features, const hr_feature *feature)
{
    hr_suggestion nearest = {.given = feature->name};
    size_t first = hr_features_count(features);
    for (size_t i = first; i < HR_MIN(features->names.count, first + MOST_FOUND); i++)
        hr_suggest(&nearest, hr_string_table_text(&features->names, i));
    return nearest;
}

/* With a type, a misspelt name would be read as missing in every record. */
static void note_near_miss(const hr_features *features, const hr_feature *feature, hr_notes *notes)
{
    if (feature->seen.present || feature->seen.dtype) return;
    hr_suggestion nearest = find_nearest(features, feature);
    if (!nearest.best || !hr_suggestion_is_near(&nearest)) return;
    hr_note(notes, "the first records lack '%s'; did you mean %s?", feature->name,
            hr_quote(nearest.best, strlen(nearest.best)).text);
}

static hr_status refuse_unknown(const hr_features *features, const hr_feature *feature,
                                hr_error *err)
{
    if (feature->seen.present)
        return hr_fail(err, HR_EINVAL,
                       "'%s' is empty in the first records; give its type, as in "
                       "\"%s:float32:ragged\" or, for text, \"%s:bytes\"",
                       feature->name, feature->name, feature->name);
    hr_error_set(
        err, HR_EINVAL,
        "the first records lack '%s' (if it is rare, give its type, as in \"%s:float32:ragged\")",
        feature->name, feature->name);
    size_t first = hr_features_count(features);
    for (size_t i = first; i < HR_MIN(features->names.count, first + 12); i++)
        hr_error_append(err, "%s%s", i == first ? "; they have: " : ", ",
                        hr_string_table_text(&features->names, i));
    hr_suggestion nearest = find_nearest(features, feature);
    hr_error_suggest(err, &nearest);
    return HR_EINVAL;
}

static void take_default(const hr_features *features, size_t index)
{
    hr_strings defaults = features->defaults;
    if (!defaults.count) return;
    hr_feature *feature = hr_features_at(features, index);
    const char *text = defaults.items[defaults.count > 1 ? index : 0];
    /* One default for several is a number, and leaves text empty. */
    bool shared = defaults.count < hr_features_count(features);
    if (strcmp(text, "none") != 0) feature->fallback = feature->is_text && shared ? "" : text;
}

hr_status hr_features_bind(hr_features *features, hr_binder *binder, hr_error *err)
{
    bool any = false;
    for (size_t i = 0; i < hr_features_count(features); i++) {
        hr_feature *feature = hr_features_at(features, i);
        feature->slot = -1;
        if (!feature->dtype) {
            feature->dtype = feature->seen.dtype;
            feature->is_text = feature->dtype == HR_UINT8;
        }
        if (!feature->dtype && features->asked.count) return refuse_unknown(features, feature, err);
        if (!feature->dtype) continue;
        note_near_miss(features, feature, hr_bind_settings(binder)->notes);
        take_default(features, i);
        hr_status status = hr_feature_bind(feature, binder, err);
        if (status) return status;
        any = true;
    }
    return any ? HR_OK : hr_fail(err, HR_EDATA, "the first records hold no values");
}

void hr_features_free(hr_features *features)
{
    hr_buf_free(&features->items);
}
