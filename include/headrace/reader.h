/* Readers: from files to batches of LoDTensors.
 *
 *     hr_error err;
 *     hr_reader *reader = low_level_reader(.source = "photos/", .batch_size = 128, .error = &err,
 *                                          .parser_chain = "decode_jpeg | center_crop(224)");
 *     hr_batch *batch;
 *     while (hr_reader_next(reader, &batch, &err) == HR_OK) {
 *         use(hr_tensor_data(hr_batch_get(batch, "image")), hr_batch_size(batch));
 *         hr_batch_release(batch);
 *     }
 *     hr_reader_close(reader);
 *
 * The stream is a pure function of the files, the options, the seed and the epoch. One thread at a
 * time may call a reader; batches and contexts may be used from any thread. A forked child may
 * only close the readers and release the batches that it inherits; reading gives HR_ECLOSED. */
#ifndef HEADRACE_READER_H
#define HEADRACE_READER_H

#include <headrace/tensor.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hr_context hr_context;
typedef struct hr_reader hr_reader;
typedef struct hr_batch hr_batch;

/* ---- Contexts ---- */

/** A pool of threads for readers and executors to share. 0 threads means the cores that this
 *  process may use, by its affinity and its cgroup's quota. NULL on failure. */
HR_API hr_context *hr_context_create(int threads, hr_error *err);
/** Gives up the caller's share. The threads end when the last user closes. Accepts NULL. */
HR_API void hr_context_release(hr_context *context);

/* ---- Launchers ---- */

/** Whether a launcher such as torchrun or mpirun has started this process as one of a job's ranks.
 *  If so, sets both numbers. srun does not count, since its tasks may be unrelated. */
HR_API int hr_launcher_rank(int64_t *rank, int64_t *world_size);

/* ---- Options ---- */

/** For `epochs`. */
#define HR_FOREVER (-1)

/** Zero means the default, given in brackets. Lists end with NULL. Nothing that the struct points
 *  to has to outlive hr_reader_open(), except `on_skip_data` and `stream`. It only ever grows at
 * its end. */
