/* Sources whose records follow one another with no index: lines, TFRecord, MXNet's .rec and tar.
 *
 * A plain file is cut into equal ranges of bytes, so opening it reads almost nothing. An anchor is
 * a place that can be recognised on its own and that tells where a record starts. A range's block
 * runs from its first anchor to the first anchor after the range. Compressed files are streams. */
#pragma once

#include "readers/framed/lookahead.h"
#include "readers/index/indexed.h"

typedef struct hr_framed hr_framed;

/* Bytes that start with a record. */
typedef struct hr_extent {
    const uint8_t *data;
    size_t size;
    int64_t offset; /* in the file, once decompressed */
    bool closed;    /* no record goes on past its end */
    bool ends_file;
    /* Set by split(): */
    size_t used;         /* where the first unfinished record starts */
    uint64_t needed;     /* that record's length, if known */
    bool lost;           /* damage was reported, and no anchor follows it before `used` */
    bool abandoned;      /* damage was reported that ends the stream */
    int64_t inner_lines; /* line ends inside its records; counted only in streams of text */
} hr_extent;

typedef struct hr_byte_range {
    int64_t begin, end;
} hr_byte_range;

/* Why a file can only be read from its start. Zeroed if it can seek. */
typedef struct hr_no_seeking {
    const char *cause; /* follows "is" in a message */
    const char *remedy;
} hr_no_seeking;

/* The first anchor in bytes that lie at `offset`, or their size. */
typedef size_t hr_find_fn(const hr_framed *source, hr_bytes bytes, int64_t offset);

typedef struct hr_framing {
    const char *name; /* of the reader */
    bool unchecked;   /* its records have no checksums, so nothing shows that an index is stale */
    uint64_t correction; /* that may change its records anywhere in a file, or 0 */
    size_t anchor_size;  /* the most bytes that it takes to recognise an anchor */
    size_t lead;         /* from an anchor to its record */
    /* Optional: whether these are the first bytes of a file that is not compressed. */
    bool (*is_plain)(hr_bytes head);
    /* Optional: may set a file's `start` and `no_seeking` by its first bytes, as stored. */
    hr_status (*examine)(const hr_framed *source, int64_t file, hr_bytes head, hr_error *err);
    /* Optional: wraps the stream of a file, once decompressed. */
    hr_status (*decode)(const hr_framed *source, int64_t file, hr_stream **stream, hr_error *err);
    /* Optional: looks at the open files before any record is read. */
    hr_status (*prepare)(hr_framed *source, const hr_source_request *request, hr_error *err);
    /* Optional: looks at the bytes that were read to learn the size of a typical record. */
    void (*inspect)(const hr_framed *source, int64_t file, hr_bytes start);
    hr_find_fn *find;
    /* Optional: moves on from an anchor to a sure start of a record. */
    hr_status (*settle)(const hr_framed *source, hr_file_window *window, int64_t *start,
                        hr_error *err);
    /* Adds the extent's whole records to the block; in a closed extent, all that it holds. */
    hr_status (*split)(const hr_framed *source, hr_extent *extent, hr_block *block, hr_error *err);
    /* Optional, where records do not state their length. Goes through the pieces of a record that
     * split() left unfinished, and stops if it may end in them. If it does not end within reach, it
     * is too long: that is reported, and the extent, which starts with it, is lost or abandoned. */
    hr_status (*look_ahead)(const hr_framed *source, hr_lookahead *ahead, hr_extent *extent,
                            hr_block *block, hr_error *err);
    /* As in hr_indexing. The entry has the offset and size that split() gave the record. */
    hr_status (*fetch)(const hr_framed *source, int64_t file, const hr_index_entry *entry,
                       hr_arena *arena, hr_bytes *record, hr_error *err);
    /* Along with settle(): an entry's detail, and from those the number of the record that settle()
     * leads to. `next` is the first record at or after `from`. -1 if they do not tell. */
    uint64_t (*detail)(hr_bytes record);
    int64_t (*settle_by_index)(const hr_index_view *view, int64_t next, int64_t from);
    /* Optional, where records follow one another without gaps: whether the bytes between two of an
     * index hold any that the first release passed over. */
    hr_status (*gap_has_records)(const hr_framed *source, hr_file_window *window, hr_byte_range gap,
                                 bool *found, hr_error *err);
} hr_framing;

