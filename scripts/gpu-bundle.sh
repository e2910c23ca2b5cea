#!/usr/bin/env bash
# ./dev gpu-bundle [FILE]
# Packs all that ./dev gpu-check needs into one file (build/gpu-bundle.tar.gz).
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

bundle=${1:-$root/build/gpu-bundle.tar.gz}
limit=60000000

need_packages build test
configure release tests=enabled cuda=enabled
build release build.ninja
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
python3 "$root/scripts/gpu_bundle.py" "$root/build" "$stage/headrace-gpu"
tar -czf "$bundle" -C "$stage" headrace-gpu

size=$(stat -c %s "$bundle")
((size < limit)) || die "$bundle has $size bytes, and the limit is $limit"
say "$bundle has $((size / 1000000)) MB"
