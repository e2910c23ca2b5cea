/* From tokens to ids, and from ids back to tokens and text. */
#include "parsers/tokenizer/engine.h"
#include "parsers/tokenizer/unicode/byte_characters.h"
#include "parsers/tokenizer/unicode/unicode.h"

#include <inttypes.h>

uint32_t hr_tokenizer_id_limit(const hr_tokenizer *tokenizer)
{
    uint32_t limit = HR_MAX(tokenizer->vocabulary.id_limit, tokenizer->post.id_limit);
    for (size_t i = 0; i < tokenizer->added.texts.count; i++)
        limit = HR_MAX(limit, tokenizer->added.items[i].id + 1);
    return limit;
}

uint32_t hr_tokenizer_find(const hr_tokenizer *tokenizer, hr_bytes token)
{
    int64_t place = hr_string_table_find(&tokenizer->added.texts, token);
    return place < 0 ? hr_vocabulary_find(&tokenizer->vocabulary, token)
                     : tokenizer->added.items[place].id;
}

const hr_added_token *hr_tokenizer_added(const hr_tokenizer *tokenizer, size_t *count)
{
    *count = tokenizer->added.texts.count;
    return tokenizer->added.items;
}

hr_bytes hr_tokenizer_token(const hr_tokenizer *tokenizer, uint32_t id)
{
    hr_bytes text = hr_vocabulary_text(&tokenizer->vocabulary, id);
    for (size_t i = 0; !text.data && i < tokenizer->added.texts.count; i++)
        if (tokenizer->added.items[i].id == id) text = tokenizer->added.items[i].text;
    return text;
}

bool hr_tokenizer_starts_with(const hr_tokenizer *tokenizer, int64_t id)
{
    const hr_buf *before = &tokenizer->post.before;
    return before->size && HR_BUF_ITEMS(*before, uint32_t)[0] == id;
}

bool hr_tokenizer_ends_with(const hr_tokenizer *tokenizer, int64_t id)
{
    const hr_buf *after = &tokenizer->post.after;
    return after->size && HR_BUF_ITEMS(*after, uint32_t)[HR_BUF_COUNT(*after, uint32_t) - 1] == id;
}

size_t hr_tokenizer_extra_count(const hr_tokenizer *tokenizer)
{
    return (tokenizer->post.before.size + tokenizer->post.after.size) / sizeof(uint32_t);
}

bool hr_tokenizer_pads(const hr_tokenizer *tokenizer)
{
    return tokenizer->post.pads;
}

void hr_tokenizer_note_lengths(const hr_tokenizer *tokenizer, const char *remedy, hr_notes *notes)
{
    const hr_post_process *post = &tokenizer->post;
    if (post->truncates)
        hr_note(notes, "the tokenizer's file cuts each text to %" PRId64 " tokens; %s",
                post->max_length, remedy);
    if (post->pads)
        hr_note(notes, "the tokenizer's file pads each text to %s%" PRId64 " tokens; %s",
                post->pads_fixed ? "" : "a multiple of ",
                post->pads_fixed ? post->pad_length : post->pad_multiple, remedy);
}

static int hex_digit(uint8_t digit)
{
    if (digit >= '0' && digit <= '9') return digit - '0';
    return digit >= 'A' && digit <= 'F' ? digit - 'A' + 10 : -1;
}

/* The byte that a token such as <0x0A> stands for, or -1. */
static int fallback_byte(const hr_token_spelling *spelling, hr_bytes token)
{
    if (!spelling->byte_fallback || token.size != 6 || !hr_starts_with(token, "<0x", 3) ||
        token.data[5] != '>')
        return -1;
    int high = hex_digit(token.data[3]), low = hex_digit(token.data[4]);
    return high < 0 || low < 0 ? -1 : high << 4 | low;
}

static bool take_prefix(hr_bytes *text, hr_bytes prefix)
{
    if (!prefix.size || !hr_starts_with(*text, (const char *)prefix.data, prefix.size))
        return false;
    *text = (hr_bytes){text->data + prefix.size, text->size - prefix.size};
    return true;
}

static bool take_suffix(hr_bytes *text, hr_bytes suffix)
{
    if (!suffix.size || text->size < suffix.size ||
        memcmp(text->data + text->size - suffix.size, suffix.data, suffix.size) != 0)
        return false;
    text->size -= suffix.size;
    return true;
}

size_t hr_token_width(const hr_tokenizer *tokenizer, uint32_t id)
{
    hr_bytes token = hr_vocabulary_text(&tokenizer->vocabulary, id);
    if (fallback_byte(&tokenizer->spelling, token) >= 0) return 1;
    take_prefix(&token, tokenizer->spelling.prefix);
    take_suffix(&token, tokenizer->spelling.suffix);
    return token.size;
}

/* Writes no more bytes than the token has. */
static uint8_t *put_characters(uint8_t *to, hr_bytes token, const hr_token_spelling *spelling)
{
    while (token.size) {
        if (take_prefix(&token, spelling->space)) {
            *to++ = ' ';
            continue;
        }
        const uint8_t *next = token.data;
        uint32_t code = hr_next_code(&next);
        size_t size = (size_t)(next - token.data);
        int byte = spelling->byte_level ? hr_character_byte(code) : -1;
        if (byte >= 0)
            *to++ = (uint8_t)byte;
        else
            to = mempcpy(to, token.data, size);
        token = (hr_bytes){next, token.size - size};
    }
    return to;
}

bool hr_tokenizer_decode(const hr_tokenizer *tokenizer, uint32_t id, hr_buf *text)
{
    const hr_token_spelling *spelling = &tokenizer->spelling;
    hr_bytes token = hr_tokenizer_token(tokenizer, id);
    if (!token.size) return true;
    uint8_t *to = hr_buf_room(text, token.size + 1);
    if (!to) return false;
    int byte = fallback_byte(spelling, token);
    if (byte >= 0) {
        *to++ = (uint8_t)byte;
    } else if (hr_string_table_find(&tokenizer->added.texts, token) >= 0) {
        if (spelling->spaced) *to++ = ' ';
        to = mempcpy(to, token.data, token.size);
    } else {
        if (!take_prefix(&token, spelling->prefix) && spelling->spaced) *to++ = ' ';
        bool ends_word = take_suffix(&token, spelling->suffix);
        to = put_characters(to, token, spelling);
        if (ends_word) *to++ = ' ';
    }
    text->size = (size_t)(to - text->data);
    return true;
}
