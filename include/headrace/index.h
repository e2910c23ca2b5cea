/* Storing the seek indexes of JPEGs, which readers otherwise gather in their first epoch. */
#ifndef HEADRACE_INDEX_H
#define HEADRACE_INDEX_H

#include <headrace/reader.h>

#ifdef __cplusplus
extern "C" {
#endif

/** How far hr_index_jpegs() has come. It only ever grows at its end. */
typedef struct hr_index_progress {
    const char *path;    /**< of the index */
    int64_t records;     /**< to read, or -1 if unknown */
    int64_t samples;     /**< read so far */
    int64_t jpegs;       /**< found in them */
    int64_t indexed;     /**< the others are progressive, unusual, damaged or very small */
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
