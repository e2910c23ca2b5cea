/* Sources that lie one after the other, drawn from in given proportions.
 *
 * Draws are numbered on across epochs, and each source's turns are spread evenly over them. A
 * source gives all of its records before it repeats one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct hr_mixture_source {
    int64_t first, records;
    /* Of the draws that earlier sources leave, in 63 bits of fraction. */
    uint64_t part;
} hr_mixture_source;

typedef struct hr_mixture {
    hr_mixture_source *sources;
    size_t count;    /* 0 if there is no mixture */
    int64_t records; /* of an epoch; at first, as many as the sources with a weight have */
    /* An epoch's order does not end after `records` draws: lap follows lap of as many, until the
     * batcher cuts the epoch. */
    bool endless;
} hr_mixture;

/* Sets the parts and `records`, once the sources have their records. A weight is positive. */
void hr_mixture_weigh(hr_mixture *mixture, const double *weights);
/* The number of the first draw of an epoch's lap, from lap 0. */
uint64_t hr_mixture_first_draw(const hr_mixture *mixture, int64_t epoch, int64_t lap);
/* The record for a draw, and how often its source has started over. `key` shuffles each source. */
int64_t hr_mixture_draw(const hr_mixture *mixture, uint64_t draw, bool shuffle, uint64_t key,
                        uint64_t *round);
/* The round in which a record comes first, from a draw on. */
uint64_t hr_mixture_next_round(const hr_mixture *mixture, uint64_t draw, bool shuffle, uint64_t key,
                               int64_t index);
