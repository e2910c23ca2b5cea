/* Audio files that libsndfile writes. */
#pragma once

#include <sndfile.h>

#define WAV_FILE (SF_FORMAT_WAV | SF_FORMAT_PCM_16)
#define FLOAT_WAV_FILE (SF_FORMAT_RF64 | SF_FORMAT_FLOAT)
#define ADPCM_WAV_FILE (SF_FORMAT_WAV | SF_FORMAT_IMA_ADPCM)
#define FLAC_FILE (SF_FORMAT_FLAC | SF_FORMAT_PCM_16)
#define MP3_FILE (SF_FORMAT_MPEG | SF_FORMAT_MPEG_LAYER_III)
#define VORBIS_FILE (SF_FORMAT_OGG | SF_FORMAT_VORBIS)
#define OPUS_FILE (SF_FORMAT_OGG | SF_FORMAT_OPUS)

/* A rising tone. Returns `path`. */
const char *write_recording(const char *path, int format, int rate, int channels, double seconds);
