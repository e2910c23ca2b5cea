#!/usr/bin/env bash
# ./dev fuzz [SECONDS] [LIBFUZZER_ARGUMENT...]
# Fuzzes the baseline JPEG decoder against libjpeg-turbo, under ASan and UBSan (1200 seconds).
#
# The corpus, and any input that fails, are kept in build-fuzz/. To run such an input again:
# build-fuzz/jpeg FILE
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

seconds=${1:-1200}
[[ $seconds =~ ^[1-9][0-9]*$ ]] || die "'$seconds' is not a number of seconds"
need_packages build fuzz

dir=$root/build-fuzz
mkdir -p "$dir/corpus"
read -ra libraries <<<"$(pkg-config --cflags --libs libjpeg spng libwebp libxxhash zlib)"
(
    cd "$root"
    # The target brings its own arena, so it does not link the whole library.
    # With the check of pointer overflow, clang 14 never finishes compiling the inverse DCT.
    clang -std=c11 -D_GNU_SOURCE -DHR_VERSION='""' -O1 -g1 -I. -Iinclude -o "$dir/jpeg" \
        -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
        -fno-sanitize=pointer-overflow -fno-sanitize-coverage=trace-cmp \
        tests/jpeg/{fuzz,windows}.c tests/image/photos.c parsers/image/baseline/*.c \
        parsers/image/{codec,exif,filter,jpeg,libjpeg,picture,png,render,webp}.c \
        parsers/image/kernels.c parsers/image/*_avx*.c \
        core/{alloc,buf,cpu,dtype,error}.c io/{file,output}.c "${libraries[@]}" -lm
)
exec "$dir/jpeg" -max_total_time="$seconds" -max_len=65536 -len_control=0 -timeout=20 \
    -artifact_prefix="$dir/" "${@:2}" "$dir/corpus"
