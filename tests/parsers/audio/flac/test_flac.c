#include "core/random/rng.h"
#include "parsers/audio/codec/flac.h"
#include "parsers/audio/codec/flac/checksum.h"
#include "tests/parsers/audio/flac/writer.h"
#include "tests/support/cpu_sets.h"

#include <FLAC/stream_decoder.h>
#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>

typedef struct opened_flac {
    hr_recording recording;
    hr_arena arena;
    hr_error error;
    uint8_t *copy; /* of the exact size, so that a sanitizer sees a read past it */
} opened_flac;

static void prepare(opened_flac *flac, const uint8_t *data, size_t size, hr_cpu_flags cpu)
{
    *flac = (opened_flac){.copy = malloc(size)};
    memcpy(flac->copy, data, size);
    flac->recording = (hr_recording){.file = {flac->copy, size},
                                     .arena = &flac->arena,
                                     .cpu = cpu,
                                     .notes = hr_notes_create(&flac->arena),
                                     .has_random_segment = true};
}

static hr_status open_flac(opened_flac *flac, const uint8_t *data, size_t size, hr_cpu_flags cpu)
{
    prepare(flac, data, size, cpu);
    return hr_flac_codec.open(&flac->recording, &flac->error);
}

static hr_status open_part(opened_flac *flac, const flac_file *file, int first, int count)
{
    prepare(flac, file->bytes.data, file->bytes.size, hr_cpu_supported());
    flac->recording.has_named_part = true;
    hr_status status = hr_flac_codec.open(&flac->recording, &flac->error);
    return status ? status : hr_flac_codec.enter(&flac->recording, first, count, &flac->error);
}

static void close_flac(opened_flac *flac)
{
    hr_arena_free(&flac->arena);
    free(flac->copy);
}

static float *read_frames(opened_flac *flac, int64_t first, int64_t count)
{
    float *out = malloc((size_t)(count * flac->recording.channels) * sizeof *out);
    cr_assert_eq(hr_flac_codec.read(&flac->recording, first, count, out, NULL), HR_OK);
    return out;
}

static bool has_frames_of(opened_flac *flac, const flac_file *file, int first, int count)
{
    if (!count) return true;
    float *got = read_frames(flac, first, count), factor = ldexpf(1, 1 - file->bits);
    const int32_t *wanted = &HR_BUF_ITEMS(file->samples, int32_t)[first * file->channels];
    bool is_same = true;
    for (int i = 0; i < count * file->channels; i++) is_same &= got[i] == (float)wanted[i] * factor;
    free(got);
    return is_same;
}

static bool has_note(opened_flac *flac)
{
    hr_buf lines = {0};
    hr_notes_take(flac->recording.notes, &lines);
    bool is_said = lines.size && memmem(lines.data, lines.size, "read as silence", 15);
    hr_buf_free(&lines);
    return is_said;
}

static bool is_refused(const uint8_t *data, size_t size, const char *cause)
{
    opened_flac flac;
    bool refused = open_flac(&flac, data, size, hr_cpu_supported()) == HR_EDATA &&
                   strstr(flac.error.message, cause);
    close_flac(&flac);
    return refused;
}

static flac_file random_file(uint64_t seed)
{
    return write_random_flac(seed, seed % 100 ? seed % 4 ? 70 : 600 : 9000);
}

/* ---- The writer, by libFLAC ---- */

static FLAC__StreamDecoderWriteStatus take(const FLAC__StreamDecoder *decoder,
                                           const FLAC__Frame *frame,
                                           const FLAC__int32 *const *samples, void *buf)
{
    (void)decoder;
    for (unsigned i = 0; i < frame->header.blocksize; i++)
        for (unsigned c = 0; c < frame->header.channels; c++)
            hr_buf_append(buf, &samples[c][i], sizeof(int32_t));
    return FLAC__STREAM_DECODER_WRITE_STATUS_CONTINUE;
}

static void complain(const FLAC__StreamDecoder *decoder, FLAC__StreamDecoderErrorStatus status,
                     void *buf)
{
    (void)decoder, (void)buf;
    cr_assert_fail("%s", FLAC__StreamDecoderErrorStatusString[status]);
}

Test(flac, libflac_finds_the_samples_that_the_writer_was_given)
{
    FLAC__StreamDecoder *decoder = FLAC__stream_decoder_new();
    for (uint64_t seed = 0; seed < 150; seed++) {
        flac_file file = random_file(seed);
        hr_buf got = {0};
        FLAC__stream_decoder_init_FILE(decoder, fmemopen(file.bytes.data, file.bytes.size, "rb"),
                                       take, NULL, complain, &got);
        FLAC__stream_decoder_process_until_end_of_stream(decoder);
        FLAC__stream_decoder_finish(decoder);
        cr_assert(got.size == file.samples.size && !memcmp(got.data, file.samples.data, got.size),
                  "seed %d", (int)seed);
        hr_buf_free(&got);
        free_flac_file(&file);
    }
    FLAC__stream_decoder_delete(decoder);
}

