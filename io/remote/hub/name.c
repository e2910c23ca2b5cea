#include "io/remote/hub/name.h"

#include "core/base/span.h"
#include "io/files/url.h"

#include <stdio.h>

#define DIGITS "0123456789"
#define WORD "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "_.-"
#define LONGEST_WORD 96

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The size of the owner or name that `text` starts with, or 0. */
static size_t word_size(const char *text)
{
    size_t size = strspn(text, WORD);
    return size <= LONGEST_WORD && *text != '.' ? size : 0;
}

/* Those of pull requests and of converted files have slashes. */
static size_t revision_size(const char *text)
{
    size_t folders = starts_with(text, "refs/pr/")        ? strlen("refs/pr/")
                     : starts_with(text, "refs/convert/") ? strlen("refs/convert/")
                                                          : 0;
    return folders + strcspn(text + folders, "/");
}

/* It becomes a path in the cache, so it must be one that Git allows. */
static bool decode_revision(const char *text, size_t size, hr_hub_name *name)
{
    char decoded[PATH_MAX];
    snprintf(decoded, sizeof decoded, "%.*s", (int)size, text);
    size_t length = hr_url_decode(decoded);
    if (!length || length >= sizeof name->revision || strstr(decoded, "..")) return false;
    for (size_t i = 0; i < length; i++)
        if ((uint8_t)decoded[i] <= ' ' || strchr("*?[\\", decoded[i])) return false;
    /* DuckDB and polars call that branch so. */
    const char *revision = strcmp(decoded, "~parquet") == 0 ? "refs/convert/parquet" : decoded;
    memcpy(name->revision, revision, strlen(revision) + 1);
    return true;
}

/* False if it leads out of the data set. */
static bool fold_path(const char *text, char *path)
{
    size_t length = 0;
    for (size_t size; *text; text += size + (text[size] == '/')) {
        size = strcspn(text, "/");
        if (size == 2 && starts_with(text, "..")) {
            if (!length) return false;
            const char *slash = memrchr(path, '/', length);
            length = slash ? (size_t)(slash - path) : 0;
        } else if (size > 1 || (size == 1 && *text != '.')) {
            if (length) path[length++] = '/';
            memcpy(path + length, text, size);
            length += size;
        }
    }
    path[length] = '\0';
    return true;
}

hr_status hr_hub_name_parse(const char *url, hr_hub_name *name, hr_error *err)
{
    const char *start = (const char *)hr_url_split(url).path.data + 1;
    size_t owner = word_size(start);
    size_t own = owner && start[owner] == '/' ? word_size(start + owner + 1) : 0;
    const char *at = own ? start + owner + 1 + own : start;
    if (!own || (*at && *at != '/' && *at != '@')) return hr_fail(err, HR_EINVAL, HR_HUB_URL_FORM);
    snprintf(name->repository, sizeof name->repository, "%.*s", (int)(at - start), start);
    snprintf(name->revision, sizeof name->revision, "main");
    if (*at == '@') {
        size_t size = revision_size(++at);
        if (!decode_revision(at, size, name))
            return hr_fail(err, HR_EINVAL, "%s is no branch, tag or commit",
                           hr_quote(at, size).text);
        at += size;
    }
    name->prefix_size = (size_t)(at - url);
    return fold_path(at, name->path) ? HR_OK : hr_fail(err, HR_EINVAL, "leads out of its data set");
}

bool hr_hub_id_copy(char id[HR_HUB_ID_BYTES], hr_bytes text)
{
    if (text.size != 40 && text.size != 64) return false;
    for (size_t i = 0; i < text.size; i++)
        if (!text.data[i] || !strchr(DIGITS "abcdef", text.data[i])) return false;
    *(char *)mempcpy(id, text.data, text.size) = '\0';
    return true;
}
