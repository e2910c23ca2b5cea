#include "plugins/host.h"

#include "io/files/file.h"
#include "io/files/local.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static pthread_mutex_t loaded_lock = PTHREAD_MUTEX_INITIALIZER;
static hr_plugin_host *loaded_hosts;

/* The system's loader would map the missing part of a half-copied library, and crash on it. Linkers
 * put the section headers last. */
static bool is_cut_off(const char *path, int64_t size)
{
    FILE *file = fopen(path, "rbe");
    if (!file) return false;
    ElfW(Ehdr) header;
    bool is_elf = fread(&header, sizeof header, 1, file) == 1 &&
                  memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_ehsize == sizeof header;
    fclose(file);
    return is_elf &&
           header.e_shoff + (uint64_t)header.e_shnum * header.e_shentsize > (uint64_t)size;
}

/* While a reader has a library open, the loader gives others that one too, even if its file has
 * been built again. */
static void note_loaded(hr_plugin_host *host, uint64_t stamp)
{
    pthread_mutex_lock(&loaded_lock);
    host->loaded_stamp = stamp;
    for (const hr_plugin_host *other = loaded_hosts; other; other = other->next_loaded)
        if (other->handle == host->handle) host->loaded_stamp = other->loaded_stamp;
    host->next_loaded = loaded_hosts;
    loaded_hosts = host;
    pthread_mutex_unlock(&loaded_lock);
    if (host->loaded_stamp != stamp) host->identity = host->loaded_stamp;
}

static hr_status open_library(hr_plugin_host *host, const hr_filesystem *filesystem, hr_error *err)
{
    /* With a full path, the loader neither searches for a bare name nor confuses it with a library
     * loaded from an earlier working directory. */
    char path[PATH_MAX];
    struct stat about;
    if (!hr_local_real_path(filesystem, host->library, path) || stat(path, &about) != 0) {
        hr_fail_errno(err, errno, host->library, "load the plugin");
        if (err) err->status = HR_EPLUGIN;
        return HR_EPLUGIN;
    }
    const char *cause = !S_ISREG(about.st_mode)           ? "it is not a file"
                        : is_cut_off(path, about.st_size) ? "the file is cut off"
                                                          : NULL;
    if (!cause) {
        host->handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        if (host->handle) {
            note_loaded(host, hr_file_stamp(NULL, path));
            return HR_OK;
        }
    }
    if (!cause) cause = dlerror();
    size_t length = strlen(path);
    if (cause && strncmp(cause, path, length) == 0 && strncmp(cause + length, ": ", 2) == 0)
        cause += length + 2;
    return hr_fail(err, HR_EPLUGIN, "%s: cannot load the plugin: %s", host->library,
                   cause ? cause : "the loader gives no reason");
}

hr_status hr_plugin_load(hr_plugin_host *host, const hr_filesystem *filesystem, hr_error *err)
{
    /* A registered name needs the right as if it were a path. */
    hr_status rc = hr_local_require(filesystem, HR_MAY_LOAD, host->library, err);
    if (rc || hr_plugin_find_registered(host)) return rc;
    rc = open_library(host, filesystem, err);
    if (rc) return rc;
    const hr_plugin *(*entry)(void);
    void *symbol = dlsym(host->handle, "hr_plugin_entry");
    memcpy(&entry, &symbol, sizeof entry);
    if (!symbol)
        return hr_fail(err, HR_EPLUGIN,
                       "%s: is no plugin: it lacks hr_plugin_entry, which "
                       "HR_PLUGIN() defines",
                       host->library);
    const hr_plugin *plugin = entry();
    rc = hr_plugin_check(plugin, err);
    if (rc)
        hr_error_prefix(err, "%s", host->library);
    else
        host->plugin = *plugin;
    return rc;
}

void hr_plugin_unload(hr_plugin_host *host)
{
    if (!host->handle) return;
    dlclose(host->handle);
    pthread_mutex_lock(&loaded_lock);
    hr_plugin_host **link = &loaded_hosts;
    while (*link != host) link = &(*link)->next_loaded;
    *link = host->next_loaded;
    pthread_mutex_unlock(&loaded_lock);
    host->handle = NULL;
}

