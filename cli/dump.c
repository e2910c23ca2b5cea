#include "feed.h"
#include "json.h"
#include "npy_writer.h"
#include "staging.h"
#include "values.h"

#include <dirent.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ELEMENTS (-1)

/* A field's elements, or one level of its offsets. */
typedef struct dump_file {
    char *field;
    int level; /* or ELEMENTS */
    char *name;
    npy_writer npy;
    int64_t last_offset;
} dump_file;

typedef struct dump {
    const hr_reader_options *options;
    cli_staging staging;
    dump_file *files;
    size_t count;
    int64_t batches;
    bool reads_arrays; /* only then could a source be one of the files written */
} dump;

/* The caller frees it. */
static char *file_name(const char *field, int level)
{
    char *name =
        level == ELEMENTS ? cli_format("%s.npy", field) : cli_format("%s.lod%d.npy", field, level);
    for (char *at = name; (at = strchr(at, '/'));) *at = '_';
    return name;
}

static cli_exit fail_to_write(const dump *job, const dump_file *file)
{
    char *path = cli_format("%s/%s", job->staging.folder, file->name);
    cli_exit result = cli_fail_errno(path, "write");
    free(path);
    return result;
}

/* Whether `path` is what `source` names, or lies in it. `path` is resolved already. */
static bool lies_within(const char *path, const char *source)
{
    char *resolved = realpath(source, NULL);
    size_t length = resolved ? strlen(resolved) : 0;
    bool within =
        resolved && strncmp(path, resolved, length) == 0 && (!path[length] || path[length] == '/');
    free(resolved);
    return within;
}

static bool is_a_source(const dump *job, const char *name)
{
    if (!job->reads_arrays) return false;
    char *path = cli_format("%s/%s", job->staging.folder, name);
    char *resolved = realpath(path, NULL);
    bool found = false;
    const char *source;
    for (size_t i = 0; resolved && !found && (source = cli_source(job->options, i)); i++) {
        glob_t matches;
        found = lies_within(resolved, source);
        if (glob(source, GLOB_NOSORT | GLOB_BRACE, NULL, &matches) != 0) continue;
        for (size_t m = 0; m < matches.gl_pathc && !found; m++)
            found = lies_within(resolved, matches.gl_pathv[m]);
        globfree(&matches);
    }
    free(path);
    free(resolved);
    return found;
}

static cli_exit add_file(dump *job, const char *field, const hr_tensor *tensor, int level)
{
    job->files = cli_need(reallocarray(job->files, job->count + 1, sizeof *job->files));
    dump_file *file = &job->files[job->count++];
    *file = (dump_file){cli_format("%s", field), level, .name = file_name(field, level)};
    if (cli_staging_has(&job->staging, file->name))
        return cli_fail(CLI_BAD_USAGE, "two fields would be written to %s; rename '%s'", file->name,
                        field);
    if (is_a_source(job, file->name))
        return cli_fail(CLI_BAD_USAGE, "%s/%s is a source; choose another folder for -o",
                        job->staging.folder, file->name);

    char *path = cli_staging_add(&job->staging, file->name);
    bool opened = level == ELEMENTS ? npy_open(&file->npy, path, hr_tensor_dtype(tensor),
                                               hr_tensor_shape(tensor), hr_tensor_rank(tensor))
                                    : npy_open(&file->npy, path, HR_INT64, NULL, 1) &&
                                          npy_append(&file->npy, &file->last_offset, 1);
    cli_exit result = opened ? CLI_OK : fail_to_write(job, file);
    free(path);
    return result;
}

static cli_exit add_files(dump *job, const hr_batch *batch)
{
    cli_exit result = CLI_OK;
    for (int field = 0; field < hr_batch_field_count(batch) && !result; field++) {
        const char *name = hr_batch_field_name(batch, field);
        const hr_tensor *tensor = hr_batch_get(batch, name);
        if (hr_tensor_dtype(tensor) == HR_BFLOAT16)
            cli_warn("'%s' is bfloat16, which NumPy lacks; it is written as float32", name);
        for (int level = ELEMENTS; level < hr_tensor_lod_levels(tensor) && !result; level++)
            result = add_file(job, name, tensor, level);
    }
    return result;
}

