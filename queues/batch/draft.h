/* A draft is a batch whose rows have been chosen, but still lie where they were parsed. Drafts are
 * made in the order of the stream, which takes little time. Any thread may then collate one, that
 * is, copy its rows together. */
#pragma once

#include "queues/batch/host_batch.h"

/* Neighbouring rows of one run. */
typedef struct hr_piece {
    const hr_rows *rows;
    int64_t first, count;
} hr_piece;

/* One row of a piece. It is small, since a grouping that sorts writes one for each row in order. */
typedef struct hr_pick {
    uint32_t piece, row;
} hr_pick;

typedef struct hr_placements hr_placements;

/* The pieces of one or more drafts. It keeps their rows alive, with one reference to each run
 * however many pieces lie in it. Nobody changes it once a draft of it has been delivered. */
typedef struct hr_placement hr_placement;
struct hr_placement {
    hr_buf pieces; /* of hr_piece */
    hr_buf picks;  /* of hr_pick: the rows in their order, if that is not the pieces' */
    hr_buf holes;  /* of int64_t: the rows of a padded batch whose records gave no sample */
    hr_buf runs;   /* of hr_host_batch * */
    /* For whole documents. A window has `items`, of hr_bin_item, and the `parts` of documents that
     * they stand for. A batch keeps its `windows` alive, and a pick names one of them and the first
     * item of a row. */
    hr_buf items, parts, windows;
    atomic_int references;
    hr_placements *owner;
    hr_placement *next_spare;
};

typedef struct hr_draft {
    /* Where runs are lent their rows, this has the fixed columns already. Otherwise it is NULL
     * until the draft is collated. */
    hr_host_batch *host_batch;
    hr_placement *placement; /* NULL if nothing is left to copy */
    size_t first, end;       /* its pieces, or its picks if there are any */
    int64_t rows;
    bool pads;      /* copies of a good row make it a full batch */
    bool stands_in; /* its one row is only there to be copied, and is not valid itself */
    /* For packing: so many elements, less those of the first row that earlier batches took. */
    int64_t elements, elements_before;
} hr_draft;

/* Placements that are used again. Any thread may release one. `allocator` is for a window's large
 * tables, and may be NULL. NULL when out of memory. */
hr_placements *hr_placements_create(const hr_allocator *allocator);
/* All must be back. Accepts NULL. */
void hr_placements_free(hr_placements *placements);

/* Gives the draft a placement, if it has none. False when out of memory. */
bool hr_draft_place(hr_draft *draft, hr_placements *placements);
/* Adds a piece, whose rows lie in `run`. False when out of memory. */
bool hr_draft_add_piece(hr_draft *draft, hr_placements *placements, hr_host_batch *run,
                        hr_piece piece);
/* These keep something alive for as long as the placement, at no cost if it was the last that they
 * were given. False when out of memory. */
bool hr_placement_keep_run(hr_placement *placement, hr_host_batch *run);
bool hr_draft_keep_window(hr_draft *draft, hr_placements *placements, hr_placement *window);
/* A draft of some of its picks. */
hr_draft hr_draft_part(const hr_draft *draft, size_t first, size_t end);
/* Lets go of its pieces, once they are copied. */
void hr_draft_drop_pieces(hr_draft *draft);
/* Lets go of everything, and leaves it empty. */
void hr_draft_discard(hr_draft *draft);

static inline hr_piece *hr_draft_piece(const hr_draft *draft, size_t index)
{
    return &HR_BUF_ITEMS(draft->placement->pieces, hr_piece)[index];
}
