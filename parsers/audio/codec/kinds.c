#include "parsers/audio/codec/kinds.h"

#include "parsers/audio/codec/mp3_packets.h"

#define AUDIO .medium = "audio", .needs_asking = true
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
