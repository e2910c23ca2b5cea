/* An executor: a runtime, and a cache of plans. A run takes a plan out of the cache, so threads
 * that run one program at once each have their own temporaries. */
#include "executor/run/plan.h"

/* The plans that are kept; the one that has been idle longest goes first. */
enum { CACHE_SIZE = 128 };

typedef struct entry entry;
struct entry {
    hr_plan *plan;
    uint64_t program, revision;
    bool own_fetches;
    entry *next;
};

struct hr_executor {
    hr_runtime *runtime;
    bool no_cache;
    pthread_mutex_t lock;
    entry *idle; /* the last used first */
    int idle_count;
};

hr_executor *hr_executor_create(const hr_executor_options *given, hr_error *err)
{
    hr_executor_options options;
    hr_runtime *runtime = NULL;
    if (hr_take_options(&options, sizeof options, given, err) ||
        hr_runtime_create(&options, &runtime, err))
        return NULL;
    hr_executor *executor = hr_calloc(1, sizeof *executor);
    if (!executor) {
        hr_object_release(&runtime->object);
        (void)hr_no_memory(err);
        return NULL;
    }
    executor->runtime = runtime;
    executor->no_cache = options.no_cache;
    pthread_mutex_init(&executor->lock, NULL);
    return executor;
}

hr_runtime *hr_executor_runtime(const hr_executor *executor)
{
    return executor->runtime;
}

static void free_entries(entry *first)
{
    for (entry *next; first; first = next) {
        next = first->next;
        hr_plan_free(first->plan);
        hr_free(first);
    }
}

void hr_executor_free(hr_executor *executor)
{
    if (!executor) return;
    free_entries(executor->idle);
    pthread_mutex_destroy(&executor->lock);
    hr_object_release(&executor->runtime->object);
    hr_free(executor);
}

static hr_status read_request(const hr_executor *executor, const hr_program *program,
                              const hr_run_options *given, hr_run_options *options,
                              hr_plan_request *request)
{
    hr_error *err = given ? given->error : NULL;
    hr_status status = hr_take_options(options, sizeof *options, given, err);
    if (status) return status;
    if (options->results) *options->results = NULL;
    if (!executor) return hr_fail(err, HR_EINVAL, "the executor is NULL");
    if (options->place < 0 || options->place >= executor->runtime->place_count)
        return hr_fail(err, HR_EINVAL, "the executor has no place %lld", (long long)options->place);
    if (options->feed_count && !options->feeds)
        return hr_fail(err, HR_EINVAL, "feed_count is set, but not feeds");
    *request = (hr_plan_request){0, executor->runtime->places[options->place], options->feeds,
                                 options->feed_count, options->fetch};
    return hr_program_status(program, err);
}

hr_plan *hr_executor_prepare(hr_executor *executor, const hr_program *program,
                             const hr_run_options *given)
{
    hr_run_options options;
    hr_plan_request request;
    hr_plan *plan = NULL;
    if (!read_request(executor, program, given, &options, &request))
        (void)hr_plan_create(executor->runtime, program, &request, &plan, options.error);
    return plan;
}

static bool serves(const entry *cached, const hr_plan_request *request)
{
    const hr_plan *plan = cached->plan;
    if (plan->root->context->device != request->device || plan->feed_count != request->feed_count ||
        cached->own_fetches != !request->fetch)
        return false;
    for (size_t i = 0; i < plan->feed_count; i++) {
        const char *name = request->feeds[i].name;
        if (name ? strcmp(name, plan->feeds[i]->name) : !plan->by_column[i]) return false;
    }
    for (size_t i = 0; request->fetch && i < plan->fetch_count; i++)
        if (!request->fetch[i] || strcmp(request->fetch[i], plan->fetch_names[i])) return false;
    return !request->fetch || !request->fetch[plan->fetch_count];
}

static entry *unlink_entry(hr_executor *executor, entry **link)
{
    entry *taken = *link;
    *link = taken->next;
    taken->next = NULL;
    executor->idle_count--;
    return taken;
}

/* Prefers a plan that is still bound to the scope. Plans of earlier revisions go to `outdated`. */
static entry *take(hr_executor *executor, const hr_program *program, const hr_plan_request *request,
                   uint64_t scope, entry **outdated)
{
    entry **best = NULL;
    for (entry **link = &executor->idle; *link;) {
        entry *at = *link;
        if (at->program == program->id && at->revision != program->revision) {
            unlink_entry(executor, link)->next = *outdated;
            *outdated = at;
            continue;
        }
        if (at->program == program->id && serves(at, request)) {
            best = link;
            if (at->plan->bound.id == scope) break;
        }
        link = &at->next;
    }
    return best ? unlink_entry(executor, best) : NULL;
}

static void put_back(hr_executor *executor, entry *used)
{
    entry *evicted = NULL;
    pthread_mutex_lock(&executor->lock);
    used->next = executor->idle;
    executor->idle = used;
    if (++executor->idle_count > CACHE_SIZE) {
        entry **link = &executor->idle;
        while ((*link)->next) link = &(*link)->next;
        evicted = unlink_entry(executor, link);
    }
    pthread_mutex_unlock(&executor->lock);
    free_entries(evicted);
}

static hr_status obtain(hr_executor *executor, const hr_program *program,
                        const hr_plan_request *request, const hr_scope *scope, entry **out,
                        hr_error *err)
{
    entry *outdated = NULL;
    pthread_mutex_lock(&executor->lock);
    *out = take(executor, program, request, hr_scope_stamp_of(scope).id, &outdated);
    pthread_mutex_unlock(&executor->lock);
    free_entries(outdated);
    if (*out) return HR_OK;
    *out = hr_malloc(sizeof **out);
    if (!*out) return hr_no_memory(err);
    **out = (entry){NULL, program->id, program->revision, .own_fetches = !request->fetch};
    hr_status status = hr_plan_create(executor->runtime, program, request, &(*out)->plan, err);
    if (status) hr_free(*out);
    return status;
}

hr_status hr_executor_run(hr_executor *executor, const hr_program *program,
                          const hr_run_options *given)
{
    hr_run_options options;
    hr_plan_request request;
    entry *used = NULL;
    hr_status status = read_request(executor, program, given, &options, &request);
    if (!status) status = obtain(executor, program, &request, options.scope, &used, options.error);
    if (status) return status;
    hr_stopping_begin(&used->plan->stopping, &options);
    status = hr_plan_run(used->plan, options.scope, options.feeds, options.results, options.error);
    if (executor->no_cache)
        free_entries(used);
    else
        put_back(executor, used);
    return status;
}

hr_profile_entry hr_executor_profile(hr_executor *executor, size_t index)
{
    pthread_mutex_lock(&executor->runtime->lock);
    const hr_counter *timer = executor->runtime->timers;
    for (; timer && index; index--) timer = timer->next;
    pthread_mutex_unlock(&executor->runtime->lock);
    if (!timer) return (hr_profile_entry){0};
    return (hr_profile_entry){timer->name, timer->calls, (double)timer->nanoseconds * 1e-9};
}
