/* The `csv` step: its options and its fields. */
#include "core/source/source.h"
#include "core/step/text.h"
#include "parsers/table/columns/class_column.h"
#include "parsers/table/csv/step.h"
#include "parsers/tensor/convert.h"
#include "parsers/text/table_text.h"

#include <math.h>
#include <stdio.h>

enum { MOST_CLASSES = 1 << 20 };
/* Frozen: so much of the first records decides the dialect of rows that come from no text file. */
enum { HEAD_BYTES = 1 << 20 };

/* Takes the table that the source's files were framed by, or else joins the first records. */
static hr_status find_table(hr_csv_step *step, hr_binder *binder, hr_buf *head, hr_error *err)
{
    hr_error first = {0}, latest;
    for (int64_t index = 0; head->size < HEAD_BYTES; index++) {
        const hr_sample *sample;
        hr_status status = hr_bind_probe(binder, index, &sample, &latest);
        if (status == HR_END) break;
        if (status == HR_EDATA && !first.status) first = latest;
        if (status == HR_EDATA || status == HR_DROP) continue;
        if (status) return hr_error_copy(err, &latest);
        if (step->input == 0 && sample->file_context) {
            step->framer.table = ((const hr_csv_file *)sample->file_context)->table;
            return HR_OK;
        }
        hr_bytes line = hr_sample_bytes(sample, step->input);
        if (!hr_buf_append(head, line.data, line.size) || !hr_buf_append(head, "\n", 1))
            return hr_no_memory(err);
    }
    return head->size || !first.status ? HR_OK : hr_error_copy(err, &first);
}

/* For rows that come from a container, from zipped sources or from an earlier step. */
static hr_status frame_records(hr_csv_step *step, hr_binder *binder, hr_bytes head, hr_error *err)
{
    hr_text_layout layout = {0};
    hr_head start = {head,
                     true,
                     true,
                     .name = "the records",
                     .notes = hr_bind_settings(binder)->notes,
                     .corrections = hr_bind_settings(binder)->corrections};
    step->framer.has_records = true;
    hr_status status =
        head.size ? hr_csv_frame(&step->framer, start, hr_bind_arena(binder), &layout, err) : HR_OK;
    if (status) return status;
    step->own_file = layout.context;
    if (!step->own_file) return hr_fail(err, HR_EDATA, "the table has no rows");
    /* A header is told from data by its text. */
    if (hr_bytes_equal(hr_trim((hr_bytes){head.data, layout.start}),
                       hr_trim(step->own_file->header)))
        return HR_OK;
    return hr_fail(
        err, HR_EINVAL,
        "can skip titles and numeric headers only as the first step on one source of text");
}

static hr_status take_fill(const char *text, hr_csv_output *output, hr_arena *arena, hr_error *err)
{
    output->has_fill = text || hr_dtype_is_float(output->dtype);
    hr_store_number(output->dtype, NAN, &output->fill);
    if (!text) return HR_OK;
    const char *padded = hr_arena_strdup(arena, text);
    if (!padded) return hr_no_memory(err);
    hr_number_result result =
        hr_read_number(hr_text_bytes(padded), '.', output->dtype, &output->fill);
    /* A fraction is meant for the floats alone. */
    if (result == HR_NUMBER_NOT_WHOLE && output->kind == HR_CSV_INTS) output->has_fill = false;
    if (!result || !output->has_fill) return HR_OK;
    hr_error why;
    hr_number_fail(result, hr_text_bytes(padded), output->dtype, &why);
    return hr_fail(err, HR_EINVAL, "fill: %s", why.message);
}

/* A column without a name is called as its own field would be. */
static hr_status name_columns(const hr_csv_table *table, const hr_csv_output *output,
                              hr_binder *binder, hr_error *err)
{
    const hr_csv_field *field = output->field;
    if (output->kind == HR_CSV_HASHES || field->width > HR_MAX_NAMED_COLUMNS) return HR_OK;
    const char **names = hr_arena_calloc(hr_bind_arena(binder), field->width, sizeof *names);
    char(*numbered)[28] = hr_arena_alloc(hr_bind_arena(binder), field->width * sizeof *numbered);
    if (!names || !numbered) return hr_no_memory(err);
    size_t count = 0;
    for (const hr_csv_range *range = field->ranges; count < field->width; range++) {
        for (size_t column = range->first; column < range->first + range->count;
             column++, count++) {
            snprintf(numbered[count], sizeof *numbered, "column%zu", column);
            names[count] =
                table->names && *table->names[column] ? table->names[column] : numbered[count];
        }
    }
    if (output->kind == HR_CSV_CLASS)
        return hr_name_class_column(binder, output->slot, names[0], err);
    hr_bind_name_columns(binder, output->slot, (hr_strings){names, count});
    return HR_OK;
}

