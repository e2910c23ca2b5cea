#include "parsers/structured/json_table.h"

#include "core/base/number.h"

typedef const hr_json_token *token;

static token after(token value)
{
    return value + value->extent;
}

static token next_key(token key)
{
    return after(key + 1);
}

static bool has_list(token object, const char *name)
{
    for (token key = object + 1; key < after(object); key = next_key(key))
        if (hr_bytes_equal(key->text, hr_text_bytes(name))) return key[1].kind == HR_JSON_ARRAY;
    return false;
}

/* orient="split" and orient="table". */
static bool describes_its_data(token object)
{
    if (!has_list(object, "data")) return false;
    token first = object + 1;
    return hr_bytes_equal(first->text, hr_text_bytes("schema"))
               ? first[1].kind == HR_JSON_OBJECT && has_list(first + 1, "fields")
               : has_list(object, "columns") || has_list(object, "index");
}

/* As row numbers and dates are. */
static bool has_numbers_as_keys(token object)
{
    int64_t ignored;
    for (token key = object + 1; key < after(object); key = next_key(key))
        if (!hr_parse_int64((const char *)key->text.data, key->text.size, &ignored)) return false;
    return true;
}

static bool have_same_keys(token a, token b)
{
    token key = a + 1, other = b + 1;
    for (; key < after(a) && other < after(b); key = next_key(key), other = next_key(other))
        if (!hr_bytes_equal(key->text, other->text)) return false;
    return key == after(a) && other == after(b);
}

/* orient="columns" and orient="index" give objects that all have the same keys. */
static bool is_grid(token object)
{
    for (token key = object + 1; key < after(object); key = next_key(key))
        if (key[1].kind != HR_JSON_OBJECT || !have_same_keys(object + 2, key + 1)) return false;
    return object[2].extent > 1;
}

hr_json_table hr_json_judge_table(token object)
{
    if (object->extent == 1) return HR_JSON_NO_TABLE;
    if (describes_its_data(object)) return HR_JSON_TABLE_IF_ALONE;
    bool has_several = next_key(object + 1) < after(object);
    if (!is_grid(object)) /* a Series has one value under each row number */
        return has_several && has_numbers_as_keys(object) ? HR_JSON_TABLE_IF_ALONE
                                                          : HR_JSON_NO_TABLE;
    if (has_numbers_as_keys(object) || has_numbers_as_keys(object + 2)) return HR_JSON_TABLE;
    return has_several ? HR_JSON_TABLE_IF_ALONE : HR_JSON_NO_TABLE;
}
