#include "io/manifest/named_path.h"

#include "core/base/span.h"
#include "io/files/local.h"
#include "io/files/url.h"

#include <stdio.h>
#include <strings.h>

static bool lies_below(const char *path, const char *folder)
{
    return folder && *folder && strncmp(path, folder, strlen(folder)) == 0;
}

static bool has_scheme(const char *text, const char *scheme)
{
    return strncasecmp(text, scheme, strlen(scheme)) == 0;
}

/* Only a store's URLs are asked for with the user's keys. */
static bool is_web(const char *url)
{
    return has_scheme(url, "http://") || has_scheme(url, "https://");
}

static hr_status too_long(hr_error *err)
{
    return hr_fail(err, HR_EDATA, "the path is longer than %d bytes", PATH_MAX - 1);
}

/* Takes "." and ".." out of the first `size` bytes of a path that starts with a slash. What
 * follows those bytes moves up. Each slash begins a name, as in a URL. */
static void remove_dots(char *path, size_t size)
{
    char *to = path;
    const char *from = path, *end = path + size;
    while (from < end) {
        const char *next = memchr(from + 1, '/', (size_t)(end - from - 1));
        size_t length = (size_t)((next ? next : end) - from);
        if (length == 3 && memcmp(from, "/..", 3) == 0) {
            char *last = memrchr(path, '/', (size_t)(to - path));
            to = last ? last : path;
        } else if (length != 2 || from[1] != '.') {
            memmove(to, from, length);
            to += length;
        }
        from += length;
    }
    if (size && to == path) *to++ = '/';
    memmove(to, end, strlen(end) + 1);
}

static hr_status set_remote_root(hr_path_rules *rules, const hr_filesystem *filesystem,
                                 const char *root, hr_arena *arena, hr_error *err)
{
    hr_url parts = hr_url_split(root);
    int before_query = (int)(strlen(root) - parts.query.size);
    const char *url =
        hr_arena_printf(arena, "%.*s%s%s", before_query, root,
                        root[before_query - 1] == '/' ? "" : "/", root + before_query);
    if (!url) return hr_no_memory(err);
    const char *name;
    hr_status rc = hr_url_name(filesystem, url, parts.user.size || parts.query.size, &name, err);
    if (rc) return rc;
    /* A name may end with a number that tells it from another. */
    rules->root = hr_arena_strndup(arena, name, (size_t)(strrchr(name, '/') + 1 - name));
    return rules->root ? HR_OK : hr_no_memory(err);
}

static const char *with_slash(const char *folder, hr_arena *arena)
{
    return hr_arena_printf(arena, "%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/");
}

hr_status hr_path_rules_set_root(hr_path_rules *rules, const hr_filesystem *filesystem,
                                 const char *root, hr_arena *arena, hr_error *err)
{
    if (hr_is_url(root)) return set_remote_root(rules, filesystem, root, arena, err);
    if (!*root) root = ".";
    if (hr_local_allows(filesystem, HR_MAY_READ, root) &&
        hr_local_kind(filesystem, root) != HR_FOLDER)
        return hr_fail(err, HR_EINVAL, "root: there is no folder '%s'%s", root,
                       *root == '/' ? "" : " in the current folder");
    char absolute[PATH_MAX];
    snprintf(absolute, sizeof absolute, "%s", root);
    hr_make_absolute(absolute);
    if (*absolute != '/') return hr_fail(err, HR_EINVAL, "root: the current folder has no path");
    remove_dots(absolute, strlen(absolute));
    rules->root = with_slash(root, arena);
    rules->absolute_root = with_slash(absolute, arena);
    return rules->root && rules->absolute_root ? HR_OK : hr_no_memory(err);
}

/* Turns a file:// URL into its path, in place. */
static hr_status decode_file_url(char *text, hr_error *err)
{
    const char *from = text + strlen("file://");
    if (has_scheme(from, "localhost/")) from += strlen("localhost");
    if (*from != '/')
        return hr_fail(err, HR_EDATA, "a file:// URL must be absolute, as file:///folder/name is");
    memmove(text, from, strlen(from) + 1);
    size_t size = hr_url_decode(text);
    return size == strlen(text) ? HR_OK : hr_fail(err, HR_EDATA, "the path holds a NUL");
}

