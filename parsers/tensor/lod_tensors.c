/* A Fluid record: a 32-bit count, then so many serialised LoDTensors. */
#include "core/tensor/batch.h"
#include "core/tensor/serialize.h"
#include "parsers/tensor/learn.h"

enum { MAX_TENSORS = 4096, HEADER_WORDS = 12 };

typedef struct tensor_plan {
    int slot;
    hr_tensor probed; /* without elements and offsets */
    /* What preceded the probed elements. Where a record repeats it, nothing needs decoding. */
    uint64_t header[HEADER_WORDS];
    uint64_t last_word_mask;
    size_t header_size; /* 0 if there is no such short cut */
    size_t data_size;
} tensor_plan;

typedef struct lod_tensors {
    hr_strings names;
    bool batched;
    int input;
    size_t count;
    tensor_plan *plans;
} lod_tensors;

static hr_status take_count(hr_bytes *record, size_t *count, hr_error *err)
{
    *count = record->size >= 4 ? hr_load_le32(record->data) : 0;
    if (*count == 0 || *count > MAX_TENSORS) {
        bool pickle = record->size > 1 && record->data[record->size - 1] == '.' &&
                      (record->data[0] == 0x80 || record->data[0] == '(');
        return hr_fail(err, HR_EDATA, "the record %s is %snot a list of LoDTensors (1 to %d)",
                       hr_quote(record->data, record->size).text, pickle ? "a Python pickle, " : "",
                       MAX_TENSORS);
    }
    record->data += 4;
    record->size -= 4;
    return HR_OK;
}

static hr_status wrong_count(size_t count, size_t expected, hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the record holds %zu tensors, not %zu", count, expected);
}

static hr_status check_end(hr_bytes rest, hr_error *err)
{
    return rest.size ? hr_fail(err, HR_EDATA, "%zu bytes follow the last tensor", rest.size)
                     : HR_OK;
}

static int64_t samples_in(const hr_tensor *tensor)
{
    return tensor->lod_levels ? (int64_t)tensor->lod[0].count - 1 : tensor->shape[0];
}

static hr_status decode(const lod_tensors *step, size_t index, hr_bytes *record, hr_tensor *tensor,
                        hr_arena *arena, hr_error *err)
{
    hr_status status = hr_tensor_decode(record, tensor, arena, err);
    if (status) {
        hr_error_prefix(err, "tensor %zu", index);
        return status;
    }
    if (tensor->rank == 0 && (step->batched || tensor->lod_levels))
        return hr_fail(err, HR_EDATA, "tensor %zu has no dimension to split", index);
    if (tensor->rank - (step->batched && !tensor->lod_levels) >= HR_MAX_RANK)
        return hr_fail(err, HR_EDATA, "tensor %zu has too many dimensions for a sample", index);
    if (!step->batched && tensor->lod_levels && samples_in(tensor) != 1)
        return hr_fail(err, HR_EDATA, "tensor %zu holds %lld sequences; batched=true splits it",
                       index, (long long)samples_in(tensor));
    return HR_OK;
}

static void remember_header(tensor_plan *plan, const uint8_t *start)
{
    size_t size = (size_t)((const uint8_t *)plan->probed.data - start);
    if (size > sizeof plan->header || plan->probed.lod_levels > 1) return;
    memcpy(plan->header, start, size);
    plan->header_size = size;
    plan->last_word_mask = UINT64_MAX >> (-size % 8 * 8);
    plan->data_size = hr_tensor_bytes(&plan->probed);
}

static hr_status learn(lod_tensors *step, hr_bytes record, hr_arena *arena, hr_error *err)
{
    hr_status status = take_count(&record, &step->count, err);
    if (status) return status;
    if (step->names.count && step->names.count != step->count)
        return wrong_count(step->count, step->names.count, err);
    hr_buf plans = {0};
    for (size_t i = 0; !status && i < step->count; i++) {
        tensor_plan plan = {0};
        const uint8_t *start = record.data;
        status = decode(step, i, &record, &plan.probed, arena, err);
        if (status) break;
        remember_header(&plan, start);
        if (!hr_buf_append(&plans, &plan, sizeof plan)) status = hr_no_memory(err);
    }
    if (!status) status = check_end(record, err);
    if (status) hr_buf_free(&plans);
    step->plans = HR_BUF_ITEMS(plans, tensor_plan);
    return status;
}

