#include "io/remote/hub.h"

#include "io/files/glob.h"
#include "io/files/paths.h"
#include "io/remote/hub/cache.h"
#include "io/remote/objects.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

/* The API has a rate limit, so more folders than these are not listed one by one. */
#define MOST_FOLDERS_ALONE 8
/* A listing may have pages with nothing new, but not for ever. */
#define MOST_IDLE_PAGES 100

typedef struct repository {
    char id[sizeof((hr_hub_name *)NULL)->repository];
    char revision[sizeof((hr_hub_name *)NULL)->revision];
    char commit[HR_HUB_ID_BYTES];
    char cache[PATH_MAX];    /* its folder there, or empty */
    const char *why_offline; /* NULL if the Hub is asked */
    hr_hub_tree tree;
    struct repository *next;
} repository;

struct hr_hub {
    hr_remote *remote;
    /* Guards what follows. It is held while the API is called, and taken before the remote's. */
    pthread_mutex_t lock;
    bool has_settings;
    hr_hub_settings settings;
    hr_notes *notes;
    repository *repositories;

    /* The one call of the API. It goes on if its caller is interrupted, so it is kept here. */
    bool is_calling;
    hr_request request;
    hr_hub_route route;
    hr_buf url, next_page;
};

void hr_hub_free(hr_hub *hub)
{
    if (!hub) return;
    for (repository *each = hub->repositories, *next; each; each = next) {
        next = each->next;
        hr_hub_tree_free(&each->tree);
        hr_free(each);
    }
    hr_hub_route_forget(&hub->route);
    hr_buf_free(&hub->request.body);
    hr_buf_free(&hub->url);
    hr_buf_free(&hub->next_page);
    pthread_mutex_destroy(&hub->lock);
    hr_free(hub);
}

/* Locks the remote's hub, which is made if it has none. NULL when out of memory. */
static hr_hub *lock_hub(hr_remote *remote)
{
    pthread_mutex_lock(&remote->lock);
    hr_hub *hub = remote->hub ? remote->hub : hr_calloc(1, sizeof *hub);
    if (hub && !remote->hub) {
        hub->remote = remote;
        pthread_mutex_init(&hub->lock, NULL);
        remote->hub = hub;
    }
    pthread_mutex_unlock(&remote->lock);
    if (hub) pthread_mutex_lock(&hub->lock);
    return hub;
}

/* ---- Calling the API ---- */

static void on_answer(hr_request *request)
{
    hr_remote *remote = ((hr_hub *)(void *)((char *)request - offsetof(hr_hub, request)))->remote;
    pthread_mutex_lock(&remote->lock);
    hr_waiter *waiters = hr_arrival_announce(&remote->hub_answer);
    pthread_mutex_unlock(&remote->lock);
    hr_waiters_wake(waiters);
}

static hr_status await_answer(hr_hub *hub, hr_error *err)
{
    if (!hub->is_calling) return HR_OK;
    pthread_mutex_lock(&hub->remote->lock);
    hub->is_calling = !hr_remote_await(hub->remote, &hub->remote->hub_answer, true);
    pthread_mutex_unlock(&hub->remote->lock);
    return hub->is_calling ? hr_fail(err, HR_ECLOSED, "the read was cancelled") : HR_OK;
}

/* Asks for /api/datasets/ID/WHAT/REVISION[/FOLDER]QUERY, and gives the body of the answer. `query`
 * may be that of the last answer's next page. */
