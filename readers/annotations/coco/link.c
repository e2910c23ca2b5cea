/* From ids to images and labels, and the checks that need a whole file. */
#include "readers/annotations/coco/tables.h"
#include "readers/annotations/twins.h"

#include <inttypes.h>
#include <stdlib.h>

/* Boxes are often drawn a little over the edge. */
#define EDGE_PIXELS 2
/* One in a hundred of COCO's own annotations is a crowd. CVAT calls each painted mask one. */
#define USUAL_CROWDS_PART 10

/* Annotations that are worth a note. */
typedef struct tally {
    size_t count, first;
} tally;

typedef struct image_place {
    int64_t id;
    size_t place;
} image_place;

typedef struct linker {
    hr_coco_tables *tables;
    const hr_coco_file *file;
    const int64_t *labels;
    image_place *by_id;
    size_t kept;
    float largest; /* coordinate of those */
    tally orphans, outside, unshaped, crowds;
} linker;

static void count_in(tally *all, size_t number)
{
    if (!all->count++) all->first = number;
}

/* Of structs that start with an id. */
static int by_id(const void *first, const void *second)
{
    int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

/* Nothing tells which of two images with one id is meant, so both are bad. */
static hr_status index_images(linker *job, hr_error *err)
{
    const hr_coco_file *file = job->file;
    hr_coco_image *images = hr_coco_images(job->tables);
    for (size_t i = 0; i < file->images; i++)
        job->by_id[i] = (image_place){images[file->first_image + i].id, file->first_image + i};
    qsort(job->by_id, file->images, sizeof *job->by_id, by_id);
    for (size_t i = 1; i < file->images; i++) {
        if (job->by_id[i].id != job->by_id[i - 1].id) continue;
        size_t a = job->by_id[i - 1].place, b = job->by_id[i].place;
        images[a].problem = images[b].problem = hr_arena_printf(
            &job->tables->set->set.source.arena,
            "%s: images[%zu] and images[%zu] have the same id, so their annotations cannot be told "
            "apart",
            file->path, HR_MIN(a, b) - file->first_image, HR_MAX(a, b) - file->first_image);
        if (!images[a].problem) return hr_no_memory(err);
    }
    return HR_OK;
}

/* An image that states no size takes that of its first RLE. */
static hr_status check_runs(const hr_coco_annotation *annotation, hr_coco_image *image,
                            hr_error *err)
{
    hr_bytes body = hr_coco_outline_body(annotation);
    const uint8_t *at = body.data;
    uint64_t size[2];
    for (int i = 0; i < 2; i++) {
        hr_read_varint(&at, body.data + body.size, &size[i]);
        if (!image->size[i]) image->size[i] = (int64_t)size[i];
    }
    if (size[0] == (uint64_t)image->size[0] && size[1] == (uint64_t)image->size[1]) return HR_OK;
    return hr_fail(err, HR_EDATA,
                   "has an RLE of %" PRIu64 " x %" PRIu64 " pixels, but its image is said to be "
                   "%" PRId64 " x %" PRId64,
                   size[1], size[0], image->size[1], image->size[0]);
}

/* Turns its category into a label. HR_DROP if it is left out. */
static hr_status check_object(const linker *job, hr_coco_annotation *annotation,
                              hr_coco_image *image, hr_error *err)
{
    const hr_coco_tables *tables = job->tables;
    if (annotation->is_bad) return hr_fail(err, HR_EDATA, "%s", (const char *)annotation->details);
    if (annotation->is_caption != tables->set->has_captions)
        return annotation->is_caption ? HR_DROP : hr_fail(err, HR_EDATA, "has no caption");
    if (annotation->is_caption) return HR_OK;
    const hr_coco_category *all = HR_BUF_ITEMS(tables->categories, hr_coco_category);
    size_t count = HR_BUF_COUNT(tables->categories, hr_coco_category);
    const hr_coco_category *category =
        count ? bsearch(&annotation->category, all, count, sizeof *all, by_id) : NULL;
    if (!category)
        return hr_fail(err, HR_EDATA, "has the category_id %" PRId64 ", which `categories` lacks",
                       annotation->category);
    annotation->category = job->labels[category - all];
    if (annotation->category == HR_LEFT_OUT) return HR_DROP;
    size_t points = category->keypoints.count;
    if (points && annotation->points && annotation->points != points)
        return hr_fail(err, HR_EDATA, "has %d keypoints, but its category has %zu",
                       annotation->points, points);
    return annotation->outline_kind == HR_OUTLINE_RUNS ? check_runs(annotation, image, err) : HR_OK;
}

static bool reaches_outside(const float box[4], const int64_t size[2])
{
    return size[0] &&
           (HR_MIN(box[0], box[1]) < -EDGE_PIXELS || box[2] - EDGE_PIXELS > (float)size[1] ||
            box[3] - EDGE_PIXELS > (float)size[0]);
}

static hr_status link_annotation(linker *job, size_t number, hr_error *err)
{
    hr_coco_tables *tables = job->tables;
    hr_coco_annotation *annotation =
        hr_coco_annotations(tables) + job->file->first_annotation + number;
    const image_place *found =
        bsearch(&annotation->image, job->by_id, job->file->images, sizeof *found, by_id);
    annotation->image = -1;
    if (!found) {
        count_in(&job->orphans, number);
        return HR_OK;
    }
    if (annotation->is_crowd && !tables->set->crowd) {
        count_in(&job->crowds, number);
        return HR_OK;
    }
    hr_coco_image *image = hr_coco_images(tables) + found->place;
    hr_error why;
    hr_status verdict = image->problem ? HR_DROP : check_object(job, annotation, image, &why);
    if (verdict == HR_DROP) return HR_OK;
    if (verdict) {
        image->problem = hr_arena_printf(&tables->set->set.source.arena, "%s: annotations[%zu] %s",
                                         job->file->path, number, why.message);
        return image->problem ? HR_OK : hr_no_memory(err);
    }
    annotation->image = (int64_t)found->place;
    image->count++;
    job->kept++;
    job->largest = HR_MAX(job->largest, HR_MAX(annotation->box[2], annotation->box[3]));
    if (reaches_outside(annotation->box, image->size)) count_in(&job->outside, number);
    if (tables->set->masks && !annotation->size) count_in(&job->unshaped, number);
    return HR_OK;
}

/* Each image's annotations keep the order of the file. */
static bool group_by_image(const linker *job)
{
    hr_coco_tables *tables = job->tables;
    const hr_coco_file *file = job->file;
    size_t next = HR_BUF_COUNT(tables->order, uint32_t);
    if (!hr_buf_extend(&tables->order, job->kept * sizeof(uint32_t))) return false;
    hr_coco_image *images = hr_coco_images(tables);
    for (size_t i = file->first_image; i < file->first_image + file->images; i++) {
        images[i].first = (uint32_t)next;
        next += images[i].count;
        images[i].count = 0;
    }
    for (size_t i = file->first_annotation; i < file->first_annotation + file->annotations; i++) {
        int64_t place = hr_coco_annotations(tables)[i].image;
        if (place >= 0) HR_BUF_ITEMS(tables->order, uint32_t)
        [images[place].first + images[place].count++] = (uint32_t)i;
    }
    return true;
}

/* Counts them by image. */
static bool find_twins(const linker *job, tally *twins)
{
    hr_coco_tables *tables = job->tables;
    for (size_t i = 0; i < job->file->images && !tables->set->has_captions; i++) {
        const hr_coco_image *image = hr_coco_images(tables) + job->file->first_image + i;
        tables->scratch.size = 0;
        uint64_t *hashes = hr_buf_room(&tables->scratch, image->count * sizeof *hashes);
        if (!hashes) return false;
        const uint32_t *own = HR_BUF_ITEMS(tables->order, uint32_t) + image->first;
        for (uint32_t k = 0; k < image->count; k++) {
            const hr_coco_annotation *annotation = hr_coco_annotations(tables) + own[k];
            hashes[k] = hr_object_hash(annotation->box, annotation->category);
        }
        if (hr_count_twins(hashes, image->count)) count_in(twins, i);
    }
    return true;
}

static bool note(const linker *job, hr_buf *notes, tally found, const char *list, const char *what)
{
    if (!found.count) return true;
    if (found.count == 1)
        return hr_buf_printf(notes, "%s: %s[%zu] %s\n", job->file->path, list, found.first, what);
    return hr_buf_printf(notes, "%s: %s[%zu], like %zu more, %s\n", job->file->path, list,
                         found.first, found.count - 1, what);
}

static bool add_notes(const linker *job, hr_buf *notes)
{
    tally twins = {0}, fractions = {0}, crowds = {0};
    if (job->crowds.count > job->file->annotations / USUAL_CROWDS_PART) crowds = job->crowds;
    if (job->largest > 0 && job->largest < 1.5f) fractions.count = job->file->annotations;
    return find_twins(job, &twins) &&
           note(job, notes, job->orphans, "annotations",
                "has an image_id that `images` lacks, and is left out") &&
           note(job, notes, crowds, "annotations",
                "has `iscrowd` set, and is left out; the format coco(crowd=true) keeps such "
                "objects") &&
           note(job, notes, fractions, "annotations",
                "has a bbox within the first pixel; COCO's are in pixels, not in fractions") &&
           note(job, notes, job->outside, "annotations",
                "has a bbox that reaches outside its image; COCO's are x, y, a width and a "
                "height") &&
           note(job, notes, job->unshaped, "annotations",
                "has no segmentation, so its mask is empty") &&
           note(job, notes, twins, "images",
                "has two objects of one category with the same bbox; both are kept");
}

hr_status hr_coco_link(hr_coco_tables *tables, const hr_coco_file *file, const int64_t *labels,
                       hr_buf *notes, hr_error *err)
{
    linker job = {.tables = tables, .file = file, .labels = labels};
    job.by_id = hr_calloc(file->images + 1, sizeof *job.by_id);
    hr_status rc = job.by_id ? index_images(&job, err) : hr_no_memory(err);
    for (size_t i = 0; i < file->annotations && !rc; i++) rc = link_annotation(&job, i, err);
    hr_free(job.by_id);
    if (rc) return rc;
    return group_by_image(&job) && add_notes(&job, notes) ? HR_OK : hr_no_memory(err);
}
