#include "core/base/alloc.h"
#include "plugins/host.h"

#include <headrace/registry.h>

#include <pthread.h>
#include <string.h>

typedef struct registration registration;
struct registration {
    registration *next;
    hr_plugin plugin;
    void *data;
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
    *entry = (registration){NULL, *plugin, data};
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
    }
    pthread_mutex_unlock(&lock);
    return found;
}
