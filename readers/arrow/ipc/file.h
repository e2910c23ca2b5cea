/* What one file of Arrow's IPC format holds: its schema, and where its batches lie. A "file" ends
 * with a footer that lists them, and a "stream" is walked from one message to the next. */
#pragma once

#include "readers/arrow/ipc/schema.h"

/* Entries that one message gives a dictionary. */
typedef struct hr_ipc_entries {
    hr_ipc_batch batch;
    hr_buf inflated; /* as from hr_ipc_inflate(), if the batch is compressed */
    int64_t id;
    bool is_delta;
    int64_t first; /* the index of its first entry */
    size_t base;   /* the place among the file's of the last such message that was no delta */
} hr_ipc_entries;

/* Zeroed is closed. */
typedef struct hr_ipc_file {
    hr_arena arena;
    hr_ipc_schema schema;
    hr_buf batches;  /* of hr_ipc_batch: those of records, where they have any */
    hr_buf entries;  /* of hr_ipc_entries, by id and then in the order in which they apply */
    bool has_footer; /* all entries apply to all batches, wherever they lie */
    int64_t rows;
    hr_error *damage; /* why nothing after these batches can be read, or NULL */
} hr_ipc_file;

/* Whether a file's first bytes are those of either kind. */
bool hr_ipc_starts(hr_bytes head);
/* HR_EDATA, with the cause alone, if not even the schema can be read. Close it in any case. */
hr_status hr_ipc_file_open(hr_ipc_file *self, hr_file *file, hr_error *err);
void hr_ipc_file_close(hr_ipc_file *self);

/* The message that has an entry of a dictionary, as that stands for the batch `user`. NULL if there
 * is none; but the index may also lie past the end of the one that is given. */
const hr_ipc_entries *hr_ipc_find_entry(const hr_ipc_file *self, const hr_ipc_batch *user,
                                        int64_t id, int64_t index);
