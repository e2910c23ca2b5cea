#include "readers/annotations/yolo/rows.h"

#include "core/base/number.h"
#include "core/base/span.h"
#include "readers/annotations/twins.h"
#include "readers/annotations/yolo/description.h"

#include <inttypes.h>
#include <math.h>

/* Objects may reach over the edge. What lies further from the image's middle is no fraction. */
#define FURTHEST 1.0
#define BOX_NUMBERS 4
/* COCO's visibility of a point that is labelled and shows. */
#define VISIBLE 2
/* Of a side: how far a pose's box may leave the image, and a point the box, in a guess. */
#define SLACK 0.02

typedef struct row {
    int64_t label;
    const double *numbers; /* after the class */
    size_t count;
} row;

static bool is_polygon(const hr_yolo_rules *rules, const row *object)
{
    return !rules->point_numbers && object->count > BOX_NUMBERS;
}

/* ---- Checking a line ---- */

static bool ends_line(uint8_t byte)
{
    return byte == '\n' || byte == '\r';
}

/* Takes a line off the text. */
static hr_status read_numbers(hr_bytes *text, double *numbers, size_t *count, hr_error *err)
{
    const uint8_t *at = text->data, *end = at + text->size;
    for (*count = 0;; ++*count) {
        while (at < end && hr_is_space(*at) && !ends_line(*at)) at++;
        if (at == end || ends_line(*at)) break;
        const uint8_t *word = at;
        while (at < end && !hr_is_space(*at)) at++;
        size_t size = (size_t)(at - word);
        if (!hr_parse_double((const char *)word, size, &numbers[*count]) ||
            !isfinite(numbers[*count]))
            return hr_fail(err, HR_EDATA, "%s is not a number%s", hr_quote(word, size).text,
                           memchr(word, ',', size) ? "; write decimal points, and spaces between"
                                                   : "");
    }
    if (end - at > 1 && at[0] == '\r' && at[1] == '\n') at++;
    if (at < end) at++;
    *text = (hr_bytes){at, (size_t)(end - at)};
    return HR_OK;
}

static hr_status read_label(const hr_yolo_rules *rules, double number, int64_t *label,
                            hr_error *err)
{
    size_t classes = rules->classes;
    if (!classes)
        classes = rules->set->masks == HR_SEMANTIC_MASK ? HR_MAX_MASK_CLASSES : HR_YOLO_MAX_CLASSES;
    if (rules->description && number >= (double)classes && number < HR_YOLO_MAX_CLASSES)
        return hr_fail(err, HR_EDATA,
                       "has the class %d, but %s names only 0 to %zu; to do without names, give "
                       "the format yolo(yaml=none)",
                       (int)number, rules->description, classes - 1);
    if (number < 0 || number >= (double)classes || number != floor(number))
        return hr_fail(err, HR_EDATA, "the class is not a whole number from 0 to %zu", classes - 1);
    *label = rules->classes ? rules->labels[(size_t)number] : (int64_t)number;
    return HR_OK;
}

static hr_status check_count(const hr_yolo_rules *rules, size_t count, hr_error *err)
{
    if (rules->point_numbers) {
        size_t wanted = BOX_NUMBERS + (size_t)(rules->set->points * rules->point_numbers);
        if (count == wanted) return HR_OK;
        return hr_fail(err, HR_EDATA,
                       "the row has %zu numbers, but the keypoints' shape asks for %zu", count + 1,
                       wanted + 1);
    }
    if (count == BOX_NUMBERS && rules->set->masks)
        return hr_fail(err, HR_EDATA, "the row is a box, but a mask needs a polygon");
    if (count >= BOX_NUMBERS && count % 2 == 0) return HR_OK;
    hr_error_set(err, HR_EDATA,
                 "the row has %zu number%s, which is no class with a box or a polygon", count + 1,
                 count ? "s" : "");
    if (count == BOX_NUMBERS + 1)
        hr_error_append(err, "; if the last is a prediction's confidence, remove it");
    else if (count > BOX_NUMBERS && (count - BOX_NUMBERS) % 3 == 0)
        hr_error_append(err, "; for poses, give the format yolo(keypoint_shape=[%zu,3])",
                        (count - BOX_NUMBERS) / 3);
    return HR_EDATA;
}

