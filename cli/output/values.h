/* Looking at the samples in a batch's tensor. */
#pragma once

#include "cli/output/text.h"

/* One sample's part of a tensor. Of a ragged one, dimension 0 counts all of its rows. */
typedef struct cli_sample {
    hr_dtype dtype;
    int rank;
    int64_t shape[HR_MAX_RANK];
    size_t count; /* of elements */
    const uint8_t *data;
} cli_sample;

cli_sample cli_sample_at(const hr_tensor *tensor, int64_t index);
/* A sample of bytes as a string, which the caller frees. */
char *cli_sample_text(cli_sample sample);
bool cli_is_bytes(const hr_tensor *tensor);
/* False for a row that only keeps a place, as `_valid` says. */
bool cli_is_valid(const hr_batch *batch, int64_t index);
/* Whether no part of the field belongs to one sample. Writers leave it out. */
bool cli_is_of_whole_batch(const hr_batch *batch, int field);
const hr_tensor *cli_field(const hr_batch *batch, int field);

double cli_element(hr_dtype dtype, const void *data, size_t index);
/* Integers in full, floats to `digits` significant digits. */
void cli_add_element(cli_text *text, const cli_sample *sample, size_t index, int digits);
/* "[3,224,224]" */
void cli_add_shape(cli_text *text, const int64_t *shape, int rank);
