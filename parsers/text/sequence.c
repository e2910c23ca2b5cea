/* `ints` and `floats`: a line of numbers. */
#include "core/step/parser.h"
#include "parsers/text/numbers.h"
#include "parsers/text/words.h"

typedef struct sequence {
    hr_dtype dtype;
    const char *separator;
    int decimal;
    int input, output;
    const hr_scan *scan;
    hr_cell_run run;
} sequence;

static void suggest_option(const sequence *step, hr_bytes cell, hr_error *err)
{
    bool comma = memchr(cell.data, ',', cell.size), semicolon = memchr(cell.data, ';', cell.size);
    if (semicolon || (comma && !step->separator))
        hr_error_append(err, "; if '%c' separates the numbers, give separator=\"%c\"",
                        semicolon ? ';' : ',', semicolon ? ';' : ',');
    if (comma && hr_dtype_is_float(step->dtype) && step->run.point != ',')
        hr_error_append(err, "; for decimal commas, give decimal=comma");
}

static hr_status read_cell(const void *context, hr_bytes cell, size_t index, void *output,
                           hr_error *err)
{
    const sequence *step = context;
    cell = hr_trim(cell);
    hr_number_result result = hr_read_number(cell, step->run.point, step->dtype, output);
    if (!result) return HR_OK;
    hr_number_fail(result, cell, step->dtype, err);
    hr_error_prefix(err, "number %zu", index + 1);
    if (result == HR_NUMBER_INVALID) suggest_option(step, cell, err);
    if (result == HR_NUMBER_ROUNDED) hr_error_append(err, "; use ints, or give dtype=float64");
    return HR_EDATA;
}

static hr_status bind(sequence *step, const char *name, hr_binder *binder, hr_error *err)
{
    hr_status status = hr_check_number_type(step->dtype, err);
    if (!status) status = hr_bind_input(binder, hr_field_is_bytes, "bytes", &step->input, err);
    if (status) return status;
    step->scan = hr_scan_select(hr_bind_settings(binder)->cpu);
    step->run = hr_cell_run_for(step->scan, step->dtype, read_cell);
    step->run.point = step->decimal ? ',' : '.';
    if (step->separator &&
        (strlen(step->separator) != 1 || (uint8_t)*step->separator == step->run.point))
        return hr_fail(err, HR_EINVAL, "separator must be one character, and not the decimal mark");
    hr_field field = {name, step->dtype, 1, {HR_VARIES}, 1};
    return hr_bind_output(binder, &field, &step->output, err);
}

static hr_status bind_ints(void *state, hr_binder *binder, hr_error *err)
{
    if (hr_dtype_is_float(((sequence *)state)->dtype))
        return hr_fail(err, HR_EINVAL, "dtype must be an integer type; `floats` reads the others");
    return bind(state, "ids", binder, err);
}

static hr_status bind_floats(void *state, hr_binder *binder, hr_error *err)
{
    if (!hr_dtype_is_float(((sequence *)state)->dtype))
        return hr_fail(err, HR_EINVAL, "dtype must be a float type; `ints` reads the others");
    return bind(state, "values", binder, err);
}

static hr_status split(const sequence *step, hr_sample *sample, hr_bytes line, hr_span **cells,
                       size_t *count, hr_error *err)
{
    if (!step->separator) return hr_split_words(step->scan, sample, line, cells, count, err);
    /* Any more cells, and some are empty: the first of those will be refused. */
    size_t most = line.size / 2 + 2;
    hr_status status = hr_span_room(sample, line, most, cells, err);
    if (status) return status;
    bool quoted;
    *count = step->scan->cells(line, (uint8_t)*step->separator, *cells, most, &quoted);
    /* A separator may also end the line. */
    *count -= !hr_trim(hr_span_bytes(line.data, (*cells)[*count - 1])).size;
    return HR_OK;
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const sequence *step = state;
    hr_bytes line = hr_sample_bytes(sample, step->input);
    hr_span *cells;
    size_t count;
    hr_status status = split(step, sample, line, &cells, &count, err);
    if (status) return status;
    void *output = hr_sample_output(sample, step->output, &(int64_t){(int64_t)count});
    if (!output) return hr_no_memory(err);
    return hr_read_cells(&step->run, step, line.data, cells, 0, count, output, err);
}

#define SEQUENCE_OPTIONS(default_dtype)                                                     \
    {.name = "dtype",                                                                       \
     .help = "The type of the numbers",                                                     \
     .type = HR_OPT_DTYPE,                                                                  \
     .offset = offsetof(sequence, dtype),                                                   \
     .def = (default_dtype),                                                                \
     .flags = HR_POSITIONAL},                                                               \
    {                                                                                       \
        .name = "separator", .help = "One character between the numbers (any white space)", \
        .type = HR_OPT_STRING, .offset = offsetof(sequence, separator)                      \
    }

static const hr_option ints_options[] = {SEQUENCE_OPTIONS("int64"), {0}};

const hr_parser hr_parser_ints = {
    .name = "ints",
    .help = "Reads a line of whole numbers into the ragged field `ids`",
    .options = ints_options,
    .state_size = sizeof(sequence),
    .takes_lines = true,
    .bind = bind_ints,
    .parse = parse,
};

static const hr_option floats_options[] = {
    SEQUENCE_OPTIONS("float32"),
    {.name = "decimal",
     .help = "The decimal mark",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(sequence, decimal),
     .def = "point",
     .choices = "point|comma"},
    {0},
};

const hr_parser hr_parser_floats = {
    .name = "floats",
    .help = "Reads a line of numbers into the ragged field `values`",
    .options = floats_options,
    .state_size = sizeof(sequence),
    .takes_lines = true,
    .bind = bind_floats,
    .parse = parse,
};
