/* What a parser or reader plugin needs. This header stands alone, so it also holds the types that
 * plugins share with the rest of the API. */
#ifndef HEADRACE_PLUGIN_H
#define HEADRACE_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** The outcome of a call. Failures are negative. */
typedef enum hr_status {
    HR_OK = 0,
    HR_END = 1,        /**< no more data; not a failure */
    HR_DROP = 2,       /**< from a parser: leave this sample out; not a failure */
    HR_EINVAL = -1,    /**< bad usage: an option, a chain or an argument */
    HR_EDATA = -2,     /**< bad content: the only failure that `on_error=skip` passes over */
    HR_EIO = -3,       /**< the system failed to read or write */
    HR_ENOMEM = -4,    /**< out of memory, or of threads */
    HR_ENOTFOUND = -5, /**< no such file, or nothing matches */
    HR_EEXIST = -6,    /**< would overwrite a file */
    HR_EPLUGIN = -7,   /**< a plugin cannot be loaded, or broke its contract */
    HR_EDEVICE = -8,   /**< a device is missing or has failed */
    HR_ECLOSED = -9    /**< a queue or reader was shut down */
} hr_status;

/** The type of a tensor's elements, in the machine's byte order. A bool is one byte, 0 or 1. */
typedef enum hr_dtype {
    HR_BOOL = 1,
    HR_INT8,
    HR_UINT8,
    HR_INT16,
    HR_UINT16,
    HR_INT32,
    HR_UINT32,
    HR_INT64,
    HR_UINT64,
    HR_FLOAT16,
    HR_BFLOAT16,
    HR_FLOAT32,
    HR_FLOAT64
} hr_dtype;

/** The most dimensions of a tensor. A sample's field has at most one fewer. */
#define HR_MAX_RANK 8

#ifdef __cplusplus
}
#endif
#endif