static hr_status declare(lod_tensors *step, size_t index, hr_binder *binder, hr_error *err)
{
    const hr_tensor *tensor = &step->plans[index].probed;
    hr_field field = {
        .name = step->names.count ? step->names.items[index]
                                  : hr_arena_printf(hr_bind_arena(binder), "tensor%zu", index),
        .dtype = tensor->dtype,
        .rank = tensor->rank - (step->batched && !tensor->lod_levels),
        .lod_levels = tensor->lod_levels,
    };
    if (!field.name) return hr_no_memory(err);
    for (int d = 0; d < field.rank; d++)
        field.shape[d] = d && field.lod_levels ? tensor->shape[d] : HR_VARIES;
    return hr_bind_output(binder, &field, &step->plans[index].slot, err);
}

static hr_status learn_from(void *state, hr_bytes record, hr_binder *binder, hr_error *err)
{
    return learn(state, record, hr_bind_arena(binder), err);
}

static hr_status bind(void *state, hr_binder *binder, hr_error *err)
{
    lod_tensors *step = state;
    hr_status status = hr_bind_input(binder, hr_field_is_bytes, "bytes", &step->input, err);
    if (!status) status = hr_learn(binder, step->input, HR_LEARN_FROM_ONE, learn_from, step, err);
    for (size_t i = 0; !status && i < step->count; i++) status = declare(step, i, binder, err);
    if (step->batched) hr_bind_emits(binder);
    return status;
}

static hr_status decode_like(const lod_tensors *step, size_t index, hr_bytes *record,
                             hr_tensor *tensor, hr_sample *sample, hr_error *err)
{
    hr_status status = decode(step, index, record, tensor, &sample->scratch, err);
    if (status) return status;
    const hr_tensor *probed = &step->plans[index].probed;
    bool same = tensor->dtype == probed->dtype && tensor->rank == probed->rank &&
                tensor->lod_levels == probed->lod_levels;
    for (int d = 1; same && tensor->lod_levels && d < tensor->rank; d++)
        same = tensor->shape[d] == probed->shape[d];
    if (same) return HR_OK;
    return hr_fail(
        err, HR_EDATA,
        "tensor %zu is %s%s with %d levels of LoD, unlike the first record's %s%s with %d", index,
        hr_dtype_name(tensor->dtype), hr_shape_text(tensor->shape, tensor->rank).text,
        tensor->lod_levels, hr_dtype_name(probed->dtype),
        hr_shape_text(probed->shape, probed->rank).text, probed->lod_levels);
}

static bool repeats_header(const tensor_plan *plan, hr_bytes record)
{
    if (!plan->header_size || record.size < plan->header_size + plan->data_size) return false;
    size_t last = (plan->header_size - 1) / 8;
    uint64_t differs =
        (hr_load_le64(record.data + last * 8) ^ plan->header[last]) & plan->last_word_mask;
    for (size_t i = 0; i < last; i++)
        differs |= hr_load_le64(record.data + i * 8) ^ plan->header[i];
    return !differs;
}

static hr_status parse_sample(const lod_tensors *step, hr_bytes record, hr_sample *sample,
                              hr_error *err)
{
    for (size_t i = 0; i < step->count; i++) {
        const tensor_plan *plan = &step->plans[i];
        hr_value *value = &sample->values[plan->slot];
        if (repeats_header(plan, record)) {
            value->data = record.data + plan->header_size;
            value->size = plan->data_size;
            memcpy(value->shape, plan->probed.shape, sizeof value->shape);
            record.data += plan->header_size + plan->data_size;
            record.size -= plan->header_size + plan->data_size;
            continue;
        }
        hr_tensor tensor;
        hr_status status = decode_like(step, i, &record, &tensor, sample, err);
        if (status) return status;
        hr_sample_view(sample, plan->slot, tensor.data, tensor.shape);
        for (int level = 1; level < tensor.lod_levels; level++)
            value->inner[level - 1] = tensor.lod[level];
    }
    return check_end(record, err);
}

