/* Feeds photos to C++ code that knows only DLPack, as LibTorch's at::fromDLPack does:
 *
 *     cmake -S examples -B feed && cmake --build feed
 *     feed/feed_dlpack photos/
 */
#include <headrace/headrace.h>

#include <dlpack/dlpack.h>

#include <cstdio>
#include <memory>
#include <numeric>
#include <stdexcept>

namespace
{

struct Release {
    void operator()(hr_reader *reader) const
    {
        hr_reader_close(reader);
    }
    void operator()(hr_batch *batch) const
    {
        hr_batch_release(batch);
    }
    void operator()(DLManagedTensor *tensor) const
    {
        tensor->deleter(tensor);
    }
};
using Reader = std::unique_ptr<hr_reader, Release>;
using Batch = std::unique_ptr<hr_batch, Release>;
using Tensor = std::unique_ptr<DLManagedTensor, Release>;

Reader open_photos(const char *source)
{
    hr_error err;
    hr_reader_options options{}; // Zero means the default.
    options.struct_size = sizeof options;
    options.error = &err;
    options.source = source;
    options.parser_chain = "decode_image | resize(256) | center_crop(224) | normalize(imagenet)";
    options.batch_size = 8;
    Reader reader(hr_reader_open(&options));
    if (!reader) throw std::runtime_error(err.message);
    return reader;
}

// The next batch's images, or null at the end of the epoch.
Tensor next_images(const Reader &reader)
{
    hr_error err;
    hr_batch *next;
    hr_status status = hr_reader_next(reader.get(), &next, &err);
    if (status == HR_END) return nullptr;
    if (status != HR_OK) throw std::runtime_error(err.message);

    // Nothing is copied. The tensor takes its own reference to the batch, so ours may go.
    Batch batch(next);
    const hr_tensor *images = hr_batch_get(batch.get(), "image");
    Tensor tensor(hr_tensor_to_dlpack(images, HR_ELEMENTS, batch.get(), &err));
    if (!tensor) throw std::runtime_error(err.message);
    return tensor;
}

// Where a training step would go. The elements have no gaps between them.
void consume(const DLTensor &images)
{
    if (images.device.device_type != kDLCPU || images.dtype.code != kDLFloat ||
        images.dtype.bits != 32)
        throw std::runtime_error("the images must be float32 on the CPU");
    int64_t count = 1;
    for (int axis = 0; axis < images.ndim; axis++) {
        std::printf("%s%lld", axis ? "x" : "", static_cast<long long>(images.shape[axis]));
        count *= images.shape[axis];
    }
    const char *start = static_cast<const char *>(images.data) + images.byte_offset;
    const float *values = reinterpret_cast<const float *>(start);
    std::printf(" with mean %.6f\n", std::accumulate(values, values + count, 0.0) / count);
}

} // namespace

int main(int argc, char **argv)
{
    if (argc != 2) {
        std::fputs("usage: feed_dlpack SOURCE\n", stderr);
        return 2;
    }
    try {
        Reader reader = open_photos(argv[1]);
        while (Tensor images = next_images(reader)) consume(images->dl_tensor);
    } catch (const std::exception &error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
