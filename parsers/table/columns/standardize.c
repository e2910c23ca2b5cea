/* (x - mean) / std in float64, which is then rounded to the output's type. */
#include "core/base/number.h"
#include "core/step/flat.h"
#include "core/step/missing.h"
#include "parsers/table/columns/class_column.h"
#include "parsers/table/columns/inputs.h"
#include "parsers/table/columns/stats_file.h"
#include "parsers/tensor/transform.h"

#include <float.h>
#include <math.h>

#define CHUNK 256
#define GATHERED_BYTES 16384

typedef struct moments {
    double mean, std;
} moments;

typedef struct scaled_field {
    hr_typed_input input;
    int output;
    hr_conversion narrowing;
    hr_convert_kernel *narrow;
    moments *columns;
    size_t column_count;
    size_t input_bytes; /* of a sample, if its shape is fixed */
} scaled_field;

typedef struct standardize {
    const hr_literal *mean_or_file;
    hr_floats mean, std;
    const char *path;
    hr_field_choice choice;
    hr_stats_file file;
    scaled_field *fields;
    int field_count;
} standardize;

static hr_status take_numbers(standardize *step, hr_arena *arena, hr_error *err)
{
    static const hr_option mean = {"mean", .type = HR_OPT_FLOATS, .min = -DBL_MAX, .max = DBL_MAX};
    if (!step->mean_or_file || !step->std.count)
        return hr_fail(err, HR_EINVAL,
                       "write standardize(MEAN, STD) or standardize(\"stats.json\")");
    return hr_option_convert(&mean, step->mean_or_file, arena, &step->mean, err);
}

static hr_status take_options(standardize *step, hr_binder *binder, hr_error *err)
{
    const char *lone = step->mean_or_file && !step->std.items ? step->mean_or_file->text : NULL;
    if (step->path && (step->mean_or_file || step->std.items))
        return hr_fail(err, HR_EINVAL, "give either a file, or mean and std");
    if (lone && !hr_parse_double(lone, strlen(lone), &(double){0})) step->path = lone;
    if (!step->path) return take_numbers(step, hr_bind_arena(binder), err);
    hr_status status = hr_stats_file_load(&step->file, step->path, binder, err);
    return status ? status : hr_stats_file_parse(&step->file, hr_bind_arena(binder), err);
}

static hr_status look_up(const standardize *step, scaled_field *field, hr_binder *binder,
                         hr_error *err)
{
    hr_strings names;
    hr_status status = hr_bind_columns(binder, field->input.slot, &names, err);
    for (size_t c = 0; !status && c < names.count; c++) {
        field->columns[c] = (moments){0, 1};
        if (hr_is_class_column(names.items[c])) continue;
        const hr_column_stats *found;
        status = hr_stats_file_find(&step->file, names.items[c],
                                    hr_bind_field(binder, field->input.slot)->name, c, &found, err);
        if (status) return status;
        if (isnan(found->mean))
            hr_note(
                hr_bind_settings(binder)->notes,
                "%s: standardize: '%s' %s there, so its numbers stay as they are; leave it out, "
                "or give 'headrace stats' the steps before this one as its --parser-chain",
                step->path, found->name, found->is_text ? "is text" : "has no mean");
        else
            field->columns[c] = (moments){found->mean, found->std};
    }
    return status;
}

static hr_status add_field(standardize *step, int slot, hr_binder *binder, hr_error *err)
{
    const hr_field *input = hr_bind_field(binder, slot);
    if (!step->choice.in.count && !input->rank) {
        hr_strings names;
        hr_status status = hr_bind_columns(binder, slot, &names, err);
        if (status || hr_is_class_column(names.items[0])) return status;
    }
    bool is_uniform = step->mean.count == 1 && step->std.count == 1;
    size_t count = is_uniform ? 1 : hr_field_columns(input);
    if (count > HR_MAX_NAMED_COLUMNS)
        return hr_fail(err, HR_EINVAL, "%s has more than %d columns", hr_field_text(input).text,
                       HR_MAX_NAMED_COLUMNS);
    scaled_field *field = &step->fields[step->field_count++];
    *field = (scaled_field){.input.slot = slot, .column_count = count};
    field->columns = hr_arena_calloc(hr_bind_arena(binder), count, sizeof *field->columns);
    if (!field->columns) return hr_no_memory(err);
    return step->path ? look_up(step, field, binder, err) : HR_OK;
}

static bool is_row_of_floats(const hr_field *field)
{
    return field->rank && hr_dtype_is_float(field->dtype);
}

static bool holds_numbers(const hr_field *field)
{
    return field->dtype != HR_UINT8 || field->rank != 1 || !field->lod_levels;
}

/* Where columns have been gathered into floats, the fields beside them are ids and the like. */
static hr_status choose_fields(standardize *step, hr_binder *binder, hr_error *err)
{
    hr_slots slots = {0};
    hr_status status = HR_OK;
    if (!step->choice.in.count)
        status = hr_choose_inputs(binder, step->choice, is_row_of_floats, "floats", &slots, err);
    if (!status && !slots.count)
        status = hr_choose_inputs(binder, step->choice, holds_numbers, "numbers", &slots, err);
    if (status) return status;
    step->fields =
        hr_arena_calloc(hr_bind_arena(binder), (size_t)slots.count, sizeof *step->fields);
    if (!step->fields) return hr_no_memory(err);
    for (int i = 0; !status && i < slots.count; i++)
        status = add_field(step, slots.items[i], binder, err);
    if (status || step->field_count) return status;
    return hr_fail(err, HR_EINVAL,
                   "there is no field of numbers to change; in= names one, such as the label");
}

