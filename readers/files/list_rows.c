#include "readers/files/list_rows.h"

#include "core/base/span.h"
#include "io/files/paths.h"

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

static bool ends_line(uint8_t byte)
{
    return byte == '\n' || byte == '\r';
}

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t';
}

/* Where the last word starts. */
static size_t last_word(hr_bytes line)
{
    size_t at = line.size;
    while (at && !is_blank(line.data[at - 1])) at--;
    return at;
}

hr_list_rows hr_list_start(const hr_media_kind *media, const char *path, hr_bytes text)
{
    hr_list_rows rows = {.media = media, .text = text, .separator = ' '};
    hr_bytes line = text;
    while (line.size && ends_line(*line.data)) line = (hr_bytes){line.data + 1, line.size - 1};
    size_t length = 0;
    while (length < line.size && !ends_line(line.data[length])) length++;
    line = hr_trim((hr_bytes){line.data, length});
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

/* `*at` is at the opening quote, and moves past the closing one. */
static hr_bytes quoted_cell(hr_list_rows *rows, const uint8_t **at, const uint8_t *end)
{
    uint8_t *start = (uint8_t *)*at + 1, *out = start;
    const uint8_t *in = start;
    for (; in < end; in++) {
        if (*in == '"' && (++in == end || *in != '"')) break;
        rows->line += *in == '\n';
        if (rows->unescape) *out = *in;
        out++;
    }
    *at = in;
    return (hr_bytes){start, (size_t)(out - start)};
}

static hr_bytes next_cell(hr_list_rows *rows, const uint8_t **cursor, const uint8_t *end)
{
    const uint8_t *at = *cursor;
    bool spaces = rows->separator == ' ';
    while (at < end && (spaces ? is_blank(*at) : *at == ' ')) at++;
    hr_bytes cell = {at, 0};
    bool quoted = at < end && *at == '"';
    if (quoted) cell = quoted_cell(rows, &at, end);
    while (at < end && !ends_line(*at) &&
           !(spaces ? is_blank(*at) && (quoted || rows->every_space) : *at == rows->separator))
        at++;
    *cursor = at;
    return quoted ? cell : hr_trim((hr_bytes){cell.data, (size_t)(at - cell.data)});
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
        } while (at < end && !ends_line(*at++));
        if (at < end && at[-1] == '\r' && *at == '\n') at++;
        if (rows->separator == ' ' && row->count == 1 && plain) part_label(rows->media, row);
    }
    rows->text = (hr_bytes){at, (size_t)(end - at)};
    return !blank;
}
