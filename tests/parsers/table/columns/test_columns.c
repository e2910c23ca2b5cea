/* The names of columns, and the steps on columns and arrays when an allocation or a read fails. */
#include "core/base/error.h"
#include "tests/parsers/faults.h"
#include "tests/support/fixtures.h"

#include <stdio.h>
#include <unistd.h>

static void expect_names(hr_reader *reader, const char *field, const char *expected)
{
    hr_error err;
    size_t count;
    const char *const *names = hr_reader_column_names(reader, field, &count, &err);
    cr_assert(names, "%s", err.message);
    char joined[256] = "", *end = joined;
    for (size_t i = 0; i < count; i++) end += sprintf(end, "%s%s", i ? " " : "", names[i]);
    cr_expect_str_eq(joined, expected);
}

Test(columns, keep_their_names_through_stack_and_the_steps_that_keep_their_meaning)
{
    const char *table = scratch_text("a.csv", "a,b,c,d,e\n1,2,3,4,x\n");
    hr_reader *reader =
        must_open(.source = table, .parser_chain =
                                       "csv(d, b, label=a, ints=c, text=e) | class_id(x, in=e) | "
                                       "stack(c, x, e) | cast(float64)");
    expect_names(reader, "x", "c d b class_id(e)");
    expect_names(reader, "label", "a");
    hr_error err;
    size_t count;
    cr_assert_null(hr_reader_column_names(reader, "labl", &count, &err));
    assert_contains(err.message, "did you mean 'label'?");
    hr_reader_close(reader);
}

Test(columns, are_numbered_where_nothing_names_them)
{
    static const char *const cases[][2] = {
        {"csv(1:)", "column1 column2 column3 column4"},
        {"csv(1:3) | log1p", "x[0] x[1]"},
        {"csv(1:) | reshape(2, 2)", "x[0] x[1]"},
        {"csv(1:) | reshape(2, 2, out=y) | stack", "y[0] y[1] y[0] y[1]"},
        {"ints(separator=\",\", out=x)", "x"}};
    for (size_t i = 0; i < HR_COUNT(cases); i++) {
        hr_reader *reader =
            must_open(.source = scratch_text("a.csv", "5,3,9,7,1\n"), .parser_chain = cases[i][0]);
        expect_names(reader, "x", cases[i][1]);
        hr_reader_close(reader);
    }
}

Test(columns, every_allocation_and_read_may_fail)
{
    cr_assert_eq(chdir(scratch_path(".")), 0);
    scratch_text("stats",
                 "{\"format\": \"headrace-stats\", \"version\": 1, \"columns\": ["
                 "{\"name\": \"d1\", \"mean\": 1, \"std\": 2}, "
                 "{\"name\": \"d2\", \"mean\": 1, \"std\": 2, \"values\": [[2, 1]]}, "
                 "{\"name\": \"t\", \"type\": \"bytes\", \"values\": [[\"\\u00e9\", 1]]}]}");
    scratch_text("names", "a\nb\n");
    fail_each_call(scratch_text("a.csv", "d1,d2,t\n1,2,a\n,,\n3,4,b\n"),
                   "csv(ints=\"d?\", text=t) | class_id(file=stats, in=[d2, t], unknown=new) | "
                   "stack(\"*\") | standardize(stats) | fill_missing([1, 2, 3], indicator=gaps)");
    fail_each_call(scratch_text("a.jsonl", "{\"d1\": 1, \"d2\": 2.5, \"t\": \"a\"}\n{}\n"),
                   "json(\"d*\", t) | standardize([1, 2], 3) | fill_missing(0, text=b) | "
                   "class_id(file=names)");
    static const char array[] =
        "\x93NUMPY\1\0\x38\0{'descr': '>i2', 'fortran_order': True, 'shape': (2, 2)}abcdefgh";
    scratch_file("arrays/a/0.npy", array, sizeof array - 1);
    scratch_file("arrays/b/0.npy", array, sizeof array - 1);
    fail_each_call(scratch_path("arrays"), "decode_npy(dtype=float32, ragged=true)");
}
