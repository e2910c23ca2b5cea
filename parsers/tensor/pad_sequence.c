#include "core/step/labels.h"
#include "core/step/padding.h"
#include "parsers/tensor/transform.h"
#include "parsers/tokenizer/tokenizer.h"

#include <inttypes.h>

typedef struct padded_field {
    int input, output, lengths;
    int mask; /* -1 if it has none */
    bool is_labels;
    bool is_tokens; /* of a step that has max_length= */
    hr_padding padding;
} padded_field;

typedef struct pad_sequence {
    int64_t length, multiple;
    hr_strings in, masks;
    hr_floats values;
    int before;
    padded_field *fields;
    size_t count;
    hr_padding zeros; /* of the masks */
} pad_sequence;

static bool is_flat_sequence(const hr_field *field)
{
    return field->lod_levels == 1;
}

static hr_status check_options(const pad_sequence *step, hr_error *err)
{
    if (step->values.count > 1 && step->values.count != step->count)
        return hr_fail(err, HR_EINVAL,
                       "value needs one number, or one for each field of in=: %zu for %zu",
                       step->values.count, step->count);
    if (step->masks.count > step->count)
        return hr_fail(err, HR_EINVAL, "mask has more names than in= has fields: %zu for %zu",
                       step->masks.count, step->count);
    if (step->multiple && step->length % step->multiple)
        return hr_fail(err, HR_EINVAL, "the length %" PRId64 " is no multiple of %" PRId64,
                       step->length, step->multiple);
    return HR_OK;
}

static hr_status take_input(pad_sequence *step, hr_binder *binder, size_t i, hr_error *err)
{
    padded_field *field = &step->fields[i];
    hr_status rc =
        hr_bind_named_input(binder, step->in.count ? step->in.items[i] : NULL, is_flat_sequence,
                            "ragged, with one level", &field->input, err);
    if (rc) return rc;
    bool marked = hr_bind_attribute(binder, field->input, HR_LABELS);
    field->is_tokens = marked || hr_bind_attribute(binder, field->input, HR_TOKENIZER_ATTRIBUTE);
    /* Frozen: the name does not count for a single field that the first release could make. */
    field->is_labels =
        (step->count > 1 || field->is_tokens) && hr_bind_is_labels(binder, field->input);
    field->mask = -1;
    if (i >= step->masks.count || !hr_bind_attribute(binder, field->input, HR_PADDED_ATTRIBUTE))
        return HR_OK;
    return hr_fail(
        err, HR_EINVAL,
        "the tokenizer's file has padded '%s' already, so its mask would be 1 in that padding; "
        "give tokenize use_stored_length=false, and max_length= to cut long texts",
        hr_bind_field(binder, field->input)->name);
}

/* One value for several fields is not meant for the labels among them. */
static bool has_own_value(const pad_sequence *step, size_t i)
{
    if (step->values.count != 1) return step->values.count > 1;
    bool all_labels = true;
    for (size_t at = 0; at < step->count; at++) all_labels &= step->fields[at].is_labels;
    return all_labels || !step->fields[i].is_labels;
}

static hr_status choose_padding(pad_sequence *step, const hr_binder *binder, size_t i,
                                hr_error *err)
{
    padded_field *field = &step->fields[i];
    const hr_field *input = hr_bind_field(binder, field->input);
    hr_dtype dtype = input->dtype;
    bool given = has_own_value(step, i);
    double value = field->is_labels ? HR_IGNORED_LABEL : 0;
    if (given) value = step->values.items[step->values.count > 1 ? i : 0];
    if (!given && !field->is_labels && dtype == HR_INT64 && hr_bind_is_labels(binder, field->input))
        hr_note(hr_bind_settings(binder)->notes,
                "pad_sequence pads '%s' with 0, which a loss takes for a label; give value=%d, "
                "which PyTorch's losses pass over, or value=0 to keep it so",
                input->name, HR_IGNORED_LABEL);
    field->padding = step->zeros;
    if (hr_store_fitting_number(dtype, value, field->padding.element)) return HR_OK;
    if (!given)
        return hr_fail(
            err, HR_EINVAL,
            "labels are padded with %d, which does not fit %s; give value= a number for each field",
            HR_IGNORED_LABEL, hr_field_text(input).text);
    return hr_fail(err, HR_EINVAL, "value=%.15g does not fit %s", value, hr_dtype_name(dtype));
}