typedef struct hr_reader_options {
    size_t struct_size; /**< sizeof(hr_reader_options) */
    hr_error *error;    /**< receives the reason why hr_reader_open() failed */

    const char *source;         /**< a file, folder or glob */
    const char *const *sources; /**< several, read one after the other */
    const char *const *names;   /**< one per source: zips them into fields of these names */
    const char *format;         /**< a reader and its options (by magic bytes, then extension) */
    const char *parser_chain;   /**< steps that turn a record into fields (none) */
    const char *parser;         /**< path of a parser plugin that runs before the chain */

    int64_t batch_size; /**< samples per batch and rank (1) */
    const char
        *last_batch; /**< "keep", "drop", "pad" with `_valid`, or "short": never pad (keep) */

    /** Batches hold samples that are alike in this: the length of a ragged field, a field that is
     *  one number, or a number that a step reads from headers, such as "aspect" or "duration" */
    const char *bucket_by;
    int64_t bucket_size;  /**< samples that are sorted together (4096) */
    int64_t batch_tokens; /**< most rows times their longest, in tokens or frames (no budget) */
    int64_t pack_length;  /**< joins sequences and cuts them into rows this long (off) */

    int shuffle;              /**< a new order in every epoch (off) */
    int meta;                 /**< adds the fields `_index` and `_key` (off) */
    uint64_t seed;            /**< of the order and of random parsers (0) */
    const char *shuffle_mode; /**< "global" or "buffer" (global where records are addressable) */
    int64_t buffer_size;      /**< most records in the shuffle buffer (8192) */
    int64_t buffer_bytes;     /**< most bytes in the shuffle buffer (16 MiB) */

    const char *split;          /**< random parts, such as "0:0.9" or "0:0.2,0.4:1" (all) */
    uint64_t split_seed;        /**< chooses the parts; they do not depend on `seed` (0) */
    int64_t limit;              /**< an epoch ends after so many records (no limit) */
    const char *const *classes; /**< label names in order, or one file of them (sorted names) */
    int64_t epochs;             /**< passes before HR_END, or HR_FOREVER (1) */

    const char *buffer_type; /**< "read" or "mmap" (read; the `mmap` reader maps) */
    hr_context *context;     /**< a pool to share (one of its own) */
    int64_t threads;         /**< of its own pool (the cores that this process may use) */
    int64_t prefetch;        /**< batches made ahead (2) */
    int64_t memory_limit;    /**< bytes of read-ahead and batches not yet handed over (no limit) */

    const char *on_error; /**< "fail", or "skip" bad content (fail) */
    /** Called from hr_reader_next(), on its thread and in order, for each skipped record. */
    void (*on_skip)(void *on_skip_data, const hr_error *why);
    void *on_skip_data;
    int64_t max_record_bytes; /**< a longer record is bad content (256 MiB) */
    int64_t max_pixels;       /**< a larger image is bad content (180 million) */
    int verify;               /**< decode images whole and refuse any damage in them (off) */

    int pin_memory;     /**< batches in page-locked memory (off) */
    const char *device; /**< "cpu" or "cuda:N" (cpu) */

    int64_t rank;       /**< this reader's share, from 0 */
    int64_t world_size; /**< number of shares; once given, batches have `_valid` (not sharded) */
    const char *shard;  /**< "auto" asks the launcher, "none" reads everything on every rank */

    void *stream;      /**< the cudaStream_t that uses the batches (the default stream) */
    const char *trace; /**< a file for a Chrome trace, which appears when the reader closes */

    const struct hr_arrow_source *arrow; /**< in place of `source`: see <headrace/arrow.h> */

    /** A file of JPEG seek indexes, or "none" to do without any (those stored for the source) */
    const char *jpeg_index;

    /** One per source: mixes the sources in these proportions, each starting over as it runs out.
     */
    const double *weights;
    size_t weight_count;
    /** An epoch has exactly so many batches: it is cut short, or filled up with batches whose
     *  `_valid` is all false (as the data decides). */
    int64_t steps_per_epoch;
    int64_t max_errors; /**< more skipped records in one epoch are a failure (no limit) */
    double timeout;     /**< most seconds of waiting for a batch, or for closing (no limit) */

    /** Of text files without a byte-order mark, by a name that iconv knows (UTF-8) */
    const char *encoding;
    /** With `steps_per_epoch` or HR_FOREVER: a rank refills its batch after a skip or a filter
     * (off) */
    int refill;
    /** The GPU of `device` or `pin_memory` is chosen and started by the first hr_reader_next(), so
     *  the process may fork or set its device after opening (off) */
    int lazy_device;
    /** 1 reads the data as the first release did, wrong results included, so that its states
     *  continue their own streams (0: with all corrections) */
    int64_t compat_level;

    int stratify; /**< `split` takes the same share of every value of the field `label` (off) */
    /** The records to take, by their `_index`: a .npy file, or numbers such as "3,1,3". Without
     *  `shuffle` their order is kept (all) */
    const char *indices;
    const int64_t *indices_array; /**< in place of `indices`: `indices_count` numbers in memory */
    size_t indices_count;

    /** With `pack_length`, packs all ragged fields alike and adds `_cu_seqlens`: "cut" cuts
     *  documents at the ends of rows, and "whole" fits whole ones into them (one field, cut) */
    const char *pack;
    /** What fills up packed rows: numbers in the order of the ragged fields, or items such as
     *  "ids=2" (0, but -100 for `labels`) */
    const char *const *pad_values;
    int64_t pack_window; /**< "whole" fits so many rows' worth of documents at a time (512) */
    /** For "whole", a document longer than a row: "split", "truncate", "drop" or "fail" (split) */
    const char *pack_overlong;

    /** With `weights`, one per source: each source is then read apart, with its own steps, format,
     *  shuffle and passes, and `parser_chain` runs on the mixture. "" is no step, or a format that
     *  is detected (`parser_chain` and `format` for each source) */
    const char *const *source_chains;
    const char *const *source_formats;
    const char *weights_by; /**< a field: `weights` are shares of its elements (of samples) */

    /** The stream is that of so many ranks, of which this reader has an equal share. Every
     *  `world_size` that divides it gives the same global batches, if `batch_size` times
     *  `world_size` stays the same. With HR_FOREVER it needs no `steps_per_epoch` (off) */
    int64_t virtual_ranks;

    /** Most rows of a batch times their longest `duration`. It implies `bucket_by` = "duration"
     *  (no budget) */
    double batch_seconds;
} hr_reader_options;

