/* The token for what a model cannot spell. A model may lack it, until a text needs it. */
#pragma once

#include "parsers/tokenizer/parts/vocabulary.h"

/* The id of the model's `unk_token`, or HR_NO_TOKEN. */
static inline hr_status hr_unknown_load(const hr_json_token *json, const hr_vocabulary *vocabulary,
                                        uint32_t *id, hr_error *err)
{
    const hr_json_token *token;
    hr_status status = hr_config_require(json, "unk_token", HR_JSON_STRING, &token, err);
    if (!status) *id = hr_vocabulary_find(vocabulary, token->text);
    return status;
}

static inline hr_status hr_unknown_lacking(hr_bytes text, hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the tokenizer cannot spell %s, and has no token for the unknown",
                   hr_quote(text.data, text.size).text);
}

static inline hr_status hr_unknown_append(uint32_t id, hr_bytes text, hr_buf *ids, hr_error *err)
{
    if (id == HR_NO_TOKEN) return hr_unknown_lacking(text, err);
    return hr_buf_append(ids, &id, sizeof id) ? HR_OK : hr_no_memory(err);
}
