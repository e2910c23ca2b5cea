#include "tests/queues/device/scenarios.h"

#include "queues/device/double_buffer.h"
#include "tests/queues/device/patterns.h"
#include "tests/queues/device/probe_kernel.h"
#include "tests/support/test_device.h"

#include <headrace/device.h>

#include <inttypes.h>

HR_DECLARE_IMAGE(probe);
static const hr_kernel probe_kernel = HR_KERNEL_INIT(probe, probe);

typedef struct workbench {
    hr_device *device;
    hr_device_stream *streams[2];
    hr_event *event;
    void *memory; /* page-locked, which kernels can write */
} workbench;

static hr_status set_up(workbench *bench, size_t bytes, hr_error *err)
{
    hr_device *device = bench->device;
    hr_status status = device->ops->event_create(device, &bench->event, err);
    for (int i = 0; !status && i < 2; i++)
        status = device->ops->stream_create(device, &bench->streams[i], err);
    return status ? status
                  : device->ops->alloc(device, HR_MEMORY_PINNED, bytes, &bench->memory, err);
}

/* Keeps the first failure. */
static hr_status drain(workbench *bench, hr_status status, hr_error *err)
{
    for (int i = 0; i < 2 && bench->streams[i]; i++) {
        hr_status finished = hr_device_stream_finish(bench->device, bench->streams[i], bench->event,
                                                     status ? NULL : err);
        if (!status) status = finished;
    }
    return status;
}

static void tear_down(workbench *bench)
{
    hr_device *device = bench->device;
    device->ops->free(device, HR_MEMORY_PINNED, bench->memory);
    for (int i = 0; i < 2; i++) device->ops->stream_free(device, bench->streams[i]);
    device->ops->event_free(device, bench->event);
}

static hr_status queue_checksum(workbench *bench, hr_batch *batch, int64_t number, int pause_us,
                                hr_error *err)
{
    hr_device_stream *stream = bench->streams[number % 2];
    hr_status status = number % 2 ? hr_batch_use_stream(batch, stream, err) : HR_OK;
    if (status) return status;
    const hr_tensor *bytes = hr_batch_get(batch, "bytes");
    size_t count;
    const int64_t *offsets = hr_tensor_device_lod(bytes, 0, &count);
    probe_args args = {pause_us * 1000LL,      hr_tensor_data(bytes),
                       hr_tensor_count(bytes), offsets,
                       (int64_t)count,         (uint64_t *)bench->memory + number};
    return bench->device->ops->launch(bench->device, stream, &probe_kernel, &args, 1, err);
}

static hr_status consume(workbench *bench, hasty_consumer consumer, hr_error *err)
{
    hr_stage *input =
        pattern_stage((pattern_settings){.batches = consumer.batches, .device = bench->device});
    hr_double_buffer_options options = {.device = bench->device,
                                        .stay_on_host = consumer.stay_on_host,
                                        .stream = bench->streams[0]};
    hr_stage *stage;
    hr_status status = hr_double_buffer_open(input, &options, &stage, err);
    for (int64_t number = 0; !status && number < consumer.batches; number++) {
        hr_batch *batch;
        status = hr_stage_next(stage, &batch, err);
        if (status) break;
        if (number == consumer.batches - 1) {
            hr_stage_close(stage);
            stage = NULL;
        }
        status = queue_checksum(bench, batch, number, consumer.pause_us, err);
        hr_batch_release(batch);
    }
    hr_stage_close(stage);
    return status;
}

hr_status check_hasty_consumer(hr_device *device, hasty_consumer consumer, hr_error *err)
{
    workbench bench = {.device = device};
    hr_status status = set_up(&bench, (size_t)consumer.batches * sizeof(uint64_t), err);
    if (!status) status = drain(&bench, consume(&bench, consumer, err), err);
    for (int64_t number = 0; !status && number < consumer.batches; number++)
        if (((uint64_t *)bench.memory)[number] != pattern_checksum(number))
            status = hr_fail(err, HR_EDATA, "batch %" PRId64 " has a wrong checksum", number);
    tear_down(&bench);
    return status;
}

