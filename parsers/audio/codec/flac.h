/* FLAC, plain or in Ogg. */
#pragma once

#include "parsers/audio/codec/recording.h"

bool hr_is_flac(hr_bytes file);
/* For such files. Its read() takes ranges in any order, and never fails. */
extern const hr_audio_codec hr_flac_codec;
