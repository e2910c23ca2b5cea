#include "pipeline/open/network.h"

#include "io/remote/transport.h"

/* Of the cache: about what a block with its margins takes while it is fetched. */
#define BYTES_PER_THREAD (512 << 10)

static void name_thread(void *unused)
{
    (void)unused;
    pthread_setname_np(pthread_self(), "headrace-io");
}

static hr_status start_io_pool_if_needed(hr_network *network, hr_source_plan *plan, hr_error *err)
{
    if (network->io_pool || !hr_remote_is_used(network->remote)) return HR_OK;
    int threads = (int)HR_MIN(hr_remote_budget(network->remote) / BYTES_PER_THREAD, HR_CONNECTIONS);
    if (!(network->io_pool = hr_pool_create(threads, name_thread, NULL, err))) return HR_ENOMEM;
    plan->pool = network->io_pool;
    return HR_OK;
}

static hr_status name_sources(hr_source_plan *plan, hr_error *err)
{
    const char **names = hr_arena_calloc(plan->arena, plan->sources.count, sizeof *names);
    hr_status rc = names ? HR_OK : hr_no_memory(err);
    for (size_t i = 0; i < plan->sources.count && !rc; i++)
        if (hr_is_url(names[i] = plan->sources.items[i]))
            rc = hr_url_name(plan->settings->filesystem, names[i], true, &names[i], err);
    if (!rc) plan->sources.items = names;
    return rc;
}

hr_status hr_network_open_sources(hr_network *network, int64_t memory_limit, hr_source_plan *plan,
                                  hr_source **source, const char **format, hr_error *err)
{
    *source = NULL;
    if (!(network->remote = hr_remote_create(memory_limit))) return hr_no_memory(err);
    hr_remote_mount(network->remote, &network->filesystem);
    hr_status rc = name_sources(plan, err);
    if (!rc) rc = start_io_pool_if_needed(network, plan, err);
    if (!rc) rc = hr_sources_open(plan, source, format, err);
    /* A local list may have named some. */
    if (!rc) rc = start_io_pool_if_needed(network, plan, err);
    if (rc || network->io_pool || !(*source)->may_block) return rc;
    /* The program's callbacks may compute too, so they get no more threads than the pool has. */
    int threads = (int)HR_MIN((*source)->parts, hr_pool_seats(plan->pool));
    network->io_pool = hr_pool_create(threads, name_thread, NULL, err);
    return network->io_pool ? HR_OK : HR_ENOMEM;
}

void hr_network_close(hr_network *network)
{
    hr_context_release(network->io_pool);
    hr_remote_free(network->remote);
}
