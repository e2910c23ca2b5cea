/* A file of checksummed entries that only grows, for results that can be computed again. Threads
 * and processes may share one.
 *
 * Little-endian: "HRCACHE\0", a 32-bit version (1), 32 zero bits and a 64-bit identity; then per
 * entry its label, its 64-bit size, XXH3 of its content, XXH3 of these three, and the content. */
#pragma once

#include "io/files/filesystem.h"

typedef struct hr_journal hr_journal;

/* The owner's description of an entry. */
typedef struct hr_journal_label {
    int64_t words[5];
} hr_journal_label;

typedef struct hr_journal_entry {
    hr_journal_label label;
    int64_t size;
    int64_t offset; /* in the file */
} hr_journal_entry;

typedef hr_status hr_journal_visit(void *data, const hr_journal_entry *entry, hr_error *err);

/* Visits the entries up to the first that is cut off. A journal of another identity or version is
 * replaced, and any other file refused. One that cannot be written is only read. */
hr_status hr_journal_open(const hr_filesystem *filesystem, const char *path, uint64_t identity,
                          hr_journal_visit *visit, void *data, hr_journal **journal, hr_error *err);
void hr_journal_close(hr_journal *journal);

/* The offset of an entry for which there was no room. */
#define HR_JOURNAL_FULL (-1)

/* Sets `entry->offset`: to HR_JOURNAL_FULL if the entry would take the file past `most_bytes`, or
 * the disk is full. */
hr_status hr_journal_add(hr_journal *journal, hr_journal_entry *entry, const void *content,
                         int64_t most_bytes, hr_error *err);
/* False if it cannot be read, or is not what was written. */
bool hr_journal_read(hr_journal *journal, const hr_journal_entry *entry, void *content);
