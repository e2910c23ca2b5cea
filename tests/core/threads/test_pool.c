#include "core/base/clock.h"
#include "core/base/invariant.h"
#include "core/threads/cores.h"
#include "core/threads/pool.h"
#include "tests/support/fixtures.h"
#include "tests/support/waiting.h"

#include <sched.h>
#include <stdatomic.h>

TestSuite(pool_threads, .timeout = 120);

typedef struct tally {
    hr_pool *pool;
    atomic_long sum;
} tally;

static hr_status add_index(void *data, int64_t index, hr_error *err)
{
    (void)err;
    atomic_fetch_add(&((tally *)data)->sum, index);
    return HR_OK;
}

static hr_status nest(void *data, int64_t index, hr_error *err)
{
    (void)index;
    return hr_pool_for(((tally *)data)->pool, 100, add_index, data, err);
}

static hr_status fail_from_30(void *data, int64_t index, hr_error *err)
{
    (void)data;
    return index < 30 ? HR_OK : hr_fail(err, HR_EDATA, "index %d", (int)index);
}

Test(pool_threads, loops_nest_and_report_their_first_failure_on_any_number_of_threads)
{
    for (int threads = 1; threads <= 7; threads += 3) {
        tally total = {hr_context_create(threads, NULL), 0};
        cr_assert_eq(hr_pool_for(total.pool, 50, nest, &total, NULL), HR_OK);
        cr_assert_eq(atomic_load(&total.sum), 50L * 4950);
        hr_error err;
        cr_assert_eq(hr_pool_for(total.pool, 1000, fail_from_30, NULL, &err), HR_EDATA);
        cr_assert_str_eq(err.message, "index 30");
        hr_context_release(total.pool);
    }
}

typedef struct sitter {
    hr_task task;
    int rounds;
} sitter;

static atomic_int occupants[2], collisions, finished;

static bool sit(hr_task *task, int seat)
{
    atomic_fetch_add(&collisions, atomic_fetch_add(&occupants[seat], 1));
    sched_yield();
    atomic_fetch_sub(&occupants[seat], 1);
    if (--((sitter *)task)->rounds > 0) return true;
    atomic_fetch_add(&finished, 1);
    return false;
}

Test(pool_threads, a_seat_has_one_occupant_and_a_kept_seat_is_given_up)
{
    for (int seats = 1; seats <= 2; seats++) {
        hr_pool *pool = hr_context_create(seats, NULL);
        sitter queued[4], own = {{.run = sit}, 1000};
        atomic_store(&finished, 0);
        for (int i = 0; i < 4; i++) {
            queued[i] = (sitter){{.run = sit}, 100};
            hr_pool_submit(pool, &queued[i].task);
        }
        for (int i = 0; i < 100; i++) cr_assert(hr_pool_run(pool, &own.task, true, 0));
        cr_assert_eq(own.rounds, 900);
        wait_until(atomic_load(&finished) == 4);
        hr_context_release(pool);
    }
    cr_assert_eq(atomic_load(&collisions), 0);
}

static atomic_bool seated, may_leave;

static bool stay(hr_task *task, int seat)
{
    (void)task, (void)seat;
    atomic_store(&seated, true);
    wait_until(atomic_load(&may_leave));
    return false;
}

Test(pool_threads, an_eager_caller_stops_waiting_for_a_seat_at_its_deadline)
{
    hr_pool *pool = hr_context_create(1, NULL);
    hr_task occupant = {.run = stay};
    sitter own = {{.run = sit}, 2};
    hr_pool_submit(pool, &occupant);
    wait_until(atomic_load(&seated));
    cr_assert(!hr_pool_run(pool, &own.task, true, hr_now() + 1000));
    atomic_store(&may_leave, true);
    cr_assert(hr_pool_run(pool, &own.task, true, 0));
    cr_assert_eq(own.rounds, 1);
    hr_context_release(pool);
}

Test(cores, a_quota_anywhere_above_the_process_caps_them)
{
    const char *mount = scratch_path("mount"), *groups = scratch_text("groups", "0::/pod/job\n");
    scratch_text("mount/pod/job/cpu.max", "max 100000\n");
    cr_assert_eq(hr_cpu_cores_under(64, groups, mount), 64);
    scratch_text("mount/pod/cpu.max", "250000 100000\n");
    cr_assert_eq(hr_cpu_cores_under(64, groups, mount), 3);
    scratch_text("mount/pod/job/cpu.max", "100000 100000\n");
    cr_assert_eq(hr_cpu_cores_under(64, groups, mount), 1);
    scratch_text("mount/cpu,cpuacct/job/cpu.cfs_quota_us", "100000\n");
    scratch_text("mount/cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
    cr_assert_eq(hr_cpu_cores_under(64, scratch_text("old", "4:cpu,cpuacct:/job\n"), mount), 1);
}

Test(cores, affinity_caps_them)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    cr_assert_eq(sched_setaffinity(0, sizeof one, &one), 0);
    cr_assert_eq(hr_cpu_cores(), 1);
    hr_reader *reader = must_open(.source = scratch_text("lines.txt", "a\n"));
    cr_assert_eq(hr_reader_get_stats(reader)->threads, 1);
    hr_reader_close(reader);
}

Test(invariants, are_evaluated_only_where_they_are_checked)
{
    tally calls = {0};
    HR_INVARIANT(add_index(&calls, 1, NULL) == HR_OK);
    cr_assert_eq(atomic_load(&calls.sum), HR_CHECKING);
}
