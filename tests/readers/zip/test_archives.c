/* Zip archives and .npz under faults and damage. test_zip.py and test_npz.py have the oracles. */
#include "core/base/fault.h"
#include "tests/readers/reading.h"
#include "tests/readers/zip/zip_files.h"

#include <errno.h>

static const struct archive {
    const char *name, *format;
    hr_buf (*make)(bool zip64);
    const char *records;
} archives[] = {
    {"a.zip", "zip", zip_of_classes, "one|0\ntwo two two two|0\nthree|1\nfour|1\n"},
    {"a.npz", "npz", zip_of_arrays, "1|257|1 3\n2|258|2 4\n"},
};

static const char *write_archive(const struct archive *kind, bool zip64)
{
    hr_buf content = kind->make(zip64);
    const char *path = scratch_file(kind->name, content.data, content.size);
    hr_buf_free(&content);
    return path;
}

static atomic_long calls;
static long due;
static hr_fault_site chosen;

static int fail_once(hr_fault_site site)
{
    static const int codes[] = {ENOMEM, EMFILE, EIO};
    return site == chosen && calls++ == due ? codes[site] : 0;
}

Test(archives, each_allocation_open_and_read_may_fail)
{
    for (size_t way = 0; way < 2 * HR_COUNT(archives); way++) {
        const struct archive *kind = &archives[way / 2];
        const char *path = write_archive(kind, way % 2);
        for (chosen = HR_FAULT_ALLOC; chosen <= HR_FAULT_READ; chosen++) {
            for (due = 0, calls = 1; calls >= due; due++) {
                calls = 0;
                hr_fault_hook = fail_once;
                reading got = read_all(path, .buffer_type = way % 2 ? HR_BUFFER_READ : 0);
                hr_fault_hook = NULL;
                cr_assert(got.status ? calls > due && got.status != HR_EDATA
                                     : strcmp(got.text, kind->records) == 0,
                          "%s, site %d, call %ld: %.200s", path, chosen, due, got.text);
            }
            cr_assert_gt(due, 1);
        }
    }
}

/* A name may change, and with it a label or the order, but no content. */
Test(archives, no_changed_byte_gives_a_wrong_member)
{
    static const char *const contents[] = {"one",  "two two two two", "three",
                                           "four", "about",           "litter"};
    for (int zip64 = 0; zip64 < 2; zip64++) {
        hr_buf file = zip_of_classes(zip64);
        int64_t bad = 0;
        for (size_t at = 0; at < file.size; at++) {
            file.data[at] ^= 0x41;
            reading got = read_all(scratch_file("a.zip", file.data, file.size),
                                   .format = "zip(labels=false)", .brief = true);
            file.data[at] ^= 0x41;
            cr_assert(!got.status || got.status == HR_EDATA, "%zu: %s", at, got.text);
            bad += got.bad;
            for (const char *line = got.text; !got.status && *line; line = strchr(line, '\n') + 1) {
                size_t size = strcspn(line, "\n");
                bool is_known = *line == '!';
                for (size_t i = 0; i < HR_COUNT(contents); i++)
                    is_known |= size == strlen(contents[i]) && !strncmp(line, contents[i], size);
                cr_assert(is_known, "%zu: %s", at, got.text);
            }
        }
        cr_assert_gt(bad, 0);
        hr_buf_free(&file);
    }
}

Test(archives, one_that_is_cut_off_anywhere_is_refused)
{
    for (size_t i = 0; i < HR_COUNT(archives); i++) {
        hr_buf file = archives[i].make(true);
        for (size_t size = 4; size < file.size; size += 7)
            assert_refused(HR_EDATA, "cut off", scratch_file("a", file.data, size),
                           .format = archives[i].format);
        hr_buf_free(&file);
    }
}
