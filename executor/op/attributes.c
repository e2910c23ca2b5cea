/* Reading an op's attributes through its option table. Fluid's files are loose about types, and
 * full of attributes that do not concern us. */
#include "executor/op/op.h"

#include <stdio.h>

static bool read_integer(const hr_attr_desc *attr, int64_t *value)
{
    switch (attr->type) {
    case HR_ATTR_INT: *value = attr->i; return true;
    case HR_ATTR_LONG: *value = attr->l; return true;
    case HR_ATTR_BOOL: *value = attr->b; return true;
    case HR_ATTR_BLOCK: *value = attr->block_idx; return true;
    default: return false;
    }
}

static hr_status wrong_type(const hr_option *option, hr_error *err)
{
    return hr_fail(err, HR_EINVAL, "must be of type %s", hr_option_type_name(option));
}

static hr_status check_range(const hr_option *option, double value, hr_error *err)
{
    if ((option->min == 0 && option->max == 0) || (value >= option->min && value <= option->max))
        return HR_OK;
    return hr_fail(err, HR_EINVAL, "%.10g is not from %.10g to %.10g", value, option->min,
                   option->max);
}

static hr_status read_number(const hr_option *option, const hr_attr_desc *attr, void *target,
                             hr_error *err)
{
    int64_t integer = 0;
    bool is_float = attr->type == HR_ATTR_FLOAT || attr->type == HR_ATTR_FLOAT64;
    if (is_float ? option->type != HR_OPT_FLOAT : !read_integer(attr, &integer))
        return wrong_type(option, err);
    double number = !is_float                     ? (double)integer
                    : attr->type == HR_ATTR_FLOAT ? attr->f
                                                  : attr->float64;
    if (option->type == HR_OPT_BOOL) *(bool *)target = integer != 0;
    if (option->type == HR_OPT_INT) *(int64_t *)target = integer;
    if (option->type == HR_OPT_FLOAT) *(double *)target = number;
    /* -1 is Fluid's way to leave a type open. */
    if (option->type == HR_OPT_DTYPE && integer != -1) {
        *(hr_dtype *)target = hr_dtype_from_fluid(integer);
        if (!*(hr_dtype *)target)
            return hr_fail(err, HR_EINVAL, "type %lld is not supported", (long long)integer);
    }
    return check_range(option, number, err);
}

static hr_status read_ints(const hr_option *option, const hr_attr_desc *attr, hr_arena *arena,
                           hr_ints *target, hr_error *err)
{
    int64_t lone = 0;
    bool is_lone = read_integer(attr, &lone), narrow = attr->type == HR_ATTR_INTS;
    if (!is_lone && !narrow && attr->type != HR_ATTR_LONGS) return wrong_type(option, err);
    size_t count = is_lone ? 1 : narrow ? attr->n_ints : attr->n_longs;
    int64_t *items = hr_arena_calloc(arena, count, sizeof *items);
    if (!items) return hr_no_memory(err);
    *target = (hr_ints){items, count};
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < count; i++) {
        items[i] = is_lone ? lone : narrow ? attr->ints[i] : attr->longs[i];
        status = check_range(option, (double)items[i], err);
    }
    return status;
}

static hr_status read_strings(const hr_option *option, const hr_attr_desc *attr, hr_arena *arena,
                              hr_strings *target, hr_error *err)
{
    if (attr->type != HR_ATTR_STRINGS) return wrong_type(option, err);
    const char **items = hr_arena_calloc(arena, attr->n_strings + 1, sizeof *items);
    if (!items) return hr_no_memory(err);
    for (size_t i = 0; i < attr->n_strings; i++) {
        items[i] = hr_arena_strdup(arena, attr->strings[i]);
        if (!items[i]) return hr_no_memory(err);
    }
    *target = (hr_strings){items, attr->n_strings};
    return HR_OK;
}

static hr_status read_string(const hr_option *option, const hr_attr_desc *attr, hr_arena *arena,
                             void *target, hr_error *err)
{
    if (attr->type != HR_ATTR_STRING) return wrong_type(option, err);
    const char *text = attr->s ? attr->s : "";
    if (option->type == HR_OPT_STRING) {
        char *copy = hr_arena_strdup(arena, text);
        *(char **)target = copy;
        return copy ? HR_OK : hr_no_memory(err);
    }
    *(int *)target = hr_choice_index(option->choices, text);
    if (*(int *)target >= 0) return HR_OK;
    hr_error_set(err, HR_EINVAL, "'%s' is not one of %s", text, option->choices);
    hr_error_suggest_choice(err, option->choices, text);
    return HR_EINVAL;
}

