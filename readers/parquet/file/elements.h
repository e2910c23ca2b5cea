/* The elements of a Parquet schema, which the footer lists depth first. */
#pragma once

#include "core/base/buf.h"
#include "readers/parquet/encodings/values.h"
#include "readers/parquet/file/thrift.h"

#define HR_PARQUET_MAX_ELEMENTS (1 << 18)
#define HR_PARQUET_MAX_DEPTH 100
/* Of the paths of all elements together. A group's name is part of each member's. */
#define HR_PARQUET_MAX_PATH_BYTES (64 << 20)

/* What a logical or a converted type says, as far as it matters for a field. */
typedef enum hr_parquet_meaning {
    HR_MEANS_NOTHING,
    HR_MEANS_TEXT,
    HR_MEANS_MAP,
    HR_MEANS_LIST,
    HR_MEANS_DECIMAL,
    HR_MEANS_DATE,
    HR_MEANS_TIME,
    HR_MEANS_TIMESTAMP,
    HR_MEANS_SIGNED,
    HR_MEANS_UNSIGNED,
    HR_MEANS_NULL,
    HR_MEANS_HALF
} hr_parquet_meaning;

typedef struct hr_parquet_annotation {
    hr_parquet_meaning meaning;
    /* A decimal's scale, an integer's bits, or the digits of a second that a time has. */
    int32_t detail;
} hr_parquet_annotation;

typedef struct hr_parquet_element hr_parquet_element;
struct hr_parquet_element {
    hr_bytes name; /* in the footer's bytes */
    int32_t type;  /* an hr_parquet_type, unless it is unknown */
    int32_t length;
    hr_parquet_annotation annotation;
    bool is_optional, is_repeated;
    int definition;                 /* the level from which it is there */
    int leaf;                       /* its number among the leaves; -1 for a group */
    int32_t children;               /* of which the first follows it */
    const hr_parquet_element *next; /* what follows all of those */
};

/* Reads the list in `field` into the empty `elements`. The first of them is the root. */
hr_status hr_parquet_elements_read(hr_thrift *in, hr_thrift_field field, hr_buf *elements,
                                   int *leaves, hr_error *err);
