/* A FLAC file's verdict and samples must be the same on every tier, and a part must be what the
 * whole has there. Changes keep a block's checksum right, so that its subframes are reached. */
#include "parsers/audio/codec/flac.h"

#include "parsers/audio/codec/flac/stream.h"
#include "tests/fuzz/fuzz.h"
#include "tests/parsers/audio/flac/writer.h"

#include <math.h>
#include <stdlib.h>

#define MOST_FRAMES 20000
#define LARGEST_BLOCK 48

static float *read_frames(hr_recording *recording, int64_t first, int64_t count)
{
    float *out = malloc((size_t)(count * recording->channels) * sizeof *out);
    require(out && !hr_flac_codec.read(recording, first, count, out, NULL), "reading failed");
    return out;
}

static void compare_samples(hr_recording *plain, hr_recording *fast)
{
    int64_t frames = HR_MIN(plain->frames, MOST_FRAMES), channels = plain->channels;
    int64_t first = (int64_t)(hr_mix(plain->file.size) % (uint64_t)frames) / 2;
    float *whole = read_frames(plain, 0, frames), *part = read_frames(fast, first, frames - first);
    size_t size = (size_t)((frames - first) * channels) * sizeof *part;
    require(!memcmp(whole + first * channels, part, size), "the samples differ");
    for (int64_t i = 0; i < frames * channels; i++)
        require(fabsf(whole[i]) <= 1, "a sample is %g", whole[i]);
    free(whole);
    free(part);
}

/* Headers that lie may move a named part, so only its verdict is compared. */
static void read_named_part(hr_recording *named, bool is_good)
{
    named->has_named_part = true;
    hr_status status = hr_flac_codec.open(named, NULL);
    if (!status && named->frames) {
        int64_t first = (int64_t)(hr_mix(named->file.size) % (uint64_t)named->frames);
        int64_t count = HR_MIN(named->frames - first, LARGEST_BLOCK);
        status = hr_flac_codec.enter(named, first, count, NULL);
        if (!status) free(read_frames(named, first, count));
    }
    require(!status || !is_good, "a part of a good file is bad");
}

static bool run(hr_bytes input)
{
    if (!hr_is_flac(input)) return false;
    hr_arena arena = {0};
    hr_recording plain = {.file = input, .arena = &arena, .has_random_segment = true};
    hr_recording fast = plain, named = plain;
    fast.cpu = hr_cpu_supported();
    hr_error plain_error = {0}, fast_error = {0};
    hr_status status = hr_flac_codec.open(&plain, &plain_error);
    require(status != HR_ENOMEM, "a small file exhausted memory");
    require(hr_flac_codec.open(&fast, &fast_error) == status &&
                strcmp(plain_error.message, fast_error.message) == 0,
            "the verdicts differ: '%s' and '%s'", plain_error.message, fast_error.message);
    if (!status && plain.frames) compare_samples(&plain, &fast);
    read_named_part(&named, !status);
    hr_arena_free(&arena);
    return !status;
}

static void seeds(seed_list *list)
{
    for (uint64_t seed = 0; seed_count(list) < 48; seed++) {
        flac_file file = write_random_flac(seed, LARGEST_BLOCK);
        if (file.bytes.size < 4000) seed_bytes(list, (hr_bytes){file.bytes.data, file.bytes.size});
        free_flac_file(&file);
    }
}

static size_t mutate(uint8_t *input, size_t size, size_t capacity, hr_rng *rng)
{
    hr_arena arena = {0};
    hr_flac_stream stream;
    bool has_blocks = hr_starts_with((hr_bytes){input, size}, "fLaC", 4) &&
                      !hr_flac_read_metadata(&stream, (hr_bytes){input, size}, NULL) &&
                      !hr_flac_list_blocks(&stream, 0, INT64_MAX, &arena, NULL) &&
                      stream.block_count;
    size_t start = 0, end = 0;
    if (has_blocks) {
        size_t index = hr_rng_below(rng, stream.block_count), base = size - stream.bytes.size;
        start = base + stream.blocks[index].offset;
        end = index + 1 < stream.block_count ? base + stream.blocks[index + 1].offset : size;
    }
    hr_arena_free(&arena);
    if (end - start < 10 || !hr_rng_below(rng, 4)) return LLVMFuzzerMutate(input, size, capacity);
    size_t covered = end - start - 2;
    LLVMFuzzerMutate(input + start + 6, covered - 6, covered - 6);
    hr_store_be16(input + end - 2, flac_crc16(input + start, covered));
    return size;
}

const fuzz_target fuzz_flac = {.name = "flac", .seeds = seeds, .run = run, .mutate = mutate};