static hr_status bind_output(hr_csv_step *step, hr_csv_output *output, hr_binder *binder,
                             hr_error *err)
{
    const hr_csv_field *field = output->field;
    const hr_csv_options *options = &step->framer.options;
    hr_strings classes = hr_bind_settings(binder)->classes;
    output->kind = field->kind;
    if (field->is_label && field->is_scalar && field->kind != HR_CSV_TEXT && classes.count) {
        output->kind = HR_CSV_CLASS;
        if (!hr_names_append(&output->classes, hr_bind_arena(binder), classes))
            return hr_no_memory(err);
    }
    output->dtype = output->kind == HR_CSV_NUMBERS ? options->dtype : HR_INT64;
    output->run = hr_cell_run_for(step->scan, output->dtype, hr_csv_read_cell);
    if (output->kind == HR_CSV_NUMBERS || output->kind == HR_CSV_INTS) {
        hr_status status = take_fill(options->fill, output, hr_bind_arena(binder), err);
        if (status) return status;
        output->run.empty_is_zero = output->has_fill && !output->fill;
    }
    hr_field declared = {field->name, output->dtype, !field->is_scalar, {(int64_t)field->width}, 0};
    if (output->kind == HR_CSV_TEXT) declared = hr_bytes_field(field->name);
    hr_status status = hr_bind_output(binder, &declared, &output->slot, err);
    if (!status) status = hr_bind_set_text(binder, output->slot, output->kind == HR_CSV_TEXT, err);
    bool is_own_name = field->is_scalar && !field->is_label && output->kind != HR_CSV_CLASS;
    if (status || is_own_name) return status;
    return name_columns(step->framer.table, output, binder, err);
}

static hr_status note_class(hr_csv_output *output, const hr_csv_file *file, const hr_csv_row *row,
                            hr_arena *arena, hr_error *err)
{
    size_t column = output->field->ranges->first;
    hr_bytes name = hr_csv_trim(hr_csv_cell(row, column));
    if (!name.size && output->field->is_label) return HR_OK;
    int64_t number = hr_string_table_intern(&output->classes, arena, name);
    if (number < 0) return hr_no_memory(err);
    if (number < MOST_CLASSES) return HR_OK;
    return hr_fail(err, HR_EINVAL, "%s has more than %d classes; name it in hashed= instead",
                   hr_csv_column_text(file->table, column, column).text, MOST_CLASSES);
}

/* Reads every row. Bad ones are left for the epoch to report. */
static hr_status collect_classes(hr_csv_step *step, hr_binder *binder, const bool *wanted,
                                 hr_error *err)
{
    hr_csv_local local = {0};
    hr_status status = HR_OK;
    hr_bind_probe_all(binder);
    for (int64_t index = 0; !status || status == HR_DROP || status == HR_EDATA; index++) {
        const hr_sample *sample;
        const hr_csv_file *file;
        status = hr_bind_probe(binder, index, &sample, err);
        if (!status) status = hr_csv_cut(step, sample, &local, &file, err);
        for (size_t i = 0; !status && i < step->output_count; i++)
            if (wanted[i])
                status =
                    note_class(&step->outputs[i], file, &local.row, hr_bind_arena(binder), err);
    }
    hr_csv_free_local(step, &local);
    return status == HR_END ? HR_OK : status;
}

/* "Ham" beside "ham" is more likely a slip than a class. Single letters are not suspected. */
static hr_status refuse_twins(const hr_string_table *classes, hr_error *err)
{
    hr_arena arena = {0};
    hr_string_table plain = {0};
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < classes->count; i++) {
        hr_bytes name = classes->strings[i], key = name;
        uint8_t lower[256];
        if (name.size > 1 && name.size <= sizeof lower) {
            for (size_t at = 0; at < name.size; at++) lower[at] = hr_lower(name.data[at]);
            key = (hr_bytes){lower, name.size - (name.size > 2 && lower[name.size - 1] == '.')};
        }
        int64_t first = hr_string_table_intern(&plain, &arena, key);
        if (first < 0) status = hr_no_memory(err);
        if (first < 0 || (size_t)first == i) continue;
        hr_bytes twin = classes->strings[first];
        status = hr_fail(err, HR_EINVAL,
                         "the labels %s and %s differ only in spelling; mend the file or, if they "
                         "are two classes, name the column in categorical= too",
                         hr_quote(twin.data, twin.size).text, hr_quote(name.data, name.size).text);
    }
    hr_arena_free(&arena);
    return status;
}

static hr_status publish_classes(const hr_string_table *names, hr_binder *binder, hr_error *err)
{
    size_t count = names->count;
    const char **items = hr_arena_calloc(hr_bind_arena(binder), count, sizeof *items);
    if (!items) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) items[i] = hr_string_table_text(names, i);
    hr_bind_classes(binder, (hr_strings){items, count});
    return HR_OK;
}

