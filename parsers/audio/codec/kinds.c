#include "parsers/audio/codec/kinds.h"

#include "core/options/options.h"
#include "parsers/audio/codec/mp3_packets.h"
#include "parsers/audio/codec/recording.h"

static bool property(hr_bytes file, const char *name, double *value)
{
    int which = hr_choice_index("sample_rate|channels|duration", name);
    hr_arena arena = {0};
    /* A codec counts on the arena's padding, which a caller's bytes lack. */
    uint8_t *copy = which < 0 ? NULL : hr_arena_alloc(&arena, file.size);
    if (!copy) return false;
    hr_recording recording = {.file = {memcpy(copy, file.data, file.size), file.size},
                              .arena = &arena};
    bool opens = hr_recording_open(&recording, NULL) == HR_OK;
    if (opens)
        *value = (double[]){recording.rate, recording.channels,
                            (double)recording.frames / recording.rate}[which];
    hr_recording_close(&recording);
    hr_arena_free(&arena);
    return opens;
}

#define AUDIO .medium = "audio", .needs_asking = true, .property = property
/* The first packet starts at byte 28, since it is alone in its page and short. */
#define OGG_WITH(start)                          \
    {                                            \
        HR_MAGIC(0, "OggS"), HR_MAGIC(28, start) \
    }

const hr_media_kind hr_audio_kinds[] = {
    {"WAV", AUDIO, .extensions = "wav|wave", .magic = {HR_MAGIC(0, "RIFF"), HR_MAGIC(8, "WAVE")}},
    {"WAV", AUDIO, .magic = {HR_MAGIC(0, "RIFX"), HR_MAGIC(8, "WAVE")}},
    {"WAV", AUDIO, .magic = {HR_MAGIC(0, "RF64"), HR_MAGIC(8, "WAVE")}},
    {"FLAC", AUDIO, .extensions = "flac", .magic = {HR_MAGIC(0, "fLaC")}},
    {"FLAC", AUDIO, .magic = OGG_WITH("\177FLAC")},
    {"MP3", AUDIO, .extensions = "mp3", .magic = {HR_MAGIC(0, "ID3"), HR_MAGIC(4, "\0")},
     .fills_record = hr_mp3_starts_with_packets},
    {"Vorbis", AUDIO, .extensions = "ogg|oga", .magic = OGG_WITH("\1vorbis")},
    {"Opus", AUDIO, .extensions = "opus", .magic = OGG_WITH("OpusHead")},
    {0},
};
