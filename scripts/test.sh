#!/usr/bin/env bash
# ./dev test [release|asan|tsan|python]... [--only PATTERN] [--quick] [--peers]
# Runs the C tests optimised and under the sanitizers, and the Python tests with their oracles.
#
# --only takes a regular expression for the names of C test programs and of Python test files.
# --quick leaves out the slow ones. --peers runs the Python tests in the environment of ./dev peers,
# so that those which need TensorFlow, DALI, JAX or Paddle run too.
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

stages=()
flags=()
oracles="test"
while (($#)); do
    case $1 in
    release | asan | tsan | python) stages+=("$1") ;;
    --only) flags+=("--only=${2:?--only needs a pattern}") && shift ;;
    --quick) flags+=(--quick) ;;
    --peers) oracles=peers ;;
    *) die "'$1' is not a stage: choose release, asan, tsan or python" ;;
    esac
    shift
done
((${#stages[@]})) || stages=(release asan tsan python)

need_packages build test data python
python=python3
if [[ " ${stages[*]} " == *" python "* ]]; then
    need_nginx
    need_python s3
    need_python "$oracles"
    python=$cache/$oracles/bin/python
fi
for stage in "${stages[@]}"; do
    flavour=${stage/python/release}
    configure "$flavour" tests=enabled
    build "$flavour" build.ninja
done
exec "$python" "$root/scripts/run_tests.py" "${flags[@]}" "${stages[@]}"
