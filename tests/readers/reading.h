/* Opening a source directly, and reading all of it as text. */
#pragma once

#include "core/base/buf.h"
#include "pipeline/open/sources.h"
#include "readers/index/indexed.h"
#include "tests/support/fixtures.h"

typedef struct reading_options {
    int unused; /* lets `source` be given without its name, and with no warning */
    const char *source;
    const char *const *sources, *const *names, *const *classes; /* end with NULL */
    const char *format, *chain;
    hr_buffer_type buffer_type;
    int64_t block_records, max_record_bytes, memory_limit;
    hr_index_request *index;
    int threads;
    bool keys; /* puts each record's key before it */
    bool counted;
    bool brief;          /* shows a bad record as "!" alone */
    bool watches_blocks; /* of streams, in a pass of its own */
} reading_options;

/* The strings last as long as the test. */
typedef struct reading {
    hr_status status; /* of a failure that is no bad record */
    /* Such a failure's message. Otherwise a line per record: its fields, parted by '|', or '!' and
     * why it is bad. Numbers are parted by spaces. The scratch folder is left out of paths. */
    const char *text;
    size_t size;
    const char *format, *fields, *classes, *notes;
    hr_access access;
    int64_t records, bad, parts;
    uint64_t ids; /* a hash of the records' ids */
    /* With `watches_blocks`: a hash of how many records each has, and their largest allocation. */
    uint64_t blocks;
    size_t largest_block;
} reading;

#define read_all(...) read_all_with((reading_options){.unused = 0, __VA_ARGS__})
reading read_all_with(reading_options options);

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})
#define assert_reads(expected, ...)                                        \
    do {                                                                   \
        const char *lines_ = read_all(__VA_ARGS__).text;                   \
        cr_assert(strcmp(lines_, expected) == 0, "got:\n%.2000s", lines_); \
    } while (0)
#define assert_refused(code, part, ...)                                \
    do {                                                               \
        reading refusal_ = read_all(__VA_ARGS__);                      \
        cr_assert_eq(refusal_.status, code, "%.2000s", refusal_.text); \
        assert_contains(refusal_.text, part);                          \
    } while (0)

/* Writes records "0:", "1:x", "2:xx"... of up to `longest` x's. Their lines go to `*expected`. */
const char *write_numbered(const char *name, const char *format, int count, int longest,
                           const char **expected);
/* A copy of a buffer's bytes with a NUL after them, which lasts as long as the test. Frees it. */
const char *keep_text(hr_buf *buf);

/* The readers that have record indexes. */
typedef enum container { TEXT, RECORDIO, SNAPPY, TFRECORD, MXNET, TAR, CONTAINERS } container;
/* The `format` that gives such a file's records as they were written. */
const char *format_of(container kind);
/* write_numbered() for any of them. */
const char *write_container(const char *name, container kind, int count, int longest,
                            const char **expected);
/* Makes the test's own folder the user's cache folder. */
void use_scratch_cache(void);
/* Changes bytes in place. With `unnoticed`, the file keeps its time. */
void overwrite(const char *path, int64_t offset, const void *data, size_t size, bool unnoticed);

/* For reading_options.index. */
#define INDEXED(which) (&(hr_index_request){.required = true, .policy = (which)})
