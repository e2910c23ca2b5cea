/* Paddle's RecordIO: a run of chunks, each a header and a payload of records with their lengths. */
#pragma once

#include "readers/common/inputs.h"

#define HR_CHUNK_MAGIC "\x04\x03\x02\x01"
#define HR_CHUNK_HEADER 20

enum { HR_CHUNK_PLAIN, HR_CHUNK_SNAPPY, HR_CHUNK_GZIP };

typedef struct hr_chunk {
    uint32_t records, checksum, compressor, size;
} hr_chunk;

/* False if the bytes do not start with a chunk's header. */
bool hr_chunk_parse(hr_bytes bytes, hr_chunk *header);

/* Neighbouring chunks that are not compressed, or one chunk, or a damaged range. */
typedef struct hr_recordio_part {
    int64_t offset;
    int64_t records;
} hr_recordio_part;

typedef struct hr_recordio {
    hr_source source;
    hr_inputs inputs;
    int64_t block_records;
    struct hr_recordio_file {
        hr_buf parts;
        bool last_joins;       /* more chunks may join its last part */
        uint32_t shared_bytes; /* of its first chunk, if that compresses several records together */
    } * files;
    int64_t *first_part; /* by file */
} hr_recordio;

/* Appends what ends at `end` to the file's `parts`. False when out of memory. */
bool hr_recordio_add_part(hr_recordio *source, int64_t file, hr_recordio_part next, int64_t end,
                          bool joins);
/* Fills the file's `parts`, by following the headers of its chunks. */
hr_status hr_recordio_find_parts(hr_recordio *source, int64_t file, hr_error *err);
/* The same for all files, but from their stored indexes where they have some. */
hr_status hr_recordio_find_all_parts(hr_recordio *source, hr_pool *pool, hr_error *err);
/* Adds the records of a part. They have their chunk's offset. */
hr_status hr_recordio_load_part(const hr_recordio *source, int64_t file, int64_t number,
                                hr_block *block, hr_error *err);
/* Adds the chunks of a range, and bad records up to `records` for the rest after damage. */
hr_status hr_recordio_load_range(const hr_recordio *source, const hr_input *input, int64_t offset,
                                 int64_t end, int64_t records, hr_block *block, hr_error *err);
/* Sets `indexing`, unless compression makes that too slow. */
hr_status hr_recordio_offer_index(hr_recordio *source, const hr_source_request *request,
                                  hr_error *err);
