/* How `bucket_by` learns a number about a record, such as an image's aspect or a recording's
 * duration, before the record is decoded. A number field of that name wins over any step. */
#pragma once

#include "core/step/sample.h"

/* The measure that is in seconds, and that `batch_seconds` counts. */
#define HR_DURATION "duration"
/* A length that was a whole number of tokens may come back from seconds as so much more. */
#define HR_TOKEN_SLACK 1e-4

/* One way to get the number. Only the steps that lead to `slot` run before it, and a source may
 * leave its other fields unread. */
typedef struct hr_measure_way {
    int slot;
    /* On any thread. The value is finite. HR_EDATA makes the record bad, and must not depend on
     * fusing. */
    hr_status (*measure)(const void *state, hr_sample *sample, int slot, double *value,
                         hr_error *err);
    const void *state;
} hr_measure_way;

/* Several steps of a chain may offer one name. The first that has groups is asked, or else the
 * first that has a way; but the last one's `tokens_per_unit` counts. */
typedef struct hr_measurer {
    const char *name;
    hr_measure_way way;
    /* Optional, and tried first: what the source says of the record, which spares reading it. It
     * gives HR_DROP where the source does not say. A sample that `way` would have put into another
     * group is bad, and its message ends with `advice`. */
    hr_measure_way claim;
    const char *advice;
    /* Optional, for a step that compares a field which wins over it with what it decodes: gets
     * that field's way, if the field is there before the step. */
    hr_measure_way *stated;
    /* In place of a way: why the step has none in this chain. */
    const char *obstacle;
    /* Optional: what to do about samples that differ in it, and so cannot share a batch. */
    const char *remedy;

    /* Optional: a number from 0 on. A batch holds records of one group, in the order in which they
     * came, and only its own samples need have equal shapes. Otherwise records are sorted. */
    int64_t (*group)(const void *state, double value);
    /* Optional, for a step that makes its input longer or shorter: the value after this step. It
     * may use hr_sample_rng(), but no field. Such a step needs `tokens_per_unit`, and no way. */
    double (*change)(const void *state, const hr_sample *sample, double value);
    const void *state;
    /* What a value of 1 counts as in `batch_tokens`. 0 if the value is no length. */
    double tokens_per_unit;
} hr_measurer;

/* The way for a field that is one number. False for any other. */
bool hr_measure_field(const hr_field *field, int slot, hr_measure_way *way);
