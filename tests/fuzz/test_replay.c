/* Runs the seeds of every fuzz target, and the inputs in found/ that once broke it. */
#include "tests/fuzz/fuzz.h"
#include "tests/support/fixtures.h"

#include <glob.h>

Test(fuzz, seeds_are_valid)
{
    for (const fuzz_target *const *target = fuzz_targets; *target; target++) {
        seed_list seeds = fuzz_seeds(*target);
        cr_assert(seed_count(&seeds));
        for (size_t i = 0; i < seed_count(&seeds); i++) {
            hr_bytes seed = seed_at(&seeds, i);
            cr_expect(fuzz_run(*target, seed), "seed %zu of %s:\n%.*s", i, (*target)->name,
                      (int)HR_MIN(seed.size, 200), (const char *)seed.data);
        }
        seed_list_free(&seeds);
    }
}

/* A file's name starts with its target's. */
Test(fuzz, what_was_found_stays_mended)
{
    glob_t found;
    cr_assert_eq(glob(HR_SOURCE_DIR "/tests/fuzz/found/*", 0, NULL, &found), 0);
    for (char **path = found.gl_pathv; *path; path++) {
        const char *name = strrchr(*path, '/') + 1;
        const fuzz_target *const *target = fuzz_targets;
        while (*target && strncmp(name, (*target)->name, strlen((*target)->name)) != 0) target++;
        cr_assert(*target, "%s names no target", name);
        hr_bytes input;
        input.data = file_content(*path, &input.size);
        fuzz_run(*target, input);
    }
    globfree(&found);
}

Test(fuzz, jobs_stay_in_their_folder)
{
    static const char *const refused[] = {"source=/a",         "trace=../a",
                                          "a\n--- /a\n",       "a\n--- b/../../a\n",
                                          "source=scheme://a", "format=list(root=\"\\/a\")"};
    fuzz_job given;
    for (size_t i = 0; i < HR_COUNT(refused); i++)
        cr_expect_not(
            job_parse((hr_bytes){(const uint8_t *)refused[i], strlen(refused[i])}, &given), "%s",
            refused[i]);
    cr_assert(job_parse(LITERAL("source=a/b\n--- a/b\n1\n--- c\n"), &given));
    cr_assert_eq(given.file_count, 2);
    cr_assert_str_eq(given.files[0].name, "a/b");
    cr_assert_eq(given.files[0].content.size, 1);
}
