#include "io/remote/transport.h"

#include "core/base/clock.h"
#include "core/base/fault.h"
#include "core/threads/pool.h"
#include "io/files/url.h"
#include "io/remote/attempt.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define NEVER INT64_MAX
#define MILLISECOND ((int64_t)1000000)
#define CURL_HEARTBEAT (50 * MILLISECOND)

typedef struct queue {
    hr_request *first, *last;
} queue;

struct hr_transport {
    pthread_t thread;
    int poller, wake_event;

    pthread_mutex_t lock;
    queue ready;
    bool asleep, stopping;

    /* The thread's. */
    CURLM *multi;
    hr_policy policy;
    hr_attempt attempts[HR_CONNECTIONS];
    hr_attempt *idle[HR_CONNECTIONS];
    int idle_count;
    hr_request *pausing;
    queue awaiting_keys;
    int64_t curl_due; /* libcurl's timer */
    int64_t look_due; /* the first moment at which a pause or some patience may end */
};

static void push(queue *list, hr_request *request)
{
    request->next = NULL;
    if (list->first)
        list->last->next = request;
    else
        list->first = request;
    list->last = request;
}

static int on_socket(CURL *handle, curl_socket_t socket, int what, void *data, void *own)
{
    (void)handle;
    (void)own;
    const hr_transport *self = data;
    struct epoll_event event = {(what & CURL_POLL_IN ? EPOLLIN : 0) |
                                    (what & CURL_POLL_OUT ? EPOLLOUT : 0),
                                {.fd = socket}};
    /* A socket that cannot be watched stays silent, and times out. */
    if (what == CURL_POLL_REMOVE)
        epoll_ctl(self->poller, EPOLL_CTL_DEL, socket, NULL);
    else if (epoll_ctl(self->poller, EPOLL_CTL_ADD, socket, &event))
        epoll_ctl(self->poller, EPOLL_CTL_MOD, socket, &event);
    return 0;
}

static int on_timer(CURLM *multi, long milliseconds, void *data)
{
    (void)multi;
    ((hr_transport *)data)->curl_due =
        milliseconds < 0 ? NEVER : hr_now() + (int64_t)milliseconds * MILLISECOND;
    return 0;
}

/* Under the lock. Someone has waited longest for such a request. */
static void put_first(hr_transport *self, hr_request *request)
{
    request->next = self->ready.first;
    if (!request->next) self->ready.last = request;
    self->ready.first = request;
}

static void pause_until_due(hr_transport *self, hr_request *request)
{
    request->next = self->pausing;
    self->pausing = request;
    self->look_due = HR_MIN(self->look_due, request->due);
}

/* Sets a request for the Hub aside, while another resolves its file or the rate limit is used up.
 */
static bool holds_back(hr_transport *self, hr_request *request)
{
    hr_hub_route *route = request->route;
    /* One that has failed goes by itself, lest all take turns to wait for a silent server. */
    if (route->scout && !request->failures) {
        request->next = route->waiting;
        route->waiting = request;
        return true;
    }
    request->due = hr_hub_route_due(route, &self->policy.hub);
    if (request->due > hr_now()) {
        pause_until_due(self, request);
        return true;
    }
    if (!route->scout && hr_hub_route_needs_scout(route)) route->scout = request;
    return false;
}

static void release_waiting(hr_transport *self, hr_hub_route *route)
{
    pthread_mutex_lock(&self->lock);
    for (hr_request *each = route->waiting, *next; each; each = next) {
        next = each->next;
        put_first(self, each);
    }
    pthread_mutex_unlock(&self->lock);
    route->scout = route->waiting = NULL;
}

/* `request` is the one that it was for, or NULL. */
static void retire(hr_transport *self, hr_attempt *attempt, const hr_request *request)
{
    if (request && request->route && request->route->scout == request)
        release_waiting(self, request->route);
    attempt->reply.request = NULL;
    self->idle[self->idle_count++] = attempt;
}

static void begin(hr_transport *self, hr_request *request)
{
    if (hr_is_s3(request->address) &&
        !hr_credentials_ready(&self->policy.credentials, time(NULL))) {
        push(&self->awaiting_keys, request);
        return;
    }
    if (request->route && holds_back(self, request)) return;
    hr_attempt *attempt = self->idle[--self->idle_count];
    if (hr_attempt_begin(attempt, &self->policy, request) &&
        hr_curl.multi_add_handle(self->multi, attempt->handle) == CURLM_OK) {
        self->look_due = HR_MIN(self->look_due, attempt->heard_at + self->policy.patience);
        return;
    }
    retire(self, attempt, request);
    (void)hr_no_memory(&request->error);
    request->done(request);
}

