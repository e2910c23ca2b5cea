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

/* The quote that closes the string which `opening` starts, or NULL. */
static const uint8_t *string_end(const uint8_t *opening, const uint8_t *end)
{
    for (const uint8_t *quote = opening;;) {
        quote = memchr(quote + 1, '"', (size_t)(end - quote - 1));
        if (!quote) return NULL;
        const uint8_t *backslashes = quote;
        while (backslashes[-1] == '\\') backslashes--;
        if ((quote - backslashes) % 2 == 0) return quote;
    }
}

/* The comma or bracket after the element at `at`, or NULL. */
static const uint8_t *element_end(const uint8_t *at, const uint8_t *end)
{
    static const bool is_mark[256] = {
        ['"'] = true, [','] = true, ['['] = true, [']'] = true, ['{'] = true, ['}'] = true};
    for (size_t depth = 0; at < end; at++) {
        if (!is_mark[*at]) continue;
        if (*at == '"') {
            at = string_end(at, end);
            if (!at) return NULL;
        } else if (*at == '[' || *at == '{') {
            depth++;
        } else if (!depth && *at != '}') {
            return at;
        } else if (depth && *at != ',') {
            depth--;
        }
    }
    return NULL;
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
        const uint8_t *stop = element_end(at, passes_limit ? at + limit + 1 : end);
        if (!stop && !passes_limit) return hr_extent_unfinished(extent, source, 0, block, err);
        if (!stop) break;
        hr_bytes element = hr_trim((hr_bytes){at, (size_t)(stop - at)});
        if (!hr_block_add(block, at, element.size, offset_of(extent, at))) return hr_no_memory(err);
        at = stop + (*stop == ',');
    }
    /* Nothing in an array shows where another element starts. */
    extent->abandoned = true;
    return hr_block_reject(block, offset_of(extent, at), err,
                           "the element does not end within max_record_bytes (%" PRId64
                           "), so the rest of the JSON array is not read",
                           source->source.max_record_bytes);
}
