/* A file that names the files to read: lines of path and label, or a CSV with such columns. */
#include "core/number.h"
#include "core/span.h"
#include "io/paths.h"
#include "io/stream.h"
#include "readers/file_set.h"
#include "readers/list_rows.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>

#define NO_COLUMN (-1)
#define LABEL_TITLES "label|class|target|category|labels|Label|Class|Target|Category"

enum { HEADER_AUTO, HEADER_YES, HEADER_NO };

typedef struct list_source {
    hr_file_set set;
    const char *path, *label, *root, *suffix;
    int header;
} list_source;

/* One list, and what its first rows have shown. */
typedef struct layout {
    const char *list;
    const char *root, *suffix;
    hr_list_rows rows;
    int path, label, cells;
} layout;

/* False if the path is too long. */
static bool resolve(const layout *self, hr_bytes cell, char path[PATH_MAX])
{
    bool absolute = cell.size && cell.data[0] == '/';
    const char *root = absolute ? "" : self->root;
    int folder = absolute || *root == '/' ? 0 : (int)(hr_base_name(self->list) - self->list);
    bool slash = *root && root[strlen(root) - 1] != '/';
    int length =
        snprintf(path, PATH_MAX, "%.*s%s%s%.*s%s", folder, self->list, root, slash ? "/" : "",
                 (int)HR_MIN(cell.size, PATH_MAX), (const char *)cell.data, self->suffix);
    if (length >= PATH_MAX) return false;
    /* Lists written on Windows. */
    for (char *at = path + folder; (at = strchr(at, '\\'));) *at = '/';
    return true;
}

static bool names_file(const layout *self, hr_bytes cell)
{
    char path[PATH_MAX];
    struct stat info;
    return cell.size && resolve(self, cell, path) && stat(path, &info) == 0 &&
           S_ISREG(info.st_mode);
}

static int column_titled(const hr_list_row *header, const char *titles)
{
    for (int i = 0; i < header->count; i++) {
        char title[128];
        snprintf(title, sizeof title, "%.*s", (int)header->cells[i].size,
                 (const char *)header->cells[i].data);
        if (hr_choice_index(titles, title) >= 0) return i;
    }
    return NO_COLUMN;
}

static bool is_title(const char *column)
{
    return column && column[strspn(column, "0123456789")] && strcmp(column, "none") != 0;
}

/* A row of words, of which none names a file. */
static bool is_header(const layout *self, const hr_list_row *row)
{
    for (int i = 0; i < row->count; i++) {
        hr_bytes cell = row->cells[i];
        if (names_file(self, cell) || hr_is_image_name(cell) || memchr(cell.data, '/', cell.size))
            return false;
        if (cell.size && cell.data[0] >= '0' && cell.data[0] <= '9') return false;
    }
    return true;
}

static hr_status find_column(const layout *self, const char *wanted, const hr_list_row *first,
                             int *column, hr_error *err)
{
    int64_t number = NO_COLUMN;
    if (is_title(wanted))
        number = column_titled(first, wanted);
    else if (!hr_parse_int64(wanted, strlen(wanted), &number) || number >= first->count)
        number = NO_COLUMN;
    *column = (int)number;
    if (number >= 0) return HR_OK;
    hr_error_set(err, HR_EINVAL, "%s: has no column '%s'; its first row is", self->list, wanted);
    for (int i = 0; i < first->count; i++)
        hr_error_append(err, " %s", hr_quote(first->cells[i].data, first->cells[i].size).text);
    return HR_EINVAL;
}

static int guess_path_column(const layout *self, const hr_list_row *row)
{
    for (int i = 0; i < row->count; i++)
        if (names_file(self, row->cells[i])) return i;
    for (int i = 0; i < row->count; i++)
        if (hr_is_image_name(row->cells[i])) return i;
    return 0;
}

static hr_status choose_label(const list_source *options, layout *self, const hr_list_row *first,
                              bool header, hr_error *err)
{
    self->label = NO_COLUMN;
    if (options->label && strcmp(options->label, "none") == 0) return HR_OK;
    if (options->label) return find_column(self, options->label, first, &self->label, err);
    if (first->count == 1) return HR_OK;
    if (header) self->label = column_titled(first, LABEL_TITLES);
    /* pandas leaves the title of its row numbers empty. */
    int numbers = header && !first->cells[0].size;
    if (self->label == NO_COLUMN && first->count - numbers == 2)
        self->label = self->path == numbers ? numbers + 1 : numbers;
    if (self->label != NO_COLUMN || first->count - numbers == 1) return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "%s: has %d columns; say which is the label with list(label=COLUMN), or "
                   "list(label=none)",
                   self->list, first->count);
}

