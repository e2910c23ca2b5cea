#include "parsers/audio/codec/mp3_packets.h"

#include "parsers/audio/codec/recording.h"

#include <inttypes.h>

#define HEADER_BYTES 4
#define LEAST_PACKET_BYTES 24
#define ID3V1_BYTES 128
/* A tag may be longer than it says, and a recorded broadcast starts within a packet. */
#define MOST_LEADING_BYTES 65536
#define CONVINCING_PACKETS 3
/* What a decoder adds to the delay that the encoder states. */
#define DECODER_DELAY 529

enum { MPEG_2_5, NO_VERSION, MPEG_2, MPEG_1 };

typedef struct mp3_header {
    int layer, rate, channels, frames;
    bool is_mpeg_1;
    size_t size; /* of the packet; 0 in the free format, which states no bit rate */
} mp3_header;

static bool read_header(hr_bytes file, size_t at, mp3_header *header)
{
    /* By MPEG-1 or not, layer and index. */
    static const int16_t kilobits[2][3][15] = {
        {{0, 32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256},
         {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160},
         {0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160}},
        {{0, 32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448},
         {0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384},
         {0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320}}};
    static const int rates[] = {44100, 48000, 32000};
    if (at + HEADER_BYTES > file.size) return false;
    uint32_t bits = hr_load_be32(file.data + at);
    int version = bits >> 19 & 3, layer = 4 - (int)(bits >> 17 & 3);
    int bit_rate = bits >> 12 & 15, rate = bits >> 10 & 3, padding = bits >> 9 & 1;
    if (bits >> 21 != 0x7FF || version == NO_VERSION || layer == 4 || bit_rate == 15 || rate == 3)
        return false;
    header->is_mpeg_1 = version == MPEG_1;
    header->layer = layer;
    header->rate = rates[rate] >> (version == MPEG_1 ? 0 : version == MPEG_2 ? 1 : 2);
    header->channels = (bits >> 6 & 3) == 3 ? 1 : 2;
    header->frames = layer == 1 ? 384 : layer == 2 || header->is_mpeg_1 ? 1152 : 576;
    int unit = layer == 1 ? 4 : 1;
    int units = header->frames * 125 / unit * kilobits[header->is_mpeg_1][layer - 1][bit_rate] /
                header->rate;
    header->size = bit_rate ? (size_t)((units + padding) * unit) : 0;
    return true;
}

static bool are_alike(const mp3_header *a, const mp3_header *b)
{
    return a->layer == b->layer && a->rate == b->rate && a->channels == b->channels;
}

/* Files that were joined have tags between their packets. */
static size_t pass_tags(hr_bytes file, size_t at)
{
    for (;;) {
        hr_bytes rest = hr_skip_id3((hr_bytes){file.data + at, file.size - at});
        at = file.size - rest.size;
        if (rest.size < ID3V1_BYTES || !hr_starts_with(rest, "TAG", 3)) return at;
        at += ID3V1_BYTES;
    }
}

static bool starts_run(hr_bytes file, size_t at)
{
    mp3_header first, next;
    if (!read_header(file, at, &first)) return false;
    for (int i = 0; i < CONVINCING_PACKETS; i++, at += next.size)
        if (!read_header(file, at, &next) || !next.size || !are_alike(&first, &next)) return false;
    return true;
}

/* Gives `end` if there is none before it. */
static size_t find_run(hr_bytes file, size_t at, size_t end)
{
    while (at < end && !(file.data[at] == 0xFF && starts_run(file, at))) at++;
    return at;
}

static bool find_start(hr_bytes file, size_t *start, mp3_header *header)
{
    size_t at = pass_tags(file, 0), end = HR_MIN(at + MOST_LEADING_BYTES, file.size);
    *start = find_run(file, at, end);
    if (*start == end) *start = at; /* a file of few packets, or of none */
    return read_header(file, *start, header);
}

bool hr_starts_mp3(hr_bytes file)
{
    size_t start;
    mp3_header header;
    return find_start(file, &start, &header);
}

bool hr_mp3_starts_with_packets(hr_bytes record)
{
    return starts_run(record, 0);
}

hr_bytes hr_mp3_packet_at(hr_bytes file, size_t offset)
{
    mp3_header header = {0};
    offset = pass_tags(file, offset);
    read_header(file, offset, &header);
    /* A mapped file may have been written to since its packets were found. */
    return (hr_bytes){file.data + offset, HR_MIN(header.size, file.size - offset)};
}

/* ---- The Xing header, in a first packet that holds no audio ---- */

enum { HAS_PACKETS = 1, HAS_BYTES = 2, HAS_TABLE = 4, HAS_QUALITY = 8 };
enum { TABLE_BYTES = 100, LAME_GAPS_AT = 21, LAME_BYTES = 24 };

typedef struct xing_header {
    int64_t packets, bytes; /* 0 if not stated */
    int64_t delay, padding; /* in frames */
} xing_header;