static void end(hr_transport *self, hr_attempt *attempt, CURLcode code)
{
    hr_request *request = attempt->reply.request;
    hr_curl.multi_remove_handle(self->multi, attempt->handle);
    bool again = hr_attempt_end(attempt, &self->policy, code);
    retire(self, attempt, request);
    if (again)
        pause_until_due(self, request);
    else
        request->done(request);
}

static void drive(hr_transport *self, curl_socket_t socket, int events)
{
    int count;
    hr_curl.multi_socket_action(self->multi, socket, events, &count);
    for (;;) {
        const CURLMsg *message = hr_curl.multi_info_read(self->multi, &count);
        if (!message) return;
        char *attempt = NULL;
        hr_curl.easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &attempt);
        if (attempt) end(self, (hr_attempt *)(void *)attempt, message->data.result);
    }
}

/* Ends attempts that have been silent for too long, and pauses that are over. */
static void look_at_clock(hr_transport *self, int64_t now)
{
    self->look_due = NEVER;
    for (hr_attempt *each = self->attempts; each < self->attempts + HR_CONNECTIONS; each++) {
        if (!each->reply.request) continue;
        int64_t due = each->heard_at + self->policy.patience;
        if (due <= now)
            end(self, each, CURLE_OPERATION_TIMEDOUT);
        else
            self->look_due = HR_MIN(self->look_due, due);
    }
    pthread_mutex_lock(&self->lock);
    for (hr_request **link = &self->pausing; *link;) {
        hr_request *request = *link;
        if (request->due > now) {
            self->look_due = HR_MIN(self->look_due, request->due);
            link = &request->next;
            continue;
        }
        *link = request->next;
        put_first(self, request);
    }
    pthread_mutex_unlock(&self->lock);
}

/* They go first, as they came first. */
static void resume_with_keys(hr_transport *self)
{
    queue *waiting = &self->awaiting_keys;
    if (!waiting->first || !hr_credentials_ready(&self->policy.credentials, time(NULL))) return;
    pthread_mutex_lock(&self->lock);
    waiting->last->next = self->ready.first;
    if (!self->ready.first) self->ready.last = waiting->last;
    self->ready.first = waiting->first;
    pthread_mutex_unlock(&self->lock);
    waiting->first = NULL;
}

/* False once the transport is to stop. */
static bool begin_all(hr_transport *self)
{
    resume_with_keys(self);
    pthread_mutex_lock(&self->lock);
    self->asleep = false;
    while (self->ready.first && self->idle_count && !self->stopping) {
        hr_request *request = self->ready.first;
        self->ready.first = request->next;
        pthread_mutex_unlock(&self->lock);
        begin(self, request);
        pthread_mutex_lock(&self->lock);
    }
    self->asleep = true;
    bool going = !self->stopping;
    pthread_mutex_unlock(&self->lock);
    return going;
}

static void wait_and_drive(hr_transport *self)
{
    struct epoll_event events[HR_CONNECTIONS];
    int64_t due = HR_MIN(self->curl_due, self->look_due), left = HR_MAX(due - hr_now(), 0);
    int milliseconds =
        due == NEVER ? -1 : (int)HR_MIN((left + MILLISECOND - 1) / MILLISECOND, 60000);
    int count = epoll_wait(self->poller, events, HR_CONNECTIONS, milliseconds);
    for (const struct epoll_event *event = events; event < events + count; event++) {
        if (event->data.fd == self->wake_event)
            eventfd_read(self->wake_event, &(eventfd_t){0});
        else
            drive(self, event->data.fd,
                  (event->events & (EPOLLIN | EPOLLHUP | EPOLLERR) ? CURL_CSELECT_IN : 0) |
                      (event->events & EPOLLOUT ? CURL_CSELECT_OUT : 0));
    }
    int64_t now = hr_now();
    if (now >= self->curl_due) {
        /* libcurl does not repeat a timer that it takes to be still running, so it is kept going
         * slowly for as long as there are transfers. */
        self->curl_due = self->idle_count < HR_CONNECTIONS ? now + CURL_HEARTBEAT : NEVER;
        drive(self, CURL_SOCKET_TIMEOUT, 0);
    }
    if (now >= self->look_due && count >= 0) look_at_clock(self, now);
}

