#include "readers/files/list_layout.h"

#include "core/base/number.h"
#include "core/base/span.h"
#include "io/files/paths.h"
#include "io/files/url.h"
#include "io/text/encoding.h"
#include "io/text/utf8.h"

#include <stdio.h>

/* Frozen: which rows of a list are files depends on these. So many lines of titles and remarks may
 * precede the first file, and so many rows are compared with one that may be a header. */
#define MOST_LINES_ABOVE 16
#define MOST_ROWS_COMPARED 10000
/* Frozen: whether text is taken for a list depends on these. So many rows may show a file, within
 * so many characters if they have to be converted. */
#define SNIFFED_ROWS 3
#define SNIFFED_CHARACTERS 256

enum { HEADER_AUTO, HEADER_YES, HEADER_NO };

bool hr_list_resolve(const hr_list_layout *self, hr_bytes cell, char path[PATH_MAX])
{
    char start[16];
    snprintf(start, sizeof start, "%.*s", (int)HR_MIN(cell.size, 15), (const char *)cell.data);
    bool absolute = *start == '/' || hr_is_url(start);
    const char *root = absolute ? "" : self->root;
    int folder = absolute || *root == '/' || hr_is_url(root)
                     ? 0
                     : (int)(hr_base_name(self->list) - self->list);
    bool slash = *root && root[strlen(root) - 1] != '/';
    int length =
        snprintf(path, PATH_MAX, "%.*s%s%s%.*s%s", folder, self->list, root, slash ? "/" : "",
                 (int)HR_MIN(cell.size, PATH_MAX), (const char *)cell.data, self->suffix);
    if (length >= PATH_MAX) return false;
    /* Lists written on Windows. */
    for (char *at = path + folder; *at; at++)
        if (*at == '\\') *at = '/';
    return true;
}

static bool holds_url(hr_bytes cell)
{
    return cell.size && memmem(cell.data, cell.size, "://", 3);
}

static bool names_file(const hr_list_layout *self, hr_bytes cell)
{
    char path[PATH_MAX];
    if (!cell.size || holds_url(cell) || !hr_list_resolve(self, cell, path)) return false;
    /* A guess asks no server that the user has not named, and none about every cell of a table. */
    const char *dot = strrchr(hr_base_name(path), '.');
    bool has_extension = dot && hr_lower((uint8_t)dot[1]) >= 'a' && strlen(dot) <= 6;
    return (has_extension || !hr_is_url(path)) && hr_path_size(self->filesystem, path) >= 0;
}

static int column_titled(const hr_list_row *header, const char *titles)
{
    for (int i = 0; i < header->count; i++) {
        hr_bytes cell = header->cells[i];
        char title[128];
        size_t size = 0;
        for (size_t at = 0; at < cell.size && size + 1 < sizeof title; at++) {
            title[size++] = (char)cell.data[at];
            at += cell.data[at] == '"' && at + 1 < cell.size && cell.data[at + 1] == '"';
        }
        title[size] = '\0';
        if (hr_choice_index(titles, title) >= 0) return i;
    }
    return HR_NO_COLUMN;
}

static bool is_title(const char *column)
{
    return column && column[strspn(column, "0123456789")] && strcmp(column, "none") != 0;
}

/* Whether another row has some of its cells, as a label has, but not all, as a header's repeat. */
static bool shares_cells(const hr_list_row *row, hr_list_rows rest)
{
    hr_list_row other;
    for (int seen = 0; seen < MOST_ROWS_COMPARED && hr_list_next(&rest, &other); seen++) {
        bool same = false, different = false;
        for (int i = 0; i < HR_MIN(row->count, other.count); i++) {
            if (!row->cells[i].size) continue;
            if (hr_bytes_equal(row->cells[i], hr_utf8_without_mark(other.cells[i])))
                same = true;
            else
                different = true;
        }
        if (same && different) return true;
    }
    return false;
}

