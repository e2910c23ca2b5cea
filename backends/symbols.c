#include "backends/symbols.h"

#include <dlfcn.h>
#include <string.h>

hr_status hr_load_symbols(const char *library, const hr_symbol *symbols, size_t count,
                          hr_error *err)
{
    void *handle = dlopen(library, RTLD_NOW | RTLD_LOCAL);
    if (!handle) return hr_fail(err, HR_EDEVICE, "%s", dlerror());
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(handle, symbols[i].name);
        if (!function)
            return hr_fail(err, HR_EDEVICE, "%s is too old: it lacks %s", library, symbols[i].name);
        memcpy(symbols[i].pointer, &function, sizeof function);
    }
    return HR_OK;
}