static hr_status call(hr_hub *hub, const repository *repo, const char *what, const char *revision,
                      hr_bytes folder, const char *query, hr_bytes *answer, hr_error *err)
{
    hr_status rc = await_answer(hub, err);
    if (rc) return rc;
    hr_buf *url = &hub->url;
    url->size = 0;
    if (!hr_buf_printf(url, "%s/api/datasets/%s/%s/", hub->settings.endpoint, repo->id, what) ||
        !hr_url_encode(url, hr_text_bytes(revision), "") ||
        (folder.size && !(hr_buf_printf(url, "/") && hr_url_encode(url, folder, ""))) ||
        !hr_buf_printf(url, "%s", query) || !hr_buf_room(&hub->request.body, 0))
        return hr_no_memory(err);
    hr_hub_route_forget(&hub->route);
    hub->route = (hr_hub_route){&hub->settings, (char *)url->data, .next_page = &hub->next_page};
    hub->request = (hr_request){hub->route.start, "", .done = on_answer, .route = &hub->route,
                                .body = hub->request.body};
    pthread_mutex_lock(&hub->remote->lock);
    hub->remote->hub_answer.happened = false;
    rc = hr_remote_submit(hub->remote, &hub->request, err);
    pthread_mutex_unlock(&hub->remote->lock);
    hub->is_calling = rc == HR_OK;
    if (!rc) rc = await_answer(hub, err);
    if (rc) return rc;
    *answer = (hr_bytes){hub->request.body.data, hub->request.body.size};
    return hub->request.error.status ? hr_error_copy(err, &hub->request.error) : HR_OK;
}

/* For the status of a parser of answers. */
static hr_status explain_parsing(hr_status rc, hr_error *err)
{
    if (rc == HR_ENOMEM) return hr_no_memory(err);
    return rc ? hr_fail(err, HR_EIO, "the server's answer is not one of the Hub's") : HR_OK;
}

/* ---- Pinning a revision ---- */

static hr_status ask_for_commit(hr_hub *hub, repository *repo, hr_error *err)
{
    hr_bytes answer;
    hr_status rc =
        call(hub, repo, "revision", repo->revision, hr_text_bytes(""), "?expand=sha", &answer, err);
    if (rc == HR_ENOTFOUND)
        return hr_fail(err, HR_EIO, "the server does not know the Hub's API; check HF_ENDPOINT");
    return rc ? rc : explain_parsing(hr_hub_commit_parse(answer, repo->commit), err);
}

static hr_status pin_offline(const hr_hub *hub, repository *repo, hr_error *err)
{
    repo->why_offline = "HF_HUB_OFFLINE is set";
    hr_status rc = HR_OK;
    if (!*repo->commit) rc = hr_hub_cached_commit(repo->cache, repo->revision, repo->commit, err);
    if (!rc) rc = hr_hub_cached_listing(repo->cache, repo->commit, &repo->tree, err);
    if (rc == HR_ENOTFOUND && *repo->commit) {
        rc = hr_hub_cached_files(repo->cache, repo->commit, &repo->tree, err);
        if (!rc)
            hr_note(hub->notes,
                    "the local cache has no listing of %s, so files that it lacks go unnoticed; "
                    "run `hf download` on it, or unset HF_HUB_OFFLINE",
                    repo->id);
    }
    if (rc != HR_ENOTFOUND) return rc;
    return hr_fail(err, HR_EIO, "the local cache lacks this revision, and %s", repo->why_offline);
}

/* Only with a listing, since an outage must not make a data set smaller. `err` has the failure. */
static hr_status fall_back_on_cache(const hr_hub *hub, repository *repo, hr_error *err)
{
    hr_status rc = hr_hub_cached_commit(repo->cache, repo->revision, repo->commit, err);
    if (!rc) rc = hr_hub_cached_listing(repo->cache, repo->commit, &repo->tree, err);
    if (rc) return rc == HR_ENOTFOUND ? HR_EIO : rc;
    repo->why_offline = "the Hub cannot be reached";
    hr_note(hub->notes,
            "the Hub cannot be reached, so %s is read from the local cache, at the commit %s; "
            "HF_HUB_OFFLINE=1 asks for that",
            repo->id, repo->commit);
    return HR_OK;
}

static hr_status pin(hr_hub *hub, repository *repo, hr_error *err)
{
    hr_hub_cache_folder(hub->settings.cache, repo->id, repo->cache);
    bool is_commit = hr_hub_id_copy(repo->commit, hr_text_bytes(repo->revision));
    if (hub->settings.offline) return pin_offline(hub, repo, err);
    hr_status rc = is_commit ? HR_OK : ask_for_commit(hub, repo, err);
    if (rc == HR_EIO && (!hub->request.status || hub->request.status >= 500))
        return fall_back_on_cache(hub, repo, err);
    if (rc) return rc;
    rc = hr_hub_cached_listing(repo->cache, repo->commit, &repo->tree, err);
    return rc == HR_ENOTFOUND ? HR_OK : rc;
}

