/* What shows batches and their timing to others: DLPack, traces, and the names of devices. */
#include "backends/devices.h"
#include "core/base/clock.h"
#include "io/trace.h"
#include "queues/device/double_buffer.h"
#include "tests/queues/device/patterns.h"
#include "tests/support/fixtures.h"
#include "tests/support/test_device.h"

#include <dlfcn.h>
#include <dlpack/dlpack.h>
#include <stdio.h>
#include <unistd.h>

static hr_error err;

static DLManagedTensor *must_export(const hr_tensor *tensor, int part, hr_batch *owner)
{
    DLManagedTensor *managed = hr_tensor_to_dlpack(tensor, part, owner, &err);
    cr_assert(managed, "%s", err.message);
    return managed;
}

Test(dlpack, describes_type_shape_and_strides)
{
    static const struct {
        hr_dtype dtype;
        int code, bits;
    } types[] = {{HR_BOOL, 6, 8},     {HR_INT8, 0, 8},     {HR_INT16, 0, 16},   {HR_INT32, 0, 32},
                 {HR_INT64, 0, 64},   {HR_UINT8, 1, 8},    {HR_UINT16, 1, 16},  {HR_UINT32, 1, 32},
                 {HR_UINT64, 1, 64},  {HR_FLOAT16, 2, 16}, {HR_FLOAT32, 2, 32}, {HR_FLOAT64, 2, 64},
                 {HR_BFLOAT16, 4, 16}};
    int64_t elements[24];
    for (size_t i = 0; i < HR_COUNT(types); i++) {
        hr_tensor tensor = {
            .dtype = types[i].dtype, .rank = 3, .shape = {2, 3, 4}, .data = elements};
        DLManagedTensor *managed = must_export(&tensor, HR_ELEMENTS, NULL);
        DLTensor view = managed->dl_tensor;
        cr_assert(view.dtype.code == types[i].code && view.dtype.bits == types[i].bits);
        cr_assert(view.dtype.lanes == 1 && view.data == elements && !view.byte_offset);
        cr_assert(view.device.device_type == kDLCPU && view.ndim == 3);
        cr_assert_arr_eq(view.shape, tensor.shape, 3 * sizeof(int64_t));
        cr_assert(view.strides[0] == 12 && view.strides[1] == 4 && view.strides[2] == 1);
        managed->deleter(managed);
    }
}

Test(dlpack, an_empty_tensor_has_no_data_and_a_missing_part_is_refused)
{
    hr_tensor empty = {.dtype = HR_UINT8, .rank = 2, .shape = {0, 5}, .data = &err};
    DLManagedTensor *managed = must_export(&empty, HR_ELEMENTS, NULL);
    cr_assert_null(managed->dl_tensor.data);
    managed->deleter(managed);
    cr_assert_null(hr_tensor_to_dlpack(&empty, 0, NULL, &err));
    assert_contains(err.message, "no LoD level 0");
    cr_assert_null(hr_tensor_to_dlpack_versioned(NULL, HR_ELEMENTS, NULL, &err));
    cr_assert_eq(err.status, HR_EINVAL);
}

Test(dlpack, an_export_keeps_its_batch_on_either_side_after_the_stage_has_closed)
{
    for (int on_device = 0; on_device < 2; on_device++) {
        hr_double_buffer_options options = {.device = test_device((test_device_settings){0}),
                                            .stay_on_host = !on_device};
        hr_stage *stage = pattern_stage((pattern_settings){.batches = 9, .device = options.device});
        assert_ok(hr_double_buffer_open(stage, &options, &stage, &err), err);
        hr_batch *batch;
        assert_ok(hr_stage_next(stage, &batch, &err), err);
        const hr_tensor *bytes = hr_batch_get(batch, "bytes");
        DLManagedTensor *values = must_export(bytes, HR_ELEMENTS, batch);
        DLManagedTensor *offsets = must_export(bytes, 0, batch);
        hr_batch_release(batch);
        hr_stage_close(stage);

        DLDeviceType wanted = on_device ? kDLCUDA : kDLCPU;
        cr_assert_eq(values->dl_tensor.device.device_type, wanted);
        cr_assert_eq(offsets->dl_tensor.device.device_type, wanted);
        cr_assert_eq(offsets->dl_tensor.shape[0], 4);
        /* The test device's memory is the host's, and the upload has run. */
        cr_assert_eq(((int64_t *)offsets->dl_tensor.data)[3], values->dl_tensor.shape[0]);
        values->deleter(values);
        cr_assert_gt(test_device_count().live, 0);
        offsets->deleter(offsets);
        cr_assert_eq(test_device_count().live, 0);
    }
}

static const char *text_of(const char *path)
{
    size_t size;
    uint8_t *content = file_content(path, &size);
    cr_assert(size && content[size - 1] == '\n');
    content[size - 1] = '\0';
    return (const char *)content;
}

Test(trace, appears_whole_when_closed_and_names_stay_text)
{
    const char *path = scratch_path("trace.json");
    hr_trace *trace;
    assert_ok(hr_trace_open(path, &trace, &err), err);
    int64_t now = hr_now();
    hr_trace_add(trace, "row\"", "a\"b\\c\n\xFF", now, now + 1002003);
    cr_assert_neq(access(path, F_OK), 0);
    hr_trace_close(trace);
    const char *text = text_of(path);
    assert_contains(text, "{\"otherData\":{\"version\":1},\"traceEvents\":[\n");
    assert_contains(text, "\"name\":\"thread_name\",\"args\":{\"name\":\"row\\u0022\"}}");
    assert_contains(text, "\"dur\":1002.003,\"name\":\"a\\u0022b\\u005cc\\u000a\\u00ff\"}\n]}");
}

Test(trace, a_file_that_cannot_be_written_is_refused_at_once)
{
    hr_trace *trace;
    char path[4200];
    snprintf(path, sizeof path, "%s/trace.json", scratch_text("not_a_folder", ""));
    cr_assert_neq(hr_trace_open(path, &trace, &err), HR_OK);
    cr_assert_null(trace);
    assert_contains(err.message, path);
}

Test(devices, a_bad_name_is_refused)
{
    static const char *const names[] = {"gpu",   "cuda:",   "cuda:-1", "cuda:0 ",
                                        "cuda0", "cuda:1x", "cpu:0",   "cuda:99999999999"};
    for (size_t i = 0; i < HR_COUNT(names); i++) {
        hr_device *device;
        cr_assert_eq(hr_device_get(names[i], &device, &err), HR_EINVAL, "%s", names[i]);
        assert_contains(err.message, "use cpu, cuda or cuda:N");
    }
}

/* The ThreadSanitizer build is the one without CUDA. */
Test(devices_threads, a_gpu_that_cannot_be_had_is_an_error_with_its_cause)
{
    hr_device *device;
    cr_assert_eq(hr_device_get("cuda:999", &device, &err), HR_EDEVICE);
    cr_assert_null(device);
#ifdef HR_CUDA
    bool has_driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
    assert_contains(err.message, has_driver ? "cuda:999: " : "cuda:999: no usable NVIDIA driver");
#else
    assert_contains(err.message, "cuda:999: this build of headrace has no CUDA support");
#endif
}
