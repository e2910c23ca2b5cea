/* Paths are only worked out here: nothing is opened. */
#include "core/base/buf.h"
#include "core/base/span.h"
#include "core/random/rng.h"
#include "io/manifest/named_path.h"
#include "tests/support/fixtures.h"

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static hr_bytes draw_cell(hr_rng *rng, hr_buf *cell)
{
    static const char *const starts[] = {
        "", "", "/", "/data/open/", "file://", "file:///data/open/", "s3://", "s3://own/"};
    static const char *const pieces[] = {"..", "../", "/", ".",   "\\",    "%2e",  "%2f",
                                         "%",  "a",   "?", "own", "other", "data", "open"};
    cell->size = 0;
    cr_assert(hr_buf_printf(cell, "%s", starts[hr_rng_below(rng, HR_COUNT(starts))]));
    for (uint64_t left = hr_rng_below(rng, 8); left; left--)
        cr_assert(hr_buf_printf(cell, "%s", pieces[hr_rng_below(rng, HR_COUNT(pieces))]));
    return (hr_bytes){cell->data, cell->size};
}

Test(named_path, no_cell_of_a_strangers_table_leaves_its_bucket_or_the_root)
{
    const hr_path_rules rules[] = {{0}, {.root = "open/", .absolute_root = "/data/open/"}};
    hr_rng rng = {1};
    hr_buf cell = {0};
    int local = 0, remote = 0, refused = 0;
    for (int i = 0; i < 40000; i++) {
        char path[PATH_MAX];
        bool has_root = i % 2;
        if (hr_named_path(&rules[has_root], "s3://own/set/", draw_cell(&rng, &cell), path, NULL)) {
            refused++;
            continue;
        }
        bool is_local = has_root && starts_with(path, "/data/open/");
        bool is_remote = starts_with(path, "s3://own/") || strcmp(path, "s3://own") == 0;
        local += is_local;
        remote += is_remote;
        const char *last = strrchr(path, '/');
        if (!(is_local || is_remote) || strstr(path, "/../") || strcmp(last, "/..") == 0)
            cr_assert_fail("%s gives %s", (const char *)cell.data, path);
    }
    cr_assert(local > 1000 && remote > 1000 && refused > 1000);
    hr_buf_free(&cell);
}

Test(named_path, an_encoded_name_may_fill_a_url_but_no_more)
{
    static char name[PATH_MAX];
    char path[PATH_MAX];
    int accepted = 0;
    for (size_t size = 1340; size < 1380; size++) {
        memset(name, ' ', size);
        hr_status rc = hr_named_path(&(hr_path_rules){0}, "http://127.0.0.1/", hr_text_bytes(name),
                                     path, NULL);
        cr_assert(rc == HR_EDATA || strlen(path) == strlen("http://127.0.0.1/") + 3 * size);
        accepted += rc == HR_OK;
    }
    cr_assert(accepted > 0 && accepted < 40);
}
