/* The state of a `plugin` step, which parser_setup.c fills and parser_call.c runs. */
#pragma once

#include "core/step/parser.h"
#include "plugins/host.h"

/* Of inputs, and of outputs: each has a bit in a mask. */
#define HR_PLUGIN_MOST_FIELDS 64

typedef struct hr_plugin_step {
    hr_plugin_host host;
    int rng_id; /* if it is random */
    int inputs[HR_PLUGIN_MOST_FIELDS];
    int input_count;
    int first_output; /* their slots are consecutive */
    int output_count;
    uint64_t all_outputs, fixed_outputs, nested_outputs;
} hr_plugin_step;

/* One thread's calls to parse(). */
typedef struct hr_plugin_call {
    hr_plugin_sample sample; /* first: the plugin's pointer to it leads to the rest */
    const hr_plugin_step *step;
    hr_sample *host_sample;
    hr_plugin_verdict verdict;
    bool failed_downstream; /* in a later step, whose message is not ours to extend */
    uint64_t set, lod_set;  /* masks of outputs */
    hr_rng rng;
    hr_plugin_value inputs[HR_PLUGIN_MOST_FIELDS];
} hr_plugin_call;

hr_status hr_plugin_parse(const void *state, void *local, hr_sample *sample, hr_error *err);
void hr_plugin_free_call(const void *state, void *local);
