/* Seek indexes in a file, found by the hash of each JPEG's bytes. docs/jpeg.md gives the format. */
#pragma once

#include "core/buf.h"
#include "io/output.h"
#include "parsers/image/baseline/scan.h"

/* What an entry takes beside its checkpoints. */
#define HR_INDEX_FILE_OVERHEAD 32

/* Whether `content` is such a file, of this version and not cut off. If not, HR_EDATA says why. */
hr_status hr_index_file_check(hr_bytes content, hr_error *err);
/* Looks in checked content, which is aligned to 8. HR_END if there is no entry, and HR_EDATA if it
 * is damaged. */
hr_status hr_index_file_find(hr_bytes content, uint64_t hash, hr_seek_index *index);

/* Zeroed is closed. */
typedef struct hr_index_writer {
    hr_output *output;
    hr_buf directory, pending;
} hr_index_writer;

/* An index that has the name already is replaced at the commit. Any other file gives HR_EEXIST. */
hr_status hr_index_writer_open(hr_index_writer *writer, const char *path, hr_error *err);
hr_status hr_index_writer_add(hr_index_writer *writer, uint64_t hash, hr_seek_index index,
                              hr_error *err);
hr_status hr_index_writer_commit(hr_index_writer *writer, int64_t *size, hr_error *err);
/* Needed after a commit too. Without one, it leaves no file. */
void hr_index_writer_close(hr_index_writer *writer);
