/* Names that show files to be of different splits of a data set, such as train and test. */
#pragma once

#include "core/source/source.h"

/* Where a path names a split. */
typedef struct hr_split_name {
    const char *path;
    hr_bytes part;   /* the name of the file or folder, within `path` */
    size_t word_end; /* in `path`; 0 if it has no such word, but a file like it has */
} hr_split_name;

/* Finds two paths of different splits, among paths in bytewise order. The first has a word for its
 * split, which is that for training if either has. `are_samples` says that the paths name samples
 * or classes, which may be called anything, and not files of many records. */
bool hr_find_splits(const hr_path *paths, size_t count, bool are_samples, hr_split_name found[2]);

/* Files of two splits that one folder or glob has led to. */
typedef struct hr_mixed_splits {
    const char *given; /* NULL if there are none */
    hr_split_name names[2];
    bool may_be_classes; /* the reader takes its classes from the folders' names */
} hr_mixed_splits;

/* `paths` holds the hr_path's that `given` stands for. Splits that braces list are meant. */
hr_mixed_splits hr_splits_of(const char *given, const hr_buf *paths, const hr_format *format);
/* Notes them, unless they are among the source's `classes`, which have a note of their own. */
hr_status hr_note_splits(const hr_mixed_splits *splits, hr_strings classes, hr_buf *notes,
                         hr_error *err);
