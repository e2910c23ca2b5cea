#include "pipeline/lookup/lone_batch.h"

#include "io/files/changes.h"

#include <fenv.h>

static hr_status fill_checked(hr_rows_filler *fill, void *data, hr_rows *rows, hr_error *err)
{
    hr_deferred_checks checks = {0};
    hr_error changed;
    fenv_t hosts;
    fegetenv(&hosts);
    fesetenv(FE_DFL_ENV);
    hr_checks_defer(&checks, &changed);
    hr_status rc = fill(data, rows, err);
    if (hr_checks_finish(&checks)) rc = hr_error_copy(err, &changed);
    hr_checks_free(&checks);
    fesetenv(&hosts);
    return rc;
}

hr_status hr_lone_batch_make(const hr_layout *layout, hr_rows_filler *fill, void *data,
                             hr_batch **batch, hr_error *err)
{
    *batch = NULL;
    hr_batch_pool *pool = hr_batch_pool_create(layout, 0, NULL);
    hr_host_batch *made = pool ? hr_batch_pool_take(pool, HR_ANY_SEAT) : NULL;
    hr_batch_pool_close(pool);
    if (!made) return hr_no_memory(err);
    hr_status rc = fill_checked(fill, data, &made->rows, err);
    if (!rc && !hr_host_batch_set_tensors(made, NULL)) rc = hr_no_memory(err);
    if (rc)
        hr_host_batch_release(made);
    else
        *batch = &made->batch;
    return rc;
}

hr_status hr_check_readable_again(const hr_source *source, hr_error *err)
{
    if (!source->reads_once) return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "the stream can be read only once; give a source that can be opened again");
}
