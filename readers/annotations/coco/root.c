/* Where a COCO file's images lie. The file does not say, but data sets keep to a few layouts. */
#include "core/base/string_table.h"
#include "io/files/file.h"
#include "io/files/local.h"
#include "io/files/paths.h"
#include "io/files/url.h"
#include "io/manifest/named_path.h"
#include "readers/annotations/coco/tables.h"

#include <limits.h>
#include <strings.h>

/* So many images are looked for in each folder, since some may be missing. */
#define IMAGES_TRIED 8

typedef struct search {
    const hr_coco_tables *tables;
    const hr_coco_file *file;
    const hr_filesystem *filesystem;
    hr_arena *arena;
    const char *folder; /* of the file: it ends with a slash, or is empty */
    bool drops_folders; /* of the images' names */
} search;

static const char *without_folders(const char *name)
{
    name = hr_base_name(name);
    const char *backslash = strrchr(name, '\\');
    return backslash ? backslash + 1 : name;
}

/* As the reader calls it, which for a URL is without its secrets. */
static hr_status path_of(const search *job, const hr_path_rules *rules, const hr_coco_image *image,
                         char room[PATH_MAX], const char **path, hr_error *err)
{
    if (!image->name) return hr_fail(err, HR_EDATA, "the image has no file_name");
    const char *name = job->drops_folders ? without_folders(image->name) : image->name;
    hr_status rc = hr_named_path(rules, job->folder, hr_text_bytes(name), room, err);
    if (rc) return rc;
    *path = room;
    return hr_is_url(room) ? hr_url_name(job->filesystem, room, false, path, err) : HR_OK;
}

/* Sets `path` to that of an image that is there, or to NULL. */
static hr_status try_root(const search *job, const hr_path_rules *rules, const char **path,
                          hr_error *err)
{
    const hr_coco_file *file = job->file;
    size_t tries = HR_MIN(file->images, IMAGES_TRIED);
    for (size_t i = 0; i < tries; i++) {
        const hr_coco_image *image =
            hr_coco_images(job->tables) + file->first_image + i * file->images / tries;
        char room[PATH_MAX];
        const char *tried;
        hr_status rc = path_of(job, rules, image, room, &tried, err);
        if (rc && rc != HR_EDATA) return rc;
        if (rc || hr_path_size(job->filesystem, tried) < 0) continue;
        *path = hr_arena_strdup(job->arena, tried);
        return *path ? HR_OK : hr_no_memory(err);
    }
    *path = NULL;
    return HR_OK;
}

static bool is_for_annotations(const char *name)
{
    return strncasecmp(name, "annot", strlen("annot")) == 0;
}

/* The folder that holds the file's, if that one is for annotations. NULL when out of memory. */
static const char *top_folder(const search *job)
{
    const char *folder = job->folder;
    char real[PATH_MAX];
    if (!*folder || strcmp(folder, "./") == 0) {
        bool is_known = hr_local_real_path(job->filesystem, ".", real);
        return is_known && is_for_annotations(hr_base_name(real)) ? "../" : folder;
    }
    size_t start = strlen(folder) - 1;
    while (start && folder[start - 1] != '/') start--;
    bool is_host = hr_is_url(folder) && !hr_url_split(folder).path.data[1];
    if (is_host || !is_for_annotations(folder + start)) return folder;
    return hr_arena_strndup(job->arena, folder, start);
}

/* "train2017/" for instances_train2017.json. */
static const char *split_folder(const search *job)
{
    const char *name = hr_base_name(job->file->path), *end = name + strcspn(name, ".");
    const char *underscore = memrchr(name, '_', (size_t)(end - name));
    if (underscore) name = underscore + 1;
    return hr_arena_printf(job->arena, "%.*s%s", (int)(end - name), name, name < end ? "/" : "");
}

static hr_status not_found(const search *job, hr_error *err)
{
    const char *name = hr_coco_images(job->tables)[job->file->first_image].name;
    return hr_fail(err, HR_ENOTFOUND,
                   "%s: its images, such as %s, lie in no usual folder near it; name theirs with "
                   "the format coco(root=\"DIR\")",
                   job->file->path, hr_quote(name ? name : "", name ? strlen(name) : 0).text);
}

