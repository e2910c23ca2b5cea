/* The seek index of a progressive JPEG. Each row of MCUs is cut into runs of `spacing`, and each
 * scan has a checkpoint wherever one of its rows enters a run. So all scans can start at the same
 * blocks, and a refining one finds the history of each block that it passes.
 *
 * Frozen: files store this. Checkpoints follow each other by scan, row and run, as bits from the
 * lowest of each word. One holds the position, in as many bits as the scan's length needs, and
 * then:
 *
 *     where DC starts    each of the scan's predictors, plus 1024, in 11 bits
 *     for AC             the EOB run, up to the row's end, in the bits that its length needs
 */
#pragma once

#include "parsers/image/jpeg/progressive/entropy.h"

typedef struct hr_checkpoint_layout {
    const hr_script *script;
    int spacing, runs; /* in a row */
    size_t word_count;
    size_t starts[HR_MOST_SCANS]; /* in bits, by scan */
} hr_checkpoint_layout;

/* Which checkpoint. */
typedef struct hr_checkpoint_place {
    int scan, row, run; /* the row is one of units */
} hr_checkpoint_place;

/* The spacing that a file of this size gets. 0 if it is too small to be worth an index. */
int hr_checkpoint_spacing(const hr_script *script, size_t file_size);
void hr_checkpoint_layout_init(hr_checkpoint_layout *layout, const hr_script *script, int spacing);

/* The words start as zeros. */
void hr_checkpoint_put(const hr_checkpoint_layout *layout, uint64_t *words,
                       hr_checkpoint_place place, const hr_scan_state *state);
/* Whatever the words hold, the state is safe to decode from. */
hr_scan_state hr_checkpoint_get(const hr_checkpoint_layout *layout, const uint64_t *words,
                                hr_checkpoint_place place);
