#include "io/files/file.h"
#include "io/files/output.h"
#include "tests/support/fixtures.h"

#include <sys/stat.h>

Test(files, a_pipe_is_refused_without_waiting_for_its_writer)
{
    hr_error err;
    hr_file *file;
    cr_assert_eq(mkfifo(scratch_path("pipe"), 0600), 0);
    cr_assert_eq(hr_file_open(NULL, scratch_path("pipe"), false, &file, &err), HR_EIO);
    assert_contains(err.message, "pipe or device");
}

Test(files, one_that_appears_meanwhile_is_not_overwritten)
{
    hr_error err;
    hr_output *output;
    size_t size;
    assert_ok(hr_output_open(NULL, scratch_path("a"), false, &output, &err), err);
    assert_ok(hr_output_write(output, "mine", 4, &err), err);
    const char *path = scratch_text("a", "theirs");
    cr_assert_eq(hr_output_commit(output, &err), HR_EEXIST);
    const char *content = (char *)file_content(path, &size);
    cr_assert_str_eq(content, "theirs");
}
