#include "tests/queues/device/patterns.h"

#include "core/random/rng.h"
#include "tests/queues/device/probe_kernel.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define MAX_BYTES 2048
#define SEQUENCES 3

typedef struct content {
    int64_t number, offsets[SEQUENCES + 1];
    uint8_t bytes[MAX_BYTES];
} content;

typedef struct patterns patterns;

typedef struct pattern_batch pattern_batch;
struct pattern_batch {
    hr_batch batch;
    hr_tensor tensors[2];
    content *content;
    patterns *maker;
    pattern_batch *next;
};

struct patterns {
    hr_stage stage;
    pattern_settings settings;
    hr_position position;
    pthread_mutex_t lock;
    pattern_batch *spare;
    int references; /* the stage, and each batch that is out */
};

static void fill(content *filled, int64_t number)
{
    hr_rng rng = {hr_key(7, (uint64_t)number)};
    uint64_t longest = (uint64_t)HR_MIN(20 + number * 8, MAX_BYTES / SEQUENCES);
    filled->number = number;
    filled->offsets[0] = 0;
    for (int i = 0; i < SEQUENCES; i++) /* every 17th batch is empty */
        filled->offsets[i + 1] =
            filled->offsets[i] + (number % 17 == 16 ? 0 : (int64_t)(hr_rng_next(&rng) % longest));
    for (int64_t i = 0; i < filled->offsets[SEQUENCES]; i++)
        filled->bytes[i] = (uint8_t)hr_rng_next(&rng);
}

static uint64_t checksum(const uint8_t *bytes, int64_t size, const int64_t *offsets)
{
    uint64_t sum;
    probe_emulate(&(probe_args){0, bytes, size, offsets, SEQUENCES + 1, &sum}, 1);
    return sum;
}

uint64_t pattern_checksum(int64_t number)
{
    content wanted;
    fill(&wanted, number);
    return checksum(wanted.bytes, wanted.offsets[SEQUENCES], wanted.offsets);
}

bool pattern_matches(const hr_batch *batch, int64_t number)
{
    const hr_tensor *found = hr_batch_get(batch, "number"), *bytes = hr_batch_get(batch, "bytes");
    return batch->size == SEQUENCES && *(int64_t *)found->data == number &&
           checksum(bytes->data, bytes->shape[0], bytes->lod[0].items) == pattern_checksum(number);
}

/* Takes over the lock. */
static void drop_reference(patterns *self)
{
    bool last = --self->references == 0;
    pthread_mutex_unlock(&self->lock);
    if (!last) return;
    while (self->spare) {
        pattern_batch *spare = self->spare;
        self->spare = spare->next;
        hr_device *device = self->settings.device;
        if (device)
            device->ops->free(device, HR_MEMORY_PINNED, spare->content);
        else
            free(spare->content);
        free(spare);
    }
    free(self);
}

static void recycle(hr_batch *batch)
{
    pattern_batch *spare = (pattern_batch *)batch;
    patterns *self = spare->maker;
    memset(spare->content, 0xEE, sizeof *spare->content);
    pthread_mutex_lock(&self->lock);
    spare->next = self->spare;
    self->spare = spare;
    drop_reference(self);
}

static hr_status take_batch(patterns *self, pattern_batch **taken, hr_error *err)
{
    pthread_mutex_lock(&self->lock);
    *taken = self->spare;
    if (*taken) self->spare = self->spare->next;
    pthread_mutex_unlock(&self->lock);
    if (*taken) return HR_OK;
    hr_device *device = self->settings.device;
    void *memory = device ? NULL : malloc(sizeof(content));
    if (device && device->ops->alloc(device, HR_MEMORY_PINNED, sizeof(content), &memory, err))
        return HR_EDEVICE;
    *taken = calloc(1, sizeof **taken);
    if (!memory || !*taken) abort();
    (*taken)->content = memory;
    (*taken)->maker = self;
    return HR_OK;
}

static hr_status next(hr_stage *stage, int64_t deadline, hr_stage_result *result, hr_error *err)
{
    static const char *const names[] = {"number", "bytes"};
    patterns *self = (patterns *)stage;
    (void)deadline;
    if (self->settings.calls) ++*self->settings.calls;
    if (self->position.records == self->settings.batches) {
        self->position = (hr_position){.epoch = self->position.epoch + 1};
        return HR_END;
    }
    int64_t number = self->position.epoch * self->settings.batches + self->position.records;
    if (number + 1 == self->settings.failing_batch) return hr_fail(err, HR_EDATA, "a bad pattern");
    pattern_batch *made;
    hr_status status = take_batch(self, &made, err);
    if (status) return status;
    content *filled = made->content;
    fill(filled, number);
    made->tensors[0] =
        (hr_tensor){.dtype = HR_INT64, .rank = 1, .shape = {1}, .data = &filled->number};
    made->tensors[1] = (hr_tensor){.dtype = HR_UINT8,
                                   .rank = 1,
                                   .shape = {filled->offsets[SEQUENCES]},
                                   .data = filled->bytes,
                                   .lod_levels = 1,
                                   .lod = {{filled->offsets, SEQUENCES + 1}}};
    made->batch = (hr_batch){.references = 1,
                             .size = SEQUENCES,
                             .field_count = 2,
                             .names = names,
                             .tensors = made->tensors,
                             .destroy = recycle};
    pthread_mutex_lock(&self->lock);
    self->references++;
    pthread_mutex_unlock(&self->lock);
    self->position.records++;
    result->batch = &made->batch;
    return HR_OK;
}

static hr_status reset(hr_stage *stage, const hr_position *position, hr_error *err)
{
    if (position->epoch < 0) return hr_fail(err, HR_EINVAL, "no such epoch");
    ((patterns *)stage)->position = *position;
    return HR_OK;
}

static hr_position position(const hr_stage *stage)
{
    return ((const patterns *)stage)->position;
}

static void close_stage(hr_stage *stage)
{
    pthread_mutex_lock(&((patterns *)stage)->lock);
    drop_reference((patterns *)stage);
}

hr_stage *pattern_stage(pattern_settings settings)
{
    static const hr_stage_ops ops = {
        .next = next, .reset = reset, .position = position, .close = close_stage};
    patterns *self = calloc(1, sizeof *self);
    if (!self) abort();
    *self = (patterns){.stage = {&ops}, .settings = settings, .references = 1};
    pthread_mutex_init(&self->lock, NULL);
    return &self->stage;
}
