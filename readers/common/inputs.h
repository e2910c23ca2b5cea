/* The open files of a source. One that is unreadable or not of the format has a problem instead,
 * and becomes one bad record. */
#pragma once

#include "core/source/source.h"
#include "io/streams/stream.h"

/* Frozen: so many of a file's first bytes tell its format, and so which reader takes it. */
#define HR_HEAD_BYTES 4096

typedef struct hr_input {
    const char *path;
    hr_file *file;
    /* Its message starts with the path. With the status HR_DROP, the file is an empty shard that
     * counts as a record: see hr_settings. */
    hr_error *problem;
    hr_compression compression;
} hr_input;

static inline bool hr_input_is_bad(const hr_input *input)
{
    return input->problem && input->problem->status != HR_DROP;
}

typedef struct hr_inputs {
    hr_input *items;
    int64_t count;
    bool takes_empty;   /* set before opening: an empty file has no records, and is no problem */
    bool takes_refused; /* likewise: `examine` judges the files that the other readers refuse */
} hr_inputs;

/* Looks at one file and its first bytes as stored, on any thread. HR_EDATA, with the cause alone,
 * becomes the file's problem. */
typedef hr_status (*hr_examine_fn)(hr_source *source, int64_t file, hr_bytes head, hr_error *err);

/* Fails if every file has a problem or is empty. Sets the source's `files`. `examine` may be NULL.
 */
hr_status hr_inputs_open(hr_inputs *inputs, hr_source *source, const hr_source_request *request,
                         bool map, hr_examine_fn examine, hr_error *err);
void hr_inputs_close(hr_inputs *inputs);

/* Replaces a compressed file by its content. Damage gives HR_EDATA, and leaves what preceded it. */
hr_status hr_input_inflate(hr_input *input, hr_error *err);

/* A range of the file: in its mapping, else read into the block. */
hr_status hr_input_load(const hr_input *input, int64_t offset, size_t size, hr_block *block,
                        const uint8_t **data, hr_error *err);

/* For looking at small pieces of a file. Start with `{.file = file, .read_bytes = N}`, and
 * free `buffer`. */
typedef struct hr_file_window {
    hr_file *file;
    size_t read_bytes; /* the least to read at once */
    int64_t offset;    /* of the buffer */
    hr_buf buffer;
} hr_file_window;

/* At least `size` bytes from `offset`, unless the file ends first. Valid until the next call. */
hr_status hr_file_window_read(hr_file_window *window, int64_t offset, size_t size, hr_bytes *bytes,
                              hr_error *err);

/* Adds one bad record, for the reason in the format string. */
HR_PRINTF(4, 5)
hr_status hr_block_reject(hr_block *block, int64_t offset, hr_error *err, const char *format, ...);

/* The fields of a source whose records are plain bytes. */
void hr_source_gives_bytes(hr_source *source);

/* For readers whose fields depend on the data: shows `learn` valid records until it gives other
 * than HR_EDATA. HR_END if there are no records; the first one's failure if none will do. */
typedef hr_status (*hr_learn_fn)(void *data, const hr_record *record, hr_error *err);
hr_status hr_source_first(hr_source *source, hr_learn_fn learn, void *data, hr_error *err);
