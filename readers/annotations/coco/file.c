/* One pass over a COCO file. What is wrong with one image or annotation makes a bad record later;
 * what leaves the meaning of others in doubt fails here. */
#include "io/text/encoding.h"
#include "io/text/json_stream.h"
#include "readers/annotations/coco/segmentation.h"
#include "readers/annotations/coco/tables.h"
#include "readers/annotations/coco/values.h"

#include <inttypes.h>

/* Details are mostly smaller than the arena's alignment, so they share pieces of this size. */
#define SHARED_BYTES ((size_t)16 << 10)

static hr_arena *arena_of(const hr_coco_tables *tables)
{
    return &tables->set->set.source.arena;
}

/* NULL when out of memory. */
static const uint8_t *keep(hr_coco_tables *tables, hr_bytes bytes)
{
    if (!bytes.data || !bytes.size) return (const uint8_t *)"";
    if (bytes.size > tables->spare_size) {
        tables->spare_size = HR_MAX(bytes.size, SHARED_BYTES);
        tables->spare = hr_arena_alloc(arena_of(tables), tables->spare_size);
        if (!tables->spare) return NULL;
    }
    uint8_t *copy = memcpy(tables->spare, bytes.data, bytes.size);
    tables->spare += bytes.size;
    tables->spare_size -= bytes.size;
    return copy;
}

static const char *keep_text(hr_coco_tables *tables, hr_bytes text)
{
    return hr_arena_strndup(arena_of(tables), (const char *)text.data, text.size);
}

static bool is_text(const hr_json_token *token)
{
    return token && token->kind == HR_JSON_STRING;
}

static hr_status read_image_id(hr_coco_tables *tables, const hr_json_token *object, const char *key,
                               int64_t *id, hr_error *err)
{
    const hr_json_token *token = hr_coco_member(object, key);
    if (hr_coco_integer(token, id) && *id >= HR_COCO_LEAST_ID) return HR_OK;
    if (!token || (token->kind != HR_JSON_STRING && token->kind != HR_JSON_INTEGER))
        return hr_fail(err, HR_EDATA, "has no `%s` that is a whole number or text", key);
    int64_t number = hr_string_table_intern(&tables->text_ids, arena_of(tables), token->text);
    if (number < 0) return hr_no_memory(err);
    *id = INT64_MIN + number;
    return HR_OK;
}

/* ---- Images and categories ---- */

/* LVIS names no files. The last folder and the name in its `coco_url` are COCO's own. */
static hr_bytes file_name_of(const hr_json_token *object)
{
    const hr_json_token *name = hr_coco_member(object, "file_name");
    if (is_text(name)) return name->text;
    const hr_json_token *url = hr_coco_member(object, "coco_url");
    if (!is_text(url)) return (hr_bytes){0};
    size_t start = url->text.size;
    for (int slashes = 0; start; start--)
        if (url->text.data[start - 1] == '/' && ++slashes == 2) break;
    return (hr_bytes){url->text.data + start, url->text.size - start};
}

static hr_status add_image(hr_coco_tables *tables, const hr_json_token *object, hr_error *err)
{
    hr_coco_image image = {0};
    hr_status rc = read_image_id(tables, object, "id", &image.id, err);
    if (rc) return rc;
    if (!hr_coco_integer(hr_coco_member(object, "height"), &image.size[0]) ||
        !hr_coco_integer(hr_coco_member(object, "width"), &image.size[1]) || image.size[0] <= 0 ||
        image.size[1] <= 0)
        image.size[0] = image.size[1] = 0;
    hr_bytes name = file_name_of(object);
    if (name.size && !memchr(name.data, 0, name.size)) {
        image.name = keep_text(tables, name);
        if (!image.name) return hr_no_memory(err);
    }
    return hr_buf_append(&tables->images, &image, sizeof image) ? HR_OK : hr_no_memory(err);
}

static hr_status read_keypoint_names(hr_coco_tables *tables, const hr_json_token *list,
                                     hr_strings *names, hr_error *err)
{
    int64_t count = hr_coco_length(list);
    if (!list || count <= 0) return HR_OK;
    if (count > HR_MAX_KEYPOINTS)
        return hr_fail(err, HR_EDATA, "has more keypoints than the limit of %d", HR_MAX_KEYPOINTS);
    const char **items = hr_arena_calloc(arena_of(tables), (size_t)count, sizeof *items);
    if (!items) return hr_no_memory(err);
    for (int64_t i = 0; i < count; i++) {
        items[i] = keep_text(tables, list[1 + i].text);
        if (!items[i]) return hr_no_memory(err);
    }
    *names = (hr_strings){items, (size_t)count};
    return HR_OK;
}

