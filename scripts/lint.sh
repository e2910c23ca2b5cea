#!/usr/bin/env bash
# ./dev lint [PATH...]
# Checks format, compiler warnings, clang-tidy, includes between folders, Python and shell.
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

files=$(sources "$@")
need_packages build test format lint
need_python tools
cd "$root"
tools=$cache/tools/bin
mapfile -t c < <(grep -E '\.(c|h|cc|cpp|cu)$' <<<"$files")
mapfile -t native < <(grep -E '\.c$' <<<"$files" | grep -v '/arm/')
# What the compiler sees only for Arm.
mapfile -t arm < <(grep -E '\.c$' <<<"$files" | xargs -r grep -lE 'HR_ARM|HR_CPU_NEON|tests/arm/' |
    grep -v '/test_')
mapfile -t python < <(grep -E '\.pyi?$' <<<"$files")
mapfile -t typed < <(grep -E '\.pyi?$' <<<"$files" | grep -v '^tests/')
mapfile -t shell < <(grep -E '\.sh$|^dev$|^\.ci/run$' <<<"$files")

failed=()
check() {
    say "$1"
    "${@:2}" || failed+=("$1")
}

if ((${#c[@]})); then
    configure release werror=true tests=enabled
    check clang-format clang-format --dry-run -Werror "${c[@]}"
    check rooms "$tools/python" scripts/check_rooms.py "${c[@]}"
    if (($#)); then
        build release build.ninja
    else
        check "compiler warnings" build release all meson-test-prereq
    fi
    check clang-tidy "$tools/python" scripts/tidy.py --cache "$cache/tidy" "${native[@]}"
fi
if ((${#arm[@]})); then
    need_packages neon
    check "compiler warnings for Arm" build neon all tests/arm/count
    check "clang-tidy for Arm" "$tools/python" scripts/tidy.py --cache "$cache/tidy" \
        --build "$(build_dir neon)" "${arm[@]}"
fi
if ((${#python[@]})); then
    check "ruff check" "$tools/ruff" check --quiet "${python[@]}"
    check "ruff format" "$tools/ruff" format --quiet --diff "${python[@]}"
fi
if ((${#typed[@]})); then check mypy "$tools/mypy" --no-error-summary "${typed[@]}"; fi
if ((${#shell[@]})); then check shellcheck shellcheck "${shell[@]}"; fi

((${#failed[@]} == 0)) || die "lint failed:$(printf ' [%s]' "${failed[@]}")"
say "lint is clean"
