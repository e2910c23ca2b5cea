#include "pipeline/lookup/sample.h"

#include "io/files/file.h"
#include "pipeline/chain/sample_runner.h"
#include "pipeline/lookup/lone_batch.h"

typedef struct look_up {
    const hr_chain *chain;
    const hr_selection *selection;
    hr_finder *finder;
    int64_t index, epoch;
} look_up;

/* A list's first turn is always round 0, but a mixture counts on across epochs. */
static uint64_t first_key(const look_up *job)
{
    const hr_selection *selection = job->selection;
    const hr_mixture *mixture = &selection->mixture;
    uint64_t key = hr_epoch_key(selection->seed, job->epoch, HR_FOR_SAMPLES), round = 0;
    if (mixture->count)
        round = hr_mixture_next_round(mixture, hr_mixture_first_draw(mixture, job->epoch, 0),
                                      selection->shuffle, hr_key(selection->seed, HR_FOR_MIXTURE),
                                      job->index);
    return round ? hr_key(key, round) : key;
}

static hr_status parse(void *data, hr_rows *rows, hr_error *err)
{
    const look_up *job = data;
    hr_record record;
    hr_status rc = hr_finder_fetch(job->finder, job->selection->source, job->index, &record, err);
    if (rc) return rc;
    if (record.block && record.block->mapped) hr_file_note_use(record.block->mapped);
    hr_sample_runner *runner = hr_sample_runner_create(job->chain);
    if (!runner) return hr_no_memory(err);
    runner->epoch = job->epoch;
    hr_sample_runner_aim(runner, rows);
    rc = hr_sample_runner_parse(runner, &record, first_key(job), err);
    hr_sample_runner_free(runner);
    return rc;
}

static void look_up_bytes(const hr_expansion *expansion, const uint8_t *in, size_t count,
                          size_t plane, uint8_t *out)
{
    size_t channels = (size_t)expansion->channels, size = hr_item_size(expansion->dtype);
    const uint8_t *table = expansion->table;
    for (size_t at = 0; at < count; at++) {
        size_t channel = at % channels, pixel = at / channels;
        size_t to = (pixel / plane * channels + channel) * plane + pixel % plane;
        memcpy(out + to * size, table + (channel * (UINT8_MAX + 1) + in[at]) * size, size);
    }
}

/* Does on the host what the chain has left to a device. The batch is never used again, so the
 * result can lie in the field's buffer for padding. */
static bool expand(const hr_expansion *expansion, hr_batch *batch)
{
    int field = 0;
    while (strcmp(batch->names[field], expansion->field) != 0) field++;
    hr_tensor *tensor = &batch->tensors[field];
    hr_buf *room = &((hr_host_batch *)batch)->padded[field];
    size_t count = hr_tensor_bytes(tensor), plane = 1;
    uint8_t *out = hr_buf_extend(room, count * hr_item_size(expansion->dtype));
    if (!out) return false;
    if (expansion->planar) {
        for (int d = tensor->rank - 1; d > 1; d--) {
            tensor->shape[d] = tensor->shape[d - 1];
            plane *= (size_t)tensor->shape[d];
        }
        tensor->shape[1] = expansion->channels;
    }
    look_up_bytes(expansion, tensor->data, count, plane, out);
    tensor->data = out;
    tensor->dtype = expansion->dtype;
    return true;
}

static bool has_loose_column(const hr_layout *layout)
{
    for (int c = 0; c < layout->count; c++)
        if (layout->types[c].kind == HR_COLUMN_LOOSE) return true;
    return false;
}

hr_status hr_sample_look_up(const hr_chain *chain, const hr_selection *selection, hr_finder *finder,
                            int64_t index, int64_t epoch, hr_batch **batch, hr_error *err)
{
    look_up job = {chain, selection, finder, index, epoch};
    *batch = NULL;
    hr_status rc = hr_check_readable_again(selection->source, err);
    if (!rc) rc = hr_lone_batch_make(&chain->layout, parse, &job, batch, err);
    if (rc) return rc;
    const hr_expansion *expansion = &chain->binder.expansion;
    if ((*batch)->size > 1 && has_loose_column(&chain->layout))
        rc = hr_fail(err, HR_EINVAL,
                     "the record gives several samples, whose shapes may differ; read them with "
                     "a reader that has the record as its indices");
    else if (expansion->table && !expand(expansion, *batch))
        rc = hr_no_memory(err);
    if (!rc) return HR_OK;
    hr_batch_release(*batch);
    *batch = NULL;
    return rc;
}
