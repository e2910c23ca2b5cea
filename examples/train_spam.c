/* Sorts messages into two classes by a bag of word embeddings. The batches are ragged: nothing is
 * padded. Each line is a class, a tab and a message, as in UCI's SMS Spam Collection. A fifth of
 * the lines is held out. */
#include "training.h"

#define CHAIN                                                            \
    "csv(label=0, text=1, separator=tab, header=false, quotes=false) | " \
    "tokenize(buckets=32768, lower=true, punctuation=true)"

static task build(const char *path, int is_test)
{
    hr_program *p = hr_program_create();
    const char *files = hr_add_op(p, "open_files", HR_STRING("file_names", path),
                                  HR_STRING("options", is_test ? "split=0.8:1" : "split=0:0.8"));
    const char *reader = add_batches(p, files, CHAIN, 32);
    const char *ids =
        hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1}, .lod_levels = 1);
    const char *label = hr_add_var(p, .name = "label", .dtype = HR_INT64, .shape = {-1, 1});
    hr_add_op(p, "read", HR_IN("Reader", reader), HR_OUT("Out", ids, label));

    const char *words = hr_embedding(p, ids, .rows = 32768, .size = 16, .sparse = 1);
    const char *bag =
        hr_add_op(p, "sequence_pool", HR_IN("X", words), HR_STRING("pooltype", "SQRT"));
    const char *logits = hr_fc(p, bag, .size = 2);
    if (is_test) return (task){p, reader, add_accuracy(p, logits)};
    const char *loss = add_class_loss(p, logits);
    hr_minimize(p, loss, .optimizer = "adam", .learning_rate = 0.005, .lazy = 1);
    return (task){p, reader, loss};
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: train_spam MESSAGES\n", stderr);
        return 2;
    }
    train_and_test(build(argv[1], 0), build(argv[1], 1), 5, "held-out accuracy");
    return 0;
}
