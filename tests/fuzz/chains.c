/* A target for what users type: chains, formats and the reader's options, over valid files. */
#include "tests/fuzz/fuzz.h"
#include "tests/parsers/image/codecs/stored_files.h"

#include <ctype.h>
#include <stdlib.h>

#define MOST_WORD 96

static void seeds(seed_list *list)
{
    static const char *const on_numbers[] = {
        "ints | truncate(2, keep=last) | one_hot(9) | pad_sequence(3)\nbatch_size=2",
        "ints | filter(min_length=2) | hash(7)\nbucket_by=ids\nbatch_tokens=8\nshuffle=true",
        "ints(dtype=uint16)\npack_length=4\nbatch_size=2\nepochs=2\nmemory_limit=1K",
        "ints | duplicate(ids, labels)\npack=whole\npack_length=3\npack_window=2\npad_values=ids=7",
        "ints | duplicate(a, b) | pad_sequence(in=[a, b], side=left, multiple=4, mask=m)",
        "floats | log1p | scale(1/3, -1) | cast(bfloat16) | rename(values=v)\nsplit=0:0.9",
        "csv(label=0) | duplicate(a, b, in=x) | reshape(-1, 1, in=a) | select(a, label)",
        "csv(label=0) | mixup(in=x)\nworld_size=2\nrank=1\nbatch_size=2\nmeta=true\nlimit=3",
        "csv(label=0)\nsplit=0:0.25,0.5:1\nstratify=true\nshuffle=true",
        "ints\nindices=3,0,3\nworld_size=2\nrank=1\nlast_batch=short",
        "decode_text | truncate(3) | decode_text | ints",
        "csv | cache(1K) | scale(2)\nepochs=2",
        "csv(text=0, header=false) | class_id(\"1\", \"4\", \"7\", '2')\nlast_batch=pad",
        "tokenize(buckets=9)\nshuffle=true\nshuffle_mode=buffer\nbuffer_size=2\nseed=3"};
    for (size_t i = 0; i < HR_COUNT(on_numbers); i++)
        seed_text(list, "n", on_numbers[i], "1 2 3\n4 5 6\n7 8 0\n2 2 2\n");
    seed_job(list, "sources=n\nsources=n\nnames=a\nnames=b\nformat=mmap(dtype=int16, shape=[2, 2], "
                   "header_bytes=2)\nparser_chain=cast(float32, in=a)");
    seed_file(list, "n", LITERAL("0123456789abcdefgh"));

    static const char *const on_mixtures[] = {
        "parser_chain=truncate(2)\nbatch_size=2\nmeta=true\nshuffle=true",
        "weights_by=ids\npack=cut\npack_length=3\nsteps_per_epoch=4\nvirtual_ranks=2\nbatch_size="
        "2"};
    for (size_t i = 0; i < HR_COUNT(on_mixtures); i++) {
        seed_job(list,
                 "sources=n\nsources=j\nsource_chains=ints\nsource_chains=json(ids)\n"
                 "weights=2\nweights=1\non_error=skip\n%s",
                 on_mixtures[i]);
        seed_file(list, "n", LITERAL("1 2 3\nx\n4\n"));
        seed_file(list, "j", LITERAL("{\"ids\": [5, 6]}\n{\"ids\": [7]}\n"));
    }

    static const char *const on_images[] = {
        "decode_image | random_resized_crop(8, scale=[0.5, 1]) | random_flip | normalize(imagenet)",
        "decode_jpeg | resize(12, max_size=14, interpolation=bicubic) | center_crop(16) | "
        "subtract_mean([1, 2, 3], layout=hwc, dtype=float16) | random_erasing(1, noise=true)",
        "decode_image | random_crop(8, padding=2, sync=a) | color_jitter(0.4, 0.4, 0.4, 0.1) | "
        "grayscale(p=0.5) | gaussian_blur(5, sigma=[0.1, 2])",
        "decode_image | resize(6, 9, interpolation=nearest) | rand_augment(2, 9) | "
        "trivial_augment",
        "decode_image | hsv_jitter(0.1, 0.7, 0.4) | solarize(128) | auto_augment(svhn) | "
        "rand_augment(\"rand-m9-n4-p1-mstd0.5-t3aw\") | auto_augment(\"v0-mstd1\", fill=7)",
        "decode_image | random_flip(axis=vertical) | random_rot90 | random_resize(8, 12, "
        "scale=[0.5, 2], max_size=30) | random_size_crop(4, 9, resize=[10]) | letterbox(9, fill=3)",
        "decode_image | random_affine(30, 0.1, [0.5, 2], [0, 9, 0, 9], interpolation=random) | "
        "resize(min_area=20, max_area=90, multiple=4)",
        "decode_image | resize_to_bucket([[8, 12], [12, 8]], crop=random) | normalize | "
        "patchify(2)\nbucket_by=aspect\nworld_size=2",
        "decode_image | random_resize(8, 12) | pad_image(4, fill=9, pixel_mask=true) | normalize",
        "decode_image | mosaic(9, scale=1, translate=0.5, p=0.9, until_epoch=1)\nepochs=2",
        "decode_image | one_hot(2, in=label) | cutmix(0.5)"};
    photo image = make_photo(13, 10, 3, &(hr_rng){1});
    hr_bytes file = encode_photo(image, (jpeg_style){30, 2, 2, .own_tables = true});
    for (size_t i = 0; i < HR_COUNT(on_images); i++) {
        seed_job(list, "source=d\nbatch_size=2\nparser_chain=%s", on_images[i]);
        seed_file(list, "d/a/1.jpg", file);
        seed_file(list, "d/b/1.jpg", file);
    }
    seed_job(list, "source=j\nparser_chain=json(f, b, l, p) | read_file(in=f) | decode_image | "
                   "duplicate(image, m) | follow(boxes=b, box_format=xywh, labels=l, keypoints=p, "
                   "keypoint_shape=[2, 2], flip_pairs=[[0, 1]], mask=m) | random_affine(30) | "
                   "random_flip | keep_transform | random_crop(8, padding=2) | unfollow(m) | "
                   "to_fractions");
    seed_file(list, "j",
              LITERAL("{\"f\": \"a\", \"b\": [[1, 2, 5, 6]], \"l\": [3], \"p\": [1, 2, 3, 4]}\n"));
    seed_file(list, "a", file);
    free((void *)file.data);
    free(image.pixels);

    hr_buf bands = draw_tiff((tiff_style){13, 10, 4, 16, 1, 1, 1, .chunk_side = 4}, &(hr_rng){1});
    seed_job(list,
             "source=a.tif\nparser_chain=decode_image(dtype=keep, channels=keep) | "
             "random_flip | resize(12, interpolation=bicubic) | random_rot90 | letterbox(9) | "
             "normalize([1, 2, 3, 4], 9, max_value=1, dtype=float16)");
    seed_file(list, "a.tif", (hr_bytes){bands.data, bands.size});
    hr_buf_free(&bands);
}

