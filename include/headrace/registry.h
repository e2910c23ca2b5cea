/* Plugins that are part of the program, so that no .so is needed. Any thread may call these. */
#ifndef HEADRACE_REGISTRY_H
#define HEADRACE_REGISTRY_H

#include <headrace/error.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Makes `name` stand for a plugin throughout the process, wherever a plugin's path may be given,
 *  and ahead of a file of that name. The name and `*plugin` are copied. The descriptors and `data`,
 *  which the plugin's functions receive, must outlive the registration and every reader that uses
 *  it. HR_EEXIST if the name is taken. */
HR_API hr_status hr_plugin_register(const char *name, const hr_plugin *plugin, void *data,
                                    hr_error *err);
/** Says what a registered plugin computes, where that depends on more than its compiled code, such
 *  as on its `data`. A cache file is served only for the same text, which is copied.
 *  HR_ENOTFOUND if the name is not registered. */
HR_API hr_status hr_plugin_set_identity(const char *name, const char *identity, hr_error *err);
/** Frees a name, if it is registered. Readers that are open go on using the plugin. */
HR_API void hr_plugin_unregister(const char *name);

#ifdef __cplusplus
}
#endif
#endif
