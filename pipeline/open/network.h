/* What a reader needs for reads that wait: a remote for URLs, and an I/O pool, whose threads do the
 * waiting in place of the pool's. Zeroed is closed. */
#pragma once

#include "core/base/budget.h"
#include "core/threads/pool.h"
#include "io/remote/remote.h"

typedef struct hr_network {
    hr_filesystem filesystem; /* for the reader's settings; takes URLs once this is open */
    hr_remote *remote;
    hr_pool *io_pool;          /* NULL until there is a URL, or a source that may block */
    int64_t fetch_ahead_bytes; /* 0 until there is a URL */
    /* Optional: where several networks keep a reference to the one I/O pool that they all use. */
    hr_pool **shared_pool;
} hr_network;

hr_status hr_network_open(hr_network *network, const hr_budget *budget, hr_error *err);
/* Takes the remote's shares of memory, once, if it has been given a URL by now. Where a step is the
 * first to read a URL, less may be left than the remote was made with; it then holds no more than
 * that step's own files. */
void hr_network_take_memory(hr_network *network, hr_budget *budget);
/* Starts the I/O pool with so many threads, unless it runs already. */
hr_status hr_network_start_pool(hr_network *network, int threads, hr_error *err);
/* As many threads as the remote's cache has room for. */
int hr_network_threads(const hr_network *network);
/* After the source is closed. */
void hr_network_close(hr_network *network);
