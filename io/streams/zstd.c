/* Zstandard, through libzstd. */
#include "io/streams/decoder.h"

#include <zstd.h>
#include <zstd_errors.h>

static hr_status decode(hr_decoder *self, uint8_t *into, size_t *got, hr_error *err)
{
    ZSTD_DCtx **context = self->state;
    if (!*context) {
        *context = ZSTD_createDCtx();
        if (!*context) return hr_no_memory(err);
        ZSTD_DCtx_setParameter(*context, ZSTD_d_windowLogMax, HR_LARGEST_WINDOW_LOG);
    }
    ZSTD_inBuffer in = {self->input.data, self->input.size, 0};
    ZSTD_outBuffer out = {into, HR_DECODER_OUTPUT_BYTES, 0};
    size_t result = ZSTD_decompressStream(*context, &out, &in);
    *got = out.pos;
    hr_decoder_consume(self, in.pos);
    self->inside = result != 0;
    switch (ZSTD_getErrorCode(result)) {
    case ZSTD_error_no_error: return HR_OK;
    case ZSTD_error_memory_allocation: return hr_no_memory(err);
    case ZSTD_error_checksum_wrong: return hr_decoder_damaged(self, "has a wrong checksum", err);
    case ZSTD_error_frameParameter_windowTooLarge:
        return hr_decoder_damaged(self, "needs a window above 2 GiB", err);
    default: return hr_decoder_damaged(self, "is corrupt", err);
    }
}

static void release(void *state)
{
    ZSTD_freeDCtx(*(ZSTD_DCtx **)state);
}

const hr_codec hr_codec_zstd = {"zstd", sizeof(ZSTD_DCtx *), decode, release};
