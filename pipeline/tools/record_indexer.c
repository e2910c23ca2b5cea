/* hr_index_records(): opening a source with a request for indexes does all the work. */
#include <headrace/index.h>

#include "pipeline/chain/chain.h"
#include "pipeline/open/network.h"
#include "pipeline/options/reader_options.h"
#include "pipeline/options/resolve.h"
#include "readers/index/indexed.h"

static hr_status open_and_close(const hr_reader_options *options, hr_network *network,
                                hr_source_plan *plan, hr_error *err)
{
    const char *const lone[] = {options->source, NULL};
    if (!hr_recipe_list(options->source ? lone : options->sources, plan->arena, &plan->sources) ||
        !hr_recipe_list(options->names, plan->arena, &plan->names))
        return hr_no_memory(err);
    if (plan->names.count && plan->names.count != plan->sources.count)
        return hr_fail(err, HR_EINVAL, "names must give one name per source");
    hr_status rc =
        hr_chain_parse(options->parser, options->parser_chain, plan->arena, &plan->chain, err);
    if (rc) return rc;
    hr_pool *pool = plan->pool = options->context ? hr_pool_retain(options->context)
                                                  : hr_context_create((int)options->threads, err);
    if (!pool) return HR_ENOMEM;
    hr_source *source;
    const char *format;
    rc = hr_network_open_sources(network, 0, plan, &source, &format, err);
    hr_source_close(source);
    hr_network_close(network);
    hr_context_release(pool);
    return rc;
}

hr_status hr_index_records(const hr_reader_options *given, unsigned flags,
                           void (*report)(void *data, const hr_record_index_totals *totals),
                           void *data, hr_error *err)
{
    if (flags & ~HR_INDEX_BESIDE) return hr_fail(err, HR_EINVAL, "unknown index flags %#x", flags);
    hr_reader_options options;
    hr_status rc = hr_reader_options_accept(given, &options, err);
    if (rc) return rc;
    hr_reader_options wanted = {.struct_size = sizeof wanted,
                                .source = options.source,
                                .sources = options.sources,
                                .names = options.names,
                                .parser = options.parser,
                                .parser_chain = options.parser_chain,
                                .context = options.context,
                                .threads = options.threads,
                                .max_record_bytes = options.max_record_bytes,
                                .shard = "none"};
    hr_arena arena = {0};
    hr_buf notes = {0};
    hr_network network = {0};
    hr_settings settings;
    hr_index_request request = {.required = true,
                                .policy = flags ? HR_INDEX_TO_SIDE : HR_INDEX_TO_CACHE};
    hr_source_plan plan = {.format = options.format,
                           .settings = &settings,
                           .index = &request,
                           .notes = &notes,
                           .arena = &arena};
    rc = hr_recipe_complete(&wanted, &options, err);
    if (!rc) rc = hr_recipe_settings(&options, &network.filesystem, &arena, &settings, err);
    if (!rc) rc = open_and_close(&options, &network, &plan, err);
    hr_buf_free(&notes);
    hr_arena_free(&arena);
    if (!rc && report)
        report(data, &(hr_record_index_totals){request.files, request.records, request.bytes});
    return rc;
}
