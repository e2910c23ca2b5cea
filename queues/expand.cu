#include "queues/expand_kernel.h"
