#include "io/files/paths.h"
#include "tests/support/fixtures.h"

#include <stdio.h>
#include <unistd.h>

/* The files that a name stands for, or the failure, without the scratch folder. */
static const char *expand(const char *given)
{
    static char text[4096];
    hr_error err;
    hr_arena arena = {0};
    hr_buf paths = {0};
    cr_assert_eq(chdir(scratch_path(".")), 0);
    hr_status rc = hr_expand_path(NULL, given, &arena, &paths, &err);
    int used = snprintf(text, sizeof text, "%s", rc ? err.message : "");
    for (size_t i = 0; !rc && i < HR_BUF_COUNT(paths, hr_path); i++)
        used += snprintf(text + used, sizeof text - (size_t)used, "%s%s", i ? " " : "",
                         HR_BUF_ITEMS(paths, hr_path)[i].path);
    hr_buf_free(&paths);
    hr_arena_free(&arena);
    return text;
}

static void make_tree(void)
{
    const char *names[] = {"d/b/2.x", "d/b/10.x", "d/b.x",       "d/B.y",          "d/a/z/1.x",
                           "d/.hide", "d/.h/1.x", "d/Thumbs.db", "d/__MACOSX/1.x", "s-08",
                           "s-09",    "s-10",     "odd[1]{a}"};
    for (size_t i = 0; i < HR_COUNT(names); i++) scratch_text(names[i], "x");
}

TestSuite(paths, .init = make_tree);

Test(paths, a_folder_is_walked_in_bytewise_order_without_litter)
{
    cr_assert_str_eq(expand("d"), "d/B.y d/a/z/1.x d/b.x d/b/10.x d/b/2.x");
}

Test(paths, globs_match_in_bytewise_order_and_once)
{
    cr_assert_str_eq(expand("d/*.x"), "d/b.x");
    cr_assert_str_eq(expand("d/?/[12].x"), "d/b/2.x");
    cr_assert_str_eq(expand("d/**/*.x"), "d/a/z/1.x d/b.x d/b/10.x d/b/2.x");
    cr_assert_str_eq(expand("s-{08..10}"), "s-08 s-09 s-10");
    cr_assert_str_eq(expand("s-{10,0?,09}"), "s-08 s-09 s-10");
    cr_assert_str_eq(expand("odd[1]{a}"), "odd[1]{a}");
}

Test(paths, what_is_missing_is_named)
{
    cr_assert_str_eq(expand("d/*.z"), "d/*.z: no file matches");
    cr_assert_str_eq(expand("s-{08..11}"), "s-11: no such file or folder");
    cr_assert_str_eq(expand("s-{08..99999999999}"), "s-11: no such file or folder");
    scratch_path("empty/");
    cr_assert_str_eq(expand("empty"), "empty: the folder holds no files");
}

Test(paths, links_are_followed_but_not_in_circles)
{
    cr_assert_eq(symlink("..", scratch_path("d/a/z/up")), 0);
    cr_assert_eq(symlink("../b", scratch_path("d/a/side")), 0);
    cr_assert_str_eq(expand("d/a"), "d/a/side/10.x d/a/side/2.x d/a/z/1.x");
    cr_assert_str_eq(expand("d/a/**/1.x"), "d/a/z/1.x");
}

Test(paths, an_extension_is_found_behind_compressors_and_shard_numbers)
{
    cr_assert_str_eq(hr_extension_of("v1.0/a.TFRecord-00001-of-00008.gz").text, "tfrecord");
    cr_assert_str_eq(hr_extension_of("a.csv.001").text, "csv");
    cr_assert_str_eq(hr_extension_of("v1.x/a").text, "");
}
