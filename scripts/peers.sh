#!/usr/bin/env bash
# ./dev peers [ffcv|text]
# Installs PyTorch, TensorFlow, DALI and the other peers (8 GB), for bench and ./dev test --peers.
#
# FFCV has no wheel, and is built against the system's OpenCV, so it is added only on request.
# `text` installs only the peers that tokenize, which have an environment of their own.
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"
[[ $* == "" || $* == ffcv || $* == text ]] || die "usage: ./dev peers [ffcv|text]"

if [[ $* == text ]]; then
    need_python text-peers
    exit
fi
need_packages peers
need_python peers
if [[ $* == ffcv ]]; then
    need_packages ffcv
    "$cache/peers/bin/pip" install --quiet --disable-pip-version-check ffcv >&2
fi
