/* Deliberate faults. ./dev test runs each alone and requires its sanitizer to fail the run. */
#include <criterion/criterion.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>

static char *volatile block;
static volatile int number = INT_MAX;

Test(canary, leak)
{
    /* Several, since a stale register can keep the last one reachable. */
    for (int i = 0; i < 8; i++) block = malloc(64);
    block = NULL;
}

Test(canary, overrun)
{
    block = malloc(4);
    block[4] = 1;
}

Test(canary, overflow)
{
    number = number + 1;
}

static void *count_down(void *unused)
{
    for (int i = 0; i < 1000; i++) number = number - 1;
    return unused;
}

Test(canary, race)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, count_down, NULL);
    for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
}
