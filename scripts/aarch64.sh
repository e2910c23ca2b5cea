#!/usr/bin/env bash
# ./dev aarch64 [PROGRAM...]
# Cross-compiles for aarch64 into build-aarch64/ and runs the C tests under qemu. For Debian.
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

system=$cache/aarch64
libraries=$system/usr/lib/aarch64-linux-gnu
dir=$(build_dir aarch64)

packages=$(awk '$2 ~ /^(lib|zlib).*-dev/ && ($1 == "build" || $1 == "test") { sub(/\|.*/, "", $2); print $2 }' \
    "$root/scripts/packages.txt" | paste -sd,)

# Unpacked beside the host's packages, since installing them would replace some of those.
unpack_libraries() {
    say "unpacking Debian's arm64 libraries into $system"
    rm -rf "$system"
    # shellcheck source=/dev/null
    mmdebstrap --quiet --variant=extract --arch=arm64 --include="$packages" \
        "$(source /etc/os-release && echo "$VERSION_CODENAME")" "$system"
    find "$system" -type l -lname '/*' -printf '%l\0%p\0' |
        while IFS= read -rd '' target && IFS= read -rd '' link; do ln -sfn "$system$target" "$link"; done
    echo "$packages" >"$system/complete"
}

describe_target() {
    cat <<EOF
[binaries]
c = ['aarch64-linux-gnu-gcc', '--sysroot=$system']
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
exe_wrapper = 'qemu-aarch64-static'
[properties]
sys_root = '$system'
pkg_config_libdir = ['$libraries/pkgconfig', '$libraries/openblas-pthread/pkgconfig', '$system/usr/share/pkgconfig']
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
EOF
}

need_packages build neon aarch64
(($#)) || "$root/dev" neon
[[ -f $system/complete && $(<"$system/complete") == "$packages" ]] || unpack_libraries
export QEMU_LD_PREFIX=$system
export QEMU_SET_ENV=LD_LIBRARY_PATH=$libraries/openblas-pthread
# See tests/support/emulator.c.
HEADRACE_TEST_EMULATOR=$(command -v qemu-aarch64-static)
export HEADRACE_TEST_EMULATOR
[[ -f $system/cross.ini && -f $dir/build.ninja ]] || describe_target >"$system/cross.ini"
if [[ ! -f $dir/build.ninja ]]; then
    meson setup "$dir" "$root" --cross-file "$system/cross.ini" -Dtests=enabled -Dcuda=disabled \
        -Dwerror=true >/dev/null
fi
meson test -C "$dir" --print-errorlogs "$@"
