/* Trains an MLP or a convolutional net on Fashion-MNIST, through reader ops:
 *
 *     ./train_fashion mlp 5
 *     ./train_fashion conv 3 'train-*.recordio' 'test-*.recordio'
 */
#include "training.h"

static const char *add_mlp(hr_program *p)
{
    const char *hidden = hr_fc(p, "image", .size = 128, .act = "relu");
    hidden = hr_fc(p, hidden, .size = 64, .act = "relu");
    return hr_fc(p, hidden, .size = 10);
}

static const char *add_convnet(hr_program *p, int is_test)
{
    const char *maps = "image";
    for (int filters = 16; filters <= 32; filters *= 2) {
        maps = hr_conv2d(p, maps, .size = filters, .kernel = 5, .no_bias = 1);
        maps = hr_add_op(p, "pool2d", HR_IN("X", maps), HR_STRING("pooling_type", "max"),
                         HR_INT("ksize", 2, 2), HR_INT("strides", 2, 2));
        maps = hr_batch_norm(p, maps, .act = "relu", .is_test = is_test);
    }
    return hr_fc(p, hr_fc(p, maps, .size = 128, .act = "relu"), .size = 10);
}

static task build(const char *network, int is_test, const char *packed)
{
    hr_program *p = hr_program_create();
    const char *reader = add_fashion(p, is_test ? "t10k" : "train", packed, 128);
    hr_add_op(p, "read", HR_IN("Reader", reader), HR_OUT("Out", "image", "label"));
    const char *logits = strcmp(network, "mlp") == 0 ? add_mlp(p) : add_convnet(p, is_test);
    if (is_test) return (task){p, reader, add_accuracy(p, logits)};
    const char *loss = add_class_loss(p, logits);
    hr_minimize(p, loss, .optimizer = "adam");
    return (task){p, reader, loss};
}

int main(int argc, char **argv)
{
    int epochs = argc == 3 || argc == 5 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (epochs < 1 || (strcmp(argv[1], "mlp") != 0 && strcmp(argv[1], "conv") != 0)) {
        fputs("usage: train_fashion mlp|conv EPOCHS [TRAIN_RECORDIO TEST_RECORDIO]\n", stderr);
        return 2;
    }
    task train = build(argv[1], 0, argc == 5 ? argv[3] : NULL);
    task test = build(argv[1], 1, argc == 5 ? argv[4] : NULL);
    session s = open_session();
    run_startup(s, test.program);
    run_startup(s, train.program);
    for (int epoch = 1; epoch <= epochs; epoch++) {
        double start = seconds_now(), waited = seconds_in(s, "read");
        epoch_result trained = run_epoch(s, train, 60000);
        double seconds = seconds_now() - start,
               waiting = (seconds_in(s, "read") - waited) / seconds;
        printf("epoch %d: loss %.4f, test accuracy %.4f, %.0f samples/s, %.1f%% of the time "
               "waiting for data\n",
               epoch, trained.score, run_epoch(s, test, 0).score, (double)trained.samples / seconds,
               100 * waiting);
        fflush(stdout);
    }
    close_session(s);
    hr_program_free(train.program);
    hr_program_free(test.program);
    return 0;
}
