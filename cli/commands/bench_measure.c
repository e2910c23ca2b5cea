#include "cli/commands/bench_measure.h"

#include <errno.h>
#include <glob.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define SKIPS_NAMED 10 /* they come round again in every epoch */
#define DEFAULT_PREFETCH 2

static double cpu_seconds(void)
{
    struct timespec cpu;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    return (double)cpu.tv_sec + (double)cpu.tv_nsec * 1e-9;
}

/* How long this process's threads have been ready to run, but without a core. */
static double queued_seconds(void)
{
    glob_t threads;
    if (glob("/proc/self/task/*/schedstat", GLOB_NOSORT, NULL, &threads) != 0) return NAN;
    double seconds = 0;
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        FILE *file = fopen(threads.gl_pathv[i], "re");
        char line[128];
        if (!file) continue;
        if (fgets(line, sizeof line, file))
            seconds += strtod(line + strcspn(line, " "), NULL) * 1e-9;
        fclose(file);
    }
    globfree(&threads);
    return seconds;
}

static cli_tally take_tally(cli_bench *job)
{
    const hr_reader_stats *stats = hr_reader_get_stats(job->feed.reader);
    cli_tally now = {.wall = cli_now(),
                     .cpu = cpu_seconds(),
                     .queued = queued_seconds(),
                     .stalled = job->stalled,
                     .serial = stats->serial_seconds,
                     .samples = stats->samples,
                     .batches = stats->batches,
                     .bytes = stats->bytes,
                     .skipped = stats->skipped,
                     .jpegs_indexed = stats->jpegs_indexed,
                     .jpegs_scanned = stats->jpegs_scanned,
                     .jpegs_other = stats->jpegs_other,
                     .stage_count = CLI_MIN(stats->stage_count, CLI_MOST_STAGES)};
    for (size_t i = 0; i < now.stage_count; i++) now.stages[i] = stats->stages[i].seconds;
    return now;
}

static cli_tally since(cli_tally now, const cli_tally *start)
{
    now.wall -= start->wall;
    now.cpu -= start->cpu;
    now.queued -= start->queued;
    now.stalled -= start->stalled;
    now.serial -= start->serial;
    now.samples -= start->samples;
    now.batches -= start->batches;
    now.bytes -= start->bytes;
    now.skipped -= start->skipped;
    now.jpegs_indexed -= start->jpegs_indexed;
    now.jpegs_scanned -= start->jpegs_scanned;
    now.jpegs_other -= start->jpegs_other;
    for (size_t i = 0; i < now.stage_count; i++) now.stages[i] -= start->stages[i];
    return now;
}

/* The trainer holds its batch and leaves the CPU free, as while a GPU works. */
static void train(double seconds)
{
    time_t whole = (time_t)seconds;
    struct timespec left = {whole, (long)((seconds - (double)whole) * 1e9)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) continue;
}

/* Takes a batch, or passes the end of an epoch. */
static bool take_batch(cli_bench *job, double train_seconds)
{
    double start = job->simulates_trainer ? cli_now() : 0;
    hr_batch *batch = cli_feed_next(&job->feed);
    if (job->simulates_trainer) job->stalled += cli_now() - start;
    if (!batch && !job->feed.result && job->feed.samples == job->samples_before_epoch)
        job->feed.result = cli_fail(CLI_BAD_DATA, "there are no batches to measure");
    if (!batch) {
        job->epochs_done++;
        job->samples_before_epoch = job->feed.samples;
        return !job->feed.result;
    }
    if (job->feed.samples == hr_batch_size(batch))
        job->first_batch_seconds = cli_now() - job->opened;
    if (train_seconds > 0) train(train_seconds);
    hr_batch_release(batch);
    return true;
}

/* It ends with its seconds or its epochs, whichever come first, but not before `least_batches`. */
typedef struct phase {
    double seconds;
    int64_t epochs, least_batches;
    double train_seconds;
} phase;

static bool run_for(cli_bench *job, phase length)
{
    double start = cli_now(), elapsed = 0;
    double records = (double)hr_reader_records(job->feed.reader) * (double)length.epochs;
    int64_t samples_before = job->feed.samples, epochs_before = job->epochs_done;
    for (int64_t batches = 0; elapsed < length.seconds || batches < length.least_batches;) {
        int64_t samples = job->feed.samples;
        if (!take_batch(job, length.train_seconds)) return false;
        if (job->epochs_done - epochs_before >= length.epochs) break;
        batches += job->feed.samples > samples;
        elapsed = cli_now() - start;
        samples = job->feed.samples - samples_before;
        cli_progress(samples, isfinite(length.seconds) ? elapsed / length.seconds
                                                       : (double)samples / records);
    }
    return true;
}

/* Takes batches as fast as they come, which empties the queue: nothing that was made before the
 * clock starts counts as free work. */
static bool warm_up(cli_bench *job, int64_t prefetch)
{
    if (job->warmup_epochs) return run_for(job, (phase){INFINITY, job->warmup_epochs, 0, 0});
    int64_t ahead = prefetch ? prefetch : DEFAULT_PREFETCH;
    return run_for(job, (phase){CLI_MIN(job->seconds / 5, 0.5), INT64_MAX, ahead + 2, 0});
}

cli_exit cli_bench_measure(cli_bench *job, hr_reader_options options)
{
    int64_t epochs = options.epochs > 0 ? options.epochs : INT64_MAX;
    bool counts_epochs = options.epochs > 0 || job->warmup_epochs;
    bool cold = options.epochs > 0 && !job->warmup_epochs;
    job->reads_urls = cli_source(&options, 0) && strstr(cli_source(&options, 0), "://");
    options.epochs = counts_epochs ? 1 : HR_FOREVER;
    job->opened = cli_now();
    cli_tally before = {.wall = job->opened, .cpu = cpu_seconds(), .queued = queued_seconds()};
    if (cli_feed_open(&job->feed, options)) return job->feed.result;
    job->feed.skips_named = SKIPS_NAMED;
    job->feed.expected = 0;
    if (!cold && !warm_up(job, options.prefetch)) return job->feed.result;
    if (!cold) before = take_tally(job);
    if (run_for(job, (phase){job->seconds, epochs, 1, job->step_seconds}))
        job->measured = since(take_tally(job), &before);
    return job->feed.result;
}
