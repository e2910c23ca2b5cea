#include "io/remote/s3/credential_process.h"

#include "core/base/clock.h"
#include "core/base/span.h"
#include "io/text/json_tape.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define NAME "credential_process"
#define LARGEST_OUTPUT (1 << 20)
#define READ_BYTES 4096
#define MILLISECOND 1000000

/* ---- The command ---- */

hr_status hr_command_split(const char *command, hr_buf *words, hr_error *err)
{
    char *out = hr_buf_room(words, strlen(command) + 1), quote = 0;
    if (!out) return hr_no_memory(err);
    bool in_word = false;
    for (const char *in = command; *in; in++) {
        if (!quote && hr_is_space((uint8_t)*in)) {
            if (in_word) *out++ = '\0';
            in_word = false;
            continue;
        }
        in_word = true;
        bool escapes = *in == '\\' && in[1] && (!quote || (quote == '"' && strchr("\"\\", in[1])));
        if (escapes)
            *out++ = *++in;
        else if (*in == quote)
            quote = 0;
        else if (!quote && (*in == '"' || *in == '\''))
            quote = *in;
        else
            *out++ = *in;
    }
    if (quote) return hr_fail(err, HR_EINVAL, NAME " lacks a closing quote");
    if (in_word) *out++ = '\0';
    words->size = (size_t)(out - (char *)words->data);
    return words->size ? HR_OK : hr_fail(err, HR_EINVAL, NAME " is empty");
}

/* ---- Its output ---- */

/* NULL if it is missing or null. */
static const hr_json_token *member(const hr_json_token *object, const char *name)
{
    const hr_json_token *end = object + object->extent;
    for (const hr_json_token *key = object + 1; key < end; key += 1 + key[1].extent)
        if (hr_bytes_equal(key->text, hr_text_bytes(name)) && key[1].kind != HR_JSON_NULL)
            return key + 1;
    return NULL;
}

static hr_status take_key(const hr_json_token *object, const char *name, bool needed, char *into,
                          size_t room, hr_error *err)
{
    const hr_json_token *value = member(object, name);
    if (!value || !value->text.size)
        return needed ? hr_fail(err, HR_EIO, NAME " printed no %s", name) : HR_OK;
    if (value->kind != HR_JSON_STRING || !hr_aws_value_copy(into, room, value->text))
        return hr_fail(err, HR_EIO, NAME ": its %s is too long, or has spaces or odd characters",
                       name);
    return HR_OK;
}

/* As in 2030-01-31T12:00:00.5+01:00. Without a zone it is UTC. */
static bool parse_time(hr_bytes value, time_t *moment)
{
    char text[64];
    struct tm parts = {0};
    snprintf(text, sizeof text, "%.*s", (int)HR_MIN(value.size, sizeof text), value.data);
    const char *rest = strptime(text, "%Y-%m-%d", &parts);
    rest = rest && *rest ? strptime(rest + 1, "%H:%M:%S", &parts) : NULL;
    if (rest && *rest == '.') rest += 1 + strspn(rest + 1, "0123456789");
    if (rest && *rest) rest = strptime(rest, "%z", &parts);
    if (!rest || *rest) return false;
    long offset = parts.tm_gmtoff;
    *moment = timegm(&parts) - offset;
    return true;
}

static hr_status take_keys(const hr_json_token *root, hr_process_keys *result, hr_error *err)
{
    const hr_json_token *version = member(root, "Version"), *expiry = member(root, "Expiration");
    if (!version || !hr_bytes_equal(version->text, hr_text_bytes("1")))
        return hr_fail(err, HR_EIO, NAME " did not print \"Version\": 1");
    if (expiry && !parse_time(expiry->text, &result->expires))
        return hr_fail(err, HR_EIO, NAME ": its Expiration must look like 2030-01-31T12:00:00Z");
    hr_aws_keys *keys = &result->keys;
    hr_status rc = take_key(root, "AccessKeyId", true, keys->id, sizeof keys->id, err);
    if (!rc) rc = take_key(root, "SecretAccessKey", true, keys->secret, sizeof keys->secret, err);
    return rc ? rc : take_key(root, "SessionToken", false, keys->token, sizeof keys->token, err);
}

hr_status hr_process_keys_parse(hr_bytes output, hr_process_keys *result, hr_error *err)
{
    hr_json_tape tape = {0};
    const hr_json_token *root = NULL;
    *result = (hr_process_keys){0};
    /* The reader's own message would quote the keys. */
    hr_status rc = hr_json_read(&tape, output, &root, NULL);
    if (rc == HR_ENOMEM)
        rc = hr_no_memory(err);
    else if (rc || root->kind != HR_JSON_OBJECT)
        rc = hr_fail(err, HR_EIO, NAME " did not print a JSON object");
    else
        rc = take_keys(root, result, err);
    hr_json_tape_free(&tape);
    return rc;
}

