/* A step that asks for an image's transform finds painted marks where it says. */
#include "parsers/image/transform_query.h"
#include "pipeline/builtin/lists.h"
#include "tests/parsers/image/checks.h"

#include <math.h>

#define TEXT_BYTES 600

typedef struct ask_step {
    int input, output;
    hr_transform_query query;
} ask_step;

static hr_image_transform told;

static hr_status bind_ask(void *state, hr_binder *binder, hr_error *err)
{
    ask_step *step = state;
    hr_status status = hr_bind_input(binder, NULL, NULL, &step->input, err);
    if (!status) status = hr_bind_transform(binder, step->input, &step->query, err);
    if (status) return status;
    return hr_bind_output(binder, hr_bind_field(binder, step->input), &step->output, err);
}

static hr_status parse_ask(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local, (void)err;
    const ask_step *step = state;
    told = hr_sample_transform(sample, step->query);
    sample->values[step->output] = sample->values[step->input];
    return HR_OK;
}

static hr_status bind_nothing(void *state, hr_binder *binder, hr_error *err)
{
    (void)state, (void)binder, (void)err;
    return HR_OK;
}

static const hr_parser ask = {.name = "ask",
                              .state_size = sizeof(ask_step),
                              .elementwise = true,
                              .bind = bind_ask,
                              .parse = parse_ask};
static const hr_recall_ops recall_ops;
static const hr_parser replay = {.name = "replay", .recall = &recall_ops, .bind = bind_nothing};

static void add_steps(void)
{
    static const hr_parser *const steps[] = {&ask, &replay, NULL};
    chain_own_steps = steps;
}

TestSuite(transform, .init = add_steps);

HR_PRINTF(2, 3) static void append(char *text, const char *format, ...)
{
    size_t length = strlen(text);
    va_list args;
    va_start(args, format);
    vsnprintf(text + length, TEXT_BYTES - length, format, args);
    va_end(args);
}

static void append_step(char *text, bool *has_policy, hr_rng *rng)
{
    static const char *const filters[] = {"bilinear", "bicubic", "nearest"};
    int a = draw_between(rng, 70, 130), b = draw_between(rng, 70, 130);
    const char *filter = filters[hr_rng_below(rng, 3)];
    /* Two changes of colour in a row could hide the mark. */
    int choice = draw_between(rng, 0, *has_policy ? 9 : 13);
    *has_policy |= choice > 9;
    switch (choice) {
    case 0: append(text, "resize(%d, %d, interpolation=%s)", a, b, filter); break;
    case 1: append(text, "resize(%d, interpolation=%s)", a, filter); break;
    case 2: append(text, "center_crop(%d, %d)", a, b); break;
    case 3: append(text, "random_crop(%d, padding=%d, pad_if_needed=true)", a, b % 20); break;
    case 4: append(text, "random_resized_crop(%d, %d, scale=[0.5, 1])", a, b); break;
    case 5:
    case 6: append(text, "random_flip"); break;
    /* The first of these computes the picture, and the others end a run of fused steps. */
    case 7: append(text, "grayscale(3)"); break;
    case 8: append(text, "random_erasing(0)"); break;
    case 9: append(text, "ask"); break;
    case 10: append(text, "rand_augment(1, 15, interpolation=random)"); break;
    case 11: append(text, "rand_augment(1, 15, interpolation=bilinear)"); break;
    default: append(text, "trivial_augment");
    }
    append(text, " | ");
}

/* A grey square on black. */
typedef struct mark {
    double x, y; /* of its centre */
    int side;
} mark;

static photo paint(int width, int height, mark *m, hr_rng *rng)
{
    photo image = {width, height, 3, calloc((size_t)width * height, 3)};
    int side = HR_MIN(width, height) / 5;
    int left = draw_between(rng, 0, width - side), top = draw_between(rng, 0, height - side);
    for (int y = top; y < top + side; y++)
        memset(image.pixels + ((size_t)y * width + left) * 3, 100, (size_t)side * 3);
    *m = (mark){left + side / 2.0, top + side / 2.0, side};
    return image;
}

typedef struct tally {
    int whole;    /* marks that were found with all of their area */
    double error; /* of their centres, summed, in pixels of the output */
} tally;

static void look_for(mark m, hr_value result, const char *text, tally *totals)
{
    int width = (int)result.shape[1], height = (int)result.shape[0];
    cr_assert(told.output.width == width && told.output.height == height, "%s", text);
    const uint8_t *pixels = result.data;
    int brightest = 0;
    for (int i = 0; i < width * height; i++) brightest = HR_MAX(brightest, pixels[3 * i]);
    /* Cropped away, or dimmed until the noise of a JPEG could pass for it. */
    if (brightest < 90) return;
    double area = 0, x = 0, y = 0;
    for (int row = 0; row < height; row++) {
        for (int column = 0; column < width; column++) {
            if (2 * pixels[3 * (row * width + column)] <= brightest) continue;
            area++;
            x += column + 0.5;
            y += row + 0.5;
        }
    }
    const double *t = told.m;
    double dx = x / area - (t[0] * m.x + t[1] * m.y + t[2]);
    double dy = y / area - (t[3] * m.x + t[4] * m.y + t[5]);
    double determinant = t[0] * t[4] - t[1] * t[3];
    double whole_area = m.side * m.side * fabs(determinant);
    /* The strongest solarizing turns the black around it white. */
    if (brightest == 255 && area > 4 * whole_area) return;
    double stored_dx = (t[4] * dx - t[1] * dy) / determinant;
    double stored_dy = (t[0] * dy - t[3] * dx) / determinant;
    /* Whatever part of the mark still shows has its centre within the mark. */
    cr_assert_leq(fmax(fabs(stored_dx), fabs(stored_dy)), 0.55 * m.side + 1, "%s", text);
    if (fabs(area / whole_area - 1) > 0.05) return;
    cr_assert_leq(hypot(dx, dy), 2.5, "%s", text);
    totals->whole++;
    totals->error += hypot(dx, dy);
}

