/* From URLs to the objects that they stand for, by asking for them or by listing a bucket. */
#include "io/remote/objects.h"

#include "core/base/number.h"
#include "core/base/span.h"
#include "io/files/glob.h"
#include "io/files/paths.h"
#include "io/remote/s3/xml.h"

#include <limits.h>

/* So many URLs are asked for before the answer to the first is needed. */
#define PROBES_AHEAD ((size_t)2 * HR_CONNECTIONS)
#define PROBE_BYTES 4096
/* A bucket may give pages with no keys, but not for ever. */
#define MOST_EMPTY_PAGES 10000

typedef struct listing {
    hr_request request;
    hr_remote *remote;
    hr_arrival arrival;
    hr_path_glob glob;
    size_t key_at; /* in a URL of this bucket */
    hr_buf *paths;
    hr_buf bucket, query, token, text, found;
    size_t keys;
} listing;

static void on_page(hr_request *request)
{
    listing *job = (listing *)request;
    hr_remote *remote = job->remote;
    pthread_mutex_lock(&remote->lock);
    hr_waiter *waiters = hr_arrival_announce(&job->arrival);
    pthread_mutex_unlock(&remote->lock);
    hr_waiters_wake(waiters);
}

static hr_status fetch_page(listing *job, hr_error *err)
{
    hr_buf *query = &job->query;
    hr_bytes prefix = {(const uint8_t *)job->glob.text + job->key_at,
                       job->glob.fixed - job->key_at};
    query->size = 0;
    if ((job->token.size &&
         !(hr_buf_printf(query, "continuation-token=") &&
           hr_url_encode(query, (hr_bytes){job->token.data, job->token.size}, "") &&
           hr_buf_printf(query, "&"))) ||
        !hr_buf_printf(query, "encoding-type=url&list-type=2&prefix=") ||
        !hr_url_encode(query, prefix, ""))
        return hr_no_memory(err);
    job->request = (hr_request){(char *)job->bucket.data, (char *)query->data, .done = on_page,
                                .body = job->request.body};
    job->arrival.happened = false;
    pthread_mutex_lock(&job->remote->lock);
    hr_status rc = hr_remote_submit(job->remote, &job->request, err);
    if (!rc) hr_remote_await(job->remote, &job->arrival, false);
    pthread_mutex_unlock(&job->remote->lock);
    if (rc || !job->request.error.status) return rc;
    hr_error_prefix(&job->request.error, "%s: cannot list", job->glob.text);
    return hr_error_copy(err, &job->request.error);
}

static hr_status not_a_listing(const listing *job, hr_error *err)
{
    return hr_fail(err, HR_EIO, "%s: the server's answer is not a valid S3 listing",
                   job->glob.text);
}

static hr_bytes child(hr_bytes parent, const char *name)
{
    hr_bytes content = {parent.data, 0};
    hr_xml_find(&parent, name, &content);
    return content;
}

static hr_status add_entry(listing *job, hr_bytes entry, bool encoded, hr_error *err)
{
    hr_bytes size = child(entry, "Size");
    hr_revision revision = {0};
    size_t below;
    job->found.size = 0;
    if (!hr_xml_text(child(entry, "Key"), encoded, &job->text) ||
        !hr_buf_printf(&job->found, "%s/%s", job->bucket.data, job->text.data))
        return hr_no_memory(err);
    if (!job->text.size || size.size > 18 ||
        !hr_parse_int64((const char *)size.data, size.size, &revision.size) || revision.size < 0)
        return not_a_listing(job, err);
    if (!hr_path_glob_takes(&job->glob, (char *)job->found.data, &below)) return HR_OK;
    if (!hr_xml_text(child(entry, "ETag"), false, &job->text)) return hr_no_memory(err);
    revision.tag = hr_revision_tag((hr_bytes){job->text.data, job->text.size});

    hr_remote_object *object;
    hr_status rc = hr_remote_lock_object(job->remote, (char *)job->found.data, true, &object, err);
    if (rc) return rc;
    if (object->revision.size < 0 && object->listed.size < 0 && !object->pieces.size) {
        object->listed = revision;
        if (!revision.size) object->revision = revision;
    }
    pthread_mutex_unlock(&job->remote->lock);
    hr_path path = {object->name, (uint32_t)below};
    return hr_buf_append(job->paths, &path, sizeof path) ? HR_OK : hr_no_memory(err);
}

