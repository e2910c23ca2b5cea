#include "pipeline/open/sources.h"

#include "core/step/binder.h"
#include "io/files/paths.h"
#include "pipeline/builtin/lookup.h"
#include "pipeline/open/detect.h"
#include "readers/common/side_by_side.h"
#include "readers/files/splits.h"
#include "readers/files/zipped_header.h"
#include "readers/index/indexed.h"

/* A chain that starts by parsing text is not meant for the files that the text may name. */
static hr_wanted wanted_by(hr_step_calls steps, const hr_media_kind *kinds)
{
    hr_wanted wanted = {.lines = steps.spec.count && steps.parsers[0]->takes_lines, .kinds = kinds};
    for (size_t i = 0; i < steps.spec.count; i++)
        wanted.media |= steps.parsers[i]->decodes || steps.parsers[i]->seek_kind;
    return wanted;
}

/* Never takes out all files. */
static hr_status leave_out_by_products(const hr_format *format, const char *given, hr_buf *paths,
                                       hr_buf *notes, hr_error *err)
{
    hr_path *items = HR_BUF_ITEMS(*paths, hr_path);
    size_t kept = 0;
    const char *example = NULL;
    for (size_t i = 0; i < HR_BUF_COUNT(*paths, hr_path); i++) {
        if (!items[i].below || !format->is_by_product(items[i].path + items[i].below))
            items[kept++] = items[i];
        else if (!example)
            example = items[i].path;
    }
    if (!example || !kept) return HR_OK;
    paths->size = kept * sizeof *items;
    bool noted = hr_buf_printf(
        notes, "%s: ignored what its writer keeps beside the data, such as %s\n", given, example);
    return noted ? HR_OK : hr_no_memory(err);
}

/* Appends the files of one source, whose format must agree with that of the earlier ones. */
static hr_status gather(const hr_source_plan *plan, const char *given, const hr_format *named,
                        hr_named_source *one, hr_buf *all, hr_error *err)
{
    const hr_format **format = &one->format;
    hr_wanted wanted = wanted_by(plan->steps, one->request->media);
    hr_buf paths = {0};
    const hr_format *found = named;
    hr_status rc = hr_expand_path(plan->settings->filesystem, given, plan->arena, &paths, err);
    if (!rc) rc = hr_detect(plan->settings, given, wanted, &paths, &found, plan->notes, err);
    if (!rc && found->is_by_product)
        rc = leave_out_by_products(found, given, &paths, plan->notes, err);
    /* Among the files of a reader with more precedence, the others stay bad records. */
    if (!rc && *format && found->precedence != (*format)->precedence)
        *format = found = found->precedence > (*format)->precedence ? found : *format;
    if (!rc && *format && found != *format)
        rc = hr_fail(err, HR_EINVAL,
                     "%s: needs the reader %s, but the sources before it need %s; to read sources "
                     "side by side, give `names`",
                     given, found->name, (*format)->name);
    /* One file that cannot be told among several is left for the reader to report. */
    if (rc == HR_EDATA && plan->sources.count > 1 && !plan->names.count) rc = HR_OK;
    if (!rc && found) *format = found;
    if (!rc && found && !one->splits.given) one->splits = hr_splits_of(given, &paths, found);
    if (!rc && !hr_buf_append(all, paths.data, paths.size)) rc = hr_no_memory(err);
    hr_buf_free(&paths);
    return rc;
}

static hr_status keep_paths(const hr_buf *all, hr_arena *arena, hr_source_request *request,
                            hr_error *err)
{
    hr_path *paths = hr_arena_alloc(arena, all->size);
    if (!paths) return hr_no_memory(err);
    if (all->size) memcpy(paths, all->data, all->size);
    request->paths = paths;
    request->path_count = HR_BUF_COUNT(*all, hr_path);
    return HR_OK;
}

static hr_status gather_all(const hr_source_plan *plan, hr_strings sources, hr_named_source *one,
                            hr_error *err)
{
    const hr_format *named = one->format;
    hr_buf all = {0};
    hr_error why = {0};
    hr_status rc = HR_OK;
    for (size_t i = 0; i < sources.count && !rc; i++)
        rc = gather(plan, sources.items[i], named, one, &all, &why);
    if (rc || !one->format)
        rc = hr_error_copy(err, &why);
    else
        rc = keep_paths(&all, plan->arena, one->request, err);
    hr_buf_free(&all);
    return rc;
}

