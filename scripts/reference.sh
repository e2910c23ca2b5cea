#!/usr/bin/env bash
# ./dev reference
# Writes docs/reference.md from the option tables of the library.
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

need_packages build
build release headrace
cd "$root"
python3 scripts/reference.py build/headrace docs/reference.md
