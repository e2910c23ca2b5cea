#include "parsers/sheet/sheet.h"

#include "core/step/binder.h"
#include "parsers/sheet/marks.h"

#include <math.h>
#include <spng.h>

#define GAP 2
#define LARGEST_PLAIN_CELL 256
/* Marks need more room, as far as a screen has it. */
#define MARKED_SHEET_WIDTH 1600
#define SMALLEST_MARKED_CELL 160
#define LARGEST_MARKED_CELL 640

/* The first that takes any field draws the first such field. Any matrix could be an image, so
 * those that know their fields by an attribute come before that. */
static const hr_painter *const painters[] = {&hr_features_painter, &hr_waveform_painter,
                                             &hr_image_painter, &hr_band_painter};

typedef struct sheet {
    const hr_sheet_request *request;
    hr_arena arena;
    const hr_painter *painter;
    hr_subject *subjects;
    int count, columns;
    bool has_marks;
    hr_sheet_grid grid; /* zeroed unless the painter has its own */
    hr_canvas canvas;
} sheet;

/* ---- Choosing the field ---- */

static hr_status collect(sheet *page, const char *name, bool mask, hr_error *err)
{
    const hr_sheet_request *request = page->request;
    hr_subject subject = {.request = request};
    hr_status rc = hr_binder_find(request->binder, name, &subject.slot, NULL);
    if (rc) return HR_OK; /* the batcher has added it */
    if (hr_is_decoded_mask(request->binder, subject.slot) != mask) return HR_OK;
    for (size_t b = 0; b < request->count; b++) {
        subject.batch = request->batches[b];
        const hr_tensor *field = hr_batch_get(subject.batch, name);
        for (subject.row = 0; field && subject.row < subject.batch->size; subject.row++) {
            if (page->count == request->samples) return HR_OK;
            rc = hr_tensor_sample(field, subject.row, &page->arena, &subject.value, err);
            if (rc) return rc;
            if (hr_tensor_bytes(&subject.value) && page->painter->measure(&subject))
                page->subjects[page->count++] = subject;
        }
    }
    return HR_OK;
}

static hr_status collect_first(sheet *page, bool mask, hr_error *err)
{
    const hr_sheet_request *request = page->request;
    int fields = request->count ? request->batches[0]->field_count : 0;
    for (size_t i = 0; i < HR_COUNT(painters); i++) {
        page->painter = painters[i];
        for (int field = 0; field < fields; field++) {
            hr_status rc = collect(page, request->batches[0]->names[field], mask, err);
            if (rc || page->count) return rc;
        }
    }
    return HR_OK;
}

static hr_status choose_subjects(sheet *page, hr_error *err)
{
    page->subjects = hr_arena_calloc(&page->arena, HR_SHEET_MOST, sizeof *page->subjects);
    if (!page->subjects) return hr_no_memory(err);
    /* A mask is the subject only where there is no image to draw it on. */
    hr_status rc = collect_first(page, false, err);
    if (!rc && !page->count) rc = collect_first(page, true, err);
    if (rc || page->count) return rc;
    return hr_fail(err, HR_EINVAL,
                   "a picture needs a field of images, shaped [H,W], [H,W,C] or [C,H,W]; decode or "
                   "reshape one in the parser chain, or decode audio");
}

/* ---- Drawing ---- */

static void find_range(const sheet *page, hr_sheet_cell *cell)
{
    cell->high = 255;
    if (page->subjects[0].value.dtype == HR_UINT8) return;
    cell->low = INFINITY;
    cell->high = -INFINITY;
    for (int i = 0; i < page->count; i++) {
        const hr_tensor *value = &page->subjects[i].value;
        size_t count = hr_tensor_bytes(value) / hr_item_size(value->dtype);
        for (size_t at = 0; at < count; at++) {
            double number = hr_number_at(value, at);
            if (!isfinite(number)) continue;
            cell->low = HR_MIN(cell->low, number);
            cell->high = HR_MAX(cell->high, number);
        }
    }
}

/* Frozen: a picture without marks only shrinks, and by a whole factor. */
static double step_for(const sheet *page, hr_size size)
{
    if (page->painter->lay_out) return page->grid.step;
    double longer = HR_MAX(size.width, size.height);
    if (!page->has_marks) return ceil(longer / LARGEST_PLAIN_CELL);
    if (longer < SMALLEST_MARKED_CELL) return 1 / ceil(SMALLEST_MARKED_CELL / longer);
    int room = HR_MAX(MARKED_SHEET_WIDTH / page->columns, SMALLEST_MARKED_CELL);
    return HR_MAX(1, longer / HR_MIN(room, LARGEST_MARKED_CELL));
}

