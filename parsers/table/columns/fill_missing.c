/* Missing is a float that is NaN, a text that is blank, and an integer that its record lacks. */
#include "core/base/number.h"
#include "core/step/columns.h"
#include "core/step/flat.h"
#include "core/step/missing.h"
#include "parsers/table/columns/inputs.h"
#include "parsers/tensor/transform.h"
#include "parsers/text/numbers.h"

#include <math.h>

typedef struct filled_field {
    int input, output;
    hr_dtype dtype;
    size_t bytes;    /* of a sample, if its shape is fixed */
    uint64_t *fills; /* by column, in the field's type; NULL for text */
    size_t column_count;
} filled_field;

typedef struct fill_missing {
    const hr_literal *value;
    const char *integer, *text, *indicator;
    hr_field_choice choice;
    hr_strings numbers; /* `value`, unless that is text */
    hr_bytes text_fill;
    filled_field *fields;
    int field_count, indicator_slot;
} fill_missing;

static bool is_number(const char *text)
{
    return hr_parse_double(text, strlen(text), &(double){0});
}

/* What other libraries take for a way to compute the value. */
static bool is_strategy(const char *word)
{
    return word && hr_choice_index("mean|average|median|mode|most_frequent|min|max|ffill|bfill|"
                                   "forward|backward|interpolate",
                                   word) >= 0;
}

static hr_status take_options(fill_missing *step, hr_arena *arena, hr_error *err)
{
    static const hr_option list = {"value", .type = HR_OPT_STRINGS};
    const hr_literal *value = step->value;
    if (!value && !step->text && !step->integer)
        return hr_fail(err, HR_EINVAL, "give the value for what is missing, as in fill_missing(0)");
    const char *word =
        value && !value->quoted && is_strategy(value->text) ? value->text : step->integer;
    if (is_strategy(word))
        return hr_fail(err, HR_EINVAL,
                       "takes a constant, and does not compute '%s'; for the mean, write "
                       "standardize(\"stats.json\") | fill_missing(0), and for that word, text=%s",
                       word, word);
    bool is_text = value && value->text && (value->quoted || !is_number(value->text));
    if (is_text && step->text)
        return hr_fail(err, HR_EINVAL, "beside text=, the value must be a number");
    /* A copy, since readable bytes must follow a text. */
    const char *text = hr_arena_strdup(arena, is_text ? value->text : step->text ? step->text : "");
    if (!text) return hr_no_memory(err);
    step->text_fill = hr_text_bytes(text);
    hr_status status =
        value && !is_text ? hr_option_convert(&list, value, arena, &step->numbers, err) : HR_OK;
    for (size_t i = 0; !status && i < step->numbers.count; i++)
        if (!is_number(step->numbers.items[i]))
            return hr_fail(err, HR_EINVAL, "a list has a number for each column, and '%s' is none",
                           step->numbers.items[i]);
    return status;
}

/* False if the type cannot hold that number. */
static bool convert_fill(const char *text, hr_dtype dtype, uint64_t *fill)
{
    if (!hr_dtype_is_float(dtype)) return !hr_read_number(hr_text_bytes(text), '.', dtype, fill);
    double value = 0;
    hr_parse_double(text, strlen(text), &value);
    hr_store_number(dtype, value, fill);
    return isinf(value) || !isinf(hr_load_number(dtype, fill));
}

static bool takes_integer(const fill_missing *step, const hr_field *field)
{
    return step->integer && !hr_dtype_is_float(field->dtype);
}

/* `*place` counts the columns that have had their number from the list. */
static hr_status take_fills(const fill_missing *step, filled_field *field, size_t *place,
                            hr_binder *binder, hr_error *err)
{
    const hr_field *input = hr_bind_field(binder, field->input);
    bool is_own = takes_integer(step, input);
    hr_strings texts = is_own ? (hr_strings){&step->integer, 1} : step->numbers;
    field->column_count = texts.count > 1 ? hr_field_columns(input) : 1;
    field->fills = hr_arena_calloc(hr_bind_arena(binder), field->column_count, sizeof(uint64_t));
    if (!field->fills) return hr_no_memory(err);
    for (size_t c = 0; c < field->column_count; c++) {
        const char *text = texts.items[texts.count > 1 ? (*place)++ : 0];
        if (!convert_fill(text, input->dtype, &field->fills[c]))
            return hr_fail(err, HR_EINVAL, "%s cannot hold %s%s", hr_field_text(input).text, text,
                           is_own || hr_dtype_is_float(input->dtype) ? "" : "; give integer= too");
    }
    return HR_OK;
}

