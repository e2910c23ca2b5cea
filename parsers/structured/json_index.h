/* Finding a member or an element in a JSON tape. Where many paths lead into one wide object or
 * array, an index keeps each look-up from walking all of it. */
#pragma once

#include "io/text/json_tape.h"

/* So many keys or paths are quicker to compare than to hash. */
#define HR_JSON_FEW 8

/* Zeroed has no tables. Its memory is used again for the next tape. */
typedef struct hr_json_index {
    const hr_json_token *root;
    hr_buf starts; /* of size_t, by token: where its table is in `tables`, or 0; empty if none is */
    hr_buf tables; /* of uint32_t: each is its length, then distances from the container's token */
} hr_json_index;

/* Forgets all tables. */
void hr_json_index_reset(hr_json_index *index, const hr_json_token *root);
/* Makes a table for an object or array of the tape, unless it has one or is small. False when out
 * of memory. */
bool hr_json_index_add(hr_json_index *index, const hr_json_token *container);
void hr_json_index_free(hr_json_index *index);

/* These two give the same with a table or without. */

/* The longest key that is the path, or the path up to a dot; of repeats, the last. NULL if none. */
const hr_json_token *hr_json_find_key(const hr_json_index *index, const hr_json_token *object,
                                      hr_bytes path);
/* NULL if the array is too short. */
const hr_json_token *hr_json_find_element(const hr_json_index *index, const hr_json_token *array,
                                          uint64_t number);
