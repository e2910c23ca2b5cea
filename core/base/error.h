/* Filling an hr_error. Every function accepts a NULL one. */
#pragma once

#include <headrace/error.h>

#include <stdarg.h>
#include <stdbool.h>

#define HR_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define HR_INLINE static inline __attribute__((always_inline))
#define HR_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define HR_MIN(a, b) ((a) < (b) ? (a) : (b))
#define HR_MAX(a, b) ((a) > (b) ? (a) : (b))

__attribute__((cold))
HR_PRINTF(3, 4) void hr_error_set(hr_error *err, hr_status status, const char *format, ...);
HR_PRINTF(3, 0)
void hr_error_vset(hr_error *err, hr_status status, const char *format, va_list args);

/* Sets the error and yields `status`, which is evaluated twice. A macro, so that compilers and
 * analysers see the value. */
#define hr_fail(err, status, ...) (hr_error_set((err), (status), __VA_ARGS__), (status))
#define hr_no_memory(err) hr_fail((err), HR_ENOMEM, "out of memory")

/* Puts "<formatted>: " before the message. */
HR_PRINTF(2, 3) void hr_error_prefix(hr_error *err, const char *format, ...);
HR_PRINTF(2, 3) void hr_error_append(hr_error *err, const char *format, ...);

/* "<path>: cannot <action>: <reason>", with the status that fits `code`, an errno value. */
hr_status hr_fail_errno(hr_error *err, int code, const char *path, const char *action);

static inline hr_status hr_error_copy(hr_error *to, const hr_error *from)
{
    if (to) *to = *from;
    return from->status;
}

/* The start of untrusted bytes, in quotes and with escapes, for use as `hr_quote(...).text`. */
typedef struct hr_quoted {
    char text[176];
} hr_quoted;
hr_quoted hr_quote(const void *data, size_t size);
