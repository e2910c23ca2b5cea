#!/usr/bin/env bash
# ./dev coverage
# Measures the lines of the library that the tests run, and fails below 90%.
#
# It runs the C tests, and the Python tests that drive the command, without the peers. Each line's
# count is in build-coverage/report/index.html.
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

dir=$(build_dir coverage)
need_packages build test data coverage
need_python test
need_nginx
need_python s3
build coverage all
find "$dir" -name '*.gcda' -delete

failed=0
"$cache/test/bin/python" "$root/scripts/run_tests.py" coverage || failed=1
cd "$root"
# Unoptimised, the longer trainings would take many minutes, and one limit passes its cap on time.
HEADRACE_BIN=$dir/headrace "$cache/test/bin/python" -m pytest -q \
    tests/{cli,executor,io,ops,parsers,plugins,readers} \
    --deselect='tests/cli/test_limits.py::test_a_limit_is_named[many_columns]' \
    --deselect=tests/executor/test_training.py::test_{fashion,queue,gan,clicks,mpi_example} || failed=1

mkdir -p "$dir/report"
gcovr -j "$(nproc)" --root . --exclude 'build.*' --exclude 'backends/cu.*' --exclude '.*_kernels?\.h' \
    --html-details "$dir/report/index.html" --txt - --fail-under-line 90 "$dir/libheadrace-internal.a.p"
((!failed)) || die "some tests failed"
