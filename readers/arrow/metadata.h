/* What pandas and Hugging Face's `datasets` record in the metadata of a table's schema. */
#pragma once

#include "core/base/arena.h"
#include "core/options/options.h"
#include "io/text/json_tape.h"

/* The value of a key in an ArrowSchema's `metadata`, which may be NULL. Empty if there is none. */
hr_bytes hr_metadata_find(const char *metadata, const char *key);
/* Appends a key and its value, for metadata that starts with the count of its pairs. False when
 * out of memory. */
bool hr_metadata_append(hr_buf *metadata, hr_bytes key, hr_bytes value);

/* The JSON of one key. Zeroed is empty, and so is a key that is absent or holds no JSON. */
typedef struct hr_json_metadata {
    hr_json_tape tape;
    hr_bytes text;
    const hr_json_token *root;
} hr_json_metadata;

/* Replaces what it holds. `metadata` must last as long as that is used. */
hr_status hr_json_metadata_read(hr_json_metadata *json, const char *metadata, const char *key,
                                hr_error *err);
void hr_json_metadata_free(hr_json_metadata *json);

#define HR_PANDAS_KEY "pandas"
/* The names of the columns that hold the frame's index. */
hr_status hr_pandas_index(const hr_json_metadata *json, hr_arena *arena, hr_strings *names,
                          hr_error *err);
/* Whether pandas or Dask made this name up for an index that had none. */
bool hr_is_unnamed_index(const char *column);

#define HR_HUGGING_FACE_KEY "huggingface"
/* The names of a column's classes. Empty unless it is a ClassLabel, or a list of them. */
hr_status hr_class_label_names(const hr_json_metadata *json, const char *column, hr_arena *arena,
                               hr_strings *names, hr_error *err);
