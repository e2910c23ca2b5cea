/* A bookmark is a place in a table, with the pages that are open there. A shuffle goes on from a
 * few dozen places in turn. If each can keep its bookmark, every page is inflated once however few
 * rows are decoded at a time. Any thread may take one. */
#pragma once

#include "readers/parquet/field_reader.h"

typedef struct hr_bookmark hr_bookmark;
struct hr_bookmark {
    hr_bookmark *older;
    const hr_row_group *group;
    int64_t next_row;
    int64_t bytes;             /* of its pages */
    hr_field_reader readers[]; /* by field */
};

typedef struct hr_bookmarks {
    const hr_parquet_table *table;
    hr_dictionaries dictionaries;
    /* Whether each place keeps one. That ends for good once they outgrow `memory`, and there are
     * then only as many as have been in use at once. */
    atomic_bool keeps_all;
    int64_t memory;
    pthread_mutex_t lock; /* of all that follows. It is taken before that of the dictionaries */
    hr_bookmark *newest;  /* of those that are not in use */
    int count;
    int64_t bytes;
} hr_bookmarks;

/* `allocator` is for pages, and may be NULL. */
void hr_bookmarks_init(hr_bookmarks *all, const hr_parquet_table *table,
                       const hr_allocator *allocator);
/* These two need all to have been given back. */
void hr_bookmarks_keep_fields(hr_bookmarks *all, const bool *fields);
void hr_bookmarks_free(hr_bookmarks *all);

/* The best one for reading on from that row. NULL when out of memory. */
hr_bookmark *hr_bookmarks_take(hr_bookmarks *all, const hr_row_group *group, int64_t row);
void hr_bookmarks_give_back(hr_bookmarks *all, hr_bookmark *mark, const hr_row_group *group,
                            int64_t next_row);
/* Frees its pages, and the dictionaries that only it has. */
void hr_bookmark_empty(hr_bookmarks *all, hr_bookmark *mark);
