#include "parsers/chat/messages.h"

#include "core/options/strings.h"

#include <math.h>

#define SKIP_ADVICE "; on_error=skip passes over such chats"

/* `names` is "a|b|c". */
static bool is_one_of(hr_bytes name, const char *names)
{
    return hr_find_choice(names, name) >= 0;
}

hr_message_key hr_message_key_of(hr_bytes name)
{
    if (is_one_of(name, "role|from")) return HR_KEY_ROLE;
    if (is_one_of(name, "content|value")) return HR_KEY_CONTENT;
    if (is_one_of(name, "weight")) return HR_KEY_WEIGHT;
    if (is_one_of(name, "masked")) return HR_KEY_MASKED;
    if (is_one_of(name, "loss|train|training")) return HR_KEY_LEARNT;
    bool is_unrendered = hr_names_tools(name) ||
                         is_one_of(name, "tool_calls|tool_call|tool_responses|function_call|"
                                         "function_calls|reasoning_content|reasoning|thinking");
    return is_unrendered ? HR_KEY_UNRENDERED : HR_KEY_IGNORED;
}

bool hr_names_tools(hr_bytes name)
{
    return is_one_of(name, "tools|functions");
}

bool hr_says_nothing(hr_bytes text)
{
    return !text.size || is_one_of(text, "[]|{}|null");
}

hr_status hr_fail_unrendered(hr_bytes name, hr_error *err)
{
    return hr_fail(err, HR_EDATA,
                   "it has %s, and tools, their calls and fields of reasoning are not "
                   "rendered" SKIP_ADVICE,
                   hr_quote(name.data, name.size).text);
}

hr_status hr_chat_role_parse(hr_bytes name, hr_chat_role *role, hr_error *err)
{
    static const char *const names[] = {"system", "user|human", "assistant|gpt|model"};
    for (size_t i = 0; i < HR_COUNT(names); i++) {
        *role = (hr_chat_role)i;
        if (is_one_of(name, names[i])) return HR_OK;
    }
    if (!name.size) return hr_fail(err, HR_EDATA, "it has no role");
    hr_quoted quoted = hr_quote(name.data, name.size);
    if (is_one_of(name, "tool|ipython|function|function_call|function_response|observation"))
        return hr_fail(err, HR_EDATA, "its role is %s, and tool calls are not rendered" SKIP_ADVICE,
                       quoted.text);
    return hr_fail(err, HR_EDATA, "its role is %s, not system, user or assistant", quoted.text);
}

hr_status hr_message_weigh(hr_message *message, hr_loss_marks marks, hr_error *err)
{
    message->is_context = marks.weight == 0 || marks.masked == 1 || marks.learnt == 0;
    if (marks.weight == 0 || marks.weight == 1 || isnan(marks.weight)) return HR_OK;
    return hr_fail(err, HR_EDATA, "its weight is neither 0 nor 1");
}

hr_status hr_part_check_type(hr_bytes type, hr_error *err)
{
    if (!type.size || is_one_of(type, "text|input_text|output_text")) return HR_OK;
    return hr_fail(err, HR_EDATA, "a part of its content has the type %s, not text" SKIP_ADVICE,
                   hr_quote(type.data, type.size).text);
}

hr_status hr_messages_add_part(hr_messages *chat, hr_bytes text, hr_error *err)
{
    /* The tokenizer checks the rendered text, in which this might complete a character. */
    if (text.size && (text.data[0] & 0xC0) == 0x80)
        return hr_fail(err, HR_EDATA, "its content is not UTF-8");
    return hr_buf_append(&chat->parts, &text, sizeof text) ? HR_OK : hr_no_memory(err);
}

hr_status hr_messages_add(hr_messages *chat, hr_message message, hr_error *err)
{
    size_t count = hr_messages_count(chat);
    const hr_message *last = count ? &HR_BUF_ITEMS(chat->items, hr_message)[count - 1] : NULL;
    message.first_part = last ? last->first_part + last->part_count : 0;
    message.part_count = HR_BUF_COUNT(chat->parts, hr_bytes) - message.first_part;
    return hr_buf_append(&chat->items, &message, sizeof message) ? HR_OK : hr_no_memory(err);
}

hr_status hr_messages_add_text(hr_messages *chat, hr_chat_role role, hr_bytes text, hr_error *err)
{
    hr_status status = hr_messages_add_part(chat, text, err);
    return status ? status : hr_messages_add(chat, (hr_message){.role = role}, err);
}

void hr_messages_end_prompt(hr_messages *chat)
{
    for (size_t i = 0; i < hr_messages_count(chat); i++)
        HR_BUF_ITEMS(chat->items, hr_message)[i].is_context = true;
}

static bool are_equal(const hr_messages *chat, const hr_message *a, const hr_message *b)
{
    if (a->role != b->role || a->part_count != b->part_count) return false;
    for (size_t i = 0; i < a->part_count; i++)
        if (!hr_bytes_equal(hr_message_parts(chat, a)[i], hr_message_parts(chat, b)[i]))
            return false;
    return true;
}

/* Whether the prompt's last message comes again as answer[at]. Many questions get the same reply,
 * so an assistant's message counts only together with the one before it. */
static bool ends_prompt(const hr_messages *chat, const hr_message *answer, size_t prompt_count,
                        size_t at)
{
    if (!are_equal(chat, answer - 1, &answer[at])) return false;
    if (answer[at].role != HR_ROLE_ASSISTANT || prompt_count < 2) return true;
    return at && are_equal(chat, answer - 2, &answer[at - 1]);
}

void hr_messages_drop_repeated_prompt(hr_messages *chat, size_t prompt_count, bool is_text)
{
    size_t count = hr_messages_count(chat) - prompt_count;
    if (!prompt_count || !count) return;
    hr_message *prompt = HR_BUF_ITEMS(chat->items, hr_message), *answer = prompt + prompt_count;
    if (answer->role == HR_ROLE_ASSISTANT && prompt->role != HR_ROLE_ASSISTANT) return;
    /* Only one of the two may have a system's. */
    size_t end = prompt_count - 1 - (prompt_count > 1 && prompt->role == HR_ROLE_SYSTEM);
    while (end < count && !ends_prompt(chat, answer, prompt_count, end)) end++;
    /* A string may be the prompt in other words, or already rendered. */
    if (end >= count && !is_text) return;
    for (size_t i = 0; end < count && i <= end; i++) answer[i].is_context = true;
    size_t kept = prompt->role == HR_ROLE_SYSTEM && answer->role != HR_ROLE_SYSTEM;
    memmove(prompt + kept, answer, count * sizeof *answer);
    chat->items.size = (kept + count) * sizeof *answer;
}

hr_status hr_messages_finish(hr_messages *chat, hr_bytes system, hr_error *err)
{
    size_t count = hr_messages_count(chat);
    if (!count) return hr_fail(err, HR_EDATA, "the chat has no messages");
    if (!system.size) return HR_OK;
    hr_message *items = HR_BUF_ITEMS(chat->items, hr_message);
    if (items->role == HR_ROLE_SYSTEM) {
        if (items->part_count == 1 && hr_bytes_equal(*hr_message_parts(chat, items), system))
            return HR_OK;
        return hr_fail(err, HR_EDATA, "the row's `system` differs from its first message");
    }
    hr_status status = hr_messages_add_text(chat, HR_ROLE_SYSTEM, system, err);
    if (status) return status;
    items = HR_BUF_ITEMS(chat->items, hr_message);
    hr_message added = items[count];
    memmove(items + 1, items, count * sizeof *items);
    items[0] = added;
    return HR_OK;
}
