/* Trains a small convolutional net on the Free Spoken Digit Dataset, from WAV files to features
 * through reader ops. The files lie in a folder for each digit, with names such as 7/7_theo_12.wav.
 * The last number is the take, and takes 0 to 4 are the test set. */
#include "training.h"

/* About a second of each clip, as a picture of 48 frames by 24 bins. Silence is near -16. */
#define CHAIN                                                       \
    "decode_audio | fbank(24, frame_shift_ms=20) | truncate(48) | " \
    "pad_sequence(48, value=-16) | reshape(1, 48, 24, in=features) | select(features, label)"

static const char *add_network(hr_program *p, const char *maps, int is_test)
{
    for (int filters = 16; filters <= 64; filters *= 2) {
        maps = hr_conv2d(p, maps, .size = filters, .kernel = 5, .stride = 2, .padding = 2,
                         .no_bias = 1);
        maps = hr_batch_norm(p, maps, .act = "relu", .is_test = is_test);
    }
    /* The maps are 6 by 3 now. With their mean over time, it matters less when the word starts. */
    maps = hr_add_op(p, "pool2d", HR_IN("X", maps), HR_STRING("pooling_type", "avg"),
                     HR_INT("ksize", 6, 1));
    return hr_fc(p, maps, .size = 10);
}

static task build(const char *folder, int is_test)
{
    char glob[4096];
    snprintf(glob, sizeof glob, "%s/*/*_%s.wav", folder, is_test ? "[0-4]" : "{[5-9],[1-9][0-9]}");
    hr_program *p = hr_program_create();
    const char *files = hr_add_op(p, "open_files", HR_STRING("file_names", glob));
    const char *reader = add_batches(p, files, CHAIN, 20);
    const char *features = hr_add_var(p, .name = "features", .shape = {-1, 1, 48, 24});
    const char *label = hr_add_var(p, .name = "label", .dtype = HR_INT64, .shape = {-1, 1});
    hr_add_op(p, "read", HR_IN("Reader", reader), HR_OUT("Out", features, label));

    const char *logits = add_network(p, features, is_test);
    if (is_test) return (task){p, reader, add_accuracy(p, logits)};
    const char *loss = add_class_loss(p, logits);
    hr_minimize(p, loss, .optimizer = "adam");
    return (task){p, reader, loss};
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: train_digits FOLDER\n", stderr);
        return 2;
    }
    train_and_test(build(argv[1], 0), build(argv[1], 1), 20, "test accuracy");
    return 0;
}
