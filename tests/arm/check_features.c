#include "tests/arm/check.h"

#include "parsers/audio/features/kernels.h"
#include "tests/parsers/audio/features/cases.h"

void check_features(void)
{
    EXPECT(hr_frame_kernels_select(HR_CPU_NEON) != hr_frame_kernels_select(HR_CPU_C));
    uint64_t sum = 0;
    for (int number = 0; number < FEATURE_CASES; number++) {
        next_case("features number %d", number);
        uint64_t hash = hash_feature_case(number, HR_CPU_NEON, guarded);
        EXPECT(hash == hash_feature_case(number, HR_CPU_C, guarded));
        sum += hash;
    }
    EXPECT(sum == FEATURE_CASES_HASH);
}
