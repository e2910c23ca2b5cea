#include "tests/device/probe_kernel.h"
