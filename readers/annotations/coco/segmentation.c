#include "readers/annotations/coco/segmentation.h"

#include "readers/annotations/coco/values.h"

#include <inttypes.h>

#define VARINT_BYTES 10

/* Some tools write a lone polygon without the list around it. */
static const hr_json_token *first_polygon(const hr_json_token *list)
{
    return list->extent > 1 && list[1].kind != HR_JSON_ARRAY ? list : list + 1;
}

/* An odd last number is passed over, as pycocotools does. */
static hr_status add_polygon(const hr_json_token *polygon, hr_buf *body, hr_error *err)
{
    int64_t length = hr_coco_length(polygon);
    if (length < 0) return hr_fail(err, HR_EDATA, "has a polygon that is no list of numbers");
    if (length < 2) return HR_OK;
    uint8_t *at = hr_buf_room(body, (size_t)(length + 1) * VARINT_BYTES);
    if (!at) return hr_no_memory(err);
    at = hr_write_varint(at, (uint64_t)length / 2);
    int last[2] = {0, 0};
    for (int64_t i = 0; i < length / 2 * 2; i++) {
        const hr_json_token *number = polygon + 1 + i;
        double value;
        if (!hr_coco_coordinate(number, &value))
            return hr_fail(err, HR_EDATA, "has %s in a polygon, which is no number within %d of 0",
                           hr_quote(number->text.data, number->text.size).text, HR_OUTLINE_REACH);
        int place = hr_outline_snap(value);
        at = hr_write_varint(at, hr_outline_fold(place - last[i % 2]));
        last[i % 2] = place;
    }
    body->size = (size_t)(at - body->data);
    return HR_OK;
}

static hr_status add_polygons(const hr_json_token *list, hr_buf *body, hr_error *err)
{
    hr_status rc = HR_OK;
    int count = 0;
    for (const hr_json_token *each = first_polygon(list); each < list + list->extent && !rc;
         each += each->extent) {
        if (++count > HR_COCO_MAX_POLYGONS)
            return hr_fail(err, HR_EDATA, "has more polygons than the limit of %d",
                           HR_COCO_MAX_POLYGONS);
        rc = add_polygon(each, body, err);
    }
    return rc;
}

typedef struct run_writer {
    uint8_t *at;
    int64_t pixels_left;
} run_writer;

static bool add_run(run_writer *runs, int64_t length)
{
    if (length < 0 || length > runs->pixels_left) return false;
    runs->pixels_left -= length;
    runs->at = hr_write_varint(runs->at, (uint64_t)length);
    return true;
}

static bool add_listed_runs(const hr_json_token *counts, run_writer *runs)
{
    for (uint32_t i = 1; i < counts->extent; i++) {
        int64_t length;
        if (!hr_coco_integer(counts + i, &length) || !add_run(runs, length)) return false;
    }
    return true;
}

/* A signed number, lowest bits first. Each character is '0' plus five bits, and plus 32 if more
 * follow. */
static bool take_packed_number(const uint8_t **at, const uint8_t *end, int64_t *number)
{
    *number = 0;
    for (int64_t weight = 1; *at < end && weight < (int64_t)1 << 55; weight *= 32) {
        int code = *(*at)++ - '0';
        if (code < 0 || code > 63) return false;
        *number += (code & 31) * weight;
        if (code & 32) continue;
        if (code & 16) *number -= 32 * weight;
        return true;
    }
    return false;
}

/* From the fourth on, a number is the difference from the last run of the same colour. */
static bool add_packed_runs(hr_bytes text, run_writer *runs)
{
    const uint8_t *at = text.data, *end = at + text.size;
    int64_t last[2] = {0, 0};
    for (size_t i = 0; at < end; i++) {
        int64_t number;
        if (!take_packed_number(&at, end, &number)) return false;
        last[i % 2] = i > 2 ? last[i % 2] + number : number;
        if (!add_run(runs, last[i % 2])) return false;
    }
    return true;
}

static bool read_side(const hr_json_token *token, int64_t *side)
{
    return hr_coco_integer(token, side) && *side > 0 && *side <= HR_OUTLINE_REACH;
}

static hr_status add_runs(const hr_json_token *rle, hr_buf *body, hr_error *err)
{
    const hr_json_token *size = hr_coco_member(rle, "size"),
                        *counts = hr_coco_member(rle, "counts");
    int64_t height, width;
    if (hr_coco_length(size) != 2 || !read_side(size + 1, &height) || !read_side(size + 2, &width))
        return hr_fail(err, HR_EDATA, "has an RLE whose size is not a height and a width");
    bool is_packed = counts && counts->kind == HR_JSON_STRING;
    if (!counts || (!is_packed && hr_coco_length(counts) < 0))
        return hr_fail(err, HR_EDATA, "has an RLE whose counts are neither text nor numbers");
    size_t most = is_packed ? counts->text.size : counts->extent;
    run_writer runs = {hr_buf_room(body, (most + 2) * VARINT_BYTES), height * width};
    if (!runs.at) return hr_no_memory(err);
    runs.at = hr_write_varint(hr_write_varint(runs.at, (uint64_t)height), (uint64_t)width);
    bool added = is_packed ? add_packed_runs(counts->text, &runs) : add_listed_runs(counts, &runs);
    if (!added || runs.pixels_left)
        return hr_fail(err, HR_EDATA,
                       "has an RLE whose counts do not add up to its %" PRId64 " x %" PRId64
                       " pixels",
                       width, height);
    body->size = (size_t)(runs.at - body->data);
    return HR_OK;
}

hr_status hr_coco_read_segmentation(const hr_json_token *segmentation, hr_buf *body,
                                    hr_outline_kind *kind, hr_error *err)
{
    *kind = segmentation->kind == HR_JSON_OBJECT ? HR_OUTLINE_RUNS : HR_OUTLINE_POLYGONS;
    if (segmentation->kind == HR_JSON_OBJECT) return add_runs(segmentation, body, err);
    if (segmentation->kind == HR_JSON_ARRAY) return add_polygons(segmentation, body, err);
    return hr_fail(err, HR_EDATA, "has a segmentation that is neither polygons nor an RLE");
}

bool hr_coco_polygons_box(const hr_json_token *segmentation, float box[4])
{
    if (!segmentation || segmentation->kind != HR_JSON_ARRAY) return false;
    box[0] = box[1] = INFINITY;
    box[2] = box[3] = -INFINITY;
    for (const hr_json_token *each = first_polygon(segmentation);
         each < segmentation + segmentation->extent; each += each->extent) {
        int64_t length = hr_coco_length(each) / 2 * 2;
        for (int64_t i = 0; i < length; i++) {
            double value;
            if (!hr_coco_coordinate(each + 1 + i, &value)) return false;
            box[i % 2] = HR_MIN(box[i % 2], (float)value);
            box[i % 2 + 2] = HR_MAX(box[i % 2 + 2], (float)value);
        }
    }
    return box[0] <= box[2];
}
