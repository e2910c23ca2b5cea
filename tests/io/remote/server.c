#include "tests/io/remote/server.h"

#include "tests/support/fixtures.h"
#include "tests/support/waiting.h"

#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static test_server server;
static const uint8_t *content;
static size_t content_size;
static int listener;
static pthread_t acceptor;
static atomic_int requests, connections;

static bool put(int connection, const void *data, size_t size)
{
    return send(connection, data, size, MSG_NOSIGNAL) == (ssize_t)size;
}

static bool put_listing(int connection)
{
    char page[1024] = "HTTP/1.1 200 OK\r\n\r\n<ListBucketResult>";
    size_t size = strlen(page);
    for (int i = 0; i < 6; i++)
        size +=
            (size_t)snprintf(page + size, sizeof page - size,
                             "<Contents><Key>%c/%d</Key><Size>%zu</Size></Contents>%s", "ab"[i / 3],
                             i % 3, content_size, i < 5 ? "" : "</ListBucketResult>");
    put(connection, page, size);
    return false;
}

static bool put_reply(int connection, int status, const char *headers, const char *body)
{
    char reply[1024];
    int size = snprintf(reply, sizeof reply, "HTTP/1.1 %d -\r\nContent-Length: %zu\r\n%s\r\n%s",
                        status, strlen(body), headers, body);
    return put(connection, reply, (size_t)size);
}

/* A listing has two pages. A link has a user, so that it is not taken for the Hub's own. */
static bool answer_as_hub(int connection, const char *request)
{
    char text[256];
    if (strstr(request, "/revision/"))
        return put_reply(connection, 200, "", "{\"sha\": \"" SERVER_COMMIT "\"}");
    if (strstr(request, "/tree/")) {
        bool is_last = strstr(request, "?cursor");
        snprintf(text, sizeof text, "[{\"type\": \"file\", \"path\": \"a/%d\", \"size\": %zu}]",
                 is_last, content_size);
        return put_reply(connection, 200, is_last ? "" : "Link: </?cursor>; rel=\"next\"\r\n",
                         text);
    }
    server.resolved++;
    snprintf(text, sizeof text, "Location: http://store@%s/link/%d\r\n",
             server.url + strlen("http://"), server.link_version);
    return put_reply(connection, 302, text, "");
}

/* False to close the connection. */
static bool answer(int connection, const char *request)
{
    server.held++;
    wait_until(!server.silent);
    server.held--;
    int every = server.fail_every, turn = every ? requests++ % every : -1;
    static const char busy[] = "HTTP/1.1 503 Busy\r\nContent-Length: 0\r\n\r\n";
    if (turn == 0) return put(connection, busy, sizeof busy - 1);
    if (strstr(request, "/datasets/")) return answer_as_hub(connection, request);
    const char *link = strstr(request, "/link/");
    if (link && strtol(link + 6, NULL, 10) != server.link_version)
        return put_reply(connection, 403, "", "");
    const char *range = strstr(request, "bytes=");
    if (!range) return put_listing(connection);
    char *dash, head[256];
    size_t first = strtoull(range + 6, &dash, 10), end = strtoull(dash + 1, NULL, 10) + 1;
    if (end > content_size) end = content_size;
    int size = snprintf(head, sizeof head,
                        "HTTP/1.1 206 OK\r\nContent-Range: bytes %zu-%zu/%zu\r\nETag: \"%d\"\r\n"
                        "Content-Length: %zu\r\n\r\n",
                        first, end - 1, content_size, server.version, end - first);
    return put(connection, head, (size_t)size) &&
           put(connection, content + first, (end - first) / (turn == 1 ? 2 : 1)) && turn != 1;
}

static void *serve(void *data)
{
    int connection = *(int *)data;
    free(data);
    setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    char request[4096];
    ssize_t got;
    for (size_t size = 0;
         (got = read(connection, request + size, sizeof request - 1 - size)) > 0;) {
        request[size += (size_t)got] = '\0';
        if (!strstr(request, "\r\n\r\n")) continue;
        if (!answer(connection, request)) break;
        size = 0;
    }
    close(connection);
    connections--;
    return NULL;
}

static void *accept_all(void *unused)
{
    for (int connection; (connection = accept(listener, NULL, NULL)) >= 0;) {
        int *own = malloc(sizeof *own);
        pthread_t thread;
        if (!own) abort();
        *own = connection;
        connections++;
        if (pthread_create(&thread, NULL, serve, own)) abort();
        pthread_detach(thread);
    }
    return unused;
}

test_server *server_start(const char *file)
{
    content = file_content(file, &content_size);
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    listener = socket(AF_INET, SOCK_STREAM, 0);
    cr_assert(!bind(listener, (void *)&address, sizeof address) && !listen(listener, 512) &&
              !getsockname(listener, (void *)&address, &(socklen_t){sizeof address}));
    snprintf(server.url, sizeof server.url, "http://127.0.0.1:%d", ntohs(address.sin_port));
    const char *const settings[][2] = {
        {"AWS_ENDPOINT_URL_S3", server.url},
        {"AWS_ACCESS_KEY_ID", "id"},
        {"AWS_SECRET_ACCESS_KEY", "hunter2"},
        {"AWS_SESSION_TOKEN", ""},
        {"AWS_PROFILE", ""},
        {"AWS_CONFIG_FILE", "/dev/null"},
        {"AWS_SHARED_CREDENTIALS_FILE", "/dev/null"},
        {"HEADRACE_REMOTE_ATTEMPTS", "30"},
        {"HEADRACE_REMOTE_TIMEOUT", "1000"}, /* so that waiting one out fails the test */
        {"no_proxy", "*"},
        {"HF_ENDPOINT", server.url},
        {"HF_TOKEN", "hunter2"},
        {"HF_HUB_CACHE", ""},
        {"HUGGINGFACE_HUB_CACHE", ""},
        {"HF_HUB_OFFLINE", "0"},
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        setenv(settings[i][0], settings[i][1], 1);
    cr_assert(!pthread_create(&acceptor, NULL, accept_all, NULL));
    return &server;
}

/* Waits until the library has closed all of its connections. */
void server_stop(void)
{
    server.silent = false;
    shutdown(listener, SHUT_RDWR);
    pthread_join(acceptor, NULL);
    close(listener);
    wait_until(connections == 0);
}
