/* For cross builds. Criterion starts its own program again for each test, which a kernel of another
 * architecture cannot run. This execve() takes the C library's place, and hands the program to the
 * emulator at the path in HEADRACE_TEST_EMULATOR. */
#include <errno.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_ARGUMENTS = 256 };

/* It runs between fork() and exec, where it may not allocate. */
int execve(const char *path, char *const argv[], char *const envp[])
{
    const char *emulator = getenv("HEADRACE_TEST_EMULATOR");
    if (!emulator) return (int)syscall(SYS_execve, path, argv, envp);
    const char *arguments[MOST_ARGUMENTS] = {emulator, path};
    for (size_t i = 1; argv[i]; i++) {
        if (i + 2 == MOST_ARGUMENTS) {
            errno = E2BIG;
            return -1;
        }
        arguments[i + 1] = argv[i];
    }
    return (int)syscall(SYS_execve, emulator, arguments, envp);
}
