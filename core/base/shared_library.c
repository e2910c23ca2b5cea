#include "core/base/shared_library.h"

#include <dlfcn.h>
#include <string.h>

hr_status hr_shared_library_load(const hr_shared_library *library, hr_error *err)
{
    void *handle = dlopen(library->file, RTLD_NOW | (library->global ? RTLD_GLOBAL : RTLD_LOCAL));
    if (!handle) return hr_fail(err, library->failure, "%s", dlerror());
    for (size_t i = 0; i < library->symbol_count; i++) {
        const hr_symbol *symbol = &library->symbols[i];
        void *address = dlsym(handle, symbol->name);
        if (!address)
            return hr_fail(err, library->failure, "%s is too old: it lacks %s",
                           library->file ? library->file : "the library", symbol->name);
        /* ISO C has no cast from a pointer to data to a pointer to a function. */
        memcpy(symbol->pointer, &address, sizeof address);
    }
    return HR_OK;
}

bool hr_shared_library_is_loaded(const char *file)
{
    void *handle = dlopen(file, RTLD_NOW | RTLD_NOLOAD);
    if (handle) dlclose(handle);
    return handle != NULL;
}