hr_status check_downloads(hr_device *device, int64_t batches, hr_error *err)
{
    hr_stage *input = pattern_stage((pattern_settings){.batches = batches, .device = device});
    hr_stage *stage;
    hr_status status =
        hr_double_buffer_open(input, &(hr_double_buffer_options){.device = device}, &stage, err);
    for (int64_t number = 0; !status && number < batches; number++) {
        hr_batch *batch, *host = NULL;
        status = hr_stage_next(stage, &batch, err);
        if (!status) status = hr_batch_to_host(batch, &host, err);
        if (!status && !pattern_matches(host, number))
            status = hr_fail(err, HR_EDATA, "batch %" PRId64 " came back wrong", number);
        hr_batch_release(host);
        hr_batch_release(batch);
    }
    hr_stage_close(stage);
    return status;
}

enum { M = 3, N = 5, K = 4 };

typedef struct matrices {
    float a[M * K], b[K * N], c[M * N];
} matrices;

/* Small integers, so that every order of summing gives the same. */
static hr_status check_product(workbench *bench, matrices *there, int form, hr_error *err)
{
    bool transpose_a = form & 1, transpose_b = form & 2;
    matrices *here = bench->memory;
    float wanted[M * N];
    for (int i = 0; i < M * N; i++) wanted[i] = 3 * (here->c[i] = (float)i);
    for (int m = 0; m < M; m++)
        for (int n = 0; n < N; n++)
            for (int k = 0; k < K; k++) {
                float a = here->a[transpose_a ? k * M + m : m * K + k] = (float)(m * 7 - k);
                float b = here->b[transpose_b ? n * K + k : k * N + n] = (float)(k * k - n);
                wanted[m * N + n] += 2 * a * b;
            }
    hr_device *device = bench->device;
    hr_device_stream *stream = bench->streams[0];
    hr_gemm product = {transpose_a, transpose_b, M, N, K, 2, 3, there->a, there->b, there->c};
    hr_status status =
        device->ops->copy(device, stream, HR_TO_DEVICE, there, here, sizeof *here, err);
    if (!status) status = device->ops->gemm(device, stream, &product, err);
    if (!status)
        status = device->ops->copy(device, stream, HR_WITHIN_DEVICE, there->b, there->c,
                                   sizeof wanted, err);
    if (!status)
        status =
            device->ops->copy(device, stream, HR_TO_HOST, here->c, there->b, sizeof wanted, err);
    status = drain(bench, status, err);
    for (int i = 0; !status && i < M * N; i++)
        if (here->c[i] != wanted[i]) status = hr_fail(err, HR_EDATA, "product %d is wrong", form);
    return status;
}

hr_status check_products(hr_device *device, hr_error *err)
{
    workbench bench = {.device = device};
    void *there = NULL;
    hr_status status = set_up(&bench, sizeof(matrices), err);
    if (!status)
        status = device->ops->alloc(device, HR_MEMORY_DEVICE, sizeof(matrices), &there, err);
    for (int form = 0; !status && form < 4; form++)
        status = check_product(&bench, there, form, err);
    device->ops->free(device, HR_MEMORY_DEVICE, there);
    tear_down(&bench);
    return status;
}

hr_status check_failing_calls(hr_error *err)
{
    for (int kind = 0; kind < 3; kind++)
        for (int64_t call = 1;; call++) {
            hr_device *device =
                test_device((test_device_settings){.copy_us = 200, .failing_call = call});
            hasty_consumer consumer = {.batches = 6, .stay_on_host = kind == 1};
            hr_status status = kind == 2 ? check_downloads(device, 2, err)
                                         : check_hasty_consumer(device, consumer, err);
            if (status == HR_EDATA) return status;
            if (test_device_count().live)
                return hr_fail(err, HR_EDATA, "a failure of call %" PRId64 " leaks", call);
            if (test_device_count().calls < call) {
                if (status) return status;
                break;
            }
        }
    return HR_OK;
}
