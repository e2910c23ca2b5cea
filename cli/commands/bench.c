#include "cli/common/feed.h"
#include "cli/output/json.h"

#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define MOST_STAGES 64
#define SKIPS_NAMED 10 /* they come round again in every epoch */
#define DEFAULT_PREFETCH 2

/* Running totals at one moment, or the difference of two. */
typedef struct tally {
    double wall, cpu, stalled;
    double queued; /* for a core; NaN if the system does not tell */
    int64_t samples, batches, bytes, skipped;
    int64_t jpegs_indexed, jpegs_scanned, jpegs_other;
    double stages[MOST_STAGES];
    size_t stage_count;
} tally;

typedef struct bench {
    cli_feed feed;
    double seconds, step_seconds;
    bool simulates_trainer, reads_urls;
    int64_t warmup_epochs;
    int64_t epochs_done, samples_before_epoch;
    double stalled; /* in hr_reader_next(), so far */
    double opened, first_batch_seconds;
    tally measured;
} bench;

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

static tally take_tally(bench *job)
{
    const hr_reader_stats *stats = hr_reader_get_stats(job->feed.reader);
    tally now = {.wall = cli_now(),
                 .cpu = cpu_seconds(),
                 .queued = queued_seconds(),
                 .stalled = job->stalled,
                 .samples = stats->samples,
                 .batches = stats->batches,
                 .bytes = stats->bytes,
                 .skipped = stats->skipped,
                 .jpegs_indexed = stats->jpegs_indexed,
                 .jpegs_scanned = stats->jpegs_scanned,
                 .jpegs_other = stats->jpegs_other,
                 .stage_count = CLI_MIN(stats->stage_count, MOST_STAGES)};
    for (size_t i = 0; i < now.stage_count; i++) now.stages[i] = stats->stages[i].seconds;
    return now;
}

