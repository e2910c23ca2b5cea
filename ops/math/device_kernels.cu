#include "ops/math/device_kernels.h"
