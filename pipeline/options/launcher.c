#include "pipeline/options/launcher.h"

#include "core/base/number.h"
#include "core/threads/cores.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_RANKS (1 << 30)

typedef struct launcher {
    const char *name, *rank, *world_size, *local_ranks;
    bool starts_ranks; /* SLURM's variables are also set for a script that runs alone */
    bool may_bind;     /* ranks to cores of their own */
} launcher;

/* The innermost first, since srun may start torchrun. */
static const launcher launchers[] = {
    {"torchrun", "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", true, false},
    {"mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE", true,
     true},
    {"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE", false, true},
};

/* -1 if it is not set, or no count. */
static int64_t variable(const char *name)
{
    const char *text = getenv(name);
    int64_t value;
    /* SLURM lists tasks per node as "4(x2),3". */
    if (!text || !hr_parse_int64(text, strcspn(text, "(,"), &value)) return -1;
    return value >= 0 && value <= MOST_RANKS ? value : -1;
}

static const launcher *find_launcher(void)
{
    for (size_t i = 0; i < HR_COUNT(launchers); i++)
        if (variable(launchers[i].rank) >= 0 && variable(launchers[i].world_size) > 0)
            return &launchers[i];
    return NULL;
}

int64_t hr_rank_cores(void)
{
    const launcher *found = find_launcher();
    int64_t cores = hr_cpu_cores();
    if (!found) return cores;
    int64_t shared = found->may_bind ? sysconf(_SC_NPROCESSORS_ONLN) : cores;
    return HR_MIN(cores, HR_MAX(shared / HR_MAX(variable(found->local_ranks), 1), 1));
}

hr_status hr_resolve_shard(hr_reader_options *options, hr_error *err)
{
    const launcher *found = find_launcher();
    if (options->shard && (options->world_size || options->rank))
        return hr_fail(err, HR_EINVAL, "give either shard, or rank and world_size");
    if (options->shard && strcmp(options->shard, "auto") == 0) {
        options->rank = found ? variable(found->rank) : 0;
        options->world_size = found ? variable(found->world_size) : 1;
    }
    if (options->rank && !options->world_size)
        return hr_fail(err, HR_EINVAL, "rank needs world_size");
    if (options->world_size && options->rank >= options->world_size)
        return hr_fail(err, HR_EINVAL, "rank must be below world_size (%" PRId64 "), not %" PRId64,
                       options->world_size, options->rank);
    if (!options->shard && !options->world_size && found && found->starts_ranks &&
        variable(found->world_size) > 1)
        return hr_fail(err, HR_EINVAL,
                       "%s started %" PRId64 " ranks (%s), which would all get the same data; set "
                       "shard=auto to share it out, or shard=none if that is meant",
                       found->name, variable(found->world_size), found->world_size);
    return HR_OK;
}
