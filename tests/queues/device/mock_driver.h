/* What the files of the stand-in driver share. */
#pragma once

#include "tests/queues/device/mock_cuda.h"

#include <stdbool.h>

extern mock_cuda_controls mock_cuda;

CUcontext mock_current_context(void);
CUresult mock_refuse(CUresult result);
/* The result of a call that needs a context. */
CUresult mock_admit(const char *function, bool valid);
/* The same for one that the driver counts as unsafe while a graph is being captured. */
CUresult mock_admit_unsafe(const char *function, bool valid);
/* Whether it is a stream of the current context. */
bool mock_is_stream(CUstream stream);
/* Runs the late reads of the current context. */
void mock_wait_for_context(void);
