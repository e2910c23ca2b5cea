/* Strip removes white space from the ends of a passage. */
#include "parsers/tokenizer/normalizers/normalizers.h"
#include "parsers/tokenizer/unicode/unicode.h"

typedef struct strip_state {
    bool left, right;
} strip_state;

static hr_status load(void *state, const hr_json_token *json, const hr_tokenizer_loading *loading,
                      hr_error *err)
{
    (void)loading;
    strip_state *strip = state;
    strip->left = strip->right = true;
    hr_status status = hr_config_bool(json, "strip_left", &strip->left, err);
    return status ? status : hr_config_bool(json, "strip_right", &strip->right, err);
}

static hr_status normalize(const void *state, void *local, hr_passage *passage, hr_buf *room,
                           hr_error *err)
{
    (void)local, (void)room, (void)err;
    const strip_state *strip = state;
    const hr_unicode *unicode = hr_unicode_tables();
    const uint8_t *start = passage->text.data, *end = start + passage->text.size;
    for (const uint8_t *at = start; strip->left && start < end; start = at)
        if (!hr_is_among(unicode, hr_next_code(&at), HR_SPACES)) break;
    for (; strip->right && start < end; end = hr_code_before(end)) {
        const uint8_t *at = hr_code_before(end);
        if (!hr_is_among(unicode, hr_next_code(&at), HR_SPACES)) break;
    }
    const uint8_t *lead_end = HR_MIN(passage->text.data + passage->lead, end);
    passage->lead = lead_end > start ? (size_t)(lead_end - start) : 0;
    passage->text = (hr_bytes){start, (size_t)(end - start)};
    return HR_OK;
}

const hr_normalizer hr_normalizer_strip = {
    .component = {.type = "Strip", .state_size = sizeof(strip_state)},
    .load = load,
    .normalize = normalize,
};
