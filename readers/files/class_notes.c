#include "readers/files/class_notes.h"

#include "core/base/number.h"
#include "core/base/span.h"
#include "io/files/paths.h"
#include "io/files/url.h"
#include "io/text/spelling.h"
#include "readers/files/splits.h"

#include <inttypes.h>
#include <stdlib.h>

#define DIGITS "0123456789"
/* More folders than these are not taken for splits by what they hold. */
#define MOST_SPLITS 4
/* Among more folders than these, "photo" and "mask" are classes like the others. */
#define MOST_PARTS 8

static hr_quoted quote(const char *name)
{
    return hr_quote(name, strlen(name));
}

/* How advice names a class folder as a source of its own: between these two. */
typedef struct naming {
    hr_bytes before;
    const char *after;
    bool can_list; /* the folder that holds the classes */
} naming;

/* ---- Names ---- */

hr_status hr_note_alike_classes(hr_strings classes, hr_buf *notes, hr_error *err)
{
    const char *pair[2];
    if (!hr_find_alike(classes, HR_SAME_LETTERS, pair)) return hr_no_memory(err);
    bool noted = !pair[0] ||
                 hr_buf_printf(notes, "%s and %s are two classes, though they are spelled alike\n",
                               quote(pair[0]).text, quote(pair[1]).text);
    return noted ? HR_OK : hr_no_memory(err);
}

/* Of a name that is `prefix_size` bytes and then digits. Otherwise -1. */
static int64_t number_in(const char *name, size_t prefix_size)
{
    const char *digits = name + prefix_size;
    int64_t number;
    return !digits[strspn(digits, DIGITS)] && hr_parse_int64(digits, strlen(digits), &number)
               ? number
               : -1;
}

/* Where most names are numbers, the label of one that is not its number. Otherwise -1. */
static int64_t misnumbered_class(hr_strings classes)
{
    size_t numbers = 0;
    int64_t found = -1;
    for (size_t i = 0; i < classes.count; i++) {
        int64_t number = number_in(classes.items[i], 0);
        numbers += number >= 0;
        if (found < 0 && number >= 0 && number != (int64_t)i) found = (int64_t)i;
    }
    return 2 * numbers > classes.count ? found : -1;
}

/* Of names such as "class_2", the label of one that comes before a lower number. Otherwise -1. */
static int64_t misordered_class(hr_strings classes)
{
    size_t size = strcspn(classes.items[0], DIGITS);
    int64_t found = -1, previous = -1;
    for (size_t i = 0; i < classes.count; i++) {
        if (strncmp(classes.items[i], classes.items[0], size) != 0) return -1;
        int64_t number = number_in(classes.items[i], size);
        if (number < 0) return -1;
        if (found < 0 && number < previous) found = (int64_t)i - 1;
        previous = number;
    }
    return found;
}

/* These return false when out of memory. */
static bool note_numbers(hr_strings classes, hr_buf *notes)
{
    int64_t label = misnumbered_class(classes);
    if (label < 0) label = misordered_class(classes);
    return label < 0 ||
           hr_buf_printf(
               notes,
               "the folder %s has the label %" PRId64 ", since classes are numbered from "
               "0 in bytewise order; give `classes`, with each name at its label's place\n",
               quote(classes.items[label]).text, label);
}

/* ---- Folders within the class folders ---- */

typedef struct nested {
    hr_bytes outer, inner; /* `inner` is empty for a file right in its class folder */
} nested;

static nested folders_of(const hr_path *path)
{
    const char *outer = path->path + path->below, *slash = path->below ? strchr(outer, '/') : NULL;
    const char *end = slash ? strchr(slash + 1, '/') : NULL;
    nested found = {{(const uint8_t *)outer, slash ? (size_t)(slash - outer) : 0},
                    hr_text_bytes("")};
    if (end) found.inner = (hr_bytes){(const uint8_t *)slash + 1, (size_t)(end - slash - 1)};
    return found;
}

static bool has_digit(hr_bytes name)
{
    for (size_t i = 0; i < name.size; i++)
        if (strchr(DIGITS, name.data[i])) return true;
    return false;
}

/* Whether all classes hold the same folders, at least two, and nothing else. Splits do that, in any
 * language. So do classes that are kept by day or by take, but those folders have digits. */
