/* When a credential_process runs, by a clock that the tests turn. */
#include "core/base/span.h"
#include "io/remote/s3/credentials.h"
#include "tests/support/fixtures.h"
#include "tests/support/waiting.h"

#include <sys/eventfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* 2030-01-01T00:00:00Z */
#define MIDNIGHT ((time_t)1893456000)
#define MINUTE ((time_t)60)
#define KEYS                                                                                 \
    "{\"Version\": 1, \"SecretAccessKey\": \"s\", \"AccessKeyId\": \"%s\", \"Expiration\": " \
    "\"%s\"}"

static hr_aws_config config;
static hr_credentials credentials;
static const char *answers;

/* The process prints what it is given through a pipe, so it runs for as long as a test likes. */
static void start(void)
{
    answers = scratch_path("answers");
    cr_assert(!mkfifo(answers, 0600));
    snprintf(config.process, sizeof config.process, "cat '%s'", answers);
    credentials.config = &config;
    credentials.patience = (int64_t)PATIENCE_SECONDS * 1000000000;
    credentials.wake_event = eventfd(0, EFD_CLOEXEC);
}

static void stop(void)
{
    hr_credentials_stop(&credentials);
    close(credentials.wake_event);
}

TestSuite(credentials_threads, .init = start, .fini = stop, .timeout = 120);

/* An empty id makes the run fail. */
static void answer(const char *id, const char *expiry)
{
    cr_assert(credentials.run.started);
    FILE *pipe = fopen(answers, "we");
    cr_assert(pipe);
    fprintf(pipe, KEYS, id, expiry);
    fclose(pipe);
    cr_assert(!eventfd_read(credentials.wake_event, &(eventfd_t){0}));
}

static void assert_in_use(const char *id, time_t now, bool renewing)
{
    cr_assert(hr_credentials_ready(&credentials, now));
    cr_assert_str_eq(config.keys.id, id);
    cr_assert_eq(credentials.run.started, renewing);
}

Test(credentials_threads, keys_are_renewed_ahead_while_the_old_ones_serve)
{
    cr_assert(!hr_credentials_ready(&credentials, MIDNIGHT));
    answer("first", "2030-01-01T01:00:00Z");
    assert_in_use("first", MIDNIGHT, false);
    assert_in_use("first", MIDNIGHT + 44 * MINUTE, false);
    assert_in_use("first", MIDNIGHT + 45 * MINUTE, true);
    answer("", "2030-01-01T02:00:00Z");
    assert_in_use("first", MIDNIGHT + 46 * MINUTE, false);
    assert_in_use("first", MIDNIGHT + 52 * MINUTE, false);
    assert_in_use("first", MIDNIGHT + 53 * MINUTE, true);
    answer("second", "2030-01-01T02:00:00Z");
    assert_in_use("second", MIDNIGHT + 54 * MINUTE, false);
    cr_assert_eq(credentials.failure.status, HR_OK);
    cr_assert(!hr_credentials_ready(&credentials, MIDNIGHT + 120 * MINUTE));
}

Test(credentials_threads, keys_that_seem_to_be_over_are_still_tried)
{
    cr_assert(!hr_credentials_ready(&credentials, MIDNIGHT));
    answer("first", "2020-01-01T00:00:00Z");
    assert_in_use("first", MIDNIGHT, false);
}

Test(credentials_threads, stopping_leaves_no_child)
{
    cr_assert(!hr_credentials_ready(&credentials, MIDNIGHT));
    hr_credentials_stop(&credentials);
    cr_assert_eq(credentials.run.error.status, HR_ECLOSED);
    cr_assert_eq(waitpid(-1, NULL, WNOHANG), -1);
}

Test(credentials_threads, a_later_chdir_changes_nothing)
{
    char config_text[] = "[default]\ncredential_process = cat answers\n";
    setenv("AWS_CONFIG_FILE", scratch_text("config", config_text), 1);
    setenv("AWS_SHARED_CREDENTIALS_FILE", "/dev/null", 1);
    unsetenv("AWS_PROFILE");
    unsetenv("AWS_ACCESS_KEY_ID");
    unsetenv("AWS_SECRET_ACCESS_KEY");
    config = (hr_aws_config){0};
    hr_error err;
    cr_assert(!chdir(scratch_path(".")));
    assert_ok(hr_aws_config_load(&config, &err), err);
    cr_assert(!chdir("/"));
    cr_assert(!hr_credentials_ready(&credentials, MIDNIGHT));
    answer("first", "2030-01-01T01:00:00Z");
    assert_in_use("first", MIDNIGHT, false);
}

Test(credentials, a_relative_file_is_renewed_where_it_was_first_read)
{
    static const char *const variables[] = {"AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"};
    unsetenv("AWS_PROFILE");
    unsetenv("AWS_ACCESS_KEY_ID");
    unsetenv("AWS_SECRET_ACCESS_KEY");
    for (int i = 0; i < 2; i++) {
        setenv(variables[i], "keys", 1);
        setenv(variables[!i], "/dev/null", 1);
        scratch_text("keys", "[default]\naws_access_key_id=old\naws_secret_access_key=s\n");
        config = (hr_aws_config){0};
        hr_error err;
        cr_assert(!chdir(scratch_path(".")));
        assert_ok(hr_aws_config_load(&config, &err), err);
        cr_assert(!chdir("/"));
        scratch_text("keys", "[default]\naws_access_key_id=new\naws_secret_access_key=s\n");
        cr_assert(hr_aws_config_renew(&config));
        cr_assert_str_eq(config.keys.id, "new");
    }
}

Test(credentials, times_are_read_in_any_zone)
{
    static const char *const times[] = {"2030-01-01T00:00:00Z", "2030-01-01T00:00:00.123456+00:00",
                                        "2030-01-01 05:30:00+05:30", "2029-12-31T16:00:00-0800",
                                        "2030-01-01T00:00:00"};
    setenv("TZ", "EST5", 1);
    for (size_t i = 0; i < HR_COUNT(times); i++) {
        char text[256] = "";
        snprintf(text, sizeof text, KEYS, "id", times[i]);
        hr_process_keys result;
        hr_error err;
        assert_ok(hr_process_keys_parse(hr_text_bytes(text), &result, &err), err);
        cr_assert_eq(result.expires, MIDNIGHT, "%s", times[i]);
    }
}
