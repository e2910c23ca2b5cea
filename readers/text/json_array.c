#include "readers/text/json_array.h"

#include "core/base/span.h"

#include <inttypes.h>

static const uint8_t *skip_space(const uint8_t *at, const uint8_t *end)
{
    while (at < end && hr_is_space(*at)) at++;
    return at;
}

bool hr_starts_json_array(hr_bytes head, bool of_objects)
{
    const uint8_t *end = head.data + head.size, *at = skip_space(head.data, end);
    if (at == end || *at != '[') return false;
    at = skip_space(at + 1, end);
    return !of_objects || at == end || *at == '{' || *at == ']';
}

/* Where a search stands within an element, so that it can go on in the next bytes. */
typedef struct nesting {
    size_t depth;
    bool in_string;
    bool in_escape; /* the last byte was a backslash that escapes the next */
} nesting;

/* The quote that closes the string in which `at` lies, or NULL. */
static const uint8_t *string_end(nesting *state, const uint8_t *at, const uint8_t *end)
{
    for (at += state->in_escape;;) {
        const uint8_t *quote = memchr(at, '"', (size_t)(end - at)), *stop = quote ? quote : end;
        const uint8_t *backslashes = stop;
        while (backslashes > at && backslashes[-1] == '\\') backslashes--;
        state->in_escape = (stop - backslashes) % 2;
        state->in_string = !quote;
        if (!quote || !state->in_escape) return quote;
        at = quote + 1;
    }
}

/* The comma or bracket after the element in which `at` lies, or NULL. */
static const uint8_t *element_end(nesting *state, const uint8_t *at, const uint8_t *end)
{
    static const bool is_mark[256] = {
        ['"'] = true, [','] = true, ['['] = true, [']'] = true, ['{'] = true, ['}'] = true};
    if (state->in_string) {
        at = string_end(state, at, end);
        if (!at) return NULL;
        at++;
    }
    for (; at < end; at++) {
        if (!is_mark[*at]) continue;
        if (*at == '"') {
            at = string_end(state, at + 1, end);
            if (!at) return NULL;
        } else if (*at == '[' || *at == '{') {
            state->depth++;
        } else if (!state->depth && *at != '}') {
            return at;
        } else if (state->depth && *at != ',') {
            state->depth--;
        }
    }
    return NULL;
}

/* Nothing in an array shows where another element starts. */
static hr_status abandon(const hr_framed *source, hr_extent *extent, int64_t offset,
                         hr_block *block, hr_error *err)
{
    extent->abandoned = true;
    return hr_block_reject(block, offset, err,
                           "the element does not end within max_record_bytes (%" PRId64
                           "), so the rest of the JSON array is not read",
                           source->source.max_record_bytes);
}

static int64_t offset_of(const hr_extent *extent, const uint8_t *at)
{
    return extent->offset + (at - extent->data);
}

/* The closing bracket stays unused, so that the next extent knows the array has ended. */
static hr_status check_rest(hr_extent *extent, const uint8_t *bracket, hr_block *block,
                            hr_error *err)
{
    const uint8_t *end = extent->data + extent->size, *rest = skip_space(bracket + 1, end);
    if (rest == end) return HR_OK;
    extent->abandoned = true;
    return hr_block_reject(block, offset_of(extent, rest), err,
                           "text follows the end of the JSON array, and is not read");
}

hr_status hr_json_array_split(const hr_framed *source, hr_extent *extent, hr_block *block,
                              hr_error *err)
{
    const uint8_t *at = extent->data, *end = at + extent->size;
    if (!extent->offset) {
        at = skip_space(at, end);
        if (at == end) return HR_OK;
        at++;
    }
    size_t limit = (size_t)source->source.max_record_bytes;
    for (;;) {
        at = skip_space(at, end);
        extent->used = (size_t)(at - extent->data);
        if (at < end && *at == ']') return check_rest(extent, at, block, err);
        bool passes_limit = (size_t)(end - at) > limit;
        const uint8_t *stop = element_end(&(nesting){0}, at, passes_limit ? at + limit + 1 : end);
        if (!stop && !passes_limit) return hr_extent_unfinished(extent, source, 0, block, err);
        if (!stop) return abandon(source, extent, offset_of(extent, at), block, err);
        hr_bytes element = hr_trim((hr_bytes){at, (size_t)(stop - at)});
        if (!hr_block_add(block, at, element.size, offset_of(extent, at))) return hr_no_memory(err);
        at = stop + (*stop == ',');
    }
}

hr_status hr_json_array_look_ahead(const hr_framed *source, hr_lookahead *ahead, hr_extent *extent,
                                   hr_block *block, hr_error *err)
{
    nesting state = {0};
    for (hr_bytes piece; hr_lookahead_next(ahead, &piece);)
        if (element_end(&state, piece.data, piece.data + piece.size)) return HR_OK;
    if (!hr_lookahead_reached(ahead)) return HR_OK;
    return abandon(source, extent, extent->offset, block, err);
}