/* Leaves `token` empty after the last page. */
static hr_status read_page(listing *job, hr_error *err)
{
    hr_bytes page = {job->request.body.data, job->request.body.size}, rest = page, entry;
    if (!page.size || !memmem(page.data, page.size, "</ListBucketResult>", 19))
        return not_a_listing(job, err);
    bool encoded = hr_bytes_equal(child(page, "EncodingType"), hr_text_bytes("url"));
    bool more = hr_bytes_alike(child(page, "IsTruncated"), hr_text_bytes("true"));
    hr_status rc = HR_OK;
    for (; !rc && hr_xml_find(&rest, "Contents", &entry); job->keys++)
        rc = add_entry(job, entry, encoded, err);
    if (rc) return rc;
    if (!hr_xml_text(child(page, "NextContinuationToken"), false, &job->text))
        return hr_no_memory(err);
    hr_bytes token = {job->text.data, more ? job->text.size : 0};
    if (more &&
        (!token.size || hr_bytes_equal(token, (hr_bytes){job->token.data, job->token.size})))
        return not_a_listing(job, err);
    job->token.size = 0;
    return hr_buf_append(&job->token, token.data, token.size) ? HR_OK : hr_no_memory(err);
}

/* `url` has a slash after its bucket, and is a glob or ends in a slash. */
static hr_status list(hr_remote *remote, const char *url, hr_corrections *corrections,
                      hr_buf *paths, hr_error *err)
{
    listing job = {
        .remote = remote, .glob = {url, strcspn(url, HR_WILDCARDS), corrections}, .paths = paths};
    job.key_at = (size_t)((const char *)hr_url_split(url).path.data + 1 - url);
    hr_status rc =
        hr_buf_printf(&job.bucket, "%.*s", (int)job.key_at - 1, url) ? HR_OK : hr_no_memory(err);
    for (size_t pages = 0; !rc && (!pages || job.token.size); pages++) {
        rc = pages > job.keys + MOST_EMPTY_PAGES ? not_a_listing(&job, err) : fetch_page(&job, err);
        if (!rc) rc = read_page(&job, err);
    }
    hr_buf *used[] = {&job.request.body, &job.bucket, &job.query,
                      &job.token,        &job.text,   &job.found};
    for (size_t i = 0; i < HR_COUNT(used); i++) hr_buf_free(used[i]);
    return rc;
}

static bool is_glob(const char *url)
{
    hr_bytes path = hr_url_split(url).path;
    return hr_is_s3(url) ? strpbrk(url, HR_WILDCARDS) : memchr(path.data, '*', path.size);
}

static bool needs_listing(const char *url)
{
    hr_url parts = hr_url_split(url);
    bool folder = !parts.path.size || parts.path.data[parts.path.size - 1] == '/';
    return is_glob(url) || (folder && !parts.query.size);
}

static hr_status add_listed(hr_remote *remote, const char *name, hr_corrections *corrections,
                            hr_buf *paths, hr_error *err)
{
    if (!hr_is_s3(name))
        return hr_fail(err, HR_EINVAL,
                       "%s: a web server's files cannot be listed; name them, as in "
                       "shard-{000..146}.tar, or give a list of them",
                       name);
    char url[PATH_MAX];
    char *end = stpcpy(url, name);
    if (!is_glob(name) && end[-1] != '/') stpcpy(end, "/");
    size_t before = paths->size;
    hr_status rc = list(remote, url, corrections, paths, err);
    if (rc || paths->size > before) return rc;
    return hr_fail(err, HR_ENOTFOUND, "%s: %s", name,
                   is_glob(name) ? "no object matches" : "no such object or folder");
}

static hr_status add_named(const hr_remote_object *named, hr_corrections *corrections,
                           hr_buf *paths, hr_error *err)
{
    hr_remote *remote = named->remote;
    if (hr_is_hub(named->name)) return hr_hub_expand(remote, named->name, corrections, paths, err);
    if (needs_listing(named->address))
        return add_listed(remote, named->name, corrections, paths, err);
    hr_remote_file file;
    hr_status rc = hr_remote_open(remote, named->name, PROBE_BYTES, &file, err);
    if (rc == HR_ENOTFOUND && hr_is_s3(named->name))
        return add_listed(remote, named->name, corrections, paths, err);
    if (rc) return rc;
    hr_path path = {named->name, 0};
    return hr_buf_append(paths, &path, sizeof path) ? HR_OK : hr_no_memory(err);
}

static hr_status begin(hr_remote *remote, const char *url, hr_remote_object **object, hr_error *err)
{
    hr_status rc = hr_remote_lock_object(remote, url, true, object, err);
    if (rc) return rc;
    if (!hr_is_hub(url) && !needs_listing(url))
        rc = hr_remote_object_probe(*object, PROBE_BYTES, err);
    pthread_mutex_unlock(&remote->lock);
    return rc;
}

hr_status hr_remote_expand(hr_remote *remote, hr_strings urls, hr_corrections *corrections,
                           hr_buf *paths, hr_error *err)
{
    hr_remote_object *begun[PROBES_AHEAD];
    hr_status rc = HR_OK;
    for (size_t i = 0, ahead = 0; i < urls.count && !rc; i++) {
        for (; ahead < HR_MIN(urls.count, i + PROBES_AHEAD) && !rc; ahead++)
            rc = begin(remote, urls.items[ahead], &begun[ahead % PROBES_AHEAD], err);
        if (!rc) rc = add_named(begun[i % PROBES_AHEAD], corrections, paths, err);
    }
    return rc;
}
