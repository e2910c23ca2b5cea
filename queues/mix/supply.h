/* The way of a mixer through the parsed runs of one source, pass after pass. */
#pragma once

#include "queues/mix/draw.h"

#define HR_MOST_OFFERED_RUNS 16

typedef struct hr_supply_line {
    const hr_source_terms *terms;
    bool by_tokens;
    hr_position position; /* as in hr_draw */
    /* The runs on offer, of which the first `used` have no more to give. */
    hr_run *runs[HR_MOST_OFFERED_RUNS];
    int offered, used;
    int64_t record, row; /* in the next run: the next record, and its first row */
    size_t irregular;    /* likewise, among the irregular records */
    int64_t idle;        /* records and ends of passes since the last that added to its share */
} hr_supply_line;

typedef enum hr_supply_state {
    HR_SUPPLY_READY,
    HR_SUPPLY_LACKS_RUN,
    HR_SUPPLY_ENDED_PASS,
    HR_SUPPLY_BARREN, /* it has ended a pass, and has given nothing for too long */
    HR_SUPPLY_FAILED  /* as its next run says */
} hr_supply_state;

/* Passes over the records that give nothing. */
hr_supply_state hr_supply_look(hr_supply_line *line);
/* For a line that is READY. Sets all of the draw but its source. It comes to own a skip's error. */
void hr_supply_take(hr_supply_line *line, hr_draw *draw);

static inline hr_run *hr_supply_run(const hr_supply_line *line)
{
    return line->runs[line->used];
}

/* What it has given of its share. */
static inline int64_t hr_supply_given(const hr_supply_line *line)
{
    return line->by_tokens ? line->position.used : line->position.steps;
}
