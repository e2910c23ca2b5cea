/* flac_files FILE...
 *
 * Times our FLAC decoder beside libFLAC, which libsndfile calls, from files in memory to floats.
 * Figures are the best of several turns, in nanoseconds of CPU time a sample, and as a multiple of
 * ours. HEADRACE_CPU lowers our tier. */
#include "core/base/buf.h"
#include "core/base/clock.h"
#include "parsers/audio/codec/flac.h"

#include <FLAC/stream_decoder.h>
#include <stdio.h>
#include <stdlib.h>

#define TURNS 20

static hr_cpu_flags cpu;
static hr_arena arena;

/* Each decoder returns how many samples it found. This one only opens the file without `out`. */
static size_t ours(hr_bytes file, float *out)
{
    hr_arena_reset(&arena);
    hr_recording recording = {.file = file, .arena = &arena, .cpu = cpu};
    if (!hr_is_flac(file) || hr_flac_codec.open(&recording, NULL)) {
        fputs("a file is not valid FLAC\n", stderr);
        exit(1);
    }
    if (out) hr_flac_codec.read(&recording, 0, recording.frames, out, NULL);
    return (size_t)(recording.frames * recording.channels);
}

static size_t our_checks(hr_bytes file, float *out)
{
    (void)out;
    return ours(file, NULL);
}

typedef struct libflac_job {
    hr_bytes rest;
    float *out;
} libflac_job;

static FLAC__StreamDecoderReadStatus give(const FLAC__StreamDecoder *decoder, FLAC__byte *bytes,
                                          size_t *size, void *state)
{
    (void)decoder;
    hr_bytes *rest = &((libflac_job *)state)->rest;
    *size = HR_MIN(*size, rest->size);
    memcpy(bytes, rest->data, *size);
    *rest = (hr_bytes){rest->data + *size, rest->size - *size};
    return *size ? FLAC__STREAM_DECODER_READ_STATUS_CONTINUE
                 : FLAC__STREAM_DECODER_READ_STATUS_END_OF_STREAM;
}

static FLAC__StreamDecoderWriteStatus take(const FLAC__StreamDecoder *decoder,
                                           const FLAC__Frame *frame,
                                           const FLAC__int32 *const *samples, void *state)
{
    (void)decoder;
    libflac_job *job = state;
    size_t channels = frame->header.channels, count = frame->header.blocksize;
    float factor = 1 / (float)(1u << (frame->header.bits_per_sample - 1));
    for (size_t c = 0; c < channels; c++)
        for (size_t i = 0; i < count; i++)
            job->out[i * channels + c] = (float)samples[c][i] * factor;
    job->out += count * channels;
    return FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE;
}

static void give_up(const FLAC__StreamDecoder *decoder, FLAC__StreamDecoderErrorStatus status,
                    void *state)
{
    (void)decoder, (void)status, (void)state;
    abort();
}

static size_t libflac(hr_bytes file, float *out)
{
    static FLAC__StreamDecoder *decoder;
    if (!decoder) decoder = FLAC__stream_decoder_new();
    libflac_job job = {file, out};
    FLAC__stream_decoder_init_stream(decoder, give, NULL, NULL, NULL, NULL, take, NULL, give_up,
                                     &job);
    FLAC__stream_decoder_process_until_end_of_stream(decoder);
    FLAC__stream_decoder_finish(decoder);
    return (size_t)(job.out - out);
}

static hr_bytes load(const char *path)
{
    hr_buf bytes = {0};
    FILE *file = fopen(path, "rb");
    if (!file) {
        perror(path);
        exit(1);
    }
    for (size_t got = 1; got; bytes.size += got)
        got = fread(hr_buf_room(&bytes, 4096), 1, 4096, file);
    fclose(file);
    return (hr_bytes){bytes.data, bytes.size};
}

int main(int argc, char **argv)
{
    static struct {
        const char *name;
        size_t (*decode)(hr_bytes file, float *out);
        double best;
    } ways[] = {
        {"ours", ours, 1e9}, {"libFLAC", libflac, 1e9}, {"ours, checksums alone", our_checks, 1e9}};
    if (argc < 2 || hr_cpu_select(&cpu, NULL)) return 1;
    hr_bytes *files = calloc((size_t)argc, sizeof *files);
    size_t most = 0;
    for (int i = 1; i < argc; i++) {
        files[i] = load(argv[i]);
        most = HR_MAX(most, ours(files[i], NULL));
    }
    float *out = calloc(most + 1, sizeof *out), *wanted = calloc(most + 1, sizeof *out);
    for (int i = 1; i < argc; i++) {
        size_t count = ours(files[i], out);
        if (libflac(files[i], wanted) != count || memcmp(out, wanted, count * sizeof *out) != 0)
            abort();
    }
    for (size_t turn = 0; turn < TURNS * HR_COUNT(ways); turn++) {
        size_t way = turn % HR_COUNT(ways), samples = 0;
        int64_t start = hr_thread_cpu_time();
        for (int i = 1; i < argc; i++) samples += ways[way].decode(files[i], out);
        double each = (double)(hr_thread_cpu_time() - start) / (double)samples;
        ways[way].best = HR_MIN(ways[way].best, each);
    }
    for (size_t i = 0; i < HR_COUNT(ways); i++)
        printf("%-24s %6.2f ns %6.2f\n", ways[i].name, ways[i].best, ways[i].best / ways[0].best);
    free(files);
    free(out);
    free(wanted);
    return 0;
}
