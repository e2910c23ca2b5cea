/* xz, through liblzma. */
#include "io/streams/decoder.h"

#include <lzma.h>

/* The window, and what the decoder needs beside it. */
#define MOST_MEMORY (((uint64_t)1 << HR_LARGEST_WINDOW_LOG) + (1 << 20))

static hr_status decode(hr_decoder *self, uint8_t *into, size_t *got, hr_error *err)
{
    lzma_stream *state = self->state;
    if (!self->inside && lzma_stream_decoder(state, MOST_MEMORY, 0) != LZMA_OK)
        return hr_no_memory(err);
    state->next_in = self->input.data;
    state->avail_in = self->input.size;
    state->next_out = into;
    state->avail_out = HR_DECODER_OUTPUT_BYTES;
    lzma_ret result = lzma_code(state, LZMA_RUN);
    *got = HR_DECODER_OUTPUT_BYTES - state->avail_out;
    hr_decoder_consume(self, self->input.size - state->avail_in);
    self->inside = result != LZMA_STREAM_END;
    switch (result) {
    case LZMA_OK:
    case LZMA_STREAM_END: return HR_OK;
    case LZMA_MEM_ERROR: return hr_no_memory(err);
    case LZMA_MEMLIMIT_ERROR: return hr_decoder_damaged(self, "needs a window above 2 GiB", err);
    case LZMA_OPTIONS_ERROR:
        return hr_decoder_damaged(self, "uses a filter that this liblzma lacks", err);
    default: return hr_decoder_damaged(self, "is corrupt", err);
    }
}

static void release(void *state)
{
    lzma_end(state);
}

const hr_codec hr_codec_xz = {"xz", sizeof(lzma_stream), decode, release};
