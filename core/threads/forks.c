#include "core/threads/forks.h"

#include <pthread.h>

static unsigned forks;

static void count_fork(void)
{
    forks++;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

unsigned hr_forks(void)
{
    return forks;
}