/* The lists run through the columns of all fields. */
static hr_status share_out_numbers(const standardize *step, hr_error *err)
{
    size_t count = 0, at = 0;
    for (int i = 0; i < step->field_count; i++) count += step->fields[i].column_count;
    hr_status status = hr_check_per_column("mean", step->mean.count, count, err);
    if (!status) status = hr_check_per_column("std", step->std.count, count, err);
    for (int i = 0; !status && i < step->field_count; i++)
        for (size_t c = 0; c < step->fields[i].column_count; c++, at++)
            step->fields[i].columns[c] = (moments){step->mean.items[at % step->mean.count],
                                                   step->std.items[at % step->std.count]};
    return status;
}

static hr_status bind_field(scaled_field *field, hr_binder *binder, hr_error *err)
{
    /* A constant column is only centred. */
    for (size_t c = 0; c < field->column_count; c++)
        if (field->columns[c].std == 0) field->columns[c].std = 1;
    hr_field output = *hr_bind_field(binder, field->input.slot);
    hr_field_is_fixed(&output, &field->input_bytes);
    if (!hr_dtype_is_float(output.dtype)) output.dtype = HR_FLOAT32;
    hr_typed_input_init(&field->input, binder, HR_FLOAT64);
    field->narrowing = hr_cast_conversion(HR_FLOAT64, output.dtype);
    field->narrow = hr_convert_select(&field->narrowing, hr_bind_settings(binder)->cpu);
    hr_status status = hr_bind_replace(binder, field->input.slot, &output, &field->output, err);
    if (!status) hr_bind_carry_missing(binder, field->output, (hr_slots){&field->input.slot, 1});
    return status;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    standardize *step = state;
    hr_status status = take_options(step, binder, err);
    if (!status) status = choose_fields(step, binder, err);
    hr_stats_file_free(&step->file);
    if (!status && !step->path) status = share_out_numbers(step, err);
    for (int i = 0; !status && i < step->field_count; i++)
        status = bind_field(&step->fields[i], binder, err);
    return status;
}

/* `input` is one sample's field, or those of several. Returns the end of the output. */
static uint8_t *scale(const scaled_field *field, const uint8_t *input, size_t bytes,
                      uint8_t *output)
{
    size_t from_size = hr_item_size(field->input.conversion.from);
    size_t to_size = hr_item_size(field->narrowing.to);
    size_t count = bytes / from_size, column = 0;
    double values[CHUNK];
    for (size_t done = 0; done < count; done += CHUNK) {
        size_t size = HR_MIN(count - done, CHUNK);
        field->input.kernel(&field->input.conversion, values, input + done * from_size, size);
        for (size_t i = 0; i < size; i++) {
            values[i] = (values[i] - field->columns[column].mean) / field->columns[column].std;
            if (++column == field->column_count) column = 0;
        }
        field->narrow(&field->narrowing, output + done * to_size, values, size);
    }
    return output + count * to_size;
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const standardize *step = state;
    for (const scaled_field *field = step->fields; field < step->fields + step->field_count;
         field++) {
        hr_bytes input = hr_sample_bytes(sample, field->input.slot);
        void *output = hr_output_like(sample, field->output, field->input.slot);
        if (!output) return hr_no_memory(err);
        if (hr_sample_lacks_integer(sample, field->input.slot))
            hr_store_number(field->narrowing.to, NAN, output);
        else
            scale(field, input.data, input.size, output);
    }
    return HR_OK;
}

static bool parse_flat(const void *state, const hr_flat_run *run)
{
    const standardize *step = state;
    uint8_t gathered[GATHERED_BYTES];
    for (const scaled_field *field = step->fields; field < step->fields + step->field_count;
         field++) {
        hr_flat_field from = run->fields[field->input.slot];
        uint8_t *output = run->fields[field->output].output;
        size_t bytes = field->input_bytes;
        if (!bytes || bytes > sizeof gathered) return false;
        for (size_t left = run->count, some; left; left -= some, from.rows += some) {
            some = HR_MIN(left, sizeof gathered / bytes);
            hr_flat_copy(gathered, bytes, &from, bytes, some);
            output = scale(field, gathered, some * bytes, output);
        }
    }
    return true;
}

static const hr_option options[] = {
    {.name = "mean",
     .help =
         "One for all columns or a list with one for each; or, alone, a file of `headrace stats`",
     .type = HR_OPT_ANY,
     .offset = offsetof(standardize, mean_or_file),
     .flags = HR_POSITIONAL | HR_READS_PATH},
    {.name = "std",
     .help = "The standard deviation, likewise. 0 counts as 1",
     .type = HR_OPT_FLOATS,
     .offset = offsetof(standardize, std),
     .max = DBL_MAX,
     .flags = HR_POSITIONAL},
    {.name = "file",
     .help = "A file of `headrace stats`, in which each column is found by its name",
     .type = HR_OPT_STRING,
     .offset = offsetof(standardize, path),
     .flags = HR_READS_PATH,
     .other_names = "stats|path"},
    HR_FIELD_CHOICE_OPTIONS(
        standardize, "Fields, as names or globs (rows of floats such as `x`, or else all numbers)"),
    {0},
};

const hr_parser hr_parser_standardize = {
    .name = "standardize",
    .help = "Computes (x - mean) / std for each column; integers become float32",
    .options = options,
    .state_size = sizeof(standardize),
    .bind = bind,
    .parse = parse,
    .parse_flat = parse_flat,
};
