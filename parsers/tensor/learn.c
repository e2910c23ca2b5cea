#include "parsers/tensor/learn.h"

hr_status hr_learn(hr_binder *binder, int slot, hr_learner *learn, void *state, hr_error *err)
{
    hr_error first = {0}, latest;
    bool learnt = false;
    for (int64_t index = 0;; index++) {
        const hr_sample *sample;
        hr_status status = hr_bind_probe(binder, index, &sample, &latest);
        if (status == HR_END) break;
        if (status == HR_OK) {
            status = learn(state, hr_sample_bytes(sample, slot), binder, &latest);
            if (status == HR_OK) return HR_OK;
            if (status == HR_DROP) learnt = true;
            if (status == HR_EDATA) hr_bind_blame(binder, &latest);
        }
        if (status == HR_DROP) continue;
        if (status != HR_EDATA) return hr_error_copy(err, &latest);
        if (!first.status) first = latest;
    }
    if (learnt) return HR_OK;
    if (first.status) return hr_error_copy(err, &first);
    return hr_fail(err, HR_EDATA, "there is no record to learn the fields from");
}
