/* A chat template: the text around each kind of turn. docs/language-models.md describes its file.
 */
#pragma once

#include "core/base/arena.h"
#include "core/base/span.h"

#define HR_TEMPLATE_MAX_BYTES (1 << 20)
#define HR_TEMPLATE_MAX_REFUSED 256

typedef enum hr_turn_kind {
    HR_TURN_SYSTEM, /* as the first message */
    HR_TURN_LATER_SYSTEM,
    HR_TURN_USER,
    HR_TURN_USER_AFTER_SYSTEM, /* as the second message */
    HR_TURN_ASSISTANT,
    HR_TURN_LAST_ASSISTANT, /* as the last message */
    HR_TURN_KINDS
} hr_turn_kind;

enum { HR_TRIM_NONE, HR_TRIM_SPACE, HR_TRIM_NEWLINES };
enum { HR_PARTS_JOIN, HR_PARTS_TRIM, HR_PARTS_ONE, HR_PARTS_REFUSE };
enum { HR_ORDER_ANY, HR_ORDER_USER_FIRST, HR_ORDER_ALTERNATE };

/* A turn is `before`, the content, `end_of_turn` and `after`. The middle two are learnt. */
typedef struct hr_chat_turn {
    bool exists;
    hr_bytes before, end_of_turn, after;
    int trim_start, trim_end;
    int parts;
    /* Contents that the model's own template would not write as they are. */
    const hr_bytes *refused;
    size_t refused_count;
    bool refuse_empty;
} hr_chat_turn;

typedef struct hr_chat_template {
    hr_bytes start, end;
    hr_bytes without_system; /* follows `start` if the first message is of another role */
    int order;
    hr_chat_turn turns[HR_TURN_KINDS];
} hr_chat_template;

/* HR_PAD readable bytes follow `json`, which need not last. A bad one is HR_EINVAL. */
hr_status hr_chat_template_load(hr_chat_template *template, hr_bytes json, hr_arena *arena,
                                hr_error *err);