static hr_status find_repository(hr_hub *hub, const hr_hub_name *name, repository **found,
                                 hr_error *err)
{
    for (*found = hub->repositories; *found; *found = (*found)->next)
        if (!strcmp((*found)->id, name->repository) && !strcmp((*found)->revision, name->revision))
            return HR_OK;
    hr_status rc = hub->has_settings ? HR_OK : hr_hub_settings_load(&hub->settings, err);
    if (rc) return rc;
    hub->has_settings = true;
    repository *repo = hr_calloc(1, sizeof *repo);
    if (!repo) return hr_no_memory(err);
    memcpy(repo->id, name->repository, sizeof repo->id);
    memcpy(repo->revision, name->revision, sizeof repo->revision);
    rc = pin(hub, repo, err);
    if (rc) {
        hr_free(repo);
        return rc;
    }
    repo->next = hub->repositories;
    *found = hub->repositories = repo;
    return HR_OK;
}

/* ---- Listing ---- */

/* A folder that is not there has no entries, but one that a listing has shown must be there. */
static hr_status list(hr_hub *hub, repository *repo, hr_bytes folder, hr_hub_depth depth,
                      hr_error *err)
{
    hr_hub_tree *tree = &repo->tree;
    if (hr_hub_tree_depth(tree, folder) >= depth) return HR_OK;
    const char *query = depth == HR_HUB_ALL_BELOW ? "?recursive=true" : "?recursive=false";
    size_t idle_pages = 0, most_idle = tree->paths.count + MOST_IDLE_PAGES;
    for (bool exists = hr_hub_tree_find(tree, folder); query; exists = true) {
        size_t before = tree->paths.count;
        hr_bytes page;
        hr_status rc = call(hub, repo, "tree", repo->commit, folder, query, &page, err);
        if (rc == HR_ENOTFOUND)
            return exists ? hr_fail(err, HR_EIO, "a page of the listing is missing") : HR_OK;
        if (!rc) rc = explain_parsing(hr_hub_tree_add_page(tree, page), err);
        if (rc) return rc;
        idle_pages += tree->paths.count == before;
        if (idle_pages > most_idle) return hr_fail(err, HR_EIO, "the listing does not end");
        query = hub->next_page.size ? (char *)hub->next_page.data : NULL;
    }
    return explain_parsing(hr_hub_tree_mark(tree, folder, depth), err);
}

static bool is_matching_folder(const hr_hub_tree *tree, size_t number, hr_bytes parent,
                               const char *part)
{
    const char *path = hr_string_table_text(&tree->paths, number);
    return *path && hr_hub_tree_entry(tree, number)->size < 0 &&
           hr_bytes_equal(hr_hub_parent(hr_text_bytes(path)), parent) &&
           fnmatch(part, hr_base_name(path), 0) == 0;
}

/* Lists what a glob can match, but not the million photos that may lie beside it. */
static hr_status list_for_glob(hr_hub *hub, repository *repo, const char *glob, hr_error *err)
{
    hr_bytes parent = hr_hub_parent((hr_bytes){(const uint8_t *)glob, strcspn(glob, HR_WILDCARDS)});
    const char *rest = glob + parent.size + (parent.size > 0);
    char part[PATH_MAX];
    snprintf(part, sizeof part, "%.*s", (int)strcspn(rest, "/"), rest);
    hr_hub_depth depth = strcmp(part, "**") == 0 ? HR_HUB_ALL_BELOW : HR_HUB_CHILDREN;
    hr_status rc = list(hub, repo, parent, depth, err);
    hr_bytes folders[MOST_FOLDERS_ALONE];
    size_t count = 0;
    for (size_t i = 0; !rc && i < repo->tree.paths.count; i++) {
        if (!is_matching_folder(&repo->tree, i, parent, part)) continue;
        if (count == MOST_FOLDERS_ALONE) return list(hub, repo, parent, HR_HUB_ALL_BELOW, err);
        folders[count++] = repo->tree.paths.strings[i];
    }
    for (size_t i = 0; !rc && i < count; i++)
        rc = list(hub, repo, folders[i], HR_HUB_ALL_BELOW, err);
    return rc;
}

