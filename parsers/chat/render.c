#include "parsers/chat/render.h"

/* Jinja's `trim` is Python's str.strip(), whose white space is not quite Unicode's. */
static bool is_space(const uint8_t *at, size_t size)
{
    if (size == 1) return hr_is_space(at[0]) || (at[0] >= 0x1C && at[0] <= 0x1F);
    if (size == 2) return at[0] == 0xC2 && (at[1] == 0x85 || at[1] == 0xA0);
    if ((at[0] & 0xF0) != 0xE0 || (at[1] & 0xC0) != 0x80 || (at[2] & 0xC0) != 0x80) return false;
    unsigned code = (at[0] & 0xFu) << 12 | (at[1] & 0x3Fu) << 6 | (at[2] & 0x3Fu);
    return code == 0x1680 || (code >= 0x2000 && code <= 0x200A) || code == 0x2028 ||
           code == 0x2029 || code == 0x202F || code == 0x205F || code == 0x3000;
}

/* The bytes of the character at one end of the text, if `trim` removes it. Otherwise 0. */
static size_t trimmed_size(hr_bytes text, int trim, bool at_end)
{
    for (size_t size = 1; trim != HR_TRIM_NONE && size <= HR_MIN(text.size, 3); size++) {
        const uint8_t *at = at_end ? text.data + text.size - size : text.data;
        if (trim == HR_TRIM_NEWLINES) return *at == '\n';
        if (is_space(at, size)) return size;
    }
    return 0;
}

static hr_bytes trimmed(hr_bytes text, int trim_start, int trim_end)
{
    for (size_t size; (size = trimmed_size(text, trim_end, true));) text.size -= size;
    for (size_t size; (size = trimmed_size(text, trim_start, false));)
        text = (hr_bytes){text.data + size, text.size - size};
    return text;
}

static bool add(hr_buf *text, hr_bytes piece)
{
    return hr_buf_append(text, piece.data, piece.size);
}

static hr_status check_content(const hr_chat_turn *turn, hr_bytes content, hr_error *err)
{
    if (turn->refuse_empty && !trimmed(content, HR_TRIM_SPACE, HR_TRIM_NONE).size)
        return hr_fail(err, HR_EDATA, "it is empty, which the model's template treats specially");
    for (size_t i = 0; i < turn->refused_count; i++) {
        hr_bytes refused = turn->refused[i];
        if (memmem(content.data, content.size, refused.data, refused.size))
            return hr_fail(err, HR_EDATA, "it holds %s, which the model's template rewrites",
                           hr_quote(refused.data, refused.size).text);
    }
    return HR_OK;
}

static hr_status add_content(const hr_chat_turn *turn, const hr_messages *chat,
                             const hr_message *message, hr_buf *text, hr_error *err)
{
    if (message->has_parts && turn->parts == HR_PARTS_REFUSE)
        return hr_fail(err, HR_EDATA, "the template needs its content as a string, not as parts");
    if (message->part_count != 1 && turn->parts == HR_PARTS_ONE)
        return hr_fail(err, HR_EDATA, "it has %zu parts, and the template takes one",
                       message->part_count);
    size_t start = text->size;
    const hr_bytes *parts = hr_message_parts(chat, message);
    for (size_t i = 0; i < message->part_count; i++) {
        bool trims = message->has_parts && turn->parts == HR_PARTS_TRIM;
        if (!add(text, trims ? trimmed(parts[i], HR_TRIM_SPACE, HR_TRIM_SPACE) : parts[i]))
            return hr_no_memory(err);
    }
    hr_bytes content = {text->data + start, text->size - start};
    if (check_content(turn, content, err)) return HR_EDATA;
    content = trimmed(content, turn->trim_start, turn->trim_end);
    if (content.data != text->data + start) memmove(text->data + start, content.data, content.size);
    text->size = start + content.size;
    return HR_OK;
}

static hr_turn_kind kind_of(const hr_message *messages, size_t count, size_t number)
{
    switch (messages[number].role) {
    case HR_ROLE_SYSTEM: return number ? HR_TURN_LATER_SYSTEM : HR_TURN_SYSTEM;
    case HR_ROLE_USER:
        return number == 1 && messages->role == HR_ROLE_SYSTEM ? HR_TURN_USER_AFTER_SYSTEM
                                                               : HR_TURN_USER;
    default: return number + 1 == count ? HR_TURN_LAST_ASSISTANT : HR_TURN_ASSISTANT;
    }
}

static hr_status check_order(int order, const hr_message *messages, size_t count, hr_error *err)
{
    size_t first = messages->role == HR_ROLE_SYSTEM;
    if (order != HR_ORDER_ANY && (first == count || messages[first].role != HR_ROLE_USER))
        return hr_fail(err, HR_EDATA,
                       "the template needs a user's message first, or after the system's");
    for (size_t i = first; order == HR_ORDER_ALTERNATE && i < count; i++)
        if (messages[i].role != ((i - first) % 2 ? HR_ROLE_ASSISTANT : HR_ROLE_USER))
            return hr_fail(err, HR_EDATA,
                           "message %zu: the template needs user and assistant to alternate", i);
    return HR_OK;
}

static hr_status add_turn(const hr_chat_template *template, const hr_messages *chat, size_t number,
                          hr_rendering *rendering, hr_error *err)
{
    const hr_message *messages = HR_BUF_ITEMS(chat->items, hr_message);
    const hr_chat_turn *turn = &template->turns[kind_of(messages, hr_messages_count(chat), number)];
    if (!turn->exists)
        return hr_fail(err, HR_EDATA, "the template has no place for a system message%s",
                       number ? " after the first message" : "");
    hr_buf *text = &rendering->text;
    if (!add(text, turn->before)) return hr_no_memory(err);
    hr_turn_place place = {.content = text->size};
    hr_status status = add_content(turn, chat, &messages[number], text, err);
    if (status) return status;
    place.end_of_turn = text->size;
    place.after = text->size + turn->end_of_turn.size;
    bool added = add(text, turn->end_of_turn) && add(text, turn->after) &&
                 hr_buf_append(&rendering->places, &place, sizeof place);
    return added ? HR_OK : hr_no_memory(err);
}

hr_status hr_chat_render(const hr_chat_template *template, const hr_messages *chat,
                         size_t most_bytes, hr_rendering *rendering, hr_error *err)
{
    const hr_message *messages = HR_BUF_ITEMS(chat->items, hr_message);
    size_t count = hr_messages_count(chat);
    if (check_order(template->order, messages, count, err)) return HR_EDATA;
    hr_buf *text = &rendering->text;
    text->size = rendering->places.size = 0;
    if (!add(text, template->start) ||
        (messages->role != HR_ROLE_SYSTEM && !add(text, template->without_system)))
        return hr_no_memory(err);
    for (size_t i = 0; i < count && text->size <= most_bytes; i++) {
        hr_status status = add_turn(template, chat, i, rendering, err);
        if (status == HR_EDATA) hr_error_prefix(err, "message %zu", i);
        if (status) return status;
    }
    if (!add(text, template->end)) return hr_no_memory(err);
    if (text->size <= most_bytes) return HR_OK;
    return hr_fail(err, HR_EDATA, "the rendered chat has more than %zu bytes (max_record_bytes)",
                   most_bytes);
}