/** Options set by name, from text: for command lines and other languages. */
typedef struct hr_options hr_options;

/** NULL when out of memory. */
HR_API hr_options *hr_options_create(void);
/** Copies `value`. For a list, each call adds one item. Sizes may end in K, M or G (powers of
 *  1024), switches are "true" or "false", and `epochs` may be "forever". */
HR_API hr_status hr_options_set(hr_options *options, const char *name, const char *value,
                                hr_error *err);
/** The struct that hr_options_set() fills. The caller may also write to it. */
HR_API hr_reader_options *hr_options_struct(hr_options *options);
HR_API void hr_options_free(hr_options *options);

/* ---- Readers ---- */

/** Finds the files and compiles the chain. Work starts at the first hr_reader_next().
 *  NULL on failure, with the reason in `options->error`. */
HR_API hr_reader *hr_reader_open(const hr_reader_options *options);

#ifndef __cplusplus
/** hr_reader_open() with designated initialisers as its arguments. */
#define low_level_reader(...) \
    hr_reader_open(&(hr_reader_options){.struct_size = sizeof(hr_reader_options), __VA_ARGS__})
#endif

/** Waits for the next batch, which the caller must release. Returns HR_END once after every
 *  `epochs` passes; the call after that starts the next epoch. A failure arrives after every batch
 *  that precedes it, and repeats until hr_reader_set_epoch(). `*batch` is NULL unless HR_OK.
 *  HR_ETIMEOUT names what is stuck, and does not repeat: the next call waits again. */
HR_API hr_status hr_reader_next(hr_reader *reader, hr_batch **batch, hr_error *err);
/** The same, but gives HR_PENDING if nothing has come after about so many seconds. The work goes
 *  on, and such waits add up towards `timeout`. */
HR_API hr_status hr_reader_next_within(hr_reader *reader, double seconds, hr_batch **batch,
                                       hr_error *err);
/** Rewinds to the start of an epoch, from 0, and clears a failure. Naming the epoch that was just
 *  restored keeps the restored position. */
HR_API hr_status hr_reader_set_epoch(hr_reader *reader, int64_t epoch, hr_error *err);
/** Replaces the indices with a copy of these, for a program that draws each epoch's records anew.
 *  The reader must have been opened with an `indices_array` of no numbers. It keeps its position,
 * so call this between epochs, or before restoring a state that was taken with these indices. */
HR_API hr_status hr_reader_set_indices(hr_reader *reader, const int64_t *indices, size_t count,
                                       hr_error *err);
/** The position after the last batch handed over, as one line of ASCII. It is valid until the
 *  next call of this function, or the close. NULL on failure. */
HR_API const char *hr_reader_state(hr_reader *reader, hr_error *err);
/** The same for the position before the last hr_reader_next() or hr_reader_next_within(): for a
 *  caller that was interrupted before it could use that call's batch. */
HR_API const char *hr_reader_previous_state(hr_reader *reader, hr_error *err);
/** Goes on from a state, which may be another process's or rank's; with `virtual_ranks`, it is this
 *  rank's or a joined one. A state of other data or options is HR_EINVAL, which names the
 *  difference and leaves the reader as it was. */
