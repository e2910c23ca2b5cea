#include "pipeline/released_names.h"

#include "parsers/image/codecs/codec.h"
#include "pipeline/options/reader_options.h"
#include "pipeline/tools/seek_indexer.h"

#include <headrace/index.h>

hr_seek_choice hr_released_seek_choice(const hr_reader_options *options)
{
    return (hr_seek_choice){&hr_jpeg_seek_kind, "jpeg_index", options->jpeg_index};
}

/* 0 if no step keeps it. */
static int64_t counted(const hr_reader_stats *stats, const char *name)
{
    for (size_t i = 0; i < stats->counter_count; i++)
        if (strcmp(stats->counters[i].name, name) == 0) return stats->counters[i].value;
    return 0;
}

void hr_released_fill_stats(hr_reader_stats *stats)
{
    stats->jpegs_indexed = counted(stats, "jpegs_indexed");
    stats->jpegs_scanned = counted(stats, "jpegs_scanned");
    stats->jpegs_other = counted(stats, "jpegs_other");
    stats->jpeg_index_bytes = counted(stats, "jpeg_index_bytes");
    stats->cache_hits = counted(stats, "cache_hits");
    stats->cache_bytes = counted(stats, "cache_bytes");
}

typedef struct listener {
    void (*report)(void *data, const hr_index_progress *progress);
    void *data;
} listener;

static void report_jpegs(void *data, const hr_seek_progress *progress)
{
    const listener *caller = data;
    hr_index_progress jpegs = {.path = progress->path,
                               .records = progress->records,
                               .samples = progress->samples,
                               .jpegs = progress->recognised,
                               .indexed = progress->indexed,
                               .jpeg_bytes = progress->indexed_bytes,
                               .index_bytes = progress->written_bytes,
                               .finished = progress->finished};
    if (caller->report) caller->report(caller->data, &jpegs);
}

hr_status hr_index_jpegs(const hr_reader_options *options,
                         void (*report)(void *data, const hr_index_progress *progress), void *data,
                         hr_error *err)
{
    hr_reader_options accepted;
    hr_status rc = hr_reader_options_accept(options, &accepted, err);
    if (rc) return rc;
    hr_seek_choice choice = hr_released_seek_choice(&accepted);
    return hr_seek_index_source(&accepted, &choice, report_jpegs, &(listener){report, data}, err);
}