static cli_exit check_shape(const dump *job, const dump_file *file, const hr_tensor *tensor)
{
    const int64_t *shape = hr_tensor_shape(tensor);
    int rank = hr_tensor_rank(tensor);
    if (rank == file->npy.rank &&
        memcmp(shape + 1, file->npy.shape + 1, (size_t)(rank - 1) * sizeof *shape) == 0)
        return CLI_OK;
    cli_text shapes = {0};
    cli_add_shape(&shapes, shape + 1, rank - 1);
    cli_add(&shapes, ", but earlier ones have ");
    cli_add_shape(&shapes, file->npy.shape + 1, file->npy.rank - 1);
    cli_warn("batch %" PRId64 ": rows of '%s' have shape %s; one array needs one shape, so resize, "
             "crop or pad them in the chain",
             job->batches, file->field, shapes.data);
    cli_text_free(&shapes);
    return CLI_BAD_DATA;
}

/* A batch's offsets start from 0; the file's go on from where the last batch ended. */
static bool append_offsets(dump_file *file, const hr_tensor *tensor)
{
    size_t count;
    const int64_t *offsets = hr_tensor_lod(tensor, file->level, &count);
    int64_t base = file->last_offset;
    for (size_t i = 1; i < count; i++) {
        file->last_offset = base + offsets[i];
        if (!npy_append(&file->npy, &file->last_offset, 1)) return false;
    }
    return true;
}

static cli_exit append_batch(dump *job, const hr_batch *batch)
{
    cli_exit result = job->batches ? CLI_OK : add_files(job, batch);
    for (size_t i = 0; i < job->count && !result; i++) {
        dump_file *file = &job->files[i];
        const hr_tensor *tensor = hr_batch_get(batch, file->field);
        if (file->level == ELEMENTS && check_shape(job, file, tensor)) return CLI_BAD_DATA;
        bool written = file->level == ELEMENTS ? npy_append(&file->npy, hr_tensor_data(tensor),
                                                            hr_tensor_shape(tensor)[0])
                                               : append_offsets(file, tensor);
        if (!written) result = fail_to_write(job, file);
    }
    job->batches++;
    return result;
}

/* Offsets that an earlier dump left would make a field look ragged, or deeper than it is. */
static cli_exit remove_stale_offsets(const dump *job, const char *field)
{
    cli_exit result = CLI_OK;
    for (int level = 0; level < HR_MAX_RANK && !result; level++) {
        char *name = file_name(field, level);
        char *path = cli_format("%s/%s", job->staging.folder, name);
        if (!cli_staging_has(&job->staging, name) && access(path, F_OK) == 0 &&
            !is_a_source(job, name) && unlink(path) != 0)
            result = cli_fail_errno(path, "remove");
        free(name);
        free(path);
    }
    return result;
}

/* They may be the user's own, so they stay. */
static void warn_of_other_arrays(const dump *job)
{
    DIR *folder = opendir(job->staging.folder);
    if (!folder) return;
    cli_text names = {0};
    size_t count = 0;
    for (struct dirent *entry; (entry = readdir(folder));) {
        const char *extension = strrchr(entry->d_name, '.');
        if (!extension || strcmp(extension, ".npy") != 0) continue;
        if (!cli_staging_has(&job->staging, entry->d_name) && ++count <= 4)
            cli_add(&names, "%s%s", count > 1 ? ", " : "", count < 4 ? entry->d_name : "...");
    }
    closedir(folder);
    if (count)
        cli_warn("%s also holds arrays that are not from this dump: %s", job->staging.folder,
                 names.data);
    cli_text_free(&names);
}

static cli_exit commit(dump *job)
{
    if (!job->batches) return cli_fail(CLI_BAD_DATA, "there are no samples, so nothing is written");
    for (size_t i = 0; i < job->count; i++)
        if (!npy_finish(&job->files[i].npy)) return fail_to_write(job, &job->files[i]);
    cli_exit result = cli_staging_commit(&job->staging, true);
    for (size_t i = 0; i < job->count && !result; i++)
        if (job->files[i].level == ELEMENTS)
            result = remove_stale_offsets(job, job->files[i].field);
    if (!result) warn_of_other_arrays(job);
    return result;
}

