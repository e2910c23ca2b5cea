/* Hashing integers and text into buckets. */
#include "parsers/tensor/transform.h"
#include "parsers/text/names.h"

typedef struct column {
    uint64_t key, buckets, first;
} column;

typedef struct hash_step {
    hr_ints buckets;
    int64_t seed;
    bool disjoint;
    hr_typed_input input;
    int output;
    bool is_text;
    column *columns;
    size_t column_count;
} hash_step;

static bool is_hashable(const hr_field *field)
{
    return !hr_dtype_is_float(field->dtype);
}

static hr_status plan_columns(hash_step *step, const hr_field *field, hr_arena *arena,
                              hr_error *err)
{
    bool has_columns = field->rank > (field->lod_levels > 0);
    int64_t count = has_columns ? field->shape[field->rank - 1] : 1;
    if (count < 1)
        return hr_fail(err, HR_EINVAL, "the columns of %s are not known; reshape it first",
                       hr_field_text(field).text);
    if (step->buckets.count != 1 && step->buckets.count != (size_t)count)
        return hr_fail(err, HR_EINVAL, "%s has %lld columns, but %zu sizes are given",
                       hr_field_text(field).text, (long long)count, step->buckets.count);
    step->column_count = (size_t)count;
    step->columns = hr_arena_calloc(arena, step->column_count, sizeof *step->columns);
    if (!step->columns) return hr_no_memory(err);
    int64_t first = 0;
    for (size_t c = 0; c < step->column_count; c++) {
        int64_t buckets = step->buckets.items[step->buckets.count == 1 ? 0 : c];
        /* Frozen: a column's key comes from the step's seed and the column's number. */
        step->columns[c] = (column){hr_key((uint64_t)step->seed, c), buckets, first};
        if (step->disjoint && __builtin_add_overflow(first, buckets, &first))
            return hr_fail(err, HR_EINVAL, "the buckets of all columns overflow int64");
    }
    return HR_OK;
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    hash_step *step = state;
    hr_status status =
        hr_bind_input(binder, is_hashable, "integers or text", &step->input.slot, err);
    if (status) return status;
    hr_field field = *hr_bind_field(binder, step->input.slot);
    hr_typed_input_init(&step->input, binder, field.dtype == HR_UINT64 ? HR_UINT64 : HR_INT64);
    step->is_text = field.dtype == HR_UINT8 && field.rank == 1 && field.lod_levels;
    if (step->is_text) field.rank = --field.lod_levels > 0;
    field.dtype = HR_INT64;
    status = plan_columns(step, &field, hr_bind_arena(binder), err);
    return status ? status : hr_bind_output(binder, &field, &step->output, err);
}

/* Frozen: users' embedding tables depend on this, and on a column's key. The bucket is the first
 * draw of the generator that starts at the key plus the value. */
static inline uint64_t bucket_of(const column *of, uint64_t value)
{
    hr_rng rng = {of->key + value};
    return of->first + hr_rng_below(&rng, of->buckets);
}

static hr_status parse_text(const hash_step *step, hr_sample *sample, hr_error *err)
{
    const hr_value *input = hr_sample_input(sample, step->input.slot);
    int levels = sample->fields[step->output].lod_levels;
    int64_t whole[] = {0, (int64_t)input->size};
    hr_offsets texts = levels ? input->inner[levels - 1] : (hr_offsets){whole, 2};
    hr_keep_inner(sample, step->output, step->input.slot);
    int64_t shape[HR_MAX_RANK] = {(int64_t)texts.count - 1};
    uint64_t *output = hr_sample_output(sample, step->output, shape);
    if (!output) return hr_no_memory(err);
    for (size_t i = 0; i + 1 < texts.count; i++) {
        hr_bytes text = {(const uint8_t *)input->data + texts.items[i],
                         (size_t)(texts.items[i + 1] - texts.items[i])};
        output[i] = bucket_of(step->columns, hr_hash_text(text));
    }
    return HR_OK;
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const hash_step *step = state;
    if (step->is_text) return parse_text(step, sample, err);
    size_t count, width = step->column_count;
    const uint64_t *input = hr_typed_input_read(&step->input, sample, &count);
    uint64_t *output = hr_output_like(sample, step->output, step->input.slot);
    if (!input || !output) return hr_no_memory(err);
    const column *columns = step->columns;
    for (size_t row = 0; row < count; row += width)
        for (size_t c = 0; c < width; c++) output[row + c] = bucket_of(&columns[c], input[row + c]);
    return HR_OK;
}

static const hr_option options[] = {
    {.name = "buckets",
     .help = "One number for all columns, or one for each",
     .type = HR_OPT_INTS,
     .offset = offsetof(hash_step, buckets),
     .min = 1,
     .max = 0x1p62,
     .flags = HR_POSITIONAL | HR_REQUIRED},
    {.name = "disjoint",
     .help = "Each column's buckets are numbered after those of the column before",
     .type = HR_OPT_BOOL,
     .offset = offsetof(hash_step, disjoint),
     .def = "false"},
    {.name = "seed",
     .help = "Chooses another hash function; the reader's seed has no effect",
     .type = HR_OPT_INT,
     .offset = offsetof(hash_step, seed),
     .def = "0"},
    {0},
};

const hr_parser hr_parser_hash = {
    .name = "hash",
    .help = "Maps integers or text to int64 buckets, differently in each column",
    .options = options,
    .state_size = sizeof(hash_step),
    .takes_lines = true,
    .bind = bind,
    .parse = parse,
};
