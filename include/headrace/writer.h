/* Writing record files. */
#ifndef HEADRACE_WRITER_H
#define HEADRACE_WRITER_H

#include <headrace/reader.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hr_writer hr_writer;

/** For hr_writer_open(): replace an existing file. */
#define HR_OVERWRITE 1u

/** Starts a file, which appears under `path` only when hr_writer_finish() succeeds. `format` is a
 *  container and its options, such as "recordio(compression=snappy)"; NULL means "recordio".
 *  One thread at a time may call a writer. NULL on failure. */
HR_API hr_writer *hr_writer_open(const char *path, const char *format, unsigned flags,
                                 hr_error *err);
/** Adds one record of raw bytes. */
HR_API hr_status hr_writer_add_bytes(hr_writer *writer, const void *data, size_t size,
                                     hr_error *err);
/** Adds one sample of a batch as a record. In RecordIO that is a Fluid record: the fields in order,
 *  as `lod_tensors` reads them back. */
HR_API hr_status hr_writer_add_sample(hr_writer *writer, const hr_batch *batch, int64_t sample,
                                      hr_error *err);
/** About the size that the file would have if finished now. */
HR_API int64_t hr_writer_size(const hr_writer *writer);
/** Flushes to disk and gives the file its name. Fails if an earlier call did. Frees the writer
 *  either way. */
HR_API hr_status hr_writer_finish(hr_writer *writer, hr_error *err);
/** Frees the writer and leaves no file behind. Accepts NULL. */
HR_API void hr_writer_abort(hr_writer *writer);

#ifdef __cplusplus
}
#endif
#endif
