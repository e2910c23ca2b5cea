/* Large values that lie whole and uncompressed in their file, as photos and sounds often do. Each
 * is read alone, by its offset, so that any row is as near as any other. */
#pragma once

#include "readers/parquet/views.h"

typedef struct hr_media_field hr_media_field;

/* Zeroed is closed. */
typedef struct hr_parquet_media {
    const hr_parquet_table *table;
    const bool *fields; /* those that are read so; NULL if the table is not mostly such values */
    hr_media_field *items;
    int count;
} hr_parquet_media;

hr_status hr_parquet_media_open(hr_parquet_media *media, const hr_parquet_table *table,
                                hr_error *err);
void hr_parquet_media_close(hr_parquet_media *media);
/* The source's read(). The other fields come from the views' tiles. */
hr_status hr_parquet_media_read(const hr_parquet_media *media, hr_table_views *views, int64_t index,
                                hr_sample *sample, int slot, hr_error *err);
