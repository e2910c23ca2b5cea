/* Keeping a configuration's keys fresh. One thread calls all of this, and never waits for a
 * credential_process, which runs on a thread of its own. */
#pragma once

#include "io/remote/s3/credential_process.h"

#include <pthread.h>
#include <stdatomic.h>

/* Start with the first three members. `config` need not be loaded before the first call. */
typedef struct hr_credentials {
    hr_aws_config *config;
    int64_t patience; /* nanoseconds for one run of the process */
    int wake_event;   /* an eventfd, which is written when a run ends */

    int64_t renewals; /* how often the keys have changed */
    hr_error failure; /* of the last run */
    time_t renew_at;  /* from then on, a request starts a run */
    time_t wait_from; /* from then on, it also waits for that */
    bool awaited;

    struct hr_process_run {
        bool started;
        pthread_t thread;
        int cancel_event;
        atomic_bool ended; /* the rest is the thread's until then */
        hr_process_keys result;
        hr_error error;
    } run;
} hr_credentials;

/* Whether a request may go now, with the keys in `config`. If not, ask again after `wake_event`.
 * When a run fails, requests go with the old keys or none, since the server may not mind. */
bool hr_credentials_ready(hr_credentials *credentials, time_t now);
/* Has the next request wait for a new run. False unless a process has given the keys. */
bool hr_credentials_discard(hr_credentials *credentials);
/* Ends a run that is under way. */
void hr_credentials_stop(hr_credentials *credentials);
