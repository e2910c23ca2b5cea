/* The double buffer with one of its waits taken out. `without_wait N` runs the scenarios without
 * wait number N, from 1; 0 takes none out. With no argument it prints how many there are. */
#include "core/device/device.h"
#include "tests/queues/device/scenarios.h"
#include "tests/support/test_device.h"

#include <stdio.h>

static long removed;

#define UNLESS_REMOVED(call) (removed == __COUNTER__ + 1 ? HR_OK : (call))
#define hr_device_stream_wait(...) UNLESS_REMOVED(hr_device_stream_wait(__VA_ARGS__))
#define hr_host_wait(...) UNLESS_REMOVED(hr_host_wait(__VA_ARGS__))
#define hr_device_stream_finish(...) UNLESS_REMOVED(hr_device_stream_finish(__VA_ARGS__))

/* NOLINTBEGIN(bugprone-suspicious-include): the library's own code, compiled with those macros. */
#include "queues/device/device_batch.c"
#include "queues/device/double_buffer.c"
#include "queues/device/download.c"
#include "queues/device/uploader.c"
/* NOLINTEND(bugprone-suspicious-include) */

static hr_status run_scenarios(hr_error *err)
{
    hr_device *device = test_device((test_device_settings){.copy_us = 1000});
    hr_status status = check_hasty_consumer(device, (hasty_consumer){.batches = 30}, err);
    if (!status) status = check_downloads(device, 10, err);
    /* Here a download is quick unless it waits for the upload. */
    test_device((test_device_settings){.max_delay_us = 2000});
    if (!status) status = check_downloads(device, 60, err);
    test_device((test_device_settings){0});
    for (int host = 0; !status && host < 2; host++)
        status = check_hasty_consumer(device, (hasty_consumer){40, 3000, host}, err);
    return status ? status : check_failing_calls(err);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        printf("%d\n", __COUNTER__);
        return 0;
    }
    removed = strtol(argv[1], NULL, 10);
    hr_error err;
    if (!run_scenarios(&err)) return 0;
    puts(err.message);
    return 1;
}
