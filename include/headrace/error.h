/* Errors and the library's version.
 *
 * A call that can fail returns an hr_status (or NULL) and describes the failure in an hr_error that
 * the caller owns. The hr_error may always be NULL. The library never prints, exits or aborts. */
#ifndef HEADRACE_ERROR_H
#define HEADRACE_ERROR_H

#include <headrace/plugin.h>

#ifdef __cplusplus
extern "C" {
#endif

#define HR_API __attribute__((visibility("default")))

/** Written only on failure. */
typedef struct hr_error {
    hr_status status;
    char message[1020]; /**< one line: the place, then the cause */
} hr_error;

/** The version of the loaded library, such as "0.1.0". */
HR_API const char *hr_version(void);

#ifdef __cplusplus
}
#endif
#endif
