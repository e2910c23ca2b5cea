/* Classes are told by their names, or in a field of numbers by their whole values. */
#include "core/base/number.h"
#include "core/base/sorting.h"
#include "core/step/missing.h"
#include "io/text/class_list.h"
#include "io/text/spelling.h"
#include "io/text/utf8.h"
#include "parsers/table/columns/class_column.h"
#include "parsers/table/columns/inputs.h"
#include "parsers/table/columns/stats_file.h"
#include "parsers/tensor/transform.h"
#include "parsers/text/names.h"
#include "parsers/text/numbers.h"

#include <math.h>
#include <stdlib.h>

/* Of the unknown values beyond ASCII, each thread compares so many with all classes. */
#define MOST_COMPARED 16

typedef struct class_field {
    hr_typed_input input;
    int output;
    bool is_text;
    hr_string_table keys; /* of a field of numbers: the 8 bytes of each */
    int64_t unknown;
} class_field;

typedef struct class_id {
    hr_strings listed;
    const char *path;
    const hr_literal *unknown;
    hr_field_choice choice;
    hr_stats_file file;
    bool has_stats;
    class_field *fields;
    int field_count;
    hr_notes *notes;
} class_id;

typedef struct class_local {
    int compared;
} class_local;

/* ---- The classes ---- */

static hr_status take_options(class_id *step, hr_binder *binder, hr_error *err)
{
    hr_arena *arena = hr_bind_arena(binder);
    if (step->unknown && !step->unknown->text)
        return hr_fail(err, HR_EINVAL, "unknown= is one number or name");
    if (step->path && step->listed.count)
        return hr_fail(err, HR_EINVAL, "give either the names or file=");
    if (!step->path) {
        if (!step->listed.count) step->listed = hr_bind_settings(binder)->classes;
        if (step->listed.count) return HR_OK;
        return hr_fail(err, HR_EINVAL,
                       "list the names, or set the option `classes`, or give file=");
    }
    hr_status status = hr_stats_file_load(&step->file, step->path, binder, err);
    if (status) return status;
    step->has_stats = hr_stats_file_is_json(&step->file);
    if (step->has_stats) {
        status = hr_stats_file_parse(&step->file, arena, err);
        if (status == HR_EINVAL)
            hr_error_append(err, "; a list of classes has a name on each line");
        return status;
    }
    hr_bytes text = {step->file.text.data, step->file.text.size};
    status = hr_class_list_parse(step->path, text, arena, &step->listed, err);
    if (status) return status;
    status = hr_class_list_check(step->listed, arena, err);
    if (status == HR_EINVAL) hr_error_prefix(err, "%s", step->path);
    return status;
}

/* Of whole numbers in their shortest form. */
static int by_value(const void *a, const void *b)
{
    const char *left = *(const char *const *)a, *right = *(const char *const *)b;
    if ((*left == '-') != (*right == '-')) return *left == '-' ? -1 : 1;
    size_t left_size = strlen(left), right_size = strlen(right);
    int order = left_size == right_size ? strcmp(left, right) : left_size < right_size ? -1 : 1;
    return *left == '-' ? -order : order;
}

static hr_status check_column(const class_id *step, const hr_column_stats *column, bool is_text,
                              hr_notes *notes, hr_error *err)
{
    if (column->is_text != is_text)
        return hr_fail(err, HR_EINVAL,
                       "%s: '%s' holds %s there, but %s here; give 'headrace stats' the steps "
                       "before this one as its --parser-chain",
                       step->path, column->name, is_text ? "numbers" : "text",
                       is_text ? "text" : "numbers");
    if (column->lists_all) return HR_OK;
    if (!step->unknown)
        return hr_fail(err, HR_EINVAL,
                       "%s: lists only some values of '%s'; give unknown= for the others, name "
                       "other fields in in=, or give 'headrace stats' more --values",
                       step->path, column->name);
    hr_note(notes,
            "%s: class_id: only some values of '%s' are listed, so the others are unknown; "
            "'headrace stats' lists more with --values",
            step->path, column->name);
    return HR_OK;
}

/* Sorted, so that the numbers do not depend on which value is the most frequent. */
static hr_status list_values(const hr_column_stats *column, hr_arena *arena, hr_strings *names,
                             hr_error *err)
{
    size_t count = column->values ? column->values->extent / 3 : 0;
    const char **items = hr_arena_calloc(arena, count, sizeof *items);
    if (!items) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        hr_bytes text = column->values[2 + 3 * i].text;
        items[i] = hr_arena_strndup(arena, (const char *)text.data, text.size);
        if (!items[i]) return hr_no_memory(err);
    }
    qsort(items, count, sizeof *items, column->is_text ? hr_compare_strings : by_value);
    *names = (hr_strings){items, count};
    return HR_OK;
}

