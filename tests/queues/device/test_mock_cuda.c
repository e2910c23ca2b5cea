/* The CUDA backend against a stand-in for the driver. None of this is a GPU result. */
#include "backends/cuda_driver.h"
#include "backends/devices.h"
#include "tests/queues/device/comparisons.h"
#include "tests/queues/device/mock_cuda.h"
#include "tests/queues/device/scenarios.h"
#include "tests/support/fixtures.h"

#include <dlfcn.h>

#define MOCKS HR_BUILD_DIR "/tests/queues/device/"

static hr_error err;
static mock_cuda_controls *mock;

/* The loader takes a library that is loaded already for any later request of its soname. */
static void load_mocks(void)
{
    void *driver = dlopen(MOCKS "libcuda.so.1", RTLD_NOW);
    cr_assert(driver && dlopen(MOCKS "libcublas.so", RTLD_NOW), "%s", dlerror());
    mock = dlsym(driver, "mock_cuda");
}

TestSuite(mock_cuda_driver, .init = load_mocks);

static hr_device *must_get(const char *name)
{
    hr_device *device;
    assert_ok(hr_device_get(name, &device, &err), err);
    return device;
}

static void plan_failure(const char *function, CUresult result)
{
    mock->failure = result;
    mock->failing = function;
}

static void make_current(int ordinal)
{
    CUdevice handle;
    CUcontext context;
    cr_assert(!hr_cu.cuDeviceGet(&handle, ordinal) &&
              !hr_cu.cuDevicePrimaryCtxRetain(&context, handle) &&
              !hr_cu.cuCtxPushCurrent(context));
}

static hr_status use_everything(hr_device *device)
{
    hr_status status = check_hasty_consumer(device, (hasty_consumer){.batches = 40}, &err);
    if (!status) status = check_hasty_consumer(device, (hasty_consumer){40, 0, true}, &err);
    if (!status) status = check_downloads(device, 20, &err);
    return status ? status : check_products(device, &err);
}

Test(mock_cuda_driver, calls_are_well_formed_and_leave_the_callers_device_current)
{
    hr_device *device = must_get("cuda:0");
    CUdevice current;
    assert_ok(use_everything(device), err);
    cr_assert_neq(hr_cu.cuCtxGetDevice(&current), CUDA_SUCCESS, "a context was left behind");
    make_current(1);
    assert_ok(use_everything(device), err);
    cr_assert(!hr_cu.cuCtxGetDevice(&current) && current == 101);
    cr_assert(mock->last_gpu == 0 && mock->refused == 0 && mock->live == 0 && mock->modules == 1);
    cr_assert_eq(mock->streams, 1, "only the stream that joins the GPUs stays");
}

Test(mock_cuda_driver, takes_all_that_the_gpu_suites_do)
{
    expect_readers_as_on_cpu("cuda:1");
    expect_readers_as_on_cpu(NULL);
    cr_assert(mock->refused == 0 && mock->live == 0);
}

Test(mock_cuda_driver, devices_come_from_one_pool)
{
    cr_assert_eq(must_get("cuda"), must_get("CUDA:0"));
    cr_assert_str_eq(must_get("cuda:1")->name, "cuda:1");
    make_current(1);
    cr_assert_eq(must_get("cuda"), must_get("cuda:1"));
    hr_device *device;
    cr_assert_eq(hr_device_get("cuda:2", &device, &err), HR_EDEVICE);
    cr_assert_str_eq(err.message, "cuda:2: no such device: this process sees 2 GPUs");
}

Test(mock_cuda_driver, failures_name_device_action_and_cause)
{
    hr_device *device;
    plan_failure("cuInit", CUDA_ERROR_NO_DEVICE);
    cr_assert_eq(hr_device_get("cuda:0", &device, &err), HR_EDEVICE);
    cr_assert_str_eq(err.message,
                     "cuda:0: cannot start the NVIDIA driver: no device (CUDA_ERROR_NO_DEVICE)");
    plan_failure("cuMemAlloc_v2", CUDA_ERROR_OUT_OF_MEMORY);
    cr_assert_eq(check_downloads(must_get("cuda:1"), 1, &err), HR_ENOMEM);
    assert_contains(err.message, "cuda:1: cannot allocate ");
    assert_contains(err.message, " bytes of GPU memory: out of memory");
}

Test(mock_cuda_driver, any_function_may_fail_without_a_leak_or_a_stray_context)
{
    static const char *const functions[] = {
        "cuDeviceGetCount",     "cuDeviceGet",          "cuDevicePrimaryCtxRetain",
        "cuModuleLoadData",     "cuModuleGetFunction",  "cuCtxPushCurrent_v2",
        "cuMemAlloc_v2",        "cuMemHostAlloc",       "cuMemcpyHtoDAsync_v2",
        "cuMemcpyDtoHAsync_v2", "cuMemcpyDtoDAsync_v2", "cuStreamCreate",
        "cuStreamWaitEvent",    "cuEventCreate",        "cuEventRecord",
        "cuEventSynchronize",   "cuLaunchKernel",       "cuDevicePrimaryCtxGetState"};
    for (size_t i = 0; i < HR_COUNT(functions); i++) {
        plan_failure(functions[i], CUDA_ERROR_UNKNOWN);
        hr_device *device;
        hr_status status = hr_device_get("cuda:0", &device, &err);
        cr_assert_eq(status ? status : use_everything(device), HR_EDEVICE, "%s", functions[i]);
        assert_contains(err.message, "cuda:0: cannot ");
        assert_contains(err.message, "CUDA error 999");
        CUdevice current;
        cr_assert(hr_cu.cuCtxGetDevice(&current) && !mock->live && mock->streams <= 1 &&
                      !mock->refused,
                  "%s", functions[i]);
    }
}

Test(mock_cuda_driver, the_per_thread_stream_is_stood_in_for)
{
    hr_device *device = must_get("cuda:0");
    hr_event *event;
    assert_ok(device->ops->event_create(device, &event, &err), err);
    assert_ok(
        hr_device_stream_finish(device, (hr_device_stream *)CU_STREAM_PER_THREAD, event, &err),
        err);
    device->ops->event_free(device, event);
}
