#!/usr/bin/env bash
# embed_kernels.sh TOOLKIT_BIN ROOT NAME.cu OUTPUT.c
# Compiles kernels to PTX, and that to the C string hr_NAME_image.
set -euo pipefail
bin=$1 root=$2 source=$3 output=$4

"$bin/nvcc" -ptx --fmad=false --Werror=all-warnings -I"$root" \
    -MD -MF "$output.d" -MT "$output" "$source" -o "$output.ptx"
# A driver refuses PTX that is marked as newer than itself or its GPU, whatever it holds. So it is
# marked as CUDA 9's, for Maxwell, and ptxas fails the build if it uses anything later.
sed -i 's/^\.version .*/.version 6.0/; s/^\.target .*/.target sm_50/' "$output.ptx"
"$bin/ptxas" "$output.ptx" -o "$output.cubin"
"$bin/bin2c" --const --padd 0 --name "hr_$(basename "$source" .cu)_image" "$output.ptx" >"$output"
