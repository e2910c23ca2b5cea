/* What the hosts of parser and reader plugins share: finding one, its options, and its failures. */
#pragma once

#include "io/files/filesystem.h"

/* Zeroed is closed. */
typedef struct hr_plugin_host {
    const char *library;    /* a path or a registered name */
    hr_arguments arguments; /* for the plugin's own options */
    hr_plugin plugin;
    void *data;
    void *handle; /* of dlopen(); NULL for a registered plugin */
    void *state;
    /* Of the code that runs. 0 where the stamp of the library's file says all, or for a registered
     * plugin that of the program's. */
    uint64_t identity;
    uint64_t loaded_stamp;              /* of the library's file, when the loader read it */
    struct hr_plugin_host *next_loaded; /* in the list of hosts with a handle */
} hr_plugin_host;

/* The option table of a struct `owner` with an hr_plugin_host named `host`. Any of a plugin's own
 * options may be a path. */
#define HR_PLUGIN_HOST_OPTIONS(owner)                            \
    {                                                            \
        {.name = "library",                                      \
         .help = "The path of a .so file, or a registered name", \
         .type = HR_OPT_STRING,                                  \
         .offset = offsetof(owner, host.library),                \
         .flags = HR_POSITIONAL | HR_REQUIRED | HR_LOADS_CODE},  \
            {.name = "...",                                      \
             .help = "The plugin's own options",                 \
             .type = HR_OPT_REST,                                \
             .offset = offsetof(owner, host.arguments),          \
             .flags = HR_READS_PATH},                            \
            {0},                                                 \
    }

/* Finds `library`, and checks its descriptors. Close the host after a failure too. */
hr_status hr_plugin_load(hr_plugin_host *host, const hr_filesystem *filesystem, hr_error *err);
void hr_plugin_unload(hr_plugin_host *host);
/* Sets `state` to `size` bytes of `arena`, filled from the arguments. */
hr_status hr_plugin_configure(hr_plugin_host *host, const hr_filesystem *filesystem,
                              const hr_plugin_option *options, size_t size, hr_arena *arena,
                              hr_error *err);

/* Whether a plugin can be used: its ABI first, then its descriptors. Gives the cause alone. */
hr_status hr_plugin_check(const hr_plugin *plugin, hr_error *err);
hr_status hr_plugin_check_field(const hr_plugin_field *field, hr_error *err);
/* Fills `plugin`, `data` and `identity` if `library` is a registered name. */
bool hr_plugin_find_registered(hr_plugin_host *host);

/* The first failure during one call into a plugin. */
typedef struct hr_plugin_verdict {
    hr_status status;
    hr_error *err;
} hr_plugin_verdict;

/* Records a failure, unless there is one already. Returns the first. */
HR_PRINTF(3, 4)
hr_status hr_plugin_fail(hr_plugin_verdict *verdict, hr_status status, const char *format, ...);
HR_PRINTF(3, 0)
hr_status hr_plugin_vfail(hr_plugin_verdict *verdict, hr_status status, const char *format,
                          va_list args);
/* The outcome of a call to `function`, which may return HR_OK, `allowed` or a failure. */
hr_status hr_plugin_outcome(hr_plugin_verdict *verdict, const char *function, hr_status returned,
                            hr_status allowed);
