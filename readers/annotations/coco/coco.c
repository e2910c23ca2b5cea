/* COCO's JSON files: a record for each of their `images`, with its objects or its captions. */
#include "core/options/strings.h"
#include "io/files/local.h"
#include "io/files/url.h"
#include "readers/annotations/coco/tables.h"

#include <inttypes.h>
#include <stdlib.h>

/* With category_ids, each number up to the largest id has a name. */
#define LARGEST_ID_AS_LABEL 1000000

typedef struct coco_source {
    hr_annotated_set set;
    const char *root;
    bool ids_as_labels;
    hr_coco_tables tables;
} coco_source;

/* ---- Reading ---- */

static const hr_coco_annotation *annotation_of(const coco_source *self, const hr_coco_image *image,
                                               size_t number)
{
    return hr_coco_annotations(&self->tables) +
           HR_BUF_ITEMS(self->tables.order, uint32_t)[image->first + number];
}

static size_t detail_bytes(const coco_source *self, const hr_coco_image *image)
{
    size_t bytes = 0;
    for (size_t i = 0; i < image->count; i++) bytes += annotation_of(self, image, i)->size;
    return bytes;
}

static hr_status give_captions(const coco_source *self, const hr_coco_image *image,
                               hr_sample *sample, int slot, hr_error *err)
{
    uint8_t *text =
        hr_sample_output(sample, slot, (int64_t[HR_MAX_RANK]){(int64_t)detail_bytes(self, image)});
    int64_t *starts = hr_sample_scratch(sample, ((size_t)image->count + 1) * sizeof *starts);
    if (!text || !starts) return hr_no_memory(err);
    starts[0] = 0;
    for (size_t i = 0; i < image->count; i++) {
        const hr_coco_annotation *caption = annotation_of(self, image, i);
        memcpy(text + starts[i], caption->details, caption->size);
        starts[i + 1] = starts[i] + caption->size;
    }
    sample->values[slot].inner[0] = (hr_offsets){starts, (size_t)image->count + 1};
    return HR_OK;
}

static hr_status give_objects(const coco_source *self, const hr_coco_image *image,
                              hr_sample *sample, int slot, hr_error *err)
{
    const hr_annotated_set *set = &self->set;
    hr_object_rows rows;
    hr_status rc = hr_annotated_set_rows(set, sample, slot, image->count, detail_bytes(self, image),
                                         &rows, err);
    if (rc) return rc;
    for (size_t i = 0; i < image->count; i++) {
        const hr_coco_annotation *object = annotation_of(self, image, i);
        memcpy(rows.boxes + 4 * i, object->box, sizeof object->box);
        rows.labels[i] = object->category;
        if (rows.crowd) rows.crowd[i] = object->is_crowd;
        if (rows.keypoints)
            memcpy(rows.keypoints + i * (size_t)set->points * 3, object->details,
                   hr_coco_keypoint_bytes(object));
        if (!rows.outlines) continue;
        hr_outline outline = {object->outline_kind, hr_mask_value(object->category),
                              hr_coco_outline_body(object)};
        rows.outlines = hr_outline_write(rows.outlines, outline);
    }
    hr_sample_view(sample, slot + set->at.stated_size, image->size, NULL);
    return HR_OK;
}

static hr_status read_image(hr_source *source, const hr_record *record, hr_sample *sample, int slot,
                            hr_error *err)
{
    const coco_source *self = (const coco_source *)source;
    const hr_coco_image *image = hr_coco_images(&self->tables) + record->offset;
    hr_status rc = hr_file_set_read(source, record, sample, slot, err);
    if (rc) return rc;
    hr_sample_view(sample, slot + self->set.at.image_id, &image->id, NULL);
    if (self->set.has_captions)
        return give_captions(self, image, sample, slot + self->set.at.captions, err);
    return give_objects(self, image, sample, slot, err);
}

static uint64_t stamp(hr_source *source, int64_t index)
{
    return hr_key(hr_file_set_ops.stamp(source, index), ((coco_source *)source)->tables.version);
}

static void close_coco(hr_source *source)
{
    hr_coco_tables *tables = &((coco_source *)source)->tables;
    hr_buf_free(&tables->images);
    hr_buf_free(&tables->annotations);
    hr_buf_free(&tables->categories);
    hr_buf_free(&tables->order);
    hr_buf_free(&tables->scratch);
    hr_file_set_ops.close(source);
}

static const hr_source_ops ops = {.read = read_image,
                                  .locate = hr_annotated_set_locate,
                                  .close = close_coco,
                                  .stamp = stamp,
                                  .set_attributes = hr_annotated_set_attributes};

/* ---- Categories ---- */

