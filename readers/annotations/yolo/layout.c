#include "readers/annotations/yolo/layout.h"

#include "core/base/span.h"
#include "core/options/strings.h"
#include "io/files/file.h"
#include "io/files/local.h"
#include "io/files/paths.h"
#include "io/files/url.h"
#include "readers/annotations/yolo/unused_labels.h"

#include <limits.h>
#include <stdio.h>
#include <strings.h>

/* So many label files are looked for at the start, since any of them may be missing. */
#define LOCAL_LOOKS 256
#define REMOTE_LOOKS 16

/* The innermost folder on the path that is named as that of images. NULL if there is none. */
static const char *images_folder(const char *path)
{
    const char *found = NULL;
    if (hr_is_url(path)) path = (const char *)hr_url_split(path).path.data;
    for (const char *at = path, *slash; (slash = strchr(at, '/')); at = slash + 1) {
        hr_bytes name = {(const uint8_t *)at, (size_t)(slash - at)};
        if (hr_bytes_alike(name, hr_text_bytes("images")) ||
            hr_bytes_alike(name, hr_text_bytes("JPEGImages")))
            found = at;
    }
    return found;
}

/* A relative path may start inside that folder. */
static const char *showing_folders(const char *path, char room[PATH_MAX])
{
    if (hr_is_url(path) || *path == '/' || images_folder(path)) return path;
    snprintf(room, PATH_MAX, "%s", path);
    hr_make_absolute(room);
    return images_folder(room) ? room : path;
}

/* ---- Images ---- */

static bool is_image(const hr_media_kind *media, const char *path)
{
    hr_extension extension = hr_extension_of(path);
    for (; media->name; media++)
        if (media->medium && strcmp(media->medium, "images") == 0 && media->extensions &&
            hr_choice_index(media->extensions, extension.text) >= 0)
            return true;
    return false;
}

static bool has_images_below(const hr_path *path)
{
    return path->below && images_folder(path->path + path->below);
}

/* Until its label file is known, an entry's `name` is its path below the source's folder. */
static bool add_image(hr_file_set *set, const hr_path *path)
{
    const char *below = path->below ? path->path + path->below : hr_base_name(path->path);
    hr_file_entry entry = {.path = path->path, .name = hr_text_bytes(below)};
    return hr_buf_append(&set->entries, &entry, sizeof entry);
}

/* A whole data set may also have pictures outside `images`, such as masks. */
static hr_status add_images(hr_file_set *set, const hr_source_request *request, hr_error *err)
{
    bool is_whole_set = false;
    for (size_t i = 0; i < request->path_count; i++)
        is_whole_set |= has_images_below(&request->paths[i]);
    size_t ignored = 0;
    const char *example = NULL;
    for (size_t i = 0; i < request->path_count; i++) {
        const hr_path *path = &request->paths[i];
        bool is_elsewhere = is_whole_set && path->below && !images_folder(path->path);
        if (is_elsewhere || !is_image(request->media, path->path)) {
            if (!hr_has_extension(path->path, "txt|yaml|yml|names|cache") && !ignored++)
                example = path->path;
        } else if (!add_image(set, path)) {
            return hr_no_memory(err);
        }
    }
    if (!set->entries.size)
        return hr_fail(err, HR_EINVAL,
                       "%s: is no image; the source of yolo is the folder of the images, such as "
                       "images/train",
                       request->paths[0].path);
    if (ignored && !hr_buf_printf(request->notes, "ignored %zu other file%s, such as %s\n", ignored,
                                  ignored == 1 ? "" : "s", example))
        return hr_no_memory(err);
    return HR_OK;
}

/* ---- Labels ---- */

/* The part of an image's path that a folder of labels stands for. */
typedef enum replaced { NAME_OF_IMAGES, PATH_OF_IMAGES, PATH_OF_SOURCE } replaced;

typedef struct label_place {
    const char *folder; /* with NULL, each file lies beside its image */
    replaced part;
} label_place;

static hr_status label_path(hr_source *source, const hr_file_entry *entry, label_place place,
                            const char **path, hr_error *err)
{
    char room[PATH_MAX];
    const char *image = showing_folders(entry->path, room), *base = hr_base_name(image);
    const char *images = place.folder ? images_folder(image) : NULL;
    const char *below = images ? strchr(images, '/') + 1 : base;
    if (place.part == PATH_OF_SOURCE) below = (const char *)entry->name.data;
    int above = place.part == NAME_OF_IMAGES ? (int)((images ? images : base) - image) : 0;
    const char *labels = place.folder ? place.folder : "";
    const char *dot = strrchr(hr_base_name(below), '.');
    bool needs_slash = *labels && labels[strlen(labels) - 1] != '/';
    *path = hr_arena_printf(&source->arena, "%.*s%s%s%.*s.txt", above, image, labels,
                            needs_slash ? "/" : "", dot ? (int)(dot - below) : PATH_MAX, below);
    if (!*path) return hr_no_memory(err);
    return hr_is_url(*path) ? hr_url_name(source->filesystem, *path, false, path, err) : HR_OK;
}

