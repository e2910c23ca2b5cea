/* Sources of records, and the descriptors of the readers that open them. A source owns no thread,
 * and all of its functions but close() may run on many threads at once. */
#pragma once

#include "core/step/parser.h"
#include "core/threads/pool.h"

#include <stdatomic.h>

typedef struct hr_block hr_block;

/* A reference to a record. */
typedef struct hr_record {
    const hr_block *block; /* NULL in an addressable source */
    const uint8_t *data;   /* NULL for a bad record: one too long, else see the block's error */
    int64_t offset;        /* in its file, once decompressed; in an addressable source, its index */
    uint32_t size;
    uint32_t row; /* its number in the block */
} hr_record;

/* Neighbouring records of one file, loaded together. */
struct hr_block {
    atomic_int references;
    hr_buf bytes;    /* what the records point into, unless that is a mapping */
    hr_buf records;  /* of hr_record */
    hr_buf kept;     /* of hr_block *: other blocks that the records point into */
    hr_error *error; /* why its bad records are bad */
    /* The file in whose memory the records lie, or NULL. */
    const struct hr_file *mapped;
    int64_t file;
    int64_t first_in_file; /* the number of its first record in that file, or -1 if unknown */
    int64_t first_index;   /* likewise in the source */
    const void *context;   /* of its file's hr_text_layout, or NULL */
    int64_t detail;        /* for its reader's own use, such as naming its records; 0 at first */
    uint64_t corrections;  /* those that changed its records */
    bool unloaded;         /* a step has recalled its records, and their bytes are not there */
    /* Its records lie as the source's `flat_places` say, are all good, and have one size. */
    bool is_flat;
    /* By field, or NULL for all: loading may leave the others out. Clearing the block keeps it. */
    const bool *wanted;
};

/* For blocks that are loaded far ahead, and leave the cache between their uses. Accepts NULL. */
static inline void hr_block_prefetch(const hr_block *block)
{
    for (size_t at = 0; at < sizeof *block + 64; at += 64)
        __builtin_prefetch((const void *)((uintptr_t)block + at), 1);
}

typedef enum hr_access {
    HR_ADDRESSABLE, /* any record is as near as any other */
    HR_BLOCKS,      /* any block can be loaded */
    HR_STREAMS      /* a file gives its blocks only in order */
} hr_access;

typedef struct hr_source hr_source;
/* See readers/index/indexed.h. */
typedef struct hr_indexing hr_indexing;
typedef struct hr_index_request hr_index_request;

/* Text that says where a record lies. */
typedef struct hr_location {
    char text[4200];
} hr_location;

typedef struct hr_source_ops {
    /* Sets the source's fields, in slots from `slot`. NULL: the record's bytes are the one field.
     * Messages give the cause alone. */
    hr_status (*read)(hr_source *source, const hr_record *record, hr_sample *sample, int slot,
                      hr_error *err);
    /* Names a record: for `_key` if `as_key`, else for a message. */
    void (*locate)(hr_source *source, const hr_record *record, bool as_key, hr_location *location);
    /* HR_BLOCKS: fills an empty block. Bad content is no failure: it becomes bad records. */
    hr_status (*load)(hr_source *source, int64_t part, hr_block *block, hr_error *err);
    /* HR_STREAMS: stream_next() is like load(), or gives HR_END and no records. */
    hr_status (*stream_open)(hr_source *source, int64_t part, void **stream, hr_error *err);
    hr_status (*stream_next)(void *stream, hr_block *block, hr_error *err);
    void (*stream_close)(void *stream);
    /* Accepts a half-built source. Frees all but the struct and its arena. May be NULL. */
    void (*close)(hr_source *source);
    /* Where each record is a file: a hash that changes with that record. Otherwise NULL. */
    uint64_t (*stamp)(hr_source *source, int64_t index);
    /* For a source that is addressable and keyed by offset: a record's id. */
    uint64_t (*identify)(const hr_source *source, int64_t index);
    /* Optional: sets the counts of those parts that it can tell without loading them. */
    hr_status (*count)(hr_source *source, hr_pool *pool, int64_t *counts, hr_error *err);
    /* Optional: gives its fields, in slots from `slot`, their attributes, before any step binds. */
    hr_status (*set_attributes)(const hr_source *source, hr_binder *binder, int slot,
                                hr_error *err);
    /* Optional, for a source of columns: `needed` says for each field whether a step reads it or it
     * reaches the batch. Called once, after the chain has probed and before any job runs. From then
     * on read() may leave the other slots as they are. A record's size, and whether it is bad,
     * shape the stream, so a reader that has been released must not let this change them. */
    hr_status (*choose_fields)(hr_source *source, const bool *needed, hr_error *err);
} hr_source_ops;

