/* Spans of time, for a Chrome trace file and as NVTX ranges. Any thread may add them. */
#pragma once

#include "core/base/error.h"

typedef struct hr_trace hr_trace;

/* Writes to `path`, which appears when the trace is closed. With a NULL path, `*trace` feeds only
 * an attached NVTX profiler, and is NULL if there is none. Every call accepts a NULL trace. */
hr_status hr_trace_open(const char *path, hr_trace **trace, hr_error *err);
/* The first failure to write, if there was one. */
hr_status hr_trace_status(hr_trace *trace, hr_error *err);
void hr_trace_close(hr_trace *trace);

typedef struct hr_trace_span {
    hr_trace *trace;
    const char *name;
    int64_t start;
} hr_trace_span;

/* A span ends on the thread where it began, and spans of one thread nest. */
hr_trace_span hr_trace_begin(hr_trace *trace, const char *name);
/* Returns its nanoseconds, also without a trace. */
int64_t hr_trace_end(hr_trace_span span);

/* Adds a span that is over, timed by hr_now(), to the file alone. It goes to the row named `row`,
 * of which a trace has one, or with NULL to this thread's. */
void hr_trace_add(hr_trace *trace, const char *row, const char *name, int64_t start, int64_t end);
