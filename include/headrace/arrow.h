/* Arrow C streams as a reader's source: a row is a record, and each column a field.
 *
 *     hr_arrow_source table = {.struct_size = sizeof table, .stream = &stream};
 *     hr_reader *reader = low_level_reader(.arrow = &table, .batch_size = 512,
 *                                          .format = "arrow(columns=[ids, label])");
 *
 * Rows are copied, so each array is released as soon as it has been read, but see `in_memory`. The
 * callbacks, those of streams and arrays included, are called from any thread. One
 * stream is used by one thread at a time. While calling the reader, hold no lock that they need. */
#ifndef HEADRACE_ARROW_H
#define HEADRACE_ARROW_H

#include <headrace/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Arrow's C data and stream interfaces, under the guards that every copy of them shares. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

/** Give either `stream` or `open`. Zero means the default, given in brackets. Only `data` has to
 *  outlive hr_reader_open(). It only ever grows at its end. */
typedef struct hr_arrow_source {
    size_t struct_size; /**< sizeof(hr_arrow_source) */

    /** A stream that is read once, so for one epoch. The reader moves it out of here; if its
     *  `release` is still set after hr_reader_open(), it remains the caller's. */
    struct ArrowArrayStream *stream;

    /** Makes `*stream` a new stream of one part, such as a row group, from its first row. Called
     *  for each part in each epoch, ahead of need and perhaps for several at once. All parts have
     *  the columns of part 0. On failure it fills `err` and returns its status. */
    hr_status (*open)(void *data, int64_t part, struct ArrowArrayStream *stream, hr_error *err);
    void *data;
    int64_t parts;      /**< read in order, or in a new order in each shuffled epoch (1) */
    int64_t open_parts; /**< how many a shuffle draws from at once, at most 64 (8) */

    /** The rows of each part. They give hr_reader_records(), and spare `split` and `meta` a pass
     *  to count them (unknown). */
    const int64_t *part_rows;
    const char *const *part_names; /**< one per part, for messages and `_key` ("arrow[PART]") */
    /** Text that changes whenever the data does, by which a cache or a state knows it (none). */
    const char *identity;
    /** Called once with `data`, after every other callback, also if hr_reader_open() fails. With
     *  the option `timeout`, that may be after hr_reader_close() has given up waiting (none). */
    void (*release)(void *data);
    /** 1 if the arrays of `open` are views of a table in memory. Where `indices` must seek, the
     *  reader then holds all of them until it closes (0: such indices are refused). */
    int64_t in_memory;
} hr_arrow_source;

#ifdef __cplusplus
}
#endif
#endif
