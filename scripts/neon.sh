#!/usr/bin/env bash
# ./dev neon [count]
# Cross-compiles the NEON kernels, and compares them with plain C under qemu, or counts instructions.
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

programs=$(build_dir neon)/tests/arm

# With these settings, qemu logs a line for each instruction, which ends in its function's name.
# The first is the name of the second before qemu 8.1.
count_instructions() {
    QEMU_SINGLESTEP=1 QEMU_ONE_INSN_PER_TB=1 \
        qemu-aarch64-static -d exec,nochain "$programs/count" 2>&1 >"$programs/names.txt" |
        awk '$NF == "start_counting" { counting = 1; count = 0; next }
             $NF == "stop_counting" && counting { counting = 0; print count }
             { count++ }' >"$programs/counts.txt"
    echo "| work | plain C | NEON | ratio |"
    echo "|---|---|---|---|"
    paste "$programs/names.txt" - - <"$programs/counts.txt" |
        awk -F '\t' '{ printf "| %s | %d | %d | %.1f |\n", $1, $2, $3, $2 / $3 }'
}

need_packages build neon
case ${1:-check} in
check)
    build neon
    qemu-aarch64-static "$programs/check"
    ;;
count)
    build neon tests/arm/count
    count_instructions
    ;;
*) die "'$1' is not something that ./dev neon does: give count, or nothing" ;;
esac
