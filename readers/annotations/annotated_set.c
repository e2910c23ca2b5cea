#include "readers/annotations/annotated_set.h"

#include "core/base/string_table.h"
#include "core/base/suggest.h"
#include "core/step/category_ids.h"
#include "core/step/text.h"

#include <inttypes.h>

/* ---- Classes ---- */

static hr_status no_class_fits(hr_strings given, hr_strings names, hr_error *err)
{
    hr_suggestion nearest = {.given = given.items[0]};
    for (size_t i = 0; i < names.count; i++) hr_suggest(&nearest, names.items[i]);
    hr_error_set(err, HR_EINVAL, "classes: the data set has none of these names, such as '%s'",
                 given.items[0]);
    hr_error_suggest(err, &nearest);
    return HR_EINVAL;
}

static bool note_differences(hr_strings given, const int64_t *category_ids, hr_strings names,
                             const int64_t *labels, hr_buf *notes)
{
    size_t left_out = 0, unknown = 0;
    const char *left_out_name = NULL, *unknown_name = NULL;
    for (size_t i = 0; i < names.count; i++)
        if (labels[i] == HR_LEFT_OUT && !left_out++) left_out_name = names.items[i];
    for (size_t i = 0; i < given.count; i++)
        if (category_ids[i] == HR_NO_CATEGORY && !unknown++) unknown_name = given.items[i];
    if (left_out &&
        !hr_buf_printf(notes,
                       "`classes` lacks %zu of the data set's classes, such as %s, so their "
                       "objects are left out\n",
                       left_out, hr_quote(left_out_name, strlen(left_out_name)).text))
        return false;
    return !unknown || hr_buf_printf(notes, "the data set lacks %zu of `classes`, such as '%s'\n",
                                     unknown, unknown_name);
}

static hr_status choose_classes(hr_annotated_set *self, const hr_source_request *request,
                                hr_strings names, const int64_t *ids, int64_t *labels,
                                hr_error *err)
{
    hr_arena *arena = &self->set.source.arena;
    hr_strings given = self->set.source.classes = request->settings->classes;
    int64_t *category_ids = hr_arena_calloc(arena, given.count, sizeof *category_ids);
    if (!category_ids) return hr_no_memory(err);
    self->category_ids = category_ids;
    hr_string_table table = {0};
    for (size_t i = 0; i < given.count; i++) {
        category_ids[i] = HR_NO_CATEGORY;
        if (!hr_string_table_append(&table, arena, hr_text_bytes(given.items[i])))
            return hr_no_memory(err);
    }
    bool any = false;
    for (size_t i = 0; i < names.count; i++) {
        int64_t label = hr_string_table_find(&table, hr_text_bytes(names.items[i]));
        labels[i] = label < 0 ? HR_LEFT_OUT : label;
        /* Some tools list a name twice: first as a group, and then as the class that objects have.
         */
        if (label >= 0) category_ids[label] = ids ? ids[i] : (int64_t)i;
        any |= label >= 0;
    }
    if (!any && names.count) return no_class_fits(given, names, err);
    bool noted = note_differences(given, category_ids, names, labels, request->notes);
    return noted ? HR_OK : hr_no_memory(err);
}

hr_status hr_annotated_set_classes(hr_annotated_set *self, const hr_source_request *request,
                                   hr_strings names, const int64_t *ids, int64_t **labels,
                                   hr_error *err)
{
    *labels = hr_arena_calloc(&self->set.source.arena, names.count, sizeof **labels);
    if (!*labels) return hr_no_memory(err);
    if (request->settings->classes.count)
        return choose_classes(self, request, names, ids, *labels, err);
    for (size_t i = 0; i < names.count; i++) (*labels)[i] = (int64_t)i;
    self->set.source.classes = names;
    self->category_ids = ids;
    return HR_OK;
}

/* ---- Fields ---- */

static int add_field(hr_annotated_set *self, hr_field field)
{
    self->fields[self->set.source.field_count] = field;
    return self->set.source.field_count++;
}

static void add_object_fields(hr_annotated_set *self)
{
    hr_annotation_fields *at = &self->at;
    at->boxes = add_field(self, (hr_field){"boxes", HR_FLOAT32, 2, {HR_VARIES, 4}, 1});
    at->labels = add_field(self, (hr_field){"labels", HR_INT64, 1, {HR_VARIES}, 1});
    if (self->crowd)
        at->crowd = add_field(self, (hr_field){"iscrowd", HR_INT64, 1, {HR_VARIES}, 1});
    if (self->keypoints)
        at->keypoints = add_field(
            self, (hr_field){"keypoints", HR_FLOAT32, 3, {HR_VARIES, self->points, 3}, 1});
    if (self->masks)
        at->outlines = add_field(self, (hr_field){"outlines", HR_INT8, 1, {HR_VARIES}, 1});
    if (self->states_sizes)
        at->stated_size = add_field(self, (hr_field){"stated_size", HR_INT64, 1, {2}, 0});
}

