#include "readers/annotations/yolo/unused_labels.h"

#include "core/base/sorting.h"
#include "core/base/string_table.h"
#include "io/files/local.h"
#include "io/files/paths.h"
#include "io/files/url.h"

#include <stdlib.h>

typedef struct survey {
    const hr_filesystem *filesystem;
    hr_arena arena;
    const char **used; /* in bytewise order */
    size_t used_count;
    hr_string_table folders;
    size_t unused;
    const char *example;
} survey;

static bool list_used(survey *job, const hr_file_set *set)
{
    job->used_count = HR_BUF_COUNT(set->entries, hr_file_entry);
    job->used = hr_arena_calloc(&job->arena, job->used_count, sizeof *job->used);
    if (!job->used) return false;
    for (size_t i = 0; i < job->used_count; i++) {
        hr_bytes label = HR_BUF_ITEMS(set->entries, hr_file_entry)[i].name;
        const char *path = job->used[i] = (const char *)label.data;
        hr_bytes folder = {label.data, (size_t)(hr_base_name(path) - path)};
        if (!hr_is_url(path) && hr_string_table_intern(&job->folders, &job->arena, folder) < 0)
            return false;
    }
    qsort(job->used, job->used_count, sizeof *job->used, hr_compare_strings);
    return true;
}

/* A folder that cannot be listed has none. */
static hr_status count_unused(survey *job, const char *folder, hr_error *err)
{
    if (!hr_local_allows(job->filesystem, HR_MAY_READ, *folder ? folder : ".")) return HR_OK;
    hr_strings files;
    hr_error why;
    if (hr_list_folder(job->filesystem, folder, &job->arena, &files, &why) == HR_ENOMEM)
        return hr_error_copy(err, &why);
    for (size_t i = 0; i < files.count; i++) {
        const char *path = files.items[i];
        if (!hr_has_extension(path, "txt") || strcmp(hr_base_name(path), "classes.txt") == 0 ||
            bsearch(&path, job->used, job->used_count, sizeof *job->used, hr_compare_strings))
            continue;
        if (!job->unused++) job->example = path;
    }
    return HR_OK;
}

static bool add_note(const survey *job, hr_buf *notes)
{
    if (job->unused == 1)
        return hr_buf_printf(notes, "%s: has no image, and is not read\n", job->example);
    return hr_buf_printf(notes, "%zu label files, such as %s, have no image, and are not read\n",
                         job->unused, job->example);
}

hr_status hr_yolo_note_unused_labels(const hr_file_set *set, hr_buf *notes, hr_error *err)
{
    survey job = {.filesystem = set->source.filesystem};
    hr_status rc = list_used(&job, set) ? HR_OK : hr_no_memory(err);
    for (size_t i = 0; i < job.folders.count && !rc; i++)
        rc = count_unused(&job, hr_string_table_text(&job.folders, i), err);
    if (!rc && job.unused && !add_note(&job, notes)) rc = hr_no_memory(err);
    hr_arena_free(&job.arena);
    return rc;
}
