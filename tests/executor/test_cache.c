/* Prepared plans: what they save, and that they never go stale. */
#include "core/base/fault.h"
#include "tests/executor/session.h"

#include <pthread.h>

SESSION_SUITE(cache);
SESSION_SUITE(serving_threads);

static void set_scalar(hr_scope *where, const char *name, float value)
{
    assert_ok(hr_scope_set(where, &(hr_feed){name, .data = &value, HR_FLOAT32, 1, {1}}, &err), err);
}

Test(cache, follows_edits_of_the_program)
{
    const char *x = constant(2);
    cr_assert_eq(*(const float *)value_of(p, x), 2);
    hr_add_op(p, "square", HR_IN("X", x), HR_OUT("Out", x));
    cr_assert_eq(*(const float *)value_of(p, x), 4);
}

Test(cache, tells_programs_and_scopes_apart_that_get_the_same_address)
{
    for (int i = 0; i < 20; i++) {
        hr_scope_free(scope);
        scope = hr_scope_create(NULL);
        if (i % 4 == 0) {
            hr_program_free(p);
            p = hr_program_create();
            hr_add_op(p, "scale",
                      HR_IN("X", hr_add_var(p, .name = "w", .shape = {1}, .persistable = 1)),
                      HR_OUT("Out", "y"), HR_FLOAT("bias", i));
        }
        set_scalar(scope, "w", 100 * (float)i);
        cr_assert_eq(*(const float *)value_of(p, "y"), (float)(100 * i + i - i % 4));
    }
}

Test(cache, sees_a_variable_replaced_and_one_that_hides_its_parents)
{
    const char *y = unary("square", hr_add_var(p, .name = "w", .shape = {-1}, .persistable = 1));
    hr_scope *child = hr_scope_create(scope);
    assert_fails(hr_run(executor, p, .scope = child, .error = &err), "the scope has no tensor 'w'");
    set_scalar(scope, "w", 2);
    cr_assert_eq(*floats_of(fetch(p, .scope = child, .fetch = HR_NAMES(y)), y), 4);
    assert_ok(
        hr_scope_set(scope, &(hr_feed){"w", .data = (uint8_t[]){3, 4}, HR_UINT8, 1, {2}}, &err),
        err);
    cr_assert_eq(floats_of(fetch(p, .scope = child, .fetch = HR_NAMES(y)), y)[1], 16);
    set_scalar(child, "w", 5);
    cr_assert_eq(*floats_of(fetch(p, .scope = child, .fetch = HR_NAMES(y)), y), 25);
    cr_assert_null(hr_scope_get(child, y, &err), "a temporary outlasted its run");
    hr_scope_free(child);
}

/* Gives the loss. */
static const char *add_bag_of_words(void)
{
    const char *ids =
        hr_add_var(p, .name = "ids", .dtype = HR_INT64, .shape = {-1, 1}, .lod_levels = 1);
    const char *bag =
        unary("sequence_pool", hr_embedding(p, ids, .rows = 50, .size = 6, .sparse = 1));
    const char *state = hr_fc(p, bag, .size = 6, .act = "relu");
    loop counted = begin_loop(3);
    hr_add_op(p, "assign", HR_IN("X", hr_fc(p, state, .size = 6, .act = "tanh")),
              HR_OUT("Out", state));
    end_loop(counted);
    return unary("mean", unary("square", state));
}

/* Both the number of sequences and their lengths change with the step. */
static hr_feed ragged_feed(int step, int64_t ids[64], int64_t offsets[9])
{
    int sequences = 1 + step * 5 % 8;
    offsets[0] = 0;
    for (int i = 0; i < sequences; i++) offsets[i + 1] = offsets[i] + (step + i * 3) % 7;
    for (int i = 0; i < 64; i++) ids[i] = (i * 7 + step) % 50;
    return (hr_feed){"ids",
                     .data = ids,
                     HR_INT64,
                     2,
                     {offsets[sequences], 1},
                     1,
                     {offsets},
                     {(size_t)sequences + 1}};
}

