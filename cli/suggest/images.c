/* Guessing the steps that make decoded images fit into batches. */
#include "cli/suggest/hints.h"

/* Images with no longer side are small. */
#define SMALL_SIDE 128

static const hr_tensor *image_at(const cli_preview *images, int index)
{
    return hr_batch_get(images->samples[index], "image");
}

/* Images of one small size need no resizing; other small ones should not grow to 224. */
static const char *resizing(const cli_preview *images)
{
    const int64_t *first = hr_tensor_shape(image_at(images, 0));
    int64_t longest = 0;
    bool alike = images->count > 1;
    for (int i = 0; i < images->count; i++) {
        const int64_t *shape = hr_tensor_shape(image_at(images, i));
        alike &= shape[1] == first[1] && shape[2] == first[2];
        longest = CLI_MAX(longest, CLI_MAX(shape[1], shape[2]));
    }
    /* A crop would cut objects off. */
    if (hr_batch_get(images->samples[0], "boxes"))
        return longest > SMALL_SIDE ? "letterbox(640)" : "letterbox(128)";
    if (longest > SMALL_SIDE) return "resize(256) | center_crop(224)";
    return alike ? NULL : "resize(64) | center_crop(64)";
}

static bool has_images(const cli_preview *preview)
{
    return preview->count && image_at(preview, 0) && hr_tensor_rank(image_at(preview, 0)) == 4;
}

void cli_suggest_for_images(cli_suggestion *suggestion, hr_reader_options options,
                            const cli_preview *records)
{
    (void)records;
    cli_preview images;
    cli_preview_read(&images, options, suggestion->decoder.data, CLI_MEDIA_TRIED);
    if (has_images(&images) && !resizing(&images)) { /* small, so more of them are cheap to try */
        cli_preview_free(&images);
        cli_preview_read(&images, options, suggestion->decoder.data, CLI_PREVIEW_RECORDS);
    }
    if (has_images(&images)) {
        const char *steps = resizing(&images);
        if (steps) cli_add_step(&suggestion->chain, steps);
        cli_add_step(&suggestion->chain, "normalize(imagenet)");
    }
    cli_preview_free(&images);
}
