/* Seeded features of many shapes. ./dev neon uses them too, so they need no test framework. */
#pragma once

#include "core/base/cpu.h"

enum { FEATURE_CASES = 240 };
/* Frozen: the sum of all their hashes, on every tier and platform. */
#define FEATURE_CASES_HASH 0xA49B8E7FAE50815Au

/* The buffers come from `allocate`, so that an access beyond them can be caught. */
uint64_t hash_feature_case(int number, hr_cpu_flags cpu, void *(*allocate)(size_t size));
