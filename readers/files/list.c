/* A file that names the files to read: lines of path and label, or a CSV with such columns. */
#include "core/base/number.h"
#include "core/base/span.h"
#include "io/files/url.h"
#include "io/text/encoding.h"
#include "readers/files/class_notes.h"
#include "readers/files/file_set.h"
#include "readers/files/list_json.h"

#include <inttypes.h>
#include <math.h>

/* Totals may take a few rows, which only the end of a list is searched for. */
#define MOST_BYTES_BELOW_TOTALS 256

typedef struct list_source {
    hr_file_set set;
    hr_list_options options;
} list_source;

/* Spreadsheets end a table with such a row. Its cells are no labels. */
static bool is_totals_row(const hr_list_layout *list, const hr_list_row *row)
{
    static const char *const words[] = {"total", "totals", "total:",  "grand total",
                                        "sum",   "count",  "average", "mean"};
    if (list->rows.text.size > MOST_BYTES_BELOW_TOTALS) return false;
    hr_bytes cell =
        row->cells[list->path < row->count && row->cells[list->path].size ? list->path : 0];
    char path[PATH_MAX];
    for (size_t i = 0; i < HR_COUNT(words); i++)
        if (hr_bytes_alike(cell, hr_text_bytes(words[i])))
            return hr_list_resolve(list, cell, path) && hr_path_size(list->filesystem, path) < 0;
    return false;
}

/* Between spaces only the last word is a label, so the others have become part of the path. */
static bool has_labels_in_path(const hr_list_layout *list, hr_bytes cell, const char *path)
{
    const uint8_t *space = list->rows.separator == ' ' ? memchr(cell.data, ' ', cell.size) : NULL;
    const hr_media_kind *media = list->rows.media;
    return space && hr_is_media_name(media, (hr_bytes){cell.data, (size_t)(space - cell.data)}) &&
           !hr_is_media_name(media, cell) && hr_path_size(list->filesystem, path) < 0;
}

static hr_status add_entry(list_source *self, const hr_list_layout *list, const hr_list_row *row,
                           hr_error *err)
{
    hr_arena *arena = &self->set.source.arena;
    hr_file_entry entry = {0};
    char path[PATH_MAX];
    if (is_totals_row(list, row) && hr_correct(self->set.source.corrections, HR_CORRECTS_ROWS))
        entry.problem = "the row holds totals, and names no file; remove it";
    else if (row->count < list->cells || hr_list_filled_cells(row) > list->cells)
        entry.problem = row->count < list->cells ? "the row has fewer columns than the first"
                                                 : "the row has more columns than the first";
    else if (!row->cells[list->path].size || !hr_list_resolve(list, row->cells[list->path], path))
        entry.problem = "the row's path is empty or too long";
    else if (has_labels_in_path(list, row->cells[list->path], path) &&
             hr_correct(self->set.source.corrections, HR_CORRECTS_ROWS))
        entry.problem = "the row has several labels, but a list gives one; keep them all with "
                        "the format text and the chain csv(text=0, label=\"1:\") | read_file, or "
                        "choose its column with the format list(label=1)";
    else if (list->label != HR_NO_COLUMN && !row->cells[list->label].size)
        entry.problem = "the row's label is empty";
    else if (list->label != HR_NO_COLUMN)
        entry.name = row->cells[list->label];
    if (!entry.problem && hr_is_url(path) && hr_url_check(path, NULL))
        entry.problem = "the row's URL is malformed, or is not http, https or s3";
    hr_status rc = HR_OK;
    if (entry.problem)
        entry.path = hr_arena_printf(arena, "%s:%" PRId64, list->list, row->line);
    else if (!hr_is_url(path))
        entry.path = hr_arena_strdup(arena, path);
    else
        rc = hr_url_name(list->filesystem, path, false, &entry.path, err);
    if (rc) return rc;
    bool added = entry.path && hr_buf_append(&self->set.entries, &entry, sizeof entry);
    return added ? HR_OK : hr_no_memory(err);
}

static hr_status add_bad_entry(list_source *self, const hr_list_layout *list, int64_t line,
                               const char *problem, hr_error *err)
{
    hr_arena *arena = &self->set.source.arena;
    hr_file_entry entry = {.path = hr_arena_printf(arena, "%s:%" PRId64, list->list, line),
                           .problem = hr_arena_strdup(arena, problem)};
    bool added =
        entry.path && entry.problem && hr_buf_append(&self->set.entries, &entry, sizeof entry);
    return added ? HR_OK : hr_no_memory(err);
}

