/* A block does not state its size. It ends where the header of the next one stands and its own
 * checksum comes out right, which chance does about once in 2^56 bytes. Finding all blocks so is
 * far cheaper than decoding them. It gives the true length, and one verdict on a file whatever
 * segment is drawn. It also leaves no use for a seek table, which could be wrong. */
#include "parsers/audio/codec/flac/stream.h"

#include "parsers/audio/codec/flac/bits.h"
#include "parsers/audio/codec/flac/checksum.h"

#include <inttypes.h>

#define MAGIC_BYTES 4
#define METADATA_HEADER_BYTES 4
#define STREAM_INFO_BYTES 34
#define IS_LAST_METADATA 0x80
#define LEAST_BITS 4
#define MOST_BLOCK_FRAMES 65535

static hr_bytes from(hr_bytes bytes, size_t offset)
{
    return (hr_bytes){bytes.data + offset, bytes.size - offset};
}

/* ---- Metadata ---- */

static hr_status read_stream_info(hr_flac_stream *stream, int type, hr_bytes body, hr_error *err)
{
    if (type != 0 || body.size < STREAM_INFO_BYTES)
        return hr_fail(err, HR_EDATA, "the FLAC file does not start with its STREAMINFO");
    /* It starts with the least and the greatest size of a block, in frames and then in bytes. */
    stream->blocks_may_vary = hr_load_be16(body.data) != hr_load_be16(body.data + 2);
    hr_flac_bits bits = {body, 80};
    stream->rate = (int)hr_flac_unsigned(&bits, 20);
    stream->channels = (int)hr_flac_unsigned(&bits, 3) + 1;
    stream->bits = (int)hr_flac_unsigned(&bits, 5) + 1;
    stream->stated_frames = (int64_t)hr_flac_unsigned(&bits, 4) << 32;
    stream->stated_frames |= hr_flac_unsigned(&bits, 32);
    if (stream->rate && stream->bits >= LEAST_BITS) return HR_OK;
    return hr_fail(err, HR_EDATA, "the FLAC file is damaged: it states %d Hz and %d bits a sample",
                   stream->rate, stream->bits);
}

hr_status hr_flac_read_metadata(hr_flac_stream *stream, hr_bytes file, hr_error *err)
{
    *stream = (hr_flac_stream){0};
    hr_bytes rest = from(file, HR_MIN(MAGIC_BYTES, file.size));
    for (bool is_first = true; rest.size >= METADATA_HEADER_BYTES; is_first = false) {
        uint8_t type = rest.data[0];
        hr_bytes body = {rest.data + METADATA_HEADER_BYTES, hr_load_be32(rest.data) & 0xFFFFFF};
        if (body.size > rest.size - METADATA_HEADER_BYTES) break;
        hr_status status =
            is_first ? read_stream_info(stream, type & ~IS_LAST_METADATA, body, err) : HR_OK;
        stream->bytes = rest = from(rest, METADATA_HEADER_BYTES + body.size);
        if (status || type & IS_LAST_METADATA) return status;
    }
    return hr_fail(err, HR_EDATA, "the FLAC file is cut off in its metadata");
}

/* ---- A block's header ---- */

typedef struct block_header {
    bool counts_frames; /* whether `number` is that of its first frame, not of the block */
    int64_t number;
    int count, rate, channels, bits;
    hr_flac_pairing pairing;
    size_t size;
} block_header;

/* It is coded as UTF-8 codes a character. -1 if it is not. */
static int64_t read_number(hr_flac_bits *bits)
{
    int ones = 0;
    while (ones < 8 && hr_flac_unsigned(bits, 1)) ones++;
    if (ones == 1 || ones == 8) return -1;
    int64_t number = hr_flac_unsigned(bits, 7 - ones);
    for (int i = 1; i < ones; i++) {
        if (hr_flac_unsigned(bits, 2) != 2) return -1;
        number = number << 6 | hr_flac_unsigned(bits, 6);
    }
    return number;
}

/* 0 for a code that is reserved. */
static int read_count(hr_flac_bits *bits, unsigned code)
{
    if (code == 6 || code == 7) return (int)hr_flac_unsigned(bits, code == 6 ? 8 : 16) + 1;
    return code >= 8 ? 1 << code : code >= 2 ? 144 << code : 192 * (int)code;
}

