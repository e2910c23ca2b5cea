#include "pipeline/slices/run_measurer.h"

#include "io/files/file.h"

hr_status hr_run_parser_measure_record(hr_run_parser *parser, const hr_workload *workload,
                                       const hr_order_slice *slice, int64_t offset, double *value,
                                       hr_error *err)
{
    const hr_selection *selection = workload->selection;
    parser->cursor.source = selection->source;
    parser->cursor.allocator = workload->frugal ? &hr_frugal_allocator : NULL;
    atomic_store_explicit(&parser->activity.record, offset, memory_order_relaxed);
    hr_record record;
    uint64_t round = 0;
    if (slice->records) {
        record = slice->records[offset];
    } else {
        hr_status rc = hr_run_parser_fetch(parser, selection, slice, offset, &record, &round, err);
        if (rc) return rc;
    }
    if (record.block && record.block->mapped) hr_file_note_use(record.block->mapped);
    uint64_t key = hr_epoch_key(selection->seed, slice->start.epoch, HR_FOR_SAMPLES);
    return hr_measure_record(&parser->measure_runner, workload->chain, &record,
                             round ? hr_key(key, round) : key, value, err);
}

void hr_run_parser_measure(hr_run_parser *parser, hr_workload *workload, hr_sorter_job *job)
{
    const hr_measurer *measurer = &workload->chain->measuring->measurer;
    hr_error why;
    hr_checks_defer(&parser->checks, &why);
    for (int64_t i = 0; i < job->slice.count && !job->status; i++) {
        double value;
        job->measurements[i] = (hr_measurement){.group = HR_LEFT_OUT};
        if (atomic_load_explicit(&workload->cancelled, memory_order_relaxed)) continue;
        hr_status rc =
            hr_run_parser_measure_record(parser, workload, &job->slice, i, &value, &job->failure);
        if (!rc && measurer->group)
            job->measurements[i].group = measurer->group(measurer->state, value);
        else if (!rc)
            job->measurements[i] = (hr_measurement){.value = value};
        else if (rc != HR_DROP && rc != HR_EDATA)
            job->status = rc;
    }
    if (hr_checks_finish(&parser->checks)) job->status = hr_error_copy(&job->failure, &why);
    if (workload->frugal) hr_measure_runner_trim(&parser->measure_runner);
}

void hr_run_parser_trim(hr_run_parser *parser)
{
    hr_measure_runner_trim(&parser->measure_runner);
    hr_cursor_close(&parser->cursor);
}
