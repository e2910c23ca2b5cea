#include "core/options/options.h"

#include "core/base/number.h"
#include "core/base/suggest.h"
#include "core/options/strings.h"
#include "core/tensor/dtype.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* A table has no more options than a mask has bits. */
typedef uint64_t option_mask;

int hr_choice_index(const char *choices, const char *text)
{
    return hr_find_choice(choices, hr_text_bytes(text));
}

void hr_error_suggest_choice(hr_error *err, const char *choices, const char *text)
{
    char names[512];
    snprintf(names, sizeof names, "%s", choices);
    hr_suggestion nearest = {.given = text};
    for (char *rest = names; rest;) hr_suggest(&nearest, strsep(&rest, "|"));
    if (hr_suggestion_is_near(&nearest)) hr_error_suggest(err, &nearest);
}

const char *hr_option_type_name(const hr_option *option)
{
    static const char *const names[] = {
        [HR_OPT_BOOL] = "bool",
        [HR_OPT_INT] = "int",
        [HR_OPT_FLOAT] = "float",
        [HR_OPT_STRING] = "string",
        [HR_OPT_DTYPE] = "dtype",
        [HR_OPT_INTS] = "list of int",
        [HR_OPT_FLOATS] = "list of float",
        [HR_OPT_STRINGS] = "list of string",
        [HR_OPT_ANY] = "value",
        [HR_OPT_REST] = "key=value, ...",
    };
    return option->type == HR_OPT_CHOICE ? option->choices : names[option->type];
}

static hr_status must_be(const hr_option *option, const hr_literal *literal, const char *what,
                         hr_error *err)
{
    return hr_fail(err, HR_EINVAL, "column %d: %s must be %s, not %s", literal->column,
                   option->name, what,
                   literal->text ? hr_quote(literal->text, strlen(literal->text)).text : "a list");
}

static hr_status must_be_one_of(const hr_option *option, const hr_literal *literal,
                                const char *what, const char *choices, hr_error *err)
{
    hr_status rc = must_be(option, literal, what, err);
    hr_error_suggest_choice(err, choices, literal->text);
    return rc;
}

static hr_status must_be_dtype(const hr_option *option, const hr_literal *literal, hr_error *err)
{
    hr_suggestion nearest = {.given = literal->text};
    for (hr_dtype dtype = HR_BOOL; dtype <= HR_FLOAT64; dtype++)
        hr_suggest(&nearest, hr_dtype_name(dtype));
    hr_status rc =
        must_be(option, literal,
                "bool, int8 to int64, uint8 to uint64, float16, bfloat16, float32 or float64", err);
    if (hr_suggestion_is_near(&nearest)) hr_error_suggest(err, &nearest);
    return rc;
}

static hr_status check_range(const hr_option *option, const hr_literal *literal, double value,
                             hr_error *err)
{
    if ((!option->min && !option->max) || (value >= option->min && value <= option->max))
        return HR_OK;
    char range[80];
    if (option->max >= 0x1p62)
        snprintf(range, sizeof range, "at least %.15g", option->min);
    else
        snprintf(range, sizeof range, "from %.15g to %.15g", option->min, option->max);
    return must_be(option, literal, range, err);
}

static bool parse_fraction(const char *text, double *value)
{
    size_t length = strcspn(text, "/");
    double divisor = 1;
    if (!hr_parse_double(text, length, value)) return false;
    if (!text[length]) return true;
    if (!hr_parse_double(text + length + 1, strlen(text + length + 1), &divisor)) return false;
    return isfinite(*value /= divisor);
}

