/* A seed gives the same batches in every release and on every processor. */
#include "tests/parsers/image/photos.h"
#include "tests/support/fixtures.h"

#include <inttypes.h>
#include <spng.h>
#include <stdio.h>
#include <stdlib.h>

static void write_png(const char *name, photo image)
{
    spng_ctx *context = spng_ctx_new(SPNG_CTX_ENCODER);
    struct spng_ihdr header = {image.width, image.height, 8, SPNG_COLOR_TYPE_TRUECOLOR, 0, 0, 0};
    int failure = spng_set_option(context, SPNG_ENCODE_TO_BUFFER, 1) ||
                  spng_set_ihdr(context, &header) ||
                  spng_encode_image(context, image.pixels, photo_bytes(image).size, SPNG_FMT_PNG,
                                    SPNG_ENCODE_FINALIZE);
    cr_assert(!failure);
    size_t size;
    void *file = spng_get_png_buffer(context, &size, &failure);
    scratch_file(name, file, size);
    free(file);
    spng_ctx_free(context);
}

static const char *write_classes(void)
{
    hr_rng rng = {1};
    for (int i = 0; i < 30; i++) {
        char name[40];
        snprintf(name, sizeof name, "photos/%d/%02d.png", i % 3, i);
        photo image = make_photo(40 + 3 * i, 100 - 2 * i, 3, &rng);
        write_png(name, image);
        free(image.pixels);
    }
    return scratch_path("photos");
}

Test(golden, shuffled_and_augmented_streams_keep_their_hashes)
{
    static const struct {
        const char *chain;
        uint64_t hash;
    } streams[] = {
        {"decode_image | random_resized_crop(32) | random_flip | normalize(imagenet)",
         0x26D55532ED1130C8},
        {"decode_image | resize(36, interpolation=bicubic) | random_crop(32) | rand_augment(2, 9) "
         "| color_jitter(0.4, 0.4, 0.4, 0.1) | gaussian_blur(5) | normalize | random_erasing(0.5) "
         "| one_hot(3, in=label) | mixup(0.2, cutmix=1)",
         0x20F0ADDDA5069578},
        {"decode_image | random_resized_crop(32) | hsv_jitter | solarize | auto_augment(cifar10) "
         "| rand_augment(\"rand-m9-mstd0.5-inc1\") | rand_augment(\"rand-t3aw\") "
         "| auto_augment(\"v0-mstd1\") | auto_augment(\"3a\")",
         0x0E9AEB3E57EA782C},
        {"decode_image | random_flip(axis=vertical) | random_rot90 "
         "| random_size_crop(30, 50, resize=[40, 60], p=0.5) "
         "| random_resize([40, 48], scale=[0.8, 1.2], interpolation=random) "
         "| random_affine(30, 0.1, [0.8, 1.2], [-9, 9, 0, 5], interpolation=random) | "
         "letterbox(40)",
         0x578E28513A5FAC9E},
        {"decode_image | random_flip | mosaic([40, 56], p=0.8) | hsv_jitter | normalize",
         0x344A8B74214AEF3E},
    };
    const char *folder = write_classes();
    const char *tiers[] = {"c", "avx2", "avx512", "avx512,-vbmi", "neon"};
    for (int tier = 0; tier < 5; tier++) {
        setenv("HEADRACE_CPU", tiers[tier], 1);
        for (size_t i = 0; i < sizeof streams / sizeof *streams; i++) {
            hr_reader *reader =
                must_open(.source = folder, .parser_chain = streams[i].chain, .batch_size = 8,
                          .shuffle = 1, .seed = 7, .epochs = 2, .threads = tier + 1);
            uint64_t hash = hash_epoch(reader);
            hr_reader_close(reader);
            cr_expect_eq(hash, streams[i].hash, "stream %zu on %s gives 0x%016" PRIX64, i,
                         tiers[tier], hash);
        }
    }
}
