/* A chat as the one text that a template makes of it. Tokens may merge across the edges of turns,
 * so that text is tokenized whole. */
#pragma once

#include "parsers/chat/messages.h"
#include "parsers/chat/template.h"

/* Where a message lies in the text. */
typedef struct hr_turn_place {
    size_t content, end_of_turn, after;
} hr_turn_place;

/* Zeroed is empty. */
typedef struct hr_rendering {
    hr_buf text;
    hr_buf places; /* of hr_turn_place, by message */
} hr_rendering;

/* HR_EDATA for a chat that the template has no form for, or whose text passes `most_bytes`. */
hr_status hr_chat_render(const hr_chat_template *template, const hr_messages *chat,
                         size_t most_bytes, hr_rendering *rendering, hr_error *err);
