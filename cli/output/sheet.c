#include "cli/output/sheet.h"

#include "cli/output/staging.h"

#include <stdlib.h>

static bool write_and_close(const hr_tensor *png, FILE *file)
{
    size_t size = (size_t)hr_tensor_shape(png)[1];
    bool written = fwrite(hr_tensor_data(png), 1, size, file) == size;
    return cli_close_synced(file) && written;
}

static cli_exit save(const hr_tensor *png, const char *path)
{
    const char *name;
    char *folder = cli_split_path(path, &name);
    cli_staging staging;
    cli_exit result = cli_staging_open(&staging, folder);
    if (!result) {
        char *staged = cli_staging_add(&staging, name);
        FILE *file = fopen(staged, "wbe");
        result = file && write_and_close(png, file) ? cli_staging_commit(&staging, true)
                                                    : cli_fail_errno(path, "write");
        free(staged);
    }
    cli_staging_close(&staging);
    free(folder);
    return result;
}

cli_exit cli_draw_sheet(hr_reader *reader, hr_batch *const *batches, size_t count, unsigned flags,
                        const char *path)
{
    hr_error err;
    hr_batch *picture;
    hr_status rc = hr_reader_draw(reader, batches, count, CLI_SHEET_MOST, flags, &picture, &err);
    if (rc == HR_EINVAL) return cli_fail(CLI_BAD_USAGE, "--png: %s", err.message);
    if (rc) return cli_fail_with(&err);
    cli_exit result = save(hr_batch_get(picture, "png"), path);
    hr_batch_release(picture);
    return result;
}
