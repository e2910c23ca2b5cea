/* A forked child inherits objects without their threads, and with their locks in any state. */
#pragma once

/* Differs from an earlier result only in a process that was forked since. */
unsigned hr_forks(void);
