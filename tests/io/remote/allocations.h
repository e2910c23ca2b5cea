#pragma once

#include <headrace/headrace.h>

/* Opens a reader of one thread and takes its first batch, with each allocation failing in turn. The
 * result must be the usual batch or HR_ENOMEM. */
void assert_each_allocation_may_fail(hr_reader_options options);
