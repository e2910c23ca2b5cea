#include "pipeline/picture.h"

#include "parsers/sheet/sheet.h"
#include "pipeline/parts.h"

#include <headrace/device.h>

hr_status hr_pipeline_draw(const hr_pipeline *pipeline, hr_batch *const *batches, size_t count,
                           int64_t samples, unsigned flags, hr_batch **picture, hr_error *err)
{
    if (samples < 1) return hr_fail(err, HR_EINVAL, "a picture needs at least one sample");
    hr_batch *on_host[HR_SHEET_MOST];
    hr_sheet_request request = {.binder = &pipeline->chain.binder,
                                .classes = hr_pipeline_classes(pipeline),
                                .batches = on_host,
                                .samples = HR_MIN(samples, HR_SHEET_MOST),
                                .titles = flags & HR_DRAW_TITLES};
    hr_status rc = HR_OK;
    while (!rc && request.count < HR_MIN(count, HR_SHEET_MOST)) {
        rc = hr_batch_to_host(batches[request.count], &on_host[request.count], err);
        if (!rc) request.count++;
    }
    if (!rc) rc = hr_sheet_draw(&request, picture, err);
    while (request.count) hr_batch_release(on_host[--request.count]);
    return rc;
}
