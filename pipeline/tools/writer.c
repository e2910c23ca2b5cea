#include "core/base/suggest.h"
#include "core/tensor/packed_batch.h"
#include "io/files/output.h"
#include "io/streams/compressor.h"
#include "pipeline/builtin/lists.h"
#include "readers/common/idx_sidecar.h"

#include <headrace/writer.h>

#include <inttypes.h>

/* Large enough that the system call costs little beside the copy. */
#define WRITE_BYTES ((size_t)256 << 10)

struct hr_writer {
    hr_arena arena;
    hr_arena scratch; /* for one sample */
    const char *path;
    const hr_writer_format *format;
    hr_packer *packer;
    hr_compressor *compressor;
    hr_buf compressed;
    hr_output *output, *sidecar;
    hr_error failure; /* the first; it lasts */
};

static hr_status choose_format(hr_writer *writer, const char *format, hr_error *err)
{
    hr_call call;
    hr_status rc = hr_call_parse(format, &writer->arena, &call, err);
    if (rc) return rc;
    hr_suggestion nearest = {.given = call.name};
    for (const hr_writer_format *const *at = hr_writer_formats; *at; at++) {
        hr_suggest(&nearest, (*at)->name);
        if (strcmp((*at)->name, call.name) != 0) continue;
        writer->format = *at;
        writer->packer = hr_arena_calloc(&writer->arena, 1, (*at)->packer_size);
        if (!writer->packer) return hr_no_memory(err);
        return hr_options_apply((*at)->options, &call, &writer->arena, writer->packer, err);
    }
    hr_error_set(err, HR_EINVAL, "column %d: there is no writer '%s'", call.column, call.name);
    hr_error_suggest_or_list(err, &nearest, "writers");
    return HR_EINVAL;
}

static hr_status open_sidecar(hr_writer *writer, bool overwrite, hr_error *err)
{
    const char *path = hr_sidecar_path(writer->path, writer->format->sidecar, &writer->arena);
    if (!path) return hr_no_memory(err);
    if (strcmp(path, writer->path) == 0)
        return hr_fail(err, HR_EINVAL, "%s: that is the name of the file that goes beside the data",
                       path);
    return hr_output_open(NULL, path, overwrite, &writer->sidecar, err);
}

static hr_status start(hr_writer *writer, const char *path, const char *format, unsigned flags,
                       hr_error *err)
{
    if (!path || !*path) return hr_fail(err, HR_EINVAL, "a writer needs a path");
    if (flags & ~HR_OVERWRITE) return hr_fail(err, HR_EINVAL, "unknown writer flags %#x", flags);
    hr_status rc = choose_format(writer, format ? format : hr_writer_formats[0]->name, err);
    if (!rc && writer->format->check) rc = writer->format->check(writer->packer, err);
    if (rc == HR_EINVAL) hr_error_prefix(err, "format");
    if (rc) return rc;
    hr_compression compression = (hr_compression)writer->packer->compression;
    if (compression) {
        writer->compressor = hr_compressor_create(compression);
        if (!writer->compressor) return hr_no_memory(err);
    }
    writer->path = hr_arena_strdup(&writer->arena, path);
    if (!writer->path) return hr_no_memory(err);
    rc = hr_output_open(NULL, path, flags & HR_OVERWRITE, &writer->output, err);
    return !rc && writer->format->sidecar ? open_sidecar(writer, flags & HR_OVERWRITE, err) : rc;
}

hr_writer *hr_writer_open(const char *path, const char *format, unsigned flags, hr_error *err)
{
    hr_writer *writer = hr_calloc(1, sizeof *writer);
    hr_status rc = writer ? start(writer, path, format, flags, err) : hr_no_memory(err);
    if (rc) {
        hr_writer_abort(writer);
        return NULL;
    }
    return writer;
}

static hr_status drain(hr_writer *writer, bool last, hr_error *err)
{
    hr_buf *bytes = &writer->packer->output;
    hr_status rc = HR_OK;
    if (writer->compressor) {
        rc = hr_compress(writer->compressor, (hr_bytes){bytes->data, bytes->size}, last,
                         &writer->compressed, err);
        bytes->size = 0;
        bytes = &writer->compressed;
    }
    if (rc || (!last && bytes->size < WRITE_BYTES)) return rc;
    rc = hr_output_write(writer->output, bytes->data, bytes->size, err);
    bytes->size = 0;
    return rc;
}

