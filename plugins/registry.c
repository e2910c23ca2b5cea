#include "core/base/alloc.h"
#include "io/files/file.h"
#include "plugins/host.h"

#include <headrace/registry.h>

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <string.h>
#include <xxhash.h>

typedef struct registration registration;
struct registration {
    registration *next;
    hr_plugin plugin;
    void *data;
    uint64_t library_stamp, given_identity;
    char name[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static registration *registrations;

/* The link that points at `name`, or else the last one. Needs the lock. */
static registration **link_to(const char *name)
{
    registration **link = &registrations;
    while (*link && strcmp((*link)->name, name) != 0) link = &(*link)->next;
    return link;
}

/* Of the shared library that holds a descriptor, and so its code. 0 if the program itself does. */
static uint64_t stamp_of_holder(const void *descriptor)
{
    Dl_info ignored;
    struct link_map *holder;
    if (!dladdr1(descriptor, &ignored, (void **)&holder, RTLD_DL_LINKMAP)) return 0;
    return holder->l_name[0] ? hr_file_stamp(NULL, holder->l_name) : 0;
}

hr_status hr_plugin_register(const char *name, const hr_plugin *plugin, void *data, hr_error *err)
{
    if (!name || !*name) return hr_fail(err, HR_EINVAL, "a registered plugin needs a name");
    hr_status rc = hr_plugin_check(plugin, err);
    if (rc) {
        hr_error_prefix(err, "%s", name);
        return rc;
    }
    size_t size = strlen(name) + 1;
    registration *entry = hr_malloc(sizeof *entry + size);
    if (!entry) return hr_no_memory(err);
    const void *descriptor = plugin->parser ? (const void *)plugin->parser : plugin->reader;
    *entry = (registration){NULL, *plugin, data, .library_stamp = stamp_of_holder(descriptor)};
    memcpy(entry->name, name, size);

    pthread_mutex_lock(&lock);
    registration **link = link_to(name);
    bool taken = *link != NULL;
    if (!taken) *link = entry;
    pthread_mutex_unlock(&lock);
    if (!taken) return HR_OK;
    hr_free(entry);
    return hr_fail(err, HR_EEXIST, "a plugin named '%s' is registered already", name);
}

hr_status hr_plugin_set_identity(const char *name, const char *identity, hr_error *err)
{
    if (!name || !identity) return hr_fail(err, HR_EINVAL, "a name and an identity are needed");
    pthread_mutex_lock(&lock);
    registration *entry = *link_to(name);
    if (entry) entry->given_identity = XXH3_64bits(identity, strlen(identity));
    pthread_mutex_unlock(&lock);
    return entry ? HR_OK : hr_fail(err, HR_ENOTFOUND, "no plugin named '%s' is registered", name);
}

void hr_plugin_unregister(const char *name)
{
    if (!name) return;
    pthread_mutex_lock(&lock);
    registration **link = link_to(name), *entry = *link;
    if (entry) *link = entry->next;
    pthread_mutex_unlock(&lock);
    hr_free(entry);
}

bool hr_plugin_find_registered(hr_plugin_host *host)
{
    pthread_mutex_lock(&lock);
    const registration *entry = *link_to(host->library);
    bool found = entry != NULL;
    if (found) {
        host->plugin = entry->plugin;
        host->data = entry->data;
        host->identity = entry->library_stamp ^ entry->given_identity;
    }
    pthread_mutex_unlock(&lock);
    return found;
}