static bool hold_same_folders(const hr_source_request *request, size_t classes)
{
    uint64_t hashes[MOST_SPLITS] = {0};
    size_t seen = 0, folders = 0;
    nested last = {hr_text_bytes(""), hr_text_bytes("")};
    for (size_t i = 0; i < request->path_count; i++) {
        nested own = folders_of(&request->paths[i]);
        if (!own.outer.size) continue;
        bool new_class = !hr_bytes_equal(own.outer, last.outer);
        if (!new_class && hr_bytes_equal(own.inner, last.inner)) continue;
        seen += new_class;
        if (!own.inner.size || has_digit(own.inner) || seen > MOST_SPLITS) return false;
        for (size_t k = 0; k <= own.inner.size; k++)
            hashes[seen - 1] = hr_key(hashes[seen - 1], own.inner.data[k]);
        folders++;
        last = own;
    }
    for (size_t i = 1; i < seen; i++)
        if (hashes[i] != hashes[0]) return false;
    return seen == classes && folders >= 2 * seen;
}

/* The words of the classes' names, or else what they hold. `*folder` is one to read alone. */
static bool find_split_folder(const hr_source_request *request, hr_strings classes,
                              const char **folder, const char **other)
{
    hr_path *names = hr_calloc(classes.count, sizeof *names);
    if (!names) return false;
    for (size_t i = 0; i < classes.count; i++) names[i].path = classes.items[i];
    hr_split_name found[2] = {{.path = classes.items[0]}, {.path = classes.items[1]}};
    bool are_splits = hr_find_splits(names, classes.count, true, found) ||
                      hold_same_folders(request, classes.count);
    hr_free(names);
    *folder = are_splits ? found[0].path : NULL;
    *other = found[1].path;
    return true;
}

static bool note_splits(const hr_source_request *request, naming name, hr_strings classes)
{
    const char *folder, *other;
    if (!find_split_folder(request, classes, &folder, &other)) return false;
    return !folder ||
           hr_buf_printf(request->notes,
                         "the folders %s and %s are taken as classes, but look like splits of the "
                         "data; read one alone, such as %.*s%s%s, or give `classes` if they are "
                         "classes\n",
                         quote(folder).text, quote(other).text, HR_SPELL(name.before), folder,
                         name.after);
}

static bool note_only_class(naming name, const char *folder, hr_buf *notes)
{
    return hr_buf_printf(notes,
                         "the folder %s is the only class, so every label is 0; if it only wraps "
                         "the data, read %.*s%s%s, or else give `classes`\n",
                         quote(folder).text, HR_SPELL(name.before), folder, name.after);
}

static bool is_set_apart(const char *name)
{
    return name[0] == '_' && name[strlen(name) - 1] == '_';
}

/* As Speech Commands has _background_noise_ beside its words. Several such names are classes. */
static bool note_folder_apart(naming name, hr_strings classes, hr_buf *notes)
{
    const char *folder = NULL;
    for (size_t i = 0; i < classes.count; i++) {
        if (!is_set_apart(classes.items[i])) continue;
        if (folder) return true;
        folder = classes.items[i];
    }
    return !folder ||
           hr_buf_printf(
               notes,
               "the folder %s is taken as a class, though its name sets it apart; for the "
               "others alone, read %.*s[!_]*/, or else give `classes`\n",
               quote(folder).text, HR_SPELL(name.before));
}

/* ---- Folders without samples ---- */

static int by_text(const void *name, const void *item)
{
    return strcmp(name, *(const char *const *)item);
}

/* Labels of a training and a validation folder disagree if one of them has such a class. */
static bool note_empty_class(const hr_path *in_class, hr_strings folders, hr_strings classes,
                             hr_buf *notes)
{
    for (size_t i = 0; i < folders.count; i++)
        if (!bsearch(folders.items[i], classes.items, classes.count, sizeof *classes.items,
                     by_text))
            return hr_buf_printf(notes,
                                 "%.*s%s: holds no sample, so it is no class and has no label; "
                                 "give `classes` to keep labels in step\n",
                                 (int)in_class->below, in_class->path, folders.items[i]);
    return true;
}

/* ---- Images beside their targets ---- */

static bool has_word(const char *name, const char *const *words)
{
    for (; *words; words++)
        if (strcasestr(name, *words)) return true;
    return false;
}