typedef struct looks {
    size_t tried, found;
    const char *missing; /* the first that is */
} looks;

static hr_status look_for_labels(hr_file_set *set, label_place place, looks *seen, hr_error *err)
{
    const hr_file_entry *entries = HR_BUF_ITEMS(set->entries, hr_file_entry);
    size_t count = HR_BUF_COUNT(set->entries, hr_file_entry);
    size_t most = hr_is_url(entries[0].path) ? REMOTE_LOOKS : LOCAL_LOOKS;
    *seen = (looks){.tried = HR_MIN(count, most)};
    for (size_t i = 0; i < seen->tried; i++) {
        const char *path;
        hr_status rc =
            label_path(&set->source, &entries[i * count / seen->tried], place, &path, err);
        if (rc) return rc;
        if (hr_path_size(set->source.filesystem, path) >= 0)
            seen->found++;
        else if (!seen->missing)
            seen->missing = path;
    }
    return HR_OK;
}

/* In the order of preference. Returns their number. */
static size_t possible_places(const char *labels, label_place places[3])
{
    size_t count = 0;
    if (!labels) {
        places[count++] = (label_place){"labels", NAME_OF_IMAGES};
        /* Darknet and some tools for labelling keep each label file beside its image. */
        places[count++] = (label_place){NULL, NAME_OF_IMAGES};
        return count;
    }
    if (*labels != '/' && !hr_is_url(labels))
        places[count++] = (label_place){labels, NAME_OF_IMAGES};
    places[count++] = (label_place){labels, PATH_OF_IMAGES};
    places[count++] = (label_place){labels, PATH_OF_SOURCE};
    return count;
}

static hr_status choose_place(hr_file_set *set, const char *labels, label_place *chosen,
                              hr_buf *notes, hr_error *err)
{
    label_place places[3];
    size_t count = possible_places(labels, places);
    looks seen = {0};
    for (size_t i = 0; i < count && !seen.found; i++) {
        looks here;
        hr_status rc = look_for_labels(set, places[i], &here, err);
        if (rc) return rc;
        if (i && !here.found) continue;
        seen = here;
        *chosen = places[i];
    }
    if (!seen.found && !labels)
        return hr_fail(err, HR_EINVAL,
                       "found no label files, such as %s; name their folder with the format "
                       "yolo(label_root=\"DIR\")",
                       seen.missing);
    if (2 * seen.found < seen.tried &&
        !hr_buf_printf(notes, "most images have no label file, such as %s, and so no objects\n",
                       seen.missing))
        return hr_no_memory(err);
    return HR_OK;
}

/* A file or a glob may choose some of a folder's images. */
static bool takes_whole_folders(const hr_source_request *request)
{
    for (size_t i = 0; i < request->path_count; i++)
        if (!request->paths[i].below) return false;
    return true;
}

hr_status hr_yolo_add_entries(hr_file_set *set, const hr_source_request *request,
                              const char *labels, hr_error *err)
{
    hr_status rc = HR_OK;
    if (labels && *labels == '/')
        rc = hr_local_require(set->source.filesystem, HR_MAY_READ, labels, err);
    if (!rc) rc = add_images(set, request, err);
    if (!rc && labels && hr_is_url(labels))
        rc = hr_url_name(set->source.filesystem, labels, true, &labels, err);
    label_place place = {0};
    if (!rc) rc = choose_place(set, labels, &place, request->notes, err);
    for (size_t i = 0; i < HR_BUF_COUNT(set->entries, hr_file_entry) && !rc; i++) {
        hr_file_entry *entry = HR_BUF_ITEMS(set->entries, hr_file_entry) + i;
        const char *path;
        rc = label_path(&set->source, entry, place, &path, err);
        if (!rc) entry->name = hr_text_bytes(path);
    }
    /* Text files among the images may be anything. */
    if (rc || !place.folder || !takes_whole_folders(request)) return rc;
    return hr_yolo_note_unused_labels(set, request->notes, err);
}

/* ---- The description ---- */

typedef struct search {
    hr_source *source;
    hr_yolo_description *found;
    hr_buf *notes;
    hr_error *err;
} search;

