#include "pipeline/mix/fields.h"

#include "core/step/attributes.h"
#include "core/step/columns.h"
#include "core/step/followers.h"
#include "core/step/text.h"
#include "io/manifest/file_field.h"

static const hr_column_type *type_at(const hr_mixed_input *source, int column)
{
    return &source->chain.layout.types[column];
}

static const char *name_at(const hr_mixed_input *source, int column)
{
    return type_at(source, column)->field.name;
}

/* ---- Names ---- */

static bool all_have(const hr_mixed_input *sources, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (hr_mixed_input_find(&sources[i], name) < 0) return false;
    return true;
}

/* The column of the first field that the other lacks, or -1. */
static int first_unshared(const hr_mixed_input *source, const hr_mixed_input *other)
{
    for (int c = 0; c < hr_mixed_input_fields(source); c++)
        if (hr_mixed_input_find(other, name_at(source, c)) < 0) return c;
    return -1;
}

static void list_names(const hr_mixed_input *source, hr_error *err)
{
    enum { MOST_LISTED = 8 };
    int count = hr_mixed_input_fields(source);
    hr_error_append(err, "%.200s gives ", hr_mixed_input_name(source));
    for (int c = 0; c < HR_MIN(count, MOST_LISTED); c++)
        hr_error_append(err, "%s%.24s", c ? ", " : "", name_at(source, c));
    hr_error_append(err, "%s", !count ? "nothing" : count > MOST_LISTED ? " and more" : "");
}

static hr_status refuse_names(const hr_mixed_input *sources, size_t count, size_t which,
                              hr_error *err)
{
    const hr_mixed_input *first = sources, *other = &sources[which];
    hr_error_set(err, HR_EINVAL, "the sources of a mixture must give the same fields, but ");
    list_names(first, err);
    hr_error_append(err, ", and ");
    list_names(other, err);
    int shared = 0;
    for (int c = 0; c < hr_mixed_input_fields(first); c++)
        if (all_have(sources, count, name_at(first, c)))
            hr_error_append(err, "%s\"%s\"", shared++ ? ", " : "; add select(", name_at(first, c));
    int wanted = first_unshared(first, other), given = first_unshared(other, first);
    if (shared)
        hr_error_append(err, ") to each of source_chains");
    else if (wanted >= 0 && given >= 0)
        hr_error_append(err, "; add a step such as rename(\"%s\", \"%s\") to source_chains[%zu]",
                        name_at(other, given), name_at(first, wanted), which);
    else
        hr_error_append(err, "; choose them with select and rename in source_chains");
    return HR_EINVAL;
}

/* ---- Types ---- */

/* Sizes must be equal where both are known, but for the length of a sequence. */
static bool join_shapes(hr_field *field, const hr_field *other)
{
    int levels = HR_MAX(field->lod_levels, other->lod_levels);
    if (field->rank != other->rank || (levels > 1 && field->lod_levels != other->lod_levels))
        return false;
    for (int d = levels > 0; d < field->rank; d++)
        if (field->shape[d] != other->shape[d] && field->shape[d] != HR_VARIES &&
            other->shape[d] != HR_VARIES)
            return false;
    for (int d = 0; d < field->rank; d++)
        if (field->shape[d] != other->shape[d]) field->shape[d] = HR_VARIES;
    field->lod_levels = levels;
    return true;
}

static bool pad_alike(const hr_column_type *a, const hr_column_type *b)
{
    if (!a->padded || !b->padded) return a->padded == b->padded;
    const hr_padder *padder = a->padding.padder, *other = b->padding.padder;
    if (padder || other) return padder && other && padder->key == other->key;
    return a->padding.before == b->padding.before && a->padding.multiple == b->padding.multiple &&
           memcmp(a->padding.element, b->padding.element, sizeof a->padding.element) == 0;
}

/* The cast goes to the wider type, so that it loses nothing. */
static void advise_cast(const hr_field *field, const hr_field *other, size_t which, hr_error *err)
{
    bool widens = hr_item_size(other->dtype) > hr_item_size(field->dtype);
    hr_error_append(err, "add cast(%s, in=\"%s\") to ",
                    hr_dtype_name(widens ? other->dtype : field->dtype), field->name);
    if (widens && which > 1)
        hr_error_append(err, "each of source_chains");
    else
        hr_error_append(err, "source_chains[%zu]", widens ? 0 : which);
}

