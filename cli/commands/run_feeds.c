#include "cli/commands/run_feeds.h"

#include "cli/output/values.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LOD_LEVELS = 4 };

/* Reads the whole array, as one batch. */
static cli_exit load_array(cli_run_feeds *feeds, const char *path, const hr_tensor **array)
{
    hr_error err;
    hr_reader_options options = {.struct_size = sizeof options,
                                 .source = path,
                                 .format = "mmap",
                                 .shard = "none",
                                 .threads = 1,
                                 .error = &err};
    hr_reader *reader = hr_reader_open(&options);
    if (!reader) return cli_fail_with(&err);
    options.batch_size = hr_reader_records(reader);
    hr_reader_close(reader);
    reader = hr_reader_open(&options);
    if (!reader) return cli_fail_with(&err);
    hr_batch *batch = NULL;
    hr_status status = hr_reader_next(reader, &batch, &err);
    hr_reader_close(reader);
    if (status == HR_END) return cli_fail(CLI_BAD_DATA, "%s: the array has no rows", path);
    if (status) return cli_fail_with(&err);
    feeds->batches[feeds->batch_count++] = batch;
    *array = cli_field(batch, 0);
    return CLI_OK;
}

static cli_exit load_level(cli_run_feeds *feeds, const char *path, hr_feed *feed)
{
    const hr_tensor *offsets = NULL;
    cli_exit result = load_array(feeds, path, &offsets);
    if (result) return result;
    if (hr_tensor_dtype(offsets) != HR_INT64 || hr_tensor_rank(offsets) != 1)
        return cli_fail(CLI_BAD_DATA, "%s: offsets must be a vector of int64", path);
    feed->lod[feed->lod_levels] = hr_tensor_data(offsets);
    feed->lod_count[feed->lod_levels++] = (size_t)hr_tensor_count(offsets);
    return CLI_OK;
}

/* The offsets lie beside the elements, as `dump` writes them. */
static cli_exit load_offsets(cli_run_feeds *feeds, const char *path, hr_feed *feed)
{
    const char *extension = strrchr(path, '.');
    cli_exit result = CLI_OK;
    bool more = extension != NULL;
    while (more && !result && feed->lod_levels < LOD_LEVELS) {
        char *name = cli_format("%.*s.lod%d.npy", (int)(extension - path), path, feed->lod_levels);
        more = access(name, F_OK) == 0;
        if (more) result = load_level(feeds, name, feed);
        free(name);
    }
    return result;
}

static cli_exit load_feed(cli_run_feeds *feeds, const char *given)
{
    const char *equals = strchr(given, '='), *path = equals ? equals + 1 : given;
    const hr_tensor *array = NULL;
    cli_exit result = load_array(feeds, path, &array);
    if (result) return result;
    hr_feed *feed = &feeds->items[feeds->count++];
    *feed = (hr_feed){.name = equals ? cli_format("%.*s", (int)(equals - given), given) : NULL,
                      .data = hr_tensor_data(array),
                      .dtype = hr_tensor_dtype(array),
                      .rank = hr_tensor_rank(array)};
    memcpy(feed->shape, hr_tensor_shape(array), (size_t)feed->rank * sizeof *feed->shape);
    return load_offsets(feeds, path, feed);
}

cli_exit cli_run_feeds_load(cli_run_feeds *feeds, const char *const *given)
{
    size_t count = 0;
    while (given[count]) count++;
    feeds->items = cli_need(calloc(count + 1, sizeof *feeds->items));
    feeds->batches = cli_need(calloc(count * (1 + LOD_LEVELS) + 1, sizeof(hr_batch *)));
    cli_exit result = CLI_OK;
    for (size_t i = 0; i < count && !result; i++) result = load_feed(feeds, given[i]);
    return result;
}

void cli_run_feeds_free(cli_run_feeds *feeds)
{
    for (size_t i = 0; i < feeds->batch_count; i++) hr_batch_release(feeds->batches[i]);
    for (size_t i = 0; i < feeds->count; i++) free((void *)feeds->items[i].name);
    free(feeds->batches);
    free(feeds->items);
}
