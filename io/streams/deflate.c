/* gzip and zlib, through ISA-L. */
#include "core/base/wide_vectors.h"
#include "io/streams/decoder.h"

#include <isa-l/igzip_lib.h>

/* ISA-L counts the match and literals at which it failed as output, though it never wrote them. */
#define UNSURE_BYTES ((size_t)ISAL_DEF_MAX_MATCH + 8)

static hr_status decode(hr_decoder *self, uint8_t *into, size_t *got, hr_error *err)
{
    struct inflate_state *state = self->state;
    if (!self->inside) {
        isal_inflate_init(state);
        state->crc_flag = self->codec == &hr_codec_gzip ? ISAL_GZIP : ISAL_ZLIB;
    }
    state->next_in = (uint8_t *)self->input.data;
    state->avail_in = hr_decoder_available(self);
    state->next_out = into;
    state->avail_out = HR_DECODER_OUTPUT_BYTES;
    int result = isal_inflate(state);
    hr_clear_wide_vectors();
    *got = (size_t)(state->next_out - into);
    hr_decoder_consume(self, (size_t)(state->next_in - self->input.data));
    self->inside = state->block_state != ISAL_BLOCK_FINISH;
    /* ISA-L's bit buffer is longer than zlib's trailer, and keeps what it has read beyond. */
    if (!self->inside && state->read_in_length >= 8)
        hr_decoder_unconsume(self, (size_t)state->read_in_length / 8);
    if (result == ISAL_INCORRECT_CHECKSUM)
        return hr_decoder_damaged(self, "has a wrong checksum", err);
    if (result >= 0 && result != ISAL_NEED_DICT) return HR_OK;
    *got -= HR_MIN(*got, UNSURE_BYTES);
    return hr_decoder_damaged(self, "is corrupt", err);
}

const hr_codec hr_codec_gzip = {"gzip", sizeof(struct inflate_state), decode, NULL};
const hr_codec hr_codec_zlib = {"zlib", sizeof(struct inflate_state), decode, NULL};
