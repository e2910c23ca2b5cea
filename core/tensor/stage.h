/* The one interface of everything that yields batches. One thread at a time calls a stage, and a
 * stage owns the stage that it reads from. */
#pragma once

#include "core/tensor/batch.h"

typedef struct hr_stage hr_stage;

typedef struct hr_stage_ops {
    /* HR_OK and a batch; HR_END, after which the next epoch follows; or a failure, which repeats
     * until a reset. */
    hr_status (*next)(hr_stage *stage, hr_batch **batch, hr_error *err);
    /* Drops what was made ahead, and goes on from a position. */
    hr_status (*reset)(hr_stage *stage, const hr_position *position, hr_error *err);
    /* The position after what next() has returned. */
    hr_position (*position)(const hr_stage *stage);
    void (*close)(hr_stage *stage);
} hr_stage_ops;

struct hr_stage {
    const hr_stage_ops *ops;
};

static inline hr_status hr_stage_next(hr_stage *stage, hr_batch **batch, hr_error *err)
{
    return stage->ops->next(stage, batch, err);
}

static inline hr_status hr_stage_reset(hr_stage *stage, const hr_position *position, hr_error *err)
{
    return stage->ops->reset(stage, position, err);
}

static inline hr_position hr_stage_position(const hr_stage *stage)
{
    return stage->ops->position(stage);
}

static inline void hr_stage_close(hr_stage *stage)
{
    if (stage) stage->ops->close(stage);
}
