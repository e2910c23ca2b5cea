#include "parsers/tokenizer/ruler.h"

/* Many places in one passage would cost quadratic time. So once this much text has been measured,
 * all but its end is dropped, which is kept because it may change how the next bytes come out. */
#define MOST_REPEATED 512
#define CONTEXT 128

static hr_status length_up_to(const hr_ruler *ruler, size_t end, ptrdiff_t *length, hr_error *err)
{
    hr_token_encoder *encoder = ruler->encoder;
    hr_passage part = hr_passage_part(ruler->passage, ruler->start, end);
    if (ruler->unit == HR_NORMALIZED_BYTES) {
        hr_status status = hr_encoder_normalize(encoder, &part, err);
        *length = (ptrdiff_t)part.text.size;
        return status;
    }
    size_t first = HR_BUF_COUNT(encoder->ids, uint32_t);
    hr_status status = hr_encoder_run_model(encoder, part, err);
    const uint32_t *ids = HR_BUF_ITEMS(encoder->ids, uint32_t);
    *length = 0;
    for (size_t i = first; !status && i < HR_BUF_COUNT(encoder->ids, uint32_t); i++)
        *length += (ptrdiff_t)hr_token_width(encoder->memory->tokenizer, ids[i]);
    encoder->ids.size = first * sizeof *ids;
    return status;
}

static size_t character_start(hr_bytes text, size_t offset)
{
    if (offset >= text.size) return text.size;
    while (hr_utf8_continues(text.data[offset])) offset--;
    return offset;
}

hr_status hr_ruler_measure(hr_ruler *ruler, size_t offset, size_t *result, hr_error *err)
{
    offset = character_start(ruler->passage.text, offset);
    *result = ruler->result;
    if (offset <= ruler->offset) return HR_OK;
    ptrdiff_t length;
    if (ruler->offset - ruler->start > MOST_REPEATED) {
        ruler->start = character_start(ruler->passage.text, ruler->offset - CONTEXT);
        hr_status status = length_up_to(ruler, ruler->offset, &length, err);
        if (status) return status;
        ruler->left_out = ruler->length - length;
    }
    hr_status status = length_up_to(ruler, offset, &length, err);
    if (status) return status;
    ruler->offset = offset;
    ruler->length = ruler->left_out + length;
    *result = ruler->result = (size_t)HR_MAX(ruler->length, (ptrdiff_t)ruler->result);
    return HR_OK;
}
