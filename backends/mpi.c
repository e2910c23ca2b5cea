#include "backends/mpi.h"

#include "core/base/clock.h"
#include "core/base/shared_library.h"

#include <limits.h>
#include <stdlib.h>

/* Open MPI 3 to 5. Its handles are the addresses of exported objects. */
#define LIBRARY "libmpi.so.40"
enum { THREAD_SERIALIZED = 2, LONGEST_NAP_NS = 200000 };

typedef struct mpi_status {
    int64_t opaque[8];
} mpi_status;

static struct {
    int (*MPI_Initialized)(int *flag);
    int (*MPI_Finalized)(int *flag);
    int (*MPI_Init_thread)(int *argc, char ***argv, int required, int *provided);
    int (*MPI_Query_thread)(int *provided);
    int (*MPI_Is_thread_main)(int *flag);
    int (*MPI_Finalize)(void);
    int (*MPI_Comm_set_errhandler)(void *comm, void *handler);
    int (*MPI_Comm_rank)(void *comm, int *rank);
    int (*MPI_Comm_size)(void *comm, int *size);
    int (*MPI_Isend)(const void *data, int count, void *type, int to, int tag, void *comm,
                     void **request);
    int (*MPI_Test)(void **request, int *flag, mpi_status *status);
    int (*MPI_Iprobe)(int from, int tag, void *comm, int *flag, mpi_status *status);
    int (*MPI_Get_count)(const mpi_status *status, void *type, int *count);
    int (*MPI_Recv)(void *data, int count, void *type, int from, int tag, void *comm,
                    mpi_status *status);
    void *ompi_mpi_comm_world, *ompi_mpi_byte, *ompi_mpi_errors_return;
} mpi;
static int own_rank, rank_count;
static hr_error start_failure;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Finalizing waits for all ranks. One that fails leaves without it, so that mpirun ends the job. */
static void finish(int status, void *unused)
{
    (void)unused;
    int finished = 0;
    pthread_mutex_lock(&lock);
    if (!status && !mpi.MPI_Finalized(&finished) && !finished) mpi.MPI_Finalize();
    pthread_mutex_unlock(&lock);
}

static hr_status load(hr_error *err)
{
    static const hr_symbol functions[] = {
        {"MPI_Initialized", &mpi.MPI_Initialized},
        {"MPI_Finalized", &mpi.MPI_Finalized},
        {"MPI_Init_thread", &mpi.MPI_Init_thread},
        {"MPI_Query_thread", &mpi.MPI_Query_thread},
        {"MPI_Is_thread_main", &mpi.MPI_Is_thread_main},
        {"MPI_Finalize", &mpi.MPI_Finalize},
        {"MPI_Comm_set_errhandler", &mpi.MPI_Comm_set_errhandler},
        {"MPI_Comm_rank", &mpi.MPI_Comm_rank},
        {"MPI_Comm_size", &mpi.MPI_Comm_size},
        {"MPI_Isend", &mpi.MPI_Isend},
        {"MPI_Test", &mpi.MPI_Test},
        {"MPI_Iprobe", &mpi.MPI_Iprobe},
        {"MPI_Get_count", &mpi.MPI_Get_count},
        {"MPI_Recv", &mpi.MPI_Recv},
    };
    static const hr_symbol handles[] = {
        {"ompi_mpi_comm_world", &mpi.ompi_mpi_comm_world},
        {"ompi_mpi_byte", &mpi.ompi_mpi_byte},
        {"ompi_mpi_errors_return", &mpi.ompi_mpi_errors_return},
    };
    /* Open MPI's own plugins need its symbols. */
    hr_shared_library library = {.file = LIBRARY,
                                 .symbols = functions,
                                 .symbol_count = HR_COUNT(functions),
                                 .failure = HR_EDEVICE,
                                 .global = true};
    if (hr_shared_library_load(&library, err)) {
        hr_error_prefix(err, "channels need Open MPI");
        return HR_EDEVICE;
    }
    /* A host that links it has its own copy of each handle, which only the global scope finds. */
    hr_shared_library process = {
        .symbols = handles, .symbol_count = HR_COUNT(handles), .failure = HR_EDEVICE};
    if (hr_shared_library_load(&process, NULL))
        return hr_fail(err, HR_EDEVICE, LIBRARY " is not Open MPI");
    return HR_OK;
}

static hr_status initialise(hr_error *err)
{
    int started = 0, provided = 0;
    if (mpi.MPI_Initialized(&started) || started) return HR_OK;
    if (mpi.MPI_Init_thread(NULL, NULL, THREAD_SERIALIZED, &provided) ||
        provided < THREAD_SERIALIZED)
        return hr_fail(err, HR_EDEVICE, "MPI cannot start with threads");
    mpi.MPI_Comm_set_errhandler(mpi.ompi_mpi_comm_world, mpi.ompi_mpi_errors_return);
    return on_exit(finish, NULL) ? hr_no_memory(err) : HR_OK;
}

