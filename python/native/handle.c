/* Taking turns at a reader, and closing it whatever its callbacks are doing. */
#include "native.h"

#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

#define TURN_POLL_US 200
#define SIGNAL_POLL_NS 20000000
/* How long to wait for callbacks, which may never return; and at exit, for the library alone. */
#define CALLBACK_PATIENCE_S 0.5
#define EXIT_PATIENCE_S 3.0

static handle *open_handles;
static atomic_int closings;
static double last_hope; /* the time after which an exit waits for none of them */
static unsigned long exiting_thread;

typedef struct closing {
    void *owned;
    bool (*close)(void *owned);
    PyObject *callbacks;
} closing;

void handle_adopt(handle *self, void *owned, bool (*close)(void *owned), PyObject *callbacks)
{
    self->owned = owned;
    self->close = close;
    self->callbacks = callbacks && PyTuple_Size(callbacks) ? Py_NewRef(callbacks) : NULL;
    self->forks = fork_count;
    self->next = open_handles;
    if (self->next) self->next->link = &self->next;
    self->link = &open_handles;
    open_handles = self;
}

static void finish_closing(closing job)
{
    PyGILState_STATE gil;
    if (job.close(job.owned) && job.callbacks && enter_python(&gil)) {
        Py_DECREF(job.callbacks);
        leave_python(gil);
    }
    atomic_fetch_sub(&closings, 1);
}

static void *run_closing(void *data)
{
    closing job = *(closing *)data;
    free(data);
    finish_closing(job);
    return NULL;
}

static void pause_briefly(void)
{
    PyThreadState *thread = PyEval_SaveThread();
    usleep(TURN_POLL_US);
    PyEval_RestoreThread(thread);
}

static bool joins_soon(pthread_t closer)
{
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    until.tv_nsec += SIGNAL_POLL_NS;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    PyThreadState *thread = PyEval_SaveThread();
    bool joined = pthread_timedjoin_np(closer, NULL, &until) == 0;
    PyEval_RestoreThread(thread);
    return joined;
}

/* Closes on a thread of its own, since the caller may be one that closing joins, or a callback may
 * be stuck. After `patience` seconds, that thread is left to finish alone. */
static void start_closing(closing job, double patience, bool interruptible)
{
    atomic_fetch_add(&closings, 1);
    double hope = seconds_now() + (job.callbacks ? CALLBACK_PATIENCE_S : EXIT_PATIENCE_S);
    if (hope > last_hope) last_hope = hope;
    pthread_t closer;
    closing *moved = malloc(sizeof *moved);
    if (moved) *moved = job;
    if (!moved || pthread_create(&closer, NULL, run_closing, moved)) {
        free(moved);
        if (callback_depth) return;
        PyThreadState *thread = PyEval_SaveThread();
        finish_closing(job);
        PyEval_RestoreThread(thread);
        return;
    }
    for (int64_t waited = 0; (double)waited < patience * 1e9; waited += SIGNAL_POLL_NS) {
        if (joins_soon(closer)) return;
        if (interruptible && is_interrupted()) break;
    }
    pthread_detach(closer);
}

static double patience_for(const handle *self)
{
    return callback_depth ? 0 : self->callbacks ? CALLBACK_PATIENCE_S : INFINITY;
}

/* While a thread is in a call, it closes as it leaves. What a fork inherited is left alone. */
static void shut(handle *self, double patience, bool interruptible)
{
    self->closed = true;
    if (self->link) {
        *self->link = self->next;
        if (self->next) self->next->link = self->link;
        self->link = NULL;
    }
    if (!self->owned || self->user || self->forks != fork_count) return;
    closing job = {self->owned, self->close, self->callbacks};
    self->owned = NULL;
    self->callbacks = NULL;
    start_closing(job, patience, interruptible);
}

static bool is_usable(const handle *self)
{
    if (self->forks != fork_count)
        PyErr_SetString(
            PyExc_RuntimeError,
            "this reader was inherited through fork, without its threads: make a new one in "
            "this process");
    else if (self->closed && exiting_thread && exiting_thread != PyThread_get_thread_ident())
        PyErr_SetNone(PyExc_SystemExit); /* ends a daemon thread without a traceback */
    else if (self->closed)
        PyErr_SetString(PyExc_ValueError, "the reader is closed");
    else if (self->user == PyThread_get_thread_ident())
        PyErr_SetString(PyExc_RuntimeError,
                        "the reader cannot be called by code that it is running");
    else
        return true;
    return false;
}

bool handle_enter(handle *self)
{
    if (!is_usable(self)) return false;
    /* Those who wait go first, or a loop would never let another thread in. */
    if (self->user || self->waiting) {
        self->waiting++;
        bool usable;
        do {
            pause_briefly();
            usable = !is_interrupted() && is_usable(self);
        } while (usable && self->user);
        self->waiting--;
        if (!usable) return false;
    }
    self->user = PyThread_get_thread_ident();
    return true;
}

void handle_leave(handle *self)
{
    self->user = 0;
    if (self->closed) shut(self, patience_for(self), false);
}

PyObject *handle_close(handle *self, PyObject *Py_UNUSED(unused))
{
    shut(self, patience_for(self), true);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

int handle_traverse(handle *self, visitproc visit, void *arg)
{
    Py_VISIT(Py_TYPE((PyObject *)self));
    Py_VISIT(self->callbacks);
    return 0;
}

/* In a cycle, this runs before the collector takes the callbacks apart. */
void handle_finalize(handle *self)
{
    shut(self, patience_for(self), false);
}

void handle_dealloc(handle *self)
{
    PyObject_GC_UnTrack(self);
    handle_finalize(self);
    free_instance((PyObject *)self);
}

double seconds_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* One that a daemon thread is calling stays open: that thread is about to stop without a word. */
PyObject *close_all_handles(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(unused))
{
    exiting_thread = PyThread_get_thread_ident();
    for (handle **link = &open_handles; *link;)
        if ((*link)->user)
            link = &(*link)->next;
        else
            shut(*link, 0, false);
    while (atomic_load(&closings) && seconds_now() < last_hope) pause_briefly();
    forbid_python();
    Py_RETURN_NONE;
}

void forget_closings(void)
{
    atomic_store(&closings, 0);
}
