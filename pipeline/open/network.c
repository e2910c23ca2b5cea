#include "pipeline/open/network.h"

#include "io/remote/transport.h"

/* Of the cache: about what a block with its margins takes while it is fetched. */
#define BYTES_PER_THREAD (512 << 10)

hr_status hr_network_open(hr_network *network, const hr_budget *budget, hr_error *err)
{
    /* Most readers never meet a URL, so the share is not taken yet. */
    network->remote =
        hr_remote_create(hr_budget_offer(budget, HR_BUDGET_REMOTE_CACHE, HR_UNLIMITED));
    if (!network->remote) return hr_no_memory(err);
    hr_remote_mount(network->remote, &network->filesystem);
    return HR_OK;
}

void hr_network_take_memory(hr_network *network, hr_budget *budget)
{
    if (network->fetch_ahead_bytes || !hr_remote_is_used(network->remote)) return;
    (void)hr_budget_take(budget, HR_BUDGET_REMOTE_CACHE, HR_UNLIMITED);
    (void)hr_budget_take(budget, HR_BUDGET_REMOTE_PREFETCH, HR_UNLIMITED);
    /* That is the share, unless the cache has its least size, which is always allowed. */
    network->fetch_ahead_bytes = hr_remote_budget(network->remote) / 2;
}

hr_status hr_network_start_pool(hr_network *network, int threads, hr_error *err)
{
    if (network->io_pool) return HR_OK;
    hr_pool **pool = network->shared_pool ? network->shared_pool : &network->io_pool;
    if (!*pool) *pool = hr_pool_create(threads, "headrace-io", err);
    if (*pool && network->shared_pool) network->io_pool = hr_pool_retain(*pool);
    return network->io_pool ? HR_OK : HR_ENOMEM;
}

int hr_network_threads(const hr_network *network)
{
    return (int)HR_MIN(hr_remote_budget(network->remote) / BYTES_PER_THREAD, HR_CONNECTIONS);
}

void hr_network_close(hr_network *network)
{
    hr_context_release(network->io_pool);
    hr_remote_free(network->remote);
}