/* `one->format` is one that reads no files. It stays, and refuses, unless the files' own reader
 * stands in for it. */
static hr_status gather_for_stand_in(const hr_source_plan *plan, hr_strings sources,
                                     hr_named_source *one, hr_error *err)
{
    const hr_format *called = one->format;
    one->format = NULL;
    hr_status rc = gather_all(plan, sources, one, err);
    const char *offered = one->format ? one->format->stands_in_for : NULL;
    one->request->stands_in = offered && strcmp(offered, called->name) == 0;
    if (!one->request->stands_in) one->format = called;
    return rc;
}

/* The chain's first step may want a say in how text is cut into records. */
static hr_status find_framer(const hr_source_plan *plan, hr_framer *framer, hr_error *err)
{
    if (!plan->steps.spec.count || plan->names.count) return HR_OK;
    const hr_parser *first = plan->steps.parsers[0];
    framer->takes_elements = first->takes_elements;
    if (!first->frame) return HR_OK;
    void *state = hr_arena_calloc(plan->arena, 1, first->state_size);
    if (!state) return hr_no_memory(err);
    framer->name = first->name;
    framer->frame = first->frame;
    framer->state = state;
    hr_status rc =
        hr_step_options_apply(first, &plan->steps.spec.calls[0], plan->arena, state, err);
    if (rc == HR_EINVAL) hr_error_prefix(err, "parser_chain");
    return rc;
}

static hr_status list_files(const hr_named_source *one, hr_buf *files, hr_error *err)
{
    const hr_source_request *request = one->request;
    hr_source_file *added = hr_buf_extend(files, request->path_count * sizeof *added);
    if (!added) return hr_no_memory(err);
    for (size_t i = 0; i < request->path_count; i++)
        added[i] = (hr_source_file){request->paths[i], one->source->ops->stamp != NULL,
                                    one->format->sidecars};
    return HR_OK;
}

/* Makes a source of `one->format`, with its options. `call` may be NULL. */
static hr_status create(const hr_source_plan *plan, const hr_call *call, hr_named_source *one,
                        hr_error *err)
{
    const hr_format *format = one->format;
    hr_source *source = one->source = hr_source_create(format->source_size);
    if (!source) return hr_no_memory(err);
    source->max_record_bytes = HR_MIN(plan->settings->max_record_bytes, UINT32_MAX - 1);
    source->filesystem = plan->settings->filesystem;
    source->corrections = plan->settings->corrections;
    hr_status rc = hr_options_apply(format->options, call ? call : &(hr_call){.name = format->name},
                                    plan->arena, source, err);
    if (rc == HR_EINVAL) hr_error_prefix(err, "format");
    return rc;
}

/* All that comes before opening. `which` is the number of its name, or 0. The caller closes
 * `one->source`, also after a failure. */
static hr_status prepare(const hr_source_plan *plan, hr_strings sources, size_t which,
                         int64_t block_records, hr_named_source *one, hr_error *err)
{
    const hr_call *call = NULL;
    if (plan->formats.spec.count) {
        size_t number = plan->formats.spec.count > 1 ? which : 0;
        call = &plan->formats.spec.calls[number];
        one->format = plan->formats.formats[number];
    }
    if (plan->supplied.format) one->format = plan->supplied.format;
    one->detected = !one->format;
    one->request = hr_arena_alloc(plan->arena, sizeof *one->request);
    const hr_media_kind *media =
        hr_media_kinds_for(plan->steps.parsers, plan->steps.spec.count, plan->arena);
    if (!one->request || !media) return hr_no_memory(err);
    *one->request = (hr_source_request){.settings = plan->settings,
                                        .media = media,
                                        .buffer_type = plan->buffer_type,
                                        .block_records = block_records,
                                        .pool = plan->pool,
                                        .notes = plan->notes,
                                        .supplied = plan->supplied.given,
                                        .index = plan->index};
    hr_status rc = find_framer(plan, &one->request->framer, err);
    if (!rc && !plan->supplied.format)
        rc = one->format && one->format->supply ? gather_for_stand_in(plan, sources, one, err)
                                                : gather_all(plan, sources, one, err);
    return rc || !one->format ? rc : create(plan, call, one, err);
}

