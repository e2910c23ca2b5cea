#include "queues/convert_kernel.h"
