#include "queues/device/expand_kernel.h"