static hr_size cell_size(const sheet *page, hr_size size)
{
    if (page->painter->lay_out) return page->grid.cell;
    /* The last bit of a quotient must not add a pixel. */
    double step = step_for(page, size) * (1 + 1e-12);
    return (hr_size){(int)ceil(size.width / step), (int)ceil(size.height / step)};
}

static void lay_out(sheet *page, hr_sheet_cell *cell)
{
    if (page->painter->lay_out) {
        page->grid = page->painter->lay_out(page->subjects, page->count);
        page->columns = page->grid.columns;
        return;
    }
    page->has_marks = hr_has_marks(page->subjects);
    while (page->columns * page->columns < page->count) page->columns++;
    find_range(page, cell);
}

static hr_status draw(sheet *page, hr_error *err)
{
    hr_sheet_cell cell = {0};
    lay_out(page, &cell);
    hr_size pitch = {0, 0};
    for (int i = 0; i < page->count; i++) {
        hr_size size = cell_size(page, page->subjects[i].size);
        pitch.width = HR_MAX(pitch.width, size.width + GAP);
        pitch.height = HR_MAX(pitch.height, size.height + GAP);
    }
    int rows = (page->count + page->columns - 1) / page->columns;
    hr_canvas *whole = &page->canvas;
    whole->size = (hr_size){page->columns * pitch.width + GAP, rows * pitch.height + GAP};
    whole->stride = 3 * (size_t)whole->size.width;
    whole->pixels = hr_arena_alloc(&page->arena, whole->stride * (size_t)whole->size.height);
    if (!whole->pixels) return hr_no_memory(err);
    memset(whole->pixels, 255, whole->stride * (size_t)whole->size.height);

    cell.canvas = *whole;
    hr_status rc = HR_OK;
    for (int i = 0; !rc && i < page->count; i++) {
        const hr_subject *subject = &page->subjects[i];
        int left = GAP + i % page->columns * pitch.width;
        int top = GAP + i / page->columns * pitch.height;
        cell.canvas.pixels = whole->pixels + (size_t)top * whole->stride + 3 * (size_t)left;
        cell.canvas.size = cell_size(page, subject->size);
        cell.step = step_for(page, subject->size);
        rc = page->painter->paint(subject, &cell, err);
        if (!rc && page->has_marks) rc = hr_marks_draw(subject, &cell, &page->arena, err);
    }
    return rc;
}

/* ---- The result ---- */

typedef struct png_batch {
    hr_batch batch;
    hr_tensor tensor;
    hr_buf bytes;
} png_batch;

static void destroy(hr_batch *batch)
{
    hr_buf_free(&((png_batch *)batch)->bytes);
    hr_free(batch);
}

static int append(spng_ctx *context, void *bytes, void *data, size_t size)
{
    (void)context;
    return hr_buf_append(bytes, data, size) ? 0 : SPNG_IO_ERROR;
}

/* Only a lack of memory can make it fail. */
static bool encode(hr_canvas canvas, hr_buf *bytes)
{
    struct spng_ihdr header = {.width = (uint32_t)canvas.size.width,
                               .height = (uint32_t)canvas.size.height,
                               .bit_depth = 8,
                               .color_type = SPNG_COLOR_TYPE_TRUECOLOR};
    struct spng_alloc allocator = {hr_malloc, hr_realloc, hr_calloc, hr_free};
    spng_ctx *context = spng_ctx_new2(&allocator, SPNG_CTX_ENCODER);
    bool encoded = context && !spng_set_png_stream(context, append, bytes) &&
                   !spng_set_ihdr(context, &header) &&
                   !spng_encode_image(context, canvas.pixels, canvas.stride * header.height,
                                      SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE);
    spng_ctx_free(context);
    return encoded;
}

static hr_status hand_over(hr_canvas canvas, hr_batch **picture, hr_error *err)
{
    static const char *const names[] = {"png"};
    png_batch *made = hr_calloc(1, sizeof *made);
    if (!made) return hr_no_memory(err);
    if (!encode(canvas, &made->bytes)) {
        destroy(&made->batch);
        return hr_no_memory(err);
    }
    made->tensor = (hr_tensor){.dtype = HR_UINT8,
                               .rank = 2,
                               .shape = {1, (int64_t)made->bytes.size},
                               .data = made->bytes.data};
    made->batch = (hr_batch){.references = 1,
                             .size = 1,
                             .field_count = 1,
                             .names = names,
                             .tensors = &made->tensor,
                             .destroy = destroy};
    *picture = &made->batch;
    return HR_OK;
}

hr_status hr_sheet_draw(const hr_sheet_request *request, hr_batch **picture, hr_error *err)
{
    sheet page = {.request = request, .columns = 1};
    hr_status rc = choose_subjects(&page, err);
    if (!rc) rc = draw(&page, err);
    if (!rc) rc = hand_over(page.canvas, picture, err);
    hr_arena_free(&page.arena);
    return rc;
}
