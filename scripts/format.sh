#!/usr/bin/env bash
# ./dev format [PATH...]
# Formats C and Python in place.
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

files=$(sources "$@")
need_packages format
need_python tools
cd "$root"
mapfile -t c < <(grep -E '\.(c|h|cc|cpp|cu)$' <<<"$files")
mapfile -t python < <(grep -E '\.pyi?$' <<<"$files")

if ((${#c[@]})); then clang-format -i "${c[@]}"; fi
if ((${#python[@]})); then
    "$cache/tools/bin/ruff" check --quiet --select I --fix "${python[@]}"
    "$cache/tools/bin/ruff" format --quiet "${python[@]}"
fi
