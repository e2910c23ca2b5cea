#include "parsers/chat/template.h"

#include "core/options/options.h"
#include "io/text/utf8.h"
#include "parsers/tokenizer/parts/config.h"

#include <inttypes.h>

/* Frozen: the keys of version 1 and what they mean. */
#define FORMAT "headrace-chat-template"
#define VERSION 1
#define KEYS "format|version|start|without_system|end|order|turns"
#define TURNS "system|later_system|user|user_after_system|assistant|last_assistant"
#define TURN_KEYS "before|end_of_turn|after|trim_start|trim_end|parts|refuse|refuse_empty"
#define TRIMS "none|space|newlines"

typedef const hr_json_token *token;

/* A mistyped key would otherwise change the ids in silence. */
static hr_status check_keys(token object, const char *known, hr_arena *arena, hr_error *err)
{
    if (object->kind != HR_JSON_OBJECT) return hr_fail(err, HR_EINVAL, "it is not an object");
    HR_CONFIG_EACH (key, object) {
        const char *name = hr_arena_strndup(arena, (const char *)key->text.data, key->text.size);
        if (!name) return hr_no_memory(err);
        if (strlen(name) == key->text.size && hr_choice_index(known, name) >= 0) continue;
        hr_error_set(err, HR_EINVAL, "the key %s is unknown",
                     hr_quote(key->text.data, key->text.size).text);
        hr_error_suggest_choice(err, known, name);
        return HR_EINVAL;
    }
    return HR_OK;
}

static hr_status load_refused(hr_chat_turn *turn, token list, hr_arena *arena, hr_error *err)
{
    if (list->kind != HR_JSON_ARRAY || list->extent - 1 > HR_TEMPLATE_MAX_REFUSED)
        return hr_fail(err, HR_EINVAL, "refuse must be a list of at most %d strings",
                       HR_TEMPLATE_MAX_REFUSED);
    hr_bytes *texts = hr_arena_calloc(arena, list->extent, sizeof *texts);
    if (!texts) return hr_no_memory(err);
    turn->refused = texts;
    HR_CONFIG_EACH (item, list) {
        if (item->kind != HR_JSON_STRING || !item->text.size)
            return hr_fail(err, HR_EINVAL, "refuse must hold strings that are not empty");
        uint8_t *copy = hr_arena_alloc(arena, item->text.size);
        if (!copy) return hr_no_memory(err);
        memcpy(copy, item->text.data, item->text.size);
        texts[turn->refused_count++] = (hr_bytes){copy, item->text.size};
    }
    return HR_OK;
}

static hr_status load_turn(hr_chat_turn *turn, token object, hr_arena *arena, hr_error *err)
{
    *turn = (hr_chat_turn){.exists = true};
    hr_status status = check_keys(object, TURN_KEYS, arena, err);
    if (!status) status = hr_config_text(object, "before", arena, &turn->before, err);
    if (!status) status = hr_config_text(object, "end_of_turn", arena, &turn->end_of_turn, err);
    if (!status) status = hr_config_text(object, "after", arena, &turn->after, err);
    if (!status) status = hr_config_choice(object, "trim_start", TRIMS, &turn->trim_start, err);
    if (!status) status = hr_config_choice(object, "trim_end", TRIMS, &turn->trim_end, err);
    if (!status)
        status = hr_config_choice(object, "parts", "join|trim|one|refuse", &turn->parts, err);
    if (!status) status = hr_config_bool(object, "refuse_empty", &turn->refuse_empty, err);
    token refused = hr_config_member(object, "refuse");
    return status || !refused ? status : load_refused(turn, refused, arena, err);
}

static hr_status load_turns(hr_chat_turn *turns, token object, hr_arena *arena, hr_error *err)
{
    static const char *const names[HR_TURN_KINDS] = {
        "system", "later_system", "user", "user_after_system", "assistant", "last_assistant"};
    hr_status status = check_keys(object, TURNS, arena, err);
    for (int kind = 0; !status && kind < HR_TURN_KINDS; kind++) {
        token turn = hr_config_member(object, names[kind]);
        if (turn)
            status = load_turn(&turns[kind], turn, arena, err);
        else if (kind == HR_TURN_USER_AFTER_SYSTEM || kind == HR_TURN_LAST_ASSISTANT)
            turns[kind] = turns[kind - 1];
        else if (kind == HR_TURN_USER || kind == HR_TURN_ASSISTANT)
            status = hr_fail(err, HR_EINVAL, "it is missing");
        if (status == HR_EINVAL) hr_error_prefix(err, "turns.%s", names[kind]);
    }
    return status;
}

static hr_status load_object(hr_chat_template *template, token root, hr_arena *arena, hr_error *err)
{
    if (!hr_config_is(root, "format", FORMAT))
        return hr_fail(err, HR_EINVAL, "it does not have \"format\": \"" FORMAT "\"");
    int64_t version = 0;
    hr_status status = hr_config_int(root, "version", 1, INT32_MAX, &version, err);
    if (status) return status;
    if (!version) return hr_fail(err, HR_EINVAL, "it has no version");
    if (version != VERSION)
        return hr_fail(err, HR_EINVAL, "its version is %" PRId64 ", which needs a newer headrace",
                       version);
    token turns;
    status = check_keys(root, KEYS, arena, err);
    if (!status) status = hr_config_text(root, "start", arena, &template->start, err);
    if (!status)
        status = hr_config_text(root, "without_system", arena, &template->without_system, err);
    if (!status) status = hr_config_text(root, "end", arena, &template->end, err);
    if (!status)
        status = hr_config_choice(root, "order", "any|user_first|alternate", &template->order, err);
    if (!status) status = hr_config_require(root, "turns", HR_JSON_OBJECT, &turns, err);
    return status ? status : load_turns(template->turns, turns, arena, err);
}

hr_status hr_chat_template_load(hr_chat_template *template, hr_bytes json, hr_arena *arena,
                                hr_error *err)
{
    *template = (hr_chat_template){0};
    if (json.size > HR_TEMPLATE_MAX_BYTES)
        return hr_fail(err, HR_EINVAL, "it has more than %d bytes", HR_TEMPLATE_MAX_BYTES);
    if (hr_utf8_valid_size(json) < json.size) return hr_fail(err, HR_EINVAL, "it is not UTF-8");
    hr_json_tape tape = {0};
    token root;
    hr_status status = hr_json_read(&tape, json, &root, err);
    if (!status) status = load_object(template, root, arena, err);
    hr_json_tape_free(&tape);
    /* Bad data could be skipped, and this cannot. */
    if (status == HR_EDATA && err) err->status = HR_EINVAL;
    return status == HR_EDATA ? HR_EINVAL : status;
}
