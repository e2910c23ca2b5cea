#include "io/remote/s3/credentials.h"

#include "core/threads/pool.h"

#include <errno.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define NEVER ((time_t)INT64_MAX)
/* Seconds before their end at which keys are renewed, as by AWS's own tools. */
#define LEAD ((time_t)15 * 60)
/* Whatever a run gives, those who waited for it get so many seconds to try that. */
#define LEAST_USE 2

static void *run_process(void *data)
{
    hr_credentials *self = data;
    struct hr_process_run *run = &self->run;
    pthread_setname_np(pthread_self(), "headrace-keys");
    (void)hr_credential_process_run(self->config, self->patience, run->cancel_event, &run->result,
                                    &run->error);
    run->ended = true;
    eventfd_write(self->wake_event, 1);
    return NULL;
}

static void take_result(hr_credentials *self, time_t now)
{
    const hr_process_keys *result = &self->run.result;
    hr_aws_keys *keys = &self->config->keys;
    self->failure = self->run.error;
    if (!self->failure.status) {
        self->renewals += memcmp(keys, &result->keys, sizeof *keys) != 0;
        *keys = result->keys;
        self->wait_from = result->expires ? result->expires : NEVER;
    } else if (!keys->id[0]) {
        self->wait_from = NEVER;
    }
    if (self->awaited) self->wait_from = HR_MAX(self->wait_from, now + LEAST_USE);
    self->awaited = false;
    /* A process may fail, or repeat keys that it has stored, so it is asked again halfway. */
    time_t left = self->wait_from - now;
    self->renew_at = self->wait_from - HR_MIN(left / 2, LEAD);
}

static void start_run(hr_credentials *self, time_t now)
{
    struct hr_process_run *run = &self->run;
    run->ended = false;
    run->error.status = HR_OK;
    run->cancel_event = eventfd(0, EFD_CLOEXEC);
    if (run->cancel_event < 0)
        hr_fail_errno(&run->error, errno, "credential_process", "start its program");
    else if (hr_thread_start(&run->thread, run_process, self, &run->error))
        close(run->cancel_event);
    else
        run->started = true;
    if (!run->started) take_result(self, now);
}

static void join_run(struct hr_process_run *run)
{
    pthread_join(run->thread, NULL);
    close(run->cancel_event);
    run->started = false;
}

bool hr_credentials_ready(hr_credentials *self, time_t now)
{
    if (!self->config->process[0]) return true;
    if (self->run.started && self->run.ended) {
        join_run(&self->run);
        take_result(self, now);
    }
    self->awaited = now >= self->wait_from;
    if (!self->run.started && now >= self->renew_at) start_run(self, now);
    return !self->awaited;
}

bool hr_credentials_discard(hr_credentials *self)
{
    if (!self->config->process[0] || !self->config->keys.id[0]) return false;
    self->renew_at = 0;
    self->wait_from = 0;
    return true;
}

void hr_credentials_stop(hr_credentials *self)
{
    if (!self->run.started) return;
    eventfd_write(self->run.cancel_event, 1);
    join_run(&self->run);
}
