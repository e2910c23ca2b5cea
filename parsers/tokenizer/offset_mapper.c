#include "parsers/tokenizer/offset_mapper.h"

/* Many places in one passage would cost quadratic time. So once this much text has been measured,
 * all but its end is dropped, which is kept because it may change how the next bytes come out. */
#define MOST_REPEATED 512
#define CONTEXT 128

static hr_status length_up_to(const hr_offset_mapper *mapper, size_t end, ptrdiff_t *length,
                              hr_error *err)
{
    hr_token_encoder *encoder = mapper->encoder;
    hr_passage part = hr_passage_part(mapper->passage, mapper->start, end);
    if (mapper->unit == HR_NORMALIZED_BYTES) {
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

hr_status hr_map_offset(hr_offset_mapper *mapper, size_t offset, size_t *result, hr_error *err)
{
    offset = character_start(mapper->passage.text, offset);
    *result = mapper->result;
    if (offset <= mapper->offset) return HR_OK;
    ptrdiff_t length;
    if (mapper->offset - mapper->start > MOST_REPEATED) {
        mapper->start = character_start(mapper->passage.text, mapper->offset - CONTEXT);
        hr_status status = length_up_to(mapper, mapper->offset, &length, err);
        if (status) return status;
        mapper->left_out = mapper->length - length;
    }
    hr_status status = length_up_to(mapper, offset, &length, err);
    if (status) return status;
    mapper->offset = offset;
    mapper->length = mapper->left_out + length;
    *result = mapper->result = (size_t)HR_MAX(mapper->length, (ptrdiff_t)mapper->result);
    return HR_OK;
}
