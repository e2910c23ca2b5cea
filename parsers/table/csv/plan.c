/* From the options that name columns to the fields of a table. */
#include "core/base/number.h"
#include "core/base/suggest.h"
#include "core/options/globs.h"
#include "io/text/encoding.h"
#include "io/text/utf8.h"
#include "parsers/table/csv/table.h"

#include <stdio.h>

enum { LABEL = 1, FEATURE = 2, DROPPED = 4, INTS = 8, TEXT = 16, CLASS = 32, HASHED = 64 };

typedef struct planner {
    const hr_csv_options *options;
    const hr_csv_sniffed *sniffed;
    hr_head head;
    hr_csv_table *table;
    hr_arena *arena;
    uint8_t *roles;            /* by column */
    bool *matches, *is_listed; /* by column: for one glob, and for one option */
    hr_buf fields;
    hr_buf listed; /* of size_t: the columns of one option */
    hr_error *err;
} planner;

hr_csv_column_string hr_csv_column_text(const hr_csv_table *table, size_t column, size_t own_column)
{
    hr_csv_column_string string;
    const char *name = table->names && column < table->width ? table->names[column] : "";
    (void)snprintf(string.text, sizeof string.text, "column %zu%s%s%s", own_column,
                   *name ? " (" : "", *name ? hr_quote(name, strlen(name)).text : "",
                   *name ? ")" : "");
    return string;
}

/* The count of columns with that name, in exact case if there are any, and the first of them. */
static size_t find_name(const hr_csv_table *table, const char *name, size_t *column)
{
    size_t count = 0;
    for (int exact = 1; table->names && !count && exact >= 0; exact--) {
        for (size_t i = table->width; i--;) {
            if (exact ? strcmp(table->names[i], name) != 0
                      : !hr_bytes_alike(hr_text_bytes(table->names[i]), hr_text_bytes(name)))
                continue;
            *column = i;
            count++;
        }
    }
    return count;
}

static hr_status refuse_name(const hr_csv_table *table, const char *name, hr_error *err)
{
    hr_error_set(err, HR_EINVAL, "there is no column '%s'; ", name);
    if (!table->names) {
        hr_error_append(err,
                        "no header was found (header=true states one), so they go from 0 to %zu",
                        table->width - 1);
        return HR_EINVAL;
    }
    hr_suggestion nearest = {.given = name};
    bool is_utf8 = true;
    for (size_t i = 0; is_utf8 && i < table->width; i++) {
        /* With its NUL, so that a last letter does not pass for the start of a longer one. */
        hr_bytes other = {(const uint8_t *)table->names[i], strlen(table->names[i]) + 1};
        is_utf8 = hr_utf8_valid_size(other) == other.size;
    }
    if (!is_utf8) hr_error_append(err, "the file is not UTF-8, so " HR_ENCODING_ADVICE "; ");
    hr_error_append(err, "the header has %zu", table->width);
    for (size_t i = 0; i < HR_MIN(table->width, 10000); i++) {
        const char *other = table->names[i];
        if (i < 12)
            hr_error_append(err, "%s %s", i ? "," : ":",
                            hr_quote(other, HR_MIN(strlen(other), 30)).text);
        hr_suggest(&nearest, other);
    }
    if (table->width > 12) hr_error_append(err, ", ...");
    hr_error_suggest(err, &nearest);
    return HR_EINVAL;
}

/* A negative number counts from the end, and nothing means `fallback`. */
static bool read_column_number(const char *text, size_t size, size_t width, size_t fallback,
                               size_t *column)
{
    int64_t number = (int64_t)fallback;
    if (size && !hr_parse_int64(text, size, &number)) return false;
    *column = (size_t)number + (number < 0 ? width : 0);
    return *column <= width;
}

/* A table that numbers its columns may have others before them, such as the row numbers. */
static void prefer_place(const planner *plan, const char *text, size_t *column)
{
    size_t width = plan->table->width, place;
    if (!*text || !read_column_number(text, strlen(text), width, 0, &place) || place == *column ||
        place == width)
        return;
    hr_note(plan->head.notes,
            "%s: csv: %s is taken as a column's place, though column %zu has that name; give "
            "header=true for the name, or \"%zu:%zu\" for the place",
            plan->head.name, text, *column, place, place + 1);
    *column = place;
}

