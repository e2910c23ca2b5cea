/* Targets of every role through random chains, for the sanitizers and with failing allocations. The
 * tests in Python hold the values to their oracles. */
#include "core/base/fault.h"
#include "parsers/image/targets/pick.h"
#include "tests/parsers/image/checks.h"

#include <errno.h>

#define OBJECTS 5
#define FOLLOW                                                                             \
    "annotate | follow(boxes=boxes, labels=names, keypoints=points, flip_pairs=[[0, 1]], " \
    "mask=mask, mask_fill=-3, masks=masks) | keep_transform"

enum { BOXES, NAMES, POINTS, MASK, MASKS, FIELDS };

static hr_status bind_annotate(void *state, hr_binder *binder, hr_error *err)
{
    static const hr_field fields[FIELDS] = {
        [BOXES] = {"boxes", HR_UINT8, 2, {HR_VARIES, 4}, 1},
        [NAMES] = {"names", HR_UINT8, 1, {HR_VARIES}, 2},
        [POINTS] = {"points", HR_UINT8, 3, {HR_VARIES, 2, 2}, 1},
        [MASK] = {"mask", HR_INT16, 2, {HR_VARIES, HR_VARIES}, 0},
        [MASKS] = {"masks", HR_UINT8, 3, {HR_VARIES, HR_VARIES, HR_VARIES}, 1}};
    int *slots = state;
    hr_status status = HR_OK;
    for (int i = 0; !status && i < FIELDS; i++)
        status = hr_bind_output(binder, &fields[i], &slots[i], err);
    return status;
}

/* Noise, but for boxes that end after they start. The image is in slot 0. */
static hr_status parse_annotate(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    static const int64_t name_offsets[OBJECTS + 1] = {0, 3, 3, 4, 9, 11};
    const int *slots = state;
    int64_t height = sample->values[0].shape[0], width = sample->values[0].shape[1];
    const int64_t shapes[FIELDS][HR_MAX_RANK] = {[BOXES] = {OBJECTS, 4},
                                                 [NAMES] = {name_offsets[OBJECTS]},
                                                 [POINTS] = {OBJECTS, 2, 2},
                                                 [MASK] = {height, width},
                                                 [MASKS] = {OBJECTS, height, width}};
    hr_rng rng = {sample->key};
    for (int i = 0; i < FIELDS; i++) {
        uint8_t *bytes = hr_sample_output(sample, slots[i], shapes[i]);
        if (!bytes) return hr_no_memory(err);
        for (size_t at = 0; at < sample->values[slots[i]].size; at++)
            bytes[at] =
                (uint8_t)(hr_rng_below(&rng, 40) + (i == BOXES && at % 4 > 1 ? bytes[at - 2] : 0));
    }
    sample->values[slots[NAMES]].inner[0] = (hr_offsets){name_offsets, OBJECTS + 1};
    return HR_OK;
}

static void add_steps(void)
{
    static const hr_parser annotate = {.name = "annotate",
                                       .state_size = sizeof(int[FIELDS]),
                                       .bind = bind_annotate,
                                       .parse = parse_annotate};
    static const hr_parser *const steps[] = {&annotate, NULL};
    chain_own_steps = steps;
}

TestSuite(targets, .init = add_steps);

static hr_status run(chain *c, const char *text, bool fuse, photo image, uint64_t key)
{
    hr_settings settings = default_settings();
    settings.fuse = fuse;
    if (!fuse) settings.cpu = HR_CPU_C;
    const int64_t shape[] = {image.height, image.width, 3};
    hr_status status = chain_open(c, text, settings, 3);
    return status ? status : chain_run(c, photo_bytes(image), shape, key, &(hr_value){0});
}

