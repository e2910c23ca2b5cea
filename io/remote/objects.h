/* What the files of a remote share. Unless stated, its lock is held around all that is here. */
#pragma once

#include "io/remote/hub.h"
#include "io/remote/remote.h"
#include "io/remote/transport.h"

typedef struct hr_remote_piece hr_remote_piece;

struct hr_remote_object {
    hr_remote *remote;
    const char *name, *address;
    hr_revision revision; /* fixed once the size is known */
    hr_revision listed;   /* what a listing said before that; its size is -1 if none did */
    hr_buf pieces;        /* of hr_remote_piece *, in order and apart */
    int64_t namesakes;
    hr_hub_file *hub_file; /* of a file on the Hub, once it has been opened */
    struct hr_expected {
        int64_t begin, end;
        int64_t run; /* how far the ranges before it have followed each other */
    } expected;      /* the last range of hr_remote_object_expect() */
    /* How far hr_remote_object_expect_rest() has asked; 0 unless that is under way. */
    int64_t streamed;
    bool whole;            /* its server has no ranges */
    bool beside_presigned; /* it has no signature, and lies beside a URL that has */
};

typedef struct hr_waiter hr_waiter;

/* The coming of a reply, for which threads can wait. Zeroed has not happened. */
typedef struct hr_arrival {
    bool happened;
    hr_waiter *waiters;
} hr_arrival;

struct hr_remote {
    pthread_mutex_t lock;
    hr_arena arena;
    hr_remote_object **table; /* by the hash of the name; at most half full */
    size_t capacity, count;
    hr_buf with_secrets; /* of hr_remote_object *: the first of each run that shares a folder */

    hr_transport *transport;
    hr_aws_config *aws;
    bool has_aws; /* it is loaded */
    bool interrupted;
    hr_hub *hub;           /* NULL until it is needed */
    hr_arrival hub_answer; /* to its call of the API */

    hr_remote_piece *oldest, *newest;
    int64_t budget, bytes;
    int64_t objects_bytes; /* of all whose size is known; exact only up to `budget` */
    int64_t streams;       /* objects with `streamed` */
};

/* Locks the remote, and finds the object of a name or a URL, which is added if it is new.
 * `own_secrets` keeps it from borrowing. On failure nothing is locked. */
hr_status hr_remote_lock_object(hr_remote *remote, const char *url, bool own_secrets,
                                hr_remote_object **object, hr_error *err);

hr_status hr_remote_submit(hr_remote *remote, hr_request *request, hr_error *err);
/* Sleeps until the arrival is announced. False if the remote is interrupted first. */
bool hr_remote_await(hr_remote *remote, hr_arrival *arrival, bool interruptible);
/* The caller wakes these waiters once it has unlocked. On a busy core a woken thread runs at once,
 * and would only go to sleep again on the lock. */
hr_waiter *hr_arrival_announce(hr_arrival *arrival);
void hr_waiters_wake(hr_waiter *waiters);
/* Makes its waiters look again. */
void hr_arrival_wake(hr_arrival *arrival);

/* Starts to learn an object's size, if that is neither known nor under way. */
hr_status hr_remote_object_probe(hr_remote_object *object, int64_t wanted, hr_error *err);
void hr_remote_drop_pieces(hr_remote *remote);

/* ---- These are in hr_remote_ops, and take the lock themselves ---- */

hr_status hr_remote_expand(hr_remote *remote, hr_strings urls, hr_corrections *corrections,
                           hr_buf *paths, hr_error *err);
hr_status hr_remote_open(hr_remote *remote, const char *name, int64_t wanted, hr_remote_file *file,
                         hr_error *err);
hr_status hr_remote_object_read(hr_remote_object *object, int64_t offset, void *into, size_t size,
                                hr_error *err);
hr_status hr_remote_object_read_once(hr_remote_object *object, int64_t offset, void *into,
                                     size_t size, hr_error *err);
void hr_remote_object_expect(hr_remote_object *object, int64_t offset, int64_t size);
void hr_remote_object_expect_rest(hr_remote_object *object, int64_t offset);
