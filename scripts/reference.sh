#!/usr/bin/env bash
# ./dev reference
# Writes docs/reference.md and Python's types of the options, from the option tables of the library.
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

need_packages build
build release headrace
cd "$root"
python3 scripts/reference.py build/headrace docs/reference.md
python3 scripts/option_types.py build/headrace python/headrace/_option_types.py
