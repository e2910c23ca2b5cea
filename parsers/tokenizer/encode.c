/* A text is cut twice: at the added tokens that are found as they are, and then each passage
 * between those, once normalized, at the others. What remains goes to the model. */
#include "parsers/tokenizer/offset_mapper.h"

/* A stretch of text, with the request's ranges and marks that lie in it. Until a mark is settled,
 * its `ended` holds its offset in the stretch that has it. */
typedef struct stretch {
    hr_passage passage;
    const hr_span *plain;
    size_t plain_count;
    hr_token_mark *marks;
    size_t mark_count;
} stretch;

typedef hr_status encode_fn(hr_token_encoder *encoder, stretch *part, size_t begin, hr_error *err);

static size_t id_count(const hr_token_encoder *encoder)
{
    return HR_BUF_COUNT(encoder->ids, uint32_t);
}

/* Settles the marks before the offset `end`. */
static void settle(stretch *text, size_t end, size_t ended, size_t begun)
{
    for (; text->mark_count && text->marks->ended < end; text->marks++, text->mark_count--) {
        text->marks->ended = ended;
        text->marks->begun = begun;
    }
}

/* Gives `encode` a part of the text, with the marks within it. Its ranges keep their offsets. */
static hr_status encode_part(hr_token_encoder *encoder, stretch *text, size_t begin, size_t end,
                             encode_fn *encode, hr_error *err)
{
    if (begin >= end) return HR_OK;
    settle(text, begin + 1, id_count(encoder), id_count(encoder));
    for (; text->plain_count && text->plain->end <= begin; text->plain_count--) text->plain++;
    stretch part = {hr_passage_part(text->passage, begin, end), text->plain, text->plain_count,
                    text->marks, 0};
    for (; text->mark_count && text->marks->ended < end; text->marks++, text->mark_count--) {
        text->marks->ended -= begin;
        part.mark_count++;
    }
    return encode(encoder, &part, begin, err);
}

static hr_status cut_at_added(hr_token_encoder *encoder, const hr_added_finder *finder,
                              stretch *text, encode_fn *encode, hr_error *err)
{
    hr_added_search search = {
        .text = text->passage.text, .plain = text->plain, .plain_count = text->plain_count};
    size_t done = 0;
    hr_span place;
    for (const hr_added_token *token; (token = hr_added_next(finder, &search, &place));) {
        hr_status status = encode_part(encoder, text, done, place.begin, encode, err);
        if (status) return status;
        size_t count = id_count(encoder);
        settle(text, place.begin + 1, count, count);
        settle(text, place.end, count, count + 1);
        if (!hr_buf_append(&encoder->ids, &token->id, sizeof token->id)) return hr_no_memory(err);
        done = place.end;
    }
    hr_status status = encode_part(encoder, text, done, text->passage.text.size, encode, err);
    settle(text, SIZE_MAX, id_count(encoder), id_count(encoder));
    return status;
}

static hr_status encode_normalized(hr_token_encoder *encoder, stretch *part, size_t begin,
                                   hr_error *err)
{
    (void)begin;
    size_t next = id_count(encoder), start = 0; /* a token, and the width of those before it */
    hr_status status = hr_encoder_run_model(encoder, part->passage, err);
    hr_offset_mapper mapper = {
        .encoder = encoder, .passage = part->passage, .unit = HR_TOKEN_WIDTHS};
    for (size_t i = 0; !status && i < part->mark_count; i++) {
        hr_token_mark *mark = &part->marks[i];
        size_t place;
        status = hr_map_offset(&mapper, mark->ended, &place, err);
        for (; next < id_count(encoder); next++) {
            uint32_t id = HR_BUF_ITEMS(encoder->ids, uint32_t)[next];
            size_t width = hr_token_width(encoder->memory->tokenizer, id);
            if (start + width > place) break;
            start += width;
        }
        mark->ended = next;
        mark->begun = next + (start < place && next < id_count(encoder));
    }
    return status;
}

/* Gives a part's plain ranges, which count from `begin` bytes before it, its normalized offsets. */
static hr_status normalize_ranges(hr_token_encoder *encoder, stretch *part, size_t begin,
                                  hr_error *err)
{
    hr_buf *ranges = &encoder->memory->plain;
    ranges->size = 0;
    hr_offset_mapper mapper = {
        .encoder = encoder, .passage = part->passage, .unit = HR_NORMALIZED_BYTES};
    size_t end = begin + part->passage.text.size;
    for (size_t i = 0; i < part->plain_count && part->plain[i].begin < end; i++) {
        hr_span range = part->plain[i];
        size_t from, to = UINT32_MAX;
        hr_status status = hr_map_offset(&mapper, HR_MAX(range.begin, begin) - begin, &from, err);
        if (!status && range.end < end)
            status = hr_map_offset(&mapper, range.end - begin, &to, err);
        if (status) return status;
        range = (hr_span){(uint32_t)from, (uint32_t)to};
        if (!hr_buf_append(ranges, &range, sizeof range)) return hr_no_memory(err);
    }
    part->plain = HR_BUF_ITEMS(*ranges, hr_span);
    part->plain_count = HR_BUF_COUNT(*ranges, hr_span);
    return HR_OK;
}

static hr_status encode_raw(hr_token_encoder *encoder, stretch *part, size_t begin, hr_error *err)
{
    const hr_added_finder *finder = &encoder->memory->tokenizer->normalized_finder;
    if (!finder->has_special) part->plain_count = 0;
    hr_status status = part->plain_count ? normalize_ranges(encoder, part, begin, err) : HR_OK;
    hr_offset_mapper mapper = {
        .encoder = encoder, .passage = part->passage, .unit = HR_NORMALIZED_BYTES};
    for (size_t i = 0; !status && i < part->mark_count; i++)
        status = hr_map_offset(&mapper, part->marks[i].ended, &part->marks[i].ended, err);
    if (!status) status = hr_encoder_normalize(encoder, &part->passage, err);
    return status ? status : cut_at_added(encoder, finder, part, encode_normalized, err);
}

hr_status hr_tokenizer_encode(const hr_tokenizer *tokenizer, hr_token_encoder *encoder,
                              hr_bytes text, const hr_encode_request *request, hr_error *err)
{
    encoder->ids.size = 0;
    if (text.size > INT32_MAX) return hr_fail(err, HR_EDATA, "the text passes the limit of 2 GiB");
    size_t valid = tokenizer->check_utf8(text);
    if (valid < text.size)
        return hr_fail(err, HR_EDATA, "the text is not UTF-8 from byte %zu on: %s", valid + 1,
                       hr_quote(text.data + valid, HR_MIN(text.size - valid, 16)).text);
    hr_status status = hr_encoder_prepare(encoder, tokenizer, err);
    if (status) return status;

    for (size_t i = 0; i < request->mark_count; i++)
        request->marks[i].ended = HR_MIN(request->marks[i].offset, text.size);
    stretch whole = {{.text = text, .lead = text.size ? hr_utf8_size(text.data[0]) : 0},
                     request->plain,
                     request->plain_count,
                     request->marks,
                     request->mark_count};
    status = cut_at_added(encoder, &tokenizer->raw_finder, &whole, encode_raw, err);
    if (status) return status;
    if (request->most_tokens)
        hr_post_process_keep(&tokenizer->post, request->most_tokens, &encoder->ids);
    return hr_post_process_apply(&tokenizer->post, request->add_special, request->use_stored_length,
                                 &encoder->ids, err);
}
