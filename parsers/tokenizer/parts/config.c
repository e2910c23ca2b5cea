#include "parsers/tokenizer/parts/config.h"

#include "core/base/number.h"

#include <inttypes.h>

const hr_json_token *hr_config_member(const hr_json_token *object, const char *key)
{
    if (!object || object->kind != HR_JSON_OBJECT) return NULL;
    const hr_json_token *last = NULL;
    HR_CONFIG_EACH (item, object) {
        if (hr_bytes_equal(item->text, hr_text_bytes(key))) last = item + 1;
    }
    return last && last->kind != HR_JSON_NULL ? last : NULL;
}

bool hr_config_is(const hr_json_token *object, const char *key, const char *text)
{
    const hr_json_token *member = hr_config_member(object, key);
    return member && member->kind == HR_JSON_STRING &&
           hr_bytes_equal(member->text, hr_text_bytes(text));
}

size_t hr_config_count(const hr_json_token *parent)
{
    size_t count = 0;
    HR_CONFIG_EACH (item, parent) count++;
    return count;
}

static hr_status check_kind(const hr_json_token *member, const char *key, hr_json_kind kind,
                            hr_error *err)
{
    static const char *const names[] = {
        [HR_JSON_BOOL] = "true or false", [HR_JSON_INTEGER] = "an integer",
        [HR_JSON_FLOAT] = "a number",     [HR_JSON_STRING] = "a string",
        [HR_JSON_ARRAY] = "an array",     [HR_JSON_OBJECT] = "an object"};
    if (member->kind == kind) return HR_OK;
    return hr_fail(err, HR_EINVAL, "%s must be %s, not %s", key, names[kind],
                   hr_quote(member->text.data, member->text.size).text);
}

hr_status hr_config_require(const hr_json_token *object, const char *key, hr_json_kind kind,
                            const hr_json_token **member, hr_error *err)
{
    *member = hr_config_member(object, key);
    if (!*member) return hr_fail(err, HR_EINVAL, "%s is missing", key);
    return check_kind(*member, key, kind, err);
}

hr_status hr_config_bool(const hr_json_token *object, const char *key, bool *value, hr_error *err)
{
    const hr_json_token *member = hr_config_member(object, key);
    if (!member) return HR_OK;
    hr_status status = check_kind(member, key, HR_JSON_BOOL, err);
    if (!status) *value = member->text.data[0] == 't';
    return status;
}

hr_status hr_config_int(const hr_json_token *object, const char *key, int64_t min, int64_t max,
                        int64_t *value, hr_error *err)
{
    const hr_json_token *member = hr_config_member(object, key);
    if (!member) return HR_OK;
    hr_status status = check_kind(member, key, HR_JSON_INTEGER, err);
    if (status) return status;
    int64_t number;
    if (!hr_parse_int64((const char *)member->text.data, member->text.size, &number) ||
        number < min || number > max)
        return hr_fail(err, HR_EINVAL, "%s must be from %" PRId64 " to %" PRId64 ", not %s", key,
                       min, max, hr_quote(member->text.data, member->text.size).text);
    *value = number;
    return HR_OK;
}

hr_status hr_config_text(const hr_json_token *object, const char *key, hr_arena *arena,
                         hr_bytes *value, hr_error *err)
{
    const hr_json_token *member = hr_config_member(object, key);
    if (!member) return HR_OK;
    hr_status status = check_kind(member, key, HR_JSON_STRING, err);
    if (status) return status;
    hr_bytes text = member->text;
    if (arena) {
        /* The text may hold a NUL. */
        uint8_t *copy = hr_arena_calloc(arena, text.size + 1, 1);
        if (!copy) return hr_no_memory(err);
        text.data = memcpy(copy, text.data, text.size);
    }
    *value = text;
    return HR_OK;
}

hr_status hr_config_choice(const hr_json_token *object, const char *key, const char *choices,
                           int *value, hr_error *err)
{
    hr_bytes text = {0};
    hr_status status = hr_config_text(object, key, NULL, &text, err);
    if (status || !text.data) return status;
    char name[64] = "";
    if (text.size < sizeof name && !memchr(text.data, 0, text.size))
        memcpy(name, text.data, text.size);
    int index = hr_choice_index(choices, name);
    if (index < 0)
        return hr_fail(err, HR_EINVAL, "%s must be one of %s, not %s", key, choices,
                       hr_quote(text.data, text.size).text);
    *value = index;
    return HR_OK;
}

hr_status hr_config_refuse_type(const hr_json_token *component, hr_error *err)
{
    const hr_json_token *type;
    hr_status status = hr_config_require(component, "type", HR_JSON_STRING, &type, err);
    if (status) return status;
    return hr_fail(err, HR_EINVAL, "the type %s is not supported",
                   hr_quote(type->text.data, type->text.size).text);
}