/* A label with escapes lies in the tape, which the next row takes. So it moves to where its row
 * was, which is longer. */
static hr_status add_json_rows(list_source *self, hr_list_layout *list, hr_json_list *json,
                               hr_error *err)
{
    for (;;) {
        uint8_t *start = (uint8_t *)list->rows.text.data;
        hr_list_row row;
        hr_error why;
        hr_status rc = hr_json_list_next(json, &list->rows, &row, &why);
        if (rc == HR_END) return HR_OK;
        if (rc && rc != HR_EDATA) return hr_error_copy(err, &why);
        size_t before = self->set.entries.size;
        rc = rc ? add_bad_entry(self, list, row.line, why.message, err)
                : add_entry(self, list, &row, err);
        if (rc) return rc;
        hr_bytes *name = &((hr_file_entry *)(self->set.entries.data + before))->name;
        if (name->size) name->data = memmove(start, name->data, name->size);
    }
}

static hr_status read_text(const hr_filesystem *filesystem, const char *path, const char *encoding,
                           hr_buf *text, hr_error *err)
{
    hr_file *file;
    hr_stream *stream = NULL;
    uint8_t head[64];
    hr_status rc = hr_file_open(filesystem, path, false, &file, err);
    size_t size = rc ? 0 : (size_t)HR_MIN(hr_file_size(file), (int64_t)sizeof head);
    if (!rc) rc = hr_file_read(file, 0, head, size, err);
    if (!rc) rc = hr_stream_open(file, hr_compression_of((hr_bytes){head, size}), &stream, err);
    if (!rc) rc = hr_stream_decode(&stream, encoding, err);
    if (!rc) rc = hr_stream_append(stream, SIZE_MAX, text, err);
    if (rc == HR_EDATA) hr_error_prefix(err, "%s", path);
    hr_stream_close(stream);
    hr_file_close(file);
    return rc == HR_END ? HR_OK : rc;
}

/* The entries' names point into `text`. */
static hr_status add_list(list_source *self, const char *path, hr_buf *text, bool *labelled,
                          const hr_source_request *request, hr_error *err)
{
    hr_list_layout list = {.filesystem = self->set.source.filesystem,
                           .list = path,
                           .root = self->options.root,
                           .suffix = self->options.suffix};
    const char *encoding = request->settings->encoding;
    hr_status rc = read_text(list.filesystem, path, encoding, text, err);
    if (!rc)
        rc = hr_note_unless_utf8(path, (hr_bytes){text->data, text->size}, encoding, request->notes,
                                 err);
    if (rc) return rc;
    list.rows = hr_list_start(request->media, path, (hr_bytes){text->data, text->size});
    hr_json_list json = {0};
    rc = hr_json_list_start(&json, &self->options, &list, &self->set.source.arena, err);
    if (!rc && json.path) rc = add_json_rows(self, &list, &json, err);
    hr_json_tape_free(&json.tape);
    *labelled = json.label != NULL;
    if (rc || json.path) return rc;
    list.rows.every_space =
        self->options.path || (self->options.label && strcmp(self->options.label, "none") != 0);
    rc = hr_list_lay_out(&self->options, &list, err);
    if (rc) return rc;
    if (list.rows.line > 1 &&
        !hr_buf_printf(request->notes, "%s: the files start below line %" PRId64 "\n", path,
                       list.rows.line))
        return hr_no_memory(err);
    *labelled = list.label != HR_NO_COLUMN;
    list.rows.unescape = true;
    for (hr_list_row row; !rc && hr_list_next(&list.rows, &row);)
        rc = add_entry(self, &list, &row, err);
    return rc;
}

static bool is_number(hr_bytes label)
{
    double ignored;
    return hr_parse_double((const char *)label.data, label.size, &ignored) && isfinite(ignored);
}

