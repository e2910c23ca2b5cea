#include "core/options/options.h"
#include "tests/support/fixtures.h"

typedef struct values {
    int64_t size;
    double scale;
    bool flip;
    int mode;
    hr_strings names;
    hr_floats mean;
} values;

#define AT(field) .name = #field, .offset = offsetof(values, field)
static const hr_option table[] = {
    {AT(size), .type = HR_OPT_INT, .min = 1, .max = 99, .flags = HR_POSITIONAL | HR_REQUIRED},
    {AT(names), .type = HR_OPT_STRINGS, .flags = HR_VARIADIC},
    {AT(scale), .type = HR_OPT_FLOAT, .def = "1/4"},
    {AT(flip), .type = HR_OPT_BOOL},
    {AT(mode), .type = HR_OPT_CHOICE, .choices = "near|far", .def = "far"},
    {AT(mean), .type = HR_OPT_FLOATS},
    {0},
};

static hr_arena arena;

static hr_status apply(const char *text, values *out, hr_error *err)
{
    hr_call call;
    *out = (values){0};
    hr_status rc = hr_call_parse(text, &arena, &call, err);
    return rc ? rc : hr_options_apply(table, &call, &arena, out, err);
}

Test(options, take_positions_names_lists_and_defaults)
{
    hr_error err;
    values got;
    assert_ok(apply(" f( 7, a, \"b|\\\"c\", flip=true, mean=[0.5, -2e1] ) ", &got, &err), err);
    cr_assert(got.size == 7 && got.flip && got.scale == 0.25 && got.mode == 1);
    cr_assert_eq(got.names.count, 2);
    cr_assert_str_eq(got.names.items[1], "b|\"c");
    cr_assert(got.mean.count == 2 && got.mean.items[1] == -20);
    hr_arena_free(&arena);
}

Test(options, mistakes_name_their_column)
{
    static const char *const cases[][2] = {
        {"f", "column 1: f needs size"},
        {"f(100)", "column 3: size must be from 1 to 99"},
        {"f(1.5)", "a whole number"},
        {"f(1, size=2)", "column 11: size is given twice"},
        {"f(1, scael=2)", "column 6: f has no option 'scael'; did you mean 'scale'?"},
        {"f(1, scale=1/0)", "a number"},
        {"f(1, mode=middle)", "near|far"},
        {"f(1, \"a)", "column 6: the string has no closing quote"},
        {"f(1 2)", "column 5: expected ',' or ')'"},
        {"f(1, mean=[[[[[[[[[1]]]]]]]]])", "nested more than 8"},
    };
    for (size_t i = 0; i < HR_COUNT(cases); i++) {
        hr_error err;
        values got;
        cr_assert_eq(apply(cases[i][0], &got, &err), HR_EINVAL, "%s", cases[i][0]);
        assert_contains(err.message, cases[i][1]);
    }
    hr_arena_free(&arena);
}

Test(errors, a_long_place_does_not_push_out_the_cause)
{
    char place[5000] = {0};
    memset(place, 'p', sizeof place - 1);
    hr_error err;
    hr_error_set(&err, HR_EDATA, "the cause");
    hr_error_prefix(&err, "%s/name.txt", place);
    assert_contains(err.message, "name.txt: the cause");
}

Test(errors, stay_on_one_line)
{
    hr_error err;
    hr_error_set(&err, HR_EDATA, "%s: bad", "a\nb\x1b[2J");
    cr_assert_null(strpbrk(err.message, "\n\x1b"));
    cr_assert_str_eq(hr_quote("a\"\n", 3).text, "\"a\\\"\\n\"");
}
