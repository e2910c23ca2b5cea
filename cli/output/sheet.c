#include "cli/output/sheet.h"

#include "cli/output/staging.h"
#include "cli/output/values.h"

#include <math.h>
#include <spng.h>
#include <stdlib.h>
#include <string.h>

#define LARGEST_CELL 256
#define GAP 2

/* Steps are in elements. */
typedef struct picture {
    cli_sample sample;
    size_t width, height;
    size_t x_step, y_step, channel_step;
} picture;

typedef struct sheet {
    picture pictures[CLI_SHEET_MOST];
    size_t count;
    double low, high; /* the values drawn as black and white */
    size_t width, height;
    uint8_t *pixels;
} sheet;

static bool is_channel_count(int64_t size)
{
    return size == 1 || size == 3 || size == 4;
}

static bool as_picture(cli_sample sample, picture *out)
{
    const int64_t *shape = sample.shape;
    size_t a = (size_t)shape[0], b = (size_t)shape[1], c = (size_t)shape[2];
    if (sample.rank == 2)
        *out = (picture){sample, b, a, 1, b, 0};
    else if (sample.rank == 3 && is_channel_count(shape[2]))
        *out = (picture){sample, b, a, c, b * c, c > 1};
    else if (sample.rank == 3 && is_channel_count(shape[0]))
        *out = (picture){sample, c, b, 1, c, a > 1 ? b * c : 0};
    else
        return false;
    return sample.count > 0;
}

static void collect(sheet *page, hr_batch *const *batches, size_t count, int field)
{
    for (size_t b = 0; b < count; b++)
        for (int64_t i = 0; i < hr_batch_size(batches[b]) && page->count < CLI_SHEET_MOST; i++)
            page->count += as_picture(cli_sample_at(cli_field(batches[b], field), i),
                                      &page->pictures[page->count]);
}

static void find_range(sheet *page)
{
    page->high = 255;
    if (page->pictures[0].sample.dtype == HR_UINT8) return;
    page->low = INFINITY;
    page->high = -INFINITY;
    for (size_t p = 0; p < page->count; p++) {
        const cli_sample *sample = &page->pictures[p].sample;
        for (size_t i = 0; i < sample->count; i++) {
            double value = cli_element(sample->dtype, sample->data, i);
            if (!isfinite(value)) continue;
            page->low = CLI_MIN(page->low, value);
            page->high = CLI_MAX(page->high, value);
        }
    }
}

/* The mean of a square of `side` source pixels, cut at the picture's edges. */
static uint8_t shade(const sheet *page, const picture *image, size_t left, size_t top, size_t side,
                     size_t channel)
{
    double sum = 0, count = 0;
    for (size_t y = top; y < CLI_MIN(top + side, image->height); y++)
        for (size_t x = left; x < CLI_MIN(left + side, image->width); x++, count++)
            sum +=
                cli_element(image->sample.dtype, image->sample.data,
                            y * image->y_step + x * image->x_step + channel * image->channel_step);
    double level = 255 * (sum / count - page->low) / (page->high - page->low);
    return level > 0 ? (uint8_t)lround(CLI_MIN(level, 255)) : 0;
}

static size_t divide_up(size_t a, size_t b)
{
    return (a + b - 1) / b;
}

/* Large pictures shrink by a whole factor. */
static size_t shrinkage(const picture *image)
{
    return divide_up(CLI_MAX(image->width, image->height), LARGEST_CELL);
}

static void draw_picture(sheet *page, const picture *image, size_t left, size_t top)
{
    size_t side = shrinkage(image);
    for (size_t y = 0; y * side < image->height; y++) {
        uint8_t *out = page->pixels + 3 * ((top + y) * page->width + left);
        for (size_t x = 0; x * side < image->width; x++)
            for (size_t channel = 0; channel < 3; channel++)
                *out++ = shade(page, image, x * side, y * side, side, channel);
    }
}

static void draw(sheet *page)
{
    size_t cell_width = 0, cell_height = 0, columns = 1;
    for (const picture *image = page->pictures; image < page->pictures + page->count; image++) {
        cell_width = CLI_MAX(cell_width, divide_up(image->width, shrinkage(image)) + GAP);
        cell_height = CLI_MAX(cell_height, divide_up(image->height, shrinkage(image)) + GAP);
    }
    while (columns * columns < page->count) columns++;
    page->width = columns * cell_width + GAP;
    page->height = divide_up(page->count, columns) * cell_height + GAP;
    page->pixels = cli_need(malloc(3 * page->width * page->height));
    memset(page->pixels, 255, 3 * page->width * page->height);
    for (size_t i = 0; i < page->count; i++)
        draw_picture(page, &page->pictures[i], GAP + i % columns * cell_width,
                     GAP + i / columns * cell_height);
}

static bool encode(const sheet *page, FILE *file)
{
    struct spng_ihdr header = {.width = (uint32_t)page->width,
                               .height = (uint32_t)page->height,
                               .bit_depth = 8,
                               .color_type = SPNG_COLOR_TYPE_TRUECOLOR};
    spng_ctx *png = cli_need(spng_ctx_new(SPNG_CTX_ENCODER));
    bool encoded = !spng_set_png_file(png, file) && !spng_set_ihdr(png, &header) &&
                   !spng_encode_image(png, page->pixels, 3 * page->width * page->height,
                                      SPNG_FMT_PNG, SPNG_ENCODE_FINALIZE);
    spng_ctx_free(png);
    return cli_close_synced(file) && encoded;
}

static cli_exit save(const sheet *page, const char *path)
{
    const char *name;
    char *folder = cli_split_path(path, &name);
    cli_staging staging;
    cli_exit result = cli_staging_open(&staging, folder);
    if (!result) {
        char *staged = cli_staging_add(&staging, name);
        FILE *file = fopen(staged, "wbe");
        result = file && encode(page, file) ? cli_staging_commit(&staging, true)
                                            : cli_fail_errno(path, "write");
        free(staged);
    }
    cli_staging_close(&staging);
    free(folder);
    return result;
}

cli_exit cli_draw_sheet(hr_batch *const *batches, size_t count, const char *path)
{
    sheet page = {0};
    for (int field = 0; count && field < hr_batch_field_count(batches[0]) && !page.count; field++)
        collect(&page, batches, count, field);
    if (!page.count)
        return cli_fail(CLI_BAD_USAGE, "--png needs a field of images, shaped [H,W], [H,W,C] or "
                                       "[C,H,W]; decode or reshape one in --parser-chain");
    find_range(&page);
    draw(&page);
    cli_exit result = save(&page, path);
    free(page.pixels);
    return result;
}
