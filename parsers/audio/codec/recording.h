/* An audio file in memory, and the codecs that read it. A frame is one value of each channel. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bytes.h"
#include "core/base/cpu.h"
#include "core/notes/notes.h"

#define HR_MOST_SAMPLE_RATE 1048575 /* FLAC's highest */
#define HR_MOST_AUDIO_CHANNELS 255

typedef struct hr_audio_codec hr_audio_codec;

typedef struct hr_recording {
    /* From the caller, who zeroes the rest. */
    hr_bytes file;
    hr_arena *arena; /* for all of a codec's memory; not rewound while the recording is open */
    hr_cpu_flags cpu;
    hr_notes *notes; /* may be NULL */
    /* The record names a part. A codec may then leave the checks of the middle to enter(). */
    bool has_named_part;
    /* A random segment is cut from it. So a fault that only decoding shows must not make it bad,
     * unless all is decoded anyway. Such a fault gives silence and a note. */
    bool has_random_segment;

    /* From the codec's open(). */
    int rate, channels;
    int64_t frames;
    /* Its read() decodes all frames from where it starts, also those that it passes over. So
     * reading the last frame of a range does the work of check(). */
    bool is_sequential;
    void *state;

    const hr_audio_codec *codec;
} hr_recording;

/* Messages give the cause alone, as in "the FLAC file is cut off". Ranges are never empty, and lie
 * within the recording. */
struct hr_audio_codec {
    /* Finds the rate, the channels and the exact length, decoding as little as it can, since
     * `bucket_by=duration` calls nothing else. Fails for a file that is cut off, and for a length
     * that the file's bytes cannot hold. */
    hr_status (*open)(hr_recording *recording, hr_error *err);
    /* Optional. Tells the range in which all reads will lie, before any segment is drawn from it.
     * Bits may depend on it. It need not be called without `has_named_part`. */
    hr_status (*enter)(hr_recording *recording, int64_t first, int64_t count, hr_error *err);
    /* Optional. Gives HR_EDATA exactly if read() would for that whole range, but much sooner. It is
     * called before a random part of the range is read, which must then succeed. */
    hr_status (*check)(hr_recording *recording, int64_t first, int64_t count, hr_error *err);
    /* Writes count * channels interleaved values. Each call starts at or after the end of the last,
     * and most start right there, for 32,768 frames or more. A frame's bits must not depend on how
     * it was reached. */
    hr_status (*read)(hr_recording *recording, int64_t first, int64_t count, float *out,
                      hr_error *err);
    /* Optional. Called also after open() failed. */
    void (*close)(hr_recording *recording);
};

extern const hr_audio_codec hr_wav_codec, hr_ogg_codec, hr_mp3_codec;
bool hr_starts_wav(hr_bytes file);
/* A guess, for a file that is of no other kind. */
bool hr_starts_mp3(hr_bytes file);

/* Chooses the codec by the file's content, and checks the limits. */
hr_status hr_recording_open(hr_recording *recording, hr_error *err);
/* Accepts one that failed to open. */
void hr_recording_close(hr_recording *recording);
/* Past any ID3v2 tags, which taggers put before MP3 and FLAC streams. Empty if one is cut off. */
hr_bytes hr_skip_id3(hr_bytes file);
