#include "io/trace.h"

#include "core/base/buf.h"
#include "core/base/clock.h"
#include "io/files/output.h"
#include "io/files/overwrite_guard.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#define OPENING "{\"otherData\":{\"version\":"

#if defined HR_CUDA && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
/* Profilers attach through this variable. NVTX is headers alone, and loads what it names. */
#define NVTX_ATTACHED() (getenv("NVTX_INJECTION64_PATH") != NULL)
#define NVTX_PUSH(name) nvtxRangePushA(name)
#define NVTX_POP() nvtxRangePop()
#else
#define NVTX_ATTACHED() false
#define NVTX_PUSH(name) (void)(name)
#define NVTX_POP() (void)0
#endif

/* About 100 MB, which trace viewers still open. */
#define MAX_SPANS 1000000
#define FLUSH_BYTES (256 << 10)

struct hr_trace {
    bool has_file;
    int process;
    int64_t origin;
    pthread_mutex_t lock;
    hr_output *output;
    hr_buf text;
    int64_t spans;
    bool has_row;
    hr_error failure;
};

static bool add_text(hr_trace *trace, const char *text)
{
    return hr_buf_append(&trace->text, text, strlen(text));
}

/* Bytes outside ASCII are escaped too, so that a name that is not UTF-8 cannot spoil the file. */
static bool add_string(hr_trace *trace, const char *text)
{
    bool ok = add_text(trace, "\"");
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        bool plain = *at >= ' ' && *at < 0x7F && *at != '"' && *at != '\\';
        ok &= plain ? hr_buf_append(&trace->text, at, 1)
                    : hr_buf_printf(&trace->text, "\\u%04x", *at);
    }
    return ok && add_text(trace, "\"");
}

static bool add_label(hr_trace *trace, const char *kind, int thread, const char *name)
{
    return hr_buf_printf(&trace->text,
                         "{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s\",\"args\":{\"name\":",
                         trace->process, thread, kind) &&
           add_string(trace, name) && add_text(trace, "}}");
}

/* Microseconds are printed from integers, since "%f" follows the locale. */
static bool add_span(hr_trace *trace, int thread, const char *name, int64_t start, int64_t length)
{
    return hr_buf_printf(&trace->text,
                         ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%d,\"ts\":%" PRId64
                         ".%03d,\"dur\":%" PRId64 ".%03d,\"name\":",
                         trace->process, thread, start / 1000, (int)(start % 1000), length / 1000,
                         (int)(length % 1000)) &&
           add_string(trace, name) && add_text(trace, "}");
}

static void flush(hr_trace *trace)
{
    (void)hr_output_write(trace->output, trace->text.data, trace->text.size, &trace->failure);
    trace->text.size = 0;
}

void hr_trace_add(hr_trace *trace, const char *row, const char *name, int64_t start, int64_t end)
{
    if (!trace || !trace->has_file) return;
    int thread = row ? 1 << 30 : gettid(); /* above every thread's id */
    pthread_mutex_lock(&trace->lock);
    if (!trace->failure.status && trace->spans < MAX_SPANS) {
        bool ok = true;
        if (row && !trace->has_row) {
            ok = add_text(trace, ",\n") && add_label(trace, "thread_name", thread, row);
            trace->has_row = ok;
        }
        if (++trace->spans == MAX_SPANS) name = "the trace is full";
        if (!ok || !add_span(trace, thread, name, start - trace->origin, end - start))
            (void)hr_no_memory(&trace->failure);
        else if (trace->text.size >= FLUSH_BYTES)
            flush(trace);
    }
    pthread_mutex_unlock(&trace->lock);
}

hr_trace_span hr_trace_begin(hr_trace *trace, const char *name)
{
    if (trace) NVTX_PUSH(name);
    return (hr_trace_span){trace, name, hr_now()};
}

int64_t hr_trace_end(hr_trace_span span)
{
    int64_t end = hr_now();
    hr_trace_add(span.trace, NULL, span.name, span.start, end);
    if (span.trace) NVTX_POP();
    return end - span.start;
}

hr_status hr_trace_open(const char *path, hr_trace **opened, hr_error *err)
{
    *opened = NULL;
    if (!path && !NVTX_ATTACHED()) return HR_OK;
    if (path && hr_is_other_kind_of_file(path, OPENING))
        return hr_fail(err, HR_EEXIST, "%s: it exists, and is not a trace", path);
    hr_trace *trace = hr_calloc(1, sizeof *trace);
    if (!trace) return hr_no_memory(err);
    pthread_mutex_init(&trace->lock, NULL);
    trace->process = getpid();
    trace->origin = hr_now();
    hr_status status = HR_OK;
    if (path) {
        bool ok = add_text(trace, OPENING "1},\"traceEvents\":[\n") &&
                  add_label(trace, "process_name", 0, "headrace");
        status = ok ? hr_output_open(NULL, path, true, &trace->output, err) : hr_no_memory(err);
        trace->has_file = !status;
    }
    if (status)
        hr_trace_close(trace);
    else
        *opened = trace;
    return status;
}

hr_status hr_trace_status(hr_trace *trace, hr_error *err)
{
    if (!trace) return HR_OK;
    pthread_mutex_lock(&trace->lock);
    hr_status status = trace->failure.status ? hr_error_copy(err, &trace->failure) : HR_OK;
    pthread_mutex_unlock(&trace->lock);
    return status;
}

void hr_trace_close(hr_trace *trace)
{
    if (!trace) return;
    bool whole = trace->has_file && !trace->failure.status && add_text(trace, "\n]}\n");
    if (whole) flush(trace);
    if (whole && !trace->failure.status)
        (void)hr_output_commit(trace->output, NULL);
    else
        hr_output_abort(trace->output);
    hr_buf_free(&trace->text);
    pthread_mutex_destroy(&trace->lock);
    hr_free(trace);
}
