/* A file per record, labelled by the folder that it is in. */
#include "core/base/span.h"
#include "io/files/paths.h"
#include "readers/files/box_notes.h"
#include "readers/files/class_notes.h"
#include "readers/files/file_set.h"

typedef struct folder_source {
    hr_file_set set;
    bool labels;
} folder_source;

static bool is_named_as_media(const hr_media_kind *media, const char *path)
{
    hr_extension extension = hr_extension_of(path);
    return hr_media_has_extension(media, extension.text);
}

/* The first folder below the one that was named. Empty if there is none. */
static hr_bytes class_folder(const hr_path *path)
{
    const char *name = path->path + path->below;
    const char *slash = path->below ? strchr(name, '/') : NULL;
    return (hr_bytes){(const uint8_t *)name, slash ? (size_t)(slash - name) : 0};
}

static hr_bytes parent_folder(const hr_path *path)
{
    const char *end = hr_base_name(path->path);
    while (end > path->path && end[-1] == '/') end--;
    const char *name = end;
    while (name > path->path && name[-1] != '/') name--;
    return (hr_bytes){(const uint8_t *)name, (size_t)(end - name)};
}

/* Whether the names of the files' parents are classes: they differ, or `classes` has the one. */
static bool parents_are_classes(const hr_source_request *request)
{
    hr_bytes first = parent_folder(&request->paths[0]);
    for (size_t i = 1; i < request->path_count; i++)
        if (!hr_bytes_equal(first, parent_folder(&request->paths[i]))) return true;
    hr_strings classes = request->settings->classes;
    for (size_t i = 0; i < classes.count; i++)
        if (hr_bytes_equal(first, hr_text_bytes(classes.items[i]))) return true;
    return false;
}

static hr_status add_files(folder_source *self, const hr_source_request *request,
                           const hr_path *in_class, hr_error *err)
{
    size_t loose = 0;
    if (!hr_buf_room(&self->set.entries, request->path_count * sizeof(hr_file_entry)))
        return hr_no_memory(err);
    for (size_t i = 0; i < request->path_count; i++) {
        const hr_path *path = &request->paths[i];
        hr_file_entry entry = {.path = path->path};
        entry.name = in_class && path->below ? class_folder(path) : parent_folder(path);
        if (!in_class || entry.name.size)
            hr_buf_append(&self->set.entries, &entry, sizeof entry);
        else if (is_named_as_media(request->media, path->path))
            return hr_fail(err, HR_EDATA,
                           "%s: lies in no class folder, unlike %s; move it into one, or read all "
                           "without labels by the format folder(labels=false)",
                           path->path, in_class->path);
        else
            loose++;
    }
    if (loose && !hr_buf_printf(request->notes, "ignored %zu file%s beside the class folders\n",
                                loose, loose == 1 ? "" : "s"))
        return hr_no_memory(err);
    return HR_OK;
}

static hr_status open_folder(hr_source *source, const hr_source_request *request, hr_error *err)
{
    folder_source *self = (folder_source *)source;
    source->ops = &hr_file_set_ops;
    const hr_path *in_class = NULL;
    for (size_t i = 0; self->labels && !in_class && i < request->path_count; i++)
        if (class_folder(&request->paths[i]).size) in_class = &request->paths[i];
    bool labelled = in_class || (self->labels && parents_are_classes(request));
    hr_status rc = add_files(self, request, in_class, err);
    if (!rc && labelled) rc = hr_file_set_number(&self->set, request->settings->classes, err);
    if (!rc && !request->settings->classes.count)
        rc = hr_note_class_folders(request, in_class, source->classes, err);
    if (!rc && self->labels && !labelled) rc = hr_note_unread_boxes(request, err);
    hr_file_set_finish(&self->set, labelled);
    return rc;
}

static hr_match sniff(const hr_candidate *file)
{
    const hr_media_kind *kind = hr_media_by_magic(file->media, file->head);
    if (kind && kind->medium && kind->decoder && !kind->has_reader && !kind->has_weak_magic)
        return HR_MATCH_MAGIC;
    return is_named_as_media(file->media, file->path) ? HR_MATCH_GUESS : HR_MATCH_NONE;
}

static const hr_option options[] = {
    {.name = "labels",
     .help = "Whether sub-folders are classes",
     .type = HR_OPT_BOOL,
     .offset = offsetof(folder_source, labels),
     .def = "true"},
    {.name = "pair_by",
     .help = "What pairs its files with those of another folder under `names`",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(folder_source, set.pair_by),
     .def = "stem",
     .choices = "stem|position"},
    {0},
};

const hr_format hr_format_folder = {
    .name = "folder",
    .help = "Each file as `data`, with a `label` if there is a sub-folder per class",
    .options = options,
    .source_size = sizeof(folder_source),
    .takes_any_file = true,
    .sniff = sniff,
    .open = open_folder,
};