static hr_status read_value(const hr_option *option, const hr_attr_desc *attr, hr_arena *arena,
                            void *target, hr_error *err)
{
    switch (option->type) {
    case HR_OPT_INTS: return read_ints(option, attr, arena, target, err);
    case HR_OPT_STRINGS: return read_strings(option, attr, arena, target, err);
    case HR_OPT_STRING:
    case HR_OPT_CHOICE: return read_string(option, attr, arena, target, err);
    default: return read_number(option, attr, target, err);
    }
}

static hr_status read_default(const hr_option *option, hr_arena *arena, void *target, hr_error *err)
{
    if (option->flags & HR_REQUIRED) return hr_fail(err, HR_EINVAL, "is missing");
    if (!option->def) return HR_OK;
    hr_literal literal;
    hr_status status = hr_literal_parse(option->def, arena, &literal, err);
    return status ? status : hr_option_convert(option, &literal, arena, target, err);
}

hr_status hr_read_attrs(const hr_option *table, const hr_op_desc *desc, hr_arena *arena,
                        void *state, hr_error *err)
{
    for (const hr_option *option = table; option && option->name; option++) {
        const hr_attr_desc *attr = hr_desc_attr(desc, option->name);
        void *target = (uint8_t *)state + option->offset;
        hr_status status = attr ? read_value(option, attr, arena, target, err)
                                : read_default(option, arena, target, err);
        if (status) {
            hr_error_prefix(err, "attribute %s", option->name);
            return status;
        }
    }
    return HR_OK;
}

/* The value as an hr_assumption spells it. It may lie in `room`. */
static const char *spell(const hr_attr_desc *attr, char *room, size_t size)
{
    int64_t integer = 0;
    switch (attr->type) {
    case HR_ATTR_STRING: return attr->s ? attr->s : "";
    case HR_ATTR_INTS: return attr->n_ints ? "[...]" : "";
    case HR_ATTR_LONGS: return attr->n_longs ? "[...]" : "";
    case HR_ATTR_STRINGS: return attr->n_strings ? "[...]" : "";
    case HR_ATTR_FLOAT: snprintf(room, size, "%.7g", attr->f); return room;
    case HR_ATTR_FLOAT64: snprintf(room, size, "%.7g", attr->float64); return room;
    default:
        if (!read_integer(attr, &integer)) return "?";
        snprintf(room, size, "%lld", (long long)integer);
        return room;
    }
}

static bool is_on(const hr_attr_desc *attr)
{
    char room[32];
    return attr && strcmp(spell(attr, room, sizeof room), "0");
}

hr_status hr_check_assumptions(const hr_op_def *def, const hr_op_desc *desc, hr_error *err)
{
    for (const hr_assumption *assumed = def->assumptions; assumed && assumed->name; assumed++) {
        const hr_attr_desc *attr = hr_desc_attr(desc, assumed->name);
        if (!assumed->values && !is_on(attr)) break;
        if (!assumed->values) continue;
        char room[32];
        const char *value = attr ? spell(attr, room, sizeof room) : NULL;
        if (value && hr_choice_index(assumed->values, value) < 0)
            return hr_fail(err, HR_EINVAL, "attribute %s: '%s' is not supported; it must be %s",
                           assumed->name, value, *assumed->values ? assumed->values : "empty");
    }
    return HR_OK;
}

static bool copy_strings(hr_strings *strings, hr_arena *arena)
{
    const char **items = hr_arena_calloc(arena, strings->count + 1, sizeof *items);
    for (size_t i = 0; items && i < strings->count; i++) {
        items[i] = hr_arena_strdup(arena, strings->items[i]);
        if (!items[i]) return false;
    }
    strings->items = items;
    return items != NULL;
}

static bool copy_ints(hr_ints *ints, hr_arena *arena)
{
    int64_t *items = hr_arena_calloc(arena, ints->count, sizeof *items);
    if (items && ints->count) memcpy(items, ints->items, ints->count * sizeof *items);
    ints->items = items;
    return items != NULL;
}

bool hr_own_attrs(const hr_option *table, void *state, hr_arena *arena)
{
    for (const hr_option *option = table; option && option->name; option++) {
        void *value = (uint8_t *)state + option->offset;
        char **text = value;
        if (option->type == HR_OPT_STRINGS && !copy_strings(value, arena)) return false;
        if (option->type == HR_OPT_INTS && !copy_ints(value, arena)) return false;
        if (option->type == HR_OPT_STRING && *text) {
            *text = hr_arena_strdup(arena, *text);
            if (!*text) return false;
        }
    }
    return true;
}
