/* The Hub, for what only the C API and the sanitizers can see. test_hub.py has the rest. */
#include "core/base/span.h"
#include "io/files/file.h"
#include "io/remote/hub/route.h"
#include "io/remote/remote.h"
#include "tests/io/remote/allocations.h"
#include "tests/io/remote/server.h"
#include "tests/support/fixtures.h"
#include "tests/support/waiting.h"

#include <pthread.h>
#include <stdlib.h>

#define ROOT "hf://datasets/own/set"
#define ROWS 300

static test_server *server;
static const char *file;

static void start(void)
{
    static uint32_t rows[ROWS][2500];
    for (uint32_t i = 0; i < sizeof rows / sizeof **rows; i++) rows[i / 2500][i % 2500] = i;
    server = server_start(file = scratch_file("rows", rows, sizeof rows));
    setenv("HF_HOME", scratch_path("hf"), 1);
}

TestSuite(hub_threads, .init = start, .fini = server_stop, .timeout = 120);
TestSuite(hub, .init = start, .fini = server_stop, .timeout = 120);

Test(hub_threads, faults_and_links_that_expire_change_no_byte)
{
    const char *sources[][3] = {{file, file}, {ROOT "/a/0", ROOT "/a/1"}};
    hr_reader *readers[2];
    for (int i = 0; i < 2; i++)
        readers[i] = must_open(.sources = sources[i], .format = "mmap(10000)", .batch_size = 7,
                               .shuffle = 1, .memory_limit = 8 << 20);
    server->fail_every = 19;
    for (int epoch = 0; epoch < 2; epoch++) {
        int before = server->resolved;
        server->link_version++;
        cr_assert_eq(hash_epoch(readers[1]), hash_epoch(readers[0]));
        cr_assert_gt(server->resolved, before);
    }
    for (int i = 0; i < 2; i++) hr_reader_close(readers[i]);
}

static void *open_until_interrupted(void *filesystem)
{
    hr_file *opened;
    return hr_file_open(filesystem, ROOT "/a/0", false, &opened, NULL) == HR_ECLOSED ? filesystem
                                                                                     : NULL;
}

Test(hub_threads, a_call_of_the_api_is_interrupted_and_made_again_or_dropped)
{
    for (int goes_on = 0; goes_on < 2; goes_on++) {
        hr_remote *remote = hr_remote_create(1);
        hr_filesystem filesystem = {0};
        hr_remote_mount(remote, &filesystem);
        server->silent = true;
        pthread_t thread;
        void *interrupted;
        cr_assert_eq(pthread_create(&thread, NULL, open_until_interrupted, &filesystem), 0);
        wait_until(server->held == 1);
        hr_remote_interrupt(remote, true);
        pthread_join(thread, &interrupted);
        cr_assert(interrupted);
        if (goes_on) {
            hr_remote_interrupt(remote, false);
            server->silent = false;
            cr_assert_eq(hr_path_size(&filesystem, ROOT "/a/0"), hr_path_size(NULL, file));
        }
        hr_remote_free(remote);
        server->silent = false;
        wait_until(server->held == 0);
    }
}

#define KEPT_LINKS 16384
#define START "https://127.0.0.1:1/file"
#define LINK "https://127.0.0.1:2/link"

/* Plays the Hub's redirect to a route. Nothing is sent. */
static void redirect(hr_hub_route *route, hr_hub_traffic *traffic, hr_hub_hop *hop)
{
    hr_error err;
    cr_assert_str_eq(hr_hub_hop_begin(hop, route), START);
    cr_assert(hop->at_hub);
    hr_hub_hop_add_header(hop, route, hr_text_bytes("Location: " LINK));
    cr_assert_eq(hr_hub_hop_end(hop, route, traffic, 302, 0, &err), HR_HUB_MOVED);
}

Test(hub_links, the_oldest_makes_room_and_its_file_is_resolved_again)
{
    static hr_hub_settings settings = {.endpoint = "https://127.0.0.1:1"};
    static hr_hub_route routes[KEPT_LINKS + 1];
    settings.origin_size = strlen(settings.endpoint);
    hr_hub_traffic traffic = {0};
    hr_hub_hop hop = {0}, late = {0};
    hr_error err;
    for (int i = 0; i <= KEPT_LINKS; i++) routes[i] = (hr_hub_route){&settings, .start = START};
    for (int i = 0; i < KEPT_LINKS; i++) redirect(&routes[i], &traffic, &hop);
    cr_assert_str_eq(hr_hub_hop_begin(&late, &routes[0]), LINK);

    redirect(&routes[KEPT_LINKS], &traffic, &hop);
    /* A request that was under way on the dropped link still serves, but not for the route. */
    cr_assert_eq(hr_hub_hop_end(&late, &routes[0], &traffic, 206, 0, &err), HR_HUB_ORDINARY);
    cr_assert(hr_hub_route_needs_scout(&routes[0]));
    cr_assert_str_eq(hr_hub_hop_begin(&hop, &routes[1]), LINK);

    redirect(&routes[0], &traffic, &hop);
    for (int i = 0; i <= KEPT_LINKS; i++)
        cr_assert_str_eq(hr_hub_hop_begin(&hop, &routes[i]), i == 1 ? START : LINK);
    hr_hub_traffic_free(&traffic);
    for (int i = 0; i <= KEPT_LINKS; i++) cr_assert_null(routes[i].target);
    hr_buf_free(&hop.location);
}

static void fail_each_allocation(void)
{
    assert_each_allocation_may_fail((hr_reader_options){
        .source = ROOT "/*/[01]", .format = "mmap(4)", .limit = 1, .memory_limit = 8 << 20});
}

Test(hub, each_allocation_may_fail)
{
    fail_each_allocation();
}

#define CACHED "hf/hub/datasets--own--set/"

Test(hub, each_allocation_may_fail_offline)
{
    setenv("HF_HUB_OFFLINE", "1", 1);
    scratch_text(CACHED "refs/main", SERVER_COMMIT);
    scratch_text(CACHED "snapshots/" SERVER_COMMIT "/a/0", "four");
    fail_each_allocation();
    scratch_text(CACHED "trees/" SERVER_COMMIT ".json",
                 "{\"format_version\": 1, \"files\": {\"a/0\": {\"size\": 4}}}");
    fail_each_allocation();
}
