/* Metaspace spells spaces as a visible character, may put one before each word, and may cut before
 * each. */
#include "parsers/tokenizer/splitting/splitting.h"
#include "parsers/tokenizer/unicode/ascii.h"

enum { ALWAYS, FIRST, NEVER };

typedef struct metaspace_state {
    hr_bytes replacement;
    int scheme;
    bool splits;
} metaspace_state;

static hr_status load(void *state, const hr_json_token *json, const hr_tokenizer_loading *loading,
                      hr_error *err)
{
    metaspace_state *metaspace = state;
    bool adds_prefix = true; /* the scheme's spelling in older files */
    hr_status status =
        hr_split_character_load(json, "replacement", loading->arena, &metaspace->replacement, err);
    if (!status) status = hr_config_bool(json, "add_prefix_space", &adds_prefix, err);
    metaspace->scheme = adds_prefix ? ALWAYS : NEVER;
    metaspace->splits = true;
    if (!status) status = hr_config_bool(json, "split", &metaspace->splits, err);
    if (!status)
        status =
            hr_config_choice(json, "prepend_scheme", "always|first|never", &metaspace->scheme, err);
    if (!status && !adds_prefix && metaspace->scheme != NEVER)
        return hr_fail(err, HR_EINVAL,
                       "add_prefix_space is false, but prepend_scheme is not never");
    return status;
}

/* The replacement as a number, for comparing and copying it in one step. */
typedef struct space_mark {
    uint32_t bytes, mask;
    size_t size;
} space_mark;

/* The size of the space or replacement at `at`, or 0. */
static size_t space_size(space_mark mark, const uint8_t *at)
{
    if (*at == ' ') return 1;
    return (hr_load_le32(at) & mark.mask) == mark.bytes ? mark.size : 0;
}

/* Copies up to the next space or replacement. It may read and write 8 bytes more. */
HR_INLINE uint8_t *copy_to_space(space_mark mark, const uint8_t **from, const uint8_t *end,
                                 uint8_t *to)
{
    const uint8_t *at = *from;
    for (;;) {
        uint64_t word = hr_load_le64(at);
        hr_store_le64(to, word);
        size_t size = hr_bytes_before_mark(hr_bytes_equal_to(word, ' ') |
                                           hr_bytes_equal_to(word, (uint8_t)mark.bytes));
        size = HR_MIN(size, (size_t)(end - at));
        at += size;
        to += size;
        if (at == end || space_size(mark, at)) break;
        /* Another character starts with the replacement's first byte. */
        if (!size) at++, to++;
    }
    *from = at;
    return to;
}

static size_t spelled_size(space_mark mark, const uint8_t *text, size_t size)
{
    size_t spaces = 0;
    for (size_t i = 0; i < size; i++) spaces += text[i] == ' ';
    return size + spaces * (mark.size - 1);
}

static hr_status split(const void *state, void *local, const hr_words *in, hr_words *out,
                       hr_error *err)
{
    (void)local;
    const metaspace_state *metaspace = state;
    space_mark mark = {.size = metaspace->replacement.size};
    mark.mask = UINT32_MAX >> (32 - 8 * mark.size);
    mark.bytes = hr_load_le32(metaspace->replacement.data) & mark.mask;

    const hr_bytes *words = HR_BUF_ITEMS(in->items, hr_bytes);
    size_t count = HR_BUF_COUNT(in->items, hr_bytes), lead = in->lead;
    uint8_t *to = hr_buf_room(&out->text, (hr_words_size(in) + count) * mark.size + 8);
    if (!to) return hr_no_memory(err);
    out->lead = 0;
    for (size_t i = 0; i < count; i++) {
        const uint8_t *at = words[i].data, *end = at + words[i].size;
        uint8_t *start = to;
        size_t skipped = space_size(mark, at);
        bool prepends =
            !skipped && (metaspace->scheme == ALWAYS || (metaspace->scheme == FIRST && lead));
        if (lead) {
            size_t size = HR_MIN(lead, words[i].size);
            out->lead += spelled_size(mark, at, size) + (prepends ? mark.size : 0);
            lead -= size;
        }
        for (bool marks = skipped || prepends; at < end; marks = true) {
            hr_store_le32(to, mark.bytes);
            at += skipped;
            to = copy_to_space(mark, &at, end, to + (marks ? mark.size : 0));
            if (at < end) skipped = space_size(mark, at);
            if (at < end && !metaspace->splits) continue;
            hr_bytes *piece = hr_buf_extend(&out->items, sizeof *piece);
            if (!piece) return hr_no_memory(err);
            *piece = (hr_bytes){start, (size_t)(to - start)};
            start = to;
        }
    }
    out->text.size = (size_t)(to - out->text.data);
    return HR_OK;
}

const hr_pre_tokenizer hr_pre_tokenizer_metaspace = {
    .component = {.type = "Metaspace", .state_size = sizeof(metaspace_state)},
    .load = load,
    .split = split,
};
