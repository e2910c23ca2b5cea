/* Replace puts a text in the place of each match of a pattern. */
#include "parsers/tokenizer/normalizers/normalizers.h"
#include "parsers/tokenizer/regex/matcher.h"

typedef struct replace_state {
    hr_matcher matcher; /* first, for hr_matcher_free() */
    hr_bytes content;
} replace_state;

static hr_status load(void *state, const hr_json_token *json, const hr_tokenizer_loading *loading,
                      hr_error *err)
{
    replace_state *replace = state;
    const hr_json_token *member;
    hr_status status = hr_config_require(json, "content", HR_JSON_STRING, &member, err);
    if (!status) status = hr_config_text(json, "content", loading->arena, &replace->content, err);
    return status ? status : hr_matcher_load(&replace->matcher, json, loading, err);
}

/* Most pieces are a few bytes, which one move copies. It may read and write 16 bytes more. */
static uint8_t *put(uint8_t *to, const uint8_t *from, size_t size)
{
    if (size > 16) return mempcpy(to, from, size);
    memcpy(to, from, 16);
    return to + size;
}

/* What replaces a match stems from the match's last character. */
static size_t new_lead(size_t lead, const hr_span *matches, size_t count, size_t content_size)
{
    size_t size = lead;
    for (size_t i = 0; lead && i < count && matches[i].begin <= lead; i++) {
        size -= HR_MIN(matches[i].end, lead) - matches[i].begin;
        if (matches[i].end <= lead) size += content_size;
    }
    return size;
}

static hr_status normalize(const void *state, void *local, hr_passage *passage, hr_buf *room,
                           hr_error *err)
{
    const replace_state *replace = state;
    hr_matches *found = local;
    hr_bytes text = passage->text, content = replace->content;
    hr_status status = hr_matcher_find(&replace->matcher, text, found, err);
    const hr_span *matches = HR_BUF_ITEMS(found->spans, hr_span);
    size_t count = HR_BUF_COUNT(found->spans, hr_span);
    if (status || !count) return status;

    size_t size = text.size + count * content.size;
    for (size_t i = 0; i < count; i++) size -= matches[i].end - matches[i].begin;
    if (size > passage->most) return hr_passage_too_long(passage, err);
    uint8_t *to = hr_buf_room(room, size + 16);
    if (!to) return hr_no_memory(err);
    size_t done = 0;
    for (size_t i = 0; i < count; i++) {
        to = put(to, text.data + done, matches[i].begin - done);
        to = put(to, content.data, content.size);
        done = matches[i].end;
    }
    hr_passage_move(passage, room, put(to, text.data + done, text.size - done));
    passage->lead = new_lead(passage->lead, matches, count, content.size);
    return HR_OK;
}

const hr_normalizer hr_normalizer_replace = {
    .component = HR_MATCHING_COMPONENT("Replace", replace_state),
    .load = load,
    .normalize = normalize,
};