HR_API hr_status hr_reader_restore(hr_reader *reader, const char *state, hr_error *err);
/** Joins the states that all ranks of a run with `virtual_ranks` have after the same step, in any
 *  order, into one that restores every rank at any world size. `joined` has room for `size` bytes,
 *  and the states' lengths together, plus 1, are enough. States that are missing, doubled, or of
 *  other steps or readers are HR_EINVAL. */
HR_API hr_status hr_state_join(const char *const *states, size_t count, char *joined, size_t size,
                               hr_error *err);
/** Stops promptly, also in mid-epoch. Batches still held stay intact. Accepts NULL. A read or a
 *  parser that is stuck is waited for; with `timeout`, a thread is then left to finish closing. */
HR_API void hr_reader_close(hr_reader *reader);

/** The records that this reader takes in an epoch, padding aside, or -1 where only reading all
 *  files would tell. Skips and filters can make the samples fewer. */
HR_API int64_t hr_reader_records(const hr_reader *reader);
/** The batches of an epoch, or -1 where only reading would tell. Unless the reader is sharded or
 *  has `steps_per_epoch`, skips and filters can make them fewer. For the exact length of a loop,
 *  see hr_reader_length(). */
HR_API int64_t hr_reader_batches(const hr_reader *reader);
/** The batches from an epoch's start to HR_END. Where only reading would tell it is -1, and `err`
 *  says why. The first call may search local text for blank records. Plugins, callbacks and text
 *  that is too far or large to search are trusted to drop nothing. A loop that ends short for that
 *  reason adds a note, and from then on this gives -1. hr_reader_batches() is a count for one
 *  epoch that searches nothing, and may be too high. */
HR_API int64_t hr_reader_length(hr_reader *reader, hr_error *err);
/** The name of a label, or NULL past the last one and where labels have no names. */
HR_API const char *hr_reader_class(const hr_reader *reader, int64_t label);
/** The data set's own number for a label, such as COCO's category id. It is the label itself where
 *  there is no other, and -1 for a class that the data set lacks. */
HR_API int64_t hr_reader_category_id(const hr_reader *reader, int64_t label);
/** The names of a field's columns, which are the places of its last dimension, and in `count` their
 *  number. They are those of the table, also after `stack`, or else such as "x[3]". A field without
 *  such a dimension is one column. They last as long as the reader. NULL on failure. */
HR_API const char *const *hr_reader_column_names(hr_reader *reader, const char *field,
                                                 size_t *count, hr_error *err);
/** Writes the text that one of a field's token ids stands for, for people to read: at most `*size`
 *  bytes and no NUL. `*size` becomes their number. It may be part of a character, and is nothing
 *  for an unknown id. HR_ENOTFOUND unless a tokenizer.json made the field. */
HR_API hr_status hr_reader_decode_token(hr_reader *reader, const char *field, int64_t id,
                                        char *text, size_t *size, hr_error *err);

/* These two work on the caller's thread, and leave the reader's position as it is. They know all
 * of the source's records, whichever of them the reader takes. The caller must release the batch,
 * which is on the host. */

/** The samples of the record with that `_index`, with the random draws of its first turn in that
 *  epoch: usually one, or none if a step leaves it out. Steps on whole batches do not run. */
HR_API hr_status hr_reader_sample(hr_reader *reader, int64_t index, int64_t epoch, hr_batch **batch,
                                  hr_error *err);
/** One field, such as "label" or "_key", with a row for every record in the order of `_index`. Only
 *  the steps that lead to it run, and a field that was one number is given as that. The row of a
 *  blank or skipped record is empty, or has all bits set: -1, or NaN. */
HR_API hr_status hr_reader_collect(hr_reader *reader, const char *field, hr_batch **batch,
                                   hr_error *err);

/** Time spent in one stage, summed over threads. */
typedef struct hr_stage_time {
    const char *name; /**< "read", "shuffle", "batch", or steps of the chain, fused ones joined */
    double seconds;
} hr_stage_time;