Test(transform, marks_are_where_it_says_after_random_chains)
{
    tally totals = {0};
    for (int seed = 0; seed < 900; seed++) {
        hr_rng rng = {hr_mix(seed)};
        bool encoded = seed % 3, fast = seed % 3 == 2;
        int least = fast ? 280 : 80;
        mark m;
        photo image = paint(draw_between(&rng, least, least * 3 / 2),
                            draw_between(&rng, least, least * 3 / 2), &m, &rng);
        jpeg_style style = {100, 2, 2, .orientation = draw_between(&rng, 1, 8)};
        hr_bytes file = encode_photo(image, style);
        char text[TEXT_BYTES] = "";
        if (encoded) append(text, "decode_image(exif=true, fast=%s) | ", fast ? "true" : "false");
        if (fast) append(text, "random_resized_crop(64, scale=[0.7, 1]) | ");
        bool has_policy = false;
        for (int n = draw_between(&rng, 0, 4); n; n--) append_step(text, &has_policy, &rng);
        append(text, "ask");

        hr_image_transform fused;
        for (int fuse = 1; fuse >= 0; fuse--) {
            hr_settings settings = default_settings();
            settings.fuse = fuse;
            chain c;
            must_compile(&c, text, settings, encoded ? 0 : 3);
            hr_value result = encoded ? run_on_file(&c, file, seed) : run_on_photo(&c, image, seed);
            cr_assert(told.stored.width == image.width && told.stored.height == image.height);
            look_for(m, result, text, &totals);
            if (fuse) fused = told;
            for (int i = 0; i < 6; i++) cr_assert_eq(told.m[i], fused.m[i], "%s", text);
            chain_close(&c);
        }
        free_file(file);
        free(image.pixels);
    }
    cr_assert_gt(totals.whole, 1200);
    cr_assert_lt(totals.error / totals.whole, 0.16, "%g", totals.error / totals.whole);
}

static void expect(const char *text, hr_size output, const double m[6])
{
    photo image = make_photo(40, 20, 3, &(hr_rng){1});
    chain c;
    must_compile(&c, text, default_settings(), 3);
    run_on_photo(&c, image, 0);
    cr_assert(told.stored.width == 40 && told.stored.height == 20, "%s", text);
    cr_assert(told.output.width == output.width && told.output.height == output.height, "%s", text);
    for (int i = 0; i < 6; i++) cr_assert_eq(told.m[i], m[i], "%s: m[%d]", text, i);
    chain_close(&c);
    free(image.pixels);
}

Test(transform, it_is_exact_and_belongs_to_one_field)
{
    expect("ask", (hr_size){40, 20}, (const double[6]){1, 0, 0, 0, 1, 0});
    expect("center_crop(30, 20) | random_flip(1) | resize(15, 80) | normalize | scale(2) | "
           "cast(float16) | ask",
           (hr_size){80, 15}, (const double[6]){-4, 0, 120, 0, 0.5, 2.5});
    static const char views[] = "resize(10) | duplicate(a, b) | random_flip(1, in=a) | "
                                "center_crop(4, in=b) | ask(in=%s)";
    char text[TEXT_BYTES];
    snprintf(text, sizeof text, views, "a");
    expect(text, (hr_size){20, 10}, (const double[6]){-0.5, 0, 20, 0, 0.5, 0});
    snprintf(text, sizeof text, views, "b");
    expect(text, (hr_size){4, 4}, (const double[6]){0.5, 0, -8, 0, 0.5, -3});
    expect("replay | reshape([20, 40, 3]) | resize(10) | ask", (hr_size){20, 10},
           (const double[6]){0.5, 0, 0, 0, 0.5, 0});
}

Test(transform, nothing_is_kept_unless_a_step_asks)
{
    photo image = make_photo(40, 20, 3, &(hr_rng){1});
    chain c;
    must_compile(&c, "duplicate(a, b) | resize(8, in=a) | ask | resize(9, in=b)",
                 default_settings(), 3);
    cr_assert_null(run_on_photo(&c, image, 0).companion);
    chain_close(&c);
    free(image.pixels);
}

Test(transform, what_cannot_be_told_is_refused_at_bind)
{
    static const char *const cases[][2] = {
        {"ask", "needs the geometry of an image, but data bytes is none"},
        {"decode_image | resize(4, 6) | reshape([6, 4, 3]) | random_flip | ask",
         "cannot tell where reshape puts its pixels"},
        {"decode_image | replay | center_crop(4) | ask", "which replay does not keep"},
    };
    for (size_t i = 0; i < HR_COUNT(cases); i++) {
        chain c;
        cr_assert_eq(chain_open(&c, cases[i][0], default_settings(), 0), HR_EINVAL);
        assert_contains(c.error.message, cases[i][1]);
        chain_close(&c);
    }
    for (const hr_parser *const *parser = hr_parsers; *parser; parser++)
        cr_assert_eq((*parser)->recall != NULL, strcmp((*parser)->name, "cache") == 0);
}
