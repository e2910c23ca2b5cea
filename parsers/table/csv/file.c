/* Each file of a table: how it is framed, and how its columns match the first file's. */
#include "core/random/rng.h"
#include "parsers/table/csv/table.h"

/* Frozen: so many names of columns help to find a table's header. */
enum { MOST_HINTS = 16 };

static hr_status read_character(const char *option, const char *text, uint8_t *byte, hr_error *err)
{
    static const uint8_t meanings[] = ",;\t\t  |";
    int named = text ? hr_choice_index("comma|semicolon|tab|\\t|space|spaces|pipe", text) : -1;
    *byte = text ? (uint8_t)*text : 0;
    if (named >= 0) *byte = meanings[named];
    if (!text || named >= 0 || (strlen(text) == 1 && !strchr("\"\r\n0123456789", *text)))
        return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "%s must be comma, semicolon, tab, space or one character, not %s", option,
                   hr_quote(text, strlen(text)).text);
}

static void add_names(hr_strings from, const char **names, size_t *count)
{
    for (size_t i = 0; i < from.count && *count < MOST_HINTS; i++) {
        const char *name = from.items[i];
        if (name[strspn(name, "0123456789-:")]) names[(*count)++] = name;
    }
}

/* `names` has room for MOST_HINTS. */
static hr_status take_hints(const hr_csv_framer *framer, hr_csv_hints *hints, const char **names,
                            hr_error *err)
{
    const hr_csv_options *options = &framer->options;
    *hints = (hr_csv_hints){.header = options->header,
                            .quotes = options->quotes,
                            .decimal = options->decimal,
                            .escapes = options->escapes,
                            .keeps_all_rows = framer->has_records,
                            .skip = options->skip,
                            .comment = options->comment,
                            .names.items = names};
    const hr_strings lists[] = {options->label, options->columns,     options->drop,  options->ints,
                                options->text,  options->categorical, options->hashed};
    for (size_t i = 0; i < HR_COUNT(lists); i++) add_names(lists[i], names, &hints->names.count);
    if (framer->table) hints->numbering = framer->table->numbering;
    if (framer->table && framer->table->names)
        add_names((hr_strings){framer->table->names, framer->table->width}, names,
                  &hints->names.count);
    hr_status status = read_character("separator", options->separator, &hints->separator, err);
    if (!status) status = read_character("thousands", options->thousands, &hints->thousands, err);
    if (status) return status;
    if (options->quotes == HR_CSV_NO && options->escapes > 1 + HR_ESCAPES_NONE)
        return hr_fail(err, HR_EINVAL, "escapes does not go with quotes=false");
    if (options->comment && !*options->comment)
        return hr_fail(err, HR_EINVAL, "comment cannot be empty");
    if (options->decimal && hints->thousands == (options->decimal == HR_CSV_COMMA ? ',' : '.'))
        return hr_fail(err, HR_EINVAL, "thousands cannot be the decimal mark");
    return HR_OK;
}

static hr_bytes name_of(const hr_csv_sniffed *sniffed, size_t column)
{
    if (sniffed->has_row_names && !column) return hr_text_bytes("");
    hr_bytes name =
        hr_preview_cell(&sniffed->preview, sniffed->first - 1, column - sniffed->has_row_names);
    /* NumPy writes its header as a comment. */
    if (!column && hr_starts_with(name, "# ", 2)) return (hr_bytes){name.data + 2, name.size - 2};
    return name;
}

static hr_status make_table(hr_csv_framer *framer, const hr_csv_sniffed *sniffed, hr_head head,
                            hr_arena *arena, hr_error *err)
{
    hr_csv_table *table = hr_arena_calloc(arena, 1, sizeof *table);
    if (!table) return hr_no_memory(err);
    table->width = sniffed->width;
    if (sniffed->has_header) table->numbering = sniffed->numbering;
    if (sniffed->has_header) {
        table->names = hr_arena_calloc(arena, table->width, sizeof *table->names);
        if (!table->names) return hr_no_memory(err);
    }
    for (size_t column = 0; table->names && column < table->width; column++) {
        hr_bytes name = name_of(sniffed, column);
        table->names[column] = hr_arena_strndup(arena, (const char *)name.data, name.size);
        if (!table->names[column]) return hr_no_memory(err);
    }
    hr_status status = hr_csv_plan(&framer->options, sniffed, head, table, arena, err);
    if (!status) framer->table = table;
    return status;
}