/* A name, a number, or FIRST:END. */
static hr_status find_columns(const planner *plan, const char *text, hr_csv_range *range)
{
    const hr_csv_table *table = plan->table;
    hr_error *err = plan->err;
    size_t named = find_name(table, text, &range->first), size = strcspn(text, ":");
    range->count = 1;
    if (named > 1)
        return hr_fail(err, HR_EINVAL, "%zu columns are named '%s'; give a number, such as %zu",
                       named, text, range->first);
    if (named && table->numbering) prefer_place(plan, text, &range->first);
    if (named) return HR_OK;
    bool valid = *text && read_column_number(text, size, table->width, 0, &range->first);
    size_t end = range->first + 1;
    if (valid && text[size])
        valid = read_column_number(text + size + 1, strlen(text + size + 1), table->width,
                                   table->width, &end);
    range->count = end - range->first;
    return valid && range->first < end && end <= table->width ? HR_OK
                                                              : refuse_name(table, text, err);
}

static hr_status list_column(planner *plan, size_t column, uint8_t role)
{
    plan->roles[column] |= role;
    plan->is_listed[column] = true;
    return hr_buf_append(&plan->listed, &column, sizeof column) ? HR_OK : hr_no_memory(plan->err);
}

static hr_status list_range(planner *plan, const char *text, uint8_t role)
{
    hr_csv_range range = {0};
    hr_status status = find_columns(plan, text, &range);
    for (size_t i = 0; !status && i < range.count; i++)
        status = list_column(plan, range.first + i, role);
    return status;
}

/* A glob passes over what is dropped. For `x` it passes over all columns that have another use, so
 * that the label does not slip in. */
static hr_status list_matches(planner *plan, const char *glob, uint8_t role)
{
    const hr_csv_table *table = plan->table;
    hr_status status = hr_glob_match(glob, (hr_strings){table->names, table->width}, "column",
                                     plan->matches, plan->err);
    uint8_t excluded = role == FEATURE ? UINT8_MAX : DROPPED;
    for (size_t column = 0; !status && column < table->width; column++)
        if (plan->matches[column] && !plan->is_listed[column] && !(plan->roles[column] & excluded))
            status = list_column(plan, column, role);
    return status;
}

/* Lists the columns of an option, and gives them its role. */
static hr_status list(planner *plan, hr_strings option, uint8_t role)
{
    const hr_csv_table *table = plan->table;
    plan->listed.size = 0;
    memset(plan->is_listed, 0, table->width * sizeof *plan->is_listed);
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < option.count; i++) {
        const char *text = option.items[i];
        bool is_glob =
            table->names && hr_may_be_glob(text) && !find_name(table, text, &(size_t){0});
        status = is_glob ? list_matches(plan, text, role) : list_range(plan, text, role);
    }
    return status;
}

static hr_status add_field(planner *plan, hr_csv_field field, const size_t *columns, size_t count)
{
    if (!count) return HR_OK;
    field.width = count;
    size_t ranges = 1;
    for (size_t i = 1; i < count; i++) ranges += columns[i] != columns[i - 1] + 1;
    field.ranges = hr_arena_calloc(plan->arena, ranges, sizeof *field.ranges);
    if (!field.ranges || !field.name) return hr_no_memory(plan->err);
    for (size_t i = 0; i < count; i++) {
        if (!i || columns[i] != columns[i - 1] + 1)
            field.ranges[field.range_count++].first = columns[i];
        field.ranges[field.range_count - 1].count++;
        plan->table->used[columns[i]] = true;
    }
    return hr_buf_append(&plan->fields, &field, sizeof field) ? HR_OK : hr_no_memory(plan->err);
}

static hr_status add_listed(planner *plan, hr_csv_field field)
{
    return add_field(plan, field, HR_BUF_ITEMS(plan->listed, size_t),
                     HR_BUF_COUNT(plan->listed, size_t));
}

static hr_cell_kind kind_of(const planner *plan, size_t column)
{
    return hr_column_kind(&plan->sniffed->preview, plan->sniffed->first, column);
}

static bool is_unnamed(const hr_csv_table *table, size_t column)
{
    return table->names && !*table->names[column];
}