/* Settles the columns, and moves past a header. */
static hr_status lay_out(const list_source *options, layout *self, hr_error *err)
{
    hr_list_row first, second;
    hr_list_rows after_first = self->rows;
    if (!hr_list_next(&after_first, &first))
        return hr_fail(err, HR_EDATA, "%s: the list is empty", self->list);
    bool header =
        options->header == HEADER_AUTO
            ? is_title(options->path) || is_title(options->label) || is_header(self, &first)
            : options->header == HEADER_YES;
    if (header) self->rows = after_first;
    if (!header || !hr_list_next(&after_first, &second)) second = first;
    self->cells = first.count;
    self->path = HR_MIN(guess_path_column(self, &second), first.count - 1);
    hr_status rc =
        options->path ? find_column(self, options->path, &first, &self->path, err) : HR_OK;
    return rc ? rc : choose_label(options, self, &first, header, err);
}

static hr_status add_entry(list_source *self, const layout *list, const hr_list_row *row,
                           hr_error *err)
{
    hr_arena *arena = &self->set.source.arena;
    hr_file_entry entry = {0};
    char path[PATH_MAX];
    if (row->count != list->cells)
        entry.problem = row->count < list->cells ? "the row has fewer columns than the first"
                                                 : "the row has more columns than the first";
    else if (!row->cells[list->path].size || !resolve(list, row->cells[list->path], path))
        entry.problem = "the row's path is empty or too long";
    else if (list->label != NO_COLUMN && !(entry.name = row->cells[list->label]).size)
        entry.problem = "the row's label is empty";
    entry.path = entry.problem ? hr_arena_printf(arena, "%s:%" PRId64, list->list, row->line)
                               : hr_arena_strdup(arena, path);
    bool added = entry.path && hr_buf_append(&self->set.entries, &entry, sizeof entry);
    return added ? HR_OK : hr_no_memory(err);
}

static hr_status read_text(const char *path, hr_buf *text, hr_error *err)
{
    hr_file *file;
    hr_stream *stream = NULL;
    uint8_t head[64];
    hr_status rc = hr_file_open(path, false, &file, err);
    size_t size = rc ? 0 : (size_t)HR_MIN(hr_file_size(file), (int64_t)sizeof head);
    if (!rc) rc = hr_file_read(file, 0, head, size, err);
    if (!rc) rc = hr_stream_open(file, hr_compression_of((hr_bytes){head, size}), &stream, err);
    if (!rc) rc = hr_stream_as_utf8(&stream, err);
    if (!rc) rc = hr_stream_append(stream, SIZE_MAX, text, err);
    if (rc == HR_EDATA) hr_error_prefix(err, "%s", path);
    hr_stream_close(stream);
    hr_file_close(file);
    return rc == HR_END ? HR_OK : rc;
}

/* The entries' names point into `text`. */
static hr_status add_list(list_source *self, const char *path, hr_buf *text, bool *labelled,
                          hr_error *err)
{
    layout list = {.list = path, .root = self->root, .suffix = self->suffix};
    hr_status rc = read_text(path, text, err);
    if (rc) return rc;
    list.rows = hr_list_start(path, (hr_bytes){text->data, text->size});
    list.rows.every_space = self->path || (self->label && strcmp(self->label, "none") != 0);
    if ((rc = lay_out(self, &list, err))) return rc;
    *labelled = list.label != NO_COLUMN;
    list.rows.unescape = true;
    for (hr_list_row row; !rc && hr_list_next(&list.rows, &row);)
        rc = add_entry(self, &list, &row, err);
    return rc;
}

