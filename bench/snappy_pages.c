/* snappy_pages [FILE...]
 *
 * Times our snappy decoder beside libsnappy, on what Parquet pages hold and on the first megabyte
 * of each file. Figures are the best of several turns, in megabytes of content a CPU second. */
#include "core/base/clock.h"
#include "core/random/rng.h"
#include "readers/parquet/encodings/snappy.h"

#include <snappy-c.h>
#include <stdio.h>
#include <stdlib.h>

#define PAGE_BYTES ((size_t)1 << 20)
#define TURNS 30

static uint8_t content[PAGE_BYTES], stored[2 * PAGE_BYTES], inflated[PAGE_BYTES];

static bool inflate_with_library(hr_bytes from, uint8_t *to, size_t *size)
{
    return snappy_uncompress((const char *)from.data, from.size, (char *)to, size) == SNAPPY_OK;
}

static void measure(const char *name, size_t size)
{
    bool (*const decoders[])(hr_bytes, uint8_t *, size_t *) = {hr_snappy_inflate,
                                                               inflate_with_library};
    hr_bytes page = {stored, sizeof stored};
    snappy_compress((const char *)content, size, (char *)stored, &page.size);
    double best[2] = {0};
    for (int turn = 0; turn < 2 * TURNS; turn++) {
        size_t made = sizeof inflated;
        memset(inflated, 0, size);
        int64_t start = hr_thread_cpu_time();
        bool is_valid = decoders[turn % 2](page, inflated, &made);
        double speed = (double)size / ((double)(hr_thread_cpu_time() - start) / 1e9) / 1e6;
        if (!is_valid || made != size || memcmp(inflated, content, size) != 0) abort();
        if (speed > best[turn % 2]) best[turn % 2] = speed;
    }
    printf("%-32s %8.0f %10.0f %6.2f\n", name, best[0], best[1], best[0] / best[1]);
}

static void measure_integers(const char *name, size_t size, uint64_t bound)
{
    hr_rng rng = {1};
    for (size_t at = 0; at < PAGE_BYTES; at += size) {
        uint64_t number = hr_rng_below(&rng, bound);
        memcpy(content + at, &number, size);
    }
    measure(name, PAGE_BYTES);
}

int main(int argc, char **argv)
{
    printf("%-32s %8s %10s %6s\n", "content", "ours", "libsnappy", "ratio");
    measure_integers("int64 ids below a million", 8, 1000000);
    measure_integers("int64 classes below 10", 8, 10);
    measure_integers("zeros", 8, 1);
    measure_integers("noise", 1, 256);
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rb");
        if (!file) {
            perror(argv[i]);
            return 1;
        }
        measure(argv[i], fread(content, 1, sizeof content, file));
        fclose(file);
    }
    return 0;
}
