/* label[:weight] [qid:N] index:value ... [# comment] */
#include "core/step/parser.h"
#include "parsers/text/numbers.h"
#include "parsers/text/words.h"

typedef struct libsvm {
    bool has_qid, has_weight, multilabel;
    hr_dtype dtype;
    int input, label, index, value, qid, weight;
    const hr_scan *scan;
    hr_cell_run indices, values;
} libsvm;

static hr_status read_part(hr_bytes text, hr_dtype dtype, const char *part, void *output,
                           hr_error *err)
{
    hr_number_result result = hr_read_number(text, '.', dtype, output);
    if (!result) return HR_OK;
    hr_number_fail(result, text, dtype, err);
    hr_error_prefix(err, "%s", part);
    if (result == HR_NUMBER_ROUNDED) hr_error_append(err, "; give dtype=float64");
    return HR_EDATA;
}

static hr_status read_index(const void *context, hr_bytes cell, size_t pair, void *output,
                            hr_error *err)
{
    (void)context;
    hr_status status = read_part(cell, HR_INT64, "index", output, err);
    if (!status && *(int64_t *)output < 0)
        status =
            hr_fail(err, HR_EDATA, "index: %s is negative", hr_quote(cell.data, cell.size).text);
    if (status) hr_error_prefix(err, "pair %zu", pair + 1);
    return status;
}

static hr_status read_value(const void *context, hr_bytes cell, size_t pair, void *output,
                            hr_error *err)
{
    hr_status status = read_part(cell, ((const libsvm *)context)->dtype, "value", output, err);
    if (status) hr_error_prefix(err, "pair %zu", pair + 1);
    return status;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    libsvm *step = state;
    hr_status status = hr_check_number_type(step->dtype, err);
    if (!status) status = hr_bind_input(binder, hr_field_is_bytes, "bytes", &step->input, err);
    if (status) return status;
    step->scan = hr_scan_select(hr_bind_settings(binder)->cpu);
    step->indices = hr_cell_run_for(step->scan, HR_INT64, read_index);
    step->values = hr_cell_run_for(step->scan, step->dtype, read_value);
    const struct {
        hr_field field;
        int *slot;
    } outputs[] = {
        {{"label", step->dtype, step->multilabel, {HR_VARIES}, step->multilabel}, &step->label},
        {{"index", HR_INT64, 1, {HR_VARIES}, 1}, &step->index},
        {{"value", step->dtype, 1, {HR_VARIES}, 1}, &step->value},
        {hr_scalar_field("qid", HR_INT64), step->has_qid ? &step->qid : NULL},
        {hr_scalar_field("weight", HR_FLOAT32), step->has_weight ? &step->weight : NULL},
    };
    for (size_t i = 0; !status && i < HR_COUNT(outputs); i++)
        if (outputs[i].slot)
            status = hr_bind_output(binder, &outputs[i].field, outputs[i].slot, err);
    return status;
}

/* Takes what precedes the next `mark` off the text, and the mark too. */
static hr_bytes take_until(hr_bytes *text, uint8_t mark)
{
    const uint8_t *at = memchr(text->data, mark, text->size);
    hr_bytes taken = {text->data, at ? (size_t)(at - text->data) : text->size};
    text->data += taken.size + (at != NULL);
    text->size -= taken.size + (at != NULL);
    return taken;
}

static hr_status read_labels(const libsvm *step, hr_bytes word, hr_sample *sample, hr_error *err)
{
    int64_t shape[HR_MAX_RANK] = {word.size > 0};
    for (size_t i = 0; i < word.size; i++) shape[0] += word.data[i] == ',';
    if (!step->multilabel && shape[0] != 1)
        return hr_fail(err, HR_EDATA,
                       "%s is not one label; for several or none, give multilabel=true",
                       hr_quote(word.data, word.size).text);
    uint8_t *labels = hr_sample_output(sample, step->label, shape);
    hr_status status = labels ? HR_OK : hr_no_memory(err);
    for (int64_t i = 0; !status && i < shape[0]; i++, labels += step->values.item_size)
        status = read_part(take_until(&word, ','), step->dtype, "label", labels, err);
    return status;
}

