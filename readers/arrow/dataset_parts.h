/* What the files of dataset.h share. */
#pragma once

#include "readers/arrow/dataset.h"
#include "readers/arrow/unify.h"

/* Where a field comes from, and what it means. */
typedef struct hr_dataset_origin {
    const hr_bytes *partition; /* its value by file, if it is a key of partitions */
    int path_field;            /* for the bytes of a medium, the field of its path; else -1 */
    bool is_hidden;            /* it is such a path, and was not asked for */
    bool names_rows;
    const hr_binder *binder; /* of the chain, once that has given it a slot */
    int slot;
} hr_dataset_origin;

/* Sets `columns`, `origins` and the source's fields, from the files' columns and partitions. */
hr_status hr_dataset_decide_fields(hr_dataset *dataset, const hr_source_request *request,
                                   const hr_unified *unified, hr_error *err);
