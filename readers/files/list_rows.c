#include "readers/files/list_rows.h"

#include "core/base/span.h"
#include "io/files/paths.h"
#include "io/text/delimited.h"

bool hr_is_media_name(const hr_media_kind *media, hr_bytes cell)
{
    char end[8];
    size_t size = HR_MIN(cell.size, sizeof end - 1);
    memcpy(end, cell.data + cell.size - size, size);
    end[size] = '\0';
    const char *dot = strrchr(end, '.');
    if (!dot || strchr(dot, '-')) return false;
    hr_extension extension = hr_extension_of(dot);
    return hr_media_has_extension(media, extension.text);
}

/* By these a cell is all the rest of its line. */
static const hr_cell_rules whole_line = {'\n', HR_LINE_ENDS, 0};

/* Where the last word starts. */
static size_t last_word(hr_bytes line)
{
    size_t at = line.size;
    while (at && !hr_byte_in(HR_BLANKS, line.data[at - 1])) at--;
    return at;
}

hr_list_rows hr_list_start(const hr_media_kind *media, const char *path, hr_bytes text)
{
    hr_list_rows rows = {.media = media, .text = text, .separator = ' '};
    const uint8_t *first = text.data, *end = first + text.size;
    while (first < end && hr_byte_in(HR_LINE_ENDS, *first)) first++;
    hr_bytes line =
        hr_trim((hr_bytes){first, (size_t)(hr_cell_end(&whole_line, first, end) - first)});
    /* The comma in "a, b.jpg 3" belongs to the name. */
    hr_bytes before_label = hr_trim((hr_bytes){line.data, last_word(line)});
    bool table = hr_has_extension(path, "csv|tsv");
    if (!table && hr_is_media_name(media, before_label) && !memchr(line.data, '\t', line.size))
        return rows;
    for (const char *separator = "\t,;"; *separator; separator++) {
        if (!memchr(line.data, *separator, line.size)) continue;
        rows.separator = (uint8_t)*separator;
        return rows;
    }
    if (table && !hr_is_media_name(media, before_label)) rows.separator = ',';
    return rows;
}

/* Moves `*at` to what ends the cell. Unlike a table, a list takes broken quotes: an unclosed cell
 * has all the rest, and what follows a closing quote is ignored. */
static hr_bytes next_cell(hr_list_rows *rows, const uint8_t **at, const uint8_t *end)
{
    bool spaces = rows->separator == ' ';
    hr_cell_rules rules = {rows->separator, HR_LINE_ENDS, HR_BYTE(' ')};
    if (spaces) rules = (hr_cell_rules){' ', HR_LINE_ENDS | HR_BLANKS, HR_BLANKS};
    hr_cell cell = hr_cell_at(&rules, *at, end);
    if (cell.form == HR_CELL_BARE) {
        *at = spaces && !rows->every_space ? hr_cell_end(&whole_line, cell.next, end) : cell.next;
        return hr_trim((hr_bytes){cell.content.data, (size_t)(*at - cell.content.data)});
    }
    *at = hr_cell_end(&rules, cell.next, end);
    for (size_t i = 0; i < cell.content.size; i++) rows->line += cell.content.data[i] == '\n';
    if (!rows->unescape) return cell.content;
    if (cell.doubled) hr_cell_unescape(cell.content, (uint8_t *)cell.content.data);
    return (hr_bytes){cell.content.data, cell.content.size - cell.doubled};
}

/* Parts "a b.jpg 3" before its last word, unless that ends the file's name. */
static void part_label(const hr_media_kind *media, hr_list_row *row)
{
    hr_bytes line = row->cells[0];
    size_t start = last_word(line);
    hr_bytes word = {line.data + start, line.size - start};
    hr_bytes path = hr_trim((hr_bytes){line.data, start});
    if (!start || (memchr(word.data, '.', word.size) && !memchr(path.data, '.', path.size)) ||
        hr_is_media_name(media, word))
        return;
    row->cells[0] = path;
    row->cells[row->count++] = word;
}

bool hr_list_next(hr_list_rows *rows, hr_list_row *row)
{
    const uint8_t *at = rows->text.data, *end = at + rows->text.size;
    bool blank = true;
    while (blank && at < end) {
        row->line = ++rows->line;
        row->count = 0;
        bool plain = *at != '"';
        do {
            hr_bytes cell = next_cell(rows, &at, end);
            blank &= !cell.size;
            if (row->count < HR_LIST_CELLS && (cell.size || rows->separator != ' '))
                row->cells[row->count++] = cell;
        } while (at < end && !hr_byte_in(HR_LINE_ENDS, *at++));
        if (at < end && at[-1] == '\r' && *at == '\n') at++;
        if (rows->separator == ' ' && row->count == 1 && plain) part_label(rows->media, row);
    }
    rows->text = (hr_bytes){at, (size_t)(end - at)};
    return !blank;
}
