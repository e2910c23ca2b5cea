#include "ops/device_kernels.h"
