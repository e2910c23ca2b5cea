#include "parsers/chat/json_row.h"

#include "core/base/number.h"
#include "parsers/tokenizer/parts/config.h"

#include <math.h>

typedef const hr_json_token *token;

static bool is_kind(token value, hr_json_kind kind)
{
    return value && value->kind == kind;
}

static bool is_nothing(token value)
{
    if (value->kind == HR_JSON_STRING) return hr_says_nothing(value->text);
    if (value->kind == HR_JSON_BOOL) return *value->text.data == 'f';
    return value->kind == HR_JSON_NULL || (value->kind >= HR_JSON_ARRAY && value->extent == 1);
}

static hr_status read_part(token part, hr_messages *chat, hr_error *err)
{
    token type = hr_config_member(part, "type");
    token text = part->kind == HR_JSON_STRING ? part : hr_config_member(part, "text");
    if (is_kind(type, HR_JSON_STRING) && hr_part_check_type(type->text, err)) return HR_EDATA;
    if (!is_kind(text, HR_JSON_STRING))
        return hr_fail(err, HR_EDATA, "a part of its content has no text");
    return hr_messages_add_part(chat, text->text, err);
}

static hr_status read_content(token content, hr_messages *chat, hr_error *err)
{
    if (!content) return hr_fail(err, HR_EDATA, "it has no content");
    if (content->kind == HR_JSON_STRING) return hr_messages_add_part(chat, content->text, err);
    if (content->kind != HR_JSON_ARRAY)
        return hr_fail(err, HR_EDATA, "its content is neither a string nor a list of parts");
    HR_CONFIG_EACH (part, content) {
        hr_status status = read_part(part, chat, err);
        if (status) return status;
    }
    return HR_OK;
}

static double weight_of(token value)
{
    if (!value) return NAN;
    double weight;
    bool is_number = (value->kind == HR_JSON_INTEGER || value->kind == HR_JSON_FLOAT) &&
                     hr_parse_double((const char *)value->text.data, value->text.size, &weight);
    return is_number ? weight : INFINITY;
}

/* 1 or 0 for true or false, which may be written as those numbers. */
static double flag_of(token value)
{
    return is_kind(value, HR_JSON_BOOL) ? *value->text.data == 't' : weight_of(value);
}

static hr_status read_message(token object, hr_messages *chat, hr_error *err)
{
    if (object->kind != HR_JSON_OBJECT) return hr_fail(err, HR_EDATA, "it is not an object");
    token values[HR_KEY_UNRENDERED + 1] = {0};
    HR_CONFIG_EACH (name, object) {
        hr_message_key key = hr_message_key_of(name->text);
        if (key == HR_KEY_UNRENDERED && !is_nothing(name + 1))
            return hr_fail_unrendered(name->text, err);
        /* ShareGPT's names count only where the usual ones are missing. */
        bool yields = values[key] && (hr_bytes_equal(name->text, hr_text_bytes("from")) ||
                                      hr_bytes_equal(name->text, hr_text_bytes("value")));
        if (name[1].kind != HR_JSON_NULL && !yields) values[key] = name + 1;
    }
    token role = values[HR_KEY_ROLE], content = values[HR_KEY_CONTENT];
    hr_message message = {.has_parts = is_kind(content, HR_JSON_ARRAY)};
    if (!role || role->kind != HR_JSON_STRING) return hr_fail(err, HR_EDATA, "it has no role");
    hr_status status = hr_chat_role_parse(role->text, &message.role, err);
    hr_loss_marks marks = {weight_of(values[HR_KEY_WEIGHT]), flag_of(values[HR_KEY_MASKED]),
                           flag_of(values[HR_KEY_LEARNT])};
    if (!status) status = hr_message_weigh(&message, marks, err);
    if (!status) status = read_content(content, chat, err);
    return status ? status : hr_messages_add(chat, message, err);
}

static hr_status read_list(token list, const char *name, hr_messages *chat, hr_error *err)
{
    if (list->kind != HR_JSON_ARRAY)
        return hr_fail(err, HR_EDATA, "'%s' is not a list of messages", name);
    size_t number = 0;
    HR_CONFIG_EACH (item, list) {
        hr_status status = read_message(item, chat, err);
        if (status == HR_EDATA) hr_error_prefix(err, "%s[%zu]", name, number);
        if (status) return status;
        number++;
    }
    return HR_OK;
}

/* A prompt or a completion is one text of that role, or messages. */
static hr_status read_half(token half, const char *name, hr_chat_role role, hr_messages *chat,
                           hr_error *err)
{
    return half->kind == HR_JSON_STRING ? hr_messages_add_text(chat, role, half->text, err)
                                        : read_list(half, name, chat, err);
}

static hr_status fail_without_chat(token row, const char *key, hr_error *err)
{
    hr_error_set(err, HR_EDATA, "the row has no %s", key ? key : HR_CHAT_WANTED);
    HR_CONFIG_EACH (name, row) {
        bool is_list = name[1].kind == HR_JSON_ARRAY && name[1].extent > 1;
        if (!is_list || name[2].kind != HR_JSON_OBJECT) continue;
        hr_error_append(err, "; in=%s names another list",
                        hr_quote(name->text.data, name->text.size).text);
        break;
    }
    return HR_EDATA;
}

static hr_status read_row(token row, const char *key, hr_messages *chat, hr_error *err)
{
    static const char *const usual[] = HR_CHAT_LIST_NAMES;
    const char *const *names = key ? &key : usual;
    bool is_prompt = key && strcmp(key, "prompt") == 0;
    token prompt = is_prompt ? NULL : hr_config_member(row, "prompt");
    for (size_t i = 0; i < (key ? !prompt : HR_COUNT(usual)); i++) {
        token list = hr_config_member(row, names[i]);
        if (list) return read_list(list, names[i], chat, err);
    }
    const char *name = key ? key : "completion";
    token answer = hr_config_member(row, name);
    if (!prompt || !answer) return fail_without_chat(row, key, err);
    hr_status status = read_half(prompt, "prompt", HR_ROLE_USER, chat, err);
    hr_messages_end_prompt(chat);
    size_t prompt_count = hr_messages_count(chat);
    if (!status) status = read_half(answer, name, HR_ROLE_ASSISTANT, chat, err);
    if (!status)
        hr_messages_drop_repeated_prompt(chat, prompt_count, prompt->kind == HR_JSON_STRING);
    return status;
}

hr_status hr_json_row_read(hr_json_tape *tape, hr_bytes text, const char *key, hr_messages *chat,
                           hr_bytes *system, hr_error *err)
{
    token row;
    hr_status status = hr_json_read(tape, text, &row, err);
    if (status) return status;
    if (row->kind == HR_JSON_ARRAY) return read_list(row, "messages", chat, err);
    if (row->kind != HR_JSON_OBJECT)
        return hr_fail(err, HR_EDATA, "%s is not an object", hr_quote(text.data, text.size).text);
    HR_CONFIG_EACH (name, row)
        if (hr_names_tools(name->text) && !is_nothing(name + 1))
            return hr_fail_unrendered(name->text, err);
    token own = hr_config_member(row, "system");
    if (own && own->kind != HR_JSON_STRING)
        return hr_fail(err, HR_EDATA, "the row's `system` is not a string");
    if (own) *system = own->text;
    token label = hr_config_member(row, "label");
    chat->is_undesired = is_kind(label, HR_JSON_BOOL) && is_nothing(label);
    return read_row(row, key, chat, err);
}