static hr_status add_category(hr_coco_tables *tables, const hr_json_token *object, hr_error *err)
{
    hr_coco_category category = {0};
    const hr_json_token *id = hr_coco_member(object, "id"), *name = hr_coco_member(object, "name");
    if (!hr_coco_integer(id, &category.id))
        return hr_fail(err, HR_EDATA, "has no `id` that is a whole number");
    category.name = keep_text(tables, name ? name->text : id->text);
    if (!category.name) return hr_no_memory(err);
    const hr_json_token *points =
        tables->set->keypoints ? hr_coco_member(object, "keypoints") : NULL;
    hr_status rc = read_keypoint_names(tables, points, &category.keypoints, err);
    if (rc) return rc;
    return hr_buf_append(&tables->categories, &category, sizeof category) ? HR_OK
                                                                          : hr_no_memory(err);
}

/* ---- Annotations ---- */

static hr_status read_box(const hr_json_token *object, float box[4], hr_error *err)
{
    const hr_json_token *bbox = hr_coco_member(object, "bbox");
    int64_t length = hr_coco_length(bbox);
    if (!bbox || !length)
        return hr_coco_polygons_box(hr_coco_member(object, "segmentation"), box)
                   ? HR_OK
                   : hr_fail(err, HR_EDATA, "has neither a bbox nor a polygon");
    double given[4];
    bool is_box = length == 4;
    for (int i = 0; i < 4 && is_box; i++) is_box = hr_coco_coordinate(bbox + 1 + i, &given[i]);
    if (!is_box || given[2] < 0 || given[3] < 0)
        return hr_fail(err, HR_EDATA, "has the bbox %s, which is not x, y, a width and a height",
                       hr_quote(bbox->text.data, bbox->text.size).text);
    for (int i = 0; i < 2; i++) {
        box[i] = (float)given[i];
        box[i + 2] = (float)(given[i] + given[i + 2]);
    }
    return HR_OK;
}

static hr_status read_keypoints(const hr_json_token *list, hr_buf *details, uint16_t *points,
                                hr_error *err)
{
    int64_t length = hr_coco_length(list);
    if (length < 0 || length % 3)
        return hr_fail(err, HR_EDATA, "has keypoints that are not x, y and visibility for each");
    if (length / 3 > HR_MAX_KEYPOINTS)
        return hr_fail(err, HR_EDATA, "has more keypoints than the limit of %d", HR_MAX_KEYPOINTS);
    float *numbers = hr_buf_extend(details, (size_t)length * sizeof *numbers);
    if (!numbers) return hr_no_memory(err);
    for (int64_t i = 0; i < length; i++) {
        const hr_json_token *number = list + 1 + i;
        double value;
        if (!hr_coco_coordinate(number, &value))
            return hr_fail(err, HR_EDATA,
                           "has %s in its keypoints, which is no number within %d of 0",
                           hr_quote(number->text.data, number->text.size).text, HR_OUTLINE_REACH);
        numbers[i] = (float)value;
    }
    *points = (uint16_t)(length / 3);
    return HR_OK;
}

/* Leaves its details in the scratch. Nothing is looked at that the options do not ask for. */
static hr_status read_object(hr_coco_tables *tables, const hr_json_token *object,
                             hr_coco_annotation *annotation, hr_error *err)
{
    const hr_annotated_set *set = tables->set;
    hr_buf *details = &tables->scratch;
    details->size = 0;
    if (!hr_coco_integer(hr_coco_member(object, "category_id"), &annotation->category))
        return hr_fail(err, HR_EDATA, "has no `category_id` that is a whole number");
    hr_status rc = read_box(object, annotation->box, err);
    const hr_json_token *points = set->keypoints ? hr_coco_member(object, "keypoints") : NULL;
    if (!rc && points) rc = read_keypoints(points, details, &annotation->points, err);
    const hr_json_token *shape = set->masks ? hr_coco_member(object, "segmentation") : NULL;
    hr_outline_kind kind = HR_OUTLINE_POLYGONS;
    if (!rc && shape) rc = hr_coco_read_segmentation(shape, details, &kind, err);
    if (rc) return rc;
    annotation->outline_kind = (uint8_t)kind;
    annotation->size = (uint32_t)(details->size - hr_coco_keypoint_bytes(annotation));
    tables->outlines += annotation->size > 0;
    tables->most_points = HR_MAX(tables->most_points, annotation->points);
    return HR_OK;
}

static bool is_crowd(const hr_json_token *object)
{
    const hr_json_token *flag = hr_coco_member(object, "iscrowd");
    int64_t number;
    if (hr_coco_integer(flag, &number)) return number != 0;
    return flag && hr_bytes_alike(flag->text, hr_text_bytes("true"));
}

