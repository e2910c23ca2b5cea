/* Audio files: a random segment must have the bytes and the verdict that cutting the whole gives.
 */
#include "tests/fuzz/fuzz.h"
#include "tests/parsers/audio/files.h"

#include <isa-l/crc.h>

#define OGG_HEADER_BYTES 27
#define OGG_CHECKSUM_AT 22

/* libsndfile loses libvorbis's state where a second or third header is wrong under a right
 * checksum. A handle that we failed to close would still show, as libsndfile's own memory. */
/* NOLINTBEGIN(bugprone-reserved-identifier): the runtime looks for this name. */
const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void)
{
    return "leak:libvorbis.so";
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void seed_recording(seed_list *list, const char *chain, int format, int channels,
                           double seconds)
{
    seed_job(list, "source=a.wav\nformat=folder\nparser_chain=%s\n", chain);
    seed_written(list, write_recording("a.wav", format, 8000, channels, seconds));
}

static void seeds(seed_list *list)
{
    static const int formats[] = {WAV_FILE, FLOAT_WAV_FILE, ADPCM_WAV_FILE, FLAC_FILE,
                                  MP3_FILE, VORBIS_FILE,    OPUS_FILE};
    for (size_t i = 0; i < HR_COUNT(formats); i++) {
        seed_recording(list, "decode_audio(channels=keep) | random_segment(0.02)", formats[i], 2,
                       0.05);
        seed_recording(list, "decode_audio(11025) | random_segment(0.02)", formats[i], 1, 0.3);
        seed_job(list, "source=m.jsonl\nparser_chain=json(path, at, lasts) | read_file(in=path) | "
                       "decode_audio(start=at, duration=lasts)\n");
        seed_file(list, "m.jsonl",
                  LITERAL("{\"path\": \"a.wav\", \"at\": 0.1, \"lasts\": 0.05}\n"));
        seed_written(list, write_recording("a.wav", formats[i], 8000, 2, 0.2));
    }
    seed_recording(list, "decode_audio(16000) | log_mel(seconds=0.1, truncate=true)",
                   FLOAT_WAV_FILE, 1, 0.15);
    seed_recording(list, "decode_audio | fbank(23) | normalize_utterance", FLOAT_WAV_FILE, 1, 0.1);
    /* These are decoded in pieces. */
    seed_recording(list, "decode_audio | random_segment(1)", MP3_FILE, 1, 38);
    seed_recording(list, "decode_audio | random_segment(1)", VORBIS_FILE, 1, 38);
}

static void seal(const char *name, uint8_t *content, size_t size)
{
    (void)name;
    while (size >= OGG_HEADER_BYTES && memcmp(content, "OggS", 4) == 0) {
        size_t segments = content[OGG_HEADER_BYTES - 1], page = OGG_HEADER_BYTES + segments;
        for (size_t i = 0; i < segments && page <= size; i++) page += content[OGG_HEADER_BYTES + i];
        if (page > size) return;
        hr_store_le32(content + OGG_CHECKSUM_AT, 0);
        hr_store_le32(content + OGG_CHECKSUM_AT, ~crc32_ieee(UINT32_MAX, content, page));
        content += page;
        size -= page;
    }
}

const fuzz_target fuzz_audio = {.name = "audio", .seeds = seeds, .run = run_job, .seal = seal};