static uint64_t train(const char *loss, int steps)
{
    uint64_t hash = 0;
    for (int step = 0; step < steps; step++) {
        int64_t ids[64], offsets[9];
        hash = hash * 31 + hash_batch(fetch(p, FEEDS(ragged_feed(step, ids, offsets)),
                                            .fetch = HR_NAMES(loss, "embedding_0.w_0")));
    }
    return hash;
}

Test(cache, gives_what_no_cache_gives_while_batch_size_and_lod_change)
{
    const char *loss = add_bag_of_words();
    hr_minimize(p, loss, .optimizer = "adam", .learning_rate = 0.05);
    uint64_t hashes[2];
    for (int no_cache = 0; no_cache < 2; no_cache++) {
        use_executor(.no_cache = no_cache);
        start(p);
        hashes[no_cache] = train(loss, 30);
    }
    cr_assert_eq(hashes[0], hashes[1]);
}

static atomic_int allocations;

static int count_allocation(hr_fault_site site)
{
    allocations += site == HR_FAULT_ALLOC;
    return 0;
}

Test(cache, a_steady_run_allocates_nothing_even_inside_while)
{
    const char *loss = add_bag_of_words();
    hr_minimize(p, loss, .optimizer = "adam", .lazy = 1);
    start(p);
    hr_fault_hook = count_allocation;
    train(loss, 56);
    cr_assert_gt(allocations, 0);
    allocations = 0;
    train(loss, 56);
    hr_fault_hook = NULL;
    cr_assert_eq(allocations, 0);
}

Test(cache, a_plan_outlives_its_program_and_executor_and_a_run_edits_nothing)
{
    hr_add_op(p, "square", HR_IN("X", constant(3)), HR_OUT("Out", "y"));
    char *before = strdup(hr_program_dump(p, HR_DUMP_TEXT));
    value_of(p, "y");
    cr_assert_str_eq(hr_program_dump(p, HR_DUMP_TEXT), before);
    free(before);
    hr_plan *plan = hr_prepare(executor, p, .fetch = HR_NAMES("y"));
    open_session();
    hr_batch *results;
    assert_ok(hr_plan_run(plan, NULL, NULL, &results, &err), err);
    hr_plan_free(plan);
    cr_assert_eq(*floats_of(results, "y"), 9);
    hr_batch_release(results);
}

enum { THREADS = 8, REQUESTS = 24, SIDE = 12 };

static const float *images;
static uint64_t serial_hashes[REQUESTS];

static uint64_t serve(int request)
{
    hr_batch *results;
    hr_error why;
    hr_feed feed = {
        "image", .data = images + request, HR_FLOAT32, 4, {1 + request % 5, 1, SIDE, SIDE}};
    if (hr_run(executor, p, .scope = scope, FEEDS(feed), .fetch = HR_NAMES("scores"),
               .results = &results, .error = &why))
        return 0;
    uint64_t hash = hash_batch(results);
    hr_batch_release(results);
    return hash;
}

static void *serve_all(void *wrong)
{
    for (int request = 0; request < REQUESTS; request++)
        *(int *)wrong += serve(request) != serial_hashes[request];
    return NULL;
}

Test(serving_threads, eight_share_a_program_and_its_parameters_and_match_serial_results)
{
    const char *maps = hr_conv2d(p, hr_add_var(p, .name = "image", .shape = {-1, 1, SIDE, SIDE}),
                                 .size = 4, .kernel = 3);
    maps = hr_batch_norm(p, maps, .act = "relu", .is_test = 1);
    maps = hr_add_op(p, "pool2d", HR_IN("X", maps), HR_STRING("pooling_type", "max"),
                     HR_INT("ksize", 2, 2));
    hr_add_op(p, "softmax", HR_IN("X", hr_fc(p, maps, .size = 10)), HR_OUT("Out", "scores"));
    start(p);
    images = random_floats(5 * SIDE * SIDE + REQUESTS, 1);
    for (int request = 0; request < REQUESTS; request++)
        cr_assert(serial_hashes[request] = serve(request));
    pthread_t threads[THREADS];
    int wrong[THREADS] = {0};
    for (int i = 0; i < THREADS; i++)
        cr_assert(!pthread_create(&threads[i], NULL, serve_all, &wrong[i]));
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++) cr_assert_eq(wrong[i], 0);
}