static hr_status check_fractions(const double *numbers, size_t count, hr_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (fabs(numbers[i] - 0.5) > FURTHEST)
            return hr_fail(err, HR_EDATA,
                           "the row has a coordinate far outside 0 to 1; divide pixels by the "
                           "image's width and height");
    return HR_OK;
}

/* Without a visibility, a point that is not labelled lies at the origin or before it. */
static double visibility(const double *point, int numbers)
{
    if (numbers == 3) return point[2];
    return point[0] < 0 || point[1] < 0 || (point[0] == 0 && point[1] == 0) ? 0 : VISIBLE;
}

/* Whether every third number after a box is a visibility. */
static bool looks_like_pose(const row *object)
{
    for (size_t at = BOX_NUMBERS + 2; at < object->count; at += 3) {
        double shows = object->numbers[at];
        if (shows != 0 && shows != 1 && shows != VISIBLE) return false;
    }
    return (object->count - BOX_NUMBERS) % 3 == 0;
}

/* An even number of keypoints makes a row as long as a polygon's. */
static hr_status check_polygon(const row *object, hr_error *err)
{
    hr_status rc = check_fractions(object->numbers, object->count, err);
    if (!rc || !looks_like_pose(object)) return rc;
    return hr_fail(err, HR_EDATA,
                   "the row is no polygon of fractions; for poses, give the format "
                   "yolo(keypoint_shape=[%zu,3])",
                   (object->count - BOX_NUMBERS) / 3);
}

static hr_status check_row(const hr_yolo_rules *rules, const row *object, hr_error *err)
{
    const double *numbers = object->numbers;
    hr_status rc = check_count(rules, object->count, err);
    if (rc) return rc;
    if (is_polygon(rules, object)) return check_polygon(object, err);
    if (numbers[2] < 0 || numbers[3] < 0)
        return hr_fail(err, HR_EDATA, "the box has a negative width or height");
    rc = check_fractions(numbers, BOX_NUMBERS, err);
    for (size_t at = BOX_NUMBERS; at < object->count && !rc; at += (size_t)rules->point_numbers)
        if (visibility(numbers + at, rules->point_numbers) > 0)
            rc = check_fractions(numbers + at, 2, err);
    return rc;
}

/* ---- Poses that pass for polygons ---- */

/* Whether it starts with a box in the image that holds most of its labelled points. */
static bool fits_as_pose(const row *object)
{
    const double *box = object->numbers;
    for (size_t axis = 0; axis < 2; axis++)
        if (fabs(box[axis] - 0.5) + box[axis + 2] / 2 > 0.5 + SLACK) return false;
    size_t inside = 0, outside = 0;
    for (size_t at = BOX_NUMBERS; at < object->count; at += 2) {
        const double *point = object->numbers + at;
        if (visibility(point, 2) <= 0) continue;
        bool is_inside = fabs(point[0] - box[0]) <= box[2] / 2 + SLACK &&
                         fabs(point[1] - box[1]) <= box[3] / 2 + SLACK;
        inside += is_inside;
        outside += !is_inside;
    }
    return inside >= outside;
}

/* The count alone would not do, since oriented boxes are all polygons of four points. */
static bool agrees(hr_yolo_pose_guess *guess, const row *object)
{
    if (object->count <= BOX_NUMBERS || object->count % 2) return false;
    size_t points = (object->count - BOX_NUMBERS) / 2;
    if (!guess->rows++) guess->points = points;
    return points == guess->points && fits_as_pose(object);
}

bool hr_yolo_guess_poses(hr_yolo_pose_guess *guess, hr_bytes text)
{
    double *numbers = hr_calloc(text.size / 2 + 1, sizeof *numbers);
    if (!numbers) return false;
    while (text.size && !guess->is_ruled_out) {
        size_t found;
        guess->is_ruled_out =
            read_numbers(&text, numbers, &found, NULL) != HR_OK ||
            (found && !agrees(guess, &(row){.numbers = numbers + 1, .count = found - 1}));
    }
    hr_free(numbers);
    return true;
}

