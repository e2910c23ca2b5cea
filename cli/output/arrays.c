#include "cli/output/arrays.h"

#include "cli/output/json.h"
#include "cli/output/npy_writer.h"
#include "cli/output/values.h"

#include <dirent.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define ELEMENTS (-1)

/* A field's elements, or one level of its offsets. */
struct cli_array {
    char *field;
    int level; /* or ELEMENTS */
    char *name;
    npy_writer npy;
    int64_t last_offset;
};

/* The caller frees it. */
static char *file_name(const char *field, int level)
{
    char *name =
        level == ELEMENTS ? cli_format("%s.npy", field) : cli_format("%s.lod%d.npy", field, level);
    for (char *at = name; *at; at++)
        if (*at == '/') *at = '_';
    return name;
}

static cli_exit fail_to_write(const cli_arrays *job, const cli_array *file)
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

static bool is_a_source(const cli_arrays *job, const char *name)
{
    if (!job->inputs) return false;
    char *path = cli_format("%s/%s", job->staging.folder, name);
    char *resolved = realpath(path, NULL);
    bool found = false;
    for (size_t i = 0; resolved && !found && job->inputs[i]; i++) {
        const char *source = job->inputs[i];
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

static cli_exit add_file(cli_arrays *job, const char *field, const hr_tensor *tensor, int level)
{
    job->files = cli_need(reallocarray(job->files, job->count + 1, sizeof *job->files));
    cli_array *file = &job->files[job->count++];
    *file = (cli_array){cli_format("%s", field), level, .name = file_name(field, level)};
    if (cli_staging_has(&job->staging, file->name))
        return cli_fail(CLI_BAD_USAGE, "two fields would be written to %s; rename '%s'", file->name,
                        field);
    if (is_a_source(job, file->name))
        return cli_fail(CLI_BAD_USAGE, "%s/%s is a source; choose another folder for -o",
                        job->staging.folder, file->name);

    char *path = cli_staging_add(&job->staging, file->name);
    bool opened = level == ELEMENTS
                      ? npy_open(&file->npy, path, hr_tensor_dtype(tensor), hr_tensor_shape(tensor),
                                 CLI_MAX(hr_tensor_rank(tensor), 1))
                      : npy_open(&file->npy, path, HR_INT64, NULL, 1) &&
                            npy_append(&file->npy, &file->last_offset, 1);
    cli_exit result = opened ? CLI_OK : fail_to_write(job, file);
    free(path);
    return result;
}

static cli_exit add_files(cli_arrays *job, const hr_batch *batch)
{
    cli_exit result = CLI_OK;
    for (int field = 0; field < hr_batch_field_count(batch) && !result; field++) {
        const char *name = hr_batch_field_name(batch, field);
        const hr_tensor *tensor = hr_batch_field(batch, field);
        if (hr_tensor_dtype(tensor) == HR_BFLOAT16)
            cli_warn("'%s' is bfloat16, which NumPy lacks; it is written as float32", name);
        for (int level = ELEMENTS; level < hr_tensor_lod_levels(tensor) && !result; level++)
            result = add_file(job, name, tensor, level);
    }
    return result;
}

static cli_exit check_shape(const cli_arrays *job, const cli_array *file, const hr_tensor *tensor)
{
    const int64_t *shape = hr_tensor_shape(tensor);
    int rank = CLI_MAX(hr_tensor_rank(tensor), 1);
    if (rank == file->npy.rank && hr_tensor_dtype(tensor) == file->npy.dtype &&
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
static bool append_offsets(cli_array *file, const hr_tensor *tensor)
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

cli_exit cli_arrays_append(cli_arrays *job, const hr_batch *batch)
{
    cli_exit result = job->batches ? CLI_OK : add_files(job, batch);
    for (size_t i = 0; i < job->count && !result; i++) {
        cli_array *file = &job->files[i];
        const hr_tensor *tensor = hr_batch_get(batch, file->field);
        if (file->level == ELEMENTS && check_shape(job, file, tensor)) return CLI_BAD_DATA;
        bool written = file->level == ELEMENTS
                           ? npy_append(&file->npy, hr_tensor_data(tensor),
                                        hr_tensor_rank(tensor) ? hr_tensor_shape(tensor)[0] : 1)
                           : append_offsets(file, tensor);
        if (!written) result = fail_to_write(job, file);
    }
    job->batches++;
    return result;
}

/* Offsets that an earlier command left would make a field look ragged, or deeper than it is. */
static cli_exit remove_stale_offsets(const cli_arrays *job, const char *field)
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
static void warn_of_other_arrays(const cli_arrays *job)
{
    DIR *folder = opendir(job->staging.folder);
    if (!folder) return;
    cli_text names = {0};
    size_t count = 0;
    for (struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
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

cli_exit cli_arrays_commit(cli_arrays *job)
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

static void report_file(const cli_arrays *job, const cli_array *file, bool json)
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

void cli_arrays_report(const cli_arrays *job, bool json)
{
    if (json) json_open("files", '[');
    for (size_t i = 0; i < job->count; i++) report_file(job, &job->files[i], json);
    if (json) json_close();
}

void cli_arrays_close(cli_arrays *job)
{
    for (size_t i = 0; i < job->count; i++) {
        npy_abandon(&job->files[i].npy);
        free(job->files[i].field);
        free(job->files[i].name);
    }
    free(job->files);
    cli_staging_close(&job->staging);
}
