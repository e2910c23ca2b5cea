#include "io/remote/s3/aws_config.h"

#include "core/base/span.h"
#include "io/files/file.h"
#include "io/files/local.h"
#include "io/remote/s3/ini.h"
#include "io/text/utf8.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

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
#define ENDPOINT (&settings[HR_COUNT(settings) - 1])

/* Sources of keys that AWS's libraries know, by a key of the profile or a variable. The first match
 * counts. */
static const struct provider {
    const char *key, *variable, *name;
} providers[] = {
    {"web_identity_token_file", "AWS_WEB_IDENTITY_TOKEN_FILE", "a web identity"},
    {"role_arn", NULL, "an assumed role"},
    {"sso_account_id", NULL, "single sign-on"},
    {"login_session", NULL, "`aws login`"},
    {NULL, "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "a container's role"},
    {NULL, "AWS_CONTAINER_CREDENTIALS_FULL_URI", "a container's role"},
};

/* The reading of the two files. */
typedef struct reading {
    hr_aws_config *config;
    const char *path;
    hr_ini ini;
    bool with_keys;     /* no earlier origin had any */
    bool found;         /* the profile */
    unsigned providers; /* a bit for each that it names */
    char services[256];
} reading;

/* NULL if it is unset or empty. */
static const char *variable(const char *name)
{
    const char *value = name ? getenv(name) : NULL;
    return value && *value ? value : NULL;
}

bool hr_aws_value_copy(char *into, size_t room, hr_bytes value)
{
    bool plain = value.size < room;
    for (size_t i = 0; i < value.size; i++) plain &= value.data[i] > ' ' && value.data[i] < 0x7F;
    if (plain) memcpy(into, value.data, value.size);
    return plain;
}

/* The first value stays. */
static hr_status offer(hr_aws_config *config, const setting *which, hr_bytes value,
                       const char *origin, hr_error *err)
{
    char *text = (char *)config + which->offset;
    value = hr_trim(value);
    if (*text || !value.size || hr_aws_value_copy(text, which->size, value)) return HR_OK;
    return hr_fail(err, HR_EINVAL, "%s: %s is too long, or has spaces or odd characters", origin,
                   which->key);
}

static bool is(hr_bytes key, const char *name)
{
    return name && hr_bytes_alike(key, hr_text_bytes(name));
}

/* Passes over the settings below a key that has no value, and gives that of `name`, or nothing. */
static hr_bytes nested_value(hr_ini *ini, const char *name)
{
    hr_bytes found = {0};
    for (hr_bytes line, key, value; hr_ini_next_inner(ini, &line);)
        if (hr_ini_split(line, &key, &value) && is(key, name)) found = value;
    return found;
}

/* It may go on over several lines. */
static hr_status read_command(reading *job, hr_bytes line, hr_error *err)
{
    char *command = job->config->process;
    size_t size = 0;
    do {
        if (line.size >= sizeof job->config->process - 1 - size)
            return hr_fail(err, HR_EINVAL, "%s: credential_process is too long", job->path);
        if (size) command[size++] = '\n';
        memcpy(command + size, line.data, line.size);
        size += line.size;
    } while (hr_ini_next_inner(&job->ini, &line));
    command[size] = '\0';
    return HR_OK;
}

static hr_status read_setting(reading *job, hr_bytes key, hr_bytes value, hr_error *err)
{
    hr_aws_config *config = job->config;
    if (is(key, "credential_process") && job->with_keys && !config->process[0])
        return read_command(job, value, err);
    if (!value.size) {
        hr_bytes style = nested_value(&job->ini, is(key, "s3") ? "addressing_style" : NULL);
        if (!config->addressing && is(style, "path")) config->addressing = HR_S3_PATH;
        if (!config->addressing && is(style, "virtual")) config->addressing = HR_S3_VIRTUAL;
        return HR_OK;
    }
    if (is(key, "services") && !job->services[0])
        hr_aws_value_copy(job->services, sizeof job->services, value);
    for (size_t i = 0; i < HR_COUNT(providers); i++)
        if (is(key, providers[i].key)) job->providers |= 1U << i;
    for (size_t i = job->with_keys ? 0 : KEY_SETTINGS; i < HR_COUNT(settings); i++)
        if (is(key, settings[i].key)) return offer(config, &settings[i], value, job->path, err);
    return HR_OK;
}

/* "[NAME]", or in the config file "[profile NAME]". */
static bool names_profile(const reading *job, hr_bytes line)
{
    const char *profile = job->config->profile;
    bool is_config = job->path == job->config->config_file;
    return (is_config && hr_ini_is_section(line, "profile", profile)) ||
           ((!is_config || strcmp(profile, "default") == 0) &&
            hr_ini_is_section(line, "", profile));
}

static hr_status read_profile(reading *job, hr_bytes text, hr_error *err)
{
    job->ini = (hr_ini){text, 0};
    job->with_keys = !job->config->keys.id[0];
    hr_status rc = HR_OK;
    bool inside = false;
    for (hr_bytes line, key, value; !rc && hr_ini_next(&job->ini, &line);) {
        if (line.data[0] == '[') inside = names_profile(job, line);
        job->found |= inside;
        if (inside && hr_ini_split(line, &key, &value)) rc = read_setting(job, key, value, err);
    }
    return rc;
}

/* S3's endpoint in the section "[services NAME]" comes before the profile's own. */
static hr_status read_services(const reading *job, hr_bytes text, hr_error *err)
{
    hr_ini ini = {text, 0};
    bool inside = false;
    for (hr_bytes line, key, value; hr_ini_next(&ini, &line);) {
        if (line.data[0] == '[') inside = hr_ini_is_section(line, "services", job->services);
        if (!inside || !hr_ini_split(line, &key, &value) || !is(key, "s3")) continue;
        value = nested_value(&ini, ENDPOINT->key);
        if (!value.size) continue;
        memset(job->config->endpoint, 0, sizeof job->config->endpoint);
        return offer(job->config, ENDPOINT, value, job->path, err);
    }
    return HR_OK;
}

/* A missing file has no profile. */
static hr_status read_file(reading *job, const char *path, bool with_services, hr_error *err)
{
    hr_buf content = {0};
    hr_error why = {HR_ENOTFOUND, ""};
    hr_status rc = *path ? hr_read_whole(NULL, path, LARGEST_FILE, &content, &why) : HR_ENOTFOUND;
    /* Such as /dev/null, the usual way to have no file. */
    if (rc && hr_bad_if_unreadable(NULL, path, rc, NULL) == HR_EDATA)
        rc = HR_OK;
    else if (rc)
        hr_error_copy(err, &why);
    hr_bytes text = hr_utf8_without_mark((hr_bytes){content.data, content.size});
    job->path = path;
    if (!rc) rc = read_profile(job, text, err);
    if (!rc && with_services && job->services[0]) rc = read_services(job, text, err);
    hr_buf_free(&content);
    return rc;
}

static hr_status read_files(reading *job, hr_error *err)
{
    bool has_endpoint = job->config->endpoint[0];
    hr_status rc = read_file(job, job->config->credentials_file, false, err);
    return rc ? rc : read_file(job, job->config->config_file, !has_endpoint, err);
}

/* Keys that are written down come first, then a process. */
static void choose_provider(hr_aws_config *config, unsigned in_profile)
{
    if (config->keys.id[0]) config->process[0] = '\0';
    if (config->process[0] && !getcwd(config->working_folder, sizeof config->working_folder))
        config->working_folder[0] = '\0';
    if (config->keys_from_variables || config->process[0]) return;
    for (size_t i = 0; i < HR_COUNT(providers) && !config->lacking; i++)
        if (in_profile >> i & 1 || (!config->keys.id[0] && variable(providers[i].variable)))
            config->lacking = providers[i].name;
}

static void locate_file(char path[PATH_MAX], const char *name, const char *usual)
{
    const char *given = variable(name), *home = variable("HOME");
    if (given && (given[0] != '~' || !home))
        snprintf(path, PATH_MAX, "%s", given);
    else if (home)
        snprintf(path, PATH_MAX, "%s%s", home, given ? given + 1 : usual);
    if (strstr(path, "://")) *path = '\0';
    hr_make_absolute(path); /* renewing reads it again */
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
    reading job = {.config = config, .found = strcmp(config->profile, "default") == 0};
    hr_status rc = read_variables(config, err);
    if (!rc) rc = check_keys(&config->keys, err);
    if (!rc) rc = read_files(&job, err);
    if (!rc) rc = check_keys(&config->keys, err);
    if (rc) return rc;
    if (!job.found)
        return hr_fail(err, HR_EINVAL, "AWS_PROFILE: neither %s nor %s has a profile %s",
                       config->credentials_file, config->config_file,
                       hr_quote(config->profile, strlen(config->profile)).text);
    choose_provider(config, job.providers);
    if (!config->region[0]) snprintf(config->region, sizeof config->region, "us-east-1");
    if (!hr_is_aws_region(config->region))
        return hr_fail(err, HR_EINVAL, "the AWS region must look like eu-west-1");
    return check_endpoint(config->endpoint, err);
}

bool hr_aws_config_renew(hr_aws_config *config)
{
    if (config->keys_from_variables || config->process[0]) return false;
    hr_aws_config fresh = *config;
    fresh.keys = (hr_aws_keys){0};
    if (read_files(&(reading){.config = &fresh}, NULL) || !fresh.keys.id[0] ||
        !fresh.keys.secret[0] || memcmp(&fresh.keys, &config->keys, sizeof fresh.keys) == 0)
        return false;
    config->keys = fresh.keys;
    return true;
}
