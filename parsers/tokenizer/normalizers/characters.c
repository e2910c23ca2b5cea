/* The normalizers that take each character alone, and have no options. */
#include "parsers/tokenizer/normalizers/normalizers.h"
#include "parsers/tokenizer/unicode/ascii.h"
#include "parsers/tokenizer/unicode/byte_characters.h"
#include "parsers/tokenizer/unicode/unicode.h"

typedef uint8_t *put_function(const hr_unicode *unicode, uint32_t code, uint8_t *to);

/* `put` gets all but printable ASCII. */
HR_INLINE uint8_t *put_each(hr_bytes text, bool lowers, put_function *put, uint8_t *to)
{
    const hr_unicode *unicode = hr_unicode_tables();
    for (const uint8_t *at = text.data, *end = at + text.size; at < end;) {
        if (hr_is_printable(*at))
            to = hr_copy_printable(&at, end, lowers, to);
        else
            to = put(unicode, hr_next_code(&at), to);
    }
    return to;
}

static uint8_t *put_lowercase(const hr_unicode *unicode, uint32_t code, uint8_t *to)
{
    if (hr_traits_of(unicode, code) & HR_TRAIT_CAPITAL) return hr_put_lowercase(to, code);
    return hr_utf8_put(to, code);
}

static uint8_t *put_unless_mark(const hr_unicode *unicode, uint32_t code, uint8_t *to)
{
    return hr_traits_of(unicode, code) & HR_TRAIT_MARK ? to : hr_utf8_put(to, code);
}

static uint8_t *put_nmt(const hr_unicode *unicode, uint32_t code, uint8_t *to)
{
    (void)unicode;
    bool is_space = code == '\t' || code == '\n' || code == '\f' || code == '\r' ||
                    code == 0x1680 || (code >= 0x200B && code <= 0x200F) || code == 0x2028 ||
                    code == 0x2029 || code == 0x2581 || code == 0xFEFF || code == 0xFFFD;
    if (is_space) return hr_utf8_put(to, ' ');
    bool is_control = (code && code < ' ') || code == 0x7F || code == 0x8F || code == 0x9F;
    return is_control ? to : hr_utf8_put(to, code);
}

static uint8_t *lowercase(hr_bytes text, uint8_t *to)
{
    return put_each(text, true, put_lowercase, to);
}

static uint8_t *strip_accents(hr_bytes text, uint8_t *to)
{
    return put_each(text, false, put_unless_mark, to);
}

static uint8_t *nmt(hr_bytes text, uint8_t *to)
{
    return put_each(text, false, put_nmt, to);
}

#define DEFINE_NORMALIZER(name, type_name, rewrite)                                        \
    static hr_status normalize_##name(const void *state, void *local, hr_passage *passage, \
                                      hr_buf *room, hr_error *err)                         \
    {                                                                                      \
        (void)state, (void)local;                                                          \
        return hr_passage_rewrite(passage, room, rewrite, err);                            \
    }                                                                                      \
    const hr_normalizer hr_normalizer_##name = {.component = {.type = (type_name)},        \
                                                .normalize = normalize_##name}

DEFINE_NORMALIZER(lowercase, "Lowercase", lowercase);
DEFINE_NORMALIZER(strip_accents, "StripAccents", strip_accents);
DEFINE_NORMALIZER(nmt, "Nmt", nmt);
DEFINE_NORMALIZER(byte_level, "ByteLevel", hr_spell_bytes);
