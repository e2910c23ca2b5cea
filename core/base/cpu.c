#include "core/base/cpu.h"

#include <stdlib.h>
#include <string.h>

typedef struct feature {
    const char *name;
    hr_cpu_flags flag;
    hr_cpu_flags builds_on; /* features in earlier rows */
    /* If the name is a tier's too: all that the tier may use. Otherwise 0. */
    hr_cpu_flags tier;
} feature;

static const feature features[] = {
    {"avx2", HR_CPU_AVX2, 0, HR_CPU_AVX2},
    {"avx512", HR_CPU_AVX512, HR_CPU_AVX2, HR_CPU_AVX2 | HR_CPU_AVX512 | HR_CPU_VBMI},
    {"vbmi", HR_CPU_VBMI, HR_CPU_AVX512, 0},
    {"neon", HR_CPU_NEON, 0, HR_CPU_NEON},
};

/* The tier that uses no feature. */
static const char plain_tier[] = "c";

hr_cpu_flags hr_cpu_without(hr_cpu_flags cpu, hr_cpu_flags unwanted)
{
    cpu &= ~unwanted;
    for (size_t i = 0; i < HR_COUNT(features); i++)
        if (features[i].builds_on & ~cpu) cpu &= ~features[i].flag;
    return cpu;
}

hr_cpu_flags hr_cpu_supported(void)
{
    hr_cpu_flags cpu = HR_CPU_C;
#if HR_X86
    /* Every CPU with AVX2 and BMI2 also has F16C, LZCNT and MOVBE. */
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) cpu |= HR_CPU_AVX2;
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl"))
        cpu |= HR_CPU_AVX512;
    if (__builtin_cpu_supports("avx512vbmi") && __builtin_cpu_supports("avx512vbmi2") &&
        __builtin_cpu_supports("avx512vnni"))
        cpu |= HR_CPU_VBMI;
#elif HR_ARM
    cpu |= HR_CPU_NEON;
#endif
    /* A virtual machine may hide a feature, yet show one that builds on it. */
    return hr_cpu_without(cpu, 0);
}

static bool is_word(const char *word, size_t size, const char *name)
{
    return strlen(name) == size && memcmp(word, name, size) == 0;
}

/* Adds what one word of HEADRACE_CPU rules out to `*unwanted`. False if it means nothing. */
static bool read_word(const char *word, size_t size, hr_cpu_flags *unwanted)
{
    if (is_word(word, size, plain_tier)) {
        *unwanted = ~0U;
        return true;
    }
    for (size_t i = 0; i < HR_COUNT(features); i++) {
        if (features[i].tier && is_word(word, size, features[i].name)) {
            *unwanted |= ~features[i].tier;
            return true;
        }
        if (word[0] == '-' && is_word(word + 1, size - 1, features[i].name)) {
            *unwanted |= features[i].flag;
            return true;
        }
    }
    return false;
}

hr_status hr_cpu_select(hr_cpu_flags *cpu, hr_error *err)
{
    *cpu = hr_cpu_supported();
    const char *list = getenv("HEADRACE_CPU");
    if (!list || !*list) return HR_OK;
    hr_cpu_flags unwanted = 0;
    const char *word = list;
    for (;;) {
        size_t size = strcspn(word, ",");
        if (!read_word(word, size, &unwanted))
            return hr_fail(err, HR_EINVAL,
                           "HEADRACE_CPU is %s, but must be c, avx2, avx512 or neon; -avx2, "
                           "-avx512, -vbmi or -neon takes a feature away, as in avx512,-vbmi",
                           hr_quote(list, strlen(list)).text);
        if (!word[size]) break;
        word += size + 1;
    }
    *cpu = hr_cpu_without(*cpu, unwanted);
    return HR_OK;
}

const char *hr_cpu_name(hr_cpu_flags cpu)
{
    const char *name = plain_tier;
    for (size_t i = 0; i < HR_COUNT(features); i++)
        if (features[i].tier && cpu & features[i].flag) name = features[i].name;
    return name;
}
