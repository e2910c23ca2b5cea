/* WAV, with its forms RIFX and RF64. The chunks are found here, and libsndfile gets the format and
 * the samples alone, under a header with their true length. */
#include "parsers/audio/codec/libsndfile.h"

#include <inttypes.h>
#include <math.h>

#define RIFF_HEADER_BYTES 12
#define CHUNK_HEADER_BYTES 8
#define LEAST_FORMAT_BYTES 16
#define MOST_FORMAT_BYTES 256
#define MOST_HEAD_BYTES (RIFF_HEADER_BYTES + 2 * CHUNK_HEADER_BYTES + MOST_FORMAT_BYTES)
#define MOST_DATA_BYTES (UINT32_MAX - MOST_HEAD_BYTES)
#define MP3_TAG 0x55
/* Some programs write floats on the scale of integers. Far larger ones would overflow in a sum. */
#define MOST_FLOAT 0x1p32F
#define CHECKED_VALUES 4096

typedef struct wav_layout {
    bool is_big_endian;
    hr_bytes format, data;
} wav_layout;

typedef struct wav_file {
    hr_sndfile library;
    uint8_t head[MOST_HEAD_BYTES];
    bool has_floats;
} wav_file;

bool hr_starts_wav(hr_bytes file)
{
    bool is_riff = hr_starts_with(file, "RIFF", 4) || hr_starts_with(file, "RIFX", 4) ||
                   hr_starts_with(file, "RF64", 4);
    return is_riff && file.size >= RIFF_HEADER_BYTES && memcmp(file.data + 8, "WAVE", 4) == 0;
}

/* ---- Chunks ---- */

static uint32_t size_at(const wav_layout *layout, const uint8_t *chunk)
{
    return layout->is_big_endian ? hr_load_be32(chunk + 4) : hr_load_le32(chunk + 4);
}

/* A program that writes to a pipe cannot go back to the header. FFmpeg leaves all bits set, SoX
 * and others a little under 2 GiB, and some leave 0, which then the file's own size shows. */
static bool is_unstated(uint64_t size, uint64_t left, uint64_t stated_end, hr_bytes file)
{
    if (size == 0) return stated_end <= file.size - left || stated_end > file.size;
    if (size <= left) return false;
    return (size >= 0x7FFF0000 && size <= 0x80000000) ||
           (size >= 0xFFFF0000 && size <= UINT32_MAX) || size >= INT64_MAX;
}

static hr_status find_chunks(hr_bytes file, wav_layout *layout, hr_error *err)
{
    *layout = (wav_layout){.is_big_endian = hr_starts_with(file, "RIFX", 4)};
    uint64_t stated_end = size_at(layout, file.data) + (uint64_t)CHUNK_HEADER_BYTES;
    const uint8_t *long_sizes = NULL; /* of RF64: the file's, then the samples' */
    for (size_t at = RIFF_HEADER_BYTES; at + CHUNK_HEADER_BYTES <= file.size;) {
        const uint8_t *chunk = file.data + at, *content = chunk + CHUNK_HEADER_BYTES;
        uint64_t size = size_at(layout, chunk), left = file.size - at - CHUNK_HEADER_BYTES;
        if (memcmp(chunk, "data", 4) == 0) {
            if (long_sizes && size == UINT32_MAX) size = hr_load_le64(long_sizes + 8);
            if (is_unstated(size, left, stated_end, file)) size = left;
            if (size > left)
                return hr_fail(err, HR_EDATA,
                               "the WAV file is cut off: it has %" PRIu64 " of its %" PRIu64
                               " bytes of samples",
                               left, size);
            layout->data = (hr_bytes){content, size};
        }
        if (size > left) break;
        if (memcmp(chunk, "fmt ", 4) == 0) layout->format = (hr_bytes){content, size};
        if (memcmp(chunk, "ds64", 4) == 0 && size >= 16) long_sizes = content;
        if (layout->format.data && layout->data.data) return HR_OK;
        at += CHUNK_HEADER_BYTES + size;
        /* A chunk of odd size is followed by a 0, which some programs forget. */
        at += size % 2 && size < left && !file.data[at];
    }
    return hr_fail(err, HR_EDATA, "the WAV file is cut off or damaged: it has no '%s' chunk",
                   layout->format.data ? "data" : "fmt");
}

static uint8_t *put_chunk_header(const wav_layout *layout, uint8_t *at, const char *name,
                                 size_t size)
{
    memcpy(at, name, 4);
    (layout->is_big_endian ? hr_store_be32 : hr_store_le32)(at + 4, (uint32_t)size);
    return at + CHUNK_HEADER_BYTES;
}