/* Connections are closed here too, where a SIGPIPE is blocked. */
static void *work(void *data)
{
    hr_transport *self = data;
    pthread_setname_np(pthread_self(), "headrace-net");
    while (begin_all(self)) wait_and_drive(self);
    /* libcurl 7.88 closes a socket that is still connecting before it says to stop watching it, and
     * by then the number may be another thread's. Nothing needs watching any more. */
    hr_curl.multi_setopt(self->multi, CURLMOPT_SOCKETFUNCTION, (curl_socket_callback)NULL);
    for (hr_attempt *each = self->attempts; each < self->attempts + HR_CONNECTIONS; each++) {
        if (each->reply.request) hr_curl.multi_remove_handle(self->multi, each->handle);
        hr_attempt_free(each);
    }
    hr_curl.multi_cleanup(self->multi);
    self->multi = NULL;
    return NULL;
}

/* Returns an errno value. */
static int open_poller(hr_transport *self)
{
    int code = hr_fault(HR_FAULT_OPEN);
    if (code) return code;
    self->poller = epoll_create1(EPOLL_CLOEXEC);
    if (self->poller < 0) return errno;
    self->wake_event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (self->wake_event < 0) return errno;
    struct epoll_event event = {EPOLLIN, {.fd = self->wake_event}};
    return epoll_ctl(self->poller, EPOLL_CTL_ADD, self->wake_event, &event) ? errno : 0;
}

static hr_status make_parts(hr_transport *self, hr_error *err)
{
    int code = open_poller(self);
    if (code) return hr_fail_errno(err, code, "the network", "watch");
    self->multi = hr_curl.multi_init();
    if (!self->multi) return hr_no_memory(err);
    hr_curl.multi_setopt(self->multi, CURLMOPT_SOCKETFUNCTION, on_socket);
    hr_curl.multi_setopt(self->multi, CURLMOPT_SOCKETDATA, self);
    hr_curl.multi_setopt(self->multi, CURLMOPT_TIMERFUNCTION, on_timer);
    hr_curl.multi_setopt(self->multi, CURLMOPT_TIMERDATA, self);
    hr_curl.multi_setopt(self->multi, CURLMOPT_MAXCONNECTS, (long)HR_CONNECTIONS);
    for (int i = HR_CONNECTIONS; i--;) retire(self, &self->attempts[i], NULL);
    return HR_OK;
}

static void free_transport(hr_transport *self)
{
    hr_policy_free(&self->policy);
    if (self->multi) hr_curl.multi_cleanup(self->multi);
    if (self->poller >= 0) close(self->poller);
    if (self->wake_event >= 0) close(self->wake_event);
    pthread_mutex_destroy(&self->lock);
    hr_free(self);
}

hr_status hr_transport_start(hr_aws_config *aws, hr_transport **transport, hr_error *err)
{
    hr_transport *self = hr_calloc(1, sizeof *self);
    if (!self) return hr_no_memory(err);
    self->poller = -1;
    self->wake_event = -1;
    self->curl_due = NEVER;
    self->look_due = NEVER;
    pthread_mutex_init(&self->lock, NULL);
    hr_status rc = hr_curl_load(err);
    if (!rc) rc = make_parts(self, err);
    if (!rc) rc = hr_policy_init(&self->policy, aws, self->wake_event, err);
    if (!rc) rc = hr_thread_start(&self->thread, work, self, err);
    if (rc) free_transport(self);
    *transport = rc ? NULL : self;
    return rc;
}

void hr_transport_submit(hr_transport *self, hr_request *request)
{
    pthread_mutex_lock(&self->lock);
    push(&self->ready, request);
    bool must_wake = self->asleep;
    self->asleep = false;
    pthread_mutex_unlock(&self->lock);
    if (must_wake) eventfd_write(self->wake_event, 1);
}

void hr_transport_stop(hr_transport *self)
{
    if (!self) return;
    pthread_mutex_lock(&self->lock);
    self->stopping = true;
    pthread_mutex_unlock(&self->lock);
    eventfd_write(self->wake_event, 1);
    pthread_join(self->thread, NULL);
    free_transport(self);
}
