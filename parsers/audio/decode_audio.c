#include "parsers/audio/decode_audio.h"

#include "core/step/measure.h"
#include "io/manifest/file_field.h"
#include "parsers/audio/codec/kinds.h"
#include "parsers/audio/codec/recording.h"
#include "parsers/audio/resample.h"
#include "parsers/audio/waveform.h"
#include "parsers/tensor/learn.h"

#include <inttypes.h>
#include <math.h>

#define MIXING_FRAMES 32768
#define SMALL_PARTS 10 /* of which a file holds more than so many */
/* Manifests round their durations, and tools differ on the padding of an MP3. */
#define MOST_SECONDS_PAST_END 0.5
/* A stated duration is wrong if it is off by more than both of these. */
#define ROUNDED_SECONDS 1.0
#define ROUNDED_SHARE 0.1

typedef struct decode_audio {
    int64_t asked_rate;
    int keeps_channels; /* the place of its choice, of which `keep` is second */
    const char *start_name, *duration_name;

    int rate, channels; /* of the output */
    int input, output;
    hr_measure_way start, duration; /* zeroed if not named */
    hr_measure_way stated;          /* the field that batches are cut by; zeroed if none */
    bool has_random_segment;
    const hr_file_field *files; /* of the step that reads its input, or NULL */
    const hr_settings *settings;
    hr_measurer measurer;
} decode_audio;

/* ---- The part that `start` and `duration` name ---- */

typedef struct audio_part {
    hr_recording recording;
    hr_frame_range range;
    int64_t next;   /* the frame of the file after the last that was read */
    float *unmixed; /* room for MIXING_FRAMES, if channels are averaged */
} audio_part;

static hr_recording recording_of(const decode_audio *step, hr_bytes file, hr_arena *arena)
{
    return (hr_recording){.file = file,
                          .arena = arena,
                          .cpu = step->settings->cpu,
                          .notes = step->settings->notes,
                          .has_named_part = step->start_name || step->duration_name,
                          .has_random_segment = step->has_random_segment};
}

static hr_status read_seconds(const hr_measure_way *way, hr_sample *sample, double *seconds,
                              hr_error *err)
{
    return way->measure ? way->measure(way->state, sample, way->slot, seconds, err) : HR_OK;
}

static hr_status find_range(const decode_audio *step, hr_sample *sample, audio_part *part,
                            hr_error *err)
{
    int64_t frames = part->recording.frames;
    double rate = part->recording.rate, length = (double)frames / rate, start = 0, duration = 0;
    hr_status status = read_seconds(&step->start, sample, &start, err);
    if (!status) status = read_seconds(&step->duration, sample, &duration, err);
    if (status) return status;
    if (start < 0 || (start > 0 && start >= length))
        return hr_fail(err, HR_EDATA, "'%s' is %g, and the recording lasts %g seconds",
                       step->start_name, start, length);
    int64_t first = HR_MIN((int64_t)(start * rate + 0.5), frames);
    part->range = (hr_frame_range){first, frames - first};
    if (!step->duration_name) return HR_OK;

    if (duration <= 0)
        return hr_fail(err, HR_EDATA, "'%s' is %g, and must be above 0", step->duration_name,
                       duration);
    if (start + duration > length + MOST_SECONDS_PAST_END)
        return hr_fail(err, HR_EDATA, "its part ends at %g seconds, and the recording lasts %g",
                       start + duration, length);
    part->range.count = HR_MIN((int64_t)(duration * rate + 0.5), frames - first);
    return HR_OK;
}

static void compare_with_stated(const decode_audio *step, hr_sample *sample, const audio_part *part)
{
    double seconds = (double)part->range.count / part->recording.rate, stated = seconds;
    if (read_seconds(&step->stated, sample, &stated, &(hr_error){0})) return;
    if (fabs(stated - seconds) <= fmax(ROUNDED_SECONDS, ROUNDED_SHARE * seconds)) return;
    hr_note(step->settings->notes,
            "batches are cut by the field '" HR_DURATION "', but where that is %g, decode_audio "
            "gives %g seconds; if the rows name parts of recordings, give it start=offset and "
            "duration=" HR_DURATION "; if the field is wrong or not in seconds, rename it, so that "
            "the files are measured",
            stated, seconds);
}

/* ---- Decoding ---- */

static void average(float *restrict out, const float *restrict in, int64_t count, int channels)
{
    if (channels == 2) { /* the usual case, which the compiler can vectorise */
        for (int64_t i = 0; i < count; i++) out[i] = (in[2 * i] + in[2 * i + 1]) / 2;
        return;
    }
    for (int64_t i = 0; i < count; i++, in += channels) {
        float sum = in[0];
        for (int channel = 1; channel < channels; channel++) sum += in[channel];
        out[i] = sum / (float)channels;
    }
}

