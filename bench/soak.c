/* soak SOURCE CHAIN MINUTES reads under a memory limit, for a consumer that bursts and stalls. It
 * fails unless memory, threads and descriptors stay flat and the limit holds. */
#include "bench/process.h"

#include <dirent.h>
#include <unistd.h>

#define LIMIT_MIB 128
/* For the decoders' scratch memory and the allocator's own, which the limit does not count. */
#define SLACK_MIB 16
#define PERIODS 10

typedef struct peaks {
    long kib, threads, descriptors;
} peaks;

static long larger(long a, long b)
{
    return a > b ? a : b;
}

static void observe(peaks *seen)
{
    long entries = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (folder && readdir(folder)) entries++;
    if (folder) closedir(folder);
    *seen = (peaks){larger(seen->kib, process_status("RssAnon:")),
                    larger(seen->threads, process_status("Threads:")),
                    larger(seen->descriptors, entries - 3)};
}

static peaks run_period(hr_reader *reader, double seconds, uint64_t *random)
{
    peaks seen = {0};
    for (double end = seconds_now() + seconds; seconds_now() < end;) {
        hr_error err;
        hr_batch *batch;
        require(hr_reader_next(reader, &batch, &err) == HR_OK, &err);
        hr_batch_release(batch);
        *random = *random * 6364136223846793005U + 1;
        if (*random >> 60 == 0) usleep((useconds_t)(*random >> 20) % 4000000);
        observe(&seen);
    }
    return seen;
}

int main(int argc, char **argv)
{
    hr_error err = {.message = "usage: soak SOURCE CHAIN MINUTES"};
    require(argc == 4, &err);
    hr_reader *reader = low_level_reader(.source = argv[1], .parser_chain = argv[2], .shuffle = 1,
                                         .batch_size = 32, .prefetch = 64, .epochs = HR_FOREVER,
                                         .memory_limit = LIMIT_MIB << 20, .error = &err);
    require(reader != NULL, &err);
    uint64_t random = 1;
    peaks seen[PERIODS];
    int holds = 1;
    for (int i = 0; i < PERIODS; i++) {
        seen[i] = run_period(reader, strtod(argv[3], NULL) * 60 / PERIODS, &random);
        printf("period %d: %lld samples so far; at most %ld MiB, %ld threads, %ld descriptors\n",
               i + 1, (long long)hr_reader_get_stats(reader)->samples, seen[i].kib >> 10,
               seen[i].threads, seen[i].descriptors);
        fflush(stdout);
        holds &= seen[i].kib >> 10 <= LIMIT_MIB + SLACK_MIB;
    }
    hr_reader_close(reader);
    peaks early = seen[PERIODS / 2 - 1], late = seen[PERIODS - 1];
    int flat = late.kib <= early.kib + early.kib / 20 && late.threads <= early.threads &&
               late.descriptors <= early.descriptors + 2;
    printf("the limit of %d MiB %s, and use %s\n", LIMIT_MIB, holds ? "holds" : "IS BROKEN",
           flat ? "is flat" : "GROWS");
    return !(holds && flat);
}
