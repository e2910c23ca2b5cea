/* The normalizers, and what they share. */
#pragma once

#include "parsers/tokenizer/parts/normalizer.h"

extern const hr_normalizer hr_normalizer_bert, hr_normalizer_byte_level, hr_normalizer_lowercase,
    hr_normalizer_nfc, hr_normalizer_nfd, hr_normalizer_nfkc, hr_normalizer_nfkd, hr_normalizer_nmt,
    hr_normalizer_precompiled, hr_normalizer_prepend, hr_normalizer_replace, hr_normalizer_strip,
    hr_normalizer_strip_accents;

/* Points the passage at the text that was written to `room`, up to `end`. */
static inline void hr_passage_move(hr_passage *passage, hr_buf *room, const uint8_t *end)
{
    room->size = (size_t)(end - room->data);
    passage->text = (hr_bytes){room->data, room->size};
}

/* For a normalizer that takes each character alone. `rewrite` gives at most two bytes for one, may
 * write 8 more, and returns the end of its text. */
static inline hr_status hr_passage_rewrite(hr_passage *passage, hr_buf *room,
                                           uint8_t *(*rewrite)(hr_bytes text, uint8_t *to),
                                           hr_error *err)
{
    hr_bytes text = passage->text;
    size_t lead = passage->lead;
    uint8_t *to = hr_buf_room(room, 2 * text.size + 8);
    if (!to) return hr_no_memory(err);
    to = rewrite((hr_bytes){text.data, lead}, to);
    passage->lead = (size_t)(to - room->data);
    hr_passage_move(passage, room, rewrite((hr_bytes){text.data + lead, text.size - lead}, to));
    return HR_OK;
}
