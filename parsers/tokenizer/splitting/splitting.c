#include "parsers/tokenizer/splitting/splitting.h"

#include "parsers/tokenizer/unicode/unicode.h"

hr_status hr_split_behavior_load(const hr_json_token *json, hr_split_behavior *behavior,
                                 hr_error *err)
{
    const char *choices = "Removed|Isolated|MergedWithPrevious|MergedWithNext|Contiguous";
    int choice = HR_SPLIT_ISOLATED;
    hr_status status = hr_config_choice(json, "behavior", choices, &choice, err);
    *behavior = (hr_split_behavior)choice;
    return status;
}

hr_status hr_split_character_load(const hr_json_token *json, const char *key, hr_arena *arena,
                                  hr_bytes *character, hr_error *err)
{
    const hr_json_token *member;
    hr_status status = hr_config_require(json, key, HR_JSON_STRING, &member, err);
    if (status) return status;
    hr_bytes text = member->text;
    if (hr_code_count(text.data, text.data + text.size) != 1)
        return hr_fail(err, HR_EINVAL, "%s must be one character, not %s", key,
                       hr_quote(text.data, text.size).text);
    return hr_config_text(json, key, arena, character, err);
}

hr_status hr_words_cut(hr_word_cutter *cut, const void *state, void *local, const hr_words *in,
                       hr_words *out, hr_error *err)
{
    const hr_bytes *words = HR_BUF_ITEMS(in->items, hr_bytes);
    size_t lead = in->lead;
    out->lead = 0;
    for (size_t i = 0; i < HR_BUF_COUNT(in->items, hr_bytes); i++) {
        size_t first = HR_BUF_COUNT(out->items, hr_bytes);
        hr_status status = cut(state, local, words[i], &out->items, err);
        if (status) return status;
        if (!lead) continue;
        const hr_bytes *pieces = HR_BUF_ITEMS(out->items, hr_bytes);
        for (size_t p = first; p < HR_BUF_COUNT(out->items, hr_bytes); p++) {
            size_t offset = (size_t)(pieces[p].data - words[i].data);
            if (offset >= lead) break;
            out->lead += HR_MIN(pieces[p].size, lead - offset);
        }
        lead -= HR_MIN(lead, words[i].size);
    }
    return HR_OK;
}

/* Matches may be empty. They make no piece, but they do count as neighbours. */
typedef struct piece_writer {
    hr_split_behavior behavior;
    hr_bytes *next;
    hr_bytes open;
    bool ends_with_delimiter;
} piece_writer;

HR_INLINE void add_stretch(piece_writer *writer, const uint8_t *data, size_t size,
                           bool is_delimiter)
{
    if (!hr_split_joins(writer->behavior, writer->ends_with_delimiter, is_delimiter)) {
        if (writer->open.size) *writer->next++ = writer->open;
        writer->open = (hr_bytes){data, 0};
    }
    if (!is_delimiter || writer->behavior != HR_SPLIT_REMOVED) writer->open.size += size;
    writer->ends_with_delimiter = is_delimiter;
}

bool hr_word_cut_at(hr_bytes word, const hr_buf *matches, hr_split_behavior behavior, bool inverts,
                    hr_buf *pieces)
{
    const hr_span *spans = HR_BUF_ITEMS(*matches, hr_span);
    size_t count = HR_BUF_COUNT(*matches, hr_span), done = 0;
    hr_bytes *first = hr_buf_room(pieces, HR_MIN(2 * count + 1, word.size) * sizeof *first);
    if (!first) return false;
    piece_writer writer = {.behavior = behavior, .next = first, .open = {word.data, 0}};
    for (size_t i = 0; i < count; done = spans[i++].end) {
        size_t begin = spans[i].begin;
        if (begin > done) add_stretch(&writer, word.data + done, begin - done, inverts);
        add_stretch(&writer, word.data + begin, spans[i].end - begin, !inverts);
    }
    if (done < word.size) add_stretch(&writer, word.data + done, word.size - done, inverts);
    if (writer.open.size) *writer.next++ = writer.open;
    pieces->size += (size_t)(writer.next - first) * sizeof *first;
    return true;
}

size_t hr_words_size(const hr_words *words)
{
    size_t size = 0;
    for (size_t i = 0; i < HR_BUF_COUNT(words->items, hr_bytes); i++)
        size += HR_BUF_ITEMS(words->items, hr_bytes)[i].size;
    return size;
}