static bool may_have_gaps(const hr_field *field)
{
    return hr_dtype_is_float(field->dtype) || !field->rank || hr_field_is_bytes(field);
}

/* Unless it is named, a field is left alone if there is no value that it can hold. */
static bool has_fill(const fill_missing *step, const hr_field *field)
{
    if (hr_field_is_bytes(field)) return true;
    if (takes_integer(step, field))
        return convert_fill(step->integer, field->dtype, &(uint64_t){0});
    if (hr_dtype_is_float(field->dtype) || step->numbers.count != 1) return step->numbers.count;
    return convert_fill(step->numbers.items[0], field->dtype, &(uint64_t){0});
}

static hr_status choose_fields(fill_missing *step, hr_binder *binder, hr_error *err)
{
    hr_slots slots;
    hr_status status = hr_choose_inputs(binder, step->choice, may_have_gaps,
                                        "floats, a single integer or a text", &slots, err);
    if (status) return status;
    step->fields =
        hr_arena_calloc(hr_bind_arena(binder), (size_t)slots.count, sizeof *step->fields);
    if (!step->fields) return hr_no_memory(err);
    size_t columns = 0;
    for (int i = 0; i < slots.count; i++) {
        const hr_field *field = hr_bind_field(binder, slots.items[i]);
        bool takes_value = !hr_field_is_bytes(field) && !takes_integer(step, field);
        if (!step->choice.in.count && !has_fill(step, field)) continue;
        if (takes_value && !step->numbers.count)
            return hr_fail(err, HR_EINVAL, "%s needs a number", hr_field_text(field).text);
        step->fields[step->field_count++].input = slots.items[i];
        if (takes_value) columns += hr_field_columns(field);
    }
    if (!step->field_count && !step->numbers.count && !step->integer)
        return hr_fail(err, HR_EINVAL,
                       "has a value only for text, and no field of text to fill; give a number, as "
                       "in fill_missing(0), or name the label in in=");
    if (!step->field_count)
        return hr_fail(err, HR_EINVAL,
                       "there is no field that it could fill; in= names one, such as the label");
    return step->numbers.count ? hr_check_per_column("the list", step->numbers.count, columns, err)
                               : HR_OK;
}

static hr_status bind_indicator(fill_missing *step, hr_binder *binder, hr_error *err)
{
    hr_arena *arena = hr_bind_arena(binder);
    const char **names = hr_arena_calloc(arena, (size_t)step->field_count, sizeof *names);
    if (!names) return hr_no_memory(err);
    for (int i = 0; i < step->field_count; i++) {
        names[i] = hr_arena_printf(arena, "%s_missing",
                                   hr_bind_field(binder, step->fields[i].output)->name);
        if (!names[i]) return hr_no_memory(err);
    }
    hr_field indicator = {step->indicator, HR_BOOL, 1, {step->field_count}, 0};
    hr_status status = hr_bind_output(binder, &indicator, &step->indicator_slot, err);
    if (!status)
        hr_bind_name_columns(binder, step->indicator_slot,
                             (hr_strings){names, (size_t)step->field_count});
    return status;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    fill_missing *step = state;
    hr_status status = take_options(step, hr_bind_arena(binder), err);
    if (!status) status = choose_fields(step, binder, err);
    size_t place = 0;
    for (int i = 0; !status && i < step->field_count; i++) {
        filled_field *field = &step->fields[i];
        const hr_field *input = hr_bind_field(binder, field->input);
        field->dtype = input->dtype;
        hr_field_is_fixed(input, &field->bytes);
        hr_bind_take_missing(binder, field->input);
        if (!hr_field_is_bytes(input)) status = take_fills(step, field, &place, binder, err);
        if (!status) status = hr_bind_replace(binder, field->input, input, &field->output, err);
    }
    return status || !step->indicator ? status : bind_indicator(step, binder, err);
}

/* A NaN is what lies above infinity, without its sign. */
HR_INLINE bool replace_by_bits(const filled_field *field, hr_bytes input, uint8_t *output,
                               size_t size, uint64_t infinity)
{
    bool any = false;
    for (size_t at = 0; at < input.size; at += size) {
        uint64_t bits = 0;
        memcpy(&bits, input.data + at, size);
        if ((bits & UINT64_MAX >> (65 - 8 * size)) > infinity) {
            bits = field->fills[field->column_count > 1 ? at / size % field->column_count : 0];
            any = true;
        }
        memcpy(output + at, &bits, size);
    }
    return any;
}

