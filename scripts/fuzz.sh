#!/usr/bin/env bash
# ./dev fuzz [TARGET...] [SECONDS] [-LIBFUZZER_FLAG=VALUE...]
# Fuzzes each target (all) under ASan and UBSan, for so many seconds (300).
#
# Corpora and logs are kept in build-fuzz/. An input that fails is saved in tests/fuzz/found/, where
# the tests replay it. To see its report again: build-fuzz/tests/fuzz/fuzz --target=TARGET FILE
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

seconds=300
targets=()
flags=()
for word; do
    case $word in
    -*) flags+=("$word") ;;
    [0-9]*) seconds=$word ;;
    *) targets+=("$word") ;;
    esac
done
[[ $seconds =~ ^[1-9][0-9]*$ ]] || die "'$seconds' is not a number of seconds"

need_packages build test fuzz
dir=$root/build-fuzz
if [[ ! -f $dir/build.ninja ]]; then
    # With the check of pointer overflow, clang 14 never finishes compiling the inverse DCT.
    log=$(CC="$(command -v ccache || true) clang" meson setup "$dir" "$root" \
        -Db_sanitize=address,undefined -Doptimization=1 -Db_lundef=false -Dtests=enabled \
        -Dcuda=disabled "-Dc_args=-g1 -fsanitize=fuzzer-no-link -fno-sanitize-recover=all \
        -fno-sanitize=pointer-overflow" 2>&1) || die "$log"
fi
log=$(ninja -C "$dir" tests/fuzz/fuzz 2>&1) || die "$log"

fuzz=$dir/tests/fuzz/fuzz
mapfile -t known < <("$fuzz")
((${#targets[@]})) || targets=("${known[@]}")
for target in "${targets[@]}"; do
    [[ " ${known[*]} " == *" $target "* ]] || die "'$target' is not a target: choose ${known[*]}"
done

# Every input becomes files, which is much faster in memory.
if [[ -z ${TMPDIR:-} && -w /dev/shm ]]; then export TMPDIR=/dev/shm; fi
status=0
for target in "${targets[@]}"; do
    corpus=$dir/corpus/$target
    mkdir -p "$corpus"
    case $target in
    jpeg) longest=65536 ;;
    containers | arrow | stored | programs | png | webp) longest=12288 ;;
    *) longest=4096 ;;
    esac
    # An allocation that is too large fails, as it would without the fuzzer.
    if "$fuzz" --target="$target" --seeds="$corpus" -max_total_time="$seconds" -max_len="$longest" \
        -timeout=60 -report_slow_units=60 -malloc_limit_mb=1000000000 \
        -artifact_prefix="$root/tests/fuzz/found/$target-" "${flags[@]}" "$corpus" \
        2>"$dir/$target.log"; then
        echo "$target: $(tail -n 1 "$dir/$target.log")"
    else
        grep -av '^#[0-9]' "$dir/$target.log" | tail -n 100 >&2
        echo "$target: failed"
        status=1
    fi
done
exit $status
