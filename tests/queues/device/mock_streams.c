/* The stand-in driver's streams and events, with late reads and graph capture. */
#include "tests/queues/device/mock_driver.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define MAX_STREAMS 256

struct CUstream_st {
    _Atomic(CUcontext) context; /* NULL once destroyed */
};

/* A place in the work of one stream, or of all of a context's if `stream` is NULL. */
typedef struct mark {
    CUcontext context;
    CUstream stream;
    int64_t reads; /* that were queued before it */
} mark;

struct CUevent_st {
    CUcontext context;
    mark recorded;
    bool captured;
};

typedef struct late_read late_read;
struct late_read {
    late_read *next;
    mark place;
    const void *memory;
    size_t size;
    char expected[];
};

static struct CUstream_st streams[MAX_STREAMS];
static atomic_uint streams_made;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* of the reads and of events' marks */
static late_read *reads;
static int64_t reads_queued;
static int torn_reads;

static _Atomic(CUstream) capturing;
static atomic_bool capture_spoilt;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

/* ---- Late reads ---- */

void mock_cuda_read_late(CUstream stream, const void *memory, size_t size)
{
    late_read *added = malloc(sizeof *added + size);
    if (!added || !mock_is_stream(stream)) abort();
    pthread_mutex_lock(&lock);
    *added = (late_read){reads, {mock_current_context(), stream, reads_queued++}, memory, size};
    memcpy(added->expected, memory, size);
    reads = added;
    pthread_mutex_unlock(&lock);
}

static bool comes_before(mark read, mark end)
{
    return read.context == end.context && (!end.stream || read.stream == end.stream) &&
           read.reads < end.reads;
}

/* All of them if `end` is NULL. */
static void run_reads(const mark *end)
{
    pthread_mutex_lock(&lock);
    for (late_read **link = &reads; *link;) {
        late_read *read = *link;
        if (end && !comes_before(read->place, *end)) {
            link = &read->next;
            continue;
        }
        torn_reads += memcmp(read->memory, read->expected, read->size) != 0;
        *link = read->next;
        free(read);
    }
    pthread_mutex_unlock(&lock);
}

int mock_cuda_torn_reads(void)
{
    run_reads(NULL);
    return torn_reads;
}

void mock_wait_for_context(void)
{
    run_reads(&(mark){mock_current_context(), NULL, INT64_MAX});
}

/* ---- Graph capture, in the global mode ---- */

static CUresult spoil_capture(void)
{
    capture_spoilt = true;
    return mock_refuse(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
}

CUresult mock_admit_unsafe(const char *function, bool valid)
{
    if (capturing && thread_mode != CU_STREAM_CAPTURE_MODE_RELAXED) return spoil_capture();
    return mock_admit(function, valid);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
    CUstreamCaptureMode before = thread_mode;
    thread_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
    bool valid = mock_is_stream(stream) && mode == CU_STREAM_CAPTURE_MODE_GLOBAL;
    CUresult result = mock_admit(__func__, valid && thread_mode == mode);
    if (!result) capturing = stream;
    return result;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
    *graph = NULL;
    if (atomic_exchange(&capturing, NULL) != stream) return mock_refuse(CUDA_ERROR_INVALID_VALUE);
    return atomic_exchange(&capture_spoilt, false) ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED
                                                   : CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
    *status = stream == capturing ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return mock_admit(__func__, stream == CU_STREAM_LEGACY || stream->context);
}

/* ---- Streams ---- */

bool mock_is_stream(CUstream stream)
{
    if (stream == CU_STREAM_LEGACY) return true;
    return stream && stream != CU_STREAM_PER_THREAD && stream->context == mock_current_context();
}

/* Other flags are valid too, but would stall the default stream. A destroyed stream's handle is
 * given out again as late as possible, so that a use of it is noticed. */
CUresult cuStreamCreate(CUstream *stream, unsigned flags)
{
    CUresult result = mock_admit(__func__, flags == CU_STREAM_NON_BLOCKING);
    if (result) return result;
    do {
        *stream = &streams[streams_made++ % MAX_STREAMS];
    } while ((*stream)->context);
    (*stream)->context = mock_current_context();
    mock_cuda.streams++;
    return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream)
{
    CUresult result = mock_admit(__func__, stream != CU_STREAM_LEGACY && mock_is_stream(stream));
    if (result) return result;
    stream->context = NULL;
    mock_cuda.streams--;
    return CUDA_SUCCESS;
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
    *context = stream == CU_STREAM_LEGACY ? mock_current_context() : stream->context;
    return mock_admit(__func__, *context);
}

/* ---- Events ---- */

static bool is_event(CUevent event)
{
    return event && event->context == mock_current_context();
}

/* Other flags are valid too, but would make the host spin. */
CUresult cuEventCreate(CUevent *event, unsigned flags)
{
    CUresult result = mock_admit(__func__, flags & CU_EVENT_BLOCKING_SYNC);
    if (result) return result;
    *event = calloc(1, sizeof **event);
    if (!*event) return CUDA_ERROR_OUT_OF_MEMORY;
    (*event)->context = mock_current_context();
    mock_cuda.live++;
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
    CUresult result = mock_admit(__func__, is_event(event));
    if (result) return result;
    free(event);
    mock_cuda.live--;
    return CUDA_SUCCESS;
}

static void record(CUevent event, CUstream stream)
{
    pthread_mutex_lock(&lock);
    event->recorded = (mark){event->context, stream, reads_queued};
    event->captured = stream && stream == capturing;
    pthread_mutex_unlock(&lock);
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
    CUresult result = mock_admit(__func__, mock_is_stream(stream) && is_event(event));
    if (!result) record(event, stream);
    return result;
}

CUresult cuCtxRecordEvent(CUcontext context, CUevent event)
{
    if (capturing) return spoil_capture();
    CUresult result = mock_admit(__func__, mock_cuda.version >= 12050 && event->context == context);
    if (!result) record(event, NULL);
    return result;
}

/* An event that was recorded in a capture stands for no work that will run. */
static CUresult wait_for(CUevent event)
{
    pthread_mutex_lock(&lock);
    bool captured = event->captured;
    mark end = event->recorded;
    pthread_mutex_unlock(&lock);
    if (captured) return spoil_capture();
    run_reads(&end);
    return CUDA_SUCCESS;
}

/* The event may be another GPU's. */
CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags)
{
    if (!event) return mock_refuse(CUDA_ERROR_INVALID_VALUE);
    if (stream == capturing) return spoil_capture();
    CUresult result = mock_admit(__func__, mock_is_stream(stream) && !flags);
    return result ? result : wait_for(event);
}

CUresult cuEventSynchronize(CUevent event)
{
    CUresult result = mock_admit_unsafe(__func__, is_event(event));
    return result ? result : wait_for(event);
}
