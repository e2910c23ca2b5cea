/* The job of read_images.c, from a program's `read` op:
 *
 *     ./read_images_op photos/
 */
#include "training.h"

#define CHAIN "decode_image | random_resized_crop(224) | random_flip | normalize(imagenet)"

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("usage: read_images_op SOURCE\n", stderr);
        return 2;
    }
    hr_program *p = hr_program_create();
    const char *reader =
        add_batches(p, hr_add_op(p, "open_files", HR_STRING("file_names", argv[1])), CHAIN, 128);
    const char *image = hr_add_var(p, .name = "image", .shape = {-1, 3, 224, 224});
    hr_add_op(p, "read", HR_IN("Reader", reader), HR_OUT("Out", image));
    const char *mean = hr_add_op(p, "mean", HR_IN("X", image));

    session s = open_session();
    run_startup(s, p);
    hr_plan *plan = hr_prepare(s.executor, p, .fetch = HR_NAMES(image, mean), .error = &err);
    if (!plan) check(err.status);
    for (int epoch = 0; epoch < 2; epoch++) {
        int64_t images = 0;
        double sum = 0;
        hr_batch *results;
        while (check(hr_plan_run(plan, s.scope, NULL, &results, &err)) == HR_OK) {
            images += hr_batch_size(results);
            sum += scalar_of(results, mean) * (double)hr_batch_size(results);
            hr_batch_release(results);
        }
        printf("epoch %d: %lld images, mean value %.6f\n", epoch, (long long)images,
               images ? sum / (double)images : 0);
        check(hr_scope_reset_reader(s.scope, reader, &err));
    }
    hr_plan_free(plan);
    close_session(s);
    hr_program_free(p);
    return 0;
}
