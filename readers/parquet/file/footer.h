/* The footer of a Parquet file: its columns as fields, and where their chunks lie. */
#pragma once

#include "io/files/file.h"
#include "readers/parquet/file/schema.h"

#define HR_PARQUET_MAGIC "PAR1"
#define HR_PARQUET_ENCRYPTED_MAGIC "PARE"
#define HR_PARQUET_MAX_FOOTER_BYTES (256 << 20)
#define HR_PARQUET_MAX_GROUPS (1 << 20)
#define HR_PARQUET_MAX_GROUP_ROWS INT32_MAX

/* What the footer says of one leaf in one row group. It is checked only when the chunk is read, so
 * that a bad one does not stop the others. */
typedef struct hr_parquet_chunk_info {
    int64_t offset, size; /* of its pages, with the dictionary */
    int64_t uncompressed_size;
    int64_t values;      /* with nulls and empty lists */
    int64_t nulls;       /* -1 if unknown */
    int64_t value_bytes; /* of its byte arrays once decoded; -1 if unknown */
    int64_t index_offset;
    int32_t index_size; /* of its offset index; 0 for none */
    uint8_t codec;      /* an hr_parquet_codec */
    bool has_dictionary;
    bool seems_narrow; /* its statistics say that it has 8-byte values whose high halves are 0 */
    bool is_elsewhere; /* in another file */
} hr_parquet_chunk_info;

typedef struct hr_parquet_group {
    int64_t first_row, rows;
    const hr_parquet_chunk_info *chunks; /* by leaf */
} hr_parquet_group;

/* Zeroed is empty. Once read it never changes, so threads may share it. */
typedef struct hr_parquet_footer {
    hr_arena arena;
    hr_parquet_schema schema;
    const hr_parquet_group *groups;
    int64_t group_count, rows;
    uint64_t hash; /* of its bytes */
} hr_parquet_footer;

/* Bad content is HR_EDATA, with the cause alone. Free it after a failure too. */
hr_status hr_parquet_footer_read(hr_parquet_footer *footer, hr_file *file, hr_error *err);
void hr_parquet_footer_free(hr_parquet_footer *footer);
