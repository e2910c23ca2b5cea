/* FixedLength cuts words into pieces of so many characters. */
#include "parsers/tokenizer/splitting/splitting.h"
#include "parsers/tokenizer/unicode/unicode.h"

static hr_status load(void *state, const hr_json_token *json, const hr_tokenizer_loading *loading,
                      hr_error *err)
{
    (void)loading;
    int64_t *length = state;
    *length = 5;
    return hr_config_int(json, "length", 1, INT64_MAX, length, err);
}

static hr_status cut(const void *state, void *local, hr_bytes word, hr_buf *pieces, hr_error *err)
{
    (void)local;
    const int64_t *length = state;
    for (const uint8_t *at = word.data, *end = at + word.size; at < end;) {
        const uint8_t *start = at;
        for (int64_t i = 0; i < *length && at < end; i++) hr_next_code(&at);
        hr_bytes piece = {start, (size_t)(at - start)};
        if (!hr_buf_append(pieces, &piece, sizeof piece)) return hr_no_memory(err);
    }
    return HR_OK;
}

static hr_status split(const void *state, void *local, const hr_words *in, hr_words *out,
                       hr_error *err)
{
    return hr_words_cut(cut, state, local, in, out, err);
}

const hr_pre_tokenizer hr_pre_tokenizer_fixed_length = {
    .component = {.type = "FixedLength", .state_size = sizeof(int64_t)},
    .load = load,
    .split = split,
};
