/* Images with a text file of objects each, as YOLO's trainers keep them. */
#include "core/base/number.h"
#include "io/files/paths.h"
#include "io/files/url.h"
#include "io/text/encoding.h"
#include "readers/annotations/yolo/image_list.h"
#include "readers/annotations/yolo/layout.h"
#include "readers/annotations/yolo/rows.h"
#include "readers/annotations/yolo/split_advice.h"

#include <inttypes.h>

/* So many label files, of up to so many bytes, are looked at for poses without a shape. */
#define POSE_LOOKS 16
#define MOST_LOOKED_BYTES (256 << 10)

typedef struct yolo_source {
    hr_annotated_set set;
    const char *label_root, *yaml;
    hr_ints keypoint_shape;
    hr_yolo_rules rules;
    const char *encoding;
    uint64_t version; /* of the description */
} yolo_source;

/* An entry's `label` is its image_id, and its `name` the path of its label file. */
static hr_file_entry *entry_at(const hr_source *source, int64_t index)
{
    return HR_BUF_ITEMS(((const hr_file_set *)source)->entries, hr_file_entry) + index;
}

/* ---- Reading ---- */

typedef struct label_file {
    hr_sample *sample;
    hr_bytes stored;
} label_file;

static void *room_in_scratch(void *data, size_t size)
{
    label_file *file = data;
    void *room = hr_sample_scratch(file->sample, size);
    file->stored = (hr_bytes){room, size};
    return room;
}

/* A file that is missing is as good as an empty one. */
static hr_status read_labels(const yolo_source *self, const char *path, hr_sample *sample,
                             hr_bytes *text, hr_error *err)
{
    const hr_filesystem *filesystem = self->set.set.source.filesystem;
    label_file file = {.sample = sample};
    *text = file.stored;
    hr_status rc =
        hr_read_whole_with(filesystem, path, HR_YOLO_MAX_LABEL_BYTES, room_in_scratch, &file, err);
    if (rc) return rc == HR_ENOTFOUND ? HR_OK : hr_bad_if_unreadable(filesystem, path, rc, err);
    hr_encoding encoding = hr_encoding_for(file.stored, self->encoding);
    *text =
        (hr_bytes){file.stored.data + encoding.mark_size, file.stored.size - encoding.mark_size};
    if (!encoding.iconv_name || !text->size) return HR_OK;
    /* Only ASCII makes numbers, and that takes no more room in UTF-8. */
    uint8_t *room = hr_sample_scratch(sample, text->size);
    if (!room) return hr_no_memory(err);
    *text = hr_text_decode(*text, encoding.iconv_name, room, text->size);
    return text->size ? HR_OK
                      : hr_fail(err, HR_EDATA, "%s: is not numbers in %s", path, encoding.name);
}

static hr_status read_image(hr_source *source, const hr_record *record, hr_sample *sample, int slot,
                            hr_error *err)
{
    const yolo_source *self = (const yolo_source *)source;
    const hr_file_entry *entry = entry_at(source, record->offset);
    const char *path = (const char *)entry->name.data;
    hr_sample_view(sample, slot + self->set.at.image_id, &entry->label, NULL);
    hr_bytes text;
    hr_status rc = hr_file_set_read(source, record, sample, slot, err);
    if (!rc) rc = read_labels(self, path, sample, &text, err);
    return rc ? rc : hr_yolo_read_rows(&self->rules, path, text, sample, slot, err);
}

static uint64_t stamp(hr_source *source, int64_t index)
{
    uint64_t labels =
        hr_file_stamp(source->filesystem, (const char *)entry_at(source, index)->name.data);
    return hr_key(hr_key(hr_file_set_ops.stamp(source, index), labels),
                  ((yolo_source *)source)->version);
}

static void close_yolo(hr_source *source)
{
    hr_file_set_ops.close(source);
}

static const hr_source_ops ops = {.read = read_image,
                                  .locate = hr_annotated_set_locate,
                                  .close = close_yolo,
                                  .stamp = stamp,
                                  .set_attributes = hr_annotated_set_attributes};

/* ---- Opening ---- */

