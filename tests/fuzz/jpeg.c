/* Differential fuzzing: whatever our own decoders take on must be what the libjpeg-turbo path
 * gives, on every tier and with or without an index. */
#include "tests/fuzz/fuzz.h"
#include "tests/parsers/image/jpeg/windows.h"
#include "tests/support/cpu_sets.h"

#include <stdlib.h>

#define MOST_PIXELS (256 * 256)

static void claim(bool condition, const char *what, const window_job *job)
{
    if (condition) return;
    hr_rect w = job->window;
    broken("not so on %s, for %d x %d at (%d, %d) and factor %d: %s", hr_cpu_name(job->cpu),
           w.width, w.height, w.x, w.y, job->factor, what);
}

static void compare(window_job job)
{
    size_t size = job_bytes(&job);
    uint8_t *ours = malloc(size), *theirs = malloc(size);
    lone_store lone;
    job.seeking = lone_store_open(&lone);
    hr_jpeg_result verdict = read_own(&job, ours);
    if (verdict == HR_JPEG_OK) {
        claim(read_libjpeg(&job, theirs) == HR_OK, "libjpeg-turbo takes the file", &job);
        claim(!memcmp(ours, theirs, size), "the pixels are equal", &job);
    }
    /* Each tier makes an index of its own, and then reads the first one's. */
    for (job.cpu = next_cpu_set(HR_CPU_C); job.cpu <= hr_cpu_supported();
         job.cpu = next_cpu_set(job.cpu)) {
        for (int indexed = 0; indexed < 2; indexed++) {
            job.id = indexed ? 0 : job.cpu;
            claim(read_own(&job, ours) == verdict, "the verdicts are equal", &job);
            claim(verdict || !memcmp(ours, theirs, size), "the pixels are equal", &job);
        }
    }
    lone_store_close(&lone);
    free(ours);
    free(theirs);
}

static bool run(hr_bytes input)
{
    hr_arena arena = {0};
    hr_bytes file = {memcpy(hr_arena_alloc(&arena, input.size), input.data, input.size),
                     input.size};
    hr_decode_request request = {.file = file, .max_pixels = MOST_PIXELS, .arena = &arena};
    hr_image_source *source;
    hr_bytes exif;
    bool valid =
        hr_starts_with(file, "\xFF\xD8", 2) && !hr_jpeg_open(&request, &source, &exif, NULL);
    if (valid) {
        hr_rng rng = {0};
        for (size_t i = 0; i < file.size; i += 7) rng.counter = rng.counter * 31 + file.data[i];
        window_job window = draw_job(file, source->width, source->height, source->planes, &rng);
        compare(window);
        read_with_wild_index(&window, &rng);
    }
    hr_arena_free(&arena);
    return valid;
}

static hr_bytes draw_file(hr_rng *rng, bool progressive)
{
    int most = hr_rng_below(rng, 4) ? 48 : 200;
    int width = draw_between(rng, 1, most), height = draw_between(rng, 1, most);
    photo image = make_photo(width, height, hr_rng_below(rng, 5) ? 3 : 1, rng);
    jpeg_style style = progressive ? draw_progressive_style(rng) : draw_baseline_style(rng);
    hr_bytes file = encode_photo(image, style);
    free(image.pixels);
    return file;
}

static void seeds(seed_list *list)
{
    for (hr_rng rng = {1}; seed_count(list) < 20;) {
        hr_bytes file = draw_file(&rng, seed_count(list) >= 8);
        seed_bytes(list, file);
        free((void *)file.data);
    }
}

/* Most changes spoil a scan, so fresh files keep coming. */
static size_t mutate(uint8_t *input, size_t size, size_t capacity, hr_rng *rng)
{
    if (hr_rng_below(rng, 16)) return LLVMFuzzerMutate(input, size, capacity);
    hr_bytes file = draw_file(rng, hr_rng_below(rng, 2));
    size = HR_MIN(file.size, capacity);
    memcpy(input, file.data, size);
    free((void *)file.data);
    return size;
}

const fuzz_target fuzz_jpeg = {.name = "jpeg", .seeds = seeds, .run = run, .mutate = mutate};
