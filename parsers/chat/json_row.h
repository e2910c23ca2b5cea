/* A chat from JSON text. */
#pragma once

#include "io/text/json_tape.h"
#include "parsers/chat/messages.h"

/* Fills an empty chat from a row, or from a bare list of messages. `key` names the row's list, or
 * is NULL. `system` gets the row's own system prompt, if it has one. */
hr_status hr_json_row_read(hr_json_tape *tape, hr_bytes text, const char *key, hr_messages *chat,
                           hr_bytes *system, hr_error *err);