Test(targets, fusing_and_tiers_change_no_byte)
{
    static const char *const steps[] = {"resize(1, 50)",
                                        "resize(70, 45)",
                                        "center_crop(30, 90)",
                                        "random_crop(25, padding=30, pad_if_needed=true)",
                                        "random_resized_crop(40)",
                                        "random_flip",
                                        "random_flip(axis=vertical)",
                                        "random_rot90",
                                        "random_affine(0, 0.9, [0.1, 5])",
                                        "random_affine(180, 0.5, [0.1, 5], 60)",
                                        "letterbox(33)",
                                        "rand_augment(4, 30)",
                                        "solarize(128)",
                                        "follow(box_format=cxcywh, mask_fill=7)"};
    hr_rng rng = {1};
    int64_t objects = 0;
    for (int round = 0; round < 150; round++) {
        char text[600] = FOLLOW;
        for (int count = draw_between(&rng, 1, 5); count; count--) {
            size_t length = strlen(text);
            snprintf(text + length, sizeof text - length, " | %s",
                     steps[hr_rng_below(&rng, HR_COUNT(steps))]);
        }
        photo image = make_photo(draw_between(&rng, 1, 70), draw_between(&rng, 1, 70), 3, &rng);
        chain fused, unfused;
        cr_assert_eq(run(&fused, text, true, image, round), HR_OK, "%s", fused.error.message);
        cr_assert_eq(run(&unfused, text, false, image, round), HR_OK, "%s", unfused.error.message);
        for (int i = 0; i < fused.binder.live_count; i++) {
            hr_value a = fused.values[fused.binder.live[i]];
            hr_value b = unfused.values[unfused.binder.live[i]];
            cr_assert(a.size == b.size && !memcmp(a.data, b.data, a.size), "field %d: %s", i, text);
        }
        objects += fused.values[fused.binder.live[1 + BOXES]].shape[0];
        chain_close(&fused);
        chain_close(&unfused);
        free(image.pixels);
    }
    cr_assert(objects > 150 && objects < 150 * OBJECTS);
}

Test(targets, the_kernel_picks_the_bytes_of_plain_c)
{
    enum { MOST = 1200, ROWS = 3 };
    hr_rng rng = {2};
    for (int round = 0; round < 600; round++) {
        int width = draw_between(&rng, 1, round % 4 ? 70 : MOST);
        int source_width = draw_between(&rng, 1, 3 * width), columns[MOST];
        for (int x = 0; x < width; x++)
            columns[round % 3 ? x : width - 1 - x] = 5 + x * source_width / width;
        /* Of exactly this size, so that a sanitizer sees any stray load. */
        uint8_t *pixels = malloc(2 * (size_t)source_width);
        for (int i = 0; i < 2 * source_width; i++) pixels[i] = (uint8_t)hr_rng_next(&rng);
        uint8_t wanted[ROWS * (MOST + 1)] = {0}, got[ROWS * (MOST + 1)] = {0};
        hr_mask_pick pick = {.out = wanted,
                             .stride = MOST + 1,
                             .width = width,
                             .height = ROWS,
                             .columns = columns,
                             .rows = (const int[ROWS]){7, 8, 8},
                             .pixels = pixels,
                             .place = {5, 7, source_width, 2},
                             .right = 1,
                             .down = source_width,
                             .pixel_bytes = 1};
        hr_pick_c(&pick);
        pick.out = got;
        hr_pick_for(hr_cpu_supported())(&pick);
        cr_assert(memcmp(wanted, got, sizeof got) == 0, "%d from %d", width, source_width);
        free(pixels);
    }
}

static int allocations_left;

static int fail_one_allocation(hr_fault_site site)
{
    return site == HR_FAULT_ALLOC && allocations_left-- == 0 ? ENOMEM : 0;
}

Test(targets, each_allocation_may_fail)
{
    const char *text = FOLLOW " | random_affine(30) | center_crop(200) | follow(mask_fill=1) | "
                              "resize(400) | normalize | to_fractions";
    int failures = 0;
    /* The arena asks for a page at other places with each size. */
    for (int side = 20; side < 200; side += 45) {
        photo image = make_photo(side, side, 3, &(hr_rng){1});
        for (int attempt = 0; allocations_left < 0 || !attempt; attempt++) {
            chain c;
            allocations_left = attempt;
            hr_fault_hook = fail_one_allocation;
            hr_status status = run(&c, text, true, image, 0);
            hr_fault_hook = NULL;
            cr_assert_eq(status, allocations_left < 0 ? HR_ENOMEM : HR_OK, "%s", c.error.message);
            failures += status == HR_ENOMEM;
            chain_close(&c);
        }
        free(image.pixels);
    }
    cr_assert_gt(failures, 40);
}
