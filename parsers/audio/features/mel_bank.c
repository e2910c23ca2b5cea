#include "parsers/audio/features/mel_bank.h"

#include "core/math/elementary.h"

/* Slaney's scale is straight up to its knee, and then takes 27 mels for each factor of 6.4. */
#define KNEE_HERTZ 1000.0
#define KNEE_MELS 15.0
#define LOG_STEP (hr_log(6.4) / 27)

/* Where the filters' corners and the spectrum's frequencies lie, on the axis along which the
 * filters' sides are straight. Filter i has the corners i to i + 2. */
typedef struct mel_axis {
    double *corners, *frequencies;
    size_t frequency_count;
    bool equal_areas;
} mel_axis;

static bool make_axis(mel_axis *axis, hr_mel_request request, hr_arena *arena)
{
    axis->corners = hr_arena_calloc(arena, request.bins + 2, sizeof(double));
    axis->frequencies = hr_arena_calloc(arena, axis->frequency_count, sizeof(double));
    return axis->corners && axis->frequencies;
}

static bool make_filters(hr_mel_bank *bank, size_t bins, const mel_axis *axis, hr_arena *arena)
{
    hr_mel_filter *filters = hr_arena_calloc(arena, bins, sizeof *filters);
    /* No frequency lies in more than two filters. */
    float *weights = hr_arena_calloc(arena, 2 * axis->frequency_count, sizeof *weights);
    if (!filters || !weights) return false;
    *bank = (hr_mel_bank){.bins = bins, .filters = filters, .weights = weights};
    for (size_t bin = 0; bin < bins; bin++) {
        double left = axis->corners[bin], top = axis->corners[bin + 1];
        double right = axis->corners[bin + 2];
        double height = axis->equal_areas ? 2 / (right - left) : 1;
        for (uint32_t k = 0; k < axis->frequency_count; k++) {
            double at = axis->frequencies[k];
            if (at <= left || at >= right) continue;
            if (!filters[bin].count++) filters[bin].first = k;
            double share = at <= top ? (at - left) / (top - left) : (right - at) / (right - top);
            *weights++ = (float)(share * height);
        }
        bank->empty_bins += !filters[bin].count;
    }
    return true;
}

static double slaney_mels(double hertz)
{
    if (hertz < KNEE_HERTZ) return hertz * (KNEE_MELS / KNEE_HERTZ);
    return KNEE_MELS + hr_log(hertz / KNEE_HERTZ) / LOG_STEP;
}

static double slaney_hertz(double mels)
{
    if (mels < KNEE_MELS) return mels * (KNEE_HERTZ / KNEE_MELS);
    return KNEE_HERTZ * hr_exp((mels - KNEE_MELS) * LOG_STEP);
}

bool hr_mel_bank_slaney(hr_mel_bank *bank, hr_mel_request request, hr_arena *arena)
{
    /* A filter has no weight at half of the rate, where the last one ends at the latest. */
    mel_axis axis = {.frequency_count = request.points / 2, .equal_areas = true};
    if (!make_axis(&axis, request, arena)) return false;
    double low = slaney_mels(request.low);
    double step = (slaney_mels(request.high) - low) / (double)(request.bins + 1);
    for (size_t i = 0; i < request.bins + 2; i++)
        axis.corners[i] = slaney_hertz(low + (double)i * step);
    for (size_t k = 0; k < axis.frequency_count; k++)
        axis.frequencies[k] = request.rate * (double)k / (double)request.points;
    return make_filters(bank, request.bins, &axis, arena);
}

/* Kaldi rounds each step to a float. That shows in a filter whose very edge has a loud tone. */
static float kaldi_mels(float hertz)
{
    return 1127 * (float)hr_log(1 + hertz / 700);
}

bool hr_mel_bank_kaldi(hr_mel_bank *bank, hr_mel_request request, hr_arena *arena)
{
    mel_axis axis = {.frequency_count = request.points / 2};
    if (!make_axis(&axis, request, arena)) return false;
    float low = kaldi_mels((float)request.low);
    float step = (kaldi_mels((float)request.high) - low) / (float)(request.bins + 1);
    for (size_t i = 0; i < request.bins + 2; i++) axis.corners[i] = low + (float)i * step;
    for (size_t k = 0; k < axis.frequency_count; k++)
        axis.frequencies[k] = kaldi_mels((float)request.rate / (float)request.points * (float)k);
    return make_filters(bank, request.bins, &axis, arena);
}
