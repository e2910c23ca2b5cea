/* Padding that waits until the batch is known. */
#pragma once

#include "core/step/sample.h"

struct hr_binder;

/* For a field whose samples differ in several sizes. Rows keep what the chain gave
 * them, and this makes the batch's tensor of those, on any thread. */
typedef struct hr_padder hr_padder;
struct hr_padder {
    hr_field field; /* of one padded sample; if it is ragged, the first size stays each row's */
    uint64_t key;   /* equal for those that make the same bytes */
    bool is_aside;  /* a later step means this field only if it names it, as with a mask */
    /* Raises the sizes that vary, which are 0 at first, until `shape` holds this row. */
    void (*enlarge)(const hr_padder *padder, const hr_value *row, int64_t *shape);
    /* Writes all bytes of a padded sample. */
    void (*place)(const hr_padder *padder, const hr_value *row, const int64_t *shape, void *to);
};

typedef struct hr_padding {
    uint8_t element[8]; /* in the field's type */
    int64_t multiple;   /* the batch's longest is rounded up to one, unless this is 0 */
    bool before;        /* the padding goes before the sequence */
    hr_padder *padder;  /* NULL for a sequence; otherwise it stands in for the other three */
} hr_padding;

/* NULL unless a padder makes that field's tensor. No later step may read such a field. */
hr_padder *hr_bind_padder(const struct hr_binder *binder, int slot);
/* For a step whose work a padder can do. If its input has one, this gives the slot, and the step
 * then makes no output and never runs. Otherwise it gives -1, and changes nothing. */
int hr_bind_join_padder(struct hr_binder *binder, bool (*fits)(const hr_field *));
/* Fusing the other way: a padder takes over the end of the work of the step that makes `slot`,
 * which holds `stored` from now on. False if fusing is off, or if a step reads that slot. */
bool hr_bind_leave_to_padder(struct hr_binder *binder, int slot, const hr_field *stored);
