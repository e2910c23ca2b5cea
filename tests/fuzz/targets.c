#include "tests/fuzz/fuzz.h"

#define TARGETS(X)     \
    X(archives)        \
    X(audio)           \
    X(chats)           \
    X(coco)            \
    X(yolo)            \
    X(librispeech)     \
    X(containers)      \
    X(arrow)           \
    X(parquet)         \
    X(tables)          \
    X(lines)           \
    X(tokenizer_files) \
    X(tokenizer_texts) \
    X(flac)            \
    X(columns)         \
    X(npy) X(records) X(chains) X(stored) X(programs) X(remote) X(jpeg) X(png) X(webp) X(images)

#define DECLARE(name) extern const fuzz_target fuzz_##name;
#define ADDRESS(name) &fuzz_##name,
TARGETS(DECLARE)

const fuzz_target *const fuzz_targets[] = {TARGETS(ADDRESS) NULL};
