/* One row of a table into its fields. */
#include "core/source/source.h"
#include "core/step/missing.h"
#include "io/text/utf8.h"
#include "parsers/table/csv/step.h"

typedef struct reading {
    const hr_csv_file *file;
    const hr_csv_output *output;
} reading;

static hr_status blame_column(const hr_csv_file *file, size_t column, hr_error *err)
{
    size_t own_column = file->own_columns ? file->own_columns[column] : column;
    hr_error_prefix(err, "%s", hr_csv_column_text(file->table, column, own_column).text);
    return HR_EDATA;
}

static bool is_number_in(hr_bytes cell, hr_csv_dialect notation)
{
    float ignored;
    return hr_csv_number(cell, notation, HR_FLOAT32, &ignored) != HR_NUMBER_INVALID;
}

/* False if no grouping goes with that decimal mark. */
static bool suggest_grouping(hr_bytes cell, uint8_t point, hr_error *err)
{
    for (const char *mark = point == ',' ? ". '" : ", '"; *mark; mark++) {
        if (!is_number_in(cell, (hr_csv_dialect){.point = point, .thousands = (uint8_t)*mark}))
            continue;
        bool needs_comma = point == ',' && *mark != '.';
        hr_error_append(err, "; thousands=\"%c\"%s reads it as grouped digits", *mark,
                        needs_comma ? ", decimal=comma" : "");
        return true;
    }
    return false;
}

/* Another decimal mark is no advice where it would fail on the file's other cells. */
static void suggest_notation(hr_bytes cell, hr_csv_dialect dialect, hr_error *err)
{
    uint8_t other = dialect.point == ',' ? '.' : ',';
    bool is_fraction = is_number_in(cell, (hr_csv_dialect){.point = other});
    if (is_fraction && !dialect.has_fractions)
        hr_error_append(err, "; decimal=%s%s reads it as a fraction",
                        other == ',' ? "comma" : "point",
                        dialect.thousands == other ? ", without this `thousands`," : "");
    if (suggest_grouping(cell, dialect.point, err)) return;
    if (!dialect.has_fractions)
        suggest_grouping(cell, other, err);
    else if (is_fraction)
        hr_error_append(err, "; other cells have a decimal %s, and a file can have only one mark",
                        other == ',' ? "point" : "comma");
}

hr_status hr_csv_read_cell(const void *context, hr_bytes cell, size_t column, void *to,
                           hr_error *err)
{
    const hr_csv_file *file = ((const reading *)context)->file;
    const hr_csv_output *output = ((const reading *)context)->output;
    cell = hr_csv_trim(cell);
    hr_number_result result = hr_csv_number(cell, file->dialect, output->dtype, to);
    /* "nan" is a number too, but it marks a missing one. */
    if (!result && (cell.size != 3 || cell.data[0] <= '9')) return HR_OK;
    if (hr_csv_is_missing(cell)) {
        memcpy(to, &output->fill, output->run.item_size);
        if (output->has_fill) return HR_OK;
        hr_error_set(err, HR_EDATA, "%s marks a missing value, which %s cannot hold; give fill=%s",
                     hr_quote(cell.data, cell.size).text, hr_dtype_name(output->dtype),
                     output->kind == HR_CSV_INTS && output->field->is_scalar ? HR_FILL_ADVICE : "");
        return blame_column(file, column, err);
    }
    if (!result) return HR_OK;
    hr_number_fail(result, cell, output->dtype, err);
    if (result == HR_NUMBER_INVALID) suggest_notation(cell, file->dialect, err);
    if (result == HR_NUMBER_INVALID && output->field->is_label && !output->field->is_scalar)
        hr_error_append(err, "; several labels must all be numbers, so name a column of classes in "
                             "categorical= and not in label=, which makes it a field of its own");
    if (result == HR_NUMBER_ROUNDED)
        hr_error_append(err, "; name the column in ints= or drop=, or give dtype=float64");
    return blame_column(file, column, err);
}

static hr_status check_width(const hr_csv_file *file, const hr_csv_row *row, hr_bytes line,
                             hr_error *err)
{
    size_t filled = hr_csv_filled(row, file->dialect.separator);
    /* So pandas and Python write a missing value that is alone in its row. */
    bool quoted_blank = file->width == 1 && hr_bytes_equal(line, hr_text_bytes("\"\""));
    if (!filled && !quoted_blank) return HR_DROP;
    if (row->count < file->width)
        return hr_fail(err, HR_EDATA, "the row %s has %zu of the %zu columns, and ends before %s",
                       hr_quote(line.data, line.size).text, row->count, file->width,
                       file->own_columns
                           ? "the others"
                           : hr_csv_column_text(file->table, row->count, row->count).text);
    if (filled <= file->width) return HR_OK;
    hr_bytes extra = hr_csv_cell(row, file->width);
    return hr_fail(err, HR_EDATA, "column %zu: %s follows the last of the %zu columns", file->width,
                   hr_quote(extra.data, extra.size).text, file->width);
}

/* The number kernels need cells in ascending order, so the text is copied. */
static hr_status reorder(const hr_csv_file *file, hr_csv_local *local, hr_bytes line, hr_error *err)
{
    const hr_csv_table *table = file->table;
    uint8_t *text = hr_buf_room(&local->text, line.size), *to = text;
    hr_span *cells = hr_buf_room(&local->spans, (table->width + HR_SPAN_SLACK) * sizeof *cells);
    if (!text || !cells) return hr_no_memory(err);
    for (size_t column = 0; column < table->width; column++) {
        cells[column].begin = (uint32_t)(to - text);
        if (table->used[column]) {
            hr_bytes cell = hr_csv_cell(&local->row, file->own_columns[column]);
            to = mempcpy(to, cell.data, cell.size);
        }
        cells[column].end = (uint32_t)(to - text);
    }
    local->row.text = text;
    local->row.cells = cells;
    return HR_OK;
}