/* True if there was one. The output may be the input. */
static bool replace_nans(const filled_field *field, hr_bytes input, uint8_t *output)
{
    switch (field->dtype) {
    case HR_FLOAT16: return replace_by_bits(field, input, output, 2, 0x7C00);
    case HR_BFLOAT16: return replace_by_bits(field, input, output, 2, 0x7F80);
    case HR_FLOAT32: return replace_by_bits(field, input, output, 4, 0x7F800000);
    default: return replace_by_bits(field, input, output, 8, 0x7FF0000000000000);
    }
}

/* True if something was missing. */
static bool fill_numbers(const filled_field *field, const hr_sample *sample, uint8_t *output)
{
    hr_bytes input = hr_sample_bytes(sample, field->input);
    if (hr_dtype_is_float(field->dtype)) return replace_nans(field, input, output);
    bool is_missing = hr_sample_lacks_integer(sample, field->input);
    memcpy(output, is_missing ? (const uint8_t *)field->fills : input.data, input.size);
    return is_missing;
}

static bool fill_text(const fill_missing *step, const filled_field *field, hr_sample *sample)
{
    hr_bytes text = hr_sample_bytes(sample, field->input);
    bool is_missing = !hr_trim(text).size;
    if (is_missing && step->text_fill.size) text = step->text_fill;
    hr_sample_view_bytes(sample, field->output, text.data, text.size);
    return is_missing;
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const fill_missing *step = state;
    uint8_t *indicator =
        step->indicator ? hr_sample_output(sample, step->indicator_slot, NULL) : NULL;
    if (step->indicator && !indicator) return hr_no_memory(err);
    for (int i = 0; i < step->field_count; i++) {
        const filled_field *field = &step->fields[i];
        uint8_t *output = field->fills ? hr_output_like(sample, field->output, field->input) : NULL;
        if (field->fills && !output) return hr_no_memory(err);
        bool was_missing =
            output ? fill_numbers(field, sample, output) : fill_text(step, field, sample);
        if (indicator) indicator[i] = was_missing;
    }
    return HR_OK;
}

/* Such a run has no text, and lacks no integer. */
static bool parse_flat(const void *state, const hr_flat_run *run)
{
    const fill_missing *step = state;
    uint8_t *indicator = step->indicator ? run->fields[step->indicator_slot].output : NULL;
    for (int i = 0; i < step->field_count; i++) {
        const filled_field *field = &step->fields[i];
        uint8_t *output = run->fields[field->output].output;
        bool is_float = hr_dtype_is_float(field->dtype);
        hr_flat_copy(output, field->bytes, &run->fields[field->input], field->bytes, run->count);
        if (is_float && !indicator)
            replace_nans(field, (hr_bytes){output, run->count * field->bytes}, output);
        for (size_t row = 0; indicator && row < run->count; row++, output += field->bytes)
            indicator[row * (size_t)step->field_count + (size_t)i] =
                is_float && replace_nans(field, (hr_bytes){output, field->bytes}, output);
    }
    return true;
}

static const hr_option options[] = {
    {.name = "value",
     .help = "A number, or a list with one for each column of numbers; or else the same as `text`",
     .type = HR_OPT_ANY,
     .offset = offsetof(fill_missing, value),
     .flags = HR_POSITIONAL},
    {.name = "integer",
     .help = "For integers and booleans (the value, where their type can hold it)",
     .type = HR_OPT_STRING,
     .offset = offsetof(fill_missing, integer)},
    {.name = "text",
     .help = "For text that is missing or blank (it stays empty)",
     .type = HR_OPT_STRING,
     .offset = offsetof(fill_missing, text)},
    {.name = "indicator",
     .help = "Adds a field of this name, with a bool for each input: whether it had a gap",
     .type = HR_OPT_STRING,
     .offset = offsetof(fill_missing, indicator),
     .other_names = "mask|add_indicator"},
    HR_FIELD_CHOICE_OPTIONS(fill_missing, "Fields, as names or globs (all)"),
    {0},
};

const hr_parser hr_parser_fill_missing = {
    .name = "fill_missing",
    .help = "Replaces NaN, nulls, blank text and what a record lacks",
    .options = options,
    .state_size = sizeof(fill_missing),
    .bind = bind,
    .parse = parse,
    .parse_flat = parse_flat,
};