hr_status hr_annotated_set_finish(hr_annotated_set *self, hr_error *err)
{
    hr_source *source = &self->set.source;
    if (self->masks == HR_SEMANTIC_MASK && source->classes.count > HR_MAX_MASK_CLASSES)
        return hr_fail(err, HR_EINVAL,
                       "format: masks=semantic holds at most %d classes, but there are %zu; choose "
                       "some with `classes`, or take a mask for each object with masks=true",
                       HR_MAX_MASK_CLASSES, source->classes.count);
    hr_file_set_finish(&self->set, false);
    self->fields[0] = source->fields[0];
    source->fields = self->fields;
    self->at.image_id = add_field(self, hr_scalar_field("image_id", HR_INT64));
    if (self->has_captions)
        self->at.captions = add_field(self, (hr_field){"captions", HR_UINT8, 1, {HR_VARIES}, 2});
    else
        add_object_fields(self);
    return HR_OK;
}

hr_status hr_annotated_set_rows(const hr_annotated_set *self, hr_sample *sample, int slot,
                                size_t objects, size_t outline_bytes, hr_object_rows *rows,
                                hr_error *err)
{
    const hr_annotation_fields *at = &self->at;
    *rows = (hr_object_rows){0};
    size_t keypoint_bytes = at->keypoints ? objects * (size_t)self->points * 3 * sizeof(float) : 0;
    int64_t most = self->set.source.max_record_bytes;
    if (keypoint_bytes > (uint64_t)most)
        return hr_fail(err, HR_EDATA,
                       "the keypoints of its %zu objects take more than max_record_bytes (%" PRId64
                       ")",
                       objects, most);
    int64_t count = (int64_t)objects;
    rows->boxes = hr_sample_output(sample, slot + at->boxes, (int64_t[HR_MAX_RANK]){count, 4});
    rows->labels = hr_sample_output(sample, slot + at->labels, (int64_t[HR_MAX_RANK]){count});
    if (!rows->boxes || !rows->labels) return hr_no_memory(err);
    if (at->crowd) {
        rows->crowd = hr_sample_output(sample, slot + at->crowd, (int64_t[HR_MAX_RANK]){count});
        if (!rows->crowd) return hr_no_memory(err);
    }
    if (at->keypoints) {
        rows->keypoints = hr_sample_output(sample, slot + at->keypoints,
                                           (int64_t[HR_MAX_RANK]){count, self->points, 3});
        if (!rows->keypoints) return hr_no_memory(err);
        memset(rows->keypoints, 0, keypoint_bytes);
    }
    if (at->outlines) {
        int64_t size = (int64_t)(objects * HR_OUTLINE_HEAD + outline_bytes);
        rows->outlines =
            hr_sample_output(sample, slot + at->outlines, (int64_t[HR_MAX_RANK]){size});
        if (!rows->outlines) return hr_no_memory(err);
    }
    return HR_OK;
}

static hr_status follow_image(const hr_annotated_set *self, hr_binder *binder, int slot,
                              hr_error *err)
{
    const hr_annotation_fields *at = &self->at;
    bool is_semantic = self->masks == HR_SEMANTIC_MASK;
    const struct {
        int place;
        hr_follower way;
    } followers[] = {
        {at->boxes, {.role = HR_BOXES}},
        {at->labels, {.role = HR_PER_OBJECT}},
        {at->crowd, {.role = HR_PER_OBJECT}},
        {at->keypoints, {.role = HR_KEYPOINTS, .flip_pairs = self->flip_pairs}},
        {at->outlines,
         {.role = is_semantic ? HR_CLASS_MASK : HR_OBJECT_MASKS,
          .fill = is_semantic ? HR_MASK_FILL : 0,
          .is_outlines = true}},
        {at->stated_size, {.role = HR_STATED_SIZE}},
    };
    int group;
    hr_status rc = hr_bind_lead(binder, slot, &group, err);
    for (size_t i = 0; i < HR_COUNT(followers) && !rc; i++) {
        hr_follower way = followers[i].way;
        way.is_raw = true;
        way.in_fractions = self->in_fractions;
        way.drawn_on = (hr_drawn_on)self->drawn_on;
        if (followers[i].place)
            rc = hr_bind_follow(binder, group, slot + followers[i].place, way, err);
    }
    return rc;
}

hr_status hr_annotated_set_attributes(const hr_source *source, hr_binder *binder, int slot,
                                      hr_error *err)
{
    const hr_annotated_set *self = (const hr_annotated_set *)source;
    if (self->has_captions) return hr_bind_set_text(binder, slot + self->at.captions, true, err);
    hr_attribute ids = {HR_CATEGORY_IDS, .number = (double)source->classes.count,
                        .object = self->category_ids};
    hr_status rc = self->category_ids
                       ? hr_bind_set_attribute(binder, slot + self->at.labels, ids, err)
                       : HR_OK;
    return rc ? rc : follow_image(self, binder, slot, err);
}

void hr_annotated_set_locate(hr_source *source, const hr_record *record, bool as_key,
                             hr_location *location)
{
    hr_file_set_ops.locate(source, record, as_key, location);
}
