#include "parsers/tokenizer/bpe/alphabet.h"

#include "parsers/tokenizer/unicode/byte_characters.h"
#include "parsers/tokenizer/unicode/unicode.h"

#include <stdio.h>

#define DIRECT_CODES 0x10000

static void list_bytes(hr_alphabet *self)
{
    for (int byte = 0; byte < 256; byte++) {
        uint8_t text[4 + HR_PAD] = {0};
        size_t size = (size_t)(hr_utf8_put(text, hr_byte_character((uint8_t)byte)) - text);
        self->ids[byte] = hr_vocabulary_find(self->vocabulary, (hr_bytes){text, size});
    }
}

static void list_characters(hr_alphabet *self)
{
    const hr_vocabulary *vocabulary = self->vocabulary;
    memset(self->ids, 0xFF, DIRECT_CODES * sizeof *self->ids);
    for (size_t i = 0; i < vocabulary->count; i++) {
        hr_bytes text = hr_token_text(vocabulary, &vocabulary->tokens[i]);
        if (!text.size) continue;
        const uint8_t *at = text.data;
        uint32_t code = hr_next_code(&at);
        if (at == text.data + text.size && code < DIRECT_CODES)
            self->ids[code] = vocabulary->tokens[i].id;
    }
}

hr_status hr_alphabet_load(hr_alphabet *alphabet, const hr_json_token *json,
                           const hr_vocabulary *vocabulary, bool takes_bytes, hr_arena *arena,
                           hr_error *err)
{
    hr_alphabet *self = alphabet;
    *self = (hr_alphabet){vocabulary, takes_bytes, .unknown_id = HR_NO_TOKEN};
    hr_status status = hr_config_text(json, "continuing_subword_prefix", arena, &self->prefix, err);
    if (!status) status = hr_config_text(json, "end_of_word_suffix", arena, &self->suffix, err);
    if (!status) status = hr_config_text(json, "unk_token", arena, &self->unknown, err);
    if (!status) status = hr_config_bool(json, "fuse_unk", &self->fuses_unknown, err);
    if (!status) status = hr_config_bool(json, "byte_fallback", &self->has_fallback, err);
    if (status) return status;
    /* Each is spelled out for every character. */
    if (self->prefix.size + self->suffix.size > HR_MOST_AFFIX_BYTES)
        return hr_fail(err, HR_EINVAL, "its prefix and suffix pass the limit of %d bytes",
                       HR_MOST_AFFIX_BYTES);

    if (self->unknown.data) self->unknown_id = hr_vocabulary_find(vocabulary, self->unknown);
    for (int byte = 0; self->has_fallback && byte < 256; byte++) {
        char text[HR_PAD + 8] = "";
        (void)snprintf(text, sizeof text, "<0x%02X>", byte);
        self->fallback_ids[byte] = hr_vocabulary_find(vocabulary, hr_text_bytes(text));
    }
    self->ids = hr_arena_alloc(arena, (takes_bytes ? 256 : DIRECT_CODES) * sizeof *self->ids);
    if (!self->ids) return hr_no_memory(err);
    (takes_bytes ? list_bytes : list_characters)(self);
    return HR_OK;
}

bool hr_alphabet_find_word(const hr_alphabet *alphabet, hr_bytes word, hr_buf *spelling,
                           uint32_t *id)
{
    *id = HR_NO_TOKEN;
    if (word.size > HR_TOKEN_MAX_BYTES) return true;
    if (alphabet->takes_bytes) {
        uint8_t *text = hr_buf_room(spelling, 2 * word.size);
        if (!text) return false;
        word = (hr_bytes){text, (size_t)(hr_spell_bytes(word, text) - text)};
    }
    *id = hr_vocabulary_find(alphabet->vocabulary, word);
    return true;
}

/* Spelling out a word whose characters need more than a look into the table. */
typedef struct speller {
    const hr_alphabet *alphabet;
    hr_buf *symbols;
    /* The token for unknown characters waits for the next that is known, or for the end. Bytes that
     * fall back meanwhile come before it, as they do in `tokenizers`. */
    bool owes_unknown;
    hr_error *err;
} speller;

static hr_status add(speller *to, uint32_t id)
{
    return hr_buf_append(to->symbols, &id, sizeof id) ? HR_OK : hr_no_memory(to->err);
}