static hr_status add_keys(class_field *field, hr_strings names, const char *column, hr_arena *arena,
                          hr_error *err)
{
    if (field->is_text)
        return hr_names_append(&field->keys, arena, names) ? HR_OK : hr_no_memory(err);
    hr_dtype dtype = field->input.conversion.to == HR_UINT64 ? HR_UINT64 : HR_INT64;
    for (size_t i = 0; i < names.count; i++) {
        uint64_t key;
        const char *padded = hr_arena_strdup(arena, names.items[i]);
        if (!padded) return hr_no_memory(err);
        if (hr_read_number(hr_text_bytes(padded), '.', dtype, &key))
            return hr_fail(err, HR_EINVAL,
                           "'%s' holds numbers, so its classes are whole numbers, unlike %s",
                           column, hr_quote(padded, strlen(padded)).text);
        if (!hr_string_table_append(&field->keys, arena, (hr_bytes){(uint8_t *)&key, sizeof key}))
            return hr_no_memory(err);
    }
    return HR_OK;
}

/* A name that is no class becomes the last one. */
static hr_status number_unknown(const hr_literal *unknown, hr_strings *names, hr_arena *arena,
                                int64_t *number, hr_error *err)
{
    if (!unknown->quoted && hr_parse_int64(unknown->text, strlen(unknown->text), number))
        return HR_OK;
    size_t place = 0;
    while (place < names->count && strcmp(names->items[place], unknown->text) != 0) place++;
    *number = (int64_t)place;
    if (place < names->count) return HR_OK;
    const char **items = hr_arena_calloc(arena, place + 1, sizeof *items);
    if (!items) return hr_no_memory(err);
    memcpy(items, names->items, place * sizeof *items);
    items[place] = unknown->text;
    *names = (hr_strings){items, place + 1};
    return HR_OK;
}

static hr_status find_classes(const class_id *step, class_field *field, const char *column,
                              hr_binder *binder, hr_strings *names, hr_error *err)
{
    hr_arena *arena = hr_bind_arena(binder);
    hr_notes *notes = hr_bind_settings(binder)->notes;
    const char *name = hr_bind_field(binder, field->input.slot)->name;
    hr_status status = HR_OK;
    *names = step->listed;
    if (step->has_stats) {
        const hr_column_stats *found;
        status = hr_stats_file_find(&step->file, column, name, 0, &found, err);
        if (!status) status = check_column(step, found, field->is_text, notes, err);
        if (!status) status = list_values(found, arena, names, err);
    }
    if (!status) status = add_keys(field, *names, name, arena, err);
    if (!status && field->is_text) status = hr_names_note_forms(&field->keys, name, notes, err);
    if (status || !step->unknown) return status;
    return number_unknown(step->unknown, names, arena, &field->unknown, err);
}

/* ---- The fields ---- */

static bool is_one_value(const hr_field *field)
{
    return hr_field_is_bytes(field) || !field->rank;
}

static hr_status bind_field(const class_id *step, class_field *field, bool is_taken,
                            hr_binder *binder, hr_error *err)
{
    int slot = field->input.slot;
    const hr_field *input = hr_bind_field(binder, slot);
    field->is_text = hr_field_is_bytes(input);
    hr_typed_input_init(&field->input, binder,
                        hr_dtype_is_float(input->dtype) ? HR_FLOAT64
                        : input->dtype == HR_UINT64     ? HR_UINT64
                                                        : HR_INT64);
    if (step->unknown) hr_bind_take_missing(binder, slot);
    hr_strings column, names;
    hr_status status = hr_bind_columns(binder, slot, &column, err);
    if (!status) status = find_classes(step, field, column.items[0], binder, &names, err);
    if (status) return status;
    hr_field output = hr_scalar_field(input->name, HR_INT64);
    status = is_taken ? hr_bind_output(binder, &output, &field->output, err)
                      : hr_bind_replace(binder, slot, &output, &field->output, err);
    if (status) return status;
    /* The first release left the reader's classes alone after a list of names for text. */
    bool names_classes =
        step->path || (!field->is_text && !hr_bind_settings(binder)->classes.count);
    if (names_classes && strcmp(hr_bind_field(binder, field->output)->name, "label") == 0)
        hr_bind_classes(binder, names);
    return hr_name_class_column(binder, field->output, column.items[0], err);
}

static hr_status bind_fields(class_id *step, hr_binder *binder, hr_error *err)
{
    int lone;
    hr_slots slots = {&lone, 1};
    bool takes_one = !step->choice.in.count && !step->has_stats;
    /* An empty list, so that the label is not kept. */
    step->choice.keep = (hr_strings){&step->path, 0};
    hr_status status =
        takes_one ? hr_bind_input(binder, hr_field_is_bytes, "bytes", &lone, err)
                  : hr_choose_inputs(binder, step->choice,
                                     step->choice.in.count ? is_one_value : hr_field_is_bytes,
                                     "bytes or a single number", &slots, err);
    if (status) return status;
    if (!slots.count)
        return hr_fail(err, HR_EINVAL, "there is no field of text; in= names one of numbers");
    step->fields =
        hr_arena_calloc(hr_bind_arena(binder), (size_t)slots.count, sizeof *step->fields);
    if (!step->fields) return hr_no_memory(err);
    step->field_count = slots.count;
    for (int i = 0; !status && i < slots.count; i++) {
        step->fields[i].input.slot = slots.items[i];
        status = bind_field(step, &step->fields[i], takes_one, binder, err);
    }
    return status;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    class_id *step = state;
    step->notes = hr_bind_settings(binder)->notes;
    hr_status status = take_options(step, binder, err);
    if (!status) status = bind_fields(step, binder, err);
    hr_stats_file_free(&step->file);
    return status;
}

