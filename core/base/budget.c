#include "core/base/budget.h"

#include "core/base/error.h"

#define MIB ((int64_t)1 << 20)

/* However many shares are taken, the stream keeps an eighth of the limit to work in. */
#define RESERVED_PART 8

static const struct {
    int64_t part;          /* the use may have the limit divided by this */
    int64_t without_limit; /* and otherwise so many bytes */
} shares[HR_BUDGET_USES] = {
    /* The default gives each of 128 connections half a MiB to receive into. */
    [HR_BUDGET_REMOTE_CACHE] = {4, 64 * MIB},
    /* Half of the cache, so that what was fetched ahead is still there when it is read. */
    [HR_BUDGET_REMOTE_PREFETCH] = {8, 32 * MIB},
    /* Small enough that the two above still fit once the source has opened. */
    [HR_BUDGET_SOURCE] = {4, HR_UNLIMITED},
    /* An index is a few percent of its file, so the default serves some 25 GiB of files. */
    [HR_BUDGET_SEEK_STORE] = {4, 1024 * MIB},
    /* The largest, since a kept sample saves both reading and parsing. */
    [HR_BUDGET_RESULTS] = {2, HR_UNLIMITED},
    /* Such tables only save time, and their first entries save the most. */
    [HR_BUDGET_STEP] = {8, HR_UNLIMITED},
};

/* Of the working memory. Prefetching from a disk holds only one block for each thread. */
#define DISK_PREFETCH_PART 8
/* Of the stream's memory. A few blocks ahead are enough to keep the pool busy. */
#define LOADS_PART 8
/* A second window doubles the bytes of the first, and half must remain for batches. */
#define WINDOWS_PART 4

static int64_t bytes_left(const hr_budget *budget)
{
    int64_t left = budget->limit;
    for (int use = 0; use < HR_BUDGET_USES; use++) left -= budget->taken[use];
    return left;
}

int64_t hr_budget_offer(const hr_budget *budget, hr_budget_use use, int64_t wanted)
{
    if (!budget || !budget->limit)
        return wanted == HR_UNLIMITED ? shares[use].without_limit : wanted;
    int64_t left_of_use = budget->limit / shares[use].part - budget->taken[use];
    int64_t left_of_all = bytes_left(budget) - budget->limit / RESERVED_PART;
    return HR_MIN(wanted, HR_MIN(left_of_use, left_of_all));
}

int64_t hr_budget_take(hr_budget *budget, hr_budget_use use, int64_t wanted)
{
    int64_t share = hr_budget_offer(budget, use, wanted);
    if (budget && budget->limit) budget->taken[use] += share;
    return share;
}

void hr_budget_give_back(hr_budget *budget, hr_budget_use use)
{
    if (budget) budget->taken[use] = 0;
}

hr_working_memory hr_budget_rest(const hr_budget *budget)
{
    if (!budget || !budget->limit)
        return (hr_working_memory){HR_UNLIMITED, HR_UNLIMITED, HR_UNLIMITED, HR_UNLIMITED};
    int64_t left = bytes_left(budget);
    int64_t disk_prefetch = left / DISK_PREFETCH_PART;
    int64_t stream = left - disk_prefetch;
    return (hr_working_memory){.disk_prefetch = disk_prefetch,
                               .stream = stream,
                               .loads = stream / LOADS_PART,
                               .windows = stream / WINDOWS_PART};
}