static tally since(tally now, const tally *start)
{
    now.wall -= start->wall;
    now.cpu -= start->cpu;
    now.queued -= start->queued;
    now.stalled -= start->stalled;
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

/* getrusage() would also count the process that started this one. */
static double peak_rss_mb(void)
{
    FILE *status = fopen("/proc/self/status", "re");
    double kibibytes = 0;
    for (char line[256]; status && fgets(line, sizeof line, status);)
        if (strncmp(line, "VmHWM:", 6) == 0) kibibytes = strtod(line + 6, NULL);
    if (status) fclose(status);
    return kibibytes * 1024 / 1e6;
}

/* The trainer holds its batch and leaves the CPU free, as while a GPU works. */
static void train(double seconds)
{
    time_t whole = (time_t)seconds;
    struct timespec left = {whole, (long)((seconds - (double)whole) * 1e9)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR) continue;
}

/* Takes a batch, or passes the end of an epoch. */
static bool step(bench *job, double train_seconds)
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
typedef struct stretch {
    double seconds;
    int64_t epochs, least_batches;
    double train_seconds;
} stretch;

static bool run_for(bench *job, stretch length)
{
    double start = cli_now(), elapsed = 0;
    double records = (double)hr_reader_records(job->feed.reader) * (double)length.epochs;
    int64_t samples_before = job->feed.samples, epochs_before = job->epochs_done;
    for (int64_t batches = 0; elapsed < length.seconds || batches < length.least_batches;) {
        int64_t samples = job->feed.samples;
        if (!step(job, length.train_seconds)) return false;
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
static bool warm_up(bench *job, int64_t prefetch)
{
    if (job->warmup_epochs) return run_for(job, (stretch){INFINITY, job->warmup_epochs, 0, 0});
    int64_t ahead = prefetch ? prefetch : DEFAULT_PREFETCH;
    return run_for(job, (stretch){CLI_MIN(job->seconds / 5, 0.5), INT64_MAX, ahead + 2, 0});
}

static cli_exit measure(bench *job, hr_reader_options options)
{
    int64_t epochs = options.epochs > 0 ? options.epochs : INT64_MAX;
    bool counts_epochs = options.epochs > 0 || job->warmup_epochs;
    bool cold = options.epochs > 0 && !job->warmup_epochs;
    job->reads_urls = cli_source(&options, 0) && strstr(cli_source(&options, 0), "://");
    options.epochs = counts_epochs ? 1 : HR_FOREVER;
    tally before = {
        .wall = job->opened = cli_now(), .cpu = cpu_seconds(), .queued = queued_seconds()};
    if (cli_feed_open(&job->feed, options)) return job->feed.result;
    job->feed.skips_named = SKIPS_NAMED;
    job->feed.expected = 0;
    if (!cold && !warm_up(job, options.prefetch)) return job->feed.result;
    if (!cold) before = take_tally(job);
    if (run_for(job, (stretch){job->seconds, epochs, 1, job->step_seconds}))
        job->measured = since(take_tally(job), &before);
    return job->feed.result;
}

static double stage_share(const tally *measured, size_t stage)
{
    double total = 0;
    for (size_t i = 0; i < measured->stage_count; i++) total += measured->stages[i];
    return total > 0 ? measured->stages[stage] / total : 0;
}

/* `working` is the time that threads spent in stages, on a core or not. */
static const char *advise(const bench *job, double working, int64_t threads)
{
    const tally *measured = &job->measured;
    if (working > 1.5 * measured->cpu) {
        if (isnan(measured->queued)) return "the threads often wait for a core or for storage";
        return measured->queued > 0.5 * (working - measured->cpu)
                   ? "the threads often wait for a core: other programs use them, or --threads is "
                     "too high"
                   : "the threads often wait for storage, so packed shards or a faster disk would "
                     "help";
    }
    bool idle = working < 0.6 * (double)threads * measured->wall;
    if (idle && job->reads_urls)
        return "the threads often wait for the network, so packed shards, or a --memory-limit "
               "above "
               "256M, may help";
    if (idle)
        return "threads are often idle, so a larger --batch-size or --prefetch, or more files, may "
               "help";
    return "the threads are busy, so more cores or less work there would help";
}

/* The caller frees it. */
static char *describe_bottleneck(const bench *job, const hr_reader_stats *stats)
{
    const tally *measured = &job->measured;
    double stall = measured->stalled / measured->wall, cores = measured->cpu / measured->wall;
    if (job->simulates_trainer && stall < 0.05)
        return cli_format("the trainer: it waits for data %.1f%% of the time", 100 * stall);
    if (!measured->stage_count) return cli_format("unknown: the reader timed no stage");

    size_t top = 0;
    double working = 0;
    for (size_t i = 0; i < measured->stage_count; i++) {
        working += measured->stages[i];
        if (measured->stages[i] > measured->stages[top]) top = i;
    }
    const char *name = stats->stages[top].name;
    double share = 100 * stage_share(measured, top);
    return cli_format("%s takes %.0f%% of the work, on %.1f cores; %s", name, share, cores,
                      advise(job, working, stats->threads));
}

static double count_jpegs(const tally *measured)
{
    return (double)(measured->jpegs_indexed + measured->jpegs_scanned + measured->jpegs_other);
}

/* Read-ahead reaches a little way into the next epoch, so neither kind has to be pure. */
static const char *jpeg_decoding(const tally *measured)
{
    int64_t indexed = measured->jpegs_indexed, scanned = measured->jpegs_scanned;
    if (measured->jpegs_other > indexed + scanned) return "not indexable";
    return scanned >= 9 * indexed ? "first epoch" : indexed >= 9 * scanned ? "indexed" : "mixed";
}

static void print_json(const bench *job, const hr_reader_stats *stats, const char *bottleneck)
{
    const tally *measured = &job->measured;
    double samples = (double)measured->samples;
    json_open(NULL, '{');
    json_number("samples_per_s", samples / measured->wall);
    json_number("mb_per_s", (double)measured->bytes / 1e6 / measured->wall);
    json_number("cpu_us_per_sample", measured->cpu * 1e6 / samples);
    json_number("peak_rss_mb", peak_rss_mb());
    json_number("first_batch_s", job->first_batch_seconds);
    if (job->simulates_trainer) json_number("stall_fraction", measured->stalled / measured->wall);
    json_number("seconds", measured->wall);
    json_integer("samples", measured->samples);
    json_integer("batches", measured->batches);
    json_integer("skipped", measured->skipped);
    json_integer("threads", stats->threads);
    json_string("format", stats->format);
    json_string("shuffle_mode", stats->shuffle_mode);
    json_string("cpu", stats->cpu);
    if (count_jpegs(measured)) {
        json_string("jpeg_decoding", jpeg_decoding(measured));
        json_number("jpeg_indexed_fraction",
                    (double)measured->jpegs_indexed / count_jpegs(measured));
    }
    json_open("stages", '[');
    for (size_t i = 0; i < measured->stage_count; i++) {
        json_open(NULL, '{');
        json_string("name", stats->stages[i].name);
        json_number("us_per_sample", measured->stages[i] * 1e6 / samples);
        json_number("share", stage_share(measured, i));
        json_close();
    }
    json_close();
    json_string("bottleneck", bottleneck);
    json_close();
}

static void print_text(const bench *job, const hr_reader_stats *stats, const char *bottleneck)
{
    const tally *measured = &job->measured;
    double samples = (double)measured->samples;
    cli_print_row("speed", "%.0f samples/s, %.1f MB/s of records, over %.1f s",
                  samples / measured->wall, (double)measured->bytes / 1e6 / measured->wall,
                  measured->wall);
    cli_print_row("cpu", "%.3f us per sample", measured->cpu * 1e6 / samples);
    cli_print_row("memory", "%.1f MB at most", peak_rss_mb());
    cli_print_row("first batch", "%.3f s", job->first_batch_seconds);
    if (job->simulates_trainer)
        cli_print_row("stalls", "%.1f%% of the time, with steps of %g ms",
                      100 * measured->stalled / measured->wall, job->step_seconds * 1e3);
    cli_print_row("reader", "%s, shuffle %s, %" PRId64 " thread%s, %s kernels", stats->format,
                  stats->shuffle_mode, stats->threads, stats->threads == 1 ? "" : "s", stats->cpu);
    if (count_jpegs(measured))
        cli_print_row("jpeg", "%s: %.0f%% came from a seek index; %.1f MB gathered",
                      jpeg_decoding(measured),
                      100 * (double)measured->jpegs_indexed / count_jpegs(measured),
                      (double)stats->jpeg_index_bytes / 1e6);
    for (size_t i = 0; i < measured->stage_count; i++)
        cli_print_row(i ? "" : "stages", "%3.0f%% %10.3f us  %s", 100 * stage_share(measured, i),
                      measured->stages[i] * 1e6 / samples, stats->stages[i].name);
    cli_print_row("bottleneck", "%s", bottleneck);
}

static cli_exit run(const cli_arguments *arguments)
{
    hr_reader_options options = cli_options(arguments);
    bench job = {.seconds = options.epochs > 0 ? INFINITY : 3,
                 .simulates_trainer = cli_value(arguments, "step-ms") != NULL};
    if (!cli_number(arguments, "seconds", 0.001, 1e6, &job.seconds) ||
        !cli_number(arguments, "step-ms", 0, 1e6, &job.step_seconds) ||
        !cli_integer(arguments, "warmup-epochs", 0, &job.warmup_epochs))
        return CLI_BAD_USAGE;
    job.step_seconds /= 1e3;

    if (measure(&job, options) == CLI_OK) {
        const hr_reader_stats *stats = hr_reader_get_stats(job.feed.reader);
        char *bottleneck = describe_bottleneck(&job, stats);
        cli_progress_clear();
        (arguments->json ? print_json : print_text)(&job, stats, bottleneck);
        free(bottleneck);
    }
    return cli_feed_close(&job.feed);
}

const cli_command cli_command_bench = {
    .name = "bench",
    .operands = "SOURCE...",
    .summary = "Measure the reader's speed, and find its bottleneck",
    .details = "Reads epoch after epoch, so data that fits in memory comes from the page cache. "
               "The start and a short warm-up are left out of the rates. With --epochs N it times "
               "exactly those, from the start unless --warmup-epochs is given.",
    .flags =
        (const cli_flag[]){{"seconds", 0, "S", "How long to measure (3)"},
                           {"step-ms", 0, "T",
                            "Simulate a trainer that takes so long per batch, and time its stalls"},
                           {"warmup-epochs", 0, "N", "Warm up for so many whole epochs"},
                           {0}},
    .reads = true,
    .run = run,
};