/* ---- Valid files ---- */

Test(flac, every_tier_reads_any_part_of_any_valid_file)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        flac_file file = random_file(seed);
        hr_rng rng = {seed};
        for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu)) {
            opened_flac flac;
            cr_assert_eq(open_flac(&flac, file.bytes.data, file.bytes.size, cpu), HR_OK,
                         "seed %d: %s", (int)seed, flac.error.message);
            cr_assert(flac.recording.frames == file.frames && flac.recording.rate == file.rate &&
                      flac.recording.channels == file.channels);
            int first = (int)hr_rng_below(&rng, (uint64_t)file.frames);
            int end = first + 1 + (int)hr_rng_below(&rng, (uint64_t)(file.frames - first));
            cr_assert(has_frames_of(&flac, &file, first, end - first) &&
                          has_frames_of(&flac, &file, end, file.frames - end) &&
                          has_frames_of(&flac, &file, 0, file.frames) && !has_note(&flac),
                      "seed %d on %s", (int)seed, hr_cpu_name(cpu));
            close_flac(&flac);
        }
        free_flac_file(&file);
    }
}

Test(flac, a_named_part_is_found_however_the_blocks_are_numbered)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        flac_file file = write_random_flac(seed, 70);
        hr_rng rng = {seed};
        for (int i = 0; i < file.block_count; i++) {
            int first = HR_MAX(file.block_firsts[i] - (int)hr_rng_below(&rng, 2), 0);
            int count = 1 + (int)hr_rng_below(&rng, (uint64_t)(file.frames - first));
            opened_flac flac;
            cr_assert_eq(open_part(&flac, &file, first, count), HR_OK, "seed %d", (int)seed);
            cr_assert_eq(flac.recording.frames, file.frames);
            cr_assert(has_frames_of(&flac, &file, first, count), "seed %d", (int)seed);
            close_flac(&flac);
        }
        free_flac_file(&file);
    }
}

Test(flac, the_remainder_is_zero_exactly_when_the_checksum_is_right)
{
    hr_rng rng = {1};
    uint8_t data[800];
    for (size_t size = 2; size < sizeof data; size++) {
        for (size_t i = 0; i < size; i++) data[i] = (uint8_t)hr_rng_next(&rng);
        hr_store_be16(data + size - 2, flac_crc16(data, size - 2));
        size_t cut = hr_rng_below(&rng, size);
        uint16_t head = hr_flac_remainder(0, (hr_bytes){data, cut});
        cr_assert_eq(hr_flac_remainder(head, (hr_bytes){data + cut, size - cut}), 0);
        /* Each of these is a multiple of one of the polynomial's two factors. */
        uint8_t *place = data + hr_rng_below(&rng, size - 1);
        hr_store_be16(place, hr_load_be16(place) ^ (size % 2 ? 0x8003 : 0x0003));
        cr_assert_neq(hr_flac_remainder(0, (hr_bytes){data, size}), 0);
    }
}

Test(flac, a_header_among_the_samples_does_not_end_a_block)
{
    for (uint64_t seed = 0, planted = 0; planted < 20; seed++) {
        flac_file file = write_random_flac(seed, 70);
        uint8_t *block = file.bytes.data + file.block_offsets[0];
        size_t size = file.block_offsets[1] - file.block_offsets[0];
        if (file.block_count > 1 && size > 100) {
            memcpy(block + 40, block + size, 16);
            hr_store_be16(block + size - 2, flac_crc16(block, size - 2));
            opened_flac flac;
            cr_assert_eq(open_flac(&flac, file.bytes.data, file.bytes.size, HR_CPU_C), HR_OK);
            int first = file.block_firsts[1];
            cr_assert(has_frames_of(&flac, &file, first, file.frames - first));
            close_flac(&flac);
            planted++;
        }
        free_flac_file(&file);
    }
}

/* ---- Bad files ---- */

Test(flac, a_file_that_is_cut_off_is_refused_unless_nothing_can_show_it)
{
    for (uint64_t seed = 0; seed < 40; seed++) {
        flac_file file = write_random_flac(seed, 20);
        for (size_t size = 4; size < file.block_offsets[0]; size++)
            cr_assert(is_refused(file.bytes.data, size, "cut off in its metadata"));
        for (int i = 0; i < file.block_count; i++) {
            size_t start = file.block_offsets[i], size = file.block_offsets[i + 1] - start;
            cr_assert_eq(is_refused(file.bytes.data, start, "cut off"), file.states_length);
            for (size_t kept = 1; kept < size; kept += kept < 12 || size - kept < 12 ? 1 : 7)
                cr_assert(is_refused(file.bytes.data, start + kept, "cut off"), "seed %d",
                          (int)seed);
        }
        free_flac_file(&file);
    }
}

