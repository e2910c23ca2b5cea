#include "core/source/layout.h"
#include "pipeline/builtin/lists.h"

/* One line per reader, in the order of `headrace list`. Of two that recognise a file equally well,
 * the earlier takes it. */
/* clang-format off */
#define FORMATS(X) \
    X(folder) \
    X(list) \
    X(coco) \
    X(yolo) \
    X(librispeech) \
    X(text) \
    X(recordio) \
    X(tfrecord) \
    X(mxnet) \
    X(tar) \
    X(npz) \
    X(zip) \
    X(megatron) \
    X(mmap) \
    X(cifar) \
    X(parquet) \
    X(tokens) \
    X(arrow_ipc) \
    X(arrow) \
    X(plugin) \
    /* end */

#define WRITERS(X) \
    X(recordio) \
    X(tfrecord) \
    X(tar) \
    X(megatron) \
    X(tokens) \
    /* end */
/* clang-format on */

#define DECLARE_FORMAT(name) extern const hr_format hr_format_##name;
#define FORMAT_ADDRESS(name) &hr_format_##name,
FORMATS(DECLARE_FORMAT)

const hr_format *const hr_formats[] = {FORMATS(FORMAT_ADDRESS) NULL};

#define DECLARE_WRITER(name) extern const hr_writer_format hr_writer_format_##name;
#define WRITER_ADDRESS(name) &hr_writer_format_##name,
WRITERS(DECLARE_WRITER)

const hr_writer_format *const hr_writer_formats[] = {WRITERS(WRITER_ADDRESS) NULL};

extern const hr_file_layout hr_file_layout_librispeech;
const hr_file_layout *const hr_file_layouts[] = {&hr_file_layout_librispeech, NULL};
