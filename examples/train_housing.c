/* Predicts prices from a table of 13 numbers and the price, such as UCI's housing.data. A fifth of
 * the rows is held out. */
#include "training.h"

static task build(const char *path, int is_test)
{
    hr_program *p = hr_program_create();
    const char *files = hr_add_op(p, "open_files", HR_STRING("file_names", path),
                                  HR_STRING("options", is_test ? "split=0.8:1" : "split=0:0.8"));
    const char *reader = add_batches(p, files, "csv(label=13)", 32);
    const char *x = hr_add_var(p, .name = "x", .shape = {-1, 13});
    const char *price = hr_add_var(p, .name = "label", .shape = {-1, 1});
    hr_add_op(p, "read", HR_IN("Reader", reader), HR_OUT("Out", x, price));

    /* The columns differ in scale by a factor of thousands. */
    const char *hidden =
        hr_fc(p, hr_batch_norm(p, x, .is_test = is_test), .size = 32, .act = "relu");
    const char *error =
        hr_add_op(p, "elementwise_sub", HR_IN("X", hr_fc(p, hidden, .size = 1)), HR_IN("Y", price));
    const char *loss = hr_add_op(p, "mean", HR_IN("X", hr_add_op(p, "square", HR_IN("X", error))));
    if (!is_test) hr_minimize(p, loss, .optimizer = "adam", .learning_rate = 0.01);
    return (task){p, reader, loss};
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: train_housing TABLE\n", stderr);
        return 2;
    }
    train_and_test(build(argv[1], 0), build(argv[1], 1), 100, "held-out squared error");
    return 0;
}
