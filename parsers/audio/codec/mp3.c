/* MP3, by libmpg123, which is loaded on first use. libsndfile decodes with it too, but lets it
 * print, and guesses the length of a file that has no Xing header.
 *
 * A long file is cut at fixed places, and each piece gets a fresh decoder, which begins some
 * packets earlier. That gives the bits of one decoder for all, unless packets are damaged. */
#include "core/base/shared_library.h"
#include "parsers/audio/codec/mp3_packets.h"
#include "parsers/audio/codec/recording.h"

#define MPG123_NO_LARGENAME /* names without `_64`, which not every build has */
#include <mpg123.h>
#include <pthread.h>

#define LIBRARY "libmpg123.so.0"
#define PIECE_GROUPS 64
#define PIECE_PACKETS ((int64_t)PIECE_GROUPS * HR_MP3_GROUP_PACKETS)
/* A packet's data may start so far back, in the room that earlier ones left. */
#define RESERVOIR_BYTES 511
#define MOST_OVERHEAD_BYTES 38 /* of a packet: its header, checksum and side information */

/* clang-format off */
#define FUNCTIONS(X) \
    X(mpg123_new) X(mpg123_delete) X(mpg123_param) X(mpg123_format_none) X(mpg123_format) \
    X(mpg123_open_feed) X(mpg123_feed) X(mpg123_decode_frame) X(mpg123_errcode)
/* clang-format on */

static struct {
#define MEMBER(name) __typeof__(name) *(name);
    FUNCTIONS(MEMBER)
} library;
static hr_error load_failure;

static void load(void)
{
#define SYMBOL(name) HR_SYMBOL(library, name)
    static const hr_symbol symbols[] = {FUNCTIONS(SYMBOL)};
    hr_shared_library mpg123 = {.file = HR_BUNDLED("mpg123", LIBRARY),
                                .symbols = symbols,
                                .symbol_count = HR_COUNT(symbols),
                                .failure = HR_EIO};
    if (hr_shared_library_load(&mpg123, &load_failure))
        hr_error_prefix(&load_failure, "MP3 needs " LIBRARY "; install the package libmpg123-0");
}

typedef struct mp3_file {
    hr_mp3_stream stream;
    mpg123_handle *decoder;
    int64_t piece; /* that the decoder was started for */
    int64_t next_packet;
    size_t offset;  /* of the next packet */
    hr_bytes given; /* by the decoder for the last one; less than its share if that was damaged */
} mp3_file;

static hr_status open_mp3(hr_recording *recording, hr_error *err)
{
    mp3_file *mp3 = recording->state = hr_arena_calloc(recording->arena, 1, sizeof *mp3);
    if (!mp3) return hr_no_memory(err);
    hr_status status = hr_mp3_find_packets(recording->file, recording->arena, &mp3->stream, err);
    recording->rate = mp3->stream.rate;
    recording->channels = mp3->stream.channels;
    recording->frames = mp3->stream.frames;
    return status;
}

static void close_mp3(hr_recording *recording)
{
    mp3_file *mp3 = recording->state;
    if (!mp3 || !mp3->decoder) return;
    library.mpg123_delete(mp3->decoder);
    mp3->decoder = NULL;
}

/* The group just before a piece fills the filters, and those before it the reservoir. */
static int64_t lead_in_group(const hr_mp3_stream *stream, int64_t piece)
{
    if (!piece) return 0;
    int64_t filling = piece * PIECE_GROUPS - 1, group = filling;
    for (int64_t held = 0; held < RESERVOIR_BYTES && group > filling - PIECE_GROUPS / 2; group--)
        held += (int64_t)(stream->groups[group] - stream->groups[group - 1]) -
                (int64_t)HR_MP3_GROUP_PACKETS * MOST_OVERHEAD_BYTES;
    return group;
}

static hr_status start_piece(hr_recording *recording, int64_t piece, hr_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (load_failure.status) return hr_error_copy(err, &load_failure);
    close_mp3(recording);
    mp3_file *mp3 = recording->state;
    mpg123_handle *decoder = mp3->decoder = library.mpg123_new(NULL, NULL);
    if (!decoder) return hr_no_memory(err);
    /* It gets whole packets one by one, and gives all that each holds. */
    long flags = MPG123_QUIET | MPG123_FORCE_FLOAT | MPG123_IGNORE_INFOFRAME | MPG123_NO_READAHEAD;
    int channels = recording->channels == 1 ? MPG123_MONO : MPG123_STEREO;
    if (library.mpg123_param(decoder, MPG123_FLAGS, flags, 0) ||
        library.mpg123_format_none(decoder) ||
        library.mpg123_format(decoder, recording->rate, channels, MPG123_ENC_FLOAT_32) ||
        library.mpg123_open_feed(decoder))
        return hr_fail(err, HR_EIO, LIBRARY " cannot be set up: error %d",
                       library.mpg123_errcode(decoder));
    int64_t group = lead_in_group(&mp3->stream, piece);
    mp3->piece = piece;
    mp3->next_packet = group * HR_MP3_GROUP_PACKETS;
    mp3->offset = mp3->stream.groups[group];
    return HR_OK;
}

/* MP3 has no checksum of its audio, so damage within a packet is no error, here or in a player. */
static hr_status decode_packet(mp3_file *mp3, hr_bytes file, hr_error *err)
{
    hr_bytes packet = hr_mp3_packet_at(file, mp3->offset);
    mp3->offset = (size_t)(packet.data - file.data) + packet.size;
    mp3->next_packet++;
    if (library.mpg123_feed(mp3->decoder, packet.data, packet.size)) return hr_no_memory(err);
    unsigned char *values = NULL;
    size_t size = 0;
    int result = library.mpg123_decode_frame(mp3->decoder, NULL, &values, &size);
    if (result == MPG123_NEW_FORMAT)
        result = library.mpg123_decode_frame(mp3->decoder, NULL, &values, &size);
    if (result == MPG123_ERR && library.mpg123_errcode(mp3->decoder) == MPG123_OUT_OF_MEM)
        return hr_no_memory(err);
    mp3->given = (hr_bytes){values, result == MPG123_OK ? size : 0};
    return HR_OK;
}

static hr_status read_mp3(hr_recording *recording, int64_t first, int64_t count, float *out,
                          hr_error *err)
{
    mp3_file *mp3 = recording->state;
    int64_t packet_frames = mp3->stream.packet_frames;
    size_t frame_bytes = (size_t)recording->channels * sizeof *out;
    for (int64_t at = first + mp3->stream.delay, end = at + count; at < end;) {
        int64_t packet = at / packet_frames, piece = packet / PIECE_PACKETS;
        hr_status status =
            mp3->decoder && piece == mp3->piece ? HR_OK : start_piece(recording, piece, err);
        while (!status && mp3->next_packet <= packet)
            status = decode_packet(mp3, recording->file, err);
        if (status) return status;

        int64_t passed = at % packet_frames, some = HR_MIN(packet_frames - passed, end - at);
        if (mp3->given.size == (size_t)packet_frames * frame_bytes)
            memcpy(out, mp3->given.data + (size_t)passed * frame_bytes, (size_t)some * frame_bytes);
        else
            memset(out, 0, (size_t)some * frame_bytes);
        out += some * recording->channels;
        at += some;
    }
    return HR_OK;
}

const hr_audio_codec hr_mp3_codec = {.open = open_mp3, .read = read_mp3, .close = close_mp3};
