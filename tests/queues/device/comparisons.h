/* Comparisons with the CPU that run on the test device, on the stand-in driver, and on a GPU. */
#pragma once

/* With a NULL device, of readers with `pin_memory`. */
void expect_readers_as_on_cpu(const char *device);
