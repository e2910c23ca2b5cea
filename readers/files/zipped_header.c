#include "readers/files/zipped_header.h"

#include "core/base/number.h"
#include "core/base/span.h"
#include "core/source/cursor.h"
#include "io/files/paths.h"

#include <xxhash.h>

#define ROWS_COMPARED 16
#define SEPARATORS ",;\t"
#define USUAL_TITLES                                                                         \
    "label|labels|class|target|category|y|id|name|file|filename|path|text|sentence|caption|" \
    "review|source|question|answer"

typedef enum verdict { NO_HEADER, MAYBE_HEADER, HEADER } verdict;

/* What a line's first 64 cells hold. */
typedef struct cells {
    uint64_t numbers, words; /* a bit for each cell */
    bool has_title;
    uint64_t hash; /* of the whole line */
} cells;

static bool is_usual_title(hr_bytes cell)
{
    char text[16] = {0};
    if (cell.size >= sizeof text) return false;
    for (size_t i = 0; i < cell.size; i++) text[i] = (char)hr_lower(cell.data[i]);
    return hr_choice_index(USUAL_TITLES, text) >= 0;
}

static cells read_cells(const hr_record *line)
{
    if (!line->data) return (cells){0};
    cells found = {.hash = XXH3_64bits(line->data, line->size)};
    size_t start = 0;
    for (uint64_t bit = 1; bit && start < line->size; bit <<= 1) {
        size_t end = start;
        while (end < line->size && !strchr(SEPARATORS, line->data[end])) end++;
        hr_bytes cell = hr_trim((hr_bytes){line->data + start, end - start});
        if (cell.size > 1 && cell.data[0] == '"') cell = (hr_bytes){cell.data + 1, cell.size - 2};
        double value;
        if (hr_parse_double((const char *)cell.data, cell.size, &value))
            found.numbers |= bit;
        else if (cell.size)
            found.words |= bit;
        found.has_title |= is_usual_title(cell);
        start = end + 1;
    }
    return found;
}

/* A line without numbers is a header if a word of it stands above a column of numbers. In a table,
 * a usual title is enough, and other words may be one, unless a row repeats them. */
static hr_status judge_first_line(const hr_named_source *named, verdict *found, hr_error *err)
{
    *found = NO_HEADER;
    if (!named->format->takes_any_text || named->follows_files) return HR_OK;
    hr_cursor cursor = {.source = named->source};
    hr_record line;
    hr_status rc = hr_cursor_next(&cursor, &line, err);
    cells first = rc ? (cells){0} : read_cells(&line);
    uint64_t above_numbers = first.words;
    bool repeated = false;
    int rows = 0;
    while (!rc && rows < ROWS_COMPARED && (rc = hr_cursor_next(&cursor, &line, err)) == HR_OK) {
        cells row = read_cells(&line);
        above_numbers &= rows++ ? ~row.words : row.numbers;
        repeated |= row.hash == first.hash;
    }
    hr_cursor_close(&cursor);
    if (rc < 0) return rc;
    if (!rows || first.numbers || repeated) return HR_OK;
    bool is_table = hr_has_extension(named->request->paths[0].path, "csv|tsv");
    if (above_numbers || (is_table && first.has_title))
        *found = HEADER;
    else if (is_table || first.has_title)
        *found = MAYBE_HEADER;
    return HR_OK;
}

hr_status hr_note_zipped_header(const hr_named_source *sources, size_t count, hr_error *err)
{
    const hr_named_source *with = NULL, *without = NULL;
    for (const hr_named_source *each = sources; each < sources + count; each++) {
        verdict found;
        hr_status rc = judge_first_line(each, &found, err);
        if (rc) return rc;
        if (found == HEADER && each->detected && !with) with = each;
        if (found == NO_HEADER && !without) without = each;
    }
    if (!with || !without) return HR_OK;
    bool noted = hr_buf_printf(with->request->notes,
                               "%s: starts with a header, which counts as a record under `names`, "
                               "so its rows are one out of step with %s; remove that line, or if "
                               "they are in step, give that source the format %s\n",
                               with->given, without->given, with->format->name);
    return noted ? HR_OK : hr_no_memory(err);
}
