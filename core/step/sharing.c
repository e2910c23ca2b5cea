#include "core/step/sharing.h"

#include "core/step/binder.h"

#include <xxhash.h>

void *hr_bind_find_shared(hr_binder *binder, hr_bytes content)
{
    hr_step *own = &binder->steps[binder->step_count];
    own->sharing.key = XXH3_64bits(content.data, content.size);
    for (const hr_binder *other = binder; other; other = other->earlier) {
        for (int i = 0; i < other->step_count; i++) {
            const hr_step *step = &other->steps[i];
            if (!step->sharing.made || step->absorbed || step->parser != own->parser ||
                step->sharing.key != own->sharing.key)
                continue;
            own->sharing.lender = other;
            own->sharing.lender_step = i;
            return step->sharing.made;
        }
    }
    return NULL;
}

void hr_bind_offer_shared(hr_binder *binder, void *made)
{
    binder->steps[binder->step_count].sharing.made = made;
}
