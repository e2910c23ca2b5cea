/* One chat, and the names that data sets give to its pieces. */
#pragma once

#include "core/base/buf.h"
#include "core/base/span.h"

/* The keys or columns that may hold a whole chat. The first that is there is read. */
#define HR_CHAT_LIST_NAMES                          \
    {                                               \
        "messages", "conversations", "conversation" \
    }
#define HR_CHAT_WANTED "messages, conversations, or prompt and completion"

typedef enum hr_chat_role { HR_ROLE_SYSTEM, HR_ROLE_USER, HR_ROLE_ASSISTANT } hr_chat_role;

typedef struct hr_message {
    hr_chat_role role;
    bool is_context; /* it belongs to a prompt or is masked, so it is not learnt */
    bool has_parts;  /* its content is a list, not a string */
    size_t first_part, part_count;
} hr_message;

/* Zeroed is empty. The texts lie in the record, or in its JSON tape. */
typedef struct hr_messages {
    hr_buf items;      /* of hr_message */
    hr_buf parts;      /* of hr_bytes */
    bool is_undesired; /* the row's `label` is false, as in KTO's data */
} hr_messages;

typedef enum hr_message_key {
    HR_KEY_IGNORED,
    HR_KEY_ROLE,
    HR_KEY_CONTENT,
    HR_KEY_WEIGHT,
    HR_KEY_MASKED,    /* true keeps a turn from being learnt */
    HR_KEY_LEARNT,    /* false does */
    HR_KEY_UNRENDERED /* models' templates write it, and ours cannot */
} hr_message_key;

hr_message_key hr_message_key_of(hr_bytes name);
/* Whether a key of the row itself declares tools. */
bool hr_names_tools(hr_bytes name);
/* Whether a string is empty, or is JSON for nothing, as tables store absent tools. */
bool hr_says_nothing(hr_bytes text);

/* All of these fail with HR_EDATA. */
hr_status hr_fail_unrendered(hr_bytes name, hr_error *err);
hr_status hr_chat_role_parse(hr_bytes name, hr_chat_role *role, hr_error *err);

/* The ways in which data sets keep a turn out of the loss. Each is NaN where a row lacks it. */
typedef struct hr_loss_marks {
    double weight, masked, learnt;
} hr_loss_marks;

hr_status hr_message_weigh(hr_message *message, hr_loss_marks marks, hr_error *err);
/* An empty type stands for text. */
hr_status hr_part_check_type(hr_bytes type, hr_error *err);

/* A message gets the parts that were added since the one before it. */
hr_status hr_messages_add_part(hr_messages *chat, hr_bytes text, hr_error *err);
hr_status hr_messages_add(hr_messages *chat, hr_message message, hr_error *err);
/* Adds a message whose content is one string. */
hr_status hr_messages_add_text(hr_messages *chat, hr_chat_role role, hr_bytes text, hr_error *err);
/* Marks all messages so far as the prompt. */
void hr_messages_end_prompt(hr_messages *chat);
/* For a prompt of so many messages, which is followed by an answer that may be a whole chat: takes
 * the prompt out if it is. `is_text` says that the prompt was one string. */
void hr_messages_drop_repeated_prompt(hr_messages *chat, size_t prompt_count, bool is_text);
/* Once all messages are there: puts a row's own `system` first, unless it is empty. */
hr_status hr_messages_finish(hr_messages *chat, hr_bytes system, hr_error *err);

static inline size_t hr_messages_count(const hr_messages *chat)
{
    return HR_BUF_COUNT(chat->items, hr_message);
}

static inline const hr_bytes *hr_message_parts(const hr_messages *chat, const hr_message *message)
{
    return message->part_count ? HR_BUF_ITEMS(chat->parts, hr_bytes) + message->first_part : NULL;
}