static hr_status join_field(const hr_mixed_input *sources, size_t which, int number,
                            hr_field *field, hr_error *err)
{
    const hr_column_type *first = type_at(sources, number);
    const hr_column_type *other = type_at(&sources[which], sources[which].columns[number]);
    hr_field joined = *field;
    bool fits = join_shapes(&joined, &other->field);
    if (fits && field->dtype == other->field.dtype && pad_alike(first, other)) {
        *field = joined;
        return HR_OK;
    }
    hr_error_set(err, HR_EINVAL,
                 "the sources of a mixture must give the same fields, but %.200s gives %s, and "
                 "%.200s gives %s; ",
                 hr_mixed_input_name(sources), hr_field_text(&first->field).text,
                 hr_mixed_input_name(&sources[which]), hr_field_text(&other->field).text);
    if (!fits)
        hr_error_append(err, "bring them to one shape in source_chains");
    else if (field->dtype != other->field.dtype)
        advise_cast(field, &other->field, which, err);
    else
        hr_error_append(err, "they are not padded alike, so pad in parser_chain");
    return HR_EINVAL;
}

static hr_status find_columns(hr_mixed_input *sources, size_t count, size_t which, hr_arena *arena,
                              hr_error *err)
{
    hr_mixed_input *source = &sources[which];
    int fields = hr_mixed_input_fields(sources);
    if (first_unshared(source, sources) >= 0 || fields != hr_mixed_input_fields(source))
        return refuse_names(sources, count, which, err);
    int *columns = hr_arena_calloc(arena, (size_t)fields, sizeof *columns);
    if (!columns) return hr_no_memory(err);
    for (int c = 0; c < fields; c++) columns[c] = hr_mixed_input_find(source, name_at(sources, c));
    source->columns = columns;
    return HR_OK;
}

hr_status hr_mixed_fields_agree(hr_mixed_input *sources, size_t count, hr_arena *arena,
                                hr_field **fields, hr_error *err)
{
    int field_count = hr_mixed_input_fields(sources);
    *fields = hr_arena_calloc(arena, (size_t)field_count, sizeof **fields);
    if (!*fields) return hr_no_memory(err);
    for (int c = 0; c < field_count; c++) (*fields)[c] = type_at(sources, c)->field;
    hr_status rc = HR_OK;
    for (size_t i = 0; i < count && !rc; i++) rc = find_columns(sources, count, i, arena, err);
    for (size_t i = 1; i < count; i++)
        for (int c = 0; c < field_count && !rc; c++)
            rc = join_field(sources, i, c, &(*fields)[c], err);
    return rc;
}

/* ---- Meanings ---- */

static bool are_same_texts(hr_strings a, hr_strings b)
{
    for (size_t i = 0; i < a.count && a.count == b.count; i++)
        if (strcmp(a.items[i], b.items[i]) != 0) return false;
    return a.count == b.count;
}

hr_status hr_mixed_classes_agree(const hr_mixed_input *sources, size_t count, hr_strings *classes,
                                 hr_error *err)
{
    const hr_mixed_input *first = NULL;
    for (const hr_mixed_input *each = sources; each < sources + count; each++) {
        hr_strings own = each->chain.binder.classes;
        /* A source's own labels are integers named `label`, or `labels` for objects. Its chain may
         * have left them out. */
        bool has_labels =
            hr_mixed_input_find(each, "label") >= 0 || hr_mixed_input_find(each, "labels") >= 0;
        if (!own.count && has_labels) own = each->origin.source->classes;
        if (!own.count) continue;
        if (first && !are_same_texts(own, *classes))
            return hr_fail(err, HR_EINVAL,
                           "%s and %s have different classes, so their labels would not mean the "
                           "same; name the classes of all sources with the option classes",
                           hr_mixed_input_name(first), hr_mixed_input_name(each));
        first = each;
        *classes = own;
    }
    return HR_OK;
}

static int slot_of(const hr_mixed_input *source, int field)
{
    return source->chain.binder.live[source->columns[field]];
}

/* A source that lacks the attribute does not contradict it, unless it makes the field a follower:
 * that source's steps have then left its values behind. */
static bool is_agreed(const hr_mixed_input *sources, size_t count, int field,
                      const hr_attribute *attribute)
{
    for (const hr_mixed_input *each = sources; each < sources + count; each++) {
        const hr_attribute *own =
            hr_bind_attribute(&each->chain.binder, slot_of(each, field), attribute->name);
        if (!own && attribute->object && hr_attribute_is_tie(attribute)) return false;
        if (own && own->object && own->object == attribute->object) continue;
        if (own &&
            (own->number != attribute->number ||
             strcmp(own->text ? own->text : "", attribute->text ? attribute->text : "") != 0))
            return false;
    }
    return true;
}