/* The same. */
static int read_rate(hr_flac_bits *bits, unsigned code, int stated)
{
    static const int rates[16] = {0,     88200, 176400, 192000, 8000,  16000,
                                  22050, 24000, 32000,  44100,  48000, 96000};
    switch (code) {
    case 0: return stated;
    case 12: return (int)hr_flac_unsigned(bits, 8) * 1000;
    case 13: return (int)hr_flac_unsigned(bits, 16);
    case 14: return (int)hr_flac_unsigned(bits, 16) * 10;
    default: return rates[code];
    }
}

static bool has_sync_code(hr_bytes bytes, size_t offset)
{
    return offset + 2 <= bytes.size && hr_load_be16(bytes.data + offset) >> 1 == 0x7FFC;
}

static bool read_header(const hr_flac_stream *stream, size_t offset, block_header *header)
{
    static const int depths[8] = {0, 8, 12, 0, 16, 20, 24, 32};
    if (!has_sync_code(stream->bytes, offset)) return false;
    hr_flac_bits bits = {from(stream->bytes, offset), 15};
    header->counts_frames = hr_flac_unsigned(&bits, 1);
    unsigned count = hr_flac_unsigned(&bits, 4), rate = hr_flac_unsigned(&bits, 4);
    unsigned channels = hr_flac_unsigned(&bits, 4), depth = hr_flac_unsigned(&bits, 3);
    if (hr_flac_unsigned(&bits, 1) || channels > 7 + HR_FLAC_MID_SIDE) return false;
    header->channels = channels < 8 ? (int)channels + 1 : 2;
    header->pairing = channels < 8 ? HR_FLAC_APART : channels - 7;
    header->bits = depth ? depths[depth] : stream->bits;
    header->number = read_number(&bits);
    header->count = read_count(&bits, count);
    header->rate = read_rate(&bits, rate, stream->rate);
    header->size = bits.position / 8 + 1;
    return header->number >= 0 && header->count && header->count <= MOST_BLOCK_FRAMES &&
           header->rate && header->bits && header->size <= bits.bytes.size &&
           hr_flac_crc8((hr_bytes){bits.bytes.data, header->size}) == 0;
}

static bool is_like_stream(const block_header *header, const hr_flac_stream *stream)
{
    return header->rate == stream->rate && header->channels == stream->channels &&
           header->bits == stream->bits;
}

static bool follows(const block_header *next, const block_header *header,
                    const hr_flac_stream *stream)
{
    int64_t step = next->number - header->number;
    if (next->counts_frames != header->counts_frames) return false;
    if (next->counts_frames) return step == header->count;
    /* Encoders from before the flag existed count frames without it, if their blocks vary. */
    return step == 1 || (stream->blocks_may_vary && step == header->count);
}

/* ---- Finding the blocks ---- */

/* From one block's offset and header to the next one's. False if there is none. */
static bool find_next(const hr_flac_stream *stream, size_t *offset, block_header *header)
{
    const uint8_t *data = stream->bytes.data, *end = data + stream->bytes.size;
    const uint8_t *summed = data + *offset;
    uint16_t remainder = 0;
    for (const uint8_t *at = summed + header->size; (at = memchr(at, 0xFF, (size_t)(end - at)));
         at++) {
        block_header next;
        size_t place = (size_t)(at - data);
        if (!has_sync_code(stream->bytes, place) || !read_header(stream, place, &next) ||
            !follows(&next, header, stream) || !is_like_stream(&next, stream))
            continue;
        remainder = hr_flac_remainder(remainder, (hr_bytes){summed, (size_t)(at - summed)});
        summed = at;
        if (remainder) continue;
        *offset = place;
        *header = next;
        return true;
    }
    return false;
}

static bool add_block(hr_flac_stream *stream, size_t offset, const block_header *header,
                      size_t *capacity, hr_arena *arena)
{
    if (stream->block_count == *capacity) {
        *capacity = HR_MAX(*capacity * 2, 256);
        hr_flac_block *more = hr_arena_alloc(arena, *capacity * sizeof *more);
        if (!more) return false;
        if (stream->blocks) memcpy(more, stream->blocks, stream->block_count * sizeof *more);
        stream->blocks = more;
    }
    stream->blocks[stream->block_count++] = (hr_flac_block){
        stream->frames, offset, header->count, (uint8_t)header->size, (uint8_t)header->pairing};
    stream->frames += header->count;
    stream->largest_block = HR_MAX(stream->largest_block, header->count);
    return true;
}