/* `head` is zeroed. */
static hr_bytes write_head(const wav_layout *layout, uint8_t *head)
{
    static const char form[] = {'W', 'A', 'V', 'E'};
    size_t format = HR_MIN(layout->format.size, MOST_FORMAT_BYTES), padded = format + format % 2;
    size_t size = RIFF_HEADER_BYTES + 2 * CHUNK_HEADER_BYTES + padded;
    uint8_t *at = put_chunk_header(layout, head, layout->is_big_endian ? "RIFX" : "RIFF",
                                   size - CHUNK_HEADER_BYTES + layout->data.size);
    memcpy(at, form, sizeof form);
    at = put_chunk_header(layout, at + sizeof form, "fmt ", padded);
    memcpy(at, layout->format.data, format);
    put_chunk_header(layout, at + padded, "data", layout->data.size);
    return (hr_bytes){head, size};
}

/* ---- The codec ---- */

static hr_status open_wav(hr_recording *recording, hr_error *err)
{
    wav_layout layout;
    hr_status status = find_chunks(hr_skip_id3(recording->file), &layout, err);
    if (status) return status;
    if (layout.format.size < LEAST_FORMAT_BYTES)
        return hr_fail(err, HR_EDATA, "the WAV file is damaged: its 'fmt' chunk is too short");
    if (layout.data.size > MOST_DATA_BYTES)
        return hr_fail(err, HR_EDATA, "the WAV file is beyond the limit of 4 GiB");
    unsigned tag = (layout.is_big_endian ? hr_load_be16 : hr_load_le16)(layout.format.data);
    if (tag == MP3_TAG) {
        recording->file = layout.data;
        recording->codec = &hr_mp3_codec;
        return hr_mp3_codec.open(recording, err);
    }

    wav_file *wav = recording->state = hr_arena_calloc(recording->arena, 1, sizeof *wav);
    if (!wav) return hr_no_memory(err);
    wav->library = (hr_sndfile){.head = write_head(&layout, wav->head), .body = layout.data};
    status = hr_sndfile_open(&wav->library, "WAV", err);
    if (status == HR_EDATA) hr_error_append(err, "; its encoding has the number 0x%04X", tag);
    if (status) return status;
    const SF_INFO *info = &wav->library.info;
    int encoding = info->format & SF_FORMAT_SUBMASK;
    wav->has_floats = encoding == SF_FORMAT_FLOAT || encoding == SF_FORMAT_DOUBLE;
    bool is_plain = wav->has_floats || encoding <= SF_FORMAT_PCM_U8 || encoding == SF_FORMAT_ULAW ||
                    encoding == SF_FORMAT_ALAW;
    recording->is_sequential = !is_plain;
    recording->rate = info->samplerate;
    recording->channels = info->channels;
    recording->frames = info->frames;
    return HR_OK;
}

static bool are_in_range(const float *values, int64_t count)
{
    int outside = 0;
    for (int64_t i = 0; i < count; i++) outside |= !(fabsf(values[i]) <= MOST_FLOAT);
    return !outside;
}

static hr_status read_wav(hr_recording *recording, int64_t first, int64_t count, float *out,
                          hr_error *err)
{
    wav_file *wav = recording->state;
    bool is_there = recording->is_sequential || first == wav->library.next_frame
                        ? hr_sndfile_pass(&wav->library, first)
                        : hr_sndfile_seek(&wav->library, first);
    if (!is_there || hr_sndfile_read(&wav->library, out, count) != count)
        return hr_fail(err, HR_EDATA, "the WAV file is damaged: its samples cannot be decoded");
    if (wav->has_floats && !are_in_range(out, count * recording->channels))
        return hr_fail(err, HR_EDATA, "a sample of the WAV file is NaN, infinite or beyond 2^32");
    return HR_OK;
}

static hr_status check_wav(hr_recording *recording, int64_t first, int64_t count, hr_error *err)
{
    if (!((wav_file *)recording->state)->has_floats) return HR_OK;
    float values[CHECKED_VALUES];
    int64_t stride = CHECKED_VALUES / recording->channels;
    hr_status status = HR_OK;
    for (int64_t done = 0; done < count && !status; done += stride)
        status = read_wav(recording, first + done, HR_MIN(stride, count - done), values, err);
    return status;
}

static void close_wav(hr_recording *recording)
{
    wav_file *wav = recording->state;
    if (wav) hr_sndfile_close(&wav->library);
}

const hr_audio_codec hr_wav_codec = {
    .open = open_wav, .check = check_wav, .read = read_wav, .close = close_wav};
