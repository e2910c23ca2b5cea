/* The dictionaries of the chunks that are being read. Readers at several places of one row group
 * share them, on any threads. */
#pragma once

#include "core/source/source.h"
#include "readers/parquet/file/dictionary.h"

#include <pthread.h>

typedef struct hr_shared_dictionary hr_shared_dictionary;
struct hr_shared_dictionary {
    hr_parquet_dictionary content;
    /* NULL unless its values are long strings. It then owns their bytes, so tiles can keep those.
     */
    hr_block *page;
    /* The rest is private. */
    hr_shared_dictionary *next; /* of its field */
    const hr_parquet_chunk_info *of;
    int field, users;
};

typedef struct hr_dictionaries {
    const hr_allocator *allocator;
    int field_count;
    pthread_mutex_t lock; /* of all that follows */
    /* By field, a list of those in use. One more may be in it, only to lend the next its memory. */
    hr_shared_dictionary **lists;
    int64_t bytes; /* of those in use */
} hr_dictionaries;

void hr_dictionaries_init(hr_dictionaries *all, const hr_allocator *allocator);
/* Frees the memory of a field's dictionary that is not in use. */
void hr_dictionaries_trim(hr_dictionaries *all, int field);
/* All must have been given back. */
void hr_dictionaries_free(hr_dictionaries *all);
int64_t hr_dictionaries_bytes(hr_dictionaries *all);

/* That of a chunk of one of `field_count` fields. It is empty if the chunk has none. */
hr_status hr_dictionaries_take(hr_dictionaries *all, int field, int field_count,
                               const hr_parquet_chunk *chunk, hr_parquet_scratch *scratch,
                               hr_shared_dictionary **taken, hr_error *err);
/* Accepts NULL. */
void hr_dictionaries_give_back(hr_dictionaries *all, hr_shared_dictionary *dictionary);
