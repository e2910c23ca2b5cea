/* A server on loopback, inside the test, for what only the C API and the sanitizers can see. Every
 * path is the same file, and every listing has the keys a/0 to b/2, or on the Hub a/0 and a/1. */
#pragma once

#include <stdatomic.h>

#define SERVER_COMMIT "0123456789012345678901234567890123456789"

typedef struct test_server {
    char url[32];
    atomic_bool silent;      /* requests are held until this is false again */
    atomic_int held;         /* so many are */
    atomic_int fail_every;   /* unless 0, of so many requests one gets a 503 and one is cut off */
    atomic_int version;      /* the ETag */
    atomic_int link_version; /* the Hub's links of other versions have expired */
    atomic_int resolved;     /* so many were made */
} test_server;

/* Makes it the endpoint of S3 and the Hub too, and clears what else the environment says about the
 * network. */
test_server *server_start(const char *file);
void server_stop(void);
