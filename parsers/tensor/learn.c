#include "parsers/tensor/learn.h"

#include "core/base/span.h"

/* Frozen: the fields that a step finds depend on how many records it sees. */
enum { ENOUGH_BYTES = 4 << 20 };

hr_status hr_learn(hr_binder *binder, int slot, hr_learn_from from, hr_learner *learn, void *state,
                   hr_error *err)
{
    hr_error first = {0}, latest;
    bool learnt = false;
    size_t seen = 0;
    for (int64_t index = 0; !learnt || seen < ENOUGH_BYTES; index++) {
        const hr_sample *sample;
        hr_status status = hr_bind_probe(binder, index, &sample, &latest);
        if (status == HR_END) break;
        if (status == HR_OK) {
            hr_bytes record = hr_sample_bytes(sample, slot);
            seen += record.size;
            status = learn(state, record, binder, &latest);
            if (status == HR_OK && from == HR_LEARN_FROM_ONE) return HR_OK;
            if (status == HR_OK && hr_trim(record).size) learnt = true;
            if (status == HR_EDATA) hr_bind_blame(binder, &latest);
        }
        if (status == HR_OK || status == HR_DROP) continue;
        if (status != HR_EDATA) return hr_error_copy(err, &latest);
        if (!first.status) first = latest;
    }
    if (learnt) return HR_OK;
    if (first.status) return hr_error_copy(err, &first);
    return hr_fail(err, HR_EDATA, "there is no record to learn the fields from");
}
