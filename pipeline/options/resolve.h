/* What a reader's options mean for each part of its pipeline. */
#pragma once

#include "pipeline/chain/chain.h"
#include "queues/batch/batcher.h"
#include "queues/order/selection.h"

/* The options after hr_reader_options_accept(), with defaults for zeros and the rank resolved. */
hr_status hr_recipe_complete(const hr_reader_options *given, hr_reader_options *options,
                             hr_error *err);
/* A copy of a list that ends with NULL, or is NULL. False when out of memory. */
bool hr_recipe_list(const char *const *list, hr_arena *arena, hr_strings *strings);

hr_status hr_recipe_settings(const hr_reader_options *options, const hr_filesystem *filesystem,
                             hr_arena *arena, hr_settings *settings, hr_error *err);
/* Counts the source where that is needed. */
hr_status hr_recipe_selection(const hr_reader_options *options, hr_source *source, hr_pool *pool,
                              hr_selection *selection, hr_error *err);
/* All but the filler. */
hr_status hr_recipe_batching(const hr_reader_options *options, const hr_chain *chain,
                             hr_batching *batching, hr_error *err);

static inline bool hr_option_is(const char *value, const char *choice)
{
    return value && strcmp(value, choice) == 0;
}
