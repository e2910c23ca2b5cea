/* One .npy file as one field. The first records decide its type and its sizes. */
#include "io/arrays/array_order.h"
#include "parsers/files/path_advice.h"
#include "parsers/tensor/convert.h"
#include "parsers/tensor/learn.h"

typedef struct decode_npy {
    hr_dtype dtype;
    hr_ints shape;
    bool ragged;
    int input, output;
    hr_field field; /* its type is 0 until a record has been seen */
    /* By the stored type. */
    hr_conversion conversions[HR_FLOAT64 + 1];
    hr_convert_kernel *kernels[HR_FLOAT64 + 1];
} decode_npy;

static hr_status read_header(hr_bytes file, hr_array_header *header, hr_error *err)
{
    if (!hr_is_npy(file)) {
        hr_error_set(err, HR_EDATA, "it is no .npy file, since it starts with %s",
                     hr_quote(file.data, HR_MIN(file.size, 8)).text);
        hr_advise_on_path(file, err);
        return HR_EDATA;
    }
    hr_status status = hr_array_header_parse(file, header, err);
    if (status) return status;
    size_t present = file.size - (size_t)header->start;
    if (present < header->bytes)
        return hr_fail(err, HR_EDATA, "the file is cut off: it holds %zu of its array's %zu bytes",
                       present, header->bytes);
    if (present > header->bytes)
        return hr_fail(err, HR_EDATA, "%zu bytes follow the array", present - header->bytes);
    /* An array of no elements could claim any other sizes, and a batch would count them. */
    for (int d = 0; !present && d < header->rank; d++)
        if (header->shape[d] > UINT16_MAX)
            return hr_fail(err, HR_EDATA, "the shape %s holds no elements",
                           hr_shape_text(header->shape, header->rank).text);
    return HR_OK;
}

static hr_status learn(void *state, hr_bytes record, hr_binder *binder, hr_error *err)
{
    (void)binder;
    hr_field *field = &((decode_npy *)state)->field;
    hr_array_header header;
    hr_status status = read_header(record, &header, err);
    if (status) return status;
    if (!field->dtype) {
        *field = (hr_field){"array", header.dtype, header.rank, {0}, 0};
        memcpy(field->shape, header.shape, sizeof field->shape);
    }
    for (int d = 0; header.rank == field->rank && d < field->rank; d++)
        if (header.shape[d] != field->shape[d]) field->shape[d] = HR_VARIES;
    return HR_OK;
}

static hr_status apply_options(decode_npy *step, hr_error *err)
{
    hr_field *field = &step->field;
    field->name = "array";
    if (step->dtype) field->dtype = step->dtype;
    if (step->shape.count >= HR_MAX_RANK)
        return hr_fail(err, HR_EINVAL, "a sample has at most %d dimensions", HR_MAX_RANK - 1);
    if (step->shape.items) {
        field->rank = (int)step->shape.count;
        memcpy(field->shape, step->shape.items, step->shape.count * sizeof *field->shape);
    }
    if (!step->ragged) return HR_OK;
    if (!field->rank) return hr_fail(err, HR_EINVAL, "single numbers cannot be ragged");
    field->shape[0] = HR_VARIES;
    field->lod_levels = 1;
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    decode_npy *step = state;
    hr_status status = hr_bind_input(binder, hr_field_is_bytes, "bytes", &step->input, err);
    if (!status && !(step->dtype && step->shape.items))
        status = hr_learn(binder, step->input, HR_LEARN_FROM_MANY, learn, step, err);
    if (!status) status = apply_options(step, err);
    if (status) return status;
    for (hr_dtype from = HR_BOOL; from <= HR_FLOAT64; from++) {
        /* A stored bool may be any byte. */
        step->conversions[from] =
            hr_cast_conversion(from == HR_BOOL ? HR_UINT8 : from, step->field.dtype);
        step->kernels[from] =
            hr_convert_select(&step->conversions[from], hr_bind_settings(binder)->cpu);
    }
    return hr_bind_output(binder, &step->field, &step->output, err);
}

static hr_status check_like_field(const decode_npy *step, const hr_array_header *header,
                                  hr_error *err)
{
    const hr_field *field = &step->field;
    if (!step->dtype && header->dtype != field->dtype)
        return hr_fail(
            err, HR_EDATA, "the array is %s, but the first one is %s; dtype=%s converts it",
            hr_dtype_name(header->dtype), hr_dtype_name(field->dtype), hr_dtype_name(field->dtype));
    bool fits = header->rank == field->rank;
    for (int d = 0; fits && d < field->rank; d++)
        fits = field->shape[d] == HR_VARIES || field->shape[d] == header->shape[d];
    if (fits) return HR_OK;
    return hr_fail(err, HR_EDATA, "the array has the shape %s, not %s%s",
                   hr_shape_text(header->shape, header->rank).text,
                   hr_shape_text(field->shape, field->rank).text,
                   header->rank == field->rank
                       ? "; ragged=true lets the first size vary, and -1 in shape= any"
                       : "");
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const decode_npy *step = state;
    hr_bytes file = hr_sample_bytes(sample, step->input);
    hr_array_header header;
    hr_status status = read_header(file, &header, err);
    if (!status) status = check_like_field(step, &header, err);
    if (status) return status;
    const uint8_t *elements = file.data + header.start;
    if (header.big_endian || header.column_major) {
        uint8_t *native = hr_sample_scratch(sample, header.bytes);
        if (!native) return hr_no_memory(err);
        hr_array_to_native(&header, elements, native);
        elements = native;
    }
    void *output = hr_sample_output(sample, step->output, header.shape);
    if (!output) return hr_no_memory(err);
    step->kernels[header.dtype](&step->conversions[header.dtype], output, elements,
                                header.bytes / hr_item_size(header.dtype));
    return HR_OK;
}

static const hr_option options[] = {
    {.name = "dtype",
     .help =
         "The type to convert to, as `cast` does (that of the first array, which all must have)",
     .type = HR_OPT_DTYPE,
     .offset = offsetof(decode_npy, dtype)},
    {.name = "shape",
     .help = "The arrays' sizes, with -1 for any that varies (as in the first records)",
     .type = HR_OPT_INTS,
     .offset = offsetof(decode_npy, shape),
     .min = -1,
     .max = INT32_MAX},
    {.name = "ragged",
     .help = "Joins the arrays of a batch along their first dimension, which may then vary",
     .type = HR_OPT_BOOL,
     .offset = offsetof(decode_npy, ragged),
     .def = "false"},
    {0},
};

/* Its extension is not given, since that would change which files of a folder or a list are read.
 */
static const hr_media_kind kinds[] = {
    {"NumPy", .medium = "arrays", .magic = {HR_MAGIC(0, "\x93NUMPY")}, .has_reader = true},
    {0},
};

const hr_parser hr_parser_decode_npy = {
    .name = "decode_npy",
    .help = "Decodes the bytes of a .npy file to the field `array`",
    .options = options,
    .state_size = sizeof(decode_npy),
    .decodes = kinds,
    .bind = bind,
    .parse = parse,
};
