/* Small files of Arrow's IPC format, for tests that cannot ask pyarrow. */
#pragma once

#include "io/streams/stream.h"

#define IPC_FILE_ROWS 4

/* Two batches of two rows, with a column of most layouts, a dictionary that grows, and the metadata
 * of pandas and Hugging Face. Its column `n` has integers of `bits`. The caller frees it. */
hr_buf ipc_file(bool has_footer, hr_compression compression, int bits);