static hr_status convert_scalar(const hr_option *option, hr_option_type type,
                                const hr_literal *literal, void *target, hr_error *err)
{
    const char *text = literal->text;
    if (!text) return must_be(option, literal, "a single value", err);
    int index;
    switch (type) {
    case HR_OPT_BOOL:
        index = hr_choice_index("false|true|False|True|0|1", text);
        *(bool *)target = index % 2 == 1;
        return index < 0 ? must_be_one_of(option, literal, "true or false", "true|false", err)
                         : HR_OK;
    case HR_OPT_INT:
        if (!hr_parse_int64(text, strlen(text), target))
            return must_be(option, literal, "a whole number", err);
        return check_range(option, literal, (double)*(int64_t *)target, err);
    case HR_OPT_FLOAT:
        if (!parse_fraction(text, target)) return must_be(option, literal, "a number", err);
        return check_range(option, literal, *(double *)target, err);
    case HR_OPT_CHOICE:
        index = hr_choice_index(option->choices, text);
        *(int *)target = index;
        return index < 0 ? must_be_one_of(option, literal, option->choices, option->choices, err)
                         : HR_OK;
    case HR_OPT_DTYPE:
        *(hr_dtype *)target = hr_dtype_from_name(text);
        return *(hr_dtype *)target ? HR_OK : must_be_dtype(option, literal, err);
    default: *(const char **)target = text; return HR_OK;
    }
}

static hr_status convert_list(const hr_option *option, const hr_literal *literal, hr_arena *arena,
                              void *target, hr_error *err)
{
    const hr_literal *literals = literal->text ? literal : literal->items;
    size_t count = literal->text ? 1 : literal->count;
    hr_option_type type = option->type == HR_OPT_INTS     ? HR_OPT_INT
                          : option->type == HR_OPT_FLOATS ? HR_OPT_FLOAT
                                                          : HR_OPT_STRING;
    size_t size = type == HR_OPT_STRING ? sizeof(char *) : 8;
    void *items = hr_arena_calloc(arena, count, size);
    if (!items) return hr_no_memory(err);
    if (type == HR_OPT_INT) *(hr_ints *)target = (hr_ints){items, count};
    if (type == HR_OPT_FLOAT) *(hr_floats *)target = (hr_floats){items, count};
    if (type == HR_OPT_STRING) *(hr_strings *)target = (hr_strings){items, count};
    hr_status rc = HR_OK;
    for (size_t i = 0; i < count && !rc; i++)
        rc = convert_scalar(option, type, &literals[i], (char *)items + i * size, err);
    return rc;
}

hr_status hr_option_convert(const hr_option *option, const hr_literal *literal, hr_arena *arena,
                            void *target, hr_error *err)
{
    if (option->type == HR_OPT_ANY) {
        hr_literal *copy = hr_arena_alloc(arena, sizeof *copy);
        if (!copy) return hr_no_memory(err);
        *copy = *literal;
        *(const hr_literal **)target = copy;
        return HR_OK;
    }
    if (option->type >= HR_OPT_INTS) return convert_list(option, literal, arena, target, err);
    return convert_scalar(option, option->type, literal, target, err);
}

typedef struct filling {
    const hr_option *table;
    const hr_call *call;
    hr_arena *arena;
    char *values;
    option_mask given;
} filling;

static hr_status give(filling *fill, const hr_option *option, const hr_literal *literal,
                      hr_error *err)
{
    option_mask bit = (option_mask)1 << (option - fill->table);
    if (fill->given & bit)
        return hr_fail(err, HR_EINVAL, "column %d: %s is given twice", literal->column,
                       option->name);
    fill->given |= bit;
    return hr_option_convert(option, literal, fill->arena, fill->values + option->offset, err);
}

/* All positional values from number `first` on, as one list. */
static hr_status give_remaining(filling *fill, const hr_option *option, size_t first, hr_error *err)
{
    hr_arguments arguments = fill->call->arguments;
    hr_literal *items = hr_arena_calloc(fill->arena, arguments.count, sizeof *items);
    if (!items) return hr_no_memory(err);
    hr_literal list = {.items = items, .column = arguments.items[first].column};
    for (size_t i = first; i < arguments.count; i++)
        if (!arguments.items[i].key) items[list.count++] = arguments.items[i].value;
    return give(fill, option, list.count == 1 && !items[0].text ? items : &list, err);
}