/* A row of words, of which none names a file. */
static bool is_header(const hr_list_layout *self, const hr_list_row *row, hr_list_rows rest)
{
    for (int i = 0; i < row->count; i++) {
        hr_bytes cell = row->cells[i];
        if (names_file(self, cell) || hr_is_media_name(self->rows.media, cell) ||
            memchr(cell.data, '/', cell.size))
            return false;
        if (cell.size && cell.data[0] >= '0' && cell.data[0] <= '9') return false;
    }
    return column_titled(row, HR_LABEL_TITLES) != HR_NO_COLUMN || !shares_cells(row, rest);
}

static hr_status find_column(const hr_list_layout *self, const char *wanted,
                             const hr_list_row *first, int *column, hr_error *err)
{
    int64_t number = HR_NO_COLUMN;
    if (is_title(wanted))
        number = column_titled(first, wanted);
    else if (!hr_parse_int64(wanted, strlen(wanted), &number) || number >= first->count)
        number = HR_NO_COLUMN;
    *column = (int)number;
    if (number >= 0) return HR_OK;
    hr_error_set(err, HR_EINVAL, "%s: has no column '%s'; its first row is", self->list, wanted);
    for (int i = 0; i < first->count; i++)
        hr_error_append(err, " %s", hr_quote(first->cells[i].data, first->cells[i].size).text);
    return HR_EINVAL;
}

static int guess_path_column(const hr_list_layout *self, const hr_list_row *row)
{
    for (int i = 0; i < row->count; i++)
        if (names_file(self, row->cells[i])) return i;
    for (int i = 0; i < row->count; i++)
        if (hr_is_media_name(self->rows.media, row->cells[i])) return i;
    for (int i = 0; i < row->count; i++)
        if (holds_url(row->cells[i])) return i;
    return 0;
}

static bool is_like_path(hr_bytes cell)
{
    return memchr(cell.data, '.', cell.size) || memchr(cell.data, '/', cell.size);
}

/* The rows before `files`, cut as those are. */
static hr_list_rows rows_above(const hr_list_layout *self, const hr_list_rows *files)
{
    hr_list_rows above = self->rows;
    above.separator = files->separator;
    above.text.size = (size_t)(files->text.data - above.text.data);
    return above;
}

/* Finds the first row that names a file, and its separator. False unless there are titles or
 * remarks above it: more than a header, and nothing that could name a missing file. */
static bool find_first_file(const hr_list_layout *self, hr_list_rows *files, hr_list_row *file)
{
    int column = HR_NO_COLUMN, count = 0;
    for (hr_list_rows next = self->rows; column == HR_NO_COLUMN; count++) {
        *files = hr_list_start(next.media, self->list, next.text);
        files->line = next.line;
        files->every_space = next.every_space;
        next = *files;
        if (count > MOST_LINES_ABOVE || !hr_list_next(&next, file)) return false;
        int guess = guess_path_column(self, file);
        hr_bytes cell = file->cells[guess];
        if (hr_is_media_name(self->rows.media, cell) ||
            (is_like_path(cell) && names_file(self, cell)))
            column = guess;
    }
    hr_list_row row;
    hr_list_rows above = self->rows;
    if (count == 1 || (count == 2 && above.separator != ' ' && hr_list_next(&above, &row) &&
                       row.count >= file->count))
        return false;
    for (above = rows_above(self, files); hr_list_next(&above, &row);)
        if (row.count == file->count && is_like_path(row.cells[column])) return false;
    return true;
}

/* Passes over titles and remarks, and returns whether a header was among them. That is the last
 * line as wide as the rows, unless an earlier one has the titles that are looked for. */
static bool pass_preamble(const hr_list_options *options, hr_list_layout *self, hr_list_rows files,
                          const hr_list_row *file, hr_list_row *header)
{
    const char *titles = is_title(options->label)  ? options->label
                         : is_title(options->path) ? options->path
                                                   : HR_LABEL_TITLES;
    bool found = false;
    hr_list_rows above = rows_above(self, &files);
    for (hr_list_row row; hr_list_next(&above, &row);) {
        if (hr_list_filled_cells(&row) < hr_list_filled_cells(file) || row.count != file->count ||
            (found && column_titled(header, titles) != HR_NO_COLUMN))
            continue;
        *header = row;
        found = true;
    }
    self->rows = files;
    return found;
}