/* Files that were converted from COCO are named by their ids, which its evaluation needs. */
static void number_images(hr_file_set *set)
{
    int64_t count = (int64_t)HR_BUF_COUNT(set->entries, hr_file_entry);
    bool are_numbers = true;
    for (int64_t i = 0; i < count && are_numbers; i++) {
        hr_file_entry *entry = entry_at(&set->source, i);
        const char *name = hr_base_name(entry->path);
        are_numbers = hr_parse_int64(name, (size_t)(strrchr(name, '.') - name), &entry->label);
    }
    for (int64_t i = 0; i < count && !are_numbers; i++) entry_at(&set->source, i)->label = i;
}

static hr_status make_labels(yolo_source *self, const hr_source_request *request, hr_strings names,
                             hr_error *err)
{
    /* Without names of the data set's own, `classes` names its numbers. */
    if (!names.count) names = request->settings->classes;
    int64_t *labels;
    hr_status rc = hr_annotated_set_classes(&self->set, request, names, NULL, &labels, err);
    self->rules.labels = labels;
    self->rules.classes = names.count;
    return rc;
}

static hr_status pair_keypoints(hr_annotated_set *set, const hr_yolo_description *description,
                                hr_error *err)
{
    hr_ints flip = description->flip_idx;
    if (!flip.count) return HR_OK;
    int64_t *pairs = hr_arena_calloc(&set->set.source.arena, flip.count, sizeof *pairs);
    if (!pairs) return hr_no_memory(err);
    set->flip_pairs.items = pairs;
    for (int64_t i = 0; i < (int64_t)flip.count; i++) {
        int64_t other = flip.items[i];
        if ((int64_t)flip.count != set->points || other < 0 || other >= set->points ||
            flip.items[other] != i)
            return hr_fail(err, HR_EDATA, "%s: flip_idx does not pair up the %" PRId64 " keypoints",
                           description->path, set->points);
        if (other <= i) continue;
        pairs[set->flip_pairs.count++] = i;
        pairs[set->flip_pairs.count++] = other;
    }
    return HR_OK;
}

/* A pose may have as many numbers as a polygon, so only the shape tells them apart. */
static hr_status expect_poses(yolo_source *self, const hr_yolo_description *description,
                              hr_error *err)
{
    hr_ints shape = self->keypoint_shape.count ? self->keypoint_shape : description->kpt_shape;
    if (!shape.count && self->set.keypoints)
        return hr_fail(
            err, HR_EINVAL,
            "format: no YAML file says how many keypoints an object has; give that, as in "
            "yolo(keypoints=true, keypoint_shape=[17,3])");
    if (!shape.count) return HR_OK;
    if (shape.count != 2 || shape.items[0] < 1 || shape.items[0] > HR_MAX_KEYPOINTS ||
        (shape.items[1] != 2 && shape.items[1] != 3))
        return hr_fail(
            err, HR_EINVAL, "%s: %s must be from 1 to %d points, and then 2 or 3 numbers for each",
            self->keypoint_shape.count ? "format" : description->path,
            self->keypoint_shape.count ? "keypoint_shape" : "kpt_shape", HR_MAX_KEYPOINTS);
    if (self->set.masks)
        return hr_fail(err, HR_EINVAL, "format: rows with keypoints have no polygons for masks");
    self->set.points = shape.items[0];
    self->rules.point_numbers = (int)shape.items[1];
    return self->set.keypoints ? pair_keypoints(&self->set, description, err) : HR_OK;
}

/* The first row of boxes ends the look. A file that cannot be read is left for its record. */
static hr_status note_likely_poses(yolo_source *self, hr_buf *notes, hr_error *err)
{
    const hr_source *source = &self->set.set.source;
    size_t count = HR_BUF_COUNT(self->set.set.entries, hr_file_entry);
    size_t looks = HR_MIN(count, POSE_LOOKS);
    hr_yolo_pose_guess guess = {0};
    hr_buf file = {0};
    bool has_memory = true;
    for (size_t i = 0; has_memory && !guess.is_ruled_out && i < looks; i++) {
        const char *path = (const char *)entry_at(source, (int64_t)(i * count / looks))->name.data;
        file.size = 0;
        hr_status rc = hr_read_whole(source->filesystem, path, MOST_LOOKED_BYTES, &file, NULL);
        has_memory = rc != HR_ENOMEM;
        if (rc && rc != HR_ENOTFOUND) guess.is_ruled_out = true;
        if (rc || !file.size) continue;
        size_t mark = hr_encoding_for((hr_bytes){file.data, file.size}, self->encoding).mark_size;
        has_memory = hr_yolo_guess_poses(&guess, (hr_bytes){file.data + mark, file.size - mark});
    }
    hr_buf_free(&file);
    if (has_memory && !guess.is_ruled_out && guess.rows > 1)
        has_memory = hr_buf_printf(notes,
                                   "the rows are read as polygons, but look like a box and %zu "
                                   "point%s each; for poses, give the format "
                                   "yolo(keypoint_shape=[%zu,2])\n",
                                   guess.points, guess.points == 1 ? "" : "s", guess.points);
    return has_memory ? HR_OK : hr_no_memory(err);
}