static hr_status refuse_text(const planner *plan, const size_t *columns, size_t count)
{
    const hr_preview *preview = &plan->sniffed->preview;
    size_t found = 0;
    for (size_t i = 0; i < count && found <= 8; i++) {
        size_t column = columns[i], row = plan->sniffed->first;
        if (kind_of(plan, column) != HR_CELL_TEXT) continue;
        while (hr_cell_kind_of(hr_preview_cell(preview, row, column)) != HR_CELL_TEXT) row++;
        hr_bytes cell = hr_preview_cell(preview, row, column);
        if (found++)
            hr_error_append(plan->err, "%s%zu", found == 2 ? "; so do columns " : ", ", column);
        else
            hr_error_set(plan->err, HR_EDATA,
                         "line %zu, %s: %s is not a number: the column holds text",
                         hr_preview_at(preview, row)->line,
                         hr_csv_column_text(plan->table, column, column).text,
                         hr_quote(cell.data, cell.size).text);
    }
    if (!found) return HR_OK;
    hr_error_append(plan->err,
                    "%s; name such columns in label=, drop=, categorical=, hashed= or "
                    "text=, or the numeric ones in columns=",
                    found > 8 ? " and perhaps more" : "");
    return HR_EDATA;
}

/* pandas and R write their row numbers or row names first, under no name. Returns how many such
 * columns `x` leaves out. */
static size_t pass_row_names(const planner *plan)
{
    const hr_csv_table *table = plan->table;
    if (plan->roles[0] || kind_of(plan, 0) == HR_CELL_MISSING) return 0;
    size_t count = 0;
    while (count < table->width && is_unnamed(table, count)) count++;
    if (count > 1 || (count && !hr_csv_counts_rows(&plan->sniffed->preview, plan->sniffed->first)))
        hr_note(plan->head.notes,
                "%s: csv: what precedes column %zu has no name, like the row names of pandas and "
                "R, and is left out; give drop=\"0:%zu\", or keep it with columns= or text=",
                plan->head.name, count, count);
    return count;
}

static hr_status add_features(planner *plan)
{
    hr_csv_table *table = plan->table;
    table->takes_rest = !plan->options->columns.count;
    hr_status status = list(plan, plan->options->columns, FEATURE);
    size_t *columns = HR_BUF_ITEMS(plan->listed, size_t), count = 0;
    for (size_t i = 0; !status && i < HR_BUF_COUNT(plan->listed, size_t); i++)
        if (!(plan->roles[columns[i]] & DROPPED)) columns[count++] = columns[i];
    plan->listed.size = count * sizeof *columns;
    size_t row_names = !status && table->takes_rest ? pass_row_names(plan) : 0;
    for (size_t column = 0; !status && table->takes_rest && column < table->width; column++) {
        if (plan->roles[column]) continue;
        if (is_unnamed(table, column) && kind_of(plan, column) == HR_CELL_MISSING) continue;
        if (column < row_names) continue;
        if (table->names && strcmp(table->names[column], "Unnamed: 0") == 0)
            hr_note(plan->head.notes,
                    "%s: csv: column %zu is part of x, though pandas calls old row numbers "
                    "'Unnamed: 0'; name it in drop=, or in columns= with the others",
                    plan->head.name, column);
        if (!hr_buf_append(&plan->listed, &column, sizeof column)) return hr_no_memory(plan->err);
    }
    if (!status)
        status = refuse_text(plan, HR_BUF_ITEMS(plan->listed, size_t),
                             HR_BUF_COUNT(plan->listed, size_t));
    return status ? status : add_listed(plan, (hr_csv_field){.name = "x"});
}

/* Like $12, 40% or 1.5 kg. */
static bool is_amount(hr_bytes cell)
{
    static const char *const signs[] = {"$", "-$", "\xC2\xA3", "\xC2\xA5", "\xE2\x82\xAC"};
    for (size_t i = 0; i < HR_COUNT(signs); i++) {
        size_t size = strlen(signs[i]);
        if (hr_starts_with(cell, signs[i], size))
            return hr_cell_kind_of(hr_trim((hr_bytes){cell.data + size, cell.size - size})) ==
                   HR_CELL_NUMBER;
    }
    hr_bytes number = cell;
    while (number.size && (uint8_t)(number.data[number.size - 1] - '0') > 9) number.size--;
    if (number.size == cell.size || hr_cell_kind_of(number) != HR_CELL_NUMBER) return false;
    return (uint8_t)(hr_lower(cell.data[number.size]) - 'a') >= 26 ||
           memchr(number.data, '.', number.size);
}

