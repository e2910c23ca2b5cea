/* Rank 0 trains on Fashion-MNIST, and all other ranks read and parse their shares of each batch:
 *
 *     mpirun -n 3 ./train_over_mpi
 */
#include "training.h"

enum { EPOCHS = 2, SHARE = 60, MOST_LOADERS = 64 };

static void add_variables(hr_program *p)
{
    hr_add_var(p, .name = "image", .shape = {-1, 28, 28});
    hr_add_var(p, .name = "label", .dtype = HR_INT64, .shape = {-1});
}

/* These shares divide the set evenly. Otherwise send `_valid` too, and weigh the losses with it. */
static void load(session s, hr_program *p, int loader, int loaders)
{
    char rank[32], world_size[32];
    snprintf(rank, sizeof rank, "rank=%d", loader);
    snprintf(world_size, sizeof world_size, "world_size=%d", loaders);
    const char *files =
        hr_add_op(p, "open_files",
                  HR_STRING("file_names", FASHION_FOLDER "train-images-idx3-ubyte.gz",
                            FASHION_FOLDER "train-labels-idx1-ubyte.gz"),
                  HR_STRING("options", "names=image", "names=label", rank, world_size));
    const char *reader = add_batches(
        p, files, "cast(float32, in=image) | scale(1/255) | cast(int64, in=label)", SHARE);
    const char *channel = hr_add_op(p, "create_channel", HR_INT("to", 0));
    add_variables(p);
    hr_add_op(p, "read", HR_IN("Reader", reader), HR_OUT("Out", "image", "label"));
    hr_add_op(p, "send", HR_IN("Queue", channel), HR_IN("X", "image", "label"));
    run_startup(s, p);
    for (int epoch = 0; epoch < EPOCHS; epoch++) {
        while (check(hr_run(s.executor, p, .scope = s.scope, .error = &err)) == HR_OK) continue;
        check(hr_scope_reset_reader(s.scope, reader, &err));
        check(hr_scope_reset_reader(s.scope, channel, &err)); /* closes it, then opens it again */
    }
}

static void train(session s, hr_program *p, int loaders)
{
    int64_t ranks[MOST_LOADERS];
    for (int i = 0; i < loaders; i++) ranks[i] = i + 1;
    hr_op_arg from = {HR_ARG_INT, "from", (size_t)loaders, .ints = ranks};
    const char *channel = hr_add_op(p, "create_channel", from, HR_INT("join", 1));
    add_variables(p);
    hr_add_op(p, "recv", HR_IN("Queue", channel), HR_OUT("Out", "image", "label"));
    const char *loss =
        add_class_loss(p, hr_fc(p, hr_fc(p, "image", .size = 64, .act = "relu"), .size = 10));
    hr_minimize(p, loss, .optimizer = "adam");
    run_startup(s, p);
    for (int epoch = 1; epoch <= EPOCHS; epoch++) {
        epoch_result trained = run_epoch(s, (task){p, channel, loss}, 0);
        printf("epoch %d: %lld samples, loss %.4f\n", epoch, (long long)trained.samples,
               trained.score);
    }
}

static int number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? (int)strtol(text, NULL, 10) : 0;
}

int main(void)
{
    int rank = number_in("OMPI_COMM_WORLD_RANK"), loaders = number_in("OMPI_COMM_WORLD_SIZE") - 1;
    if (loaders < 1 || loaders > MOST_LOADERS || 60000 % (loaders * SHARE)) {
        fputs("usage: mpirun -n 2|3|5|6|9 train_over_mpi\n", stderr);
        return 2;
    }
    session s = open_session();
    hr_program *p = hr_program_create();
    if (rank)
        load(s, p, rank - 1, loaders);
    else
        train(s, p, loaders);
    close_session(s);
    hr_program_free(p);
    return 0;
}
