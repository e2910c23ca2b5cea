#include "tests/queues/device/probe_kernel.h"
