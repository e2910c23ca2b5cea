#!/usr/bin/env bash
# embed_kernels.sh TOOLKIT_BIN ROOT NAME.cu OUTPUT.c
# Compiles kernels to a fatbin, and that to the C array hr_NAME_image.
set -euo pipefail
bin=$1 root=$2 source=$3 output=$4

"$bin/nvcc" -fatbin --fmad=false --Werror=all-warnings -I"$root" \
    '-gencode=arch=compute_80,code=[sm_80,compute_80]' \
    '-gencode=arch=compute_90,code=[sm_90,compute_90]' \
    -MD -MF "$output.d" -MT "$output" "$source" -o "$output.fatbin"
"$bin/bin2c" --const --type longlong --name "hr_$(basename "$source" .cu)_image" \
    "$output.fatbin" >"$output"