static bool is_text_in_all(const hr_mixed_input *sources, size_t count, int field)
{
    for (const hr_mixed_input *each = sources; each < sources + count; each++)
        if (!hr_bind_is_text(&each->chain.binder, slot_of(each, field))) return false;
    return true;
}

static hr_status pass_attributes(const hr_mixed_input *sources, size_t count, size_t from,
                                 int field, hr_binder *binder, int slot, hr_error *err)
{
    const hr_binder *own = &sources[from].chain.binder;
    int own_slot = slot_of(&sources[from], field);
    const hr_attribute *attribute;
    hr_status rc = hr_bind_set_text(binder, slot, is_text_in_all(sources, count, field), err);
    for (int i = 0; !rc && (attribute = hr_bind_attribute_at(own, own_slot, i)); i++) {
        if (strcmp(attribute->name, HR_TEXT) == 0) continue;
        /* The source's chain has read those files already. */
        if (strcmp(attribute->name, HR_PATH_SLOT) == 0 ||
            attribute != hr_bind_attribute(own, own_slot, attribute->name) ||
            hr_bind_attribute(binder, slot, attribute->name))
            continue;
        if (is_agreed(sources, count, field, attribute))
            rc = hr_bind_set_attribute(binder, slot, *attribute, err);
        else if (hr_attribute_is_tie(attribute))
            rc = hr_fail(err, HR_EINVAL,
                         "the sources differ in the %s of '%s'; make them agree with follow, after "
                         "a decoder in each of source_chains",
                         attribute->name, name_at(sources, field));
        else
            hr_note(binder->settings->notes,
                    "the sources differ in the %s of '%s'; make them agree in source_chains",
                    attribute->name, name_at(sources, field));
    }
    return rc;
}

/* None, unless a step has named them all. */
static hr_status column_names(const hr_mixed_input *source, int field, hr_strings *names,
                              hr_error *err)
{
    /* Asking for the names of columns only remembers them. */
    hr_binder *binder = (hr_binder *)&source->chain.binder;
    int slot = slot_of(source, field);
    size_t named = binder->lineage[slot].columns.count;
    *names = (hr_strings){0};
    if (!named || named > HR_MAX_NAMED_COLUMNS || named != hr_field_columns(&binder->fields[slot]))
        return HR_OK;
    return hr_bind_columns(binder, slot, names, err);
}

/* Columns are mixed by their places. Other names may mean the same, but another order cannot. */
static hr_status compare_columns(const hr_mixed_input *sources, size_t which, int field,
                                 hr_strings names, hr_notes *notes, hr_error *err)
{
    hr_strings own;
    hr_status rc = column_names(&sources[which], field, &own, err);
    if (rc || own.count != names.count || own.count < 2) return rc;
    size_t at = 0;
    while (at < own.count && strcmp(own.items[at], names.items[at]) == 0) at++;
    if (at == own.count) return HR_OK;
    const char *first = hr_mixed_input_name(sources), *other = hr_mixed_input_name(&sources[which]);
    for (size_t i = at + 1; i < names.count; i++)
        if (strcmp(own.items[at], names.items[i]) == 0)
            return hr_fail(err, HR_EINVAL,
                           "%.200s and %.200s have the columns of '%s' in different orders; name "
                           "the columns, in one order, in each of source_chains",
                           first, other, name_at(sources, field));
    hr_note(notes,
            "%.200s and %.200s have different names for the columns of '%s', which are mixed by "
            "their places",
            first, other, name_at(sources, field));
    return HR_OK;
}

hr_status hr_mixed_fields_describe(const hr_mixed_input *sources, size_t count, hr_binder *binder,
                                   int slot, hr_error *err)
{
    hr_status rc = HR_OK;
    for (int c = 0; !rc && c < hr_mixed_input_fields(sources); c++) {
        binder->fills[slot + c] = sources->chain.binder.fills[slot_of(sources, c)];
        hr_strings names;
        rc = column_names(sources, c, &names, err);
        if (!rc && names.count) hr_bind_name_columns(binder, slot + c, names);
        for (size_t i = 1; i < count && !rc; i++)
            rc = compare_columns(sources, i, c, names, binder->settings->notes, err);
        for (size_t i = 0; i < count && !rc; i++)
            rc = pass_attributes(sources, count, i, c, binder, slot + c, err);
    }
    return rc;
}
