/* The results of the first release that were wrong, and which of them a reader has corrected.
 *
 * Code that gives another result than the first release says so here. That keeps the release's
 * cache files from being served, and its states from going on in silence. */
#pragma once

#include "core/notes/notes.h"

#include <stdatomic.h>

/* Frozen: states and the identities of cache files hold these bits. */
typedef enum hr_correction {
    HR_CORRECTS_LITTER = 1 << 0,
    HR_CORRECTS_COVERS = 1 << 1,
    HR_CORRECTS_PAIRS = 1 << 2,
    HR_CORRECTS_MASKS = 1 << 3,
    HR_CORRECTS_ROWS = 1 << 4,
    HR_CORRECTS_HEADERS = 1 << 5,
    HR_CORRECTS_QUOTES = 1 << 6,
    HR_CORRECTS_RETURNS = 1 << 7,
    HR_CORRECTS_ARRAYS = 1 << 8,
    HR_CORRECTS_EMPTY_SHARDS = 1 << 9,
    HR_CORRECTS_LINKS = 1 << 10,
    HR_CORRECTS_GROUPING = 1 << 11
} hr_correction;

/* These may leave the result as it was. Where they do not, the files that are read differ, which
 * states and cache files notice by themselves. */
#define HR_CORRECTS_FILES (HR_CORRECTS_LITTER | HR_CORRECTS_COVERS)

/* One for each reader. The functions accept NULL, which corrects all and remembers nothing. */
typedef struct hr_corrections {
    bool withheld; /* compat_level=1 */
    /* The chain keeps results in a file, and may then never read the record that would show an
     * index to be the first release's. */
    bool needs_sure_indexes;
    _Atomic uint64_t made;
    _Atomic uint64_t unknown_to_state; /* those that the state restored last does not have */
    hr_notes *notes;
} hr_corrections;

static inline bool hr_corrections_withheld(const hr_corrections *corrections)
{
    return corrections && corrections->withheld;
}

/* For input on which these corrections change the result. False if they are withheld. */
bool hr_correct(hr_corrections *corrections, uint64_t which);
uint64_t hr_corrections_made(const hr_corrections *corrections);

/* Notes those of `which` that the state restored last does not have. */
void hr_corrections_note_state(hr_corrections *corrections, uint64_t which);
/* Appends what they are about, and the way to a state's own stream. */
void hr_corrections_advise(uint64_t which, hr_error *err);