static bool has_same_names(const hr_csv_table *table, const hr_csv_sniffed *sniffed)
{
    bool same = sniffed->width == table->width;
    for (size_t column = 0; same && column < table->width; column++)
        same = hr_bytes_alike(name_of(sniffed, column), hr_text_bytes(table->names[column]));
    return same;
}

/* `names` starts with the table's, and gets the file's after them. */
static hr_status match_names(const hr_csv_sniffed *sniffed, hr_csv_file *file,
                             hr_string_table *names, hr_error *err)
{
    const hr_csv_table *table = file->table;
    for (size_t column = 0; column < table->width; column++) file->own_columns[column] = SIZE_MAX;
    for (size_t own_column = 0; own_column < sniffed->width; own_column++) {
        hr_bytes name = name_of(sniffed, own_column);
        int64_t column = hr_string_table_find(names, name);
        if (column < 0 && table->takes_rest && name.size)
            return hr_fail(
                err, HR_EDATA,
                "the header has %s, which the first file lacks; columns= picks those to read",
                hr_quote(name.data, name.size).text);
        if (column >= 0 && table->used[column] && file->own_columns[column] != SIZE_MAX)
            return hr_fail(err, HR_EDATA,
                           "the header has %s twice, and differs from the first file's",
                           hr_quote(name.data, name.size).text);
        if (column >= 0) file->own_columns[column] = own_column;
    }
    for (size_t column = 0; column < table->width; column++)
        if (table->used[column] && file->own_columns[column] == SIZE_MAX)
            return hr_fail(err, HR_EDATA, "the header lacks the first file's %s",
                           hr_csv_column_text(table, column, column).text);
    return HR_OK;
}

static hr_status match_columns(const hr_csv_sniffed *sniffed, hr_csv_file *file, hr_arena *arena,
                               hr_error *err)
{
    const hr_csv_table *table = file->table;
    if (!table->names || !sniffed->has_header) {
        file->width = table->width; /* rows of another width will be refused one by one */
        return HR_OK;
    }
    if (has_same_names(table, sniffed)) return HR_OK;
    hr_arena scratch = {0};
    hr_string_table names = {0};
    file->own_columns = hr_arena_calloc(arena, table->width, sizeof *file->own_columns);
    hr_status status =
        file->own_columns &&
                hr_names_append(&names, &scratch, (hr_strings){table->names, table->width})
            ? match_names(sniffed, file, &names, err)
            : hr_no_memory(err);
    hr_arena_free(&scratch);
    return status;
}

/* Without the first file's header, columns go by position, so later headers must agree. */
static hr_status compare_later_header(hr_csv_framer *framer, const hr_csv_sniffed *sniffed,
                                      hr_error *err)
{
    if (framer->table->names || !sniffed->has_header) return HR_OK;
    uint64_t hash = 0;
    for (size_t column = 0; column < sniffed->width; column++) {
        hr_bytes name = name_of(sniffed, column);
        for (size_t i = 0; i < name.size; i++) hash = hr_key(hash, (uint8_t)hr_lower(name.data[i]));
        hash = hr_key(hash, name.size);
    }
    if (!framer->later_header) framer->later_header = hash;
    if (framer->later_header == hash) return HR_OK;
    return hr_fail(err, HR_EDATA,
                   "the header differs from an earlier file's, and the first file has none to "
                   "match them to; give that one a header");
}

