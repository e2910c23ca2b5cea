/* How virtual ranks divide an epoch. Nothing here that shapes a stream may depend on the world
 * size, or on how many of them one process has. */
#pragma once

#include "pipeline/open/origin.h"
#include "pipeline/options/resolve.h"

/* Refuses a source that cannot be read so. */
hr_status hr_virtual_check(const hr_resolved_options *options, const hr_source *source,
                           hr_error *err);
hr_shard_kind hr_virtual_shard_kind(const hr_reader_options *options, const hr_selection *whole,
                                    bool by_position);
/* Completes the selection of one of them, whose `options` these are. */
void hr_virtual_select(const hr_resolved_options *options, hr_selection *own);
/* Gives the first one's selection the streams that all will share, if the source has any. */
hr_status hr_virtual_share_streams(const hr_resolved_options *options, hr_selection *first,
                                   hr_error *err);
