/* One executor, scope and program for each test, and short ways to use them. */
#pragma once

#include "tests/support/fixtures.h"
#include "tests/support/test_device.h"

#include <stdbool.h>
#include <stdio.h>

extern hr_error err;
extern hr_executor *executor;
extern hr_scope *scope;
extern hr_program *p;
/* The lines of `print` ops. */
extern char printed[4096];

/* A suite's init and fini. Opening again starts afresh. */
void open_session(void);
void close_session(void);
#define SESSION_SUITE(name) TestSuite(name, .init = open_session, .fini = close_session)

/* Replaces the executor. */
#define use_executor(...) \
    use_executor_with(    \
        &(hr_executor_options){.struct_size = sizeof(hr_executor_options), __VA_ARGS__})
void use_executor_with(const hr_executor_options *options);

#define try_run(program, ...) hr_run(executor, program, .scope = scope, .error = &err, __VA_ARGS__)
#define must_run(program, ...) assert_ok(try_run(program, __VA_ARGS__), err)
void start(hr_program *program);
/* The results last until the next call. */
#define fetch(program, ...) \
    fetch_with(program, &(hr_run_options){.struct_size = sizeof(hr_run_options), __VA_ARGS__})
const hr_batch *fetch_with(const hr_program *program, hr_run_options *options);
/* The elements of one variable after a run without feeds. They last as fetch()'s do. */
const void *value_of(const hr_program *program, const char *name);
#define FEEDS(...)                     \
    .feeds = (hr_feed[]){__VA_ARGS__}, \
    .feed_count = sizeof((hr_feed[]){__VA_ARGS__}) / sizeof(hr_feed)

static inline const float *floats_of(const hr_batch *results, const char *name)
{
    return hr_tensor_data(hr_batch_get(results, name));
}

#define assert_fails(call, part)            \
    do {                                    \
        cr_assert_lt((call), 0);            \
        assert_contains(err.message, part); \
    } while (0)

/* Saves a program and loads it, as data from elsewhere. */
hr_program *reloaded(const hr_program *program);

/* Numbers in [-1, 1) that lie at least 0.1 from 0. They last as long as the test. */
float *random_floats(int64_t count, uint64_t seed);
const char *constant(double value);
const char *unary(const char *op, const char *x);
const char *binary(const char *op, const char *x, const char *y);
#define decorate(op, reader, ...) hr_add_op(p, op, HR_IN("UnderlyingReader", reader), __VA_ARGS__)

/* The body of a loop of so many turns goes between these. */
typedef struct loop {
    const char *counter, *limit, *condition;
} loop;
loop begin_loop(int turns);
void end_loop(loop counted);

/* A file of the lines 0, 1, ..., and one of Fluid records with one int64 [1,1] each. */
const char *numbered_lines(int count);
const char *numbered_records(int count);
