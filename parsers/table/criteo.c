#include "core/step/parser.h"
#include "parsers/text/numbers.h"
#include "parsers/text/words.h"

enum { COUNTS = 13, CATEGORIES = 26, MOST_CELLS = 1 + COUNTS + CATEGORIES };

typedef struct criteo {
    bool labelled;
    hr_dtype dtype;
    int input, label, dense, sparse;
    const hr_scan *scan;
    hr_cell_run counts, categories;
} criteo;

static hr_status read_count(const void *context, hr_bytes cell, size_t index, void *output,
                            hr_error *err)
{
    const criteo *step = context;
    cell = hr_trim(cell);
    *(int64_t *)output = 0;
    hr_number_result result = cell.size ? hr_read_number(cell, '.', HR_INT64, output) : 0;
    if (!result) return HR_OK;
    hr_number_fail(result, cell, HR_INT64, err);
    if (result == HR_NUMBER_NOT_WHOLE) hr_error_append(err, "; csv reads fractions");
    hr_error_prefix(err, "column %zu (I%zu)", index, index + !step->labelled);
    return HR_EDATA;
}

static hr_status read_category(const void *context, hr_bytes cell, size_t index, void *output,
                               hr_error *err)
{
    const criteo *step = context;
    cell = hr_trim(cell);
    uint64_t id = 0;
    bool valid = cell.size <= 16;
    for (size_t i = 0; valid && i < cell.size; i++) {
        uint8_t digit = cell.data[i] - '0', letter = hr_lower(cell.data[i]) - 'a';
        valid = digit < 10 || letter < 6;
        id = id << 4 | (digit < 10 ? digit : letter + 10u);
    }
    hr_store_le64(output, id);
    if (valid) return HR_OK;
    return hr_fail(err, HR_EDATA, "column %zu (C%zu): %s is not a hexadecimal id of up to 64 bits",
                   index, index + !step->labelled - COUNTS, hr_quote(cell.data, cell.size).text);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    criteo *step = state;
    if (step->dtype != HR_FLOAT32 && step->dtype != HR_INT64)
        return hr_fail(err, HR_EINVAL, "dtype must be float32 or int64; cast gives other types");
    hr_status status = hr_bind_input(binder, hr_field_is_bytes, "bytes", &step->input, err);
    if (status) return status;
    step->scan = hr_scan_select(hr_bind_settings(binder)->cpu);
    step->counts = hr_cell_run_for(step->scan, HR_INT64, read_count);
    step->categories = hr_cell_run_for(step->scan, HR_INT64, read_category);
    step->categories.kernel = step->scan->hexadecimals;
    step->counts.empty_is_zero = true;
    step->categories.empty_is_zero = true;

    hr_field label = hr_scalar_field("label", HR_INT64);
    hr_field dense = {"dense", step->dtype, 1, {COUNTS}, 0};
    hr_field sparse = {"sparse", HR_INT64, 1, {CATEGORIES}, 0};
    if (step->labelled) status = hr_bind_output(binder, &label, &step->label, err);
    if (!status) status = hr_bind_output(binder, &dense, &step->dense, err);
    return status ? status : hr_bind_output(binder, &sparse, &step->sparse, err);
}

static hr_status read_label(const criteo *step, hr_bytes line, hr_bytes cell, hr_sample *sample,
                            hr_error *err)
{
    int64_t *label = hr_sample_output(sample, step->label, NULL);
    if (!label) return hr_no_memory(err);
    *label = cell.data[0] - '0';
    if (cell.size != 1 && hr_read_number(hr_trim(cell), '.', HR_INT64, label)) *label = -1;
    if ((uint64_t)*label <= 1) return HR_OK;
    if (!hr_trim(line).size) return HR_DROP;
    bool is_count = !cell.size || !hr_read_number(cell, '.', HR_INT64, label);
    return hr_fail(err, HR_EDATA, "column 0: %s is not a label, 0 or 1; %s",
                   hr_quote(cell.data, cell.size).text,
                   is_count ? "for rows without labels, give labelled=false"
                            : "for a header, quotes or other separators than tabs, use csv");
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const criteo *step = state;
    hr_bytes line = hr_sample_bytes(sample, step->input);
    hr_span cells[MOST_CELLS + HR_SPAN_SLACK];
    size_t first = step->labelled, width = first + COUNTS + CATEGORIES;
    bool quoted;
    size_t count = step->scan->cells(line, '\t', cells, width, &quoted);
    if (count > width) {
        hr_bytes extra =
            hr_trim((hr_bytes){line.data + cells[width].begin, line.size - cells[width].begin});
        if (extra.size)
            return hr_fail(err, HR_EDATA, "column %zu: %s follows the last of the %zu columns",
                           width, hr_quote(extra.data, extra.size).text, width);
    } else if (count < width) {
        if (count == 1 && !hr_trim(line).size) return HR_DROP;
        for (; count < width; count++) cells[count] = (hr_span){line.size, line.size};
    }
    hr_status status = step->labelled
                           ? read_label(step, line, hr_span_bytes(line.data, cells[0]), sample, err)
                           : HR_OK;
    if (status) return status;
    void *dense = hr_sample_output(sample, step->dense, NULL);
    void *sparse = hr_sample_output(sample, step->sparse, NULL);
    if (!dense || !sparse) return hr_no_memory(err);
    int64_t counts[COUNTS];
    bool narrows = step->dtype == HR_FLOAT32;
    status = hr_read_cells(&step->counts, step, line.data, cells, first, COUNTS,
                           narrows ? counts : dense, err);
    if (status) return status;
    /* These are amounts, not ids, so the few above 2^24 may round. */
    for (int i = 0; narrows && i < COUNTS; i++) ((float *)dense)[i] = (float)counts[i];
    return hr_read_cells(&step->categories, step, line.data, cells, first + COUNTS, CATEGORIES,
                         sparse, err);
}

static const hr_option options[] = {
    {.name = "labelled",
     .help = "Rows start with a label, which those of the test set lack",
     .type = HR_OPT_BOOL,
     .offset = offsetof(criteo, labelled),
     .def = "true"},
    {.name = "dtype",
     .help = "The type of `dense`: float32 or int64",
     .type = HR_OPT_DTYPE,
     .offset = offsetof(criteo, dtype),
     .def = "float32"},
    {0},
};

const hr_parser hr_parser_criteo = {
    .name = "criteo",
    .help = "Reads a click log into `label`, `dense` [13] and `sparse` [26]; missing values are 0",
    .options = options,
    .state_size = sizeof(criteo),
    .takes_lines = true,
    .drops_blanks = true,
    .bind = bind,
    .parse = parse,
};
