#include "pipeline/chain/file_fetcher.h"

#include "pipeline/chain/file_fields.h"
#include "pipeline/chain/probe.h"
#include "queues/order/selection.h"

/* A survey looks at so many first rows, and at as many more from all over a source that seeks. */
#define SURVEYED_ROWS 32

/* The number of the source's fields among the steps. */
#define SOURCE (-1)

static bool prepare(hr_file_fetcher *fetcher, const hr_chain *chain, int first_read)
{
    if (fetcher->runner && fetcher->first_read == first_read) return true;
    if (!fetcher->runner) fetcher->runner = hr_sample_runner_create(chain);
    hr_sample_runner *runner = fetcher->runner;
    if (!runner) return false;
    fetcher->first_read = first_read;
    runner->recall_at = -1;
    runner->only_fetches = true;
    runner->leaves_source_files = first_read > SOURCE;
    hr_file_fields_choose_steps(chain, first_read, runner->active);
    return true;
}

static int recalling_step(const hr_chain *chain)
{
    int step = 0;
    while (!chain->binder.steps[step].parser->recall) step++;
    return step;
}

static hr_status discard(hr_sample_runner *runner, hr_error *err)
{
    (void)runner, (void)err;
    return HR_OK;
}

/* A cache will ask for the stamps, which for an object takes a request. */
static hr_status examine_files(hr_sample_runner *runner, hr_error *err)
{
    (void)err;
    for (hr_file_field *field = runner->chain->binder.file_fields; field; field = field->next)
        if (field->keeps_stamps) (void)hr_file_field_stamp(field, &runner->sample);
    return HR_OK;
}

hr_status hr_file_fetcher_fetch(hr_file_fetcher *fetcher, const hr_chain *chain,
                                const hr_record *record, uint64_t epoch_key, int64_t *bytes,
                                hr_error *err)
{
    bool is_kept = chain->recall.ops && hr_recall_holds(chain->recall, hr_record_index(record));
    if (!prepare(fetcher, chain, is_kept ? recalling_step(chain) : SOURCE))
        return hr_no_memory(err);
    fetcher->runner->finish = is_kept ? examine_files : discard;
    hr_error why;
    hr_status rc = hr_sample_runner_parse(fetcher->runner, record, epoch_key, &why);
    if (rc && rc != HR_EDATA) return hr_error_copy(err, &why);
    *bytes += hr_sample_runner_record_bytes(fetcher->runner, record);
    return HR_OK;
}

void hr_file_fetcher_trim(hr_file_fetcher *fetcher)
{
    if (fetcher->runner) hr_arena_free(&fetcher->runner->sample.scratch);
}

void hr_file_fetcher_free(hr_file_fetcher *fetcher)
{
    hr_sample_runner_free(fetcher->runner);
}

/* ---- The survey ---- */

static hr_status note_files(hr_sample_runner *runner, hr_error *err)
{
    (void)err;
    hr_chain *chain = runner->chain->binder.compiler;
    for (hr_file_field *field = chain->binder.file_fields; field; field = field->next) {
        if (!hr_sample_input(&runner->sample, field->named)->size) continue;
        chain->names_files = true;
        if (hr_file_field_is_remote(field, &runner->sample)) chain->names_urls = true;
    }
    return HR_OK;
}

static hr_status survey_rows(hr_sample_runner *runner, int64_t first_part, int rows, hr_error *err)
{
    const hr_chain *chain = runner->chain;
    hr_cursor cursor = {.source = chain->request.source, .next = first_part};
    uint64_t key = hr_epoch_key(chain->request.seed, 0, HR_FOR_SAMPLES);
    hr_error why;
    hr_status rc = HR_OK;
    for (int row = 0; !rc && row < rows && !chain->names_urls; row++) {
        hr_record record;
        rc = hr_cursor_next(&cursor, &record, &why);
        if (!rc) rc = hr_sample_runner_parse(runner, &record, key, &why);
        if (rc == HR_EDATA) rc = HR_OK;
    }
    hr_cursor_close(&cursor);
    return rc < 0 ? hr_error_copy(err, &why) : HR_OK;
}

static bool starts_at_url(const hr_file_field *field)
{
    hr_strings folders = field->folders.by_file;
    if (field->rules.root) return hr_is_url(field->rules.root);
    for (size_t i = 0; i < folders.count; i++)
        if (hr_is_url(folders.items[i])) return true;
    return false;
}

hr_status hr_survey_named_files(hr_chain *chain, hr_error *err)
{
    const hr_source *source = chain->request.source;
    const hr_file_field *newest = chain->binder.file_fields;
    /* Rows that may hold their files are costly to get at, so only a manifest's are sought out. */
    bool is_manifest = newest->step != SOURCE;
    chain->names_files |= is_manifest;
    chain->names_urls |= is_manifest && starts_at_url(newest);
    int64_t parts = source->access == HR_ADDRESSABLE ? source->count : source->parts;
    int64_t places = is_manifest && source->access != HR_STREAMS ? SURVEYED_ROWS : 0;

    /* A stream may have only one reader at a time, so the probe lets go of it. */
    hr_status rc = hr_probe_begin(chain, err);
    hr_file_fetcher fetcher = {0};
    if (!rc && !prepare(&fetcher, chain, chain->binder.step_count)) rc = hr_no_memory(err);
    if (rc) return rc;
    fetcher.runner->finish = note_files;
    rc = survey_rows(fetcher.runner, 0, SURVEYED_ROWS, err);
    places = HR_MIN(places, parts - 1);
    for (int64_t place = 1; !rc && place <= places; place++)
        rc = survey_rows(fetcher.runner, (parts - 1) * place / places, 1, err);
    hr_file_fetcher_free(&fetcher);
    return rc;
}