static hr_status add_annotation(hr_coco_tables *tables, const hr_json_token *object, hr_error *err)
{
    hr_coco_annotation annotation = {.is_crowd = is_crowd(object)};
    hr_status rc = read_image_id(tables, object, "image_id", &annotation.image, err);
    if (rc) return rc;
    const hr_json_token *caption = hr_coco_member(object, "caption");
    hr_error why;
    if (is_text(caption) && !hr_coco_member(object, "category_id")) {
        annotation.is_caption = true;
        annotation.details = keep(tables, caption->text);
        annotation.size = (uint32_t)caption->text.size;
        tables->captions++;
    } else if (!read_object(tables, object, &annotation, &why)) {
        annotation.details = keep(tables, (hr_bytes){tables->scratch.data, tables->scratch.size});
    } else if (why.status != HR_EDATA) {
        return hr_error_copy(err, &why);
    } else if (hr_coco_member(object, "segments_info")) {
        return hr_fail(err, HR_EDATA,
                       "is panoptic, and its masks lie in PNG files, which are not read; give the "
                       "file of instances");
    } else {
        annotation.is_bad = true;
        annotation.details = (const uint8_t *)keep_text(tables, hr_text_bytes(why.message));
    }
    bool added =
        annotation.details && hr_buf_append(&tables->annotations, &annotation, sizeof annotation);
    return added ? HR_OK : hr_no_memory(err);
}

/* ---- The file ---- */

#define SECTION_KEYS "images|annotations|categories"
enum { IMAGES, ANNOTATIONS, CATEGORIES };

static const struct {
    const char *key;
    hr_status (*add)(hr_coco_tables *tables, const hr_json_token *object, hr_error *err);
} sections[] = {
    [IMAGES] = {"images", add_image},
    [ANNOTATIONS] = {"annotations", add_annotation},
    [CATEGORIES] = {"categories", add_category},
};

/* `section` is -1 for a list that is only passed over. */
static hr_status read_list(hr_coco_tables *tables, hr_json_stream *json, int section, hr_error *err)
{
    for (int64_t number = 0;; number++) {
        const hr_json_token *element;
        hr_status rc = hr_json_stream_next(json, ']', err);
        if (!rc) rc = hr_json_stream_value(json, &element, err);
        if (rc) return rc == HR_END ? HR_OK : rc;
        if (section < 0) continue;
        rc = element->kind == HR_JSON_OBJECT ? sections[section].add(tables, element, err)
                                             : hr_fail(err, HR_EDATA, "is no object");
        if (rc == HR_EDATA) hr_error_prefix(err, "%s[%" PRId64 "]", sections[section].key, number);
        if (rc) return rc;
    }
}

static hr_status read_member(hr_coco_tables *tables, hr_json_stream *json, bool *has_images,
                             hr_error *err)
{
    int section;
    bool is_list;
    hr_status rc = hr_json_stream_key(json, SECTION_KEYS, &section, err);
    if (!rc) rc = hr_json_stream_enter(json, '[', &is_list, err);
    if (rc) return rc;
    *has_images |= is_list && section == IMAGES;
    if (is_list) return read_list(tables, json, section, err);
    const hr_json_token *value;
    rc = hr_json_stream_value(json, &value, err);
    if (rc || section < 0 || value->kind == HR_JSON_NULL) return rc;
    return hr_fail(err, HR_EDATA, "is no COCO file: its `%s` is no list", sections[section].key);
}

static hr_status read_json(hr_coco_tables *tables, hr_json_stream *json, hr_error *err)
{
    bool is_object, has_images = false;
    hr_status rc = hr_json_stream_enter(json, '{', &is_object, err);
    if (rc) return rc;
    if (!is_object) return hr_fail(err, HR_EDATA, "is no COCO file: it does not start with '{'");
    while (!rc) {
        rc = hr_json_stream_next(json, '}', err);
        if (!rc) rc = read_member(tables, json, &has_images, err);
    }
    if (rc != HR_END) return rc;
    if (has_images) return hr_json_stream_finish(json, err);
    return hr_fail(err, HR_EDATA, "is no COCO file: it has no list of `images`");
}

static hr_status open_text(hr_file *file, const char *encoding, hr_stream **stream, hr_error *err)
{
    uint8_t head[64];
    size_t size = (size_t)HR_MIN(hr_file_size(file), (int64_t)sizeof head);
    hr_status rc = hr_file_read(file, 0, head, size, err);
    if (!rc) rc = hr_stream_open(file, hr_compression_of((hr_bytes){head, size}), stream, err);
    return rc ? rc : hr_stream_decode(stream, encoding, err);
}

hr_status hr_coco_read_file(hr_coco_tables *tables, hr_coco_file *file, const char *encoding,
                            hr_error *err)
{
    file->first_image = HR_BUF_COUNT(tables->images, hr_coco_image);
    file->first_annotation = HR_BUF_COUNT(tables->annotations, hr_coco_annotation);
    hr_file *opened;
    hr_status rc =
        hr_file_open(tables->set->set.source.filesystem, file->path, false, &opened, err);
    if (rc) return rc;
    tables->version = hr_key(tables->version, hr_file_version(opened));
    hr_json_stream json = {0};
    rc = open_text(opened, encoding, &json.stream, err);
    if (!rc) rc = read_json(tables, &json, err);
    if (rc == HR_EDATA) hr_error_prefix(err, "%s", file->path);
    hr_json_stream_close(&json);
    hr_file_close(opened);
    file->images = HR_BUF_COUNT(tables->images, hr_coco_image) - file->first_image;
    file->annotations =
        HR_BUF_COUNT(tables->annotations, hr_coco_annotation) - file->first_annotation;
    return rc;
}