static hr_status view_row(const hr_tensor *batch, int64_t row, hr_sample *sample, int slot,
                          hr_error *err)
{
    hr_tensor one;
    hr_status status = hr_tensor_sample(batch, row, &sample->scratch, &one, err);
    if (status) return status;
    hr_sample_view(sample, slot, one.data, one.shape);
    for (int level = 1; level < one.lod_levels; level++)
        sample->values[slot].inner[level - 1] = one.lod[level];
    return HR_OK;
}

static hr_status parse_batch(const lod_tensors *step, hr_bytes record, hr_sample *sample,
                             hr_error *err)
{
    size_t record_size = record.size;
    hr_tensor *tensors = hr_sample_scratch(sample, step->count * sizeof *tensors);
    if (!tensors) return hr_no_memory(err);
    for (size_t i = 0; i < step->count; i++) {
        hr_status status = decode_like(step, i, &record, &tensors[i], sample, err);
        if (status) return status;
        if (samples_in(&tensors[i]) != samples_in(tensors))
            return hr_fail(err, HR_EDATA, "tensor %zu holds %lld samples, but tensor 0 holds %lld",
                           i, (long long)samples_in(&tensors[i]), (long long)samples_in(tensors));
    }
    int64_t rows = samples_in(tensors);
    if (rows > (int64_t)record_size)
        return hr_fail(err, HR_EDATA, "the record claims %lld empty samples", (long long)rows);
    hr_status status = check_end(record, err);
    for (int64_t row = 0; !status && row < rows; row++) {
        for (size_t i = 0; !status && i < step->count; i++)
            status = view_row(&tensors[i], row, sample, step->plans[i].slot, err);
        if (!status) status = hr_sample_emit(sample, err);
    }
    return status ? status : HR_DROP;
}

static hr_status parse(const void *state, void *local, hr_sample *sample, hr_error *err)
{
    (void)local;
    const lod_tensors *step = state;
    hr_bytes record = hr_sample_bytes(sample, step->input);
    size_t count;
    hr_status status = take_count(&record, &count, err);
    if (status) return status;
    if (count != step->count) return wrong_count(count, step->count, err);
    return step->batched ? parse_batch(step, record, sample, err)
                         : parse_sample(step, record, sample, err);
}

static void free_state(void *state)
{
    hr_free(((lod_tensors *)state)->plans);
}

static const hr_option options[] = {
    {.name = "names",
     .help = "One for each tensor of a record (tensor0, tensor1, ...)",
     .type = HR_OPT_STRINGS,
     .offset = offsetof(lod_tensors, names),
     .flags = HR_POSITIONAL | HR_VARIADIC},
    {.name = "batched",
     .help = "Each record is a batch, to be split along dimension 0 or the top level of LoD",
     .type = HR_OPT_BOOL,
     .offset = offsetof(lod_tensors, batched),
     .def = "false"},
    {0},
};

/* A small count, then the first tensor's version, 0, and its few levels of LoD. After those comes
 * the size of an array of offsets, or else a description that starts with its first field's tag. */
static bool is_fluid_record(hr_bytes record)
{
    enum { LEAST_BYTES = 26, MOST_LIKELY_TENSORS = 1024, MOST_LIKELY_LEVELS = 4 };
    if (record.size < LEAST_BYTES) return false;
    uint32_t count = hr_load_le32(record.data), version = hr_load_le32(record.data + 4);
    uint64_t levels = hr_load_le64(record.data + 8);
    if (count < 1 || count > MOST_LIKELY_TENSORS || version || levels > MOST_LIKELY_LEVELS)
        return false;
    return levels ? record.data[16] % sizeof(uint64_t) == 0 : record.data[24] == 0x08;
}

static const hr_media_kind kinds[] = {{"Fluid tensors", .fills_record = is_fluid_record}, {0}};

const hr_parser hr_parser_lod_tensors = {
    .name = "lod_tensors",
    .help = "Decodes the tensors of a Fluid record, as `pack` writes them",
    .options = options,
    .state_size = sizeof(lod_tensors),
    .decodes = kinds,
    .bind = bind,
    .parse = parse,
    .free_state = free_state,
};