/* One "NA" or typo among numbers must not turn them all into names, numbered anew. */
static hr_status reject_stray_names(list_source *self, hr_error *err)
{
    hr_file_entry *entries = HR_BUF_ITEMS(self->set.entries, hr_file_entry);
    size_t count = HR_BUF_COUNT(self->set.entries, hr_file_entry), numbers = 0, names = 0;
    for (size_t i = 0; i < count; i++) {
        if (entries[i].problem) continue;
        if (is_number(entries[i].name))
            numbers++;
        else
            names++;
    }
    for (size_t i = 0; names && numbers > names && i < count; i++) {
        hr_file_entry *entry = &entries[i];
        if (entry->problem || is_number(entry->name)) continue;
        entry->problem = hr_arena_printf(
            &self->set.source.arena,
            "its label %s is no number, as most are; if all are names, give `classes`",
            hr_quote(entry->name.data, entry->name.size).text);
        if (!entry->problem) return hr_no_memory(err);
    }
    return HR_OK;
}

static hr_status take_fractions(list_source *self, const hr_file_entry *first, hr_buf *notes,
                                hr_error *err)
{
    for (size_t i = 0; i < HR_BUF_COUNT(self->set.entries, hr_file_entry); i++) {
        hr_file_entry *entry = &HR_BUF_ITEMS(self->set.entries, hr_file_entry)[i];
        double value = 0;
        if (!entry->problem)
            (void)hr_parse_double((const char *)entry->name.data, entry->name.size, &value);
        entry->label = 0;
        entry->fraction = (float)value;
    }
    self->set.fractions = true;
    bool noted = hr_buf_printf(
        notes,
        "%s: its label %s is a fraction, so all are float32; if they are names, give `classes`\n",
        first->path, hr_quote(first->name.data, first->name.size).text);
    return noted ? HR_OK : hr_no_memory(err);
}

/* Whole numbers are labels as they are, unless `classes` has them as names. */
static hr_status number_labels(list_source *self, hr_strings classes, hr_buf *notes, hr_error *err)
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
    if (fraction && !classes.count) return take_fractions(self, fraction, notes, err);
    const hr_file_entry *bad = fraction ? fraction : outside;
    if (!bad) return HR_OK;
    return hr_fail(err, HR_EDATA, "%s: its label %s is not the number of one of `classes`",
                   bad->path, hr_quote(bad->name.data, bad->name.size).text);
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
        rc = add_list(self, request->paths[i].path, &texts[i], &labelled, request, err);
        if (!rc && i && labelled != before)
            rc = hr_fail(err, HR_EDATA, "%s: has %slabels, unlike %s", request->paths[i].path,
                         labelled ? "" : "no ", request->paths[0].path);
    }
    if (!rc && labelled && !request->settings->classes.count) rc = reject_stray_names(self, err);
    if (!rc && labelled) rc = number_labels(self, request->settings->classes, request->notes, err);
    if (!rc && !request->settings->classes.count)
        rc = hr_note_alike_classes(source->classes, request->notes, err);
    for (size_t i = 0; i < request->path_count; i++) hr_buf_free(&texts[i]);
    hr_file_set_finish(&self->set, labelled);
    return rc;
}

static const hr_option options[] = {
    {.name = "path",
     .help = "The column of file names, by title or number (the first that names a file)",
     .type = HR_OPT_STRING,
     .offset = offsetof(list_source, options.path)},
    {.name = "label",
     .help = "The column of labels, or `none` (the other of two, or one titled label or class)",
     .type = HR_OPT_STRING,
     .offset = offsetof(list_source, options.label)},
    {.name = "root",
     .help = "The folder of the files, relative to the list's",
     .type = HR_OPT_STRING,
     .offset = offsetof(list_source, options.root),
     .flags = HR_READS_PATH,
     .def = "\"\""},
    {.name = "suffix",
     .help = "What to add to each name, such as \".jpg\"",
     .type = HR_OPT_STRING,
     .offset = offsetof(list_source, options.suffix),
     .def = "\"\""},
    {.name = "header",
     .help = "Whether the first row holds titles",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(list_source, options.header),
     .def = "auto",
     .choices = "auto|true|false"},
    {0},
};

const hr_format hr_format_list = {
    .name = "list",
    .help = "The files that a text, CSV or JSON Lines file names, as `data`, with their `label` if "
            "it has any",
    .options = options,
    .source_size = sizeof(list_source),
    .names_files = true,
    .sniff = hr_list_sniff,
    .open = open_list,
};
