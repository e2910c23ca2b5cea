/* The image chain as a C programmer would write it for speed: libjpeg-turbo decodes only the crop,
 * libyuv resizes it, and a vectorised loop flips and normalises it into the batch. Like OpenCV's,
 * this resize is not antialiased, which makes it cheaper than headrace's. */
#include "reading.h"

#include <fcntl.h>
#include <glob.h>
#include <jpeglib.h>
#include <libyuv/scale_argb.h>
#include <math.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIDE = 224, EVAL_SIDE = 256, PLANE = SIDE * SIDE, PIXEL_BYTES = 4, ROWS_AT_ONCE = 16 };

typedef struct crop {
    JDIMENSION x, y, width, height;
} crop;

typedef struct scratch {
    uint8_t *bytes;
    size_t capacity;
} scratch;

typedef struct photo_loop {
    glob_t files;
    size_t next, batch_size;
    bool train;
    bool draft; /* lets the inverse DCT scale down, as fast=true does */
    struct jpeg_decompress_struct jpeg;
    scratch encoded, decoded;
    uint32_t *resized;
    float *batch;
} photo_loop;

static uint8_t *reserve(scratch *buffer, size_t size)
{
    if (size > buffer->capacity) {
        free(buffer->bytes);
        buffer->capacity = 2 * size;
        buffer->bytes = malloc(buffer->capacity);
        insist(buffer->bytes != NULL, "out of memory");
    }
    return buffer->bytes;
}

/* Shuffles as it goes, so that each pass is a permutation. */
static const char *next_path(photo_loop *loop)
{
    char **paths = loop->files.gl_pathv;
    size_t count = loop->files.gl_pathc, at = loop->next++ % count;
    size_t other = loop->train ? at + (size_t)lrand48() % (count - at) : at;
    char *chosen = paths[other];
    paths[other] = paths[at];
    paths[at] = chosen;
    return chosen;
}

static void read_header(photo_loop *loop, const char *path)
{
    struct stat status;
    int file = open(path, O_RDONLY);
    insist(file >= 0 && fstat(file, &status) == 0, "cannot open a photo");
    size_t size = (size_t)status.st_size;
    insist(read(file, reserve(&loop->encoded, size), size) == status.st_size, "a read fell short");
    close(file);
    jpeg_mem_src(&loop->jpeg, loop->encoded.bytes, size);
    jpeg_read_header(&loop->jpeg, TRUE);
}

static double uniform(double low, double high)
{
    return low + (high - low) * drand48();
}

/* RandomResizedCrop's window: the first of ten draws that fits, else the whole image. */
static crop random_crop(JDIMENSION width, JDIMENSION height)
{
    for (int attempt = 0; attempt < 10; attempt++) {
        double area = (double)width * height * uniform(0.08, 1);
        double ratio = exp(uniform(log(3.0 / 4), log(4.0 / 3)));
        JDIMENSION w = (JDIMENSION)lround(sqrt(area * ratio));
        JDIMENSION h = (JDIMENSION)lround(sqrt(area / ratio));
        if (w && w <= width && h && h <= height)
            return (crop){(JDIMENSION)lrand48() % (width - w + 1),
                          (JDIMENSION)lrand48() % (height - h + 1), w, h};
    }
    return (crop){0, 0, width, height};
}

/* The pixels that survive a resize to EVAL_SIDE and a centre crop to SIDE. */
static crop centre_crop(JDIMENSION width, JDIMENSION height)
{
    JDIMENSION side = (JDIMENSION)lround(fmin(width, height) * SIDE / EVAL_SIDE);
    return (crop){(width - side) / 2, (height - side) / 2, side, side};
}

/* Chooses the smallest DCT scale that leaves the crop enough pixels. */
static crop scale_down(j_decompress_ptr jpeg, crop part)
{
    JDIMENSION by = 1;
    while (by < 8 && part.width / by >= 2 * SIDE && part.height / by >= 2 * SIDE) by *= 2;
    jpeg->scale_denom = by;
    return (crop){part.x / by, part.y / by, part.width / by, part.height / by};
}

/* Adobe stores the inks inverted, so a colour is its ink times the black. */
static void cmyk_to_rgb(uint8_t *pixels, size_t size)
{
    for (uint8_t *pixel = pixels; pixel < pixels + size; pixel += PIXEL_BYTES)
        for (int c = 0; c < 3; c++) pixel[c] = (uint8_t)(pixel[c] * pixel[3] / 255);
}