static hr_status join(const char *folder, const char *name, char path[PATH_MAX], hr_error *err)
{
    return snprintf(path, PATH_MAX, "%s%s", folder, name) < PATH_MAX ? HR_OK : too_long(err);
}

/* The name is a file's, so a "?", "#" or "%" in it is no part of a URL's grammar. */
static hr_status join_encoded(const char *folder, const char *name, char path[PATH_MAX],
                              hr_error *err)
{
    char encoded[3 * PATH_MAX];
    hr_url_encode_into(encoded, hr_text_bytes(name), "/");
    return join(folder, encoded, path, err);
}

static bool in_same_bucket(const char *a, const char *b)
{
    return hr_is_s3(a) && hr_is_s3(b) && hr_bytes_equal(hr_url_split(a).host, hr_url_split(b).host);
}

/* A server may take an encoded dot or slash for a step out of the folder. */
static bool url_lies_below(const char *url, const char *folder)
{
    if (!lies_below(url, folder)) return false;
    const char *rest = url + strlen(folder);
    return !is_web(url) || !(strcasestr(rest, "%2e") || strcasestr(rest, "%2f"));
}

bool hr_lies_at_home(const hr_path_rules *rules, const char *folder, const char *url)
{
    return url_lies_below(url, rules->root) || url_lies_below(url, folder);
}

static hr_status check_url(const hr_path_rules *rules, const char *folder, char url[PATH_MAX],
                           hr_error *err)
{
    hr_bytes path = hr_url_split(url).path;
    remove_dots(url + (path.data - (const uint8_t *)url), path.size);
    if (hr_url_check(url, err)) {
        if (err) err->status = HR_EDATA;
        return HR_EDATA;
    }
    if (!hr_is_url(folder) || is_web(url) || hr_lies_at_home(rules, folder, url) ||
        in_same_bucket(url, folder))
        return HR_OK;
    return hr_fail(err, HR_EDATA,
                   "%s would be asked for with your keys, but the table comes from elsewhere; a "
                   "root= that holds it allows that",
                   hr_quote(url, strlen(url)).text);
}

/* The path that is opened is the one that was checked, so "link/.." cannot lead elsewhere. */
static hr_status confine(const hr_path_rules *rules, const char *name, char path[PATH_MAX],
                         hr_error *err)
{
    const char *root = rules->absolute_root;
    if (root) {
        if (join(*name == '/' ? "" : root, name, path, err)) return HR_EDATA;
        remove_dots(path, strlen(path));
        if (lies_below(path, root)) return HR_OK;
    }
    return hr_fail(err, HR_EDATA,
                   "%s is a local file%s, but the table comes from a URL; a root= that holds the "
                   "file allows that",
                   hr_quote(name, strlen(name)).text, root ? " outside the root" : "");
}

hr_status hr_named_path(const hr_path_rules *rules, const char *folder, hr_bytes cell,
                        char path[PATH_MAX], hr_error *err)
{
    if (!cell.size) return hr_fail(err, HR_EDATA, "the row names no file");
    if (memchr(cell.data, 0, cell.size))
        return hr_fail(err, HR_EDATA, "%s is no path: it holds a NUL",
                       hr_quote(cell.data, cell.size).text);
    const char *suffix = rules->suffix ? rules->suffix : "";
    char name[PATH_MAX];
    if (cell.size + strlen(suffix) >= sizeof name) return too_long(err);
    memcpy(name, cell.data, cell.size);
    memcpy(name + cell.size, suffix, strlen(suffix) + 1);

    if (has_scheme(name, "file://")) {
        if (decode_file_url(name, err)) return HR_EDATA;
    } else if (hr_is_url(name)) {
        return join("", name, path, err) ? HR_EDATA : check_url(rules, folder, path, err);
    } else {
        /* Manifests written on Windows. */
        for (char *at = strchr(name, '\\'); at; at = strchr(at, '\\')) *at = '/';
    }
    const char *start = *name == '/' ? "" : rules->root ? rules->root : folder;
    if (hr_is_url(start)) {
        hr_status rc =
            is_web(start) ? join_encoded(start, name, path, err) : join(start, name, path, err);
        return rc ? rc : check_url(rules, folder, path, err);
    }
    return hr_is_url(folder) ? confine(rules, name, path, err) : join(start, name, path, err);
}
