/* Chains of image steps, run on one sample at a time with no reader around them. */
#pragma once

#include "core/step/binder.h"

#define CHAIN_SLOTS 96

typedef struct chain {
    hr_settings settings;
    hr_binder binder;
    hr_sample sample;
    hr_value values[CHAIN_SLOTS];
    hr_sink *sinks[CHAIN_SLOTS];
    void *locals[CHAIN_SLOTS];
    hr_error error;
} chain;

/* Steps that a test defines, in a list that ends with NULL. A chain may name them too. */
extern const hr_parser *const *chain_own_steps;

/* Fused, on the best tier. */
hr_settings default_settings(void);
/* The input is a file's bytes, or with `channels` above 0 an image. Close it after a failure too.
 */
hr_status chain_open(chain *c, const char *text, hr_settings settings, int channels);
/* The result lasts until the next run. `shape` is NULL for bytes. */
hr_status chain_run(chain *c, hr_bytes input, const int64_t *shape, uint64_t key, hr_value *result);
void chain_close(chain *c);
