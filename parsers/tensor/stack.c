#include "core/step/columns.h"
#include "core/step/flat.h"
#include "core/step/missing.h"
#include "parsers/tensor/transform.h"

#include <math.h>

/* So many numbers of each sample of a flat run are converted at once. */
#define CONVERTED_NUMBERS 16

typedef struct piece {
    hr_typed_input input;
    size_t count;
    hr_conversion back;
    hr_convert_kernel *back_kernel; /* NULL where the numbers may round */
} piece;

typedef struct stack {
    hr_strings names, keep;
    hr_dtype dtype;
    piece *pieces;
    int piece_count, output;
    size_t row_bytes;
} stack;

static bool is_fixed(const hr_field *field)
{
    return hr_field_is_fixed(field, &(size_t){0});
}

static hr_status add_piece(stack *step, hr_binder *binder, int slot, int64_t *width, hr_error *err)
{
    const hr_field *field = hr_bind_field(binder, slot);
    size_t bytes;
    if (!hr_field_is_fixed(field, &bytes))
        return hr_fail(err, HR_EINVAL, "%s has no fixed shape", hr_field_text(field).text);
    piece *added = &step->pieces[step->piece_count++];
    *added = (piece){.input.slot = slot, .count = bytes / hr_item_size(field->dtype)};
    hr_typed_input_init(&added->input, binder, step->dtype);
    if (field->dtype != step->dtype &&
        !(hr_dtype_is_float(field->dtype) && hr_dtype_is_float(step->dtype))) {
        added->back = hr_cast_conversion(step->dtype, field->dtype);
        added->back_kernel = hr_convert_select(&added->back, hr_bind_settings(binder)->cpu);
    }
    *width += (int64_t)added->count;
    hr_bind_remove(binder, slot);
    return HR_OK;
}

static hr_status add_the_rest(stack *step, hr_binder *binder, int64_t *width, hr_error *err)
{
    hr_status status = HR_OK;
    for (int index = 0; !status && hr_bind_slot_at(binder, index) >= 0;) {
        int slot = hr_bind_slot_at(binder, index);
        const hr_field *field = hr_bind_field(binder, slot);
        if (!is_fixed(field) || hr_is_listed(step->keep, field->name))
            index++;
        else if (hr_bind_attribute(binder, slot, HR_NAMES_ROWS))
            hr_bind_remove(binder, slot);
        else
            status = add_piece(step, binder, slot, width, err);
    }
    return status;
}

/* Later steps find the columns by name, and may ask for the rows that have gaps. */
static hr_status declare_pieces(const stack *step, hr_binder *binder, hr_error *err)
{
    int *items = hr_arena_calloc(hr_bind_arena(binder), (size_t)step->piece_count, sizeof *items);
    if (!items) return hr_no_memory(err);
    for (int i = 0; i < step->piece_count; i++) items[i] = step->pieces[i].input.slot;
    hr_slots slots = {items, step->piece_count};
    hr_bind_join_columns(binder, step->output, slots);
    if (hr_dtype_is_float(step->dtype)) hr_bind_carry_missing(binder, step->output, slots);
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    stack *step = state;
    if (step->names.count && step->keep.count)
        return hr_fail(err, HR_EINVAL, "name either the fields to stack or those to keep");
    int slot, fields = 0;
    while (hr_bind_slot_at(binder, fields) >= 0) fields++;
    step->pieces = hr_arena_calloc(hr_bind_arena(binder), (size_t)fields, sizeof *step->pieces);
    if (!step->pieces) return hr_no_memory(err);
    hr_field field = {"x", step->dtype, 1, {0}, 0};
    hr_status status = step->names.count ? HR_OK : add_the_rest(step, binder, field.shape, err);
    for (size_t i = 0; !status && i < step->names.count; i++) {
        status = hr_bind_find(binder, step->names.items[i], &slot, err);
        if (!status) status = add_piece(step, binder, slot, field.shape, err);
    }
    if (status) return status;
    if (!step->piece_count) return hr_fail(err, HR_EINVAL, "no field of a fixed shape is left");
    step->row_bytes = (size_t)field.shape[0] * hr_item_size(step->dtype);
    status = hr_bind_output(binder, &field, &step->output, err);
    return status ? status : declare_pieces(step, binder, err);
}

static hr_status check_exact(const piece *from, const void *converted, hr_sample *sample,
                             hr_error *err)
{
    const hr_value *input = hr_sample_input(sample, from->input.slot);
    const hr_field *field = &sample->fields[from->input.slot];
    uint64_t lone;
    void *back = from->count == 1 ? &lone : hr_sample_scratch(sample, input->size);
    if (!back) return hr_no_memory(err);
    from->back_kernel(&from->back, back, converted, from->count);
    if (memcmp(back, input->data, input->size) == 0) return HR_OK;
    return hr_fail(err, HR_EDATA,
                   "'%s' has a number that %s would change; leave it out, give a wider dtype=, or "
                   "cast it first",
                   field->name, hr_dtype_name(from->back.from));
}

