/* Streams training batches from a folder of photos:
 *
 *     cc read_images.c $(pkg-config --cflags --libs headrace) -o read_images
 *     ./read_images photos/
 *     ./read_images 'train-*.recordio' 'lod_tensors(data, label) | decode_jpeg'
 */
#include <headrace/headrace.h>

#include <inttypes.h>
#include <stdio.h>

#define EPOCHS 2

/* Where a training step would go. */
static double sum_of(const hr_tensor *image)
{
    const float *values = hr_tensor_data(image);
    double sum = 0;
    for (int64_t i = 0, count = hr_tensor_count(image); i < count; i++) sum += values[i];
    return sum;
}

static hr_status run_epoch(hr_reader *reader, int epoch, hr_error *err)
{
    int64_t images = 0;
    double sum = 0;
    hr_batch *batch;
    hr_status status;
    while ((status = hr_reader_next(reader, &batch, err)) == HR_OK) {
        images += hr_batch_size(batch);
        sum += sum_of(hr_batch_get(batch, "image"));
        hr_batch_release(batch);
    }
    if (status == HR_END)
        printf("epoch %d: %" PRId64 " images, mean value %.6f\n", epoch, images,
               images ? sum / (double)(images * 3 * 224 * 224) : 0);
    return status;
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 3) {
        fputs("usage: read_images SOURCE [DECODER]\n", stderr);
        return 2;
    }
    char chain[1024];
    snprintf(chain, sizeof chain, "%.900s | random_resized_crop(224) | random_flip | %s",
             argc > 2 ? argv[2] : "decode_image", "normalize(imagenet)");

    hr_error err;
    hr_reader *reader = low_level_reader(.source = argv[1], .parser_chain = chain,
                                         .batch_size = 128, .shuffle = 1, .error = &err);
    hr_status status = reader ? HR_END : err.status;
    for (int epoch = 0; epoch < EPOCHS && status == HR_END; epoch++)
        status = run_epoch(reader, epoch, &err);
    hr_reader_close(reader);
    if (status == HR_END) return 0;
    fprintf(stderr, "%s\n", err.message);
    return 1;
}
