#include "parsers/tokenizer/bpe/word_starts.h"

#define MARK "\xE2\x96\x81"
#define MARK_CODE 0x2581

static bool ends_like_fallback(hr_bytes text)
{
    return text.size >= 6 && memcmp(text.data + text.size - 6, "<0x", 3) == 0;
}

static bool can_fall_back_always(const hr_alphabet *alphabet)
{
    for (int byte = 0; alphabet->has_fallback && byte < 256; byte++)
        if (alphabet->fallback_ids[byte] == HR_NO_TOKEN) return false;
    return alphabet->has_fallback;
}

/* Of an ASCII character, if that is sure to be its symbol, with none put off past it. */
static uint32_t symbol_of(const hr_alphabet *alphabet, uint8_t byte, bool falls_back)
{
    uint32_t id = alphabet->ids[byte];
    return id == HR_NO_TOKEN && falls_back ? alphabet->fallback_ids[byte] : id;
}

static void find_lone_bytes(hr_word_starts *starts, const hr_alphabet *alphabet,
                            const hr_merges *merges)
{
    bool falls_back = can_fall_back_always(alphabet), is_merged[128] = {0};
    for (size_t i = 0; i < 2 * merges->count; i++) {
        uint32_t id = i % 2 ? merges->pairs[i / 2].right : merges->pairs[i / 2].left;
        hr_bytes text = hr_vocabulary_text(alphabet->vocabulary, id);
        if (text.size == 1) is_merged[text.data[0]] = true;
        for (uint8_t byte = 0; text.size == 6 && ends_like_fallback(text) && byte < 128; byte++)
            is_merged[byte] |= symbol_of(alphabet, byte, falls_back) == id;
    }
    for (uint8_t byte = 0; byte < 128; byte++)
        starts->stands_alone[byte] =
            !is_merged[byte] && symbol_of(alphabet, byte, falls_back) != HR_NO_TOKEN;
}

bool hr_word_starts_init(hr_word_starts *starts, const hr_alphabet *alphabet,
                         const hr_merges *merges)
{
    if (alphabet->takes_bytes || alphabet->suffix.size || !merges->is_regular ||
        alphabet->ids[MARK_CODE] == HR_NO_TOKEN)
        return false;
    bool joins[256] = {0}, joins_fallback = false;
    for (const hr_merge_pair *pair = merges->pairs; pair < merges->pairs + merges->count; pair++) {
        if (!hr_starts_with(hr_vocabulary_text(alphabet->vocabulary, pair->right), MARK, 3))
            continue;
        hr_bytes left = hr_vocabulary_text(alphabet->vocabulary, pair->left);
        joins[left.data[left.size - 1]] = true;
        joins_fallback |= ends_like_fallback(left);
    }
    /* A character with no token puts another symbol before the mark, or none at all. */
    hr_bytes unknown = alphabet->unknown;
    bool cuts_after_unlisted =
        !joins_fallback && (can_fall_back_always(alphabet) ||
                            (unknown.size && !joins[unknown.data[unknown.size - 1]]));
    for (int byte = 0; byte < 256; byte++) {
        bool is_listed = byte < 0x80 && alphabet->ids[byte] != HR_NO_TOKEN;
        starts->cuts_after[byte] = !joins[byte] && (is_listed || cuts_after_unlisted);
    }
    find_lone_bytes(starts, alphabet, merges);
    return true;
}

size_t hr_word_starts_scan(const hr_word_starts *starts, hr_bytes text, uint32_t *edges,
                           size_t wanted)
{
    const uint32_t mark = hr_load_le32(MARK);
    size_t count = 0, at = edges[0] + 1;
    while (at < text.size && count < wanted) {
        /* With no branch on the text, as every few bytes would be a surprise. */
        for (size_t end = HR_MIN(at + 64, text.size); at < end; at++) {
            uint32_t four = hr_load_le32(text.data + at - 1);
            edges[count + 1] = (uint32_t)at;
            uint8_t before = four & 0xFF, byte = four >> 8 & 0xFF;
            count += ((four >> 8 == mark) & starts->cuts_after[before]) |
                     starts->stands_alone[before] | starts->stands_alone[byte];
        }
    }
    if (at >= text.size) edges[++count] = (uint32_t)text.size;
    return count;
}