/* Whole numbers are labels as they are, unless `classes` has them as names. */
static hr_status number_labels(list_source *self, hr_strings classes, hr_error *err)
{
    const hr_file_entry *fraction = NULL, *outside = NULL;
    bool looked = false;
    for (size_t i = 0; i < HR_BUF_COUNT(self->set.entries, hr_file_entry); i++) {
        hr_file_entry *entry = &HR_BUF_ITEMS(self->set.entries, hr_file_entry)[i];
        const char *text = (const char *)entry->name.data;
        double value;
        if (entry->problem) continue;
        for (size_t c = 0; c < classes.count && !looked; c++)
            if (hr_bytes_equal(entry->name, hr_text_bytes(classes.items[c])))
                return hr_file_set_number(&self->set, classes, err);
        looked = true;
        if (!hr_parse_int64(text, entry->name.size, &entry->label)) {
            if (!hr_parse_double(text, entry->name.size, &value))
                return hr_file_set_number(&self->set, classes, err);
            if (value == floor(value) && fabs(value) < 0x1p53)
                entry->label = (int64_t)value;
            else if (!fraction)
                fraction = entry;
        }
        if (!outside && classes.count && (uint64_t)entry->label >= classes.count) outside = entry;
    }
    self->set.source.classes = classes;
    const hr_file_entry *bad = fraction ? fraction : outside;
    if (!bad) return HR_OK;
    return hr_fail(err, HR_EDATA, "%s: its label %s is %s", bad->path,
                   hr_quote(bad->name.data, bad->name.size).text,
                   fraction ? "neither a whole number nor a name; if it is a name, give `classes`"
                            : "not the number of one of `classes`");
}

static hr_status open_list(hr_source *source, const hr_source_request *request, hr_error *err)
{
    list_source *self = (list_source *)source;
    source->ops = &hr_file_set_ops;
    hr_buf *texts = hr_arena_calloc(&source->arena, request->path_count, sizeof *texts);
    if (!texts) return hr_no_memory(err);
    hr_status rc = HR_OK;
    bool labelled = false;
    for (size_t i = 0; i < request->path_count && !rc; i++) {
        bool before = labelled;
        rc = add_list(self, request->paths[i].path, &texts[i], &labelled, err);
        if (!rc && i && labelled != before)
            rc = hr_fail(err, HR_EDATA, "%s: has %slabels, unlike %s", request->paths[i].path,
                         labelled ? "" : "no ", request->paths[0].path);
    }
    if (!rc && labelled) rc = number_labels(self, request->settings->classes, err);
    for (size_t i = 0; i < request->path_count; i++) hr_buf_free(&texts[i]);
    hr_file_set_finish(&self->set, labelled);
    return rc;
}

/* Text whose first or second row names a file that is there. */
static hr_match sniff(const char *path, hr_bytes head)
{
    char narrow[256];
    if (hr_is_utf16(head)) {
        size_t size = 0;
        for (size_t i = 0; i < head.size && size < sizeof narrow; i++)
            if (head.data[i] && head.data[i] < 0xFE) narrow[size++] = (char)head.data[i];
        head = (hr_bytes){(const uint8_t *)narrow, size};
    }
    if (!hr_is_text(head)) return HR_MATCH_NONE;
    if (hr_starts_with(head, "\xEF\xBB\xBF", 3)) head = (hr_bytes){head.data + 3, head.size - 3};
    layout list = {.list = path, .root = "", .suffix = "", .rows = hr_list_start(path, head)};
    hr_list_row row;
    for (int i = 0; i < 3 && hr_list_next(&list.rows, &row); i++) {
        hr_bytes cell = row.cells[guess_path_column(&list, &row)];
        bool like_path = memchr(cell.data, '.', cell.size) || memchr(cell.data, '/', cell.size);
        if (like_path && names_file(&list, cell)) return HR_MATCH_GUESS;
        if (hr_is_image_name(cell) && row.count <= 2 && !memchr(cell.data, ' ', cell.size))
            return HR_MATCH_GUESS;
    }
    return HR_MATCH_NONE;
}

static const hr_option options[] = {
    {.name = "path",
     .help = "The column of file names, by title or number (the first that names a file)",
     .type = HR_OPT_STRING,
     .offset = offsetof(list_source, path)},
    {.name = "label",
     .help = "The column of labels, or `none` (the other of two, or one titled label or class)",
     .type = HR_OPT_STRING,
     .offset = offsetof(list_source, label)},
    {.name = "root",
     .help = "The folder of the files, relative to the list's",
     .type = HR_OPT_STRING,
     .offset = offsetof(list_source, root),
     .def = "\"\""},
    {.name = "suffix",
     .help = "What to add to each name, such as \".jpg\"",
     .type = HR_OPT_STRING,
     .offset = offsetof(list_source, suffix),
     .def = "\"\""},
    {.name = "header",
     .help = "Whether the first row holds titles",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(list_source, header),
     .def = "auto",
     .choices = "auto|true|false"},
    {0},
};

const hr_format hr_format_list = {
    .name = "list",
    .help = "The files that a text or CSV file names, as `data`, with their `label` if it has any",
    .options = options,
    .source_size = sizeof(list_source),
    .sniff = sniff,
    .open = open_list,
};