/** A number that the chain's steps keep, such as "cache_hits". Each step's manual names its own. */
typedef struct hr_reader_counter {
    const char *name;
    int64_t value;
} hr_reader_counter;

/** What one source has given to a mixture. It lags by a window of `pack`, and with a device it also
 *  counts the batches that wait there. It only ever grows at its end. */
typedef struct hr_source_stats {
    const char *source;
    const char *format;       /**< the reader in use */
    const char *shuffle_mode; /**< "none", "global" or "buffer" */
    int64_t samples;
    int64_t tokens; /**< elements of the field `weights_by`, or else of the first ragged one */
    int64_t passes; /**< over the source, or over this rank's share of it, that have ended */
} hr_source_stats;

/** Totals since the reader was opened. It only ever grows at its end. */
typedef struct hr_reader_stats {
    const char *format;       /**< the reader in use; zipped ones are joined by '+' */
    const char *shuffle_mode; /**< "none", "global" or "buffer" */
    const char *cpu;          /**< the kernels in use: "c", "avx2", "avx512" or "neon" */
    const char *notes;        /**< lines worth showing to the user, such as files ignored; or "" */
    int64_t threads;
    int64_t files;
    int64_t epoch;       /**< of the next batch */
    int64_t batches;     /**< handed over */
    int64_t samples;     /**< in those batches, padding aside */
    int64_t skipped;     /**< bad records before the last batch handed over */
    int64_t bytes;       /**< of the records behind those batches */
    double wait_seconds; /**< that hr_reader_next() took when no batch was ready */
    const hr_stage_time *stages;
    size_t stage_count;
    /* JPEGs decoded, read-ahead included. */
    int64_t jpegs_indexed;    /**< from a seek index */
    int64_t jpegs_scanned;    /**< that had none yet, as in a first epoch */
    int64_t jpegs_other;      /**< that cannot have one: unusual or damaged */
    int64_t jpeg_index_bytes; /**< of the indexes gathered in memory */
    int64_t cache_hits;  /**< records that a `cache` step has served, those made ahead included */
    int64_t cache_bytes; /**< that it holds */
    /** One for each name that the chain's steps count under. They include work done ahead. The
     *  names and their order stay the same while the reader is open. */
    const hr_reader_counter *counters;
    size_t counter_count;
    /** Of the longest work that only one thread at a time can do: handing out jobs and deciding
     *  which rows a batch has, shuffling windows, or reading a stream. The reader's CPU time
     * divided by this is the most threads that it can keep busy. It is wall time, so it reads too
     * high if threads must wait for a core. */
    double serial_seconds;
    /** One for each source, with `source_chains`, `source_formats` or `weights_by`. */
    const hr_source_stats *const *sources;
    size_t source_count;
} hr_reader_stats;

/** Owned by the reader, and valid until the next call on it. */
HR_API const hr_reader_stats *hr_reader_get_stats(hr_reader *reader);

/* ---- Batches ---- */

/** The number of samples, padding included. */
HR_API int64_t hr_batch_size(const hr_batch *batch);
/** A field by name, or NULL. Fixed shapes are stacked to [N, ...]; ragged fields are joined along
 *  dimension 0, with LoD offsets. */
HR_API const hr_tensor *hr_batch_get(const hr_batch *batch, const char *name);
HR_API int hr_batch_field_count(const hr_batch *batch);
/** These two give NULL past the last field. */
HR_API const char *hr_batch_field_name(const hr_batch *batch, int field);
HR_API const hr_tensor *hr_batch_field(const hr_batch *batch, int field);
/** Takes one more reference. A batch is never overwritten while one is held. */
HR_API hr_batch *hr_batch_retain(hr_batch *batch);
/** Accepts NULL. */
HR_API void hr_batch_release(hr_batch *batch);

#ifdef __cplusplus
}
#endif
#endif