/* Frozen: a shuffle of a source with clusters reads on from so many places. More would mix more
 * finely, but each needs its own pages, or a share of what is loaded ahead. */
#define HR_SHUFFLE_LANES 32
/* The passes of a source that keeps its lanes take at most this part of its `memory`. */
#define HR_SMALL_PASS_PART 4

/* Of a counted source whose blocks cost far less if neighbours are loaded together, as the rows of
 * compressed pages do. A shuffle then reads on from a few places, and loads far ahead. */
typedef struct hr_clusters {
    /* Neighbouring parts that share work have the same number. */
    int64_t (*cluster_of)(const hr_source *source, int64_t part);
    /* About the memory that a part's block will take. */
    int64_t (*weigh)(const hr_source *source, int64_t part);
    /* As load(), for rising parts. */
    hr_status (*load)(hr_source *source, const int64_t *parts, hr_block *const *blocks,
                      size_t count, hr_error *err);
    /* Whether going on in each of a shuffle's lanes repeats no work, so that small passes are best.
     * It may turn false at any time. */
    bool (*keeps_lanes)(const hr_source *source);
    /* Frozen: a shuffle takes so many parts from one place before it leaves it for another. */
    int64_t stretch;
    /* These three may change until the source runs. */
    int64_t memory;     /* for the blocks that are loaded ahead, out of the source's own share */
    int64_t work_bytes; /* what a load takes besides, while it runs */
    bool keeps_place;   /* a load that goes on where the last one ended repeats no work */
} hr_clusters;

/* A step that may recall records, with its state. Zeroed for none. */
typedef struct hr_recall {
    const hr_recall_ops *ops;
    void *state;
} hr_recall;

static inline bool hr_recall_holds(hr_recall recall, int64_t index)
{
    return recall.ops && recall.ops->holds(recall.state, index);
}

/* A reader's own struct starts with this one. */
struct hr_source {
    const hr_source_ops *ops;
    hr_arena arena; /* freed last */
    hr_access access;
    const hr_field *fields;
    int field_count;
    int64_t parts;        /* blocks or streams */
    int64_t count;        /* of records; -1 until hr_source_count() */
    int64_t *first_index; /* by part, and `count` at the end; NULL until counted */
    /* A sample's id for random draws is its file and offset, because its index is costly to know.
     * Otherwise the id is the index, and the source is counted when it is opened. */
    bool keyed_by_offset;
    bool may_block;            /* its streams call the program's own code, which may wait */
    bool reads_once;           /* its stream cannot be opened again */
    bool running;              /* since hr_source_start(), so nothing probes or counts any more */
    int64_t most_open_streams; /* streams that a shuffle may have open at once; 0 for the default */
    bool named_by_content;     /* locate() looks at a record's bytes */
    const hr_clusters *clusters; /* may be NULL */
    /* Optional, by field, since choose_fields(): where each needed one lies in the `data` of a flat
     * block's records. All those have a fixed shape. */
    const struct hr_flat_place *flat_places;
    const hr_indexing *indexing; /* set by a reader that grants the request for an index */
    int64_t max_record_bytes;
    const hr_filesystem *filesystem; /* that of the settings, set before open() */
    hr_corrections *corrections;     /* likewise */
    uint64_t code_identity;          /* as for hr_bind_code_identity() */
    int64_t files;
    const char *identity; /* where there are no files: text that changes with the data, or NULL */
    hr_strings classes;
    hr_recall recall; /* from hr_source_start() */
};

/* A file to read, and what led to it. */
typedef struct hr_path {
    const char *path;
    /* If found by walking a folder, where the part below that folder starts. Otherwise 0. */
    uint32_t below;
} hr_path;

typedef enum hr_buffer_type { HR_BUFFER_DEFAULT, HR_BUFFER_READ, HR_BUFFER_MMAP } hr_buffer_type;

