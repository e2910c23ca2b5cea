#include "pipeline/options/launcher.h"

#include "core/base/number.h"
#include "core/threads/cores.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MOST_RANKS (1 << 30)
#define SAME_DATA                                                                              \
    "%s started %" PRId64 " ranks (%s), which would all get the same data; set shard=auto to " \
    "share it out, or shard=none if that is meant"

/* What becomes of a reader that is not told to shard, in one of several ranks. */
typedef enum unshared {
    ALLOWED, /* the tasks may be unrelated */
    NOTED,   /* released programs run so, which rules out a refusal */
    REFUSED
} unshared;

typedef struct launcher {
    const char *name, *rank, *world_size, *local_ranks;
    unshared unshared;
    bool may_bind; /* ranks to cores of their own */
} launcher;

enum { TORCHRUN, PADDLE, OPEN_MPI, PMI, SRUN };

/* The innermost first, since srun may start mpirun's proxies, and either may start torchrun. */
static const launcher launchers[] = {
    [TORCHRUN] = {"torchrun", "RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", REFUSED, false},
    [PADDLE] = {"Paddle's launcher", "PADDLE_TRAINER_ID", "PADDLE_TRAINERS_NUM",
                "PADDLE_LOCAL_SIZE", NOTED, false},
    [OPEN_MPI] = {"mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
                  "OMPI_COMM_WORLD_LOCAL_SIZE", REFUSED, true},
    [PMI] = {"mpirun", "PMI_RANK", "PMI_SIZE", "MPI_LOCALNRANKS", NOTED, true},
    [SRUN] = {"srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_STEP_TASKS_PER_NODE", ALLOWED,
              true},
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

/* With --mpi=pmi2, srun sets PMI's rank and size too, but not the count of local ranks. */
static bool is_pmi_of_srun(void)
{
    const launcher *pmi = &launchers[PMI], *srun = &launchers[SRUN];
    return variable(pmi->local_ranks) < 0 && variable(pmi->rank) == variable(srun->rank) &&
           variable(pmi->world_size) == variable(srun->world_size);
}

static const launcher *find_launcher(void)
{
    for (size_t i = 0; i < HR_COUNT(launchers); i++)
        if (variable(launchers[i].rank) >= 0 && variable(launchers[i].world_size) > 0)
            return i == PMI && is_pmi_of_srun() ? &launchers[SRUN] : &launchers[i];
    return NULL;
}

int hr_launcher_rank(int64_t *rank, int64_t *world_size)
{
    const launcher *found = find_launcher();
    if (!found || found->unshared == ALLOWED) return 0;
    *rank = variable(found->rank);
    *world_size = variable(found->world_size);
    return 1;
}

int64_t hr_rank_cores(void)
{
    const launcher *found = find_launcher();
    int64_t cores = hr_cpu_cores();
    if (!found) return cores;
    int64_t shared = found->may_bind ? sysconf(_SC_NPROCESSORS_ONLN) : cores;
    return HR_MIN(cores, HR_MAX(shared / HR_MAX(variable(found->local_ranks), 1), 1));
}

static bool asks_launcher(const hr_reader_options *options)
{
    return options->shard && strcmp(options->shard, "auto") == 0;
}

static unshared judge(const hr_reader_options *options, const launcher *found)
{
    bool is_told = options->shard || options->world_size;
    return !is_told && found && variable(found->world_size) > 1 ? found->unshared : ALLOWED;
}

hr_status hr_resolve_shard(hr_reader_options *options, hr_error *err)
{
    const launcher *found = find_launcher();
    if (options->shard && (options->world_size || options->rank))
        return hr_fail(err, HR_EINVAL, "give either shard, or rank and world_size");
    if (asks_launcher(options)) {
        options->rank = found ? variable(found->rank) : 0;
        options->world_size = found ? variable(found->world_size) : 1;
    }
    if (options->rank && !options->world_size)
        return hr_fail(err, HR_EINVAL, "rank needs world_size");
    if (options->world_size && options->rank >= options->world_size)
        return hr_fail(err, HR_EINVAL, "rank must be below world_size (%" PRId64 "), not %" PRId64,
                       options->world_size, options->rank);
    if (judge(options, found) == REFUSED)
        return hr_fail(err, HR_EINVAL, SAME_DATA, found->name, variable(found->world_size),
                       found->world_size);
    return HR_OK;
}

/* A rank that is left out is 0. With another world size, ranks may share a shard on purpose. */
static bool lacks_rank(const hr_reader_options *options, const launcher *found)
{
    return !options->rank && variable(found->rank) > 0 && options->world_size > 1 &&
           options->world_size == variable(found->world_size);
}

void hr_note_unshared(const hr_reader_options *options, hr_notes *notes)
{
    const launcher *found = find_launcher();
    if (!found && asks_launcher(options))
        hr_note(notes, "shard=auto found no launcher's variables, so this process reads "
                       "everything; give rank and world_size, which are 0 and 1 if it runs alone");
    else if (found && judge(options, found) == NOTED)
        hr_note(notes, SAME_DATA, found->name, variable(found->world_size), found->world_size);
    else if (found && lacks_rank(options, found))
        hr_note(notes,
                "%s is %" PRId64 ", but this reader takes the share of rank 0; give rank beside "
                "world_size, or shard=auto in place of both",
                found->rank, variable(found->rank));
}
