#include "parsers/audio/codec/recording.h"

#include "core/media/unread.h"
#include "parsers/audio/codec/flac.h"
#include "parsers/files/path_advice.h"

#define FORMATS "WAV, FLAC, MP3, Vorbis or Opus"
#define ID3_HEADER_BYTES 10
#define ID3_HAS_FOOTER 0x10

hr_bytes hr_skip_id3(hr_bytes file)
{
    while (file.size >= ID3_HEADER_BYTES && hr_starts_with(file, "ID3", 3)) {
        size_t size = 0;
        for (int i = 6; i < ID3_HEADER_BYTES; i++) size = size << 7 | (file.data[i] & 0x7F);
        size += file.data[5] & ID3_HAS_FOOTER ? 2 * ID3_HEADER_BYTES : ID3_HEADER_BYTES;
        size = HR_MIN(size, file.size);
        file = (hr_bytes){file.data + size, file.size - size};
    }
    return file;
}

/* Its packets start as those of MP3 do, but with a layer that MP3 does not have. */
static bool starts_aac(hr_bytes stream)
{
    return hr_starts_with(stream, "ADIF", 4) ||
           (stream.size > 1 && (hr_load_be16(stream.data) & 0xFFF6) == 0xFFF0);
}

/* NULL if it is not known. */
static const char *name_of_other(hr_bytes file)
{
    hr_bytes stream = hr_skip_id3(file);
    const hr_media_kind *kind = hr_media_by_magic(hr_unread_kinds, stream);
    if (kind) return kind->name;
    if (stream.size > 8 && memcmp(stream.data + 4, "ftyp", 4) == 0) return "MP4 or M4A";
    return starts_aac(stream) ? "AAC" : NULL;
}

static const hr_audio_codec *codec_of(hr_bytes file)
{
    if (hr_is_flac(file)) return &hr_flac_codec;
    if (hr_starts_wav(hr_skip_id3(file))) return &hr_wav_codec;
    if (hr_starts_with(file, "OggS", 4)) return &hr_ogg_codec;
    return !name_of_other(file) && hr_starts_mp3(file) ? &hr_mp3_codec : NULL;
}

static hr_status refuse(hr_bytes file, hr_error *err)
{
    if (!file.size) return hr_fail(err, HR_EDATA, "the file is empty");
    if (!hr_skip_id3(file).size)
        return hr_fail(err, HR_EDATA, "the file is cut off: it has only an ID3 tag");
    const hr_media_kind *kind = hr_media_by_magic(hr_unread_kinds, file);
    if (kind && kind->advice) return hr_fail(err, HR_EDATA, "it %s", kind->advice);
    const char *other = name_of_other(file);
    if (other)
        return hr_fail(err, HR_EDATA, "not " FORMATS ", but %s%s", other,
                       kind && !kind->medium ? "" : "; convert it to FLAC, as with ffmpeg");
    hr_error_set(err, HR_EDATA, "not " FORMATS ": it starts with %s",
                 hr_quote(file.data, HR_MIN(file.size, 12)).text);
    hr_advise_on_path(file, err);
    return HR_EDATA;
}

hr_status hr_recording_open(hr_recording *recording, hr_error *err)
{
    recording->codec = codec_of(recording->file);
    if (!recording->codec) return refuse(recording->file, err);
    hr_status status = recording->codec->open(recording, err);
    if (status) return status;
    if (recording->rate < 1 || recording->rate > HR_MOST_SAMPLE_RATE)
        return hr_fail(err, HR_EDATA, "its rate is %d Hz, and the limit is from 1 to %d Hz",
                       recording->rate, HR_MOST_SAMPLE_RATE);
    if (recording->channels < 1 || recording->channels > HR_MOST_AUDIO_CHANNELS)
        return hr_fail(err, HR_EDATA, "it has %d channels, and the limit is from 1 to %d",
                       recording->channels, HR_MOST_AUDIO_CHANNELS);
    return HR_OK;
}

void hr_recording_close(hr_recording *recording)
{
    if (recording->codec && recording->codec->close) recording->codec->close(recording);
    recording->codec = NULL;
}