static hr_status open_prepared(const hr_source_plan *plan, hr_named_source *one, hr_error *err)
{
    hr_status rc = one->format->open(one->source, one->request, err);
    if (!rc) rc = hr_note_splits(&one->splits, one->source->classes, plan->notes, err);
    if (!rc && plan->files) rc = list_files(one, plan->files, err);
    if (!rc && one->source->indexing) return hr_indexed_open(&one->source, one->request, err);
    return rc;
}

static hr_status open_alone(const hr_source_plan *plan, hr_source **source, const char **format,
                            hr_error *err)
{
    hr_named_source one = {0};
    hr_status rc = prepare(plan, plan->sources, 0, plan->block_records, &one, err);
    if (!rc && one.format) {
        *format = one.format->name;
        rc = open_prepared(plan, &one, err);
    }
    *source = one.source;
    return rc;
}

static hr_status open_in_step(const hr_source_plan *plan, int64_t block_records,
                              hr_named_source *all, hr_error *err)
{
    size_t count = plan->names.count;
    hr_status rc = HR_OK;
    for (size_t i = 0; i < count && !rc; i++) {
        all[i].given = plan->sources.items[i];
        rc =
            prepare(plan, (hr_strings){plan->sources.items + i, 1}, i, block_records, &all[i], err);
    }
    if (!rc) rc = hr_pair_paths(all, count, plan->arena, err);
    for (size_t i = 0; i < count && !rc; i++) {
        if (all[i].needs_whole_files) {
            hr_source_close(all[i].source);
            all[i].format = hr_format_for_any_file();
            rc = create(plan, NULL, &all[i], err);
        }
        if (!rc) rc = open_prepared(plan, &all[i], err);
    }
    if (!rc) rc = hr_pair_records(all, count, err);
    return rc ? rc : hr_note_zipped_header(all, count, err);
}

static hr_status open_side_by_side(const hr_source_plan *plan, hr_source **source,
                                   const char **format, hr_error *err)
{
    size_t count = plan->names.count;
    hr_named_source *all = hr_arena_calloc(plan->arena, count, sizeof *all);
    hr_source **children = hr_arena_calloc(plan->arena, count, sizeof *children);
    if (!all || !children) return hr_no_memory(err);
    int64_t block_records =
        plan->block_records ? plan->block_records : HR_SIDE_BY_SIDE_BLOCK_RECORDS;
    hr_status rc = open_in_step(plan, block_records, all, err);
    *format = "";
    for (size_t i = 0; i < count && !rc; i++) {
        children[i] = all[i].source;
        *format =
            hr_arena_printf(plan->arena, "%s%s%s", *format, i ? "+" : "", all[i].format->name);
        if (!*format) rc = hr_no_memory(err);
    }
    hr_side_by_side_plan joined = {children, plan->names, plan->sources, block_records, plan->pool};
    if (!rc) return hr_side_by_side_open(&joined, source, err);
    for (size_t i = 0; i < count; i++) hr_source_close(all[i].source);
    return rc;
}

/* Sources side by side may each give the same note. */
static void drop_repeated_notes(hr_buf *notes)
{
    size_t kept = 0;
    for (size_t at = 0, size; at < notes->size; at += size) {
        const uint8_t *end = memchr(notes->data + at, '\n', notes->size - at);
        size = end ? (size_t)(end + 1 - notes->data) - at : notes->size - at;
        const uint8_t *earlier = memmem(notes->data, kept, notes->data + at, size);
        if (earlier && (earlier == notes->data || earlier[-1] == '\n')) continue;
        memmove(notes->data + kept, notes->data + at, size);
        kept += size;
    }
    if (kept < notes->size) notes->data[kept] = '\0';
    notes->size = kept;
}

hr_status hr_sources_open(const hr_source_plan *plan, hr_source **source, const char **format,
                          hr_error *err)
{
    *source = NULL;
    hr_status rc = plan->names.count ? open_side_by_side(plan, source, format, err)
                                     : open_alone(plan, source, format, err);
    if (plan->names.count) drop_repeated_notes(plan->notes);
    if (rc) {
        hr_source_close(*source);
        *source = NULL;
    }
    return rc;
}
