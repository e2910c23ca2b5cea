#!/usr/bin/env bash
# ./dev test [release|asan|tsan|python]... [--only PATTERN]
# Runs the C tests optimised and under the sanitizers, then the Python tests.
#
# --only takes a regular expression for the names of C test programs and of Python test files.
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

stages=()
only=
while (($#)); do
    case $1 in
    release | asan | tsan | python) stages+=("$1") ;;
    --only) only=${2:?--only needs a pattern} && shift ;;
    *) die "'$1' is not a stage: choose release, asan, tsan or python" ;;
    esac
    shift
done
((${#stages[@]})) || stages=(release asan tsan python)

need_packages build test data
need_python tools
if [[ " ${stages[*]} " == *" python "* ]]; then need_nginx && need_python s3; fi
for stage in "${stages[@]}"; do
    flavour=${stage/python/release}
    configure "$flavour" tests=enabled
    build "$flavour" build.ninja
done

# The peers are large, so only ./dev bench installs them. Tests that need one skip until then.
python=$cache/tools/bin/python
if [[ -f $cache/peers/installed.txt && -x $cache/peers/bin/python ]]; then
    python=$cache/peers/bin/python
fi
exec "$python" "$root/scripts/run_tests.py" --only "$only" "${stages[@]}"