static hr_status keep_header(const hr_csv_sniffed *sniffed, hr_head head, hr_csv_file *file,
                             hr_arena *arena, hr_error *err)
{
    bool differs = sniffed->numbering == HR_CSV_NUMBERED; /* from any row of data */
    for (size_t column = 0; sniffed->has_header && column < sniffed->width; column++)
        differs = differs || hr_cell_kind_of(name_of(sniffed, column)) == HR_CELL_TEXT;
    if (!differs) return HR_OK;
    const hr_preview_row *row = hr_preview_at(&sniffed->preview, sniffed->first - 1);
    file->header.size = row->end - row->begin;
    file->header.data = (const uint8_t *)hr_arena_strndup(
        arena, (const char *)head.text.data + row->begin, file->header.size);
    return file->header.data ? HR_OK : hr_no_memory(err);
}

/* Looking for line ends in quotes costs a pass over the file, which a table of numbers is spared.
 */
static bool may_be_multiline(const hr_csv_options *options, const hr_csv_sniffed *sniffed)
{
    if (!sniffed->dialect.quotes || options->multiline == HR_CSV_NO) return false;
    bool may = options->multiline == HR_CSV_YES || options->text.count || options->hashed.count ||
               options->categorical.count || options->drop.count || options->columns.count;
    for (size_t column = 0; !may && column < sniffed->width; column++)
        may = hr_column_kind(&sniffed->preview, sniffed->first, column) != HR_CELL_NUMBER;
    return may;
}

static hr_status describe(hr_csv_framer *framer, const hr_csv_sniffed *sniffed, hr_head head,
                          hr_arena *arena, hr_text_layout *layout, hr_error *err)
{
    hr_status status = framer->table ? HR_OK : make_table(framer, sniffed, head, arena, err);
    if (status) return status;
    hr_csv_file *file = hr_arena_calloc(arena, 1, sizeof *file);
    if (!file) return hr_no_memory(err);
    *file = (hr_csv_file){framer->table, sniffed->dialect, .width = sniffed->width,
                          .name = head.name, .notes = head.notes};
    file->doubts_quotes =
        file->dialect.separator == '\t' && file->dialect.quotes && !framer->options.quotes;
    file->is_framed_by_lines = !may_be_multiline(&framer->options, sniffed);
    *layout = (hr_text_layout){.start = sniffed->start,
                               .separator = file->is_framed_by_lines ? 0 : file->dialect.separator,
                               .has_backslashes = file->dialect.escapes != HR_ESCAPES_NONE,
                               .context = file};
    hr_csv_note_doubts(sniffed, head);
    status = keep_header(sniffed, head, file, arena, err);
    if (!status) status = compare_later_header(framer, sniffed, err);
    return status ? status : match_columns(sniffed, file, arena, err);
}

/* The guesses that the first release did not make. */
static uint64_t corrections_of(const hr_csv_hints *hints, const hr_csv_sniffed *sniffed)
{
    uint64_t made = 0;
    if (sniffed->has_row_names || sniffed->numbering >= HR_CSV_LIKELY_NUMBERED)
        made |= HR_CORRECTS_HEADERS;
    if (sniffed->doubts.merged_line || (sniffed->dialect.escapes && !hints->escapes))
        made |= HR_CORRECTS_QUOTES;
    return made;
}

hr_status hr_csv_frame(void *state, hr_head head, hr_arena *arena, hr_text_layout *layout,
                       hr_error *err)
{
    const char *names[MOST_HINTS];
    hr_csv_hints hints;
    hr_csv_sniffed sniffed = {0};
    hr_status status = take_hints(state, &hints, names, err);
    hints.uncorrected = hr_corrections_withheld(head.corrections);
    if (!status) status = hr_csv_sniff(&hints, head, &sniffed, err);
    bool empty = head.is_whole && !sniffed.preview.broken &&
                 sniffed.first == hr_preview_count(&sniffed.preview);
    if (!status && !sniffed.needs_longer_head)
        hr_correct(head.corrections, corrections_of(&hints, &sniffed));
    if (status || sniffed.needs_longer_head)
        *layout = (hr_text_layout){.needs_longer_head = sniffed.needs_longer_head};
    else if (empty)
        *layout = (hr_text_layout){.start = head.text.size};
    else
        status = describe(state, &sniffed, head, arena, layout, err);
    hr_preview_free(&sniffed.preview);
    return status;
}