static bool starts_block(const hr_flac_stream *stream, size_t offset, block_header *header)
{
    return read_header(stream, offset, header) && is_like_stream(header, stream);
}

/* The first header from `*offset` on and before `end`. False unless the next block bears it out. */
static bool find_any(const hr_flac_stream *stream, size_t *offset, size_t end, block_header *header)
{
    while (*offset < end && !starts_block(stream, *offset, header)) {
        const uint8_t *at = memchr(stream->bytes.data + *offset + 1, 0xFF, end - *offset - 1);
        *offset = at ? (size_t)(at - stream->bytes.data) : end;
    }
    if (*offset >= end) return false;
    size_t next_offset = *offset;
    block_header next = *header;
    return find_next(stream, &next_offset, &next);
}

/* By bisection, from the first block to a late one that starts at or before `frame`. Returns the
 * frame at which that starts. */
static int64_t seek(const hr_flac_stream *stream, int64_t frame, size_t *offset,
                    block_header *header)
{
    int64_t unit = header->counts_frames ? 1 : header->count, base = header->number;
    for (size_t high = stream->bytes.size; high - *offset > 1;) {
        size_t middle = *offset + (high - *offset) / 2, place = middle;
        block_header found;
        if (find_any(stream, &place, high, &found) && found.number > header->number &&
            (found.number - base) * unit <= frame) {
            *offset = place;
            *header = found;
        } else {
            high = middle;
        }
    }
    return (header->number - base) * unit;
}

hr_status hr_flac_list_blocks(hr_flac_stream *stream, int64_t first, int64_t end, hr_arena *arena,
                              hr_error *err)
{
    stream->blocks = NULL;
    stream->block_count = 0;
    stream->frames = 0;
    block_header header;
    size_t offset = 0, capacity = 0;
    /* The first may have any number, as in a piece of a longer stream. */
    if (!starts_block(stream, 0, &header)) return HR_OK;
    if (first) stream->frames = seek(stream, first, &offset, &header);
    do {
        if (!add_block(stream, offset, &header, &capacity, arena)) return hr_no_memory(err);
    } while (stream->frames - header.count < end && find_next(stream, &offset, &header));
    return HR_OK;
}

/* ---- What follows the last block ---- */

static bool is_tag(hr_bytes bytes)
{
    return hr_starts_with(bytes, "TAG", 3) || hr_starts_with(bytes, "ID3", 3) ||
           hr_starts_with(bytes, "APETAGEX", 8);
}

hr_status hr_flac_fail_at(const hr_flac_stream *stream, const char *fault, int64_t frame,
                          hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the FLAC file is %s at %.2f seconds", fault,
                   (double)frame / stream->rate);
}

hr_status hr_flac_check_rest(const hr_flac_stream *stream, size_t end, hr_error *err)
{
    block_header next;
    if (read_header(stream, end, &next)) {
        if (is_like_stream(&next, stream))
            return hr_flac_fail_at(stream, "damaged", stream->frames, err);
        return hr_fail(err, HR_EDATA,
                       "the FLAC file changes its rate, channels or bits at %.2f seconds",
                       (double)stream->frames / stream->rate);
    }
    hr_bytes rest = from(stream->bytes, end);
    if (hr_starts_with(rest, "fLaC", MAGIC_BYTES))
        return hr_fail(err, HR_EDATA, "the FLAC file has another one appended to it");
    /* With all that was promised at hand, what follows does not matter. */
    if (stream->stated_frames && stream->frames == stream->stated_frames) return HR_OK;
    if (rest.size && !is_tag(rest))
        return hr_flac_fail_at(stream, "cut off or damaged", stream->frames, err);
    if (!stream->stated_frames) return HR_OK;
    return hr_fail(err, HR_EDATA,
                   "the FLAC file is %s: it states %" PRId64 " samples, and holds %" PRId64,
                   stream->frames < stream->stated_frames ? "cut off" : "damaged",
                   stream->stated_frames, stream->frames);
}