static bool has_found(const search *job)
{
    return job->found->names.count || job->found->kpt_shape.count;
}

/* `names` is "a|b", in the order of preference. */
static hr_status try_names(const search *job, const char *folder, const char *names)
{
    hr_source *source = job->source;
    for (const char *at = names; *at && !has_found(job); at += *at == '|') {
        int size = (int)strcspn(at, "|");
        const char *path = hr_arena_printf(&source->arena, "%s%.*s", folder, size, at);
        hr_status rc = path ? HR_OK : hr_no_memory(job->err);
        if (!rc && hr_is_url(path))
            rc = hr_url_name(source->filesystem, path, false, &path, job->err);
        if (!rc && hr_path_size(source->filesystem, path) > 0)
            rc = hr_yolo_describe(source, path, job->found, job->err);
        if (rc) return rc;
        at += size;
    }
    return HR_OK;
}

/* Such a file may be about anything, so one that cannot be read is only noted. */
static hr_status try_any_yaml(const search *job, const char *path)
{
    hr_yolo_description other;
    hr_error why;
    bool noted = true;
    hr_status rc = hr_yolo_describe(job->source, path, &other, &why);
    if (rc && hr_bad_if_unreadable(job->source->filesystem, path, rc, NULL) != HR_EDATA)
        return hr_error_copy(job->err, &why);
    if (rc)
        noted = hr_buf_printf(job->notes, "%s; so no classes are taken from it\n", why.message);
    else if (!other.names.count && !other.kpt_shape.count)
        return HR_OK;
    else if (!has_found(job))
        *job->found = other;
    else if (!hr_strings_equal(other.names, job->found->names))
        noted = hr_buf_printf(job->notes,
                              "the classes are those of %s, but %s has others; choose with the "
                              "format yolo(yaml=\"FILE\")\n",
                              job->found->path, path);
    return noted ? HR_OK : hr_no_memory(job->err);
}

static hr_status try_folder(const search *job, const char *folder)
{
    const hr_filesystem *filesystem = job->source->filesystem;
    hr_status rc = try_names(job, folder, "data.yaml|dataset.yaml");
    if (rc || has_found(job) || hr_is_url(folder) ||
        !hr_local_allows(filesystem, HR_MAY_READ, *folder ? folder : "."))
        return rc;
    hr_strings entries;
    hr_error why;
    rc = hr_list_folder(filesystem, folder, &job->source->arena, &entries, &why);
    if (rc == HR_ENOMEM) return hr_error_copy(job->err, &why);
    rc = HR_OK;
    for (size_t i = 0; i < entries.count && !rc; i++)
        if (hr_has_extension(entries.items[i], "yaml|yml"))
            rc = try_any_yaml(job, entries.items[i]);
    return rc;
}

/* The folder that holds this one, if this one is named as a split. Otherwise itself. */
static const char *above_split(const char *folder, hr_arena *arena)
{
    size_t start = strlen(folder);
    for (start -= start > 0; start && folder[start - 1] != '/';) start--;
    static const char *const splits[] = {"train", "val", "test"};
    for (size_t i = 0; i < HR_COUNT(splits); i++)
        if (strncasecmp(folder + start, splits[i], strlen(splits[i])) == 0 &&
            !(hr_is_url(folder) && !hr_url_split(folder).path.data[1]))
            return hr_arena_strndup(arena, folder, start);
    return folder;
}

hr_status hr_yolo_find_description(hr_file_set *set, hr_yolo_description *description,
                                   hr_buf *notes, hr_error *err)
{
    hr_arena *arena = &set->source.arena;
    const hr_file_entry *first = HR_BUF_ITEMS(set->entries, hr_file_entry);
    char room[PATH_MAX];
    const char *image = showing_folders(first->path, room), *images = images_folder(image);
    const char *label = (const char *)first->name.data;
    const char *top =
        hr_arena_strndup(arena, image, (size_t)((images ? images : hr_base_name(image)) - image));
    const char *above = top ? above_split(top, arena) : NULL;
    const char *labels = hr_arena_strndup(arena, label, (size_t)(hr_base_name(label) - label));
    if (!above || !labels) return hr_no_memory(err);
    search job = {&set->source, description, notes, err};
    hr_status rc = try_folder(&job, top);
    if (!rc && !has_found(&job) && above != top) rc = try_folder(&job, above);
    if (!rc) rc = try_names(&job, top, "classes.txt|obj.names");
    if (!rc) rc = try_names(&job, labels, "classes.txt");
    return rc;
}