static bool names_targets(const char *name)
{
    static const char *const words[] = {"mask",  "label",  "annot",  "segment",
                                        "truth", "trimap", "gtfine", NULL};
    return has_word(name, words) || hr_bytes_alike(hr_text_bytes(name), hr_text_bytes("gt"));
}

static bool names_images(const char *name)
{
    static const char *const words[] = {"image", "img", "photo", "rgb", NULL};
    return has_word(name, words) && !names_targets(name);
}

static const char *first_that(bool (*fits)(const char *), hr_strings names)
{
    for (size_t i = 0; i < names.count; i++)
        if (fits(names.items[i])) return names.items[i];
    return NULL;
}

/* Targets that are text make no class, so all the folders of a local source are looked at. */
static hr_status list_sub_folders(const hr_source_request *request, const hr_path *in_class,
                                  hr_arena *arena, hr_strings *names)
{
    hr_strings entries = {0};
    const char *root = hr_arena_strndup(arena, in_class->path, in_class->below);
    if (!root) return HR_ENOMEM;
    hr_status rc = hr_list_folder(request->settings->filesystem, root, arena, &entries, NULL);
    if (rc) return rc;
    const char **found = hr_arena_calloc(arena, entries.count + 1, sizeof *found);
    if (!found) return HR_ENOMEM;
    size_t count = 0;
    for (size_t i = 0; i < entries.count; i++) {
        const char *name = entries.items[i] + in_class->below, *slash = strchr(name, '/');
        if (!slash) continue;
        found[count] = hr_arena_strndup(arena, name, (size_t)(slash - name));
        if (!found[count++]) return HR_ENOMEM;
    }
    *names = (hr_strings){found, count};
    return HR_OK;
}

/* The folders of classes, and those that hold no sample. */
static hr_status note_folders(const hr_source_request *request, const hr_path *in_class,
                              naming name, hr_strings classes, bool *are_pairs, hr_error *err)
{
    hr_arena arena = {0};
    hr_strings folders = classes;
    bool has_memory =
        !name.can_list || list_sub_folders(request, in_class, &arena, &folders) != HR_ENOMEM;
    const char *images = first_that(names_images, classes);
    const char *targets = first_that(names_targets, folders);
    *are_pairs = images && targets && folders.count <= MOST_PARTS;
    if (has_memory && *are_pairs)
        has_memory = hr_buf_printf(
            request->notes,
            "the folder %s is taken as a class, but %s looks like its targets; to pair their "
            "files, read %.*s%s%s and %.*s%s%s with `names`, or else give `classes`\n",
            quote(images).text, quote(targets).text, HR_SPELL(name.before), images, name.after,
            HR_SPELL(name.before), targets, name.after);
    else if (has_memory)
        has_memory = note_empty_class(in_class, folders, classes, request->notes);
    hr_arena_free(&arena);
    return has_memory ? HR_OK : hr_no_memory(err);
}

static hr_status note_classes(const hr_source_request *request, const hr_path *in_class,
                              naming name, hr_strings classes, hr_error *err)
{
    hr_buf *notes = request->notes;
    hr_status rc = hr_note_alike_classes(classes, notes, err);
    bool are_pairs = false;
    if (!rc && in_class) rc = note_folders(request, in_class, name, classes, &are_pairs, err);
    if (rc || are_pairs) return rc;
    bool noted = true;
    if (classes.count > 1)
        noted = note_splits(request, name, classes) && note_numbers(classes, notes);
    else if (in_class)
        noted = note_only_class(name, classes.items[0], notes);
    if (noted && name.can_list && classes.count > 1)
        noted = note_folder_apart(name, classes, notes);
    return noted ? HR_OK : hr_no_memory(err);
}

hr_status hr_note_class_folders(const hr_source_request *request, const hr_path *in_class,
                                hr_strings classes, hr_error *err)
{
    naming name = {hr_text_bytes(""), "", in_class && !hr_is_url(in_class->path)};
    if (in_class) name.before = (hr_bytes){(const uint8_t *)in_class->path, in_class->below};
    return note_classes(request, in_class, name, classes, err);
}

hr_status hr_note_archived_classes(const hr_source_request *members, const char *before,
                                   const char *after, hr_strings classes, hr_error *err)
{
    naming name = {hr_text_bytes(before), after, false};
    hr_path in_class = members->paths[0];
    return note_classes(members, &in_class, name, classes, err);
}