static hr_status apply_positional(filling *fill, hr_error *err)
{
    const hr_option *option = fill->table;
    for (size_t i = 0, taken = 0; i < fill->call->arguments.count; i++) {
        const hr_argument *argument = &fill->call->arguments.items[i];
        if (argument->key) continue;
        while (option->name && !(option->flags & (HR_POSITIONAL | HR_VARIADIC))) option++;
        if (!option->name)
            return hr_fail(err, HR_EINVAL, "column %d: %s takes %s%zu value%s without a name",
                           argument->column, fill->call->name, taken ? "only " : "", taken,
                           taken == 1 ? "" : "s");
        if (option->flags & HR_VARIADIC) return give_remaining(fill, option, i, err);
        hr_status rc = give(fill, option++, &argument->value, err);
        if (rc) return rc;
        taken++;
    }
    return HR_OK;
}

static hr_status add_to_rest(filling *fill, const hr_option *rest, const hr_argument *argument,
                             hr_error *err)
{
    hr_arguments *others = (hr_arguments *)(void *)(fill->values + rest->offset);
    if (!others->items)
        others->items = hr_arena_calloc(fill->arena, fill->call->arguments.count, sizeof *argument);
    if (!others->items) return hr_no_memory(err);
    for (size_t i = 0; i < others->count; i++)
        if (strcmp(others->items[i].key, argument->key) == 0)
            return hr_fail(err, HR_EINVAL, "column %d: %s is given twice", argument->column,
                           argument->key);
    ((hr_argument *)others->items)[others->count++] = *argument;
    return HR_OK;
}

static hr_status apply_named(filling *fill, const hr_argument *argument, hr_error *err)
{
    const hr_option *rest = NULL;
    hr_suggestion nearest = {.given = argument->key};
    for (const hr_option *option = fill->table; option->name; option++) {
        if (option->type == HR_OPT_REST)
            rest = option;
        else if (strcmp(option->name, argument->key) == 0)
            return give(fill, option, &argument->value, err);
        else
            hr_suggest_known_as(&nearest, option->name, option->other_names);
    }
    if (rest) return add_to_rest(fill, rest, argument, err);
    hr_error_set(err, HR_EINVAL, "column %d: %s has no option '%s'", argument->column,
                 fill->call->name, argument->key);
    hr_error_suggest_or_list(err, &nearest, "options");
    return HR_EINVAL;
}

/* A table that takes any other name has also taken a misspelt one. */
static hr_status missing(const filling *fill, const hr_option *option, hr_error *err)
{
    hr_error_set(err, HR_EINVAL, "column %d: %s needs %s (%s)", fill->call->column,
                 fill->call->name, option->name, hr_option_type_name(option));
    for (size_t i = 0; i < fill->call->arguments.count; i++) {
        const char *key = fill->call->arguments.items[i].key;
        if (key) hr_error_suggest_choice(err, option->name, key);
    }
    return HR_EINVAL;
}

static hr_status apply_default(filling *fill, const hr_option *option, hr_error *err)
{
    if (option->flags & HR_REQUIRED) return missing(fill, option, err);
    if (!option->def) return HR_OK;
    hr_option unchecked = *option;
    unchecked.min = unchecked.max = 0;
    hr_literal literal;
    hr_status rc = hr_literal_parse(option->def, fill->arena, &literal, err);
    literal.column = fill->call->column;
    return rc ? rc
              : hr_option_convert(&unchecked, &literal, fill->arena, fill->values + option->offset,
                                  err);
}

hr_status hr_options_apply(const hr_option *table, const hr_call *call, hr_arena *arena,
                           void *values, hr_error *err)
{
    static const hr_option none[] = {{0}};
    filling fill = {table ? table : none, call, arena, values, 0};
    hr_status rc = apply_positional(&fill, err);
    for (size_t i = 0; i < call->arguments.count && !rc; i++)
        if (call->arguments.items[i].key) rc = apply_named(&fill, &call->arguments.items[i], err);
    for (size_t i = 0; fill.table[i].name && !rc; i++)
        if (!(fill.given >> i & 1)) rc = apply_default(&fill, &fill.table[i], err);
    return rc;
}

bool hr_options_have_flag(const hr_option *table, unsigned flag)
{
    for (const hr_option *option = table; option && option->name; option++)
        if (option->flags & flag) return true;
    return false;
}
