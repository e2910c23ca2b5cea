#include "core/math/elementary.h"
#include "core/random/noise.h"
#include "parsers/audio/features/kaldi.h"
#include "tests/parsers/audio/features/cases.h"
#include "tests/parsers/faults.h"
#include "tests/support/cpu_sets.h"
#include "tests/support/fixtures.h"

#include <fenv.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void *buffers[2];
static size_t buffer_count;

/* With no room to spare, for the address sanitizer. */
static void *allocate(size_t size)
{
    cr_assert_lt(buffer_count, HR_COUNT(buffers));
    buffers[buffer_count] = malloc(size ? size : 1);
    return buffers[buffer_count++];
}

static uint64_t hash_case(int number, hr_cpu_flags cpu)
{
    uint64_t hash = hash_feature_case(number, cpu, allocate);
    while (buffer_count) free(buffers[--buffer_count]);
    return hash;
}

Test(features, every_tier_gives_the_golden_bits)
{
    uint64_t sum = 0;
    for (int number = 0; number < FEATURE_CASES; number++) {
        uint64_t plain = hash_case(number, HR_CPU_C);
        for (hr_cpu_flags cpu = next_cpu_set(HR_CPU_C); cpu <= hr_cpu_supported();
             cpu = next_cpu_set(cpu))
            cr_assert_eq(hash_case(number, cpu), plain, "case %d on %s", number, hr_cpu_name(cpu));
        sum += plain;
    }
    cr_assert_eq(sum, FEATURE_CASES_HASH, "0x%016" PRIX64, sum);
}

/* Denormals take many CPUs a hundred cycles each. */
Test(features, a_fade_to_nothing_makes_no_denormals)
{
    enum { COUNT = 16000, BINS = 80 };
    static float samples[COUNT], output[100 * BINS];
    hr_rng rng = {1};
    for (int i = 0; i < COUNT; i++) samples[i] = ldexpf(hr_rng_noise(&rng), -i / 100);
    hr_kaldi_options options = hr_lhotse_options(BINS);
    for (hr_cpu_flags cpu = HR_CPU_C; cpu <= hr_cpu_supported(); cpu = next_cpu_set(cpu)) {
        hr_arena arena = {0};
        hr_spectrogram_plan plan;
        hr_error err;
        assert_ok(hr_kaldi_plan(&plan, &options, COUNT, cpu, &arena, &err), err);
        hr_spectrogram_job job = {samples, COUNT, .frames = 100, .output = output};
        float peak;
        feclearexcept(FE_ALL_EXCEPT);
        assert_ok(hr_spectrogram_run(&plan, &job, &arena, &peak, &err), err);
        cr_assert_not(fetestexcept(FE_UNDERFLOW), "on %s", hr_cpu_name(cpu));
        hr_arena_free(&arena);
    }
}

Test(features, the_series_agree_with_the_c_library)
{
    for (int i = -7000; i <= 7000; i++) {
        double x = i / 10.0, power = exp(x);
        cr_assert_leq(fabs(hr_exp(x) / power - 1), 1e-12, "exp(%g)", x);
        cr_assert_leq(fabs(hr_log(power) - log(power)), 1e-15 * fabs(x), "log(%g)", power);
    }
}

/* Three waveforms, as lines of whole numbers. */
static const char *waveforms(void)
{
    static const int lengths[] = {3000, 100, 901};
    static char text[32000];
    char *end = text;
    hr_rng rng = {1};
    for (size_t line = 0; line < HR_COUNT(lengths); line++)
        for (int i = lengths[line]; i > 0; i--)
            end += sprintf(end, "%d%c", (int)hr_rng_below(&rng, 199) - 99, i > 1 ? ' ' : '\n');
    return scratch_text("waveforms.txt", text);
}

static const struct {
    const char *chain;
    uint64_t hash; /* frozen */
} chains[] = {
    {"floats | normalize_utterance | log_mel(rate=16000)", 0xD9ECE89486A88CBDu},
    {"floats | log_mel(128, seconds=0.5, rate=16000)", 0x553B9DF92D60C30Du},
    {"floats | fbank(rate=8000, dither=1) | normalize_utterance", 0x0EFB3782192E534Cu},
};

Test(features, the_steps_give_the_golden_bits)
{
    const char *source = waveforms();
    for (size_t round = 0; round < 2 * HR_COUNT(chains); round++) {
        size_t i = round % HR_COUNT(chains);
        if (round == HR_COUNT(chains)) setenv("HEADRACE_CPU", "c", 1);
        hr_reader *reader = must_open(.source = source, .parser_chain = chains[i].chain,
                                      .batch_size = 2, .seed = 7);
        uint64_t hash = hash_epoch(reader);
        cr_expect_eq(hash, chains[i].hash, "%s gives 0x%016" PRIX64, chains[i].chain, hash);
        hr_reader_close(reader);
    }
}

Test(features, each_allocation_may_fail)
{
    const char *source = waveforms();
    for (size_t i = 0; i < HR_COUNT(chains); i++) fail_each_call(source, chains[i].chain);
}
