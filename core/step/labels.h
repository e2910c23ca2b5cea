/* Fields of labels, one for each token, which a loss takes. Their padding must not be learnt. */
#pragma once

#include "core/step/parser.h"

/* The value that the losses of PyTorch pass over. */
#define HR_IGNORED_LABEL (-100)
/* The name that marks such a field, and the attribute that does so under any name. */
#define HR_LABELS "labels"

static inline bool hr_bind_is_labels(const hr_binder *binder, int slot)
{
    return hr_bind_attribute(binder, slot, HR_LABELS) ||
           strcmp(hr_bind_field(binder, slot)->name, HR_LABELS) == 0;
}
