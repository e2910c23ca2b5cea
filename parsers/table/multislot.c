/* Paddle's MultiSlot text: for each slot, a count and then so many values. */
#include "parsers/structured/feature.h"
#include "parsers/text/numbers.h"
#include "parsers/text/words.h"

typedef struct slot_plan {
    hr_feature feature;
    hr_dtype written; /* the type that the text must fit; 0 for a slot that is skipped */
    hr_cell_run run;
} slot_plan;

typedef struct multislot {
    hr_strings slots;
    int input;
    const hr_scan *scan;
    slot_plan *plans;
} multislot;

static hr_status read_value(const void *context, hr_bytes cell, size_t index, void *output,
                            hr_error *err)
{
    const slot_plan *plan = context;
    hr_number_result result = hr_read_number(cell, '.', plan->written, output);
    if (!result) return HR_OK;
    hr_number_fail(result, cell, plan->written, err);
    hr_error_prefix(err, "number %zu", index + 1);
    if (result == HR_NUMBER_OUT_OF_RANGE && plan->written == HR_INT64)
        hr_error_append(err, "; for 64-bit signs, write %s:uint64", plan->feature.name);
    return HR_EDATA;
}

static hr_status bind_slot(multislot *step, size_t index, hr_binder *binder, hr_error *err)
{
    slot_plan *plan = &step->plans[index];
    hr_feature *feature = &plan->feature;
    const char *text = step->slots.items[index];
    hr_status status = hr_feature_parse(text, hr_bind_arena(binder), feature, err);
    if (status || strcmp(feature->name, "_") == 0) return status;
    if (!feature->dtype || feature->is_text)
        return hr_fail(err, HR_EINVAL, "'%s' needs a type, as in words:int64 or dense:float32:13",
                       text);
    plan->written = feature->dtype;
    plan->run = hr_cell_run_for(step->scan, feature->dtype, read_value);
    if (feature->dtype == HR_UINT64) feature->dtype = HR_INT64; /* the same bits, as in Fluid */
    if (!feature->count) feature->count = HR_VARIES;
    return hr_feature_bind(feature, binder, err);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    multislot *step = state;
    step->scan = hr_scan_select(hr_bind_settings(binder)->cpu);
    step->plans = hr_arena_calloc(hr_bind_arena(binder), step->slots.count, sizeof *step->plans);
    if (!step->plans) return hr_no_memory(err);
    hr_status status = hr_bind_input(binder, hr_field_is_bytes, "bytes", &step->input, err);
    for (size_t i = 0; !status && i < step->slots.count; i++)
        status = bind_slot(step, i, binder, err);
    return status;
}

typedef struct row {
    const uint8_t *text;
    hr_span *words;
    size_t count, next;
} row;

static hr_status read_slot(const slot_plan *plan, row *in, hr_sample *sample, hr_error *err)
{
    if (in->next == in->count) return hr_fail(err, HR_EDATA, "the line ends before it");
    hr_bytes word = hr_span_bytes(in->text, in->words[in->next++]);
    int64_t count;
    if (hr_read_number(word, '.', HR_INT64, &count) || count < 0)
        return hr_fail(err, HR_EDATA, "%s is not a count", hr_quote(word.data, word.size).text);
    size_t first = in->next;
    if ((uint64_t)count > in->count - first)
        return hr_fail(err, HR_EDATA, "its count is %lld, but only %zu values follow",
                       (long long)count, in->count - first);
    in->next += (size_t)count;
    if (!plan->written) return HR_OK;
    if (!hr_feature_allows(&plan->feature, count))
        return hr_fail(err, HR_EDATA, "it has %lld values, not %lld", (long long)count,
                       (long long)plan->feature.count);
    void *output = hr_sample_output(sample, plan->feature.slot, &count);
    if (!output) return hr_no_memory(err);
    return hr_read_cells(&plan->run, plan, in->text, in->words, first, (size_t)count, output, err);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const multislot *step = state;
    hr_bytes line = hr_sample_bytes(sample, step->input);
    row in = {.text = line.data};
    hr_status status = hr_split_words(step->scan, sample, line, &in.words, &in.count, err);
    if (status || !in.count) return status ? status : HR_DROP;
    for (size_t i = 0; i < step->slots.count; i++) {
        status = read_slot(&step->plans[i], &in, sample, err);
        if (!status) continue;
        hr_error_prefix(err, "slot '%s'", step->plans[i].feature.name);
        return status;
    }
    if (in.next == in.count) return HR_OK;
    size_t rest = in.words[in.next].begin;
    return hr_fail(err, HR_EDATA, "%s follows the last of the %zu slots; name unused ones _",
                   hr_quote(line.data + rest, line.size - rest).text, step->slots.count);
}

static const hr_option options[] = {
    {.name = "slots",
     .help = "All of them, in order: NAME:TYPE is ragged, NAME:TYPE:COUNT dense, and _ skipped",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(multislot, slots),
     .flags = HR_POSITIONAL | HR_REQUIRED | HR_VARIADIC},
    {0},
};

const hr_parser hr_parser_multislot = {
    .name = "multislot",
    .help = "Reads a line of Paddle's MultiSlot format into a field per slot",
    .options = options,
    .state_size = sizeof(multislot),
    .takes_lines = true,
    .drops_blanks = true,
    .bind = bind,
    .parse = parse,
};