Test(flac, damage_to_any_block_is_found_on_opening)
{
    for (uint64_t seed = 0; seed < 100; seed++) {
        flac_file file = write_random_flac(seed, 70);
        hr_rng rng = {seed};
        uint8_t *data = file.bytes.data;
        size_t *offsets = file.block_offsets, size = file.bytes.size;
        for (int turn = 0; turn < 30; turn++) {
            size_t at = offsets[0] + hr_rng_below(&rng, size - offsets[0]);
            uint8_t change = (uint8_t)(1 + hr_rng_below(&rng, 255));
            data[at] ^= change;
            cr_assert(is_refused(data, size, "FLAC file is"), "seed %d, byte %zu", (int)seed, at);
            data[at] ^= change;
        }
        if (file.block_count >= 3) {
            memmove(data + offsets[1], data + offsets[2], size - offsets[2]);
            cr_assert(is_refused(data, size - (offsets[2] - offsets[1]), "damaged at"));
        }
        free_flac_file(&file);
    }
}

Test(flac, a_named_part_is_refused_for_its_own_damage_and_otherwise_exact)
{
    int spared = 0;
    for (uint64_t seed = 0; seed < 100; seed++) {
        flac_file file = write_random_flac(seed, 70);
        hr_rng rng = {seed};
        int damaged = (int)hr_rng_below(&rng, (uint64_t)file.block_count);
        size_t *offsets = file.block_offsets + damaged;
        file.bytes.data[offsets[0] + hr_rng_below(&rng, offsets[1] - offsets[0])] ^= 4;
        for (int i = 0; i < file.block_count; i++) {
            int first = file.block_firsts[i], count = file.block_firsts[i + 1] - first;
            opened_flac flac;
            hr_status status = open_part(&flac, &file, first, count);
            cr_assert(status == HR_EDATA || (i != damaged && damaged + 1 < file.block_count &&
                                             has_frames_of(&flac, &file, first, count)),
                      "seed %d, block %d", (int)seed, i);
            spared += !status;
            close_flac(&flac);
        }
        free_flac_file(&file);
    }
    cr_assert_gt(spared, 50, "the whole file is checked for each part");
}

Test(flac, the_stated_length_is_not_believed)
{
    flac_file file = write_random_flac(1, 70);
    uint8_t *low_bits = file.bytes.data + 22;
    hr_store_be32(low_bits, UINT32_MAX);
    cr_assert(is_refused(file.bytes.data, file.bytes.size, "states 4294967295 samples, and holds"));
    hr_store_be32(low_bits, (uint32_t)file.block_firsts[1]);
    cr_assert(is_refused(file.bytes.data, file.bytes.size, "is damaged: it states"));
    free_flac_file(&file);
}

Test(flac, a_faulty_block_with_the_right_checksum_is_the_same_on_every_tier_and_silence_is_said)
{
    int silenced = 0;
    for (uint64_t seed = 0; seed < 300; seed++) {
        flac_file file = write_random_flac(seed, 70);
        hr_rng rng = {seed};
        uint8_t *block = file.bytes.data + file.block_offsets[0];
        size_t size = file.block_offsets[1] - file.block_offsets[0];
        if (file.block_count > 1 && size > 20) {
            block[12 + hr_rng_below(&rng, size - 14)] ^= (uint8_t)(1 << seed % 8);
            hr_store_be16(block + size - 2, flac_crc16(block, size - 2));
            opened_flac plain, fast;
            cr_assert_eq(open_flac(&plain, file.bytes.data, file.bytes.size, HR_CPU_C), HR_OK);
            cr_assert_eq(open_flac(&fast, file.bytes.data, file.bytes.size, hr_cpu_supported()),
                         HR_OK);
            int count = file.block_firsts[1];
            float *wanted = read_frames(&plain, 0, count),
                  *got = read_frames(&fast, 0, file.frames);
            cr_assert_arr_eq(got, wanted, sizeof *got * (size_t)(count * file.channels));
            bool is_said = has_note(&fast);
            for (int i = 0; i < count * file.channels; i++)
                cr_assert(is_said ? got[i] == 0 : fabsf(got[i]) <= 1);
            cr_assert(has_frames_of(&fast, &file, count, file.frames - count));
            fast.recording.has_random_segment = false;
            cr_assert_eq(hr_flac_codec.read(&fast.recording, 0, count, got, NULL),
                         is_said ? HR_EDATA : HR_OK);
            silenced += is_said;
            free(wanted);
            free(got);
            close_flac(&plain);
            close_flac(&fast);
        }
        free_flac_file(&file);
    }
    cr_assert_gt(silenced, 50);
}
