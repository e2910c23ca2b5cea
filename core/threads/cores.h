/* How many cores this process may use. */
#pragma once

/* The cores that affinity and cgroup quota leave to this process; at least 1. */
int hr_cpu_cores(void);
/* `cores`, capped by the quotas under `mount` of the groups that `groups_file` lists. */
int hr_cpu_cores_under(int cores, const char *groups_file, const char *mount);
