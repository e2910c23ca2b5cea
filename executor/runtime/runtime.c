#include "executor/runtime/runtime.h"

#include "backends/devices.h"
#include "core/base/clock.h"
#include "core/random/rng.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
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

/* Like realpath(), also for a file that is yet to be made in an existing folder. */
static bool resolve(const char *path, char real[PATH_MAX])
{
    if (realpath(path, real)) return true;
    struct stat link;
    if (errno != ENOENT || !lstat(path, &link)) return false;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char folder[PATH_MAX], real_folder[PATH_MAX];
    return snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path) < PATH_MAX &&
           realpath(folder, real_folder) &&
           snprintf(real, PATH_MAX, "%s/%s", real_folder[1] ? real_folder : "", name) < PATH_MAX;
}

hr_status hr_runtime_allows(const hr_runtime *runtime, hr_right right, const char *path,
                            hr_error *err)
{
    static const char *const verbs[] = {"read", "write", "load the plugin"};
    static const char *const lists[] = {"readable", "writable", "plugins"};
    char real[PATH_MAX];
    bool resolved = resolve(path, real);
    for (const char *const *root = runtime->allowed[right]; *root; root++) {
        size_t length = strlen(*root);
        if (length == 1) return HR_OK; /* the root folder */
        if (resolved && !strncmp(real, *root, length) && (!real[length] || real[length] == '/'))
            return HR_OK;
    }
    return hr_fail(err, HR_EINVAL, "a loaded program may not %s '%s': it is not among the %s paths",
                   verbs[right], path, lists[right]);
}

static hr_status allow(hr_runtime *runtime, hr_right right, const char *const *paths, hr_error *err)
{
    size_t count = hr_names_count(paths);
    const char **roots = hr_arena_calloc(&runtime->arena, count + 1, sizeof *roots);
    if (!roots) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++) {
        char real[PATH_MAX];
        if (!resolve(paths[i], real)) return hr_fail_errno(err, errno, paths[i], "resolve");
        roots[i] = hr_arena_strdup(&runtime->arena, real);
        if (!roots[i]) return hr_no_memory(err);
    }
    runtime->allowed[right] = roots;
    return HR_OK;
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
    runtime->on_print_data = options->on_print_data;
    hr_status status = find_places(runtime, options->places, err);
    if (!status) status = allow(runtime, HR_MAY_READ, options->readable, err);
    if (!status) status = allow(runtime, HR_MAY_WRITE, options->writable, err);
    if (!status) status = allow(runtime, HR_MAY_LOAD, options->plugins, err);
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