/* Without a length, an output stays ragged until its batch is known. */
static hr_field padded_type(const pad_sequence *step, hr_field field)
{
    if (step->length) field.lod_levels = 0, field.shape[0] = step->length;
    return field;
}

static hr_status add_output(pad_sequence *step, hr_binder *binder, size_t i, hr_error *err)
{
    padded_field *field = &step->fields[i];
    hr_field type = padded_type(step, *hr_bind_field(binder, field->input));
    hr_status rc = hr_bind_output_like(binder, field->input, &type, &field->output, err);
    if (!rc && !step->length) hr_bind_pad(binder, field->output, &field->padding);
    return rc;
}

static hr_status add_lengths(pad_sequence *step, hr_binder *binder, size_t i, hr_error *err)
{
    padded_field *field = &step->fields[i];
    const char *name = hr_bind_field(binder, field->output)->name;
    hr_field type =
        hr_scalar_field(hr_arena_printf(hr_bind_arena(binder), "%s_length", name), HR_INT64);
    return type.name ? hr_bind_output(binder, &type, &field->lengths, err) : hr_no_memory(err);
}

static hr_status add_mask(pad_sequence *step, hr_binder *binder, size_t i, hr_error *err)
{
    padded_field *field = &step->fields[i];
    hr_field type =
        padded_type(step, (hr_field){step->masks.items[i], HR_INT64, 1, {HR_VARIES}, 1});
    hr_status rc = hr_bind_output(binder, &type, &field->mask, err);
    if (!rc && !step->length) hr_bind_pad(binder, field->mask, &step->zeros);
    return rc;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    pad_sequence *step = state;
    step->count = HR_MAX(step->in.count, 1);
    step->zeros = (hr_padding){.multiple = step->multiple, .before = step->before};
    step->fields = hr_arena_calloc(hr_bind_arena(binder), step->count, sizeof *step->fields);
    if (!step->fields) return hr_no_memory(err);
    hr_status rc = check_options(step, err);
    for (size_t i = 0; !rc && i < step->count; i++) rc = take_input(step, binder, i, err);
    for (size_t i = 0; !rc && i < step->count; i++) rc = choose_padding(step, binder, i, err);
    for (size_t i = 0; !rc && i < step->count; i++) rc = add_output(step, binder, i, err);
    for (size_t i = 0; !rc && i < step->count; i++) rc = add_lengths(step, binder, i, err);
    for (size_t i = 0; !rc && i < step->masks.count; i++) rc = add_mask(step, binder, i, err);
    return rc;
}

static void fill(uint8_t *output, size_t size, uint64_t item, size_t item_size)
{
    for (size_t have = item_size; have < 8; have *= 2) item |= item << have * 8;
    size_t whole = size / 8 * 8;
    for (size_t i = 0; i < whole; i += 8) hr_store_le64(output + i, item);
    memcpy(output + whole, &item, size - whole);
}

/* These two return false when out of memory. */
static bool write_padded(const pad_sequence *step, const padded_field *field, hr_sample *sample)
{
    if (!step->length) {
        hr_pass_on(sample, field->output, field->input);
        return true;
    }
    const hr_value *input = hr_sample_input(sample, field->input);
    int64_t shape[HR_MAX_RANK];
    memcpy(shape, input->shape, sizeof shape);
    shape[0] = step->length;
    uint8_t *output = hr_sample_output(sample, field->output, shape);
    if (!output) return false;
    size_t gap = sample->values[field->output].size - input->size;
    if (input->size) memcpy(output + (step->before ? gap : 0), input->data, input->size);
    fill(output + (step->before ? 0 : input->size), gap, hr_load_le64(field->padding.element),
         hr_item_size(sample->fields[field->output].dtype));
    return true;
}

