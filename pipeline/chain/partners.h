/* The pipeline's side of core/step/partners.h. A partner has a sample runner of its own, which runs
 * the steps before the one that asks, on the thread of the sample that it serves. */
#pragma once

#include "core/step/partners.h"
#include "pipeline/chain/sample_runner.h"

/* For the step that was bound last. Refuses a source that cannot seek, and counts any other. */
hr_status hr_partners_add_step(hr_chain *chain, hr_error *err);

/* The indexes of the partners that a record tries first, for fetching them ahead. Returns their
 * number. `epoch_key` is as for hr_sample_runner_parse(). */
int hr_partners_foresee(const hr_chain *chain, const hr_record *record, int64_t epoch,
                        uint64_t epoch_key, int64_t indexes[HR_MOST_PARTNERS]);

/* These three accept a runner that has had no partners. */
void hr_partners_visit_buffers(hr_sample_runner *runner, void (*visit)(hr_buf *buffer));
/* Frees each scratch memory and block that has grown past so many bytes. */
void hr_partners_trim(hr_sample_runner *runner, size_t most_bytes);
void hr_partners_free(hr_sample_runner *runner);
