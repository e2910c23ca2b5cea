#include "io/remote/hub/settings.h"

#include "core/base/span.h"
#include "io/files/file.h"
#include "io/files/local.h"
#include "io/files/url.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#define LARGEST_TOKEN_FILE (64 << 10)

/* The first of the two that is neither unset nor empty, or NULL. `older` may be NULL. */
static const char *variable(const char *name, const char *older)
{
    const char *value = getenv(name);
    if (value && *value) return value;
    return older ? variable(older, NULL) : NULL;
}

static bool is_on(const char *value)
{
    return value && (!strcmp(value, "1") || !strcasecmp(value, "on") || !strcasecmp(value, "yes") ||
                     !strcasecmp(value, "true"));
}

/* `folder` and `below`, with a leading ~ expanded. Empty if that cannot be done. */
static void join(char path[PATH_MAX], const char *folder, const char *below)
{
    bool at_home = folder[0] == '~' && (!folder[1] || folder[1] == '/');
    const char *home = at_home ? variable("HOME", NULL) : "";
    if (!home || !*folder ||
        snprintf(path, PATH_MAX, "%s%s%s", home, folder + at_home, below) >= PATH_MAX)
        *path = '\0';
    hr_make_absolute(path);
}

static void find_home(char home[PATH_MAX])
{
    const char *given = variable("HF_HOME", NULL), *caches = variable("XDG_CACHE_HOME", NULL);
    if (given)
        join(home, given, "");
    else
        join(home, caches ? caches : "~/.cache", "/huggingface");
}

static hr_status take_endpoint(hr_hub_settings *settings, hr_error *err)
{
    const char *url = variable("HF_ENDPOINT", NULL);
    if (!url) url = "https://huggingface.co";
    size_t size = strlen(url);
    while (size && url[size - 1] == '/') size--;
    bool is_web = strncasecmp(url, "http://", 7) == 0 || strncasecmp(url, "https://", 8) == 0;
    hr_url parts = is_web ? hr_url_split(url) : (hr_url){0};
    if (!is_web || hr_url_check(url, NULL) || parts.user.size || parts.query.size ||
        size >= sizeof settings->endpoint)
        return hr_fail(err, HR_EINVAL,
                       "HF_ENDPOINT must start with http:// or https://, and have no password or "
                       "query");
    memcpy(settings->endpoint, url, size);
    settings->origin_size = parts.scheme.size + parts.host.size;
    return HR_OK;
}

/* It goes into a header. */
static hr_status take_token(hr_hub_settings *settings, hr_bytes token, const char *origin,
                            hr_error *err)
{
    bool plain = token.size < sizeof settings->token;
    for (size_t i = 0; i < token.size; i++) plain &= token.data[i] > ' ' && token.data[i] < 0x7F;
    if (!plain)
        return hr_fail(err, HR_EINVAL, "%s: the token is too long, or has spaces or odd characters",
                       origin);
    if (token.size) memcpy(settings->token, token.data, token.size);
    return HR_OK;
}

static hr_status find_token(hr_hub_settings *settings, const char *home, hr_error *err)
{
    if (is_on(variable("HF_HUB_DISABLE_IMPLICIT_TOKEN", NULL))) return HR_OK;
    const char *given = variable("HF_TOKEN", "HUGGING_FACE_HUB_TOKEN");
    hr_bytes token = hr_trim(hr_text_bytes(given ? given : ""));
    if (token.size) return take_token(settings, token, "HF_TOKEN", err);
    char path[PATH_MAX];
    const char *file = variable("HF_TOKEN_PATH", NULL);
    join(path, file ? file : home, file ? "" : "/token");
    if (!*path || hr_local_kind(NULL, path) != HR_REGULAR_FILE) return HR_OK;
    hr_buf text = {0};
    hr_status rc = hr_read_whole(NULL, path, LARGEST_TOKEN_FILE, &text, err);
    if (!rc) rc = take_token(settings, hr_trim((hr_bytes){text.data, text.size}), path, err);
    hr_buf_free(&text);
    return rc;
}

hr_status hr_hub_settings_load(hr_hub_settings *settings, hr_error *err)
{
    memset(settings, 0, sizeof *settings);
    char home[PATH_MAX];
    find_home(home);
    const char *cache = variable("HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE");
    join(settings->cache, cache ? cache : home, cache ? "" : "/hub");
    settings->offline = is_on(variable("HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"));
    hr_status rc = take_endpoint(settings, err);
    return rc || settings->offline ? rc : find_token(settings, home, err);
}