/* All that it points to outlives the source. */
typedef struct hr_source_request {
    const hr_path *paths;
    size_t path_count; /* at least 1 */
    const hr_settings *settings;
    const hr_media_kind *media; /* all kinds that are known */
    hr_buffer_type buffer_type;
    int64_t block_records; /* about how many records make a good block; 0 for large blocks */
    hr_pool *pool;         /* for work while opening */
    hr_buf *notes;         /* lines for the user */
    hr_framer framer;      /* for a reader of text */
    /* In place of paths, for a format with `supply`. It lasts only while the source opens. */
    const void *supplied;
    hr_index_request *index; /* NULL unless a container should become addressable */
    bool stands_in;          /* the call names the format of `stands_in_for` */
} hr_source_request;

typedef enum hr_match { HR_MATCH_NONE, HR_MATCH_FALLBACK, HR_MATCH_GUESS, HR_MATCH_MAGIC } hr_match;

/* How a reader's files count beside those of others. The first release had only the usual kind, and
 * what it read in a folder must still be read. */
typedef enum hr_precedence {
    /* Its files also lie beside other data, as backups or as samples. So detection chooses it only
     * where it would otherwise refuse the source. */
    HR_PRECEDENCE_LAST_RESORT = -2,
    HR_PRECEDENCE_LOW = -1, /* its files weigh no more than those of no known format */
    HR_PRECEDENCE_USUAL = 0
} hr_precedence;

/* A file whose format is to be told. */
typedef struct hr_candidate {
    const char *path;
    hr_bytes head;                   /* its first bytes, once decompressed */
    const hr_filesystem *filesystem; /* for a look at files beside it */
    const hr_media_kind *media;      /* all kinds that are known */
    const char *encoding;            /* that of the settings */
} hr_candidate;

/* What to call when a reader is done with the program's data. `call` may be NULL. */
typedef struct hr_release {
    void (*call)(void *data);
    void *data;
} hr_release;

/* Of a reader whose source the program hands in, in place of paths. It is read in order. */
typedef struct hr_supply {
    const char *option; /* the member of hr_reader_options that points to it */
    size_t offset;      /* of that member */
    /* For messages: one such source, with its article, and what users know them as. */
    const char *title, *examples;
    /* `supplied` has not been checked yet. */
    hr_release (*release)(const void *supplied);
} hr_supply;

/* The descriptor of a reader. */
typedef struct hr_format {
    const char *name;
    const char *other_names; /* "a|b": what other tools call it, for suggestions only */
    const char *help;
    const hr_option *options;
    /* Of its struct, which starts with an hr_source: zeroed, then filled from `options`. */
    size_t source_size;
    /* "npy|idx", in lower case. Where some files of a folder have one, only those are read. */
    const char *extensions;
    /* Likewise, but too many formats use these for the name alone to choose this reader. */
    const char *common_extensions;
    /* "idx|bin": it also reads the files that differ from a named one only by these extensions. */
    const char *sidecars;
    /* Its files are shards of records, so the sub-folders that they lie in are not classes. */
    bool holds_records;
    /* Its files are text that names other files, which may lie anywhere. */
    bool names_files;
    /* It takes each file whole, whatever it holds, and has the extensions of all media. Class
     * folders and files of no known format go to this reader. */
    bool takes_any_file;
    /* It takes any text, so files without an extension are kept along with those it is chosen for.
     */
    bool takes_any_text;
    hr_precedence precedence;
    /* Optional: whether a file is of this format. */
    hr_match (*sniff)(const hr_candidate *file);
    /* Optional: whether a file of this format that was found in a folder is no part of the data,
     * such as what its writer keeps beside it. `below` is its path from that folder on. */
    bool (*is_by_product)(const char *below);
    const hr_supply *supply; /* NULL for a reader of files */
    /* Optional: the name of a format with `supply`, all of whose options it has. Where that one is
     * called on files that are detected as this one's, this one takes the call. */
    const char *stands_in_for;
    /* With that: the extensions of files that describe such a data set, and never outweigh it. */
    const char *described_by;
    /* Sets `ops` first, so that close() runs after a failure. */
    hr_status (*open)(hr_source *source, const hr_source_request *request, hr_error *err);
} hr_format;

/* A zeroed source of `size` bytes, not counted. NULL when out of memory. */
hr_source *hr_source_create(size_t size);
void hr_source_close(hr_source *source);

