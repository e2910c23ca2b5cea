/* What a thread of the pool is doing, so that a time-out can name it. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

typedef struct hr_activity {
    _Atomic(const char *) phase;
    atomic_int_fast64_t record; /* its offset in the job */
    pthread_mutex_t lock;
    char file[800]; /* that it read last in this job, or "" */
} hr_activity;

/* Until the next call, this thread's files are noted in `activity`, which may be NULL. */
void hr_activity_watch(hr_activity *activity);
/* Call it before I/O that may block. */
void hr_activity_note_file(const char *path);