static hr_status read_named_yaml(yolo_source *self, hr_yolo_description *description, hr_error *err)
{
    hr_source *source = &self->set.set.source;
    const char *path = self->yaml;
    if (strcmp(path, "none") == 0) return HR_OK;
    hr_status rc =
        hr_is_url(path) ? hr_url_name(source->filesystem, path, true, &path, err) : HR_OK;
    return rc ? rc : hr_yolo_describe(source, path, description, err);
}

static hr_status open_yolo(hr_source *source, const hr_source_request *request, hr_error *err)
{
    yolo_source *self = (yolo_source *)source;
    source->ops = &ops;
    const hr_path *first = &request->paths[0];
    if (!first->below && request->path_count == 1 && hr_has_extension(first->path, "yaml|yml"))
        return hr_yolo_advise_splits(source, first->path, err);
    self->set.in_fractions = true;
    self->encoding = request->settings->encoding;
    self->rules = (hr_yolo_rules){.set = &self->set, .notes = request->settings->notes};
    hr_yolo_description description = {0};
    hr_status rc = self->yaml ? read_named_yaml(self, &description, err) : HR_OK;
    hr_source_request images = *request;
    if (!rc) rc = hr_yolo_expand_lists(source, &images, err);
    if (!rc) rc = hr_yolo_add_entries(&self->set.set, &images, self->label_root, err);
    if (!rc && !self->yaml)
        rc = hr_yolo_find_description(&self->set.set, &description, request->notes, err);
    if (!rc) rc = make_labels(self, request, description.names, err);
    if (!rc) rc = expect_poses(self, &description, err);
    if (!rc && !self->rules.point_numbers && !self->set.masks)
        rc = note_likely_poses(self, request->notes, err);
    if (rc) return rc;
    if (description.path) self->version = hr_file_stamp(source->filesystem, description.path);
    if (description.names.count)
        self->rules.description = description.path;
    else if (description.path &&
             !hr_buf_printf(request->notes, "%s: has no `names` for the classes\n",
                            description.path))
        return hr_no_memory(err);
    number_images(&self->set.set);
    return hr_annotated_set_finish(&self->set, err);
}

static const hr_option options[] = {
    {.name = "label_root",
     .help = "The folder of the label files, in place of `images` or of the source (labels, else "
             "beside the images)",
     .type = HR_OPT_STRING,
     .offset = offsetof(yolo_source, label_root),
     .flags = HR_READS_PATH,
     .other_names = "labels|label_dir"},
    {.name = "yaml",
     .help = "The data set's YAML file, or `none` (one beside `images`)",
     .type = HR_OPT_STRING,
     .offset = offsetof(yolo_source, yaml),
     .flags = HR_READS_PATH,
     .other_names = "data|config"},
    HR_MASKS_OPTION,
    HR_KEYPOINTS_OPTION,
    {.name = "keypoint_shape",
     .help =
         "Rows are poses of so many points, with 2 or 3 numbers each (the YAML file's `kpt_shape`)",
     .type = HR_OPT_INTS,
     .offset = offsetof(yolo_source, keypoint_shape),
     .other_names = "kpt_shape"},
    HR_DRAWN_ON_OPTION("upright"),
    {0},
};

/* It has no sniff(): the first release read such a folder's images alone, so it must be named. */
const hr_format hr_format_yolo = {
    .name = "yolo",
    .other_names = "darknet|ultralytics",
    .help = "Each image as `data`, with `image_id`, and the `boxes` and `labels` of its text file",
    .options = options,
    .source_size = sizeof(yolo_source),
    .open = open_yolo,
};