/* The ops, plus what all sources share: numbering, limits and bad records. */
hr_status hr_source_load(hr_source *source, int64_t part, hr_block *block, hr_error *err);
/* The same for rising parts of a source with `clusters`. It changes both arrays. */
hr_status hr_source_load_together(hr_source *source, int64_t *parts, hr_block **blocks,
                                  size_t count, hr_error *err);
/* Loads the block of an unloaded record after all, and points `*record` into it. */
hr_status hr_source_load_record(hr_source *source, const hr_record **record, hr_block *block,
                                hr_error *err);
hr_status hr_source_explain(const hr_source *source, const hr_record *record, hr_error *err);

static inline hr_status hr_source_read(hr_source *source, const hr_record *record,
                                       hr_sample *sample, int slot, hr_error *err)
{
    if (record->block && (!record->data || record->size > source->max_record_bytes))
        return hr_source_explain(source, record, err);
    if (record->block) sample->file_context = record->block->context;
    if (source->ops->read) return source->ops->read(source, record, sample, slot, err);
    hr_sample_view_bytes(sample, slot, record->data, record->size);
    return HR_OK;
}

/* Puts the record's location before the message. */
void hr_source_blame(hr_source *source, const hr_record *record, hr_error *err);

/* Sets `count` and `first_index`, by reading everything if they are not known. */
hr_status hr_source_count(hr_source *source, hr_pool *pool, hr_error *err);

/* These two call the op if there is one. A source that wraps others passes them on. */
hr_status hr_source_set_attributes(const hr_source *source, hr_binder *binder, int slot,
                                   hr_error *err);
hr_status hr_source_choose_fields(hr_source *source, const bool *needed, hr_error *err);
/* Ends the probing. `needed` is as for choose_fields(). Where `recall` holds all records of a
 * block, hr_source_load() leaves it unloaded from now on; the source is then counted. */
hr_status hr_source_start(hr_source *source, const bool *needed, hr_recall recall, hr_error *err);

/* Needs a counted source. */
static inline int64_t hr_record_index(const hr_record *record)
{
    return record->block ? record->block->first_index + record->row : record->offset;
}

/* Frozen: the draws of random steps depend on these ids. */
static inline uint64_t hr_offset_id(int64_t file, int64_t offset)
{
    return (uint64_t)file * HR_RNG_INCREMENT + (uint64_t)offset;
}

static inline uint64_t hr_record_id(const hr_source *source, const hr_record *record)
{
    if (!source->keyed_by_offset) return (uint64_t)hr_record_index(record);
    if (!record->block) return source->ops->identify(source, record->offset);
    return hr_offset_id(record->block->file, record->offset);
}

/* One pass over one stream of a source. Zeroed is closed. */
typedef struct hr_pass {
    hr_source *source;
    void *stream;
    int64_t part;
    int64_t records; /* so far */
} hr_pass;

hr_status hr_pass_open(hr_pass *pass, hr_source *source, int64_t part, hr_error *err);
hr_status hr_pass_next(hr_pass *pass, hr_block *block, hr_error *err);
void hr_pass_close(hr_pass *pass);

/* An empty block with one reference. NULL when out of memory. */
hr_block *hr_block_create(void);
/* Empties it, keeping its memory. */
void hr_block_clear(hr_block *block);
void hr_block_release(hr_block *block);
/* Empty room for exactly `size` bytes. NULL when out of memory. */
uint8_t *hr_block_room(hr_block *block, size_t size);
/* Adds `count` bad records at `offset`, for the reason in `why`. A block keeps its first reason. */
hr_status hr_block_add_bad(hr_block *block, int64_t count, int64_t offset, const hr_error *why,
                           hr_error *err);

static inline size_t hr_block_count(const hr_block *block)
{
    return HR_BUF_COUNT(block->records, hr_record);
}

/* False when out of memory. */
static inline bool hr_block_add(hr_block *block, const uint8_t *data, size_t size, int64_t offset)
{
    uint32_t row = (uint32_t)hr_block_count(block);
    hr_record *record = hr_buf_extend(&block->records, sizeof *record);
    if (record) *record = (hr_record){block, data, offset, (uint32_t)HR_MIN(size, UINT32_MAX), row};
    return record != NULL;
}
