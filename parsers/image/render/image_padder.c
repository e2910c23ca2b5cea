#include "parsers/image/render/image_padder.h"

#include "parsers/tensor/convert.h"

/* So many pixels are split into planes at a time, which stay in the first-level cache. */
#define PIECE_PIXELS 2048
#define LINE_BYTES 64
#define ROWS_AHEAD 2
/* A larger image would leave the cache before its batch is read, so it goes straight to memory. */
#define CACHED_BYTES (128 << 10)

static void enlarge_to(int64_t *sides, const int64_t *wanted, int64_t multiple)
{
    for (int i = 0; i < 2; i++)
        sides[i] = HR_MAX(sides[i], (wanted[i] + multiple - 1) / multiple * multiple);
}

static const int64_t *sides_of(const hr_image_padder *self, const hr_value *row)
{
    return row->shape + (self->interleaves_rows ? 0 : self->axes.height);
}

static void enlarge(const hr_padder *base, const hr_value *row, int64_t *shape)
{
    const hr_image_padder *self = (const hr_image_padder *)base;
    enlarge_to(shape + self->axes.height, sides_of(self, row), self->multiple);
}

/* In pixels. */
typedef struct placing {
    size_t planes, height, width, padded_height, padded_width;
} placing;

/* ---- Rows that are copied ---- */

static void repeat(uint8_t *to, size_t size, const uint8_t *pixel, size_t pixel_size)
{
    if (!size) return;
    memcpy(to, pixel, pixel_size);
    for (size_t done = pixel_size; done < size; done *= 2)
        memcpy(to + done, to, HR_MIN(done, size - done));
}

static void copy_plane(const placing *p, uint8_t *to, const uint8_t *from, const uint8_t *fill,
                       size_t pixel_size)
{
    size_t used = p->width * pixel_size, line = p->padded_width * pixel_size;
    for (size_t y = 0; y < p->height; y++) {
        if (used) memcpy(to + y * line, from + y * used, used);
        if (y)
            memcpy(to + y * line + used, to + used, line - used);
        else
            repeat(to + used, line - used, fill, pixel_size);
    }
    repeat(to + p->height * line, (p->padded_height - p->height) * line, fill, pixel_size);
}

static void copy(const hr_image_padder *self, const placing *p, uint8_t *to, const uint8_t *from)
{
    size_t item = hr_item_size(self->base.field.dtype);
    if (self->axes.height == 0) {
        copy_plane(p, to, from, self->fill_pixel, item * self->channels);
        return;
    }
    for (size_t c = 0; c < p->planes; c++)
        copy_plane(p, to + c * p->padded_height * p->padded_width * item,
                   from + c * p->height * p->width * item,
                   self->fill_pixel + c % self->channels * item, item);
}

/* ---- Rows that are converted ---- */

static const uint8_t zeros[3 * PIECE_PIXELS + HR_PAD];

typedef struct converting {
    const hr_image_padder *padder;
    size_t item, plane_bytes;
    bool bypasses_cache;
    uint8_t *to;
} converting;

/* Only whole lines of the cache can bypass it. */
static void store_plane(const converting *job, uint8_t *to, const uint8_t *bytes, size_t count,
                        const hr_affine *affine)
{
    const hr_image_kernels *kernels = &job->padder->kernels;
    hr_dtype dtype = job->padder->base.field.dtype;
    size_t item = job->item, head = count;
    if (job->bypasses_cache) head = HR_MIN(-(uintptr_t)to % LINE_BYTES / item, count);
    size_t tail = count - (count - head) % (LINE_BYTES / item);
    if (head) kernels->to_float(to, dtype, bytes, head, affine, false);
    if (tail > head)
        kernels->to_float(to + head * item, dtype, bytes + head, tail - head, affine, true);
    if (count > tail)
        kernels->to_float(to + tail * item, dtype, bytes + tail, count - tail, affine, false);
}

/* Stores at most PIECE_PIXELS, from the result's pixel number `at`. NULL `pixels` are the margin.
 */