static void start(void)
{
    /* Without a launcher, MPI would start a daemon for one rank that has no one to talk to. */
    bool by_open_mpi = getenv("OMPI_COMM_WORLD_SIZE") || getenv("PMIX_RANK");
    if (!by_open_mpi && !getenv("PMI_RANK"))
        hr_error_set(&start_failure, HR_EDEVICE,
                     "channels need a process that mpirun or srun started");
    /* Under Hydra, which sets this, Open MPI would take each process for a job of its own. */
    else if (!by_open_mpi && getenv("MPI_LOCALNRANKS"))
        hr_error_set(&start_failure, HR_EDEVICE,
                     "channels need Open MPI, but the launcher of MPICH or Intel MPI started this "
                     "process; use Open MPI's mpirun");
    else if (!load(&start_failure) && !initialise(&start_failure) &&
             (mpi.MPI_Comm_rank(mpi.ompi_mpi_comm_world, &own_rank) ||
              mpi.MPI_Comm_size(mpi.ompi_mpi_comm_world, &rank_count)))
        hr_error_set(&start_failure, HR_EDEVICE, "MPI does not tell this process's rank");
}

hr_status hr_mpi_start(int *rank, int *ranks, hr_error *err)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start);
    *rank = own_rank;
    *ranks = rank_count;
    return start_failure.status ? hr_error_copy(err, &start_failure) : HR_OK;
}

/* MPI's own waits spin, which would take a core from decoding or training. */
static void nap(int64_t since)
{
    struct timespec time = hr_timespec(HR_MIN((hr_now() - since) / 8, LONGEST_NAP_NS));
    if (time.tv_nsec > 5000) nanosleep(&time, NULL);
}

/* Takes the lock, unless the host has ended MPI. */
static bool enter(void)
{
    int finished = 0;
    pthread_mutex_lock(&lock);
    if (!mpi.MPI_Finalized(&finished) && !finished) return true;
    pthread_mutex_unlock(&lock);
    return false;
}

/* Open MPI mostly bears calls from a thread that the host has not allowed, so they are not refused.
 * But a failure on such a thread says so. */
static hr_status explain(hr_status status, hr_error *err)
{
    int level = 0, is_main = 0;
    if (status != HR_EIO || !enter()) return status;
    bool allowed = mpi.MPI_Query_thread(&level) || level >= THREAD_SERIALIZED ||
                   mpi.MPI_Is_thread_main(&is_main) || is_main;
    pthread_mutex_unlock(&lock);
    if (!allowed)
        hr_error_append(err, "; MPI was started for its main thread alone, so ask MPI_Init_thread "
                             "for MPI_THREAD_SERIALIZED or more");
    return status;
}

hr_status hr_mpi_send(int rank, int tag, const void *data, size_t size, hr_error *err)
{
    if (size > INT_MAX)
        return hr_fail(err, HR_EINVAL, "an item of %zu bytes is too large for MPI", size);
    void *request = NULL;
    mpi_status status;
    int code = 0, done = 0;
    for (int64_t start = hr_now(); !code && !done; nap(start)) {
        if (!enter()) return hr_fail(err, HR_ECLOSED, "MPI has been finalized");
        if (!request)
            code = mpi.MPI_Isend(data, (int)size, mpi.ompi_mpi_byte, rank, tag,
                                 mpi.ompi_mpi_comm_world, &request);
        if (!code) code = mpi.MPI_Test(&request, &done, &status);
        pthread_mutex_unlock(&lock);
    }
    if (!code) return HR_OK;
    return explain(hr_fail(err, HR_EIO, "cannot send to rank %d: MPI error %d", rank, code), err);
}

/* HR_END if none has come. */
static hr_status try_to_receive(int rank, int tag, hr_buf *message, hr_error *err)
{
    mpi_status status;
    int found = 0, size = 0;
    int code = mpi.MPI_Iprobe(rank, tag, mpi.ompi_mpi_comm_world, &found, &status);
    if (!code && !found) return HR_END;
    if (!code) code = mpi.MPI_Get_count(&status, mpi.ompi_mpi_byte, &size);
    message->size = 0;
    void *room = hr_buf_extend(message, (size_t)size);
    if (!room) return hr_no_memory(err);
    if (!code)
        code = mpi.MPI_Recv(room, size, mpi.ompi_mpi_byte, rank, tag, mpi.ompi_mpi_comm_world,
                            &status);
    return code ? hr_fail(err, HR_EIO, "cannot receive from rank %d: MPI error %d", rank, code)
                : HR_OK;
}

hr_status hr_mpi_receive(int rank, int tag, double timeout, const atomic_bool *stop,
                         hr_buf *message, hr_error *err)
{
    for (int64_t start = hr_now();; nap(start)) {
        if (!enter()) return hr_fail(err, HR_ECLOSED, "MPI has been finalized");
        hr_status status = try_to_receive(rank, tag, message, err);
        pthread_mutex_unlock(&lock);
        if (status != HR_END || (stop && *stop)) return explain(status, err);
        if (timeout > 0 && (double)(hr_now() - start) * 1e-9 > timeout)
            return explain(
                hr_fail(err, HR_EIO, "rank %d has not answered within the timeout", rank), err);
    }
}
