/* The painters of features and of waveforms. Time runs to the right at one scale for the whole
 * sheet, and pitch upwards. A subject's width is its duration. */
#include "core/step/binder.h"
#include "parsers/audio/feature_field.h"
#include "parsers/audio/features/kaldi.h"
#include "parsers/audio/waveform.h"
#include "parsers/sheet/titles.h"

#include <math.h>
#include <stdio.h>

#define TICKS_PER_SECOND 100
#define SHEET_WIDTH 1216
#define CELL_WIDTH_OF_SHORT 300
#define CELL_WIDTH_OF_LONG 600
#define PICTURE_HEIGHT 128
#define MOST_ZOOM 4
/* What is quieter than the mean by so many deviations is all black. */
#define DEVIATIONS_SHOWN 2

/* Where a spectrogram's numbers lie in a tensor. */
typedef struct spectrogram {
    hr_tensor value;
    size_t frames, bins, frame_stride, bin_stride;
} spectrogram;

static const hr_attribute *attribute_of(const hr_subject *subject, const char *name)
{
    return hr_bind_attribute(subject->request->binder, subject->slot, name);
}

static double level_at(const spectrogram *of, size_t frame, size_t bin)
{
    return hr_number_at(&of->value, frame * of->frame_stride + bin * of->bin_stride);
}

/* What the field of that name says, if that is less than `padded`. It is at least 1. */
static size_t length_in(const hr_subject *subject, const char *name, size_t padded)
{
    const hr_tensor *lengths = hr_batch_get(subject->batch, name);
    if (!lengths || lengths->rank != 1 || lengths->lod_levels) return padded;
    double length = hr_number_at(lengths, (size_t)subject->row);
    return length < (double)padded ? (size_t)HR_MAX(length, 1) : padded;
}

/* ---- Features ---- */

/* Of the fixed layout, which is mostly padding, it has only the real frames. */
static spectrogram features_of(const hr_subject *subject)
{
    size_t rows = (size_t)subject->value.shape[0], columns = (size_t)subject->value.shape[1];
    const hr_attribute *bins_first = attribute_of(subject, HR_BINS_FIRST);
    if (!bins_first) return (spectrogram){subject->value, rows, columns, columns, 1};
    spectrogram found = {subject->value, columns, rows, 1, columns};
    found.frames = length_in(subject, bins_first->text, columns);
    return found;
}

static bool set_duration(hr_subject *subject, double seconds)
{
    double ticks = HR_MAX(1, round(seconds * TICKS_PER_SECOND));
    subject->size = (hr_size){(int)HR_MIN(ticks, INT32_MAX), PICTURE_HEIGHT};
    return true;
}

static bool measure_features(hr_subject *subject)
{
    const hr_attribute *rate = attribute_of(subject, HR_FRAME_RATE);
    return rate && subject->value.rank == 2 &&
           set_duration(subject, (double)features_of(subject).frames / rate->number);
}

/* ---- Waveforms ---- */

static bool measure_waveform(hr_subject *subject)
{
    const hr_attribute *rate = attribute_of(subject, HR_SAMPLE_RATE);
    const hr_tensor *value = &subject->value;
    return rate && (value->rank == 1 || value->rank == 2) &&
           set_duration(subject, (double)value->shape[0] / rate->number);
}

/* A picture should come of any values, so those that no FFT could take count as silence. */
static void mix_channels(const hr_tensor *waveform, float *mixed)
{
    size_t channels = waveform->rank == 2 ? (size_t)waveform->shape[1] : 1;
    for (size_t i = 0; i < (size_t)waveform->shape[0]; i++) {
        double sum = 0;
        for (size_t c = 0; c < channels; c++) sum += hr_number_at(waveform, i * channels + c);
        mixed[i] = fabs(sum) < 1e10 ? (float)(sum / (double)channels) : 0;
    }
}

static hr_status analyse(const hr_subject *subject, hr_arena *arena, spectrogram *result,
                         hr_error *err)
{
    /* A rate far from those of speech only stretches both axes. */
    double rate = HR_MAX(8000, HR_MIN(attribute_of(subject, HR_SAMPLE_RATE)->number, 48000));
    hr_kaldi_options options = hr_lhotse_options(rate < 16000 ? 40 : 80);
    hr_spectrogram_plan plan;
    hr_status rc =
        hr_kaldi_plan(&plan, &options, rate, subject->request->binder->settings->cpu, arena, err);
    if (rc) return rc;
    size_t count = (size_t)subject->value.shape[0], bins = (size_t)options.bins;
    hr_spectrogram_job job = {.count = HR_MAX(count, plan.recipe.length)};
    job.frames = hr_kaldi_frames(&plan, false, job.count);
    float *mixed = hr_arena_calloc(arena, job.count, sizeof *mixed), peak;
    job.samples = mixed;
    job.output = hr_arena_calloc(arena, job.frames * bins, sizeof *job.output);
    if (!mixed || !job.output) return hr_no_memory(err);
    mix_channels(&subject->value, mixed);
    *result = (spectrogram){{.dtype = HR_FLOAT32, .data = job.output}, job.frames, bins, bins, 1};
    return hr_spectrogram_run(&plan, &job, arena, &peak, err);
}

/* ---- Drawing ---- */

