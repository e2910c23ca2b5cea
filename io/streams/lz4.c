/* LZ4's frame format, through liblz4. */
#include "io/streams/decoder.h"

#include <lz4frame.h>

static hr_status decode(hr_decoder *self, uint8_t *into, size_t *got, hr_error *err)
{
    LZ4F_dctx **context = self->state;
    if (!*context && LZ4F_isError(LZ4F_createDecompressionContext(context, LZ4F_VERSION)))
        return hr_no_memory(err);
    size_t taken = self->input.size, made = HR_DECODER_OUTPUT_BYTES;
    size_t result = LZ4F_decompress(*context, into, &made, self->input.data, &taken, NULL);
    if (LZ4F_isError(result)) {
        /* The shared library tells its errors apart only by name. */
        if (strstr(LZ4F_getErrorName(result), "allocation")) return hr_no_memory(err);
        return hr_decoder_damaged(self, "is corrupt", err);
    }
    *got = made;
    hr_decoder_consume(self, taken);
    self->inside = result != 0;
    return HR_OK;
}

static void release(void *state)
{
    LZ4F_freeDecompressionContext(*(LZ4F_dctx **)state);
}

const hr_codec hr_codec_lz4 = {"lz4", sizeof(LZ4F_dctx *), decode, release};
