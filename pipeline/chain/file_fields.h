/* A chain's fields that are read from the files which its rows name (io/manifest/file_field.h). */
#pragma once

#include "io/manifest/file_field.h"
#include "pipeline/chain/chain.h"

/* Takes on the fields that the source declares, before any step binds. */
hr_status hr_file_fields_add_source(hr_chain *chain, hr_error *err);
/* Takes on that of the step which was bound last. */
hr_status hr_file_fields_add_step(hr_chain *chain, hr_error *err);
/* Once all steps are bound: a source's paths are needed exactly where its bytes are. Returns
 * whether some are. */
bool hr_file_fields_settle(hr_chain *chain);
/* Closes the source's. */
void hr_file_fields_free(hr_chain *chain);

/* Lists the steps that must run for the paths of all file fields to be known, and for the files of
 * the steps from `first_read` on to be read. `steps` has room for all, and ends with -1. */
void hr_file_fields_choose_steps(const hr_chain *chain, int first_read, int *steps);
/* Where a step failed on what one file held, puts that file's path before the message. */
void hr_file_fields_blame(const hr_chain *chain, int step, const hr_sample *sample, hr_error *err);