static hr_sheet_grid lay_out(const hr_subject *subjects, int count)
{
    int longest = 0;
    for (int i = 0; i < count; i++) longest = HR_MAX(longest, subjects[i].size.width);
    int width = longest > CELL_WIDTH_OF_SHORT ? CELL_WIDTH_OF_LONG : CELL_WIDTH_OF_SHORT;
    return (hr_sheet_grid){.cell = {width, PICTURE_HEIGHT + HR_TITLE_HEIGHT},
                           .columns = HR_MIN(count, SHEET_WIDTH / width),
                           .step = HR_MAX((double)longest / width, 1.0 / MOST_ZOOM)};
}

typedef struct range {
    double low, high;
} range;

/* Each clip has its own, since the units depend on the steps. The least value would not do: a
 * moment of digital silence lies far below all the rest. */
static range range_of(const spectrogram *of)
{
    double least = INFINITY, most = -INFINITY, sum = 0, squares = 0, count = 0;
    for (size_t i = 0; i < of->frames * of->bins; i++) {
        double level = level_at(of, i / of->bins, i % of->bins);
        if (!isfinite(level)) continue;
        least = HR_MIN(least, level);
        most = HR_MAX(most, level);
        sum += level;
        squares += level * level;
        count++;
    }
    if (!count) return (range){0, 1};
    double mean = sum / count, deviation = sqrt(HR_MAX(squares / count - mean * mean, 0));
    return (range){HR_MAX(least, mean - DEVIATIONS_SHOWN * deviation), most};
}

/* From black over purple and orange to pale yellow, and brighter all the way. */
static hr_rgb heat(double share)
{
    static const hr_rgb stops[] = {0x000000, 0x401070, 0xB03878, 0xF88848, 0xFFFFC0};
    if (!(share > 0)) return stops[0];
    size_t last = HR_COUNT(stops) - 1;
    double place = HR_MIN(share, 1) * (double)last;
    size_t below = HR_MIN((size_t)place, last - 1);
    hr_rgb colour = 0;
    for (int shift = 0; shift < 24; shift += 8) {
        double from = stops[below] >> shift & 255, to = stops[below + 1] >> shift & 255;
        colour |= (hr_rgb)lround(from + (to - from) * (place - (double)below)) << shift;
    }
    return colour;
}

/* The share of `total` items that pixel `at` of `pixels` shows. It has at least one. */
typedef struct span {
    size_t first, end;
} span;

static span span_at(int at, int pixels, size_t total)
{
    size_t first = (size_t)at * total / (size_t)pixels;
    return (span){first, HR_MAX(first + 1, (size_t)(at + 1) * total / (size_t)pixels)};
}

static double mean_level(const spectrogram *of, span frames, span bins)
{
    double sum = 0;
    for (size_t frame = frames.first; frame < frames.end; frame++)
        for (size_t bin = bins.first; bin < bins.end; bin++) sum += level_at(of, frame, bin);
    return sum / (double)((frames.end - frames.first) * (bins.end - bins.first));
}

/* The padding of a batch is drawn, so that people see how much there is, but it is no speech. */
static int unpadded_ticks(const hr_subject *subject)
{
    if (attribute_of(subject, HR_BINS_FIRST)) return subject->size.width;
    char name[256];
    snprintf(name, sizeof name, "%s_length",
             hr_bind_field(subject->request->binder, subject->slot)->name);
    size_t padded = (size_t)subject->value.shape[0];
    return (int)round((double)length_in(subject, name, padded) / (double)padded *
                      subject->size.width);
}

static void draw(const hr_subject *subject, const spectrogram *of, const hr_sheet_cell *cell)
{
    int width = (int)HR_MAX(1, round(subject->size.width / cell->step));
    range shown = range_of(of);
    for (int x = 0; x < width; x++) {
        span frames = span_at(x, width, of->frames);
        for (int y = 0; y < PICTURE_HEIGHT; y++) {
            double level = mean_level(of, frames, span_at(y, PICTURE_HEIGHT, of->bins));
            hr_rgb colour = heat((level - shown.low) / (shown.high - shown.low));
            hr_canvas_tint(cell->canvas, x, PICTURE_HEIGHT - 1 - y, colour, 100);
        }
    }
    char duration[32];
    int ticks = unpadded_ticks(subject);
    snprintf(duration, sizeof duration, "%d.%02d s", ticks / TICKS_PER_SECOND,
             ticks % TICKS_PER_SECOND);
    hr_title_draw(subject, cell->canvas, PICTURE_HEIGHT, duration);
}

static hr_status paint_features(const hr_subject *subject, const hr_sheet_cell *cell, hr_error *err)
{
    (void)err;
    spectrogram features = features_of(subject);
    draw(subject, &features, cell);
    return HR_OK;
}

static hr_status paint_waveform(const hr_subject *subject, const hr_sheet_cell *cell, hr_error *err)
{
    hr_arena arena = {0};
    spectrogram made;
    hr_status rc = analyse(subject, &arena, &made, err);
    if (!rc) draw(subject, &made, cell);
    hr_arena_free(&arena);
    return rc;
}

const hr_painter hr_features_painter = {measure_features, paint_features, lay_out};
const hr_painter hr_waveform_painter = {measure_waveform, paint_waveform, lay_out};
