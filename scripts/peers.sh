#!/usr/bin/env bash
# ./dev peers
# Installs PyTorch, TensorFlow, DALI and the other peers (8 GB), for bench and the tests' oracles.
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

need_packages peers
need_python peers