static hr_status put_piece(const piece *from, void *output, hr_sample *sample, hr_error *err)
{
    if (hr_sample_lacks_integer(sample, from->input.slot)) {
        hr_store_number(from->input.conversion.to, NAN, output);
        return HR_OK;
    }
    const void *input = hr_sample_input(sample, from->input.slot)->data;
    from->input.kernel(&from->input.conversion, output, input, from->count);
    return from->back_kernel ? check_exact(from, output, sample, err) : HR_OK;
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const stack *step = state;
    uint8_t *output = hr_sample_output(sample, step->output, NULL);
    if (!output) return hr_no_memory(err);
    for (const piece *from = step->pieces; from < step->pieces + step->piece_count; from++) {
        hr_status status = put_piece(from, output, sample, err);
        if (status) return status;
        output += from->count * hr_item_size(step->dtype);
    }
    return HR_OK;
}

/* The next `numbers` of each sample, which have the type of `like`. False if one would change. */
static bool convert_flat(const stack *step, const piece *like, hr_flat_field from, size_t numbers,
                         size_t samples, uint8_t *to)
{
    uint64_t given[HR_FLAT_SAMPLES * CONVERTED_NUMBERS], converted[HR_COUNT(given)];
    uint64_t back[HR_COUNT(given)];
    const hr_conversion *conversion = &like->input.conversion;
    size_t size = numbers * hr_item_size(conversion->from);
    size_t new_size = numbers * hr_item_size(conversion->to);
    hr_flat_copy((uint8_t *)given, size, &from, size, samples);
    like->input.kernel(conversion, converted, given, numbers * samples);
    if (like->back_kernel) {
        like->back_kernel(&like->back, back, converted, numbers * samples);
        if (memcmp(back, given, size * samples) != 0) return false;
    }
    const uint8_t *rows[HR_FLAT_SAMPLES];
    for (size_t i = 0; i < samples; i++) rows[i] = (const uint8_t *)converted + i * new_size;
    hr_flat_copy(to, step->row_bytes, &(hr_flat_field){.rows = rows, .cpu = from.cpu}, new_size,
                 samples);
    return true;
}

static bool put_flat(const stack *step, const piece *like, const hr_flat_run *run, size_t numbers,
                     uint8_t *to)
{
    hr_flat_field from = run->fields[like->input.slot];
    size_t size = hr_item_size(like->input.conversion.from), new_size = hr_item_size(step->dtype);
    if (like->input.conversion.from == step->dtype) {
        hr_flat_copy(to, step->row_bytes, &from, numbers * size, run->count);
        return true;
    }
    for (size_t done = 0, some; done < numbers; done += some) {
        some = HR_MIN(numbers - done, CONVERTED_NUMBERS);
        if (!convert_flat(step, like, from, some, run->count, to + done * new_size)) return false;
        from.place = hr_flat_after(from.place, some * size);
    }
    return true;
}

/* Pieces of one type that lie side by side are taken as one. */
static bool parse_flat(const void *state, const hr_flat_run *run)
{
    const stack *step = state;
    uint8_t *output = run->fields[step->output].output;
    const piece *end = step->pieces + step->piece_count;
    for (const piece *first = step->pieces, *next = first; first < end; first = next) {
        const hr_flat_field *start = &run->fields[first->input.slot];
        hr_dtype dtype = first->input.conversion.from;
        size_t numbers = 0, size = hr_item_size(dtype);
        for (; next < end && next->input.conversion.from == dtype; next++) {
            const hr_flat_field *field = &run->fields[next->input.slot];
            hr_flat_place after = hr_flat_after(start->place, numbers * size);
            if (field->rows != start->rows || field->place.offset != after.offset ||
                field->place.is_narrow != after.is_narrow)
                break;
            numbers += next->count;
        }
        if (!put_flat(step, first, run, numbers, output)) return false;
        output += numbers * hr_item_size(step->dtype);
    }
    return true;
}

static const hr_option options[] = {
    {.name = "names",
     .help = "The fields to stack, as names or globs, in this order (all of a fixed shape)",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(stack, names),
     .flags = HR_POSITIONAL | HR_VARIADIC | HR_NAMES_FIELDS},
    {.name = "keep",
     .help = "Fields that stay as they are, such as the label",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(stack, keep),
     .flags = HR_NAMES_FIELDS},
    {.name = "dtype",
     .help = "The type of `x`",
     .type = HR_OPT_DTYPE,
     .offset = offsetof(stack, dtype),
     .def = "float32"},
    {0},
};

const hr_parser hr_parser_stack = {
    .name = "stack",
    .help = "Replaces fields with one row `x` of all their numbers",
    .options = options,
    .state_size = sizeof(stack),
    .bind = bind,
    .parse = parse,
    .parse_flat = parse_flat,
};
