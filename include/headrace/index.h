/* Storing indexes ahead of time, which readers otherwise make when they first need them. */
#ifndef HEADRACE_INDEX_H
#define HEADRACE_INDEX_H

#include <headrace/reader.h>

#ifdef __cplusplus
extern "C" {
#endif

/** What hr_index_records() has stored. It only ever grows at its end. */
typedef struct hr_record_index_totals {
    int64_t files;       /**< that now have an index */
    int64_t records;     /**< in them, bad ones included */
    int64_t index_bytes; /**< of their indexes */
} hr_record_index_totals;

/** For hr_index_records(): store in a folder `.headrace` beside the files. */
#define HR_INDEX_BESIDE 1u

/** Stores, in the user's cache folder, where the records of each RecordIO, TFRecord, MXNet, tar or
 *  text file lie. Readers then count them and shuffle them globally with no scan. Other formats
 *  need no index and get none. A file that is compressed as a whole gives HR_EINVAL.
 *
 *  It uses the options of sources, threads and `max_record_bytes`, and the chain's first step where
 *  that decides what a row is, as `csv` does. `report`, which may be NULL, is called at the end. */
HR_API hr_status hr_index_records(const hr_reader_options *options, unsigned flags,
                                  void (*report)(void *data, const hr_record_index_totals *totals),
                                  void *data, hr_error *err);

/** How far hr_index_jpegs() has come. It only ever grows at its end. */
typedef struct hr_index_progress {
    const char *path;    /**< of the index */
    int64_t records;     /**< to read, or -1 if unknown */
    int64_t samples;     /**< read so far */
    int64_t jpegs;       /**< found in them */
    int64_t indexed;     /**< the others are unusual, damaged or very small */
    int64_t jpeg_bytes;  /**< of those indexed */
    int64_t index_bytes; /**< of the file: 0 until the last report, and if none is written */
    int finished;        /**< this is the last report */
} hr_index_progress;

/** Reads the source once, as far as the chain's `decode_image` or `decode_jpeg`, and stores the
 *  index of each JPEG in its fields. Options of order, batching, sharding and device are ignored.
 *
 *  The file is `jpeg_index`, or else one in the user's cache folder that later readers of that
 *  source find by themselves. It appears only once complete, and only if it has an entry. It may
 *  replace an index, but no other file.
 *
 *  `report`, which may be NULL, is called on this thread now and then, and once at the end. */
HR_API hr_status hr_index_jpegs(const hr_reader_options *options,
                                void (*report)(void *data, const hr_index_progress *progress),
                                void *data, hr_error *err);

#ifdef __cplusplus
}
#endif
#endif