static int by_id_and_name(const void *first, const void *second)
{
    const hr_coco_category *a = first, *b = second;
    if (a->id != b->id) return a->id < b->id ? -1 : 1;
    int order = strcmp(a->name, b->name);
    return order ? order
                 : (a->keypoints.count < b->keypoints.count) -
                       (a->keypoints.count > b->keypoints.count);
}

/* Several files repeat their categories. */
static hr_status sort_categories(hr_coco_tables *tables, const char *path, hr_error *err)
{
    hr_coco_category *all = HR_BUF_ITEMS(tables->categories, hr_coco_category);
    size_t count = HR_BUF_COUNT(tables->categories, hr_coco_category), kept = 0;
    if (count) qsort(all, count, sizeof *all, by_id_and_name);
    for (size_t i = 0; i < count; i++) {
        if (!kept || all[kept - 1].id != all[i].id)
            all[kept++] = all[i];
        else if (strcmp(all[kept - 1].name, all[i].name) != 0)
            return hr_fail(err, HR_EDATA, "%s: the category id %" PRId64 " is both %s and %s", path,
                           all[i].id, hr_quote(all[kept - 1].name, strlen(all[kept - 1].name)).text,
                           hr_quote(all[i].name, strlen(all[i].name)).text);
    }
    tables->categories.size = kept * sizeof *all;
    return HR_OK;
}

/* Makes each category that is not left out its own label. */
static hr_status label_by_id(coco_source *self, int64_t *labels, hr_error *err)
{
    hr_source *source = &self->set.set.source;
    const hr_coco_category *all = HR_BUF_ITEMS(self->tables.categories, hr_coco_category);
    size_t count = HR_BUF_COUNT(self->tables.categories, hr_coco_category);
    if (!count) return HR_OK;
    if (all[0].id < 0 || all[count - 1].id > LARGEST_ID_AS_LABEL)
        return hr_fail(err, HR_EINVAL,
                       "format: category_ids=true needs ids from 0 to %d, not %" PRId64,
                       LARGEST_ID_AS_LABEL, all[0].id < 0 ? all[0].id : all[count - 1].id);
    size_t numbers = (size_t)all[count - 1].id + 1;
    const char **names = hr_arena_calloc(&source->arena, numbers, sizeof *names);
    if (!names) return hr_no_memory(err);
    for (size_t i = 0; i < numbers; i++) names[i] = "N/A";
    for (size_t i = 0; i < count; i++) {
        names[all[i].id] = all[i].name;
        if (labels[i] != HR_LEFT_OUT) labels[i] = all[i].id;
    }
    source->classes = (hr_strings){names, numbers};
    self->set.category_ids = NULL;
    return HR_OK;
}

static hr_status make_labels(coco_source *self, const hr_source_request *request, int64_t **labels,
                             hr_error *err)
{
    hr_status rc = sort_categories(&self->tables, request->paths[0].path, err);
    if (rc) return rc;
    const hr_coco_category *all = HR_BUF_ITEMS(self->tables.categories, hr_coco_category);
    size_t count = HR_BUF_COUNT(self->tables.categories, hr_coco_category);
    hr_arena *arena = &self->set.set.source.arena;
    const char **names = hr_arena_calloc(arena, count, sizeof *names);
    int64_t *ids = hr_arena_calloc(arena, count, sizeof *ids);
    if (!names || !ids) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        names[i] = all[i].name;
        ids[i] = all[i].id;
    }
    rc =
        hr_annotated_set_classes(&self->set, request, (hr_strings){names, count}, ids, labels, err);
    return rc || !self->ids_as_labels ? rc : label_by_id(self, *labels, err);
}

/* One mirroring must suit all objects, so it is unknown where categories have different points. */
static hr_status count_keypoints(coco_source *self, const int64_t *labels, hr_error *err)
{
    const hr_coco_category *all = HR_BUF_ITEMS(self->tables.categories, hr_coco_category);
    hr_strings names = {0};
    bool agree = true;
    self->set.points = self->tables.most_points;
    for (size_t i = 0; i < HR_BUF_COUNT(self->tables.categories, hr_coco_category); i++) {
        if (!all[i].keypoints.count || labels[i] == HR_LEFT_OUT) continue;
        agree &= !names.count || hr_strings_equal(names, all[i].keypoints);
        names = all[i].keypoints;
        self->set.points = HR_MAX(self->set.points, (int64_t)names.count);
    }
    if (!agree || (int64_t)names.count != self->set.points) return HR_OK;
    return hr_coco_flip_pairs(names, &self->set.set.source.arena, &self->set.flip_pairs, err);
}

/* ---- Opening ---- */