static hr_status read_part(void *state, int64_t first, int64_t count, float *out, hr_error *err)
{
    audio_part *part = state;
    hr_recording *recording = &part->recording;
    first += part->range.first;
    part->next = first + count;
    if (!part->unmixed) return recording->codec->read(recording, first, count, out, err);
    for (int64_t done = 0; done < count; done += MIXING_FRAMES) {
        int64_t some = HR_MIN(count - done, MIXING_FRAMES);
        hr_status status =
            recording->codec->read(recording, first + done, some, part->unmixed, err);
        if (status) return status;
        average(out + done, part->unmixed, some, recording->channels);
    }
    return HR_OK;
}

static hr_status check_fit(const decode_audio *step, const hr_recording *recording, hr_error *err)
{
    if (!step->asked_rate && recording->rate != step->rate)
        return hr_fail(err, HR_EDATA,
                       "its rate is %d Hz, and the first recording's is %d Hz; give rate=%d to "
                       "resample all to one",
                       recording->rate, step->rate, step->rate);
    if (HR_MAX(recording->rate, step->rate) >
        HR_MOST_RATE_FACTOR * HR_MIN(recording->rate, step->rate))
        return hr_fail(
            err, HR_EDATA,
            "its rate is %d Hz, and the limit for resampling to rate=%d is a factor of %d",
            recording->rate, step->rate, HR_MOST_RATE_FACTOR);
    if (step->keeps_channels && recording->channels != step->channels)
        return hr_fail(
            err, HR_EDATA,
            "it has %d channels, and the first recording has %d; channels=1 averages them",
            recording->channels, step->channels);
    return HR_OK;
}

/* It goes by the whole part, so that a random segment has no say in it. */
static hr_status check_size(const decode_audio *step, const audio_part *part, hr_error *err)
{
    double seconds = (double)part->range.count / part->recording.rate;
    double values = seconds * step->rate * step->channels;
    if (values <= (double)step->settings->max_record_bytes) return HR_OK;
    return hr_fail(err, HR_EDATA,
                   "its %.0f seconds decode to %.0f values, more than max_record_bytes=%" PRId64,
                   seconds, values, step->settings->max_record_bytes);
}

static hr_status enter_part(const decode_audio *step, audio_part *part, hr_error *err)
{
    hr_recording *recording = &part->recording;
    if (step->files && part->range.count < recording->frames / SMALL_PARTS)
        hr_file_field_note_part(step->files, recording->file.size);
    if (!recording->codec->enter || !part->range.count) return HR_OK;
    return recording->codec->enter(recording, part->range.first, part->range.count, err);
}

static hr_status decode_part(const decode_audio *step, audio_part *part, hr_segment_choice choice,
                             hr_sample *sample, int output, hr_error *err)
{
    hr_recording *recording = &part->recording;
    hr_resampling change = {recording->rate, step->rate, step->channels};
    int64_t frames = hr_resampled_frames(change, part->range.count);
    hr_frame_range segment = hr_choose_segment(choice, sample, frames);
    if (segment.count < frames && recording->codec->check) {
        hr_status status =
            recording->codec->check(recording, part->range.first, part->range.count, err);
        if (status) return status;
    }
    if (recording->channels != step->channels) {
        int64_t some = HR_MIN(part->range.count, MIXING_FRAMES);
        size_t size = (size_t)(some * recording->channels) * sizeof(float);
        if (!(part->unmixed = hr_sample_scratch(sample, size))) return hr_no_memory(err);
    }
    float *out = hr_segment_output(choice, sample, output, segment.count, step->channels);
    if (!out) return hr_no_memory(err);
    hr_frame_source source = {part->range.count, read_part, part};
    hr_status status =
        hr_resample_part(change, &source, segment.first, segment.count, out, &sample->scratch, err);
    int64_t end = part->range.first + part->range.count;
    if (status || !recording->is_sequential || !segment.count || part->next == end) return status;
    /* Damage after the segment counts too. */
    float last[HR_MOST_AUDIO_CHANNELS];
    return recording->codec->read(recording, end - 1, 1, last, err);
}

void hr_decode_audio_expect_segments(void *state)
{
    ((decode_audio *)state)->has_random_segment = true;
}

hr_status hr_decode_audio_segment(const void *state, hr_segment_choice choice, hr_sample *sample,
                                  int output, hr_error *err)
{
    const decode_audio *step = state;
    audio_part part = {
        .recording = recording_of(step, hr_sample_bytes(sample, step->input), &sample->scratch)};
    hr_status status = hr_recording_open(&part.recording, err);
    if (!status) status = check_fit(step, &part.recording, err);
    if (!status) status = find_range(step, sample, &part, err);
    if (!status) compare_with_stated(step, sample, &part);
    if (!status) status = check_size(step, &part, err);
    if (!status) status = enter_part(step, &part, err);
    if (!status) status = decode_part(step, &part, choice, sample, output, err);
    hr_recording_close(&part.recording);
    return status;
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const decode_audio *step = state;
    hr_segment_choice whole = {.frames = INT64_MAX};
    return hr_decode_audio_segment(step, whole, sample, step->output, err);
}