/* Leaves `root` as it is if no image is found. */
static hr_status find_root(const search *job, const char **root, hr_buf *notes, hr_error *err)
{
    const char *top = top_folder(job), *split = split_folder(job), *chosen = NULL;
    if (!top || !split) return hr_no_memory(err);
    /* Splits may use the same names, so the folders of this file's come first. */
    const char *const layouts[][3] = {
        {top, split, ""},     {top, "images/", split}, {job->folder, "", ""},
        {top, "images/", ""}, {top, "data/", ""},      {top, "", ""},
    };
    for (size_t i = 0; i < HR_COUNT(layouts); i++) {
        const char *found, *folder = hr_arena_printf(job->arena, "%s%s%s", layouts[i][0],
                                                     layouts[i][1], layouts[i][2]);
        hr_status rc = folder ? try_root(job, &(hr_path_rules){.root = folder}, &found, err)
                              : hr_no_memory(err);
        if (rc) return rc;
        if (!found || (chosen && strcmp(found, chosen) == 0)) continue;
        if (chosen)
            return hr_buf_printf(notes,
                                 "%s: reads %s, but %s is there too; name the images' folder with "
                                 "the format coco(root=\"DIR\")\n",
                                 job->file->path, chosen, found)
                       ? HR_OK
                       : hr_no_memory(err);
        *root = folder;
        chosen = found;
        /* Each further look would cost several requests. */
        if (hr_is_url(found)) break;
    }
    return HR_OK;
}

/* Tries the root that was given, or else looks for one. */
static hr_status look(const search *job, hr_path_rules *rules, bool *is_found, hr_buf *notes,
                      hr_error *err)
{
    const char *found = NULL;
    hr_status rc =
        rules->root ? try_root(job, rules, &found, err) : find_root(job, &found, notes, err);
    if (!rules->root) rules->root = found;
    *is_found = found != NULL;
    return rc;
}

/* Whether the names have folders, and no two images need theirs to be told apart. */
static hr_status have_spare_folders(const search *job, bool *are_spare, hr_error *err)
{
    const hr_coco_image *images = hr_coco_images(job->tables) + job->file->first_image;
    hr_arena arena = {0};
    hr_string_table names = {0};
    bool any_folder = false, are_distinct = true, has_memory = true;
    for (size_t i = 0; i < job->file->images && are_distinct && has_memory; i++) {
        if (!images[i].name) continue;
        const char *name = without_folders(images[i].name);
        any_folder |= name != images[i].name;
        are_distinct = hr_string_table_find(&names, hr_text_bytes(name)) < 0;
        has_memory = hr_string_table_append(&names, &arena, hr_text_bytes(name));
    }
    hr_arena_free(&arena);
    *are_spare = any_folder && are_distinct;
    return has_memory ? HR_OK : hr_no_memory(err);
}

/* Label Studio and many converters write the paths of the machine on which they ran. */
static hr_status find_images(search *job, hr_path_rules *rules, hr_buf *notes, hr_error *err)
{
    bool is_found, are_spare = false;
    hr_status rc = look(job, rules, &is_found, notes, err);
    if (rc || is_found) return rc;
    rc = have_spare_folders(job, &are_spare, err);
    job->drops_folders = true;
    if (!rc && are_spare) rc = look(job, rules, &is_found, notes, err);
    job->drops_folders = is_found;
    if (rc) return rc;
    if (!is_found) return rules->root ? HR_OK : not_found(job, err);
    bool noted = hr_buf_printf(notes,
                               "%s: its images are not where `file_name` says, so those of the "
                               "same names in %s are read\n",
                               job->file->path, *rules->root ? rules->root : "./");
    return noted ? HR_OK : hr_no_memory(err);
}

static hr_status add_entry(const search *job, const hr_path_rules *rules, size_t number,
                           hr_error *err)
{
    const hr_coco_image *image = hr_coco_images(job->tables) + job->file->first_image + number;
    hr_file_entry entry = {.problem = image->problem};
    char room[PATH_MAX];
    hr_error why;
    hr_status rc = path_of(job, rules, image, room, &entry.path, &why);
    if (rc && rc != HR_EDATA) return hr_error_copy(err, &why);
    if (rc) {
        entry.path = hr_arena_printf(job->arena, "%s: images[%zu]", job->file->path, number);
        entry.problem = hr_arena_strdup(job->arena, why.message);
        if (!entry.problem) return hr_no_memory(err);
    } else if (entry.path == room) {
        entry.path = hr_arena_strdup(job->arena, room);
    }
    bool added = entry.path && hr_buf_append(&job->tables->set->set.entries, &entry, sizeof entry);
    return added ? HR_OK : hr_no_memory(err);
}

hr_status hr_coco_add_entries(hr_coco_tables *tables, const hr_coco_file *file, const char *root,
                              hr_buf *notes, hr_error *err)
{
    if (!file->images) return HR_OK;
    hr_source *source = &tables->set->set.source;
    search job = {tables, file, source->filesystem, &source->arena, NULL, false};
    job.folder =
        hr_arena_strndup(job.arena, file->path, (size_t)(hr_base_name(file->path) - file->path));
    if (!job.folder) return hr_no_memory(err);
    hr_path_rules rules = {0};
    hr_status rc =
        root ? hr_path_rules_set_root(&rules, job.filesystem, root, job.arena, err) : HR_OK;
    if (!rc) rc = find_images(&job, &rules, notes, err);
    for (size_t i = 0; i < file->images && !rc; i++) rc = add_entry(&job, &rules, i, err);
    return rc;
}
