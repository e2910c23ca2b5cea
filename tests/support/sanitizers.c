/* Linked into every test program, so that any sanitizer's finding fails the run. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): the runtimes look for these names. */
const char *__asan_default_options(void);
const char *__ubsan_default_options(void);
const char *__tsan_default_options(void);
int __lsan_is_turned_off(void);

/* Criterion ignores a finished test's exit status, so a leak has to abort. */
const char *__asan_default_options(void)
{
    return "abort_on_error=1:allocator_may_return_null=1";
}

/* Criterion's own process runs no test, and leaks when tests have different time-outs. */
int __lsan_is_turned_off(void)
{
    return strcmp(program_invocation_name, "boxfort-worker") != 0;
}

const char *__ubsan_default_options(void)
{
    return "halt_on_error=1:print_stacktrace=1";
}

const char *__tsan_default_options(void)
{
    return "halt_on_error=1:abort_on_error=1:allocator_may_return_null=1";
}
/* NOLINTEND(bugprone-reserved-identifier) */

#if defined(HR_TSAN) && defined(__x86_64__)
/* Criterion maps its shared memory at 0x200000000000 + (rand_r() << 24), nearly always inside
 * ThreadSanitizer's shadow, and then crashes. These draws keep it just above 0x550000000000, where
 * programs may map. Tests must therefore take their random numbers from core/random/rng.h. */
int rand_r(unsigned *seed)
{
    return 0x350000 + (int)(++*seed % 0x1000);
}
#endif
