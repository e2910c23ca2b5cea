/* The seam through which tests make an allocation, I/O or a thread's start fail. */
#pragma once

#include <stdatomic.h>

typedef enum hr_fault_site {
    HR_FAULT_ALLOC,
    HR_FAULT_OPEN,
    HR_FAULT_READ,
    HR_FAULT_WRITE,
    HR_FAULT_THREAD
} hr_fault_site;

/* For a read or a write: no failure, but only some of the bytes are moved. */
#define HR_FAULT_SHORT (-1)

/* Returns the errno value to fail with, or 0. Called from any thread. */
typedef int (*hr_fault_fn)(hr_fault_site site);
extern _Atomic(hr_fault_fn) hr_fault_hook;

static inline int hr_fault(hr_fault_site site)
{
    hr_fault_fn hook = atomic_load_explicit(&hr_fault_hook, memory_order_acquire);
    return hook ? hook(site) : 0;
}
