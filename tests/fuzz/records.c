/* A target for the parsers of binary records: tf.Example, LoDTensors, and the outside of images. */
#include "core/tensor/serialize.h"
#include "io/streams/checksum.h"
#include "tests/fuzz/fuzz.h"
#include "tests/parsers/image/photos.h"

#include <spng.h>
#include <stdlib.h>
#include <webp/encode.h>

/* The features n = [300, 1], f = [1.0] and s = ["ab"], then the feature list q = [["c"], []]. */
#define SEQUENCE_EXAMPLE                                       \
    "\x0A\x2A"                                                 \
    "\x0A\x0C\x0A\x01n\x12\x07\x1A\x05\x0A\x03\xAC\x02\x01"    \
    "\x0A\x0D\x0A\x01\x66\x12\x08\x12\x06\x0A\x04\0\0\x80\x3F" \
    "\x0A\x0B\x0A\x01s\x12\x06\x0A\x04\x0A\x02\x61\x62"        \
    "\x12\x10"                                                 \
    "\x0A\x0E\x0A\x01q\x12\x09\x0A\x05\x0A\x03\x0A\x01\x63\x0A\0"
#define TIFF "II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0"

/* Two records, since a parser may learn from the first what to expect of the second. */
static void seed_records(seed_list *list, const char *kind, const char *chain, hr_bytes record)
{
    char first[16], second[16];
    snprintf(first, sizeof first, "%s1", kind);
    snprintf(second, sizeof second, "%s2", kind);
    seed_job(list, "sources=%s\nsources=%s\nformat=folder(labels=false)\nparser_chain=%s", first,
             second, chain);
    seed_file(list, second, record);
    seed_file(list, first, record);
}

static void seed_tensors(seed_list *list, const char *chain, const hr_tensor *tensors,
                         uint32_t count)
{
    hr_buf record = {0};
    require(hr_buf_append(&record, &count, sizeof count), "out of memory");
    for (uint32_t i = 0; i < count; i++)
        require(!hr_tensor_encode(&tensors[i], &record, NULL), "out of memory");
    seed_records(list, "tensors", chain, (hr_bytes){record.data, record.size});
    hr_buf_free(&record);
}

static void seed_image(seed_list *list, hr_bytes file)
{
    seed_job(list, "source=image\nformat=folder(labels=false)\nparser_chain=decode_image(exif=true)"
                   " | random_resized_crop(8)");
    seed_file(list, "image", file);
    seed_job(list, "source=image\nformat=folder(labels=false)\nparser_chain=decode_image(exif=true,"
                   " fast=true) | resize(3, 4, interpolation=bicubic)");
    seed_file(list, "image", file);
}

static hr_bytes encode_png(photo image, struct spng_ihdr header)
{
    spng_ctx *context = spng_ctx_new(SPNG_CTX_ENCODER);
    size_t size = 0;
    int failure = spng_set_option(context, SPNG_ENCODE_TO_BUFFER, 1) ||
                  spng_set_ihdr(context, &header) ||
                  spng_set_exif(context, &(struct spng_exif){sizeof TIFF - 1, TIFF});
    if (header.color_type == SPNG_COLOR_TYPE_INDEXED)
        failure |= spng_set_plte(context, &(struct spng_plte){4, {{1, 2, 3, 0}, {90, 80, 70, 0}}});
    failure |= spng_encode_image(context, image.pixels, photo_bytes(image).size, SPNG_FMT_PNG,
                                 SPNG_ENCODE_FINALIZE);
    const uint8_t *file = failure ? NULL : spng_get_png_buffer(context, &size, &failure);
    require(file, "a PNG cannot be made");
    spng_ctx_free(context);
    return (hr_bytes){file, size};
}

static void image_seeds(seed_list *list)
{
    photo image = make_photo(12, 9, 3, &(hr_rng){1});
    uint8_t *webp;
    size_t webp_size = WebPEncodeRGB(image.pixels, 12, 9, 36, 50, &webp);
    hr_bytes files[] = {
        encode_png(image, (struct spng_ihdr){144, 9, 2, SPNG_COLOR_TYPE_INDEXED, 0, 0, 0}),
        encode_png(image, (struct spng_ihdr){6, 9, 16, SPNG_COLOR_TYPE_TRUECOLOR, 0, 0, 1}),
        encode_png(image, (struct spng_ihdr){18, 9, 8, SPNG_COLOR_TYPE_GRAYSCALE_ALPHA, 0, 0, 0}),
        encode_photo(image, (jpeg_style){30, 2, 2, .own_tables = true, .orientation = 5}),
        encode_photo(image, (jpeg_style){30, 2, 1, .progressive = true, .orientation = 3}),
        {webp, webp_size}};
    seed_job(list, "source=image\nformat=folder(labels=false)\nparser_chain=decode_mask");
    seed_file(list, "image", files[0]);
    for (size_t i = 0; i < HR_COUNT(files); i++) {
        seed_image(list, files[i]);
        free((void *)files[i].data);
    }
    free(image.pixels);
}

static void seeds(seed_list *list)
{
    static const char *const features[] = {
        "tf_example", "tf_example(n, f, s, q)",
        "tf_example(n:int64:2, f:float32:ragged, z:int64, default=[0, none, 7])"};
    for (size_t i = 0; i < HR_COUNT(features); i++)
        seed_records(list, "example", features[i], LITERAL(SEQUENCE_EXAMPLE));
    static int64_t elements[] = {1, 2, 3, 4, 5, 6};
    static const int64_t one[] = {0, 2}, two[] = {0, 1, 3};
    const hr_tensor single[] = {
        {HR_FLOAT32, 2, {2, 3}, elements, .lod_levels = 0},
        {HR_INT64, 2, {3, 1}, elements, .lod_levels = 2, .lod = {{one, 2}, {two, 3}}}};
    const hr_tensor batched[] = {{HR_UINT8, 2, {2, 3}, elements, .lod_levels = 0},
                                 {HR_INT32, 1, {3}, elements, .lod_levels = 1, .lod = {{two, 3}}}};
    seed_tensors(list, "lod_tensors", single, 2);
    seed_tensors(list, "lod_tensors(a, b) | cast(float16, in=a)", single, 2);
    seed_tensors(list, "lod_tensors(a, b, batched=true) | pad_sequence(in=b)", batched, 2);
    image_seeds(list);
}

static void seal_png(const char *name, uint8_t *file, size_t size)
{
    (void)name;
    if (!hr_starts_with((hr_bytes){file, size}, "\x89PNG", 4)) return;
    for (size_t at = 8, length; at + 12 <= size; at += length + 12) {
        if ((length = hr_load_be32(file + at)) > size - at - 12) return;
        hr_store_le32(file + at + 8 + length,
                      __builtin_bswap32(hr_crc32(file + at + 4, length + 4)));
    }
}

const fuzz_target fuzz_records = {
    .name = "records", .seeds = seeds, .run = run_job, .seal = seal_png, .has_messages = true};
