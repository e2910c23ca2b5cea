#include "tests/fuzz/fuzz.h"

extern const fuzz_target fuzz_tables, fuzz_lines, fuzz_records, fuzz_chains;

const fuzz_target *const fuzz_targets[] = {&fuzz_tables, &fuzz_lines, &fuzz_records, &fuzz_chains,
                                           NULL};