static hr_status read_target(const libsvm *step, hr_bytes word, hr_sample *sample, hr_error *err)
{
    if (step->has_weight) {
        hr_bytes labels = take_until(&word, ':');
        float *weight = hr_sample_output(sample, step->weight, NULL);
        if (!weight) return hr_no_memory(err);
        *weight = 1;
        if (word.size && read_part(word, HR_FLOAT32, "weight", weight, err)) return HR_EDATA;
        word = labels;
    } else if (memchr(word.data, ':', word.size)) {
        return hr_fail(err, HR_EDATA,
                       "%s is not a label; for label:weight give weight=true, and for rows without "
                       "labels multilabel=true",
                       hr_quote(word.data, word.size).text);
    }
    return read_labels(step, word, sample, err);
}

static hr_status read_pairs(const libsvm *step, hr_bytes line, hr_span *pairs, size_t count,
                            hr_sample *sample, hr_error *err)
{
    hr_span *values;
    hr_status status = hr_span_room(sample, line, count, &values, err);
    if (status) return status;
    for (size_t i = 0; i < count; i++) {
        hr_bytes pair = hr_span_bytes(line.data, pairs[i]);
        const uint8_t *colon = memchr(pair.data, ':', pair.size);
        if (!colon)
            return hr_fail(err, HR_EDATA, "pair %zu: %s is not index:value", i + 1,
                           hr_quote(pair.data, pair.size).text);
        values[i] = (hr_span){(uint32_t)(colon + 1 - line.data), pairs[i].end};
        pairs[i].end = values[i].begin - 1;
    }
    int64_t length = (int64_t)count;
    void *index = hr_sample_output(sample, step->index, &length);
    void *value = hr_sample_output(sample, step->value, &length);
    if (!index || !value) return hr_no_memory(err);
    status = hr_read_cells(&step->indices, step, line.data, pairs, 0, count, index, err);
    if (status) return status;
    return hr_read_cells(&step->values, step, line.data, values, 0, count, value, err);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const libsvm *step = state;
    hr_bytes whole = hr_sample_bytes(sample, step->input), line = take_until(&whole, '#');
    hr_span *words;
    size_t count, next = 1;
    hr_status status = hr_split_words(step->scan, sample, line, &words, &count, err);
    if (status || !count) return status ? status : HR_DROP;

    hr_bytes word = hr_span_bytes(line.data, words[0]);
    if (step->multilabel && !step->has_weight && memchr(word.data, ':', word.size)) {
        next = 0;
        word.size = 0;
    }
    status = read_target(step, word, sample, err);
    if (status) return status;

    int64_t ignored, *qid = step->has_qid ? hr_sample_output(sample, step->qid, NULL) : &ignored;
    if (!qid) return hr_no_memory(err);
    word = next < count ? hr_span_bytes(line.data, words[next]) : (hr_bytes){0};
    if (hr_starts_with(word, "qid:", 4)) {
        status = read_part((hr_bytes){word.data + 4, word.size - 4}, HR_INT64, "qid", qid, err);
        next++;
    } else if (step->has_qid) {
        status = hr_fail(err, HR_EDATA, "no qid:N follows the label");
    }
    return status ? status : read_pairs(step, line, words + next, count - next, sample, err);
}

static const hr_option options[] = {
    {.name = "qid",
     .help = "Adds the field `qid`, which every row must then have",
     .type = HR_OPT_BOOL,
     .offset = offsetof(libsvm, has_qid),
     .def = "false"},
    {.name = "weight",
     .help = "Adds the field `weight`, from label:weight, or else 1",
     .type = HR_OPT_BOOL,
     .offset = offsetof(libsvm, has_weight),
     .def = "false"},
    {.name = "multilabel",
     .help = "Makes `label` ragged, for labels separated by commas",
     .type = HR_OPT_BOOL,
     .offset = offsetof(libsvm, multilabel),
     .def = "false"},
    {.name = "dtype",
     .help = "The type of `label` and `value`",
     .type = HR_OPT_DTYPE,
     .offset = offsetof(libsvm, dtype),
     .def = "float32"},
    {0},
};

const hr_parser hr_parser_libsvm = {
    .name = "libsvm",
    .help = "Reads sparse rows into `label` and the ragged `index` and `value`, as written",
    .options = options,
    .state_size = sizeof(libsvm),
    .takes_lines = true,
    .drops_blanks = true,
    .bind = bind,
    .parse = parse,
};
