/* hr_index_records(): opening a source with a request for indexes does all the work. */
#include <headrace/index.h>

#include "pipeline/open/origin.h"
#include "pipeline/options/reader_options.h"

/* The other options do not decide where records lie. */
static hr_reader_options options_that_matter(const hr_reader_options *options)
{
    return (hr_reader_options){.struct_size = sizeof *options,
                               .source = options->source,
                               .sources = options->sources,
                               .names = options->names,
                               .format = options->format,
                               .parser = options->parser,
                               .parser_chain = options->parser_chain,
                               .context = options->context,
                               .threads = options->threads,
                               .max_record_bytes = options->max_record_bytes,
                               .shard = "none"};
}

static hr_status make_indexes(const hr_reader_options *accepted, hr_index_policy policy,
                              hr_record_index_totals *totals, hr_error *err)
{
    hr_arena arena = {0};
    hr_origin origin = {0};
    hr_pool *pool = NULL;
    hr_resolved_options options;
    hr_status rc = hr_options_resolve(accepted, &origin.network.filesystem, &arena, &options, err);
    if (!rc) {
        pool = hr_options_pool(&options, err);
        rc = pool ? hr_origin_index(&origin, &options, policy, pool, &arena, err) : HR_ENOMEM;
    }
    *totals =
        (hr_record_index_totals){origin.index.files, origin.index.records, origin.index.bytes};
    hr_origin_close(&origin);
    hr_context_release(pool);
    hr_arena_free(&arena);
    return rc;
}

hr_status hr_index_records(const hr_reader_options *given, unsigned flags,
                           void (*report)(void *data, const hr_record_index_totals *totals),
                           void *data, hr_error *err)
{
    if (flags & ~HR_INDEX_BESIDE) return hr_fail(err, HR_EINVAL, "unknown index flags %#x", flags);
    hr_reader_options accepted;
    hr_status rc = hr_reader_options_accept(given, &accepted, err);
    if (rc) return rc;
    hr_reader_options options = options_that_matter(&accepted);
    hr_record_index_totals totals;
    rc = make_indexes(&options, flags ? HR_INDEX_TO_SIDE : HR_INDEX_TO_CACHE, &totals, err);
    if (!rc && report) report(data, &totals);
    return rc;
}
