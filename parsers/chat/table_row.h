/* A chat from the fields of a table, where a list of structs gives a ragged field for each member,
 * such as `messages.role` and `messages.content.text`. */
#pragma once

#include "core/step/parser.h"
#include "parsers/chat/json_row.h"

/* The slots of one column. Those that it lacks are -1. */
typedef struct hr_chat_column {
    const char *name; /* NULL if there is no such column */
    int text;         /* the column is a string, and has none of the others */
    int role, content, weight, masked, learnt;
    int part_type;       /* only if `content` is a list of parts */
    hr_slots unrendered; /* a row is bad if one of these holds text */
} hr_chat_column;

typedef struct hr_chat_table {
    hr_chat_column prompt; /* only beside a completion, or a column that `in` names */
    hr_chat_column main;   /* the whole chat or the answer; a whole chat as a string is JSON */
    bool is_named;         /* by `in` */
    int system, label;
    hr_slots tools;
} hr_chat_table;

/* Takes the column `name`, or with NULL the usual ones, out of the sample. `table->main.name` is
 * NULL if there are none. */
hr_status hr_chat_table_bind(hr_chat_table *table, const char *name, hr_binder *binder,
                             hr_error *err);

static inline bool hr_chat_table_holds_json(const hr_chat_table *table)
{
    return table->main.text >= 0 && !table->prompt.name;
}

/* Fills an empty chat. `system` gets the row's own system prompt. */
hr_status hr_table_row_read(const hr_chat_table *table, const hr_sample *sample, hr_json_tape *tape,
                            hr_messages *chat, hr_bytes *system, hr_error *err);
