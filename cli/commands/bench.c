#include "cli/commands/bench_measure.h"
#include "cli/output/json.h"
#include "cli/output/sources.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* That a reader can have. */
#define MOST_THREADS 1024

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

static double stage_share(const cli_tally *measured, size_t stage)
{
    double total = 0;
    for (size_t i = 0; i < measured->stage_count; i++) total += measured->stages[i];
    return total > 0 ? measured->stages[stage] / total : 0;
}

/* The CPU time leaves out waiting, as for a callback, and the serial time does not. */
static double serial_share(const cli_tally *measured)
{
    return measured->cpu > measured->serial ? measured->serial / measured->cpu : 1;
}

/* A thread that loses its core in the middle of serial work counts all that time as serial. */
static bool waited_for_cores(const cli_tally *measured)
{
    return measured->queued > 0.25 * measured->cpu;
}

/* With more threads than this, they would wait for the serial work. */
static int64_t threads_allowed(const cli_tally *measured)
{
    double share = serial_share(measured);
    return share * MOST_THREADS > 1 ? (int64_t)(1 / share) : MOST_THREADS;
}

/* `working` is the time that threads spent in stages, on a core or not. */
static const char *advise(const cli_bench *job, double working, int64_t threads)
{
    const cli_tally *measured = &job->measured;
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
               "above 256M, may help";
    if (idle && !waited_for_cores(measured) && measured->serial > 0.7 * measured->wall)
        return "the threads often wait for serial work, so a larger --batch-size, or more "
               "compressed files with --shuffle, may help";
    if (idle)
        return "threads are often idle, so a larger --batch-size or --prefetch, or more files, may "
               "help";
    return "the threads are busy, so more cores or less work there would help";
}

/* The caller frees it. */
static char *describe_bottleneck(const cli_bench *job, const hr_reader_stats *stats)
{
    const cli_tally *measured = &job->measured;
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

static double count_jpegs(const cli_tally *measured)
{
    return (double)(measured->jpegs_indexed + measured->jpegs_scanned + measured->jpegs_other);
}

/* Read-ahead reaches a little way into the next epoch, so neither kind has to be pure. */
static const char *jpeg_decoding(const cli_tally *measured)
{
    int64_t indexed = measured->jpegs_indexed, scanned = measured->jpegs_scanned;
    if (measured->jpegs_other > indexed + scanned) return "not indexable";
    if (scanned >= 9 * indexed) return "first epoch";
    return indexed >= 9 * scanned ? "indexed" : "mixed";
}

static void print_json(const cli_bench *job, const hr_reader_stats *stats, const char *bottleneck)
{
    const cli_tally *measured = &job->measured;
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
    json_number("serial_share", serial_share(measured));
    json_integer("threads_allowed", threads_allowed(measured));
    json_bool("waited_for_cores", waited_for_cores(measured));
    json_string("format", stats->format);
    json_string("shuffle_mode", stats->shuffle_mode);
    json_string("cpu", stats->cpu);
    if (count_jpegs(measured)) {
        json_string("jpeg_decoding", jpeg_decoding(measured));
        json_number("jpeg_indexed_fraction",
                    (double)measured->jpegs_indexed / count_jpegs(measured));
    }
    cli_json_sources(stats);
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

static void print_text(const cli_bench *job, const hr_reader_stats *stats, const char *bottleneck)
{
    const cli_tally *measured = &job->measured;
    double samples = (double)measured->samples;
    cli_print_row("speed", "%.0f samples/s, %.1f MB/s of records, over %.1f s",
                  samples / measured->wall, (double)measured->bytes / 1e6 / measured->wall,
                  measured->wall);
    cli_print_row("cpu", "%.3f us per sample", measured->cpu * 1e6 / samples);
    int64_t allowed = threads_allowed(measured);
    if (waited_for_cores(measured))
        cli_print_row("serial", "unknown, since the threads often waited for a core");
    else
        cli_print_row("serial", "%.2f%% of that, which allows %" PRId64 " thread%s",
                      100 * serial_share(measured), allowed, allowed == 1 ? "" : "s");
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
    cli_print_sources(stats);
    for (size_t i = 0; i < measured->stage_count; i++)
        cli_print_row(i ? "" : "stages", "%3.0f%% %10.3f us  %s", 100 * stage_share(measured, i),
                      measured->stages[i] * 1e6 / samples, stats->stages[i].name);
    cli_print_row("bottleneck", "%s", bottleneck);
}

static cli_exit run(const cli_arguments *arguments)
{
    hr_reader_options options = cli_options(arguments);
    cli_bench job = {.seconds = options.epochs > 0 ? INFINITY : 3,
                     .simulates_trainer = cli_value(arguments, "step-ms") != NULL};
    if (!cli_number(arguments, "seconds", 0.001, 1e6, &job.seconds) ||
        !cli_number(arguments, "step-ms", 0, 1e6, &job.step_seconds) ||
        !cli_integer(arguments, "warmup-epochs", 0, &job.warmup_epochs))
        return CLI_BAD_USAGE;
    job.step_seconds /= 1e3;

    if (cli_bench_measure(&job, options) == CLI_OK) {
        const hr_reader_stats *stats = hr_reader_get_stats(job.feed.reader);
        char *bottleneck = describe_bottleneck(&job, stats);
        cli_progress_clear();
        if (arguments->json)
            print_json(&job, stats, bottleneck);
        else
            print_text(&job, stats, bottleneck);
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
