/* overlap DEVICE: how well the double buffer hides uploads behind a consumer's work.
 *
 * The input is one page-locked batch, handed over again and again, so no loader is timed. A step is
 * a kernel that lasts as long as one upload, and the host waits for it, as after `loss.item()`.
 * The exit status is 1 if a target is missed. Figures of `test:0` are no GPU's. */
#include "backends/devices.h"
#include "core/base/clock.h"
#include "queues/device/double_buffer.h"
#include "tests/queues/device/probe_kernel.h"
#include "tests/support/test_device.h"

#include <stdio.h>
#include <string.h>

#define GPU_BATCH_BYTES ((size_t)128 * 224 * 224 * 3)
#define TEST_BATCH_BYTES 4096
#define TEST_COPY_US 2000
#define ROUNDS 7
#define ROUND_NS 150000000

HR_DECLARE_IMAGE(probe);
static const hr_kernel probe_kernel = HR_KERNEL_INIT(probe, probe);

static hr_error err;
static hr_device *device;
static hr_device_stream *stream;
static hr_event *event;
static hr_stage *buffered;
static void *target;
static hr_tensor pixels = {.dtype = HR_UINT8, .rank = 1};
static const char *const names[] = {"image"};
static hr_batch input = {
    .references = 1, .size = 1, .field_count = 1, .names = names, .tensors = &pixels};
static int64_t step_ns, waited_ns;

static void must(hr_status status)
{
    if (!status) return;
    fprintf(stderr, "overlap: %s\n", err.message);
    exit(2);
}

static hr_status repeat_input(hr_stage *stage, int64_t deadline, hr_stage_result *result,
                              hr_error *error)
{
    (void)stage, (void)deadline, (void)error;
    result->batch = hr_batch_retain(&input);
    return HR_OK;
}

static hr_position no_position(const hr_stage *stage)
{
    (void)stage;
    return (hr_position){0};
}

static void keep_open(hr_stage *stage)
{
    (void)stage;
}

static void bare_copy(void)
{
    must(device->ops->copy(device, stream, HR_TO_DEVICE, target, pixels.data,
                           hr_tensor_bytes(&pixels), &err));
}

static void queue_step(void)
{
    must(device->ops->launch(device, stream, &probe_kernel, &(probe_args){.pause_ns = step_ns}, 1,
                             &err));
}

static void finish(void)
{
    must(hr_device_stream_finish(device, stream, event, &err));
}

static hr_batch *next_batch(void)
{
    hr_batch *batch;
    int64_t start = hr_now();
    must(hr_stage_next(buffered, &batch, &err));
    waited_ns += hr_now() - start;
    return batch;
}

static void upload_alone(void)
{
    hr_batch_release(next_batch());
}

static void compute_alone(void)
{
    queue_step();
    finish();
}

static void copy_then_compute(void)
{
    bare_copy();
    compute_alone();
}

static void overlapped(void)
{
    hr_batch *batch = next_batch();
    queue_step();
    hr_batch_release(batch);
    finish();
}

/* Nanoseconds for one. The first few are not timed: they find their batches uploaded already. */
static double time_of(void (*step)(void), int64_t count)
{
    for (int i = 0; i < 4; i++) step();
    finish();
    int64_t start = hr_now();
    waited_ns = 0;
    for (int64_t i = 0; i < count; i++) step();
    finish();
    return (double)(hr_now() - start) / (double)count;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values)
{
    qsort(values, ROUNDS, sizeof *values, ascending);
    return values[ROUNDS / 2];
}

static void set_up(const char *name, size_t bytes)
{
    static const hr_stage_ops ops = {
        .next = repeat_input, .position = no_position, .close = keep_open};
    static hr_stage source = {&ops};
    must(hr_device_get(name, &device, &err));
    if (!device) must(hr_fail(&err, HR_EINVAL, "the CPU has no uploads to time"));
    must(device->ops->stream_create(device, &stream, &err));
    must(device->ops->event_create(device, &event, &err));
    must(device->ops->alloc(device, HR_MEMORY_DEVICE, bytes, &target, &err));
    void *pinned;
    must(device->ops->alloc(device, HR_MEMORY_PINNED, bytes, &pinned, &err));
    pixels.data = memset(pinned, 1, bytes);
    pixels.shape[0] = (int64_t)bytes;
    hr_double_buffer_options options = {.device = device, .stream = stream};
    must(hr_double_buffer_open(&source, &options, &buffered, &err));
}

int main(int argc, char **argv)
{
    if (argc != 2) must(hr_fail(&err, HR_EINVAL, "usage: overlap cuda:N|test:0"));
    bool simulated = strcmp(argv[1], "test:0") == 0;
    if (simulated) test_device((test_device_settings){.copy_us = TEST_COPY_US});
    size_t bytes = simulated ? TEST_BATCH_BYTES : GPU_BATCH_BYTES;
    set_up(argv[1], bytes);
    int64_t copy_ns = (int64_t)time_of(bare_copy, 20), count = ROUND_NS / copy_ns + 1;

    double upload[ROUNDS], step[ROUNDS], serial[ROUNDS], waiting[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        double bare = time_of(bare_copy, count);
        upload[round] = bare / time_of(upload_alone, count);
        step_ns = (int64_t)bare;
        double alone = time_of(compute_alone, count);
        step[round] = time_of(overlapped, count) / alone;
        serial[round] = time_of(copy_then_compute, count) / alone;
        /* A consumer slower than the loader, at a short training step of 20 ms. */
        step_ns = HR_MAX(20000000, 2 * step_ns);
        double slow = time_of(overlapped, 8);
        waiting[round] = (double)waited_ns / (8 * slow);
    }
    hr_stage_close(buffered);

    printf("{\"device\": \"%s\", \"is_gpu\": %s, \"batch_bytes\": %zu, \"copy_ms\": %.3f,\n"
           " \"upload_vs_bare_copy\": %.3f, \"step_vs_compute_alone\": %.3f,\n"
           " \"unbuffered_step_vs_compute_alone\": %.3f, \"slow_consumer_wait_fraction\": %.5f}\n",
           device->name, simulated ? "false" : "true", bytes, (double)copy_ns / 1e6, median(upload),
           median(step), median(serial), median(waiting));
    bool met = median(upload) >= 0.9 && median(step) <= 1.1 && median(waiting) < 0.01;
    if (!met) fputs("overlap: the targets are upload >= 0.9, step <= 1.1, wait < 0.01\n", stderr);
    return !met;
}
