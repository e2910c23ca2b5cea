/* Open MPI, loaded on first use. Any thread may call it: one at a time goes in, and waits sleep. */
#pragma once

#include "core/base/buf.h"

#include <stdatomic.h>

/* Starts MPI unless the host has, and then ends it when the process exits with status 0. */
hr_status hr_mpi_start(int *rank, int *ranks, hr_error *err);
/* Returns when `data` is free again, which for a large message takes a receiver. */
hr_status hr_mpi_send(int rank, int tag, const void *data, size_t size, hr_error *err);
/* Replaces `message` with the next one. HR_END once `stop`, which may be NULL, is set; HR_EIO after
 * `timeout` seconds, unless that is 0. */
hr_status hr_mpi_receive(int rank, int tag, double timeout, const atomic_bool *stop,
                         hr_buf *message, hr_error *err);