/* ---- From a URL to its files ---- */

typedef struct expansion {
    hr_hub *hub;
    repository *repo;
    hr_hub_name name;
    hr_bytes prefix; /* of the URLs */
    hr_corrections *corrections;
    hr_buf *paths;
} expansion;

static hr_status not_cached(const repository *repo, const char *path, hr_error *err)
{
    return hr_fail(err, HR_EIO, "the local cache lacks %s, and %s", path, repo->why_offline);
}

static hr_status add_file(const expansion *job, const char *url, const hr_hub_entry *entry,
                          size_t below, hr_error *err)
{
    const repository *repo = job->repo;
    const char *path = url + job->prefix.size + 1;
    char copy[PATH_MAX];
    if (repo->why_offline && hr_hub_cached_copy(repo->cache, repo->commit, path, entry, copy) < 0)
        return not_cached(repo, path, err);
    hr_remote_object *object;
    hr_status rc = hr_remote_lock_object(job->hub->remote, url, true, &object, err);
    if (rc) return rc;
    pthread_mutex_unlock(&job->hub->remote->lock);
    hr_path found = {object->name, (uint32_t)below};
    return hr_buf_append(job->paths, &found, sizeof found) ? HR_OK : hr_no_memory(err);
}

/* `pattern` is a glob, or else a folder with its slash. */
static hr_status add_matches(const expansion *job, const char *pattern, hr_error *err)
{
    const hr_hub_tree *tree = &job->repo->tree;
    hr_path_glob glob = {pattern, strcspn(pattern, HR_WILDCARDS), job->corrections};
    hr_status rc = HR_OK;
    for (size_t i = 0; i < tree->paths.count && !rc; i++) {
        const hr_hub_entry *entry = hr_hub_tree_entry(tree, i);
        if (entry->size < 0) continue;
        char url[2 * PATH_MAX];
        size_t below;
        snprintf(url, sizeof url, "%.*s/%s", HR_SPELL(job->prefix),
                 hr_string_table_text(&tree->paths, i));
        if (hr_path_glob_takes(&glob, url, &below)) rc = add_file(job, url, entry, below, err);
    }
    return rc;
}

static hr_status expand(const expansion *job, bool ends_in_slash, hr_error *err)
{
    hr_bytes path = hr_text_bytes(job->name.path);
    bool is_glob = strpbrk(job->name.path, HR_WILDCARDS);
    hr_status rc = HR_OK;
    if (is_glob)
        rc = list_for_glob(job->hub, job->repo, job->name.path, err);
    else if (path.size && !ends_in_slash)
        rc = list(job->hub, job->repo, hr_hub_parent(path), HR_HUB_CHILDREN, err);
    if (rc) return rc;
    const hr_hub_entry *entry = hr_hub_tree_find(&job->repo->tree, path);
    bool is_file = entry && entry->size >= 0 && !ends_in_slash;
    bool has_slash = path.size && !is_file && (ends_in_slash || !is_glob);
    char url[2 * PATH_MAX];
    snprintf(url, sizeof url, "%.*s/%s%s", HR_SPELL(job->prefix), job->name.path,
             has_slash ? "/" : "");
    if (is_file) return add_file(job, url, entry, 0, err);
    size_t before = job->paths->size;
    if (!is_glob) rc = list(job->hub, job->repo, path, HR_HUB_ALL_BELOW, err);
    if (!rc) rc = add_matches(job, url, err);
    if (rc || job->paths->size > before) return rc;
    return hr_fail(err, HR_ENOTFOUND, "%s", is_glob ? "no file matches" : "no such file or folder");
}