static bool read_xing(hr_bytes packet, const mp3_header *header, xing_header *xing)
{
    bool is_mono = header->channels == 1;
    size_t at = HEADER_BYTES + (header->is_mpeg_1 ? (is_mono ? 17 : 32) : (is_mono ? 9 : 17));
    if (header->layer != 3 || at + 8 > packet.size) return false;
    if (memcmp(packet.data + at, "Xing", 4) != 0 && memcmp(packet.data + at, "Info", 4) != 0)
        return false;
    uint32_t flags = hr_load_be32(packet.data + at + 4);
    at += 8;
    if (flags & HAS_PACKETS && at + 4 <= packet.size)
        xing->packets = hr_load_be32(packet.data + at);
    at += flags & HAS_PACKETS ? 4 : 0;
    if (flags & HAS_BYTES && at + 4 <= packet.size) xing->bytes = hr_load_be32(packet.data + at);
    at += (flags & HAS_BYTES ? 4 : 0) + (flags & HAS_TABLE ? TABLE_BYTES : 0) +
          (flags & HAS_QUALITY ? 4 : 0);
    if (at + LAME_BYTES <= packet.size && packet.data[at]) {
        uint32_t gaps = hr_load_be32(packet.data + at + LAME_GAPS_AT - 1);
        xing->delay = gaps >> 12 & 0xFFF;
        xing->padding = gaps & 0xFFF;
    }
    return true;
}

/* Leaves out what the encoder added, as libmpg123 does for libsndfile. */
static hr_status trim(hr_mp3_stream *stream, xing_header xing, size_t bytes, hr_error *err)
{
    /* Some encoders count the header's own packet. */
    bool has_all_bytes = xing.bytes && xing.bytes <= (int64_t)bytes;
    if (stream->packets + has_all_bytes < xing.packets)
        return hr_fail(err, HR_EDATA,
                       "the MP3 file is cut off: it has %" PRId64 " of its %" PRId64 " frames",
                       stream->packets, xing.packets);
    int64_t end = stream->packets * stream->packet_frames;
    if (xing.packets) stream->delay = xing.delay + DECODER_DELAY;
    /* More packets than stated are those of a file that was appended. */
    if (xing.packets >= stream->packets)
        end = HR_MIN(end, xing.packets * stream->packet_frames - xing.padding + DECODER_DELAY);
    stream->frames = HR_MAX(end - stream->delay, 0);
    return HR_OK;
}

/* ---- Walking ---- */

static hr_status refuse_cut_off(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the MP3 file is cut off: it ends within a frame");
}

/* What follows the last packet may be any kind of tag, but no more audio. */
static hr_status check_rest(hr_bytes file, size_t at, const mp3_header *first, hr_error *err)
{
    mp3_header header;
    if (at < file.size && file.size - at < HEADER_BYTES && file.data[at] == 0xFF)
        return refuse_cut_off(err);
    size_t next = find_run(file, at, file.size);
    if (!read_header(file, next, &header)) return HR_OK;
    if (next == at && !are_alike(first, &header))
        return hr_fail(err, HR_EDATA,
                       "the MP3 file changes its rate, channels or layer at byte %zu", at);
    return hr_fail(err, HR_EDATA, "the MP3 file is damaged: no frame starts at byte %zu", at);
}

hr_status hr_mp3_find_packets(hr_bytes file, hr_arena *arena, hr_mp3_stream *stream, hr_error *err)
{
    size_t start;
    mp3_header first, header;
    if (!find_start(file, &start, &first))
        return hr_fail(err, HR_EDATA, "the MP3 file has no frames");
    if (!first.size)
        return hr_fail(err, HR_EDATA,
                       "the MP3 file is damaged, or in the free format, which is not supported");
    if (first.size > file.size - start) return refuse_cut_off(err);
    size_t most_groups = file.size / LEAST_PACKET_BYTES / HR_MP3_GROUP_PACKETS + 1;
    size_t *groups = hr_arena_alloc(arena, most_groups * sizeof *groups);
    if (!groups) return hr_no_memory(err);
    *stream = (hr_mp3_stream){first.rate, first.channels, first.frames, .groups = groups};

    xing_header xing = {0};
    size_t at = start;
    if (read_xing((hr_bytes){file.data + start, first.size}, &first, &xing)) at += first.size;
    for (;; at += header.size) {
        at = pass_tags(file, at);
        if (!read_header(file, at, &header) || !header.size || !are_alike(&first, &header)) break;
        if (header.size > file.size - at) return refuse_cut_off(err);
        if (stream->packets % HR_MP3_GROUP_PACKETS == 0)
            groups[stream->packets / HR_MP3_GROUP_PACKETS] = at;
        stream->packets++;
    }
    hr_status status = check_rest(file, at, &first, err);
    if (status) return status;
    /* One header alone may be chance, in a file of any kind. */
    if (stream->packets < CONVINCING_PACKETS && !xing.packets && at < file.size)
        return hr_fail(err, HR_EDATA, "the MP3 file is damaged: no frame starts at byte %zu", at);
    return trim(stream, xing, at - start, err);
}
