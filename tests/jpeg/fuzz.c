/* Differential fuzzing: whatever the baseline decoder takes on must be what the libjpeg-turbo path
 * gives, on every tier and with or without an index. Run it with ./dev fuzz. */
#include "core/alloc.h"
#include "tests/jpeg/windows.h"

#include <stdio.h>
#include <stdlib.h>

#define MOST_PIXELS (256 * 256)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

/* An arena whose every piece is an allocation, so that AddressSanitizer sees its bounds. */
struct hr_arena_page {
    hr_arena_page *older;
    void *piece;
};

void *hr_arena_alloc(hr_arena *arena, size_t size)
{
    hr_arena_page *page = malloc(sizeof *page);
    *page = (hr_arena_page){.older = arena->page};
    arena->page = page;
    return posix_memalign(&page->piece, 64, size + HR_PAD) ? NULL : page->piece;
}

void *hr_arena_calloc(hr_arena *arena, size_t count, size_t size)
{
    return memset(hr_arena_alloc(arena, count * size), 0, count * size);
}

void hr_arena_rewind(hr_arena *arena, hr_arena mark)
{
    for (hr_arena_page *page; (page = arena->page) != mark.page; free(page)) {
        arena->page = page->older;
        free(page->piece);
    }
}

void hr_arena_free(hr_arena *arena)
{
    hr_arena_rewind(arena, (hr_arena){0});
}

static void require(bool condition, const char *claim, const window_job *job)
{
    if (condition) return;
    hr_window w = job->window;
    fprintf(stderr, "not so on %s, for %d x %d at (%d, %d) and factor %d: %s\n",
            hr_cpu_name(job->cpu), w.width, w.height, w.x, w.y, job->factor, claim);
    abort();
}

static void compare(window_job job)
{
    size_t size = job_bytes(&job);
    uint8_t *ours = malloc(size), *theirs = malloc(size);
    job.store = hr_seek_store_create(INT64_MAX);
    hr_status verdict = read_baseline(&job, ours);
    if (verdict == HR_OK) {
        require(read_libjpeg(&job, theirs) == HR_OK, "libjpeg-turbo takes the file", &job);
        require(!memcmp(ours, theirs, size), "the pixels are equal", &job);
    }
    /* Each tier makes an index of its own, and then reads the first one's. */
    for (job.cpu = HR_CPU_AVX2; job.cpu <= hr_cpu_supported(); job.cpu++) {
        for (int indexed = 0; indexed < 2; indexed++) {
            job.id = indexed ? 0 : job.cpu;
            require(read_baseline(&job, ours) == verdict, "the verdicts are equal", &job);
            require(verdict || !memcmp(ours, theirs, size), "the pixels are equal", &job);
        }
    }
    hr_seek_store_free(job.store);
    free(ours);
    free(theirs);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    hr_arena arena = {0};
    hr_bytes file = {memcpy(hr_arena_alloc(&arena, size), data, size), size};
    hr_decode_request request = {.file = file, .max_pixels = MOST_PIXELS, .arena = &arena};
    hr_image_source *source;
    hr_bytes exif;
    if (hr_starts_with(file, "\xFF\xD8", 2) && !hr_jpeg_open(&request, &source, &exif, NULL)) {
        hr_rng rng = {0};
        for (size_t i = 0; i < size; i += 7) rng.counter = rng.counter * 31 + data[i];
        window_job job = draw_job(file, source->width, source->height, source->planes, &rng);
        compare(job);
        read_with_wild_index(&job, &rng);
    }
    hr_arena_free(&arena);
    return 0;
}

/* Most changes spoil a scan, so fresh files keep coming. No corpus is needed to start from. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    hr_rng rng = {hr_mix(seed)};
    if (hr_rng_below(&rng, 16)) return LLVMFuzzerMutate(data, size, capacity);
    int most = hr_rng_below(&rng, 4) ? 48 : 200;
    photo image = make_photo(draw_between(&rng, 1, most), draw_between(&rng, 1, most),
                             hr_rng_below(&rng, 5) ? 3 : 1, &rng);
    hr_bytes file = encode_photo(image, draw_baseline_style(&rng));
    size = HR_MIN(file.size, capacity);
    memcpy(data, file.data, size);
    free((void *)file.data);
    free(image.pixels);
    return size;
}