static hr_status choose_label(const hr_list_options *options, hr_list_layout *self,
                              const hr_list_row *first, bool header, hr_error *err)
{
    self->label = HR_NO_COLUMN;
    if (options->label && strcmp(options->label, "none") == 0) return HR_OK;
    if (options->label) return find_column(self, options->label, first, &self->label, err);
    if (first->count == 1) return HR_OK;
    if (header) self->label = column_titled(first, HR_LABEL_TITLES);
    /* pandas leaves the title of its row numbers empty. */
    int numbers = header && !first->cells[0].size;
    if (self->label == HR_NO_COLUMN && first->count - numbers == 2)
        self->label = self->path == numbers ? numbers + 1 : numbers;
    if (self->label != HR_NO_COLUMN || first->count - numbers == 1) return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "%s: has %d columns; say which is the label with list(label=COLUMN), or "
                   "list(label=none); a chain such as csv(text=COLUMN) | read_file keeps them all",
                   self->list, first->count);
}

hr_status hr_list_lay_out(const hr_list_options *options, hr_list_layout *self, hr_error *err)
{
    hr_list_row first, second;
    hr_list_rows rest;
    bool header;
    if (options->header == HEADER_AUTO && find_first_file(self, &rest, &second)) {
        header = pass_preamble(options, self, rest, &second, &first);
        if (!header) first = second;
    } else {
        rest = self->rows;
        if (!hr_list_next(&rest, &first))
            return hr_fail(err, HR_EDATA, "%s: the list is empty", self->list);
        header = options->header == HEADER_AUTO
                     ? is_title(options->path) || is_title(options->label) ||
                           is_header(self, &first, rest)
                     : options->header == HEADER_YES;
        if (header) self->rows = rest;
        if (!header || !hr_list_next(&rest, &second)) second = first;
    }
    /* Some programs end each row with a separator. Without a header, that may be a lost label. */
    first.count = HR_MIN(first.count,
                         HR_MAX(HR_MAX(hr_list_filled_cells(&first), hr_list_filled_cells(&second)),
                                header ? 1 : 2));
    self->cells = first.count;
    self->path = HR_MIN(guess_path_column(self, &second), first.count - 1);
    hr_status rc =
        options->path ? find_column(self, options->path, &first, &self->path, err) : HR_OK;
    return rc ? rc : choose_label(options, self, &first, header, err);
}

hr_match hr_list_sniff(const hr_candidate *file)
{
    const char *path = file->path;
    hr_bytes head = file->head;
    hr_encoding encoding = hr_encoding_for(head, file->encoding);
    if (encoding.iconv_name && encoding.unit_size)
        head.size = HR_MIN(head.size, encoding.mark_size + SNIFFED_CHARACTERS * encoding.unit_size);
    uint8_t converted[4 * SNIFFED_CHARACTERS];
    head = hr_head_decode(head, file->encoding, converted, sizeof converted);
    if (!hr_is_text(head)) return HR_MATCH_NONE;
    hr_list_layout list = {.filesystem = file->filesystem,
                           .list = path,
                           .root = "",
                           .suffix = "",
                           .rows = hr_list_start(file->media, path, head)};
    hr_list_row row;
    hr_list_rows files;
    if (find_first_file(&list, &files, &row) &&
        names_file(&list, row.cells[guess_path_column(&list, &row)]))
        return HR_MATCH_GUESS;
    for (int i = 0; i < SNIFFED_ROWS && hr_list_next(&list.rows, &row); i++) {
        hr_bytes cell = row.cells[guess_path_column(&list, &row)];
        if (is_like_path(cell) && names_file(&list, cell)) return HR_MATCH_GUESS;
        if (hr_is_media_name(file->media, cell) && row.count <= 2 &&
            !memchr(cell.data, ' ', cell.size))
            return HR_MATCH_GUESS;
    }
    return HR_MATCH_NONE;
}
