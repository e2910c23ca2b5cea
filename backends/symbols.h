/* Filling a struct of function pointers from a shared library. */
#pragma once

#include "core/base/error.h"

typedef struct hr_symbol {
    const char *name;
    void *pointer; /* the address of a function pointer */
} hr_symbol;

/* The name is expanded first, so a header's `#define cuMemAlloc cuMemAlloc_v2` holds. */
#define HR_SYMBOL(table, name) HR_SYMBOL_EXPANDED(table, name)
#define HR_SYMBOL_EXPANDED(table, name) {#name, &(table).name},

/* Fails with HR_EDEVICE and the loader's reason. The library is never unloaded. */
hr_status hr_load_symbols(const char *library, const hr_symbol *symbols, size_t count,
                          hr_error *err);