static void report_file(const dump *job, const dump_file *file, bool json)
{
    char *path = cli_format("%s/%s", job->staging.folder, file->name);
    const char *dtype = hr_dtype_name(npy_stored_dtype(file->npy.dtype));
    if (json) {
        json_open(NULL, '{');
        json_string("path", path);
        json_string("field", file->field);
        if (file->level != ELEMENTS) json_integer("lod_level", file->level);
        json_string("dtype", dtype);
        json_integers("shape", file->npy.shape, (size_t)file->npy.rank);
        json_close();
    } else {
        cli_text shape = {0};
        cli_add_shape(&shape, file->npy.shape, file->npy.rank);
        cli_print_row("wrote", "%s  %s %s", path, dtype, shape.data);
        cli_text_free(&shape);
    }
    free(path);
}

static void report(const dump *job, const hr_reader_stats *stats, bool json)
{
    cli_progress_clear();
    if (json) {
        json_open(NULL, '{');
        json_integer("samples", stats->samples);
        json_integer("batches", job->batches);
        json_integer("skipped", stats->skipped);
        json_open("files", '[');
    } else {
        cli_print_row("samples", "%" PRId64, stats->samples);
    }
    for (size_t i = 0; i < job->count; i++) report_file(job, &job->files[i], json);
    if (json) {
        json_close();
        json_close();
    }
}

static cli_exit write_all(dump *job, cli_feed *feed, int64_t most_batches)
{
    if (most_batches < INT32_MAX && job->options->batch_size < INT32_MAX) {
        int64_t most = most_batches * CLI_MAX(job->options->batch_size, 1);
        if (feed->expected < 0 || most < feed->expected) feed->expected = most;
    }
    cli_exit result = CLI_OK;
    for (hr_batch *batch;
         !result && job->batches < most_batches && (batch = cli_feed_next(feed));) {
        result = append_batch(job, batch);
        hr_batch_release(batch);
    }
    return result ? result : feed->result ? feed->result : commit(job);
}

static cli_exit run(const cli_arguments *arguments)
{
    const char *folder = cli_value(arguments, "output");
    if (!folder || !*folder) return cli_fail(CLI_BAD_USAGE, "dump needs -o DIR");
    int64_t most_batches = INT64_MAX;
    hr_reader_options options;
    if (!cli_integer(arguments, "batches", 1, &most_batches) ||
        cli_options_for_pass(arguments, most_batches < INT64_MAX, &options))
        return CLI_BAD_USAGE;

    dump job = {.options = &options};
    cli_feed feed;
    cli_exit result = cli_feed_open(&feed, options);
    if (!result) job.reads_arrays = strstr(hr_reader_get_stats(feed.reader)->format, "mmap");
    if (!result) result = cli_staging_open(&job.staging, folder);
    if (!result) result = write_all(&job, &feed, most_batches);
    if (!result) report(&job, hr_reader_get_stats(feed.reader), arguments->json);
    cli_feed_close(&feed);
    for (size_t i = 0; i < job.count; i++) {
        npy_abandon(&job.files[i].npy);
        free(job.files[i].field);
        free(job.files[i].name);
    }
    free(job.files);
    cli_staging_close(&job.staging);
    return result;
}

const cli_command cli_command_dump = {
    .name = "dump",
    .operands = "SOURCE... -o DIR",
    .summary = "Write one epoch as NumPy arrays",
    .details = "Each field becomes DIR/FIELD.npy, with _ for / in its name, and the offsets of a "
               "ragged one FIELD.lod0.npy, FIELD.lod1.npy and so on. Files of those names are "
               "replaced, once all are complete.",
    .flags = (const cli_flag[]){{"output", 'o', "DIR", "The folder to write; made if missing"},
                                {"batches", 0, "N", "Stop after so many batches"},
                                {0}},
    .reads = true,
    .run = run,
};
