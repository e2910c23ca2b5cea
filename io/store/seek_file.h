/* A file of seek indexes, each found by the hash of the file that it describes. Frozen: users keep
 * these. Numbers are little-endian.
 *
 *   header     the kind's magic (8 bytes) and version (8)
 *   entries    each a checksum (8), the parameter (4), the count (4) and the words (8 each)
 *   directory  for each entry, in order of hash: the hash (8) and the entry's offset (8)
 *   footer     the number of entries (8) and the magic (8)
 */
#pragma once

#include "io/files/file.h"
#include "io/files/output.h"
#include "io/store/seek_kind.h"

/* Frozen: stored entries are found by this hash of an encoded file. */
uint64_t hr_seek_hash(hr_bytes file);

/* The directory is mapped. Entries are read, so that they do not pile up in resident memory. */
typedef struct hr_seek_reader {
    hr_file *mapped, *file;
    const void *directory;
    size_t count, entries_end;
} hr_seek_reader;

/* HR_EDATA unless the file is of this kind and a known version, and not cut off. Close it in any
 * case. */
hr_status hr_seek_reader_open(hr_seek_reader *reader, const hr_seek_kind *kind,
                              const hr_filesystem *filesystem, const char *path, hr_error *err);
void hr_seek_reader_close(hr_seek_reader *reader);
/* Reads an entry into the arena. Its count is 0 unless there is one of `most_words` or fewer that
 * is readable and undamaged. False when out of memory. */
bool hr_seek_reader_find(const hr_seek_reader *reader, uint64_t hash, size_t most_words,
                         hr_arena *arena, hr_seek_entry *entry);

/* Zeroed is closed. */
typedef struct hr_seek_writer {
    const hr_seek_kind *kind;
    hr_output *output;
    uint64_t version; /* that the entries so far need */
    hr_buf directory, pending;
} hr_seek_writer;

/* A file of this kind that has the name is replaced at the commit. Any other gives HR_EEXIST. */
hr_status hr_seek_writer_open(hr_seek_writer *writer, const hr_seek_kind *kind, const char *path,
                              hr_error *err);
hr_status hr_seek_writer_add(hr_seek_writer *writer, uint64_t hash, hr_seek_entry entry,
                             hr_error *err);
hr_status hr_seek_writer_commit(hr_seek_writer *writer, int64_t *size, hr_error *err);
/* Needed after a commit too. Without one, it leaves no file. */
void hr_seek_writer_close(hr_seek_writer *writer);
