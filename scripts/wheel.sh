#!/usr/bin/env bash
# ./dev wheel [--out FOLDER] [WHEEL]
# Builds a wheel that holds every library it needs (in dist/).
#
# Given a WHEEL that pip has built on this machine, it only adds the libraries.
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

out=$root/dist
limit=15000000
if [[ ${1:-} == --out ]]; then out=${2:?--out needs a folder} && shift 2; fi

need_packages build wheel
need_python wheel
export PATH=$cache/wheel/bin:$PATH
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
if (($#)); then
    cp "$1" "$stage"
else
    pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$stage" "$root"
fi
log=$(auditwheel repair --wheel-dir "$stage/repaired" "$stage"/*.whl 2>&1) || die "$log"

wheel=$(basename "$stage"/repaired/*.whl)
size=$(stat -c %s "$stage/repaired/$wheel")
((size < limit)) || die "$wheel has $size bytes, and the limit is $limit"
python3 -m zipfile --extract "$stage/repaired/$wheel" "$stage/unpacked"
grep -rqF libcuda.so.1 "$stage/unpacked" ||
    say "this wheel has no GPU support: for that, install the CUDA Toolkit and build it again"
mkdir -p "$out"
mv "$stage/repaired/$wheel" "$out"
say "$out/$wheel has $((size / 1000)) kB"