hr_status hr_hub_expand(hr_remote *remote, const char *url, hr_corrections *corrections,
                        hr_buf *paths, hr_error *err)
{
    expansion job = {lock_hub(remote), .corrections = corrections, .paths = paths};
    if (!job.hub) return hr_no_memory(err);
    if (corrections) job.hub->notes = corrections->notes;
    hr_status rc = hr_hub_name_parse(url, &job.name, err);
    job.prefix = (hr_bytes){(const uint8_t *)url, job.name.prefix_size};
    if (!rc) rc = find_repository(job.hub, &job.name, &job.repo, err);
    if (!rc) rc = expand(&job, url[strlen(url) - 1] == '/', err);
    pthread_mutex_unlock(&job.hub->lock);
    if (rc) hr_error_prefix(err, "%s", url);
    return rc;
}

/* ---- One file ---- */

/* Under the remote's lock. `size` is -1 if it is unknown. False when out of memory. */
static bool give_file(hr_remote_object *object, hr_hub_file file, int64_t size)
{
    hr_arena *arena = &object->remote->arena;
    hr_hub_file *kept = hr_arena_alloc(arena, sizeof *kept);
    const char *where = hr_arena_strdup(arena, file.copy ? file.copy : file.route.start);
    if (!kept || !where) return false;
    *kept = file;
    *(file.copy ? &kept->copy : &kept->route.start) = where;
    object->hub_file = kept;
    if (size < 0) return true;
    /* The ETags of the Hub's stores are their own, and nothing at a commit can change. */
    uint64_t tag = file.edition.content;
    object->listed = (hr_revision){size, tag ? tag : file.edition.commit, false};
    object->revision.size = size;
    if (!file.copy) object->remote->objects_bytes += HR_MIN(size, object->remote->budget + 1);
    return true;
}

static hr_edition edition_of(const repository *repo, const hr_hub_entry *entry)
{
    char digits[17];
    snprintf(digits, sizeof digits, "%.16s", repo->commit);
    return (hr_edition){entry ? hr_revision_tag(hr_text_bytes(entry->blob)) : 0,
                        strtoull(digits, NULL, 16)};
}

/* A file in a folder that is not listed is simply asked for, which it would be anyway. */
static hr_status attach(hr_hub *hub, const repository *repo, const char *path,
                        hr_remote_object *object, hr_error *err)
{
    const hr_hub_entry *entry = hr_hub_tree_find(&repo->tree, hr_text_bytes(path));
    bool is_listed = hr_hub_tree_depth(&repo->tree, hr_hub_parent(hr_text_bytes(path)));
    if (!*path || (entry ? entry->size < 0 : is_listed))
        return hr_fail(err, HR_ENOTFOUND, "no such file");
    char copy[PATH_MAX];
    int64_t size = hr_hub_cached_copy(repo->cache, repo->commit, path, entry, copy);
    hr_hub_file file = {{.hub = &hub->settings}, size >= 0 ? copy : NULL, edition_of(repo, entry)};
    if (!file.copy && repo->why_offline) return not_cached(repo, path, err);
    hr_buf url = {0};
    bool done = hr_buf_printf(&url, "%s/datasets/%s/resolve/%s/", hub->settings.endpoint, repo->id,
                              repo->commit) &&
                hr_url_encode(&url, hr_text_bytes(path), "/");
    if (!file.copy) file.route.start = (char *)url.data;
    pthread_mutex_lock(&hub->remote->lock);
    done = done && (object->hub_file || give_file(object, file, entry ? entry->size : size));
    pthread_mutex_unlock(&hub->remote->lock);
    hr_buf_free(&url);
    return done ? HR_OK : hr_no_memory(err);
}

hr_status hr_hub_attach(hr_remote_object *object, hr_error *err)
{
    hr_hub *hub = lock_hub(object->remote);
    if (!hub) return hr_no_memory(err);
    hr_hub_name name;
    repository *repo;
    hr_status rc = hr_hub_name_parse(object->name, &name, err);
    if (!rc) rc = find_repository(hub, &name, &repo, err);
    if (!rc) rc = attach(hub, repo, name.path, object, err);
    pthread_mutex_unlock(&hub->lock);
    if (rc) hr_error_prefix(err, "%s", object->name);
    return rc;
}
