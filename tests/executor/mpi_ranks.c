/* Under `mpirun -n 3`: ranks 1 and 2 read shares of FILE and send them to rank 0, which compares
 * what it receives with a reader of its own. The other modes break off in some way. */
#include "examples/training.h"

#include <dlfcn.h>

enum { SHARE = 8, EPOCHS = 3 };

static const char *mode, *file;
static session s;
static hr_program *p;

static int is(const char *name)
{
    return strcmp(mode, name) == 0;
}

static void load(int rank)
{
    const char *files = hr_add_op(p, "open_files", HR_STRING("file_names", file),
                                  HR_STRING("options", rank == 1 ? "rank=0" : "rank=1",
                                            "world_size=2", "shuffle_mode=global"));
    const char *reader = add_batches(p, files, "ints", SHARE),
               *channel = hr_add_op(p, "create_channel", HR_INT("to", 0));
    hr_add_op(p, "read", HR_IN("Reader", reader), HR_OUT("Out", "ids", "_valid"));
    hr_add_op(p, "send", HR_IN("Queue", channel), HR_IN("X", "ids", "_valid"));
    run_startup(s, p);
    /* mpirun ends this rank once the trainer has given up. */
    while (is("silent") || is("hosted")) pause();
    if (is("leaving") && rank == 2) return;
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        int sent = 0;
        while (check(hr_run(s.executor, p, .scope = s.scope, .error = &err)) == HR_OK) sent++;
        if (is("stopping")) printf("sent %d\n", sent);
        check(hr_scope_reset_reader(s.scope, reader, &err));
        check(hr_scope_reset_reader(s.scope, channel, &err));
    }
}

/* Rows that are not valid may repeat any good one. */
static int same_rows(const hr_batch *got, const hr_batch *expected)
{
    int64_t rows = hr_batch_size(expected);
    const char *valid = hr_tensor_data(hr_batch_get(expected, "_valid"));
    if (hr_batch_size(got) != rows ||
        memcmp(hr_tensor_data(hr_batch_get(got, "_valid")), valid, (size_t)rows) != 0)
        return 0;
    const hr_tensor *a = hr_batch_get(got, "ids"), *b = hr_batch_get(expected, "ids");
    const int64_t *at = hr_tensor_lod(a, 0, NULL), *bt = hr_tensor_lod(b, 0, NULL);
    for (int64_t i = 0; i < rows; i++)
        if (valid[i] && (at[i + 1] - at[i] != bt[i + 1] - bt[i] ||
                         memcmp((const int64_t *)hr_tensor_data(a) + at[i],
                                (const int64_t *)hr_tensor_data(b) + bt[i],
                                (size_t)(at[i + 1] - at[i]) * sizeof *at) != 0))
            return 0;
    return 1;
}

static void train(void)
{
    int join = !is("in-turn");
    const char *channel = hr_add_op(p, "create_channel", HR_INT("from", 1, 2), HR_INT("join", join),
                                    HR_FLOAT("timeout", is("silent") || is("hosted") ? 0.2 : 60));
    const char *taken = channel;
    if (is("buffered") || is("hosted")) {
        taken = hr_add_op(p, "create_py_reader", HR_IN("blocking_queue", channel));
        taken = hr_add_op(p, "create_double_buffer_reader", HR_IN("UnderlyingReader", taken));
        hr_add_op(p, "read", HR_IN("Reader", taken), HR_OUT("Out", "ids", "_valid"));
    } else {
        hr_add_op(p, "recv", HR_IN("Queue", channel), HR_OUT("Out", "ids", "_valid"));
    }
    run_startup(s, p);
    hr_reader *local[2] = {0};
    int readers = join ? 1 : 2;
    for (int i = 0; i < readers; i++)
        if (!(local[i] =
                  low_level_reader(.source = file, .parser_chain = "ints", .shuffle = 1,
                                   .shuffle_mode = "global", .batch_size = 2 * SHARE / readers,
                                   .rank = i, .world_size = readers, .error = &err)))
            check(err.status);
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        int steps = 0, equal = 0;
        hr_batch *got, *expected;
        for (int i = 0; i < readers; i++) check(hr_reader_set_epoch(local[i], epoch, &err));
        for (; (steps < 3 || !(is("stopping") || (is("buffered") && !epoch))) &&
               check(hr_run(s.executor, p, .scope = s.scope, .fetch = HR_NAMES("ids", "_valid"),
                                           .results = &got, .error = &err)) == HR_OK;
             steps++) {
            equal += check(hr_reader_next(local[steps % readers], &expected, &err)) == HR_OK &&
                     same_rows(got, expected);
            hr_batch_release(got);
            hr_batch_release(expected);
        }
        printf("%d of %d equal\n", equal, steps);
        check(hr_scope_reset_reader(s.scope, taken, &err));
    }
    for (int i = 0; i < readers; i++) hr_reader_close(local[i]);
}

