#!/usr/bin/env bash
# ./dev wheel [--out FOLDER] [WHEEL]
# Builds a wheel that holds its libraries and their licences (in dist/).
#
# Given a WHEEL that pip has built on this machine, it only adds those.
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"

out=$root/dist
limit=15000000
if [[ ${1:-} == --out ]]; then out=${2:?--out needs a folder} && shift 2; fi

# replace_mp3_encoder FILE: libsndfile is linked with LAME, one file of which Debian lists under the
# GPL. We never encode, so this builds a library to take its place, whose functions all return 0.
# Reading calls at most id3tag_genre_list, for the name of a genre, and does without one.
replace_mp3_encoder() {
    nm --dynamic --undefined-only "$(cc -print-file-name=libsndfile.so)" |
        awk '$2 ~ /^(lame|id3tag)_/ { print "void *" $2 "(void) { return 0; }" }' |
        cc -shared -fPIC -Wl,-soname,libmp3lame.so.0 -x c - -o "$1"
    ln -s "$1" "$(dirname "$1")/libmp3lame.so.0"
}

need_packages build wheel
command -v dpkg-query >/dev/null || die "the licences are taken from Debian's or Ubuntu's packages"
need_python wheel
export PATH=$cache/wheel/bin:$PATH
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
if (($#)); then
    cp "$1" "$stage"
else
    pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$stage" "$root"
fi
mkdir "$stage/stand-ins"
stand_in=$stage/stand-ins/libheadrace-no-mp3-encoder.so
replace_mp3_encoder "$stand_in"
log=$(LD_LIBRARY_PATH=$stage/stand-ins${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH} \
    auditwheel repair -z 0 --wheel-dir "$stage/repaired" "$stage"/*.whl 2>&1) || die "$log"

wheel unpack --dest "$stage/unpacked" "$stage"/repaired/*.whl >/dev/null
python "$root/scripts/wheel_licenses.py" "$stage"/unpacked/* "$stand_in"
rm "$stage"/repaired/*.whl
wheel pack --dest-dir "$stage/repaired" "$stage"/unpacked/* >/dev/null

wheel=$(basename "$stage"/repaired/*.whl)
size=$(stat -c %s "$stage/repaired/$wheel")
((size < limit)) || die "$wheel has $size bytes, and the limit is $limit"
grep -rqF libcuda.so.1 "$stage/unpacked" ||
    say "this wheel has no GPU support: for that, install the CUDA Toolkit and build it again"
mkdir -p "$out"
mv "$stage/repaired/$wheel" "$out"
say "$out/$wheel has $((size / 1000)) kB"
