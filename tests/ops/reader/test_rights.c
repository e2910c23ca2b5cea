/* A loaded program is data: it touches only the files that the host allows. */
#include "tests/executor/session.h"

#include <unistd.h>

SESSION_SUITE(rights);

static hr_status run_loaded(void)
{
    hr_program *startup = reloaded(hr_program_startup(p)), *loaded = reloaded(p);
    hr_status status = try_run(startup, .place = 0);
    if (!status) status = try_run(loaded, .place = 0);
    hr_program_free(startup);
    hr_program_free(loaded);
    return status;
}

static void open_allowing(const char *const *plugins)
{
    open_session();
    scratch_text("open/words.txt", "1 2\n");
    use_executor(.readable = HR_NAMES(scratch_path("open")),
                 .writable = HR_NAMES(scratch_path("open")), .plugins = plugins);
}

static hr_status save_to(const char *name)
{
    open_allowing(NULL);
    hr_add_op(p, "save", HR_IN("X", constant(1)), HR_STRING("file_path", scratch_path("%s", name)));
    return run_loaded();
}

Test(rights, writing_stays_in_the_allowed_folder)
{
    assert_ok(save_to("open/w"), err);
    cr_assert(!symlink(scratch_path("opener"), scratch_path("open/link")));
    const char *const refused[] = {"w", "opener/w", "open/../w", "open/link/w"};
    for (size_t i = 0; i < 4; i++) assert_fails(save_to(refused[i]), "may not write");
    cr_assert(access(scratch_path("w"), F_OK) && access(scratch_path("opener/w"), F_OK));
    open_allowing(NULL);
    hr_add_op(p, "print", HR_IN("In", constant(1)), HR_STRING("logdir", scratch_path("logs")));
    assert_fails(run_loaded(), "may not write");
    must_run(p, .place = 0);
}

Test(rights, nothing_is_allowed_by_default_also_after_pruning)
{
    assert_ok(save_to("open/w"), err);
    open_session();
    hr_add_op(p, "load", HR_OUT("Out", hr_add_var(p, .name = "w", .shape = {1})),
              HR_STRING("file_path", scratch_path("open/w")));
    hr_program *loaded = reloaded(p),
               *pruned = hr_program_prune(loaded, NULL, HR_NAMES("w"), 0, &err);
    assert_fails(try_run(pruned, .place = 0), "may not read");
    hr_program_free(loaded);
    hr_program_free(pruned);
}

static hr_status read_with(const char *source, const char *option, const char *chain,
                           const char *const *plugins)
{
    open_allowing(plugins);
    const char *reader =
        hr_add_op(p, "open_files", HR_STRING("file_names", scratch_path("%s", source)),
                  HR_STRING("options", option));
    reader = decorate("create_parser_reader", reader, HR_STRING("parser_chain", chain));
    hr_add_op(p, "read", HR_IN("Reader", reader),
              HR_OUT("Out", hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1})));
    return run_loaded();
}

static const char *with_path(const char *before, const char *name, const char *after)
{
    static char text[4096];
    snprintf(text, sizeof text, "%s%s%s", before, scratch_path("%s", name), after);
    return text;
}

Test(rights, readers_reach_no_other_file_by_any_road)
{
    const char *words = "open/words.txt", *plain = "seed=1";
    scratch_text("secret.txt", "3 4\n");
    assert_ok(read_with(words, plain, "ints", NULL), err);
    assert_ok(read_with("open/w*.txt", plain, "ints", NULL), err);
    assert_fails(read_with("secret.txt", plain, "ints", NULL), "may not read");
    assert_fails(read_with("s*.txt", plain, "ints", NULL), "may not read");
    cr_assert(!symlink(scratch_path("secret.txt"), scratch_path("open/inner/link.txt")));
    assert_fails(read_with("open/inner", plain, "ints", NULL), "may not read");
    assert_fails(read_with(words, plain, with_path("tokenize(\"", "secret.txt", "\")"), NULL),
                 "may not read");
    assert_fails(read_with(words, with_path("classes=", "secret.txt", ""), "ints", NULL),
                 "may not read");
    assert_fails(read_with(words, with_path("trace=", "trace.json", ""), "ints", NULL),
                 "may not set the option trace");
    assert_fails(read_with(words, plain, with_path("ints | cache(file=\"", "frozen", "\")"), NULL),
                 "may not write");
    assert_fails(read_with(words, "format=list", "ints", NULL), "list of files");
    scratch_text("photo.jpg", "not one");
    scratch_text("open/list.txt", "../photo.jpg 0\n");
    assert_fails(read_with("open/list.txt", plain, "decode_jpeg", NULL), "list of files");
}

Test(rights, plugins_need_a_right_of_their_own)
{
    const char *words = "open/words.txt", *library = scratch_text("open/parser.so", "no library");
    assert_fails(read_with(words, with_path("parser=", "open/parser.so", ""), "ints", NULL),
                 "may not load the plugin");
    assert_fails(
        read_with(words, with_path("format=plugin(\"", "open/parser.so", "\")"), "ints", NULL),
        "may not load the plugin");
    assert_fails(
        read_with(words, "seed=1", with_path("plugin(library=\"", "open/parser.so", "\")"), NULL),
        "may not load the plugin");
    assert_fails(read_with(words, "seed=1", with_path("plugin(\"", "open/parser.so", "\")"),
                           HR_NAMES(library)),
                 "cannot load the plugin");
}
