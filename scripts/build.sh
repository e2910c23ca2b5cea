#!/usr/bin/env bash
# ./dev build [release|asan|tsan] [TARGET...]
# Builds into build/ (optimised), build-asan/ or build-tsan/.
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

flavour=release
case ${1:-} in release | asan | tsan) flavour=$1 && shift ;; esac
need_packages build
[[ $flavour == release ]] || need_packages test
build "$flavour" "$@"
