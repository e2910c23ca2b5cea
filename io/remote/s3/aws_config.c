#include "io/remote/s3/aws_config.h"

#include "core/base/span.h"
#include "io/files/file.h"
#include "io/text/utf8.h"

#include <stdio.h>
#include <stdlib.h>

#define LARGEST_FILE (16 << 20)

typedef struct setting {
    const char *key; /* in a profile */
    const char *variables[2];
    size_t offset, size;
} setting;

#define MEMBER(name) offsetof(hr_aws_config, name), sizeof(((hr_aws_config *)NULL)->name)

/* The keys come first. They are taken from one origin, all together. */
#define KEY_SETTINGS 3
static const setting settings[] = {
    {"aws_access_key_id", {"AWS_ACCESS_KEY_ID"}, MEMBER(keys.id)},
    {"aws_secret_access_key", {"AWS_SECRET_ACCESS_KEY"}, MEMBER(keys.secret)},
    {"aws_session_token", {"AWS_SESSION_TOKEN"}, MEMBER(keys.token)},
    {"region", {"AWS_REGION", "AWS_DEFAULT_REGION"}, MEMBER(region)},
    {"endpoint_url", {"AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"}, MEMBER(endpoint)},
};

/* NULL if it is unset or empty. */
static const char *variable(const char *name)
{
    const char *value = name ? getenv(name) : NULL;
    return value && *value ? value : NULL;
}

/* The first value stays. These go into headers, so they must be plain. */
static hr_status offer(hr_aws_config *config, const setting *which, hr_bytes value,
                       const char *origin, hr_error *err)
{
    char *text = (char *)config + which->offset;
    value = hr_trim(value);
    if (*text || !value.size) return HR_OK;
    bool plain = value.size < which->size;
    for (size_t i = 0; i < value.size; i++) plain &= value.data[i] > ' ' && value.data[i] < 0x7F;
    if (!plain)
        return hr_fail(err, HR_EINVAL, "%s: %s is too long, or has spaces or odd characters",
                       origin, which->key);
    memcpy(text, value.data, value.size);
    return HR_OK;
}

/* "[NAME]", or in the config file "[profile NAME]". */
static bool names_profile(hr_bytes line, const char *profile, bool is_config)
{
    const uint8_t *close = memchr(line.data, ']', line.size);
    if (!close) return false;
    hr_bytes name = hr_trim((hr_bytes){line.data + 1, (size_t)(close - line.data - 1)});
    if (is_config && hr_starts_with(name, "profile ", 8))
        name = hr_trim((hr_bytes){name.data + 8, name.size - 8});
    else if (is_config && strcmp(profile, "default") != 0)
        return false;
    return hr_bytes_equal(name, hr_text_bytes(profile));
}

static hr_status read_setting(hr_aws_config *config, hr_bytes key, hr_bytes value, bool with_keys,
                              const char *path, hr_error *err)
{
    for (size_t i = with_keys ? 0 : KEY_SETTINGS; i < HR_COUNT(settings); i++)
        if (hr_bytes_alike(key, hr_text_bytes(settings[i].key)))
            return offer(config, &settings[i], value, path, err);
    return HR_OK;
}

/* Sets `*found` if the file has the profile. A missing file has none. */
static hr_status read_profile(hr_aws_config *config, const char *path, bool *found, hr_error *err)
{
    hr_buf text = {0};
    hr_error why = {HR_ENOTFOUND, ""};
    hr_status rc = *path ? hr_read_whole(NULL, path, LARGEST_FILE, &text, &why) : HR_ENOTFOUND;
    /* Such as /dev/null, the usual way to have no file. */
    if (rc && hr_unreadable_as_bad(path, rc, NULL) == HR_EDATA)
        rc = HR_OK;
    else if (rc)
        hr_error_copy(err, &why);
    bool inside = false, nested = false, with_keys = !config->keys.id[0];
    size_t at = text.size - hr_utf8_without_mark((hr_bytes){text.data, text.size}).size;
    for (size_t end; !rc && at < text.size; at = end + 1) {
        for (end = at; end < text.size && text.data[end] != '\n' && text.data[end] != '\r';) end++;
        hr_bytes line = hr_trim((hr_bytes){text.data + at, end - at});
        if (!line.size || line.data[0] == '#' || line.data[0] == ';') continue;
        if (nested && hr_is_space(text.data[at])) continue;
        if (line.data[0] == '[') {
            inside = names_profile(line, config->profile, path == config->config_file);
            *found |= inside;
        }
        const uint8_t *equals = memchr(line.data, '=', line.size);
        nested = equals == line.data + line.size - 1;
        if (!inside || !equals) continue;
        size_t length = (size_t)(equals - line.data);
        rc = read_setting(config, hr_trim((hr_bytes){line.data, length}),
                          (hr_bytes){equals + 1, line.size - length - 1}, with_keys, path, err);
    }
    hr_buf_free(&text);
    return rc;
}