static hr_status check_contents(coco_source *self, const hr_source_request *request, hr_error *err)
{
    const hr_coco_tables *tables = &self->tables;
    const char *path = request->paths[0].path;
    size_t count = HR_BUF_COUNT(tables->annotations, hr_coco_annotation), bad = 0;
    if (count > UINT32_MAX)
        return hr_fail(err, HR_EDATA, "%s: has more than %u annotations", path, UINT32_MAX);
    for (size_t i = 0; i < count; i++) bad += hr_coco_annotations(tables)[i].is_bad;
    self->set.has_captions = tables->captions && tables->captions + bad == count;
    const char *lacking = NULL;
    if (self->set.masks && !tables->outlines && count > bad) lacking = "a segmentation";
    if (self->set.keypoints && !tables->most_points && count > bad) lacking = "keypoints";
    if (lacking)
        return hr_fail(err, HR_EINVAL,
                       "%s: no annotation has %s; leave the option out, or give another file", path,
                       lacking);
    if (!count &&
        !hr_buf_printf(request->notes, "%s: has no annotations, so no image has objects\n", path))
        return hr_no_memory(err);
    return HR_OK;
}

static hr_status number_images(coco_source *self, const hr_source_request *request, hr_error *err)
{
    hr_coco_image *images = hr_coco_images(&self->tables);
    size_t count = HR_BUF_COUNT(self->tables.images, hr_coco_image);
    bool has_text = false;
    for (size_t i = 0; i < count; i++) has_text |= images[i].id < HR_COCO_LEAST_ID;
    if (!has_text) return HR_OK;
    for (size_t i = 0; i < count; i++) images[i].id = (int64_t)i;
    bool noted = hr_buf_printf(
        request->notes, "%s: not all ids of its images are numbers, so image_id is their place\n",
        request->paths[0].path);
    return noted ? HR_OK : hr_no_memory(err);
}

static hr_status open_coco(hr_source *source, const hr_source_request *request, hr_error *err)
{
    coco_source *self = (coco_source *)source;
    hr_coco_tables *tables = &self->tables;
    source->ops = &ops;
    tables->set = &self->set;
    self->set.states_sizes = true;
    hr_coco_file *files = hr_arena_calloc(&source->arena, request->path_count, sizeof *files);
    if (!files) return hr_no_memory(err);
    bool has_local_root = self->root && !hr_is_url(self->root);
    hr_status rc =
        has_local_root ? hr_local_require(source->filesystem, HR_MAY_READ, self->root, err) : HR_OK;
    for (size_t i = 0; i < request->path_count && !rc; i++) {
        files[i].path = request->paths[i].path;
        rc = hr_coco_read_file(tables, &files[i], request->settings->encoding, err);
    }
    if (!rc) rc = check_contents(self, request, err);
    int64_t *labels = NULL;
    if (!rc) rc = make_labels(self, request, &labels, err);
    if (!rc && self->set.keypoints) rc = count_keypoints(self, labels, err);
    for (size_t i = 0; i < request->path_count && !rc; i++) {
        rc = hr_coco_link(tables, &files[i], labels, request->notes, err);
        if (!rc) rc = hr_coco_add_entries(tables, &files[i], self->root, request->notes, err);
    }
    if (!rc) rc = number_images(self, request, err);
    return rc ? rc : hr_annotated_set_finish(&self->set, err);
}

static const hr_option options[] = {
    {.name = "root",
     .help = "The folder of the images (one of the usual ones near the file)",
     .type = HR_OPT_STRING,
     .offset = offsetof(coco_source, root),
     .flags = HR_POSITIONAL | HR_READS_PATH},
    HR_MASKS_OPTION,
    HR_KEYPOINTS_OPTION,
    {.name = "crowd",
     .help = "Keep the annotations of crowds, and add `iscrowd`",
     .type = HR_OPT_BOOL,
     .offset = offsetof(coco_source, set.crowd),
     .def = "false"},
    {.name = "category_ids",
     .help = "Make `labels` the category ids themselves, not their places among the sorted ids",
     .type = HR_OPT_BOOL,
     .offset = offsetof(coco_source, ids_as_labels),
     .def = "false"},
    HR_DRAWN_ON_OPTION("auto"),
    {0},
};

/* It has no sniff(): the first release read such a file as text, so it must be named. */
const hr_format hr_format_coco = {
    .name = "coco",
    .other_names = "mscoco|lvis",
    .help =
        "The images of a COCO JSON file as `data`, with `image_id`, and `boxes` and `labels` or "
        "else `captions`",
    .options = options,
    .source_size = sizeof(coco_source),
    .common_extensions = "json",
    .names_files = true,
    .open = open_coco,
};
