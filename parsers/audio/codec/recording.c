#include "parsers/audio/codec/recording.h"

#include "parsers/audio/codec/flac/flac.h"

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

static const hr_audio_codec *codec_of(hr_bytes file)
{
    if (hr_is_flac(file)) return &hr_flac_codec;
    return &hr_sndfile_codec;
}

hr_status hr_recording_open(hr_recording *recording, hr_error *err)
{
    recording->codec = codec_of(recording->file);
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