/* For stray quotes that lie past the head. */
static void note_merged_rows(const hr_csv_file *file, hr_bytes line)
{
    if (!hr_csv_merges_rows(line, file->dialect.separator, file->width)) return;
    hr_note(file->notes,
            "%s: csv: quotes join several whole rows into the one row %s; give quotes=false or "
            "quotes=true",
            file->name, hr_quote(line.data, line.size).text);
}

hr_status hr_csv_cut(const hr_csv_step *step, const hr_sample *sample, hr_csv_local *local,
                     const hr_csv_file **of, hr_error *err)
{
    const hr_csv_file *file = step->own_file ? step->own_file : sample->file_context;
    *of = file;
    const char *comment = step->framer.options.comment;
    /* Files that were joined have byte-order marks before later rows too. */
    hr_bytes line = hr_utf8_without_mark(hr_sample_bytes(sample, step->input));
    if (hr_bytes_equal(line, file->header) ||
        (comment && hr_starts_with(line, comment, strlen(comment))))
        return HR_DROP;
    hr_csv_row *row = &local->row;
    hr_status status = hr_csv_split(row, step->scan, file->dialect, line, file->width, err);
    if (status == HR_EDATA && file->is_framed_by_lines && !step->own_file)
        hr_error_append(err, ", or multiline=true if they enclose line ends");
    if (status) return status;
    if (row->text != line.data && file->doubts_quotes) note_merged_rows(file, line);
    bool plain = row->count == file->width && row->cells[0].end > row->cells[0].begin &&
                 (int8_t)row->text[row->cells[0].begin] > ' ';
    if (!plain) status = check_width(file, row, line, err);
    if (status) return status;
    return file->own_columns ? reorder(file, local, line, err) : HR_OK;
}

static hr_status read_numbers(const reading *in, const hr_csv_row *row, uint8_t *to, hr_error *err)
{
    hr_cell_run run = in->output->run;
    run.point = in->file->dialect.point;
    const hr_csv_range *range = in->output->field->ranges;
    for (size_t left = in->output->field->range_count; left; left--, range++) {
        hr_status status =
            hr_read_cells(&run, in, row->text, row->cells, range->first, range->count, to, err);
        if (status) return status;
        to += range->count * run.item_size;
    }
    return HR_OK;
}

static void hash_cells(const hr_csv_field *field, const hr_csv_row *row, uint64_t *to)
{
    for (size_t i = 0; i < field->range_count; i++)
        for (size_t k = 0; k < field->ranges[i].count; k++)
            *to++ = hr_hash_text(hr_csv_trim(hr_csv_cell(row, field->ranges[i].first + k)));
}

static hr_status read_class(const reading *in, const hr_csv_row *row, int64_t *to, hr_error *err)
{
    size_t column = in->output->field->ranges->first;
    hr_bytes name = hr_csv_trim(hr_csv_cell(row, column));
    if (!name.size && in->output->field->is_label)
        hr_error_set(err, HR_EDATA, "the label is empty");
    else if (!hr_names_class(&in->output->classes, name, to, err))
        return HR_OK;
    return blame_column(in->file, column, err);
}

/* Whether it is an integer that is missing, and a later step has asked for that. */
static bool passes_gap(const hr_csv_output *output, const hr_csv_row *row, hr_sample *sample)
{
    if (output->kind != HR_CSV_INTS || output->has_fill ||
        !hr_sample_takes_missing(sample, output->slot))
        return false;
    hr_bytes cell = hr_csv_trim(hr_csv_cell(row, output->field->ranges->first));
    return hr_csv_is_missing(cell) && hr_sample_set_missing(sample, output->slot);
}

static hr_status read_field(const reading *in, const hr_csv_row *row, hr_sample *sample,
                            hr_error *err)
{
    const hr_csv_output *output = in->output;
    if (output->kind == HR_CSV_TEXT) {
        hr_bytes cell = hr_csv_cell(row, output->field->ranges->first);
        hr_sample_view_bytes(sample, output->slot, cell.data, cell.size);
        return HR_OK;
    }
    if (passes_gap(output, row, sample)) return HR_OK;
    void *to = hr_sample_output(sample, output->slot, NULL);
    if (!to) return hr_no_memory(err);
    if (output->kind == HR_CSV_CLASS) return read_class(in, row, to, err);
    if (output->kind != HR_CSV_HASHES) return read_numbers(in, row, to, err);
    hash_cells(output->field, row, to);
    return HR_OK;
}

hr_status hr_csv_parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    const hr_csv_step *step = state;
    reading in;
    hr_status status = hr_csv_cut(step, sample, local, &in.file, err);
    for (size_t i = 0; !status && i < step->output_count; i++) {
        in.output = &step->outputs[i];
        status = read_field(&in, &((hr_csv_local *)local)->row, sample, err);
    }
    return status;
}

void hr_csv_free_local(const void *state, void *local)
{
    (void)state;
    hr_csv_local *own = local;
    hr_csv_row_free(&own->row);
    hr_buf_free(&own->spans);
    hr_buf_free(&own->text);
}
