#include "tests/arm/check.h"

#include "core/base/cpu.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The guard is as large as the largest page of any Arm system. */
enum { BUFFERS = 80, BUFFER_BYTES = 1 << 20, GUARD_BYTES = 1 << 16, MARGIN = 32 };

hr_rng rng;

static uint8_t *buffer_ends[BUFFERS];
static size_t buffers_taken, cases;
static char description[200];

static void map_buffers(void)
{
    for (size_t i = 0; i < BUFFERS; i++) {
        uint8_t *start = mmap(NULL, BUFFER_BYTES + GUARD_BYTES, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        EXPECT(start != MAP_FAILED);
        buffer_ends[i] = start + BUFFER_BYTES;
        EXPECT(mprotect(buffer_ends[i], GUARD_BYTES, PROT_NONE) == 0);
    }
}

void *guarded(size_t size)
{
    EXPECT(buffers_taken < BUFFERS && size + MARGIN + 8 <= BUFFER_BYTES);
    uint8_t *end = buffer_ends[buffers_taken++];
    for (size_t done = 0; done < size + MARGIN; done += 8)
        hr_store_le64(end - done - 8, hr_rng_next(&rng));
    return end - size;
}

twins guarded_twins(size_t size)
{
    uint8_t *c = guarded(size), *neon = guarded(size);
    memcpy(neon - MARGIN, c - MARGIN, size + MARGIN);
    return (twins){c, neon};
}

bool twins_agree(twins outputs, size_t size)
{
    const uint8_t *c = outputs.c, *neon = outputs.neon;
    return memcmp(c - MARGIN, neon - MARGIN, size + MARGIN) == 0;
}

void next_case(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(description, sizeof description, format, arguments);
    va_end(arguments);
    buffers_taken = 0;
    cases++;
}

void fail(const char *file, int line, const char *condition)
{
    printf("failed\n%s:%d: %s does not hold in case %zu: %s\n", file, line, condition, cases,
           description);
    exit(1);
}

static void report_fault(int number)
{
    static const char text[] = "failed\nan access went beyond its buffer: ";
    (void)number;
    (void)!write(STDOUT_FILENO, text, sizeof text - 1);
    (void)!write(STDOUT_FILENO, description, strlen(description));
    (void)!write(STDOUT_FILENO, "\n", 1);
    _exit(1);
}

int main(void)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } checks[] = {
        {"line ends", check_line_ends},      {"cells and words", check_cells_and_words},
        {"numbers", check_numbers},          {"long floats", check_long_floats},
        {"conversions", check_conversions},  {"resampling across", check_across},
        {"resampling down", check_down},     {"mirroring", check_reverse},
        {"normalising", check_to_float},     {"unstuffing", check_unstuff},
        {"inverse DCT", check_inverse_dct},  {"upsampling", check_widen},
        {"colour conversion", check_to_rgb}, {"split patterns", check_patterns},
        {"HSV gains", check_scale_hsv},      {"speech features", check_features},
    };
    (void)setvbuf(stdout, NULL, _IONBF, 0);
    (void)sigaction(SIGSEGV, &(struct sigaction){.sa_handler = report_fault}, NULL);
    EXPECT(hr_cpu_supported() == HR_CPU_NEON);
    map_buffers();
    for (size_t i = 0; i < HR_COUNT(checks); i++) {
        printf("%s: ", checks[i].name);
        rng = (hr_rng){1};
        cases = 0;
        checks[i].run();
        printf("%zu cases passed\n", cases);
    }
    return 0;
}
