/* Predicts clicks from Criteo's rows: 13 counts, and 26 ids that share one table of embeddings with
 * sparse gradients. A tenth of the rows is held out. */
#include "training.h"

enum { COLUMNS = 26, BUCKETS = 10000 };

static task build(const char *path, int is_test)
{
    hr_program *p = hr_program_create();
    const char *files = hr_add_op(p, "open_files", HR_STRING("file_names", path),
                                  HR_STRING("options", is_test ? "split=0.9:1" : "split=0:0.9"));
    const char *reader = add_batches(p, files,
                                     "criteo | log1p(in=dense) | hash(10000, disjoint=true, "
                                     "in=sparse) | cast(float32, in=label)",
                                     256);
    const char *dense = hr_add_var(p, .name = "dense", .shape = {-1, 13});
    const char *sparse = hr_add_var(p, .name = "sparse", .dtype = HR_INT64, .shape = {-1, COLUMNS});
    const char *label = hr_add_var(p, .name = "label", .shape = {-1, 1});
    hr_add_op(p, "read", HR_IN("Reader", reader), HR_OUT("Out", dense, sparse, label));

    const char *vectors =
        hr_embedding(p, sparse, .rows = (int64_t)COLUMNS * BUCKETS, .size = 8, .sparse = 1);
    vectors = hr_add_op(p, "reshape", HR_IN("X", vectors), HR_INT("shape", 0, -1));
    const char *features = hr_add_op(p, "concat", HR_IN("X", dense, vectors), HR_INT("axis", 1));
    const char *logit = hr_fc(p, hr_fc(p, features, .size = 64, .act = "relu"), .size = 1);
    const char *losses =
        hr_add_op(p, "sigmoid_cross_entropy_with_logits", HR_IN("X", logit), HR_IN("Label", label));
    const char *loss = hr_add_op(p, "mean", HR_IN("X", losses));
    if (!is_test) hr_minimize(p, loss, .optimizer = "adam", .learning_rate = 0.005, .lazy = 1);
    return (task){p, reader, loss};
}

int main(int argc, char **argv)
{
    int epochs = argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (epochs < 1) {
        fputs("usage: train_clicks CRITEO_ROWS EPOCHS\n", stderr);
        return 2;
    }
    train_and_test(build(argv[1], 0), build(argv[1], 1), epochs, "held-out log loss");
    return 0;
}