/* Whoever binds the step puts the step's column first. */
static void drop_column(hr_error *err)
{
    if (!err || strncmp(err->message, "column ", 7) != 0) return;
    const char *rest = strstr(err->message, ": ");
    if (rest) memmove(err->message, rest + 2, strlen(rest + 2) + 1);
}

/* A plugin opens its files by itself, so each value that names one counts as read. */
static hr_status require_value(const hr_filesystem *filesystem, const hr_literal *value,
                               hr_error *err)
{
    hr_status rc = HR_OK;
    char real[PATH_MAX];
    if (!value->text)
        for (size_t i = 0; !rc && i < value->count; i++)
            rc = require_value(filesystem, &value->items[i], err);
    else if (strstr(value->text, "://"))
        rc = hr_filesystem_takes_urls(filesystem, err);
    else if (hr_local_real_path(filesystem, value->text, real))
        rc = hr_local_require(filesystem, HR_MAY_READ, value->text, err);
    return rc;
}

hr_status hr_plugin_configure(hr_plugin_host *host, const hr_filesystem *filesystem,
                              const hr_plugin_option *options, size_t size, hr_arena *arena,
                              hr_error *err)
{
    static const hr_option_type types[] = {
        [HR_PLUGIN_BOOL] = HR_OPT_BOOL,       [HR_PLUGIN_INT] = HR_OPT_INT,
        [HR_PLUGIN_FLOAT] = HR_OPT_FLOAT,     [HR_PLUGIN_STRING] = HR_OPT_STRING,
        [HR_PLUGIN_INTS] = HR_OPT_INTS,       [HR_PLUGIN_FLOATS] = HR_OPT_FLOATS,
        [HR_PLUGIN_STRINGS] = HR_OPT_STRINGS,
    };
    for (size_t i = 0; filesystem && filesystem->rights && i < host->arguments.count; i++) {
        hr_status refused = require_value(filesystem, &host->arguments.items[i].value, err);
        if (refused) return refused;
    }
    size_t count = 0;
    while (options && options[count].name) count++;
    hr_option *table = hr_arena_calloc(arena, count + 1, sizeof *table);
    void *state = hr_arena_calloc(arena, 1, size);
    if (!table || !state) return hr_no_memory(err);
    for (size_t i = 0; i < count; i++)
        table[i] = (hr_option){.name = options[i].name,
                               .type = types[options[i].type],
                               .offset = options[i].offset,
                               .def = options[i].default_value,
                               .flags = options[i].default_value ? 0 : HR_REQUIRED};
    hr_call call = {host->library, host->arguments, 1};
    hr_status rc = hr_options_apply(table, &call, arena, state, err);
    if (rc)
        drop_column(err);
    else
        host->state = state;
    return rc;
}

static bool is_failure(hr_status status)
{
    return status < HR_OK && status >= HR_ECLOSED;
}

hr_status hr_plugin_vfail(hr_plugin_verdict *verdict, hr_status status, const char *format,
                          va_list args)
{
    if (verdict->status) return verdict->status;
    verdict->status = is_failure(status) ? status : HR_EPLUGIN;
    hr_error_vset(verdict->err, verdict->status, format, args);
    if (!is_failure(status))
        hr_error_prefix(verdict->err, "fail() was given status %d, which is no failure", status);
    return verdict->status;
}

hr_status hr_plugin_fail(hr_plugin_verdict *verdict, hr_status status, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    status = hr_plugin_vfail(verdict, status, format, args);
    va_end(args);
    return status;
}

hr_status hr_plugin_outcome(hr_plugin_verdict *verdict, const char *function, hr_status returned,
                            hr_status allowed)
{
    if (verdict->status) return verdict->status;
    if (returned == HR_OK || returned == allowed) return returned;
    if (returned == HR_ENOMEM) return hr_plugin_fail(verdict, HR_ENOMEM, "out of memory");
    if (is_failure(returned))
        return hr_plugin_fail(verdict, returned, "%s() failed with status %d, and gave no reason",
                              function, returned);
    return hr_plugin_fail(verdict, HR_EPLUGIN, "%s() returned %d, which it may not", function,
                          returned);
}