/* ---- Samples ---- */

/* -1 if it is none of the classes. */
static int64_t find_number(const class_field *field, const hr_sample *sample)
{
    if (hr_sample_lacks_integer(sample, field->input.slot)) return -1;
    union {
        int64_t whole;
        double real;
    } key;
    field->input.kernel(&field->input.conversion, &key,
                        hr_sample_input(sample, field->input.slot)->data, 1);
    if (field->input.conversion.to == HR_FLOAT64) {
        if (!(fabs(key.real) < 0x1p63) || (double)(int64_t)key.real != key.real) return -1;
        key.whole = (int64_t)key.real;
    }
    return hr_string_table_find(&field->keys, (hr_bytes){(uint8_t *)&key, sizeof key});
}

static hr_status refuse(const class_id *step, const class_field *field, const hr_sample *sample,
                        hr_error *err)
{
    const hr_field *input = &sample->fields[field->input.slot];
    hr_bytes value = hr_sample_bytes(sample, field->input.slot);
    if (field->is_text) {
        hr_names_class(&field->keys, hr_trim(value), &(int64_t){0}, err);
    } else {
        hr_error_set(err, HR_EDATA, "%.17g is not one of the %zu classes",
                     hr_load_number(input->dtype, value.data), field->keys.count);
    }
    if (step->field_count > 1) hr_error_prefix(err, "'%s'", input->name);
    if (step->path) hr_error_append(err, "; unknown= gives a number to such values");
    return HR_EDATA;
}

/* Such a value would otherwise become unknown in silence. */
static hr_status note_other_form(const class_id *step, const class_field *field, hr_sample *sample,
                                 class_local *local, hr_error *err)
{
    hr_bytes value = hr_trim(hr_sample_bytes(sample, field->input.slot));
    if (local->compared == MOST_COMPARED || hr_ascii_size(value) == value.size) return HR_OK;
    local->compared++;
    size_t count = field->keys.count;
    const char **names = hr_sample_scratch(sample, (count + 1) * sizeof *names), *pair[2];
    const char *text = hr_arena_strndup(&sample->scratch, (const char *)value.data, value.size);
    if (!names || !text) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) names[i] = hr_string_table_text(&field->keys, i);
    names[count] = text;
    if (!hr_find_alike((hr_strings){names, count + 1}, HR_SAME_TEXT, pair))
        return hr_no_memory(err);
    if (pair[0] == text || pair[1] == text)
        hr_note(step->notes,
                "class_id: %s is unknown, though it differs from a class only in Unicode "
                "normalisation; write the data and the classes in one form, such as NFC",
                hr_quote(value.data, value.size).text);
    return HR_OK;
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    const class_id *step = state;
    for (const class_field *field = step->fields; field < step->fields + step->field_count;
         field++) {
        int64_t *id = hr_sample_output(sample, field->output, NULL);
        if (!id) return hr_no_memory(err);
        *id = field->is_text
                  ? hr_string_table_find(&field->keys,
                                         hr_trim(hr_sample_bytes(sample, field->input.slot)))
                  : find_number(field, sample);
        if (*id >= 0) continue;
        if (!step->unknown) return refuse(step, field, sample, err);
        *id = field->unknown;
        hr_status status =
            field->is_text ? note_other_form(step, field, sample, local, err) : HR_OK;
        if (status) return status;
    }
    return HR_OK;
}

static const hr_option options[] = {
    {.name = "names",
     .help = "The classes in order (the reader's `classes`)",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(class_id, listed),
     .flags = HR_POSITIONAL | HR_VARIADIC},
    {.name = "file",
     .help = "A file with a name on each line, or one of `headrace stats`, whose values are sorted",
     .type = HR_OPT_STRING,
     .offset = offsetof(class_id, path),
     .flags = HR_READS_PATH,
     .other_names = "stats|path|vocabulary"},
    {.name = "unknown",
     .help = "For other and missing values: a number, a class, or a new name for a last class",
     .type = HR_OPT_ANY,
     .offset = offsetof(class_id, unknown),
     .other_names = "default|unknown_value|handle_unknown"},
    {.name = "in",
     .help = "Fields of text or whole numbers, as names or globs (with statistics, all of text)",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(class_id, choice.in),
     .flags = HR_NAMES_FIELDS},
    {0},
};

const hr_parser hr_parser_class_id = {
    .name = "class_id",
    .help = "Turns the name of a class into its number, as int64",
    .options = options,
    .state_size = sizeof(class_id),
    .local_size = sizeof(class_local),
    .takes_lines = true,
    .keeps_meaning = true,
    .bind = bind,
    .parse = parse,
};