/* Both loaders send the packed rows of the whole file, under names that say nothing. */
static void load_packed(void)
{
    const char *reader = hr_add_op(p, "open_files", HR_STRING("file_names", file),
                                   HR_STRING("options", "pack=cut", "pack_length=5", "shard=none"));
    reader = hr_add_op(p, "create_parser_reader", HR_IN("UnderlyingReader", reader),
                       HR_STRING("parser_chain", "ints"));
    const char *channel = hr_add_op(p, "create_channel", HR_INT("to", 0));
    hr_add_op(p, "read", HR_IN("Reader", reader), HR_OUT("Out", "rows", "parts", "places", "ends"));
    hr_add_op(p, "send", HR_IN("Queue", channel), HR_IN("X", "ends", "rows"));
    run_startup(s, p);
    while (check(hr_run(s.executor, p, .scope = s.scope, .error = &err)) == HR_OK) continue;
    check(hr_scope_close_queue(s.scope, channel, &err));
}

static void print_packed(void)
{
    const char *reader =
        hr_add_op(p, "create_channel", HR_INT("from", 1, 2), HR_INT("join", is("packed-joined")));
    reader = hr_add_op(p, "create_py_reader", HR_IN("blocking_queue", reader));
    reader = hr_add_op(p, "create_batch_reader", HR_IN("UnderlyingReader", reader),
                       HR_INT("batch_size", 3));
    hr_add_op(p, "read", HR_IN("Reader", reader), HR_OUT("Out", "ends", "rows"));
    run_startup(s, p);
    hr_batch *got;
    check(hr_run(s.executor, p, .scope = s.scope, .fetch = HR_NAMES("ends"), .results = &got,
                 .error = &err));
    const hr_tensor *ends = hr_batch_get(got, "ends");
    for (int64_t i = 0; i < hr_tensor_count(ends); i++)
        printf("%d ", ((const int32_t *)hr_tensor_data(ends))[i]);
    hr_batch_release(got);
}

static void run_packed(int rank)
{
    hr_add_var(p, .name = "rows", .dtype = HR_INT64, .shape = {-1, 5});
    hr_add_var(p, .name = "parts", .dtype = HR_INT32, .shape = {-1, 5});
    hr_add_var(p, .name = "places", .dtype = HR_INT32, .shape = {-1, 5});
    hr_add_var(p, .name = "ends", .dtype = HR_INT32, .shape = {-1});
    if (rank)
        load_packed();
    else
        print_packed();
}

/* As a host does that knows nothing of threads. */
static int start_mpi(void)
{
    int (*init)(int *, char ***) = NULL;
    void *library = dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL);
    if (library) *(void **)&init = dlsym(library, "MPI_Init");
    return init && init(NULL, NULL) == 0;
}

int main(int argc, char **argv)
{
    const char *rank = getenv("OMPI_COMM_WORLD_RANK");
    if (argc != 3 || !rank) return 2;
    mode = argv[1];
    file = argv[2];
    if (is("hosted") && !start_mpi()) return 2;
    s = open_session();
    p = hr_program_create();
    hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1}, .lod_levels = 1);
    hr_add_var(p, .name = "_valid", .dtype = HR_BOOL, .shape = {-1});
    if (is("packed") || is("packed-joined"))
        run_packed(*rank - '0');
    else if (*rank == '0')
        train();
    else
        load(*rank - '0');
    close_session(s);
    hr_program_free(p);
    return 0;
}