static hr_status read_files(hr_aws_config *config, bool *found, hr_error *err)
{
    hr_status rc = read_profile(config, config->credentials_file, found, err);
    return rc ? rc : read_profile(config, config->config_file, found, err);
}

static void locate_file(char path[PATH_MAX], const char *name, const char *usual)
{
    const char *given = variable(name), *home = variable("HOME");
    if (given && (given[0] != '~' || !home))
        snprintf(path, PATH_MAX, "%s", given);
    else if (home)
        snprintf(path, PATH_MAX, "%s%s", home, given ? given + 1 : usual);
    if (strstr(path, "://")) *path = '\0';
}

static hr_status read_variables(hr_aws_config *config, hr_error *err)
{
    config->keys_from_variables =
        variable(settings[0].variables[0]) || variable(settings[1].variables[0]);
    hr_status rc = HR_OK;
    for (size_t i = config->keys_from_variables ? 0 : KEY_SETTINGS; i < HR_COUNT(settings); i++) {
        for (size_t v = 0; v < 2 && !rc; v++) {
            const char *name = settings[i].variables[v], *value = variable(name);
            if (value) rc = offer(config, &settings[i], hr_text_bytes(value), name, err);
        }
    }
    return rc;
}

bool hr_is_aws_region(const char *text)
{
    return *text && !text[strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                       "0123456789-_")];
}

static hr_status check_keys(const hr_aws_keys *keys, hr_error *err)
{
    if (!keys->id[0] == !keys->secret[0]) return HR_OK;
    return hr_fail(err, HR_EINVAL, "the AWS credentials lack their %s",
                   keys->id[0] ? "secret access key" : "access key id");
}

static hr_status check_endpoint(char *endpoint, hr_error *err)
{
    for (size_t end = strlen(endpoint); end && endpoint[end - 1] == '/';) endpoint[--end] = '\0';
    bool web = strncmp(endpoint, "http://", 7) == 0 || strncmp(endpoint, "https://", 8) == 0;
    if (!*endpoint || (web && !strpbrk(endpoint, "@?#"))) return HR_OK;
    return hr_fail(err, HR_EINVAL,
                   "the S3 endpoint must look like https://HOST or http://HOST:PORT");
}

hr_status hr_aws_config_load(hr_aws_config *config, hr_error *err)
{
    const char *profile = variable("AWS_PROFILE");
    snprintf(config->profile, sizeof config->profile, "%s", profile ? profile : "default");
    locate_file(config->credentials_file, "AWS_SHARED_CREDENTIALS_FILE", "/.aws/credentials");
    locate_file(config->config_file, "AWS_CONFIG_FILE", "/.aws/config");
    bool found = strcmp(config->profile, "default") == 0;
    hr_status rc = read_variables(config, err);
    if (!rc) rc = check_keys(&config->keys, err);
    if (!rc) rc = read_files(config, &found, err);
    if (!rc) rc = check_keys(&config->keys, err);
    if (rc) return rc;
    if (!found)
        return hr_fail(err, HR_EINVAL, "AWS_PROFILE: neither %s nor %s has a profile %s",
                       config->credentials_file, config->config_file,
                       hr_quote(config->profile, strlen(config->profile)).text);
    if (!config->region[0]) snprintf(config->region, sizeof config->region, "us-east-1");
    if (!hr_is_aws_region(config->region))
        return hr_fail(err, HR_EINVAL, "the AWS region must look like eu-west-1");
    return check_endpoint(config->endpoint, err);
}

bool hr_aws_config_renew(hr_aws_config *config)
{
    if (config->keys_from_variables) return false;
    hr_aws_config fresh = *config;
    fresh.keys = (hr_aws_keys){0};
    bool found = false;
    if (read_files(&fresh, &found, NULL) || !fresh.keys.id[0] || !fresh.keys.secret[0] ||
        memcmp(&fresh.keys, &config->keys, sizeof fresh.keys) == 0)
        return false;
    config->keys = fresh.keys;
    return true;
}
