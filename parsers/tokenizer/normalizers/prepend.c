/* Prepend puts a text before each passage. */
#include "parsers/tokenizer/normalizers/normalizers.h"

static hr_status load(void *state, const hr_json_token *json, const hr_tokenizer_loading *loading,
                      hr_error *err)
{
    const hr_json_token *member;
    hr_status status = hr_config_require(json, "prepend", HR_JSON_STRING, &member, err);
    return status ? status : hr_config_text(json, "prepend", loading->arena, state, err);
}

static hr_status normalize(const void *state, void *local, hr_passage *passage, hr_buf *room,
                           hr_error *err)
{
    (void)local;
    const hr_bytes *prefix = state;
    uint8_t *to = hr_buf_room(room, prefix->size + passage->text.size);
    if (!to) return hr_no_memory(err);
    to = mempcpy(to, prefix->data, prefix->size);
    hr_passage_move(passage, room, mempcpy(to, passage->text.data, passage->text.size));
    if (passage->lead) passage->lead += prefix->size;
    return HR_OK;
}

const hr_normalizer hr_normalizer_prepend = {
    .component = {.type = "Prepend", .state_size = sizeof(hr_bytes)},
    .load = load,
    .normalize = normalize,
};
