/* What a reader needs for URLs: a remote, and an I/O pool, whose threads wait for it in place of
 * the pool's. Zeroed is closed. */
#pragma once

#include "io/remote/remote.h"
#include "pipeline/open/sources.h"

typedef struct hr_network {
    hr_filesystem filesystem; /* for the reader's settings; takes URLs once the sources open */
    hr_remote *remote;
    hr_pool *io_pool; /* NULL until there is a URL, or a source that may block */
} hr_network;

/* hr_sources_open(), for sources that may be or name URLs. In the plan, these lose their secrets,
 * and the I/O pool takes the place of the pool. */
hr_status hr_network_open_sources(hr_network *network, int64_t memory_limit, hr_source_plan *plan,
                                  hr_source **source, const char **format, hr_error *err);
/* After the source is closed. */
void hr_network_close(hr_network *network);