/* Amounts with a unit would silently become a class each. */
static hr_status refuse_amounts(const planner *plan, size_t column)
{
    const hr_preview *preview = &plan->sniffed->preview;
    size_t amounts = 0, example = 0, first = plan->sniffed->first;
    for (size_t row = first; row < hr_preview_count(preview); row++)
        if (is_amount(hr_preview_cell(preview, row, column)) && !amounts++) example = row;
    if (2 * amounts <= hr_preview_count(preview) - first) return HR_OK;
    hr_bytes cell = hr_preview_cell(preview, example, column);
    return hr_fail(plan->err, HR_EDATA,
                   "line %zu, %s: %s is a number with a unit; remove the units or, for classes, "
                   "name the column in categorical= too",
                   hr_preview_at(preview, example)->line,
                   hr_csv_column_text(plan->table, column, column).text,
                   hr_quote(cell.data, cell.size).text);
}

static hr_status add_label(planner *plan)
{
    hr_status status = list(plan, plan->options->label, LABEL);
    const size_t *columns = HR_BUF_ITEMS(plan->listed, size_t);
    size_t count = HR_BUF_COUNT(plan->listed, size_t);
    if (status || !count) return status;
    hr_csv_field field = {.name = "label", .is_label = true, .is_scalar = count == 1};
    uint8_t role = plan->roles[*columns];
    if (count == 1 && role & TEXT)
        field.kind = HR_CSV_TEXT;
    else if (role & INTS)
        field.kind = HR_CSV_INTS;
    else if (count == 1 && (role & CLASS || kind_of(plan, *columns) == HR_CELL_TEXT))
        field.kind = HR_CSV_CLASS;
    field.is_guessed = field.kind == HR_CSV_CLASS && !(role & CLASS);
    if (field.is_guessed) status = refuse_amounts(plan, *columns);
    return status ? status : add_listed(plan, field);
}

/* A field for each column of the option, but for a label. */
static hr_status add_each(planner *plan, hr_strings option, hr_csv_kind kind)
{
    hr_status status = list(plan, option, 0);
    for (size_t i = 0; !status && i < HR_BUF_COUNT(plan->listed, size_t); i++) {
        size_t column = HR_BUF_ITEMS(plan->listed, size_t)[i];
        if (plan->roles[column] & LABEL) continue;
        hr_csv_field field = {.kind = kind, .is_scalar = true};
        field.name = plan->table->names && !is_unnamed(plan->table, column)
                         ? plan->table->names[column]
                         : hr_arena_printf(plan->arena, "column%zu", column);
        status = add_field(plan, field, &column, 1);
    }
    return status;
}

static hr_status add_fields(planner *plan)
{
    const hr_csv_options *options = plan->options;
    const struct {
        hr_strings option;
        uint8_t role;
    } roles[] = {{options->label, LABEL}, {options->drop, DROPPED},      {options->ints, INTS},
                 {options->text, TEXT},   {options->categorical, CLASS}, {options->hashed, HASHED}};
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < HR_COUNT(roles); i++)
        status = list(plan, roles[i].option, roles[i].role);
    if (!status) status = add_features(plan);
    if (!status) status = add_label(plan);
    if (!status) status = add_each(plan, options->ints, HR_CSV_INTS);
    if (!status) status = add_each(plan, options->categorical, HR_CSV_CLASS);
    if (!status) status = add_each(plan, options->text, HR_CSV_TEXT);
    if (!status) status = list(plan, options->hashed, HASHED);
    if (!status) status = add_listed(plan, (hr_csv_field){.name = "hashed", .kind = HR_CSV_HASHES});
    if (status || plan->fields.size) return status;
    return hr_fail(plan->err, HR_EINVAL, "no column is left to read");
}

hr_status hr_csv_plan(const hr_csv_options *options, const hr_csv_sniffed *sniffed, hr_head head,
                      hr_csv_table *table, hr_arena *arena, hr_error *err)
{
    planner plan = {options, sniffed, head, table, arena, .err = err};
    plan.roles = hr_arena_calloc(arena, table->width, 1);
    table->used = hr_arena_calloc(arena, table->width, sizeof *table->used);
    plan.matches = hr_arena_calloc(arena, table->width, sizeof *plan.matches);
    plan.is_listed = hr_arena_calloc(arena, table->width, sizeof *plan.is_listed);
    bool made = plan.roles && table->used && plan.matches && plan.is_listed;
    hr_status status = made ? add_fields(&plan) : hr_no_memory(err);
    if (!status) table->fields = hr_arena_alloc(arena, plan.fields.size);
    if (!status && !table->fields) status = hr_no_memory(err);
    if (!status) memcpy(table->fields, plan.fields.data, plan.fields.size);
    table->field_count = HR_BUF_COUNT(plan.fields, hr_csv_field);
    hr_buf_free(&plan.fields);
    hr_buf_free(&plan.listed);
    return status;
}