/* A reader's own struct starts with this one. */
struct hr_framed {
    hr_source source;
    bool sequential; /* an option: use streams even for plain files */
    const hr_framing *framing;
    uint64_t rules; /* a hash of the reader's own settings that decide where records lie, or 0 */
    const char *encoding; /* that of the settings */
    hr_inputs inputs;
    struct hr_framed_file {
        int64_t start; /* after what decode() and the layout skip */
        hr_no_seeking no_seeking;
        hr_find_fn *find; /* in place of the framing's, unless it is NULL */
        uint64_t variant; /* for its index: not 0 if the framing has other rules for it */
        hr_text_layout layout;
        bool has_unmarked_index; /* a stored one, which the first release may have made */
        bool keeps_returns;      /* a lone CR ends no line */
        int64_t lines_above;     /* `start` */
        bool has_inner_lines;    /* known for plain files only */
        hr_buf uncut;            /* of hr_byte_range, ascending: records with anchors inside them */
    } * files;
    int64_t *first_part; /* by file, and `parts` at the end */
    size_t block_bytes;
    size_t held_bytes;   /* of a record that is not known to end within max_record_bytes */
    size_t record_bytes; /* of a typical one */
    struct hr_stored_index *indexes; /* by file; NULL unless they are remote */
};

#define HR_SEQUENTIAL_OPTION                                                                 \
    {                                                                                        \
        .name = "sequential", .type = HR_OPT_BOOL, .def = "false",                           \
        .offset = offsetof(hr_framed, sequential),                                           \
        .help = "Read each file from its start; for records that hold such files themselves" \
    }

/* The caller sets `ops` first, from the functions below. */
hr_status hr_framed_open(hr_framed *source, const hr_framing *framing,
                         const hr_source_request *request, hr_error *err);
void hr_framed_close(hr_source *source);
void hr_framed_locate(hr_source *source, const hr_record *record, bool as_key,
                      hr_location *location);
hr_status hr_framed_load(hr_source *source, int64_t part, hr_block *block, hr_error *err);
hr_status hr_framed_stream_open(hr_source *source, int64_t file, void **stream, hr_error *err);
hr_status hr_framed_stream_next(void *stream, hr_block *block, hr_error *err);
void hr_framed_stream_close(void *stream);
hr_status hr_framed_count(hr_source *source, hr_pool *pool, int64_t *counts, hr_error *err);

#define HR_FRAMED_OPS                                                             \
    .load = hr_framed_load, .stream_open = hr_framed_stream_open,                 \
    .stream_next = hr_framed_stream_next, .stream_close = hr_framed_stream_close, \
    .count = hr_framed_count

/* For split(): the framing's correction has changed the records of this block. */
void hr_framed_correct(const hr_framed *source, hr_block *block);

/* Sets `indexing` if all files can seek. They are then streams, which is how they are indexed. */
hr_status hr_framed_offer_index(hr_framed *source, const hr_index_request *request, hr_error *err);

/* Over a network, a search for an anchor costs requests and bytes. Stored indexes spare it. */
hr_status hr_framed_keep_indexes(hr_framed *source, hr_pool *pool, hr_error *err);
/* Where the block of the range at `from` starts, by those indexes. -1 if they do not tell. */
int64_t hr_framed_indexed_start(const hr_framed *source, int64_t file, int64_t from);

/* The start that the first anchor in [from, until) of a plain file leads to, or -1. */
hr_status hr_framed_find_start(const hr_framed *source, int64_t file, hr_file_window *window,
                               int64_t from, int64_t until, int64_t *start, hr_error *err);

/* The record's number in its file, from 0, or -1 if only counting would tell. */
int64_t hr_framed_number(const hr_framed *source, const hr_record *record);

/* Adds a record that is reported as longer than max_record_bytes. */
hr_status hr_framed_add_too_long(hr_block *block, int64_t offset, hr_error *err);
/* For split(), after it has reported damage: moves `used` to the first anchor from `from` on. */
void hr_extent_recover(hr_extent *extent, const hr_framed *source, size_t from);
/* For split(), at `used`: the extent ends inside a record of `needed` bytes (0 if unknown). */
hr_status hr_extent_unfinished(hr_extent *extent, const hr_framed *source, uint64_t needed,
                               hr_block *block, hr_error *err);