static hr_status settle_unknown(speller *to)
{
    bool owed = to->owes_unknown;
    to->owes_unknown = false;
    return owed ? add(to, to->alphabet->unknown_id) : HR_OK;
}

static bool can_fall_back(const hr_alphabet *alphabet, hr_bytes text)
{
    for (size_t i = 0; alphabet->has_fallback && i < text.size; i++)
        if (alphabet->fallback_ids[text.data[i]] == HR_NO_TOKEN) return false;
    return alphabet->has_fallback;
}

static hr_status add_unlisted(speller *to, hr_bytes text)
{
    const hr_alphabet *alphabet = to->alphabet;
    hr_status status = HR_OK;
    if (can_fall_back(alphabet, text)) {
        for (size_t i = 0; !status && i < text.size; i++)
            status = add(to, alphabet->fallback_ids[text.data[i]]);
        return status;
    }
    if (!alphabet->unknown.data) return HR_OK;
    if (alphabet->unknown_id == HR_NO_TOKEN)
        return hr_fail(to->err, HR_EDATA, "%s has no token, and vocab lacks the unk_token %s",
                       hr_quote(text.data, text.size).text,
                       hr_quote(alphabet->unknown.data, alphabet->unknown.size).text);
    if (!alphabet->fuses_unknown) status = settle_unknown(to);
    to->owes_unknown = true;
    return status;
}

static uint8_t *put_affix(uint8_t *to, hr_bytes affix)
{
    return affix.size ? mempcpy(to, affix.data, affix.size) : to;
}

static hr_status spell_out(speller *to, hr_bytes word, uint8_t *room)
{
    const hr_alphabet *alphabet = to->alphabet;
    bool has_affix = alphabet->prefix.size || alphabet->suffix.size;
    hr_status status = HR_OK;
    for (const uint8_t *at = word.data, *end = at + word.size; !status && at < end;) {
        uint8_t *next = at > word.data ? put_affix(room, alphabet->prefix) : room;
        uint32_t code = alphabet->takes_bytes ? *at++ : hr_next_code(&at);
        next = hr_utf8_put(next, alphabet->takes_bytes ? hr_byte_character((uint8_t)code) : code);
        if (at == end) next = put_affix(next, alphabet->suffix);
        hr_bytes text = {room, (size_t)(next - room)};
        uint32_t id = has_affix || code >= DIRECT_CODES
                          ? hr_vocabulary_find(alphabet->vocabulary, text)
                          : alphabet->ids[code];
        status = id == HR_NO_TOKEN ? add_unlisted(to, text) : settle_unknown(to);
        if (!status && id != HR_NO_TOKEN) status = add(to, id);
    }
    return status ? status : settle_unknown(to);
}

/* Returns the end of the symbols, or NULL if the table lacks one. */
static uint32_t *look_up(const hr_alphabet *alphabet, hr_bytes word, uint32_t *symbols)
{
    const uint32_t *ids = alphabet->ids;
    const uint8_t *at = word.data, *end = at + word.size;
    uint32_t all = 0;
    if (alphabet->takes_bytes) {
        while (at < end) all |= *symbols++ = ids[*at++];
    } else {
        while (at < end) {
            uint32_t code = hr_next_code(&at);
            all |= *symbols++ = code < DIRECT_CODES ? ids[code] : HR_NO_TOKEN;
        }
    }
    return all == HR_NO_TOKEN ? NULL : symbols;
}

hr_status hr_alphabet_symbols(const hr_alphabet *alphabet, hr_bytes word, hr_buf *spelling,
                              hr_buf *symbols, hr_error *err)
{
    if (!alphabet->prefix.size && !alphabet->suffix.size) {
        uint32_t *first = hr_buf_room(symbols, word.size * sizeof *first);
        if (!first) return hr_no_memory(err);
        const uint32_t *end = look_up(alphabet, word, first);
        if (end) {
            symbols->size += (size_t)(end - first) * sizeof *first;
            return HR_OK;
        }
    }
    uint8_t *room = hr_buf_room(spelling, HR_MOST_AFFIX_BYTES + 4);
    if (!room) return hr_no_memory(err);
    return spell_out(&(speller){alphabet, symbols, .err = err}, word, room);
}