static hr_status find_classes(hr_csv_step *step, hr_binder *binder, hr_error *err)
{
    bool *wanted = hr_arena_calloc(hr_bind_arena(binder), step->output_count, 1), any = false;
    if (!wanted) return hr_no_memory(err);
    for (size_t i = 0; i < step->output_count; i++) {
        const hr_csv_output *output = &step->outputs[i];
        wanted[i] = output->kind == HR_CSV_CLASS && !output->classes.count;
        any |= wanted[i];
    }
    hr_status status = any ? collect_classes(step, binder, wanted, err) : HR_OK;
    for (size_t i = 0; !status && i < step->output_count; i++) {
        hr_csv_output *output = &step->outputs[i];
        if (wanted[i]) hr_string_table_sort(&output->classes);
        if (wanted[i] && output->field->is_guessed) status = refuse_twins(&output->classes, err);
        if (!status)
            status = hr_names_note_forms(&output->classes, output->field->name,
                                         hr_bind_settings(binder)->notes, err);
        if (!status && output->kind == HR_CSV_CLASS && output->field->is_label)
            status = publish_classes(&output->classes, binder, err);
    }
    return status;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    hr_csv_step *step = state;
    step->scan = hr_scan_select(hr_bind_settings(binder)->cpu);
    hr_buf head = {0};
    hr_status status = hr_check_number_type(step->framer.options.dtype, err);
    if (!status) status = hr_bind_table_text(binder, &step->input, err);
    if (!status) status = find_table(step, binder, &head, err);
    if (!status && !step->framer.table)
        status = frame_records(step, binder, (hr_bytes){head.data, head.size}, err);
    hr_buf_free(&head);
    if (status) return status;

    const hr_csv_table *table = step->framer.table;
    step->outputs =
        hr_arena_calloc(hr_bind_arena(binder), table->field_count, sizeof *step->outputs);
    if (!step->outputs) return hr_no_memory(err);
    step->output_count = table->field_count;
    for (size_t i = 0; !status && i < step->output_count; i++) {
        step->outputs[i].field = &table->fields[i];
        status = bind_output(step, &step->outputs[i], binder, err);
    }
    return status ? status : find_classes(step, binder, err);
}

#define OPTION(option, kind, text)                   \
    .name = #option, .help = (text), .type = (kind), \
    .offset = offsetof(hr_csv_step, framer.options.option)
#define TRISTATE .def = "auto", .choices = "auto|true|false"

static const hr_option options[] = {
    {OPTION(columns, HR_OPT_STRINGS,
            "Those of `x`: names, globs, numbers from 0, or FIRST:END (all others)"),
     .flags = HR_POSITIONAL | HR_VARIADIC},
    {OPTION(label, HR_OPT_STRINGS,
            "The column, or columns, of `label`; text becomes int64 classes")},
    {OPTION(drop, HR_OPT_STRINGS, "Columns to leave out")},
    {OPTION(ints, HR_OPT_STRINGS, "Columns that become an int64 field each")},
    {OPTION(text, HR_OPT_STRINGS, "Columns that become a field of bytes each")},
    {OPTION(categorical, HR_OPT_STRINGS, "Columns that become an int64 field of classes each")},
    {OPTION(hashed, HR_OPT_STRINGS, "Columns whose 64-bit hashes make the field `hashed`")},
    {OPTION(dtype, HR_OPT_DTYPE, "The type of `x` and of a numeric label"), .def = "float32"},
    {OPTION(fill, HR_OPT_STRING, "The number for empty cells, NA and the like (NaN)")},
    {OPTION(header, HR_OPT_CHOICE, "Whether each file starts with the columns' names"), TRISTATE},
    {OPTION(skip, HR_OPT_INT, "Lines above the header or first row; -1 finds titles"), .def = "-1",
     .min = -1, .max = 1 << 30},
    {OPTION(separator, HR_OPT_STRING, "comma, semicolon, tab, space or one character (found)")},
    {OPTION(decimal, HR_OPT_CHOICE, "The decimal mark"), .def = "auto",
     .choices = "auto|point|comma"},
    {OPTION(thousands, HR_OPT_STRING, "The character that groups digits (none)")},
    {OPTION(quotes, HR_OPT_CHOICE, "Whether double quotes enclose cells"), TRISTATE},
    {OPTION(escapes, HR_OPT_CHOICE,
            "The cells in which a backslash escapes a quote or a backslash"),
     .def = "auto", .choices = "auto|none|quoted|all"},
    {OPTION(multiline, HR_OPT_CHOICE, "Whether quotes may enclose line ends; costs a pass at open"),
     TRISTATE},
    {OPTION(comment, HR_OPT_STRING, "Lines that start with this are left out")},
    {0},
};

static void visit_buffers(void *local, void (*visit)(hr_buf *buffer))
{
    hr_csv_local *own = local;
    visit(&own->row.spans);
    visit(&own->row.unquoted);
    visit(&own->spans);
    visit(&own->text);
}

const hr_parser hr_parser_csv = {
    .name = "csv",
    .help = "Reads a table's numbers into `x`, and other columns into fields of their own",
    .options = options,
    .state_size = sizeof(hr_csv_step),
    .local_size = sizeof(hr_csv_local),
    .takes_lines = true,
    .drops_blanks = true,
    .frame = hr_csv_frame,
    .bind = bind,
    .parse = hr_csv_parse,
    .free_local = hr_csv_free_local,
    .visit_buffers = visit_buffers,
};
