/* A server on loopback, inside the test, for what only the C API and the sanitizers can see. Every
 * path is the same file, and every listing has the keys a/0 to b/2. */
#pragma once

#include <stdatomic.h>

typedef struct test_server {
    char url[32];
    atomic_bool silent;    /* requests are held until this is false again */
    atomic_int held;       /* so many are */
    atomic_int fail_every; /* unless 0, of so many requests one gets a 503 and one is cut off */
    atomic_int version;    /* the ETag */
} test_server;

/* Makes it the S3 endpoint too, and clears what else the environment says about the network. */
test_server *server_start(const char *file);
void server_stop(void);