static void store_piece(const converting *job, size_t at, const uint8_t *pixels, size_t count)
{
    const hr_image_padder *self = job->padder;
    const hr_float_format *format = pixels ? self->conversion : &self->margin;
    const uint8_t *bytes = pixels ? pixels : zeros;
    if (self->channels == 3 && !format->channels_first) {
        self->kernels.to_float(job->to + at * 3 * job->item, format->dtype, bytes, count * 3,
                               &format->interleaved, false);
        return;
    }
    _Alignas(LINE_BYTES) uint8_t planes[sizeof zeros];
    if (self->channels == 3 && pixels) {
        self->kernels.split(planes, PIECE_PIXELS, pixels, count);
        bytes = planes;
    }
    for (size_t c = 0; c < self->channels; c++)
        store_plane(job, job->to + c * job->plane_bytes + at * job->item, bytes + c * PIECE_PIXELS,
                    count, &format->by_channel[c]);
}

static void store(const converting *job, size_t at, const uint8_t *pixels, size_t count)
{
    for (size_t done = 0; done < count; done += PIECE_PIXELS)
        store_piece(job, at + done, pixels ? pixels + done * job->padder->channels : NULL,
                    HR_MIN(count - done, PIECE_PIXELS));
}

/* A line of the cache that the image shares with the margin is written in the usual way, and so
 * must be read first. */
static void fetch_row(const converting *job, const uint8_t *to, const uint8_t *bytes, size_t width)
{
    if ((uintptr_t)to % LINE_BYTES) __builtin_prefetch(to, 1);
    to += width * job->item;
    if ((uintptr_t)to % LINE_BYTES) __builtin_prefetch(to, 1);
    for (size_t x = 0; x < width; x += LINE_BYTES) __builtin_prefetch(bytes + x, 0, 2);
}

static void store_margin(const converting *job, size_t c, uint8_t *to, size_t count)
{
    for (size_t done = 0; done < count; done += PIECE_PIXELS)
        store_plane(job, to + done * job->item, zeros, HR_MIN(count - done, PIECE_PIXELS),
                    &job->padder->margin.by_channel[c]);
}

static void convert_plane(const converting *job, const placing *p, size_t c, const uint8_t *from)
{
    size_t line = p->padded_width * job->item;
    uint8_t *to = job->to + c * job->plane_bytes;
    for (size_t y = 0; y < p->height; y++, to += line, from += p->width) {
        if (y + ROWS_AHEAD < p->height)
            fetch_row(job, to + ROWS_AHEAD * line, from + ROWS_AHEAD * p->width, p->width);
        store_plane(job, to, from, p->width, &job->padder->conversion->by_channel[c]);
        store_margin(job, c, to + p->width * job->item, p->padded_width - p->width);
    }
    store_margin(job, c, to, (p->padded_height - p->height) * p->padded_width);
}

static void convert_pixels(const converting *job, const placing *p, const uint8_t *from)
{
    for (size_t y = 0; y < p->height; y++) {
        store(job, y * p->padded_width, from + y * p->width * job->padder->channels, p->width);
        store(job, y * p->padded_width + p->width, NULL, p->padded_width - p->width);
    }
    store(job, p->height * p->padded_width, NULL, (p->padded_height - p->height) * p->padded_width);
}

static void convert(const hr_image_padder *self, const placing *p, uint8_t *to, const uint8_t *from)
{
    converting job = {.padder = self, .item = hr_item_size(self->base.field.dtype), .to = to};
    job.plane_bytes = p->padded_height * p->padded_width * job.item;
    job.bypasses_cache = job.plane_bytes * self->channels > CACHED_BYTES;
    if (self->interleaves_rows || !self->conversion->channels_first)
        convert_pixels(&job, p, from);
    else
        for (size_t c = 0; c < self->channels; c++)
            convert_plane(&job, p, c, from + c * p->height * p->width);
    if (job.bypasses_cache) self->kernels.fence();
}

static void place(const hr_padder *base, const hr_value *row, const int64_t *shape, void *to)
{
    const hr_image_padder *self = (const hr_image_padder *)base;
    const int64_t *sides = sides_of(self, row), *padded = shape + self->axes.height;
    placing p = {self->axes.height ? (size_t)shape[0] : 1, (size_t)sides[0], (size_t)sides[1],
                 (size_t)padded[0], (size_t)padded[1]};
    (self->conversion ? convert : copy)(self, &p, to, row->data);
}

/* ---- Making one ---- */

static void add_to_key(hr_padder *padder, double number)
{
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    padder->key = hr_key(padder->key, bits);
}

