#include "pipeline/token_text.h"

#include "parsers/tokenizer/tokenizer.h"
#include "pipeline/parts.h"

hr_status hr_pipeline_decode_token(const hr_pipeline *pipeline, const char *field, int64_t id,
                                   char *text, size_t *size, hr_error *err)
{
    const hr_binder *binder = &pipeline->chain.binder;
    size_t room = *size;
    *size = 0;
    int slot;
    hr_status rc = hr_binder_find(binder, field, &slot, err);
    if (rc) return rc;
    const hr_attribute *tokenizer = hr_bind_attribute(binder, slot, HR_TOKENIZER_ATTRIBUTE);
    if (!tokenizer || !tokenizer->object)
        return hr_fail(err, HR_ENOTFOUND, "no tokenizer made the field '%s'", field);
    if (id < 0 || id >= HR_TOKEN_ID_LIMIT) return HR_OK;
    hr_buf whole = {0};
    if (hr_tokenizer_decode(tokenizer->object, (uint32_t)id, &whole))
        *size = HR_MIN(whole.size, room);
    else
        rc = hr_no_memory(err);
    if (*size) memcpy(text, whole.data, *size);
    hr_buf_free(&whole);
    return rc;
}
