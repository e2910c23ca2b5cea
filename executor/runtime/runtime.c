#include "executor/runtime/runtime.h"

#include "backends/devices.h"
#include "core/base/clock.h"
#include "core/random/rng.h"

#include <unistd.h>

hr_status hr_take_options(void *ours, size_t size, const void *theirs, hr_error *err)
{
    memset(ours, 0, size);
    if (!theirs) return HR_OK;
    size_t given = *(const size_t *)theirs;
    if (given < sizeof given) return hr_fail(err, HR_EINVAL, "the options' struct_size is not set");
    memcpy(ours, theirs, HR_MIN(given, size));
    for (size_t at = size; at < given; at++)
        if (((const uint8_t *)theirs)[at])
            return hr_fail(err, HR_EINVAL, "an option is set that needs a newer headrace");
    return HR_OK;
}

static hr_status grant_rights(hr_runtime *runtime, const hr_executor_options *options,
                              hr_error *err)
{
    hr_rights *rights = &runtime->rights;
    hr_arena *arena = &runtime->arena;
    runtime->restricted_files.rights = rights;
    hr_status status = hr_rights_grant(rights, HR_MAY_READ, options->readable, arena, err);
    if (!status) status = hr_rights_grant(rights, HR_MAY_WRITE, options->writable, arena, err);
    return status ? status : hr_rights_grant(rights, HR_MAY_LOAD, options->plugins, arena, err);
}

static hr_status find_places(hr_runtime *runtime, const char *const *names, hr_error *err)
{
    size_t count = hr_names_count(names);
    if (count > HR_MAX_PLACES) return hr_fail(err, HR_EINVAL, "more than %d places", HR_MAX_PLACES);
    runtime->place_count = (int)HR_MAX(count, 1);
    hr_status status = HR_OK;
    for (size_t i = 0; !status && i < count; i++)
        status = hr_device_get(names[i], &runtime->places[i], err);
    return status;
}

static hr_status find_pool(hr_runtime *runtime, const hr_executor_options *options, hr_error *err)
{
    if (options->threads < 0 || options->threads > HR_MAX_THREADS)
        return hr_fail(err, HR_EINVAL, "threads must be from 0 to %d", HR_MAX_THREADS);
    hr_error why = {0};
    runtime->pool = options->context ? hr_pool_retain(options->context)
                                     : hr_context_create((int)options->threads, &why);
    return runtime->pool ? HR_OK : hr_error_copy(err, &why);
}

static void destroy(hr_object *object)
{
    hr_runtime *runtime = (hr_runtime *)object;
    hr_context_release(runtime->pool);
    pthread_mutex_destroy(&runtime->lock);
    hr_arena_free(&runtime->arena);
    hr_free(runtime);
}

hr_status hr_runtime_create(const hr_executor_options *options, hr_runtime **out, hr_error *err)
{
    hr_runtime *runtime = hr_calloc(1, sizeof *runtime);
    if (!runtime) return hr_no_memory(err);
    runtime->object = (hr_object){1, destroy};
    pthread_mutex_init(&runtime->lock, NULL);
    runtime->seed = options->seed ? options->seed : hr_key((uint64_t)hr_now(), (uint64_t)getpid());
    runtime->started = time(NULL);
    runtime->profile = options->profile;
    runtime->on_print = options->on_print;
    runtime->on_note = options->on_note;
    runtime->on_print_data = options->on_print_data;
    runtime->on_note_data = options->on_note_data;
    hr_status status = find_places(runtime, options->places, err);
    if (!status) status = grant_rights(runtime, options, err);
    if (!status) status = find_pool(runtime, options, err);
    if (status)
        destroy(&runtime->object);
    else
        *out = runtime;
    return status;
}

hr_counter *hr_runtime_counter(hr_runtime *runtime, hr_counter **list, const char *name)
{
    pthread_mutex_lock(&runtime->lock);
    while (*list && strcmp((*list)->name, name)) list = &(*list)->next;
    if (!*list) {
        hr_counter *added = hr_arena_calloc(&runtime->arena, 1, sizeof *added);
        if (added) {
            added->name = hr_arena_strdup(&runtime->arena, name);
            if (added->name) *list = added;
        }
    }
    hr_counter *counter = *list;
    pthread_mutex_unlock(&runtime->lock);
    return counter;
}

void hr_counter_add(hr_counter *counter, int64_t start)
{
    atomic_fetch_add_explicit(&counter->nanoseconds, hr_now() - start, memory_order_relaxed);
    atomic_fetch_add_explicit(&counter->calls, 1, memory_order_relaxed);
}
