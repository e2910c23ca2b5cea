/* The latest positions of a group of ranks. Together they are too large to travel with each
 * batch, so an id travels in their place. Any thread may use it. */
#pragma once

#include "core/tensor/stage.h"

typedef struct hr_history hr_history;

/* For so many `entries` of `length` positions each. NULL when out of memory. */
hr_history *hr_history_create(int64_t entries, int64_t length);
/* Accepts NULL. */
void hr_history_free(hr_history *history);
/* Takes the place of the oldest entry. Returns an id, which is never 0. */
int64_t hr_history_add(hr_history *history, const hr_position *positions);
/* Fails if the entry has made room for another. */
hr_status hr_history_get(hr_history *history, int64_t id, hr_position *positions, hr_error *err);
