/* Batches on a GPU, and DLPack export. None of this needs CUDA's or DLPack's headers.
 *
 * With `.device = "cuda:0"`, hr_tensor_data() is device memory. A batch is handed over while its
 * upload may still be running: the reader's `stream` has been told to wait for it, so work queued
 * there sees the data. Release a batch as soon as that work is queued. Its memory is not used again
 * until the work has finished. */
#ifndef HEADRACE_DEVICE_H
#define HEADRACE_DEVICE_H

#include <headrace/reader.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Where the elements are: "cpu" (page-locked memory too) or "cuda:N". */
HR_API const char *hr_tensor_device(const hr_tensor *tensor);
/** As hr_tensor_lod(), which is always on the host, but the offsets are where the elements are.
 *  NULL also for a tensor on a device that is not part of a reader's batch. */
HR_API const int64_t *hr_tensor_device_lod(const hr_tensor *tensor, int level, size_t *count);

/** Names one more stream (a cudaStream_t or CUstream of the batch's device; NULL is the default
 *  stream) that will use the batch. The stream waits for the upload; the host does not. The batch's
 *  memory, on the device or page-locked, is kept until all that was queued on the stream before the
 *  batch's last release has run. The stream must exist until that release. For a page-locked batch
 *  it may be of any GPU, and NULL is the default stream of each. Does nothing for a batch in
 *  ordinary memory. */
HR_API hr_status hr_batch_use_stream(hr_batch *batch, void *stream, hr_error *err);
/** For an importer that does not tell which streams compute, such as JAX. `stream` waits for the
 *  upload, and need not outlive this call. The memory is kept until all that any stream held at the
 *  batch's last release has run, and that release must not come while a CUDA graph is being
 *  captured. With a driver before CUDA 12.5, a page-locked batch waits only for the named and the
 *  default streams. If `stream` is not NULL and has been named already, it is taken to be the one
 *  that computes, and the call does nothing. */
HR_API hr_status hr_batch_use_all_streams(hr_batch *batch, void *stream, hr_error *err);

/** Gives a batch that the host can read, for the caller to release: `batch` itself if it is on the
 *  host, else a copy. Waits for the upload, but not for work that the caller has queued. */
HR_API hr_status hr_batch_to_host(hr_batch *batch, hr_batch **host, hr_error *err);
/** The same, but a copy has only the field `name`. HR_EINVAL if there is none. */
HR_API hr_status hr_batch_field_to_host(hr_batch *batch, const char *name, hr_batch **host,
                                        hr_error *err);

struct DLManagedTensor;
struct DLManagedTensorVersioned;

/** For `part`: the elements, as opposed to the offsets of a LoD level. */
#define HR_ELEMENTS (-1)

/** Exports HR_ELEMENTS or one LoD level of a tensor, on its device and without a copy. The result
 *  holds a reference to `owner`, the tensor's batch, until its deleter is called, on any thread.
 *  With a NULL `owner`, the caller keeps the tensor alive. If the importer works on another stream
 *  than the reader's, call hr_batch_use_stream() or hr_batch_use_all_streams(). NULL on failure. */
HR_API struct DLManagedTensor *hr_tensor_to_dlpack(const hr_tensor *tensor, int part,
                                                   hr_batch *owner, hr_error *err);
/** The same in the form of DLPack 1.0. */
HR_API struct DLManagedTensorVersioned *
hr_tensor_to_dlpack_versioned(const hr_tensor *tensor, int part, hr_batch *owner, hr_error *err);

#ifdef __cplusplus
}
#endif
#endif
