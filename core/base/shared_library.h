/* Loading a library on first use, into a struct of pointers. It is never unloaded. */
#pragma once

#include "core/base/error.h"

typedef struct hr_symbol {
    const char *name;
    void *pointer; /* the address of the pointer that gets it */
} hr_symbol;

/* The name is expanded first, so a header's `#define cuMemAlloc cuMemAlloc_v2` holds. */
#define HR_SYMBOL(table, name) HR_SYMBOL_EXPANDED(table, name)
#define HR_SYMBOL_EXPANDED(table, name) {#name, &(table).name},

/* The `file` of a library that a wheel holds, whose `name` is in Meson's bundled_deps. In a wheel
 * it is an empty library beside ours, linked with the real one. That lets auditwheel see the real
 * one and give it a name that nothing else in the process has, and dlsym() searches it too. */
#ifdef HR_WHEEL
#define HR_BUNDLED(name, file) "$ORIGIN/libheadrace-" name ".so"
#else
#define HR_BUNDLED(name, file) file
#endif

typedef struct hr_shared_library {
    const char *file; /* NULL for all that the process shares already */
    const hr_symbol *symbols;
    size_t symbol_count;
    hr_status failure; /* the status if it cannot be used */
    bool global;       /* libraries that are loaded later may use its symbols */
} hr_shared_library;

/* The message is the loader's reason. Callers add the package that the user needs. */
hr_status hr_shared_library_load(const hr_shared_library *library, hr_error *err);
bool hr_shared_library_is_loaded(const char *file);