static void decode_and_resize(photo_loop *loop, crop part)
{
    j_decompress_ptr jpeg = &loop->jpeg;
    bool cmyk = jpeg->num_components == 4;
    jpeg->out_color_space = cmyk ? JCS_CMYK : JCS_EXT_RGBX;
    jpeg_start_decompress(jpeg);

    /* This moves the left edge back to the start of a block. */
    JDIMENSION left = part.x, width = part.width;
    jpeg_crop_scanline(jpeg, &left, &width);
    size_t stride = (size_t)width * PIXEL_BYTES;
    uint8_t *pixels = reserve(&loop->decoded, stride * part.height);
    jpeg_skip_scanlines(jpeg, part.y);
    for (JDIMENSION done = 0; done < part.height;) {
        JSAMPROW rows[ROWS_AT_ONCE];
        JDIMENSION count = 0;
        for (; count < ROWS_AT_ONCE && done + count < part.height; count++)
            rows[count] = pixels + (done + count) * stride;
        done += jpeg_read_scanlines(jpeg, rows, count);
    }
    /* What lies below the crop is never read. */
    jpeg_abort_decompress(jpeg);

    if (cmyk) cmyk_to_rgb(pixels, stride * part.height);
    int failed = ARGBScale(pixels + (size_t)(part.x - left) * PIXEL_BYTES, (int)stride,
                           (int)part.width, (int)part.height, (uint8_t *)loop->resized,
                           SIDE * PIXEL_BYTES, SIDE, SIDE, kFilterBilinear);
    insist(!failed, "libyuv cannot resize a photo");
}

#ifdef __x86_64__
__attribute__((target_clones("arch=x86-64-v4", "avx2", "default")))
#endif
static void
normalize(float *restrict plane, const uint32_t *restrict pixels, int channel, bool flip)
{
    static const float means[] = {0.485f, 0.456f, 0.406f}, deviations[] = {0.229f, 0.224f, 0.225f};
    float gain = 1 / (255 * deviations[channel]), bias = -means[channel] / deviations[channel];
    int shift = 8 * channel;
    for (int y = 0; y < SIDE; y++, plane += SIDE, pixels += SIDE) {
        if (flip)
            for (int x = 0; x < SIDE; x++)
                plane[x] = (float)(int)(pixels[SIDE - 1 - x] >> shift & 255) * gain + bias;
        else
            for (int x = 0; x < SIDE; x++)
                plane[x] = (float)(int)(pixels[x] >> shift & 255) * gain + bias;
    }
}

static int64_t make_batch(void *data)
{
    photo_loop *loop = data;
    for (size_t i = 0; i < loop->batch_size; i++) {
        read_header(loop, next_path(loop));
        JDIMENSION width = loop->jpeg.image_width, height = loop->jpeg.image_height;
        crop part = loop->train ? random_crop(width, height) : centre_crop(width, height);
        decode_and_resize(loop, loop->draft ? scale_down(&loop->jpeg, part) : part);
        bool flip = loop->train && lrand48() % 2;
        for (int c = 0; c < 3; c++)
            normalize(loop->batch + (3 * i + (size_t)c) * PLANE, loop->resized, c, flip);
    }
    /* As if a trainer read the batch, so that no store is optimised away. */
    __asm__ volatile("" : : "r"(loop->batch) : "memory");
    return (int64_t)loop->batch_size;
}

int main(int argc, char **argv)
{
    bool dumps = argc == 5 && !strcmp(argv[4], "--dump");
    insist(dumps || (argc == 6 && !strcmp(argv[4], "--seconds")),
           "usage: turbo_loop FOLDER train|draft|eval BATCH --seconds S|--dump");
    photo_loop loop = {.batch_size = strtoul(argv[3], NULL, 10),
                       .train = strcmp(argv[2], "eval") != 0,
                       .draft = strcmp(argv[2], "draft") == 0};
    insist(chdir(argv[1]) == 0 && glob("*/*.[jJ][pP]*[gG]", 0, NULL, &loop.files) == 0,
           "needs a folder with a sub-folder of JPEGs per class");
    size_t batch_bytes = loop.batch_size * 3 * PLANE * sizeof(float);
    loop.batch = aligned_alloc(64, batch_bytes);
    loop.resized = aligned_alloc(64, (size_t)PLANE * PIXEL_BYTES);
    insist(loop.batch && loop.resized, "out of memory");
    struct jpeg_error_mgr errors;
    loop.jpeg.err = jpeg_std_error(&errors);
    jpeg_create_decompress(&loop.jpeg);
    /* Each round then has other crops, as a peer's that lives through all rounds does. */
    srand48(dumps ? 1 : getpid());

    make_batch(&loop);
    if (dumps)
        insist(fwrite(loop.batch, 1, batch_bytes, stdout) == batch_bytes, "cannot write the batch");
    else
        print_reading(make_batch, &loop, strtod(argv[5], NULL));

    jpeg_destroy_decompress(&loop.jpeg);
    globfree(&loop.files);
    free(loop.encoded.bytes);
    free(loop.decoded.bytes);
    free(loop.resized);
    free(loop.batch);
    return 0;
}
