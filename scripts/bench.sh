#!/usr/bin/env bash
# ./dev bench [WORKLOAD...] [--rounds N] [--seconds S] [--peers A,B] [--cores 1,2]
# Times headrace beside its peers. --help lists the workloads.
source "$(dirname "$0")/lib/common.sh"

need_python tools
if [[ " $* " != *" --help "* && " $* " != *" -h "* ]]; then
    need_packages build bench data
    need_nginx
    build release
    # A folder that was set up before libdeflate and libyuv were installed lacks the C loops.
    if (($(grep -cE '^build bench/(bare_records|turbo_loop):' "$root/build/build.ninja") < 2)); then
        build release reconfigure
        build release
    fi
fi
PYTHONPATH=$root exec "$cache/tools/bin/python" -m bench "$@"
