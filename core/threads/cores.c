#include "core/threads/cores.h"

#include "core/base/error.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first two numbers in a file; 0 for each that is missing. */
static void read_numbers(const char *folder, const char *name, long long numbers[2])
{
    char path[4200], line[64] = "", *rest;
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "re");
    if (file) {
        if (!fgets(line, sizeof line, file)) line[0] = '\0';
        fclose(file);
    }
    numbers[0] = strtoll(line, &rest, 10);
    numbers[1] = strtoll(rest, NULL, 10);
}

static int cap_by_quota(int cores, const char *folder)
{
    long long quota[2], period[2];
    read_numbers(folder, "cpu.max", quota);
    period[0] = quota[1];
    if (quota[0] <= 0) {
        read_numbers(folder, "cpu.cfs_quota_us", quota);
        read_numbers(folder, "cpu.cfs_period_us", period);
    }
    if (quota[0] <= 0 || period[0] <= 0) return cores;
    return (int)HR_MIN(cores, (quota[0] + period[0] - 1) / period[0]);
}

/* A quota binds wherever it is set between the process's group and the root. */
static int cap_by_group(int cores, const char *root, const char *group)
{
    char folder[4096];
    snprintf(folder, sizeof folder, "%s%s", root, group);
    for (;;) {
        cores = cap_by_quota(cores, folder);
        char *slash = strrchr(folder + strlen(root), '/');
        if (!slash) return cores;
        *slash = '\0';
    }
}

int hr_cpu_cores_under(int cores, const char *groups_file, const char *mount)
{
    FILE *groups = fopen(groups_file, "re");
    if (!groups) return cores;
    char line[2048], root[1024];
    while (fgets(line, sizeof line, groups)) { /* "id:controllers:path"; none in version 2 */
        line[strcspn(line, "\n")] = '\0';
        char *controllers = strchr(line, ':');
        if (!controllers) continue;
        controllers++;
        char *group = strchr(controllers, ':');
        if (!group) continue;
        *group++ = '\0';
        if (*controllers && !strstr(controllers, "cpu")) continue;
        snprintf(root, sizeof root, "%s%s%s", mount, *controllers ? "/" : "", controllers);
        cores = cap_by_group(cores, root, group);
    }
    fclose(groups);
    return cores;
}

int hr_cpu_cores(void)
{
    cpu_set_t allowed[8];
    long cores = sched_getaffinity(0, sizeof allowed, allowed) == 0
                     ? CPU_COUNT_S(sizeof allowed, allowed)
                     : sysconf(_SC_NPROCESSORS_ONLN);
    return hr_cpu_cores_under((int)HR_MAX(cores, 1), "/proc/self/cgroup", "/sys/fs/cgroup");
}