/* ---- The fields ---- */

static void write_box(const hr_yolo_rules *rules, const row *object, float box[4])
{
    const double *numbers = object->numbers;
    for (size_t axis = 0; axis < 2; axis++) {
        double least = numbers[axis], most = least;
        if (is_polygon(rules, object)) {
            for (size_t at = axis; at < object->count; at += 2) {
                least = HR_MIN(least, numbers[at]);
                most = HR_MAX(most, numbers[at]);
            }
        } else {
            least -= numbers[axis + 2] / 2;
            most += numbers[axis + 2] / 2;
        }
        box[axis] = (float)least;
        box[axis + 2] = (float)most;
    }
}

static void write_keypoints(const hr_yolo_rules *rules, const row *object, float *to)
{
    for (size_t at = BOX_NUMBERS; at < object->count; at += (size_t)rules->point_numbers, to += 3) {
        const double *point = object->numbers + at;
        double shows = visibility(point, rules->point_numbers);
        if (shows <= 0) continue;
        to[0] = (float)point[0];
        to[1] = (float)point[1];
        to[2] = (float)HR_MIN(shows, VISIBLE);
    }
}

static hr_status write_rows(const hr_yolo_rules *rules, const char *path, const row *objects,
                            size_t count, hr_sample *sample, int slot, hr_error *err)
{
    size_t numbers = 0;
    for (size_t i = 0; i < count; i++) numbers += objects[i].count;
    hr_object_rows rows;
    hr_status rc = hr_annotated_set_rows(rules->set, sample, slot, count, numbers * sizeof(double),
                                         &rows, err);
    if (rc) return rc;
    uint64_t *hashes = hr_sample_scratch(sample, count * sizeof *hashes);
    if (!hashes) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        const row *object = &objects[i];
        rows.labels[i] = object->label;
        write_box(rules, object, rows.boxes + 4 * i);
        hashes[i] = hr_object_hash(rows.boxes + 4 * i, object->label);
        if (rows.keypoints)
            write_keypoints(rules, object, rows.keypoints + i * (size_t)rules->set->points * 3);
        if (!rows.outlines) continue;
        hr_bytes body = {(const uint8_t *)object->numbers, object->count * sizeof(double)};
        rows.outlines = hr_outline_write(
            rows.outlines, (hr_outline){HR_OUTLINE_FRACTIONS, hr_mask_value(object->label), body});
    }
    if (hr_count_twins(hashes, count))
        hr_note(rules->notes, "%s: has two objects of one class with the same box; both are kept",
                path);
    return HR_OK;
}

hr_status hr_yolo_read_rows(const hr_yolo_rules *rules, const char *path, hr_bytes text,
                            hr_sample *sample, int slot, hr_error *err)
{
    /* All numbers but the last take a digit and a space at least. */
    size_t most_numbers = text.size / 2 + 1, count = 0;
    double *numbers = hr_sample_scratch(sample, most_numbers * sizeof *numbers);
    row *objects = hr_sample_scratch(sample, most_numbers / (1 + BOX_NUMBERS) * sizeof *objects);
    if (!numbers || !objects) return hr_no_memory(err);
    for (size_t line = 1; text.size; line++) {
        size_t found;
        hr_status rc = read_numbers(&text, numbers, &found, err);
        if (!rc && !found) continue;
        row object = {.numbers = numbers + 1, .count = found - 1};
        if (!rc) rc = check_row(rules, &object, err);
        if (!rc) rc = read_label(rules, numbers[0], &object.label, err);
        if (rc) {
            hr_error_prefix(err, "%s:%zu", path, line);
            return rc;
        }
        if (object.label == HR_LEFT_OUT) continue;
        objects[count++] = object;
        numbers += found;
    }
    return write_rows(rules, path, objects, count, sample, slot, err);
}