/* Options may ask for any amount of memory. */
static bool run(hr_bytes input)
{
    fuzz_job given;
    return job_parse(input, &given) && read_both_ways(&given).batches;
}

static const char *draw_value(hr_rng *rng)
{
    static const char *const values[] = {"0",
                                         "1",
                                         "2",
                                         "3",
                                         "-1",
                                         "17",
                                         "255",
                                         "0.5",
                                         "1e-30",
                                         "1e30",
                                         "nan",
                                         "inf",
                                         "1/0",
                                         "2147483647",
                                         "4294967296",
                                         "9223372036854775807",
                                         "-9223372036854775808",
                                         "true",
                                         "false",
                                         "[]",
                                         "[0]",
                                         "[1, 2]",
                                         "[3, 2, 1]",
                                         "[[1]]",
                                         "\"\"",
                                         "1:",
                                         "uint8",
                                         "int64",
                                         "float64",
                                         "bool",
                                         "float16",
                                         "label",
                                         "data",
                                         "image",
                                         "ids",
                                         "x",
                                         "n",
                                         "_valid",
                                         "_index"};
    return values[hr_rng_below(rng, HR_COUNT(values))];
}

/* A step, a step's argument or a reader option, from the catalog. Returns the marks that it may be
 * put before. */
static const char *draw_phrase(char word[MOST_WORD], hr_rng *rng)
{
    static hr_catalog *catalog;
    static size_t entries;
    if (!catalog) catalog = hr_catalog_open(NULL);
    while (hr_catalog_entry_at(catalog, entries)) entries++;
    const char *kind = hr_rng_below(rng, 4) ? "parser" : "options";
    const hr_catalog_entry *entry;
    do entry = hr_catalog_entry_at(catalog, hr_rng_below(rng, entries));
    while (strcmp(entry->kind, kind) != 0);
    size_t count = 0;
    while (entry->options[count]) count++;
    const char *name = count ? entry->options[hr_rng_below(rng, count)]->name : "in";
    const char *value = draw_value(rng);
    switch (*kind == 'o' ? 0 : 1 + hr_rng_below(rng, 4)) {
    case 0: snprintf(word, MOST_WORD, "\n%s=%s", name, value); return "\n";
    case 1: snprintf(word, MOST_WORD, ", %s=%s", name, value); return ")";
    case 2: snprintf(word, MOST_WORD, "|%s", entry->name); break;
    case 3: snprintf(word, MOST_WORD, "|%s(%s)", entry->name, value); break;
    default: snprintf(word, MOST_WORD, "|%s(%s=%s)", entry->name, name, value);
    }
    return "|\n";
}

static size_t mutate(uint8_t *input, size_t size, size_t capacity, hr_rng *rng)
{
    fuzz_job given;
    if (!job_parse((hr_bytes){input, size}, &given) || !given.options.size)
        return LLVMFuzzerMutate(input, size, capacity);
    size_t end = given.options.size, from = hr_rng_below(rng, end), to = from;
    char word[MOST_WORD];
    size_t length;
    if (!hr_rng_below(rng, 3)) {
        to = HR_MIN(from + 24, end);
        memcpy(word, input + from, to - from);
        length = LLVMFuzzerMutate((uint8_t *)word, to - from, sizeof word);
    } else if (hr_rng_below(rng, 2)) {
        for (const char *marks = draw_phrase(word, rng); to < end && !strchr(marks, input[to]);)
            from = ++to;
        length = strlen(word);
    } else {
        while (to < end && !isdigit(input[to])) from = ++to;
        while (to < end && (isdigit(input[to]) || input[to] == '.')) to++;
        length = (size_t)snprintf(word, sizeof word, "%s", draw_value(rng));
    }
    return splice_input(input, size, capacity, (hr_bytes){input + from, to - from},
                        (hr_bytes){(const uint8_t *)word, length});
}

const fuzz_target fuzz_chains = {.name = "chains", .seeds = seeds, .run = run, .mutate = mutate};
