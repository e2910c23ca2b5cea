/* The descriptor of a writer: how records become the bytes of a file. */
#pragma once

#include "core/base/buf.h"
#include "core/base/bytes.h"
#include "core/options/options.h"
#include "core/tensor/integers.h"
#include "io/streams/stream.h"

/* One sample of a batch. Stacked fields have no batch dimension; ragged ones have one sequence. */
typedef struct hr_row {
    int count;
    const char *const *names;
    const hr_tensor *tensors;
} hr_row;

/* A writer's own struct starts with this one. */
typedef struct hr_packer {
    hr_buf output;   /* for the file; the caller drains it */
    hr_buf pending;  /* the writer's own: records that are not framed yet */
    int compression; /* of the whole file: an hr_compression */
    int64_t records; /* so far */
} hr_packer;

#define HR_COMPRESSION_OPTION                                                   \
    {                                                                           \
        .name = "compression", .type = HR_OPT_CHOICE, .def = "none",            \
        .choices = "none|gzip|zlib|zstd|xz|bzip2|lz4", .flags = HR_POSITIONAL,  \
        .offset = offsetof(hr_packer, compression), .help = "Of the whole file" \
    }

typedef struct hr_writer_format {
    const char *name;
    const char *help;
    const hr_option *options;
    size_t packer_size; /* of its struct: zeroed, then filled from `options` */
    hr_status (*check)(const hr_packer *packer, hr_error *err); /* of the options; may be NULL */
    hr_status (*add_bytes)(hr_packer *packer, hr_bytes record, hr_error *err);
    hr_status (*add_row)(hr_packer *packer, const hr_row *row, hr_error *err);
    hr_status (*finish)(hr_packer *packer, hr_error *err); /* may be NULL */
    /* Optional: the extension of a second file, and what makes its bytes at the end. That returns
     * false when out of memory. */
    const char *sidecar;
    bool (*write_sidecar)(const hr_packer *packer, hr_buf *bytes);
} hr_writer_format;

/* Whether a row's tensor is a string of bytes. */
static inline bool hr_tensor_is_bytes(const hr_tensor *tensor)
{
    return tensor->dtype == HR_UINT8 && tensor->rank == 1 && tensor->lod_levels == 1;
}