/* `rc` is how framing a record went. */
static hr_status conclude(hr_writer *writer, hr_status rc, hr_error *err)
{
    if (rc)
        hr_error_prefix(&writer->failure, "%s: record %" PRId64, writer->path,
                        writer->packer->records);
    else
        rc = drain(writer, false, &writer->failure);
    writer->packer->records++;
    return rc ? hr_error_copy(err, &writer->failure) : HR_OK;
}

hr_status hr_writer_add_bytes(hr_writer *writer, const void *data, size_t size, hr_error *err)
{
    if (writer->failure.status) return hr_error_copy(err, &writer->failure);
    hr_bytes record = {size ? data : "", size};
    return conclude(writer, writer->format->add_bytes(writer->packer, record, &writer->failure),
                    err);
}

static hr_status add_sample(hr_writer *writer, const hr_batch *batch, int64_t sample, hr_error *err)
{
    if (sample < 0 || sample >= batch->size)
        return hr_fail(err, HR_EINVAL, "there is no sample %" PRId64 " in a batch of %" PRId64,
                       sample, batch->size);
    hr_arena_reset(&writer->scratch);
    hr_tensor *tensors =
        hr_arena_calloc(&writer->scratch, (size_t)batch->field_count, sizeof *tensors);
    const char **names =
        hr_arena_calloc(&writer->scratch, (size_t)batch->field_count, sizeof *names);
    if (!tensors || !names) return hr_no_memory(err);
    hr_row row = {0, names, tensors};
    for (int i = 0; i < batch->field_count; i++) {
        if (hr_is_cu_seqlens(batch, i)) continue;
        if (batch->tensors[i].device)
            return hr_fail(err, HR_EINVAL, "field '%s' is on a device", batch->names[i]);
        hr_status rc = hr_tensor_sample(&batch->tensors[i], sample, &writer->scratch,
                                        &tensors[row.count], err);
        if (rc) return rc;
        names[row.count++] = batch->names[i];
    }
    return writer->format->add_row(writer->packer, &row, err);
}

hr_status hr_writer_add_sample(hr_writer *writer, const hr_batch *batch, int64_t sample,
                               hr_error *err)
{
    if (writer->failure.status) return hr_error_copy(err, &writer->failure);
    return conclude(writer, add_sample(writer, batch, sample, &writer->failure), err);
}

int64_t hr_writer_size(const hr_writer *writer)
{
    size_t held =
        writer->compressed.size + writer->packer->output.size + writer->packer->pending.size;
    return hr_output_size(writer->output) + (int64_t)held;
}

static hr_status write_sidecar(hr_writer *writer, hr_error *err)
{
    hr_buf bytes = {0};
    hr_status rc = writer->format->write_sidecar(writer->packer, &bytes)
                       ? hr_output_write(writer->sidecar, bytes.data, bytes.size, err)
                       : hr_no_memory(err);
    hr_buf_free(&bytes);
    return rc;
}

static hr_status commit(hr_output **output, hr_error *err)
{
    hr_status rc = hr_output_commit(*output, err);
    *output = NULL;
    return rc;
}

hr_status hr_writer_finish(hr_writer *writer, hr_error *err)
{
    hr_status rc = writer->failure.status ? hr_error_copy(err, &writer->failure) : HR_OK;
    if (!rc && writer->format->finish) rc = writer->format->finish(writer->packer, err);
    if (!rc) rc = drain(writer, true, err);
    if (!rc && writer->sidecar) rc = write_sidecar(writer, err);
    if (!rc) rc = commit(&writer->output, err);
    /* Last, so that no sidecar ever describes data that is not there. */
    if (!rc && writer->sidecar) rc = commit(&writer->sidecar, err);
    hr_writer_abort(writer);
    return rc;
}

void hr_writer_abort(hr_writer *writer)
{
    if (!writer) return;
    hr_output_abort(writer->output);
    hr_output_abort(writer->sidecar);
    hr_compressor_free(writer->compressor);
    if (writer->packer) {
        hr_buf_free(&writer->packer->output);
        hr_buf_free(&writer->packer->pending);
    }
    hr_buf_free(&writer->compressed);
    hr_arena_free(&writer->scratch);
    hr_arena_free(&writer->arena);
    hr_free(writer);
}

hr_status hr_catalog_add_writers(hr_catalog *catalog, hr_error *err)
{
    hr_status rc = HR_OK;
    for (const hr_writer_format *const *at = hr_writer_formats; *at && !rc; at++)
        rc = hr_catalog_add(catalog, "writer", (*at)->name, (*at)->help, (*at)->options, err);
    return rc;
}
