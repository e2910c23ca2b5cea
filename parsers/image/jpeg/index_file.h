/* Seek indexes in a file, found by the hash of each JPEG's bytes. docs/jpeg.md gives the format. */
#pragma once

#include "core/base/arena.h"
#include "io/files/file.h"
#include "io/files/output.h"
#include "parsers/image/jpeg/scan.h"

/* What an entry takes beside its checkpoints. */
#define HR_INDEX_FILE_OVERHEAD 32

/* The directory is mapped. Entries are read, so that they do not pile up in resident memory. */
typedef struct hr_index_reader {
    hr_file *mapped, *file;
    const void *directory;
    size_t count, entries_end;
} hr_index_reader;

/* HR_EDATA unless the file is of this kind and version, and not cut off. Close it in any case. */
hr_status hr_index_reader_open(hr_index_reader *reader, const char *path, hr_error *err);
void hr_index_reader_close(hr_index_reader *reader);
/* Reads an index into the arena. HR_END if there is none of `most_bytes` or less that is readable
 * and undamaged. */
hr_status hr_index_reader_find(const hr_index_reader *reader, uint64_t hash, size_t most_bytes,
                               hr_arena *arena, hr_seek_index *index);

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