hr_image_padder *hr_image_padder_create(const hr_field *field, hr_image_axes axes, int64_t multiple,
                                        hr_floats fill, hr_cpu_flags cpu, hr_arena *arena)
{
    hr_image_padder *self = hr_arena_calloc(arena, 1, sizeof *self);
    if (!self) return NULL;
    self->base =
        (hr_padder){.field = *field, .key = (uint64_t)multiple, .enlarge = enlarge, .place = place};
    self->padding.padder = &self->base;
    self->multiple = multiple;
    self->axes = axes;
    self->channels = (size_t)hr_image_channels(field, axes);
    for (int i = 0; i < 2; i++) self->base.field.shape[self->axes.height + i] = HR_VARIES;
    hr_image_kernels_init(&self->kernels, cpu);

    size_t item = hr_item_size(field->dtype);
    self->fill = hr_arena_calloc(arena, self->channels, sizeof *self->fill);
    self->fill_pixel = hr_arena_calloc(arena, self->channels, item);
    if (!self->fill || !self->fill_pixel) return NULL;
    for (size_t c = 0; c < self->channels; c++) {
        double value = fill.items[c % fill.count];
        /* As converting gives it: by way of float32, and with no negative zero. */
        if (hr_dtype_is_float(field->dtype) && item <= sizeof(float)) value = (float)value + 0.0F;
        self->fill[c] = value;
        hr_store_number(field->dtype, value, self->fill_pixel + c * item);
        add_to_key(&self->base, value);
    }
    return self;
}

void hr_image_padder_take_bytes(hr_image_padder *self, const hr_float_format *conversion)
{
    self->conversion = conversion;
    hr_float_format *margin = &self->margin;
    margin->dtype = conversion->dtype;
    margin->channels_first = conversion->channels_first;
    add_to_key(&self->base,
               4 * conversion->dtype + 2 * self->interleaves_rows + conversion->channels_first);
    for (size_t c = 0; c < self->channels; c++) {
        for (size_t i = 0; i < HR_COUNT(margin->interleaved.bias); i++) {
            margin->by_channel[c].bias[i] = (float)self->fill[c];
            if (i % 3 == c) margin->interleaved.bias[i] = (float)self->fill[c];
        }
        add_to_key(&self->base, conversion->by_channel[c].scale[0]);
        add_to_key(&self->base, conversion->by_channel[c].bias[0]);
    }
}

void hr_image_padder_convert(hr_image_padder *self, const hr_float_format *conversion)
{
    for (size_t c = 0; c < self->channels; c++) {
        const hr_affine *affine = &conversion->by_channel[c];
        self->fill[c] = (float)self->fill[c] * affine->scale[0] + affine->bias[0];
    }
    self->axes = conversion->channels_first ? (hr_image_axes){1, 0} : (hr_image_axes){0, 2};
    self->base.field = (hr_field){
        .dtype = conversion->dtype, .rank = 3, .shape = {HR_VARIES, HR_VARIES, HR_VARIES}};
    self->base.field.shape[self->axes.channels] = (int64_t)self->channels;
    self->interleaves_rows = true;
    hr_image_padder_take_bytes(self, conversion);
}

hr_image_padder *hr_as_image_padder(hr_padder *padder)
{
    return padder && padder->place == place ? (hr_image_padder *)padder : NULL;
}

/* ---- The pixel mask ---- */

typedef struct mask_padder {
    hr_padder base;
    hr_padding padding;
    int64_t multiple;
} mask_padder;

static void enlarge_mask(const hr_padder *base, const hr_value *row, int64_t *shape)
{
    enlarge_to(shape, row->data, ((const mask_padder *)base)->multiple);
}

static void place_mask(const hr_padder *base, const hr_value *row, const int64_t *shape, void *to)
{
    (void)base;
    const int64_t *sides = row->data;
    uint8_t *line = to;
    for (int64_t y = 0; y < shape[0]; y++, line += shape[1]) {
        int64_t ones = y < sides[0] ? sides[1] : 0;
        memset(line, 1, (size_t)ones);
        memset(line + ones, 0, (size_t)(shape[1] - ones));
    }
}

const hr_padding *hr_pixel_mask_padding(int64_t multiple, hr_arena *arena)
{
    mask_padder *self = hr_arena_calloc(arena, 1, sizeof *self);
    if (!self) return NULL;
    hr_field field = {.dtype = HR_BOOL, .rank = 2, .shape = {HR_VARIES, HR_VARIES}};
    self->base = (hr_padder){
        .field = field, .key = (uint64_t)multiple, .enlarge = enlarge_mask, .place = place_mask};
    self->padding.padder = &self->base;
    self->multiple = multiple;
    return &self->padding;
}
