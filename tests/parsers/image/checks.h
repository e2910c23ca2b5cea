/* Assertions that the image tests share. */
#pragma once

#include "tests/parsers/image/chain.h"
#include "tests/parsers/image/photos.h"
#include "tests/support/fixtures.h"

#include <stdio.h>
#include <stdlib.h>

static inline void must_compile(chain *c, const char *text, hr_settings settings, int channels)
{
    assert_ok(chain_open(c, text, settings, channels), c->error);
}

static inline hr_value run_on_file(chain *c, hr_bytes file, uint64_t key)
{
    hr_value result = {0};
    assert_ok(chain_run(c, file, NULL, key, &result), c->error);
    return result;
}

static inline hr_value run_on_photo(chain *c, photo image, uint64_t key)
{
    hr_value result = {0};
    const int64_t shape[] = {image.height, image.width, image.channels};
    assert_ok(chain_run(c, photo_bytes(image), shape, key, &result), c->error);
    return result;
}

static inline bool same_value(hr_value a, hr_value b)
{
    return a.size == b.size && memcmp(a.shape, b.shape, 3 * sizeof *a.shape) == 0 &&
           memcmp(a.data, b.data, a.size) == 0;
}

/* Unfused plain C: each step sees a whole image, and no vector code runs. */
static inline hr_settings plain_settings(void)
{
    hr_settings settings = default_settings();
    settings.cpu = HR_CPU_C;
    settings.fuse = false;
    return settings;
}

static inline void free_file(hr_bytes file)
{
    free((void *)file.data);
}
