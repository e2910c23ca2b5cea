#!/usr/bin/env bash
# ./dev gpu-check [BUNDLE] [--device cuda:N|cpu]
# Runs the GPU tests and benchmarks from a bundle. It builds and installs nothing.
#
# The python3 on the PATH, or $PYTHON, must be 3.11 or later and have torchvision. With --device
# cpu it tries the bundle on a machine without a GPU, which says nothing about one.
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

bundle=$root/build/gpu-bundle.tar.gz
if [[ ${1:--} != -* ]]; then bundle=$1 && shift; fi
[[ -f $bundle ]] || die "there is no $bundle: make it with ./dev gpu-bundle, on any machine with nvcc"

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
tar -xzf "$bundle" -C "$folder"
"${PYTHON:-python3}" "$folder/headrace-gpu/check.py" "$@"
