/* Guessing the steps that make decoded images fit into batches. */
#include "cli/suggest/hints.h"
#include "cli/suggest/targets.h"

#include <string.h>

/* Images with no longer side are small. */
#define SMALL_SIDE 128

static const hr_tensor *image_at(const cli_preview *images, int index)
{
    return hr_batch_get(images->samples[index], "image");
}

/* Images of one small size need no resizing; other small ones should not grow to 224. */
static const char *resizing(const cli_preview *images, bool has_targets)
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
    if (has_targets || hr_batch_get(images->samples[0], "boxes"))
        return longest > SMALL_SIDE ? "letterbox(640)" : "letterbox(128)";
    if (longest > SMALL_SIDE) return "resize(256) | center_crop(224)";
    return alike ? NULL : "resize(64) | center_crop(64)";
}

static bool has_images(const cli_preview *preview)
{
    return preview->count && image_at(preview, 0) && hr_tensor_rank(image_at(preview, 0)) == 4;
}

/* Where decoding loses values, its note or its refusal names the option that keeps them. */
static bool loses_values(const cli_preview *images)
{
    return strstr(images->notes, "=keep") || strstr(images->error.message, "=keep");
}

/* The chain ends with a decoder, which may have an option already. */
static void add_keeping(cli_text *chain)
{
    bool has_options = chain->data[chain->size - 1] == ')';
    chain->size -= has_options;
    cli_add(chain, "%sdtype=keep, channels=keep)", has_options ? ", " : "(");
}

/* Reads the images again, as they are stored. False if some are then bad, for being unlike the
 * first, and `images` stays as it was. */
static bool try_keeping(cli_preview *images, hr_reader_options options, const char *decoder,
                        int records)
{
    cli_text chain = {0};
    cli_add(&chain, "%s", decoder);
    add_keeping(&chain);
    cli_preview kept;
    cli_preview_read(&kept, options, chain.data, records);
    cli_text_free(&chain);
    bool works = has_images(&kept) && kept.skipped <= images->skipped;
    cli_preview_free(works ? images : &kept);
    if (works) *images = kept;
    return works;
}

void cli_suggest_for_images(cli_suggestion *suggestion, hr_reader_options options,
                            const cli_preview *records)
{
    (void)records;
    const char *decoder = suggestion->decoder.data;
    int tried = CLI_MEDIA_TRIED;
    cli_preview images;
    cli_preview_read(&images, options, decoder, tried);
    if (has_images(&images) && !resizing(&images, false)) { /* small, so more are cheap to try */
        tried = CLI_PREVIEW_RECORDS;
        cli_preview_free(&images);
        cli_preview_read(&images, options, decoder, tried);
    }
    bool keeps = suggestion->scope == CLI_ALL && loses_values(&images) &&
                 try_keeping(&images, options, decoder, tried);
    if (keeps) {
        add_keeping(&suggestion->chain);
        cli_add(&suggestion->advice,
                "%sthese images hold more than 8-bit RGB; give normalize the mean and std of each "
                "band, with max_value=1 if those are in the units of the pixels",
                suggestion->advice.size ? "; " : "");
    }
    if (has_images(&images)) {
        bool has_targets =
            suggestion->scope == CLI_ALL && cli_suggest_following(suggestion, options, &images);
        const char *steps = resizing(&images, has_targets);
        if (steps) cli_add_step(&suggestion->chain, steps);
        cli_add_step(&suggestion->chain, keeps ? "normalize" : "normalize(imagenet)");
    }
    cli_preview_free(&images);
}
