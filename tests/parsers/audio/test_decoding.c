#include "core/random/rng.h"
#include "parsers/audio/codec/ogg_pages.h"
#include "parsers/audio/codec/recording.h"
#include "parsers/audio/resample.h"
#include "tests/parsers/audio/files.h"
#include "tests/parsers/faults.h"
#include "tests/support/fixtures.h"

#include <glob.h>

static const int formats[] = {WAV_FILE, FLOAT_WAV_FILE, ADPCM_WAV_FILE, FLAC_FILE,
                              MP3_FILE, VORBIS_FILE,    OPUS_FILE};

static const char *folder_of_each_format(void)
{
    for (size_t i = 0; i < HR_COUNT(formats); i++)
        write_recording(scratch_path("all/%zu.wav", i), formats[i], 8000, 2, 0.1);
    return scratch_path("all");
}

Test(decode_audio, every_allocation_and_read_may_fail)
{
    const char *folder = folder_of_each_format();
    fail_each_call(folder, "decode_audio(channels=keep)");
    fail_each_call(folder, "decode_audio(16000) | random_segment(0.05)");
}

Test(decode_audio, every_allocation_may_fail_for_the_parts_of_a_mapped_file)
{
    write_recording(scratch_path("a.wav"), WAV_FILE, 48000, 8, 6);
    const char *rows =
        scratch_text("a.jsonl", "{\"path\": \"a.wav\", \"at\": 5.5, \"lasts\": 0.01}\n"
                                "{\"path\": \"a.wav\", \"at\": 1.5, \"lasts\": 0.02}\n");
    fail_each_call_with((hr_reader_options){
        .source = rows,
        .buffer_type = "mmap",
        .parser_chain =
            "json(path, at, lasts) | read_file(in=path) | decode_audio(start=at, duration=lasts)"});
}

/* The oracle is the system's libsndfile, so that the decoders are the same builds. */
Test(decode_audio, a_long_mp3_has_the_bits_of_one_decoder_from_start_to_end)
{
    const char *path = write_recording(scratch_path("a.mp3"), MP3_FILE, 24000, 1, 26);
    SF_INFO info = {0};
    SNDFILE *oracle = sf_open(path, SFM_READ, &info);
    hr_arena arena = {0};
    size_t size = (size_t)info.frames * sizeof(float);
    float *want = hr_arena_alloc(&arena, size), *got = hr_arena_alloc(&arena, size);
    cr_assert_eq(sf_readf_float(oracle, want, info.frames), info.frames);
    sf_close(oracle);

    hr_recording recording = {.arena = &arena};
    recording.file.data = file_content(path, &recording.file.size);
    cr_assert_eq(hr_recording_open(&recording, NULL), HR_OK);
    cr_assert_eq(recording.frames, info.frames);
    cr_assert_eq(recording.codec->read(&recording, 0, info.frames, got, NULL), HR_OK);
    cr_assert(memcmp(got, want, size) == 0);
    hr_recording_close(&recording);
    hr_arena_free(&arena);
}

static bool is_regular(const char *path)
{
    hr_bytes file;
    file.data = file_content(path, &file.size);
    hr_ogg_survey survey;
    cr_assert_eq(hr_ogg_survey_pages(file, &survey, NULL), HR_OK);
    return survey.is_regular;
}

/* Others give the same samples, but a random segment of them is slow. */
Test(decode_audio, the_ogg_files_of_the_usual_encoders_are_regular)
{
    cr_expect(is_regular(write_recording(scratch_path("a"), VORBIS_FILE, 8000, 1, 9)));
    cr_expect(is_regular(write_recording(scratch_path("b"), VORBIS_FILE, 44100, 2, 3)));
    cr_expect(is_regular(write_recording(scratch_path("c"), OPUS_FILE, 16000, 1, 3)));
    REAL_DATA(speech, "audio/formats/237-134500-0001.ogg");
    cr_expect(is_regular(speech));
}

static uint64_t hash_on_threads(const char *folder, int threads)
{
    hr_reader *reader =
        must_open(.source = folder, .parser_chain = "decode_audio(11025, channels=keep)",
                  .threads = threads, .batch_size = 1);
    uint64_t hash = hash_epoch(reader);
    hash = hr_key(hash, hash_epoch(reader));
    hr_reader_close(reader);
    return hash;
}

Test(decode_audio, results_do_not_depend_on_what_a_thread_decoded_before)
{
    const char *folder = folder_of_each_format();
    uint64_t shared = hash_on_threads(folder, 4);
    cr_assert_eq(shared, hash_on_threads(folder, 1));
}

static size_t count_threads(void)
{
    glob_t tasks;
    cr_assert_eq(glob("/proc/self/task/*", 0, NULL, &tasks), 0);
    size_t count = tasks.gl_pathc;
    globfree(&tasks);
    return count;
}

typedef struct noise_source {
    int channels;
    int64_t next, frames_read;
} noise_source;

static hr_status read_noise(void *state, int64_t first, int64_t count, float *out, hr_error *err)
{
    (void)err;
    noise_source *noise = state;
    cr_assert(first >= noise->next && count > 0);
    noise->next = first + count;
    noise->frames_read += count;
    for (int64_t i = 0; i < count * noise->channels; i++)
        out[i] = (float)(hr_mix((uint64_t)(first * noise->channels + i)) >> 40) * 0x1p-24F - 0.5F;
    return HR_OK;
}

/* Returns how many frames of the source it took. */
static int64_t resample_noise(hr_resampling change, int64_t frames, int64_t first, int64_t count,
                              float *out)
{
    hr_arena scratch = {0};
    noise_source noise = {.channels = change.channels};
    hr_frame_source source = {frames, read_noise, &noise};
    cr_assert_eq(hr_resample_part(change, &source, first, count, out, &scratch, NULL), HR_OK);
    cr_assert_leq(noise.next, frames);
    hr_arena_free(&scratch);
    return noise.frames_read;
}

Test(resampling, a_part_has_the_bits_that_it_has_in_the_whole)
{
    static const hr_resampling changes[] = {{4800, 1600, 1}, {4410, 1600, 2}, {800, 2205, 1},
                                            {4001, 3000, 3}, {3, 300, 1},     {20000, 200, 1}};
    hr_rng rng = {1};
    for (const hr_resampling *change = changes; change < changes + HR_COUNT(changes); change++) {
        int64_t frames = 32 * (int64_t)change->from + 1,
                length = hr_resampled_frames(*change, frames);
        size_t frame_bytes = (size_t)change->channels * sizeof(float);
        float *whole = malloc((size_t)length * frame_bytes),
              *part = malloc((size_t)length * frame_bytes);
        resample_noise(*change, frames, 0, length, whole);
        for (int i = 0; i < 8; i++) {
            int64_t first = (int64_t)hr_rng_below(&rng, (uint64_t)length);
            int64_t count =
                i ? (int64_t)hr_rng_below(&rng, (uint64_t)(length - first)) : length - first;
            resample_noise(*change, frames, first, count, part);
            cr_assert(memcmp(part, whole + first * change->channels, (size_t)count * frame_bytes) ==
                          0,
                      "from %d to %d", change->from, change->to);
        }
        free(whole);
        free(part);
    }
}

Test(resampling, a_second_of_an_hour_reads_few_seconds_and_starts_no_thread)
{
    static float second[2 * 16000];
    size_t threads = count_threads();
    int64_t taken = resample_noise((hr_resampling){48000, 16000, 2}, 3600L * 48000, 1802L * 16000,
                                   16000, second);
    cr_assert_leq(taken, 4L * 48000);
    cr_assert_leq(count_threads(), threads);
}
