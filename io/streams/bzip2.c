/* bzip2, through libbz2. */
#include "io/streams/decoder.h"

#include <bzlib.h>

static void release(void *state)
{
    BZ2_bzDecompressEnd(state);
}

static hr_status decode(hr_decoder *self, uint8_t *into, size_t *got, hr_error *err)
{
    bz_stream *state = self->state;
    if (!self->inside) {
        release(state);
        if (BZ2_bzDecompressInit(state, 0, 0) != BZ_OK) return hr_no_memory(err);
    }
    unsigned available = hr_decoder_available(self);
    state->next_in = (char *)self->input.data;
    state->avail_in = available;
    state->next_out = (char *)into;
    state->avail_out = HR_DECODER_OUTPUT_BYTES;
    int result = BZ2_bzDecompress(state);
    *got = HR_DECODER_OUTPUT_BYTES - state->avail_out;
    hr_decoder_consume(self, available - state->avail_in);
    self->inside = result != BZ_STREAM_END;
    if (result == BZ_MEM_ERROR) return hr_no_memory(err);
    return result >= 0 ? HR_OK : hr_decoder_damaged(self, "is corrupt", err);
}

const hr_codec hr_codec_bzip2 = {"bzip2", sizeof(bz_stream), decode, release};
