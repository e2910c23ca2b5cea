/* Invariants that the sanitizer builds assert, for which meson.build defines HR_CHECKS_INVARIANTS.
 * Any other build compiles the conditions, but never evaluates them and never aborts. */
#pragma once

#ifdef HR_CHECKS_INVARIANTS

#include <stdio.h>
#include <stdlib.h>

/* For `if (HR_CHECKING)`, around work that only a check needs. */
#define HR_CHECKING 1
#define HR_INVARIANT(condition) \
    ((condition) ? (void)0 : hr_invariant_failed(__FILE__, __LINE__, #condition))

static inline _Noreturn void hr_invariant_failed(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: broken invariant: %s\n", file, line, condition);
    abort();
}

#else

#define HR_CHECKING 0
#define HR_INVARIANT(condition) ((void)(hr_never() && (condition)))

/* The compiler folds it. After a plain 0, clang-tidy would take what only a check reads for dead.
 */
static inline int hr_never(void)
{
    return 0;
}

#endif
