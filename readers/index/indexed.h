/* Containers made addressable by a record index per file.
 *
 * A reader that is asked for this opens its files, reads no further than it must, and sets its
 * source's `indexing`. hr_indexed_open() then wraps that source. */
#pragma once

#include "io/store/record_index.h"
#include "readers/common/inputs.h"

/* An index is worth keeping if its file is large. */
typedef enum hr_index_policy {
    HR_INDEX_NEEDED,     /* a missing or stale one is built, and kept if worthwhile */
    HR_INDEX_WORTHWHILE, /* it is built only if worthwhile */
    HR_INDEX_STORED,     /* none is built */
    HR_INDEX_TO_CACHE,   /* all are built anew, and must be stored */
    HR_INDEX_TO_SIDE     /* likewise, beside their files */
} hr_index_policy;

struct hr_index_request {
    bool required;  /* a container that cannot seek is refused, rather than left as it is */
    bool must_seek; /* the indices cannot be served in any other way */
    hr_index_policy policy;
    /* The records are small, and name files whose bytes would flush them out of a remote's cache.
     */
    bool keeps_remote_files;
    /* These add up over the sources opened. */
    int64_t files, built, records, bytes;
};

/* What a reader supplies. Messages give the cause alone. */
struct hr_indexing {
    const hr_inputs *(*inputs)(const hr_source *source);
    /* A hash of the reader and its settings for that file. */
    uint64_t (*rules)(const hr_source *source, int64_t file);
    /* Optional: may refuse a stored index, since the first release may have made one without a
     * mark. It also learns of the corrections from a marked one. */
    hr_status (*accept)(hr_source *source, int64_t file, const hr_index_view *view,
                        hr_index_mark mark, bool *fits, hr_error *err);
    /* Adds every record of a file, bad ones too, and may set the builder's mark. */
    hr_status (*scan)(hr_source *source, int64_t file, hr_index_builder *builder, hr_error *err);
    /* Optional: sets what read() and locate() expect of the block, beyond its file and numbers. */
    void (*describe)(const hr_source *source, const hr_index_entry *entry, hr_block *block);
    /* Reads and checks a record that was valid, into `arena` unless its file is mapped. */
    hr_status (*fetch)(const hr_source *source, int64_t file, const hr_index_entry *entry,
                       hr_arena *arena, hr_bytes *record, hr_error *err);
};

/* Replaces `*source` by its wrapper. The caller closes `*source`, also after a failure. */
hr_status hr_indexed_open(hr_source **source, const hr_source_request *request, hr_error *err);

/* For scan(): adds a record of a block as `entry` has it, or as bad if it is. */
hr_status hr_index_add_record(hr_index_builder *builder, const hr_source *source,
                              const hr_record *record, hr_index_entry entry, hr_error *err);
/* For fetch(): a range of the file. */
hr_status hr_input_fetch(const hr_input *input, int64_t offset, size_t size, hr_arena *arena,
                         hr_bytes *bytes, hr_error *err);
/* For fetch(): the bytes are not what was indexed, and no checksum tells of damage. */
hr_status hr_index_outdated(hr_error *err);