/* ---- Running it ---- */

/* The child prints nothing to the host's streams, and gets neither its other descriptors nor this
 * thread's blocked signals. Returns an errno value. */
static int spawn(char *const *arguments, const char *folder, int output, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;
    sigemptyset(&none);
    posix_spawn_file_actions_init(&actions);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    int code = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    if (!code)
        code = posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDWR, 0);
    if (!code) code = posix_spawn_file_actions_adddup2(&actions, STDIN_FILENO, STDERR_FILENO);
    if (!code) code = posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    if (!code && *folder) code = posix_spawn_file_actions_addchdir_np(&actions, folder);
    if (!code) code = posix_spawnp(child, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return code;
}

static hr_status start(const hr_aws_config *config, int output, pid_t *child, hr_error *err)
{
    hr_buf words = {0};
    hr_status rc = hr_command_split(config->process, &words, err);
    char **arguments = rc ? NULL : hr_calloc(words.size + 1, sizeof *arguments);
    if (!rc && !arguments) rc = hr_no_memory(err);
    if (!rc) {
        for (size_t at = 0, count = 0; at < words.size; at += strlen(arguments[count++]) + 1)
            arguments[count] = (char *)words.data + at;
        int code = spawn(arguments, config->working_folder, output, child);
        if (code == ENOENT) code = spawn(arguments, "", output, child); /* the folder may be gone */
        if (code) rc = hr_fail_errno(err, code, NAME, "start its program");
    }
    hr_free(arguments);
    hr_buf_free(&words);
    return rc;
}

/* Sets `*input` to -1 at its end. */
static hr_status read_more(int *input, hr_buf *output, hr_error *err)
{
    void *room = hr_buf_room(output, READ_BYTES);
    if (!room) return hr_no_memory(err);
    ssize_t got = read(*input, room, READ_BYTES);
    if (got < 0) return errno == EINTR ? HR_OK : hr_fail_errno(err, errno, NAME, "read");
    if (!got) *input = -1;
    output->size += (size_t)got;
    return output->size > LARGEST_OUTPUT ? hr_fail(err, HR_EIO, NAME " printed over 1 MiB") : HR_OK;
}

/* Unless this fails, the child is gone. `*status` stays if the host has reaped it. */
static hr_status collect(pid_t child, int input, int cancel_event, int64_t patience, hr_buf *output,
                         int *status, hr_error *err)
{
    struct pollfd watched[] = {{input, POLLIN, 0}, {cancel_event, POLLIN, 0}};
    int64_t deadline = hr_now() + patience;
    hr_status rc = HR_OK;
    while (!rc && (watched[0].fd >= 0 || waitpid(child, status, WNOHANG) == 0)) {
        int64_t left = (deadline - hr_now()) / MILLISECOND;
        if (left <= 0)
            return hr_fail(err, HR_EIO,
                           NAME " did not end within %.3g s (three times HEADRACE_REMOTE_TIMEOUT)",
                           (double)patience * 1e-9);
        if (poll(watched, 2, (int)HR_MIN(left, watched[0].fd < 0 ? 2 : 60000)) <= 0) continue;
        rc = watched[1].revents ? hr_fail(err, HR_ECLOSED, NAME " was cancelled")
                                : read_more(&watched[0].fd, output, err);
    }
    return rc;
}

static hr_status finish(pid_t child, int input, int cancel_event, int64_t patience,
                        hr_process_keys *result, hr_error *err)
{
    hr_buf output = {0};
    int status = 0;
    hr_status rc = collect(child, input, cancel_event, patience, &output, &status, err);
    if (rc && waitpid(child, NULL, WNOHANG) == 0) {
        kill(child, SIGKILL);
        while (waitpid(child, NULL, 0) < 0 && errno == EINTR) continue;
    }
    if (!rc && status)
        rc = hr_fail(err, HR_EIO, NAME " ended with %s %d; run it in a shell to see why",
                     WIFEXITED(status) ? "status" : "signal",
                     WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    if (!rc) rc = hr_process_keys_parse((hr_bytes){output.data, output.size}, result, err);
    hr_buf_free(&output);
    return rc;
}

hr_status hr_credential_process_run(const hr_aws_config *config, int64_t patience, int cancel_event,
                                    hr_process_keys *result, hr_error *err)
{
    int ends[2];
    pid_t child = 0;
    if (pipe2(ends, O_CLOEXEC)) return hr_fail_errno(err, errno, NAME, "start its program");
    hr_status rc = start(config, ends[1], &child, err);
    close(ends[1]);
    if (!rc) rc = finish(child, ends[0], cancel_event, patience, result, err);
    close(ends[0]);
    return rc;
}
