/* What stream.c shares with the decoder of each kind of compression. A file is a series of members:
 * gzip's members, xz's and bzip2's streams, or the frames of zstd and lz4. */
#pragma once

#include "io/streams/stream.h"

#define HR_DECODER_INPUT_BYTES ((size_t)32 << 10)
/* Frozen: the records that a damaged file still gives depend on it. How much a library gives before
 * it reports damage depends on its room, so it always has this much, whatever a caller asks for. */
#define HR_DECODER_OUTPUT_BYTES ((size_t)64 << 10)
/* Of the history that a decoder keeps. Large text corpora are published with `zstd --long=31`. */
#define HR_LARGEST_WINDOW_LOG 31

typedef struct hr_decoder hr_decoder;

typedef struct hr_codec {
    const char *name;
    size_t state_size;
    /* Takes some of `input`, starting a member unless `inside`, and sets `inside`. `into` has room
     * for HR_DECODER_OUTPUT_BYTES. */
    hr_status (*decode)(hr_decoder *decoder, uint8_t *into, size_t *got, hr_error *err);
    void (*release)(void *state); /* optional: what the state holds */
} hr_codec;

struct hr_decoder {
    hr_stream stream;
    const hr_codec *codec;
    void *state;      /* the codec's; zeroed at first if it has release() */
    hr_file *file;    /* NULL if all input is at hand */
    int64_t position; /* of the next read from it */
    hr_bytes input;   /* not used yet */
    uint8_t *buffer;
    uint8_t *spill;  /* for output that the caller has no room for */
    hr_bytes output; /* of that, not handed over yet */
    hr_error end;    /* follows the output, unless it is HR_OK */
    bool inside;     /* a member */
};

extern const hr_codec hr_codec_gzip, hr_codec_zlib, hr_codec_zstd, hr_codec_xz, hr_codec_bzip2,
    hr_codec_lz4;

/* The size of the input, for a library that counts in 32 bits. */
static inline unsigned hr_decoder_available(const hr_decoder *decoder)
{
    return (unsigned)HR_MIN(decoder->input.size, (size_t)1 << 30);
}

static inline void hr_decoder_consume(hr_decoder *decoder, size_t size)
{
    decoder->input.data += size;
    decoder->input.size -= size;
}

static inline void hr_decoder_unconsume(hr_decoder *decoder, size_t size)
{
    hr_bytes input = decoder->input;
    if (decoder->file) decoder->position -= (int64_t)(input.size + size);
    decoder->input = decoder->file ? (hr_bytes){decoder->buffer, 0}
                                   : (hr_bytes){input.data - size, input.size + size};
}

static inline hr_status hr_decoder_damaged(const hr_decoder *decoder, const char *how,
                                           hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the %s data %s", decoder->codec->name, how);
}
