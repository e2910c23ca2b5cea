#include "pipeline/loop_length.h"

#include <inttypes.h>

/* A length rests on trust where samples might be dropped unseen. A loop can break that trust. */
static bool refute(hr_loop_length *self)
{
    if (!self->counted || self->why_unknown.status || !self->has_ended) return false;
    if (self->length == self->last_batches) return false;
    hr_error_set(&self->why_unknown, HR_EINVAL,
                 "a loop gave %" PRId64 " batches, not the %" PRId64
                 " of its records, since a step "
                 "left some out; steps_per_epoch fixes their number",
                 self->last_batches, self->length);
    return true;
}

int64_t hr_loop_length_get(hr_loop_length *self, const hr_pipeline *pipeline, hr_error *err)
{
    if (!self->counted) {
        self->why_unknown.status = hr_pipeline_length(pipeline, &self->length, &self->why_unknown);
        self->counted = true;
        refute(self);
    }
    if (!self->why_unknown.status) return self->length;
    hr_error_copy(err, &self->why_unknown);
    return -1;
}

void hr_loop_length_restart(hr_loop_length *self, bool partial)
{
    self->partial = partial;
    self->batches = 0;
}

void hr_loop_length_observe(hr_loop_length *self, const hr_pipeline *pipeline, hr_status status)
{
    if (status == HR_OK) self->batches++;
    if (status != HR_END) return;
    if (!self->partial) {
        self->has_ended = true;
        self->last_batches = self->batches;
    }
    if (refute(self))
        hr_note(hr_pipeline_notes(pipeline), "the reader's length was too high: %s",
                self->why_unknown.message);
    hr_loop_length_restart(self, false);
}
