#include "parsers/image/augment/policies/timm.h"

#include <math.h>

/* Frozen: the magnitude at which an operation has its usual greatest amount. */
#define FULL_MAGNITUDE 10
/* Frozen: noise is the sum of so many uniform draws, which has a variance of 1. */
#define NOISE_DRAWS 12

static double draw_magnitude(const hr_timm_magnitudes *magnitudes, double magnitude, hr_rng *rng)
{
    if (magnitudes->uniform) {
        magnitude *= hr_rng_uniform(rng);
    } else if (magnitudes->deviation > 0) {
        double noise = -NOISE_DRAWS / 2.0;
        for (int i = 0; i < NOISE_DRAWS; i++) noise += hr_rng_uniform(rng);
        magnitude += noise * magnitudes->deviation;
    }
    double greatest = magnitudes->greatest > 0 ? magnitudes->greatest : FULL_MAGNITUDE;
    return HR_MAX(HR_MIN(magnitude, greatest), 0);
}

static double bits_kept(hr_kept_bits kept_bits, double share)
{
    double bits = trunc(share * 4);
    return kept_bits == HR_BITS_0_TO_4 ? bits : kept_bits == HR_BITS_4_TO_0 ? 4 - bits : 4 + bits;
}

/* `share` is that of the full magnitude. Frozen: the numbers are timm's. */
static double amount_of(const hr_timm_magnitudes *magnitudes, hr_operation operation, double share,
                        int sign, const hr_picture *picture)
{
    double threshold = HR_MIN(trunc(share * 256), 256);
    switch (operation) {
    case HR_SHEAR_X:
    case HR_SHEAR_Y: return sign * share * 0.3;
    case HR_TRANSLATE_X: return sign * share * 0.45 * hr_picture_width(picture);
    case HR_TRANSLATE_Y: return sign * share * 0.45 * hr_picture_height(picture);
    case HR_ROTATE: return sign * share * 30;
    case HR_POSTERIZE: return bits_kept(magnitudes->kept_bits, share);
    case HR_SOLARIZE: return magnitudes->increasing ? 256 - threshold : threshold;
    case HR_SOLARIZE_ADD: return HR_MIN(trunc(share * 110), 128);
    case HR_DESATURATE: return 0.5 + 0.5 * HR_MIN(share, 1);
    case HR_BLUR: return 0.1 + 1.9 * HR_MIN(share, 1);
    case HR_RANDOM_BLUR: return 2 * HR_MIN(share, 1);
    default:
        return magnitudes->increasing ? HR_MAX(1 + sign * share * 0.9, 0.1) : share * 1.8 + 0.1;
    }
}

hr_status hr_timm_apply(const hr_policy_step *step, const hr_timm_magnitudes *magnitudes,
                        hr_operation operation, double chance, double magnitude, hr_rng *rng,
                        hr_picture *picture, hr_error *err)
{
    if (hr_rng_uniform(rng) >= chance) return HR_OK;
    double share = draw_magnitude(magnitudes, magnitude, rng) / FULL_MAGNITUDE;
    int sign = hr_rng_below(rng, 2) ? -1 : 1;
    double amount = amount_of(magnitudes, operation, share, sign, picture);
    return hr_apply_operation(step, operation, amount, rng, picture, err);
}

/* The key is `t`, or else what comes before the first digit. */
static hr_status read_section(const char *section, int column, hr_arena *arena,
                              hr_argument *argument, hr_error *err)
{
    size_t length = section[0] == 't' ? 1 : strcspn(section, "0123456789");
    if (!length || !section[length])
        return hr_fail(err, HR_EINVAL, "column %d: %s is no key with its value, such as mstd0.5",
                       column, hr_quote(section, strlen(section)).text);
    *argument = (hr_argument){.key = hr_arena_strndup(arena, section, length),
                              .value = {.text = section + length, .column = column},
                              .column = column};
    return argument->key ? HR_OK : hr_no_memory(err);
}

hr_status hr_timm_read(const hr_literal *string, const char *names, int *name,
                       const hr_option *table, void *values, hr_arena *arena, hr_error *err)
{
    const hr_option policy = {.name = "the policy", .type = HR_OPT_CHOICE, .choices = names};
    if (!string->text) return hr_option_convert(&policy, string, arena, name, err);
    size_t dashes = 0;
    for (const char *at = string->text; *at; at++) dashes += *at == '-';
    char *rest = hr_arena_strdup(arena, string->text);
    hr_argument *sections = hr_arena_calloc(arena, dashes + 1, sizeof *sections);
    if (!rest || !sections) return hr_no_memory(err);

    hr_literal first = {.text = strsep(&rest, "-"), .column = string->column};
    hr_status status = hr_option_convert(&policy, &first, arena, name, err);
    for (size_t i = 0; !status && i < dashes; i++) {
        int column = string->column + string->quoted + (int)(rest - first.text);
        status = read_section(strsep(&rest, "-"), column, arena, &sections[i], err);
    }
    hr_call call = {.name = first.text, .column = string->column, .arguments = {sections, dashes}};
    return status ? status : hr_options_apply(table, &call, arena, values, err);
}