static bool write_mask(const pad_sequence *step, int slot, int64_t ones, hr_sample *sample)
{
    int64_t length = HR_MAX(step->length, ones), first = step->before ? length - ones : 0;
    int64_t *mask = hr_sample_output(sample, slot, &length);
    if (!mask) return false;
    for (int64_t i = 0; i < length; i++) mask[i] = i >= first && i < first + ones;
    return true;
}

static hr_status refuse_length(const pad_sequence *step, const padded_field *field,
                               const char *name, int64_t length, hr_error *err)
{
    /* A cut after tokenizing would drop the tokens that end a text. */
    if (field->is_tokens)
        return hr_fail(err, HR_EDATA,
                       "'%s' has %" PRId64 " tokens; give max_length=%" PRId64
                       " to the step that makes them",
                       name, length, step->length);
    if (step->count == 1)
        return hr_fail(err, HR_EDATA,
                       "the sequence has %" PRId64 " steps; put truncate(%" PRId64 ") before",
                       length, step->length);
    return hr_fail(err, HR_EDATA,
                   "'%s' has %" PRId64 " steps; put truncate(%" PRId64 ", in=%s) before", name,
                   length, step->length, name);
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const pad_sequence *step = state;
    for (const padded_field *field = step->fields; field < step->fields + step->count; field++) {
        int64_t length = hr_sample_input(sample, field->input)->shape[0];
        if (step->length && length > step->length)
            return refuse_length(step, field, sample->fields[field->input].name, length, err);
        int64_t *stored = hr_sample_output(sample, field->lengths, NULL);
        if (!stored) return hr_no_memory(err);
        *stored = length;
        if (!write_padded(step, field, sample) ||
            (field->mask >= 0 && !write_mask(step, field->mask, length, sample)))
            return hr_no_memory(err);
    }
    return HR_OK;
}

static const hr_option options[] = {
    {.name = "length",
     .help = "Of every padded sequence (each field's longest in its batch)",
     .type = HR_OPT_INT,
     .offset = offsetof(pad_sequence, length),
     .min = 1,
     .max = 1 << 30,
     .flags = HR_POSITIONAL},
    {.name = "in",
     .help = "The fields to pad (the output of the step before, or the only ragged one)",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(pad_sequence, in),
     .flags = HR_NAMES_FIELDS},
    {.name = "value",
     .help =
         "What to pad with: one number (0), or one for each field. Labels get -100 if they are a "
         "model's tokens and there is no number, or beside other fields unless each has one",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(pad_sequence, values)},
    {.name = "side",
     .help = "Where the padding goes",
     .type = HR_OPT_CHOICE,
     .offset = offsetof(pad_sequence, before),
     .def = "right",
     .choices = "right|left"},
    {.name = "multiple",
     .help = "Rounds the batch's longest up to a multiple of this",
     .type = HR_OPT_INT,
     .offset = offsetof(pad_sequence, multiple),
     .min = 1,
     .max = 1 << 30,
     .other_names = "pad_to_multiple_of"},
    {.name = "mask",
     .help = "Names an int64 mask, 0 in the padding, of the first field; a list names the next too",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(pad_sequence, masks)},
    {0},
};

const hr_parser hr_parser_pad_sequence = {
    .name = "pad_sequence",
    .help = "Pads ragged fields so that they can be stacked, and adds NAME_length for each",
    .options = options,
    .state_size = sizeof(pad_sequence),
    .keeps_meaning = true,
    .bind = bind,
    .parse = parse,
};