/* ---- bucket_by=duration ---- */

static hr_status measure_file(const void *state, hr_sample *sample, int slot, double *seconds,
                              hr_error *err)
{
    hr_recording recording = recording_of(state, hr_sample_bytes(sample, slot), &sample->scratch);
    hr_status status = hr_recording_open(&recording, err);
    if (!status) *seconds = (double)recording.frames / recording.rate;
    hr_recording_close(&recording);
    return status;
}

static hr_measurer measurer_of(decode_audio *step)
{
    hr_measurer measurer = {
        .name = HR_DURATION, .stated = &step->stated, .tokens_per_unit = step->rate};
    if (step->duration_name)
        measurer.way = step->duration;
    else if (step->start_name)
        measurer.obstacle = "with start=, decode_audio knows a part's length only from duration=";
    else
        measurer.way = (hr_measure_way){step->input, measure_file, step};
    return measurer;
}

static const hr_measurer *measurer(void *state)
{
    return &((decode_audio *)state)->measurer;
}

/* ---- Binding ---- */

static hr_status learn_from_file(void *state, hr_bytes file, hr_binder *binder, hr_error *err)
{
    (void)binder;
    decode_audio *step = state;
    hr_arena scratch = {0};
    hr_recording recording = recording_of(step, file, &scratch);
    hr_status status = hr_recording_open(&recording, err);
    if (!status && !step->asked_rate) step->rate = recording.rate;
    if (!status && step->keeps_channels) step->channels = recording.channels;
    hr_recording_close(&recording);
    hr_arena_free(&scratch);
    return status;
}

static hr_status bind_seconds(hr_binder *binder, const char *option, const char *name,
                              hr_measure_way *way, hr_error *err)
{
    if (!name) return HR_OK;
    int slot;
    hr_status status = hr_bind_find(binder, name, &slot, err);
    if (status) return status;
    const hr_field *field = hr_bind_field(binder, slot);
    if (hr_measure_field(field, slot, way)) return HR_OK;
    return hr_fail(err, HR_EINVAL, "%s= takes a field with one number of seconds, not %s", option,
                   hr_field_text(field).text);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    decode_audio *step = state;
    step->settings = hr_bind_settings(binder);
    step->rate = (int)step->asked_rate;
    step->channels = 1;
    hr_status status = bind_seconds(binder, "start", step->start_name, &step->start, err);
    if (!status)
        status = bind_seconds(binder, "duration", step->duration_name, &step->duration, err);
    if (!status)
        status = hr_bind_input(binder, hr_field_is_bytes, "the bytes of an audio file",
                               &step->input, err);
    if (!status && (!step->asked_rate || step->keeps_channels))
        status = hr_learn(binder, step->input, HR_LEARN_FROM_ONE, learn_from_file, step, err);
    if (status) return status;
    step->measurer = measurer_of(step);
    step->files = hr_bind_file_field(binder, step->input);

    hr_field audio = {"audio", HR_FLOAT32, .rank = 1, .shape = {HR_VARIES}, .lod_levels = 1};
    if (step->keeps_channels) audio.shape[audio.rank++] = step->channels;
    status = hr_bind_output(binder, &audio, &step->output, err);
    if (status) return status;
    hr_attribute rate = {.name = HR_SAMPLE_RATE, .number = step->rate, .is_public = true};
    return hr_bind_set_attribute(binder, step->output, rate, err);
}

static const hr_option options[] = {
    {.name = "rate",
     .help = "Resample to so many Hz (the first recording's rate, which all must then have)",
     .type = HR_OPT_INT,
     .offset = offsetof(decode_audio, asked_rate),
     .min = 1,
     .max = HR_MOST_SAMPLE_RATE,
     .flags = HR_POSITIONAL,
     .other_names = "sample_rate|sampling_rate|samplerate|sr"},
    {.name = "channels",
     .help = "With 1, their average; with keep, [frames, channels], as many as the first recording "
             "has, and all must have",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(decode_audio, keeps_channels),
     .def = "1",
     .choices = "1|keep",
     .other_names = "mono|num_channels"},
    {.name = "start",
     .help = "The field that says at which second the part to decode starts",
     .type = HR_OPT_STRING,
     .offset = offsetof(decode_audio, start_name),
     .other_names = "offset"},
    {.name = "duration",
     .help = "The field that says how many seconds to decode",
     .type = HR_OPT_STRING,
     .offset = offsetof(decode_audio, duration_name)},
    {0},
};

const hr_parser hr_parser_decode_audio = {
    .name = "decode_audio",
    .help = "Decodes a WAV, FLAC, MP3, Vorbis or Opus file to `audio`, ragged float32",
    .options = options,
    .state_size = sizeof(decode_audio),
    .decodes = hr_audio_kinds,
    .bind = bind,
    .parse = parse,
    .measurer = measurer,
};
