# shellcheck shell=bash
# What the jobs of ./dev share. Jobs keep the caller's working directory, so that relative paths
# in their arguments work.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/headrace

# Lets checkouts in different folders share ccache's results.
export CCACHE_NOHASHDIR=1

say() {
    echo "dev: $*" >&2
}

die() {
    say "$@"
    exit 1
}

# help_if_asked "$@": prints the comment at the top of the job.
help_if_asked() {
    if [[ ${1:-} == -h || ${1:-} == --help ]]; then
        sed -n '2,/^[^#]/{/^# shellcheck/d; s/^# \?//p}' "$0"
        exit
    fi
}

# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"

# need_python NAME: makes $cache/NAME a virtual environment with scripts/requirements/NAME.txt.
need_python() {
    local venv=$cache/$1 wanted=$root/scripts/requirements/$1.txt
    if cmp -s "$wanted" "$venv/installed.txt" && [[ -x $venv/bin/python ]]; then return; fi
    need_packages python
    say "installing the Python packages of scripts/requirements/$1.txt into $venv"
    [[ -x $venv/bin/python && -x $venv/bin/pip ]] || python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --no-cache-dir -r "$wanted" >&2
    cp "$wanted" "$venv/installed.txt"
}

# Unpacks the system's nginx package into $cache/nginx. Installing it would start a web server.
need_nginx() {
    if [[ -x $cache/nginx/usr/sbin/nginx ]] || ! command -v apt-get >/dev/null; then return; fi
    say "unpacking the package nginx into $cache/nginx"
    rm -rf "$cache/nginx" && mkdir -p "$cache/nginx"
    (
        cd "$cache/nginx"
        apt-get download -qq nginx 2>/dev/null ||
            { as_root apt-get update -qq >&2 && apt-get download -qq nginx >&2; }
        dpkg-deb --extract nginx_*.deb . && rm nginx_*.deb
    )
}

# build_dir FLAVOUR
build_dir() {
    if [[ $1 == release ]]; then echo "$root/build"; else echo "$root/build-$1"; fi
}

# configure FLAVOUR [NAME=VALUE...]: sets up a build folder, or changes options of one that exists.
configure() {
    local dir options=() log option
    dir=$(build_dir "$1")
    case $1 in
    release) ;;
    asan) options=("-Db_sanitize=address,undefined") ;;
    tsan) options=(-Db_sanitize=thread -Dcuda=disabled) ;; # so CI builds without CUDA too
    coverage) options=(-Db_coverage=true -Dcuda=disabled -Dpython=disabled) ;;
    neon) options=(--cross-file "$root/scripts/lib/neon.ini" -Dneon_checks=true -Dwerror=true) ;;
    *) die "there is no build called '$1': choose release, asan or tsan" ;;
    esac
    case $1 in
    ?san) options+=(-Doptimization=1 -Dc_args=-g1 -Db_lundef=false -Dtests=enabled) ;;
    coverage) options+=(-Doptimization=0 -Dc_args=-fprofile-update=atomic -Dtests=enabled) ;;
    esac
    shift
    for option; do options+=("-D$option"); done

    if [[ ! -f $dir/build.ninja ]]; then
        log=$(meson setup "$dir" "$root" "${options[@]}" 2>&1) || die "$log"
        return
    fi
    # Reconfiguring takes seconds, so it is done only for an option that differs.
    for option; do
        grep -qix "${option%%=*} = ${option#*=}" "$dir/meson-private/cmd_line.txt" && continue
        log=$(meson setup --reconfigure "$dir" "$root" "-D$option" 2>&1) || die "$log"
    done
}

# build FLAVOUR [TARGET...]: quiet unless it fails or a person is watching.
build() {
    local dir log
    dir=$(build_dir "$1")
    configure "$1"
    shift
    if [[ -t 2 ]]; then
        ninja -C "$dir" "$@" >&2
    elif ! log=$(ninja -C "$dir" "$@" 2>&1); then
        grep -v '^\[[0-9]*/[0-9]*\] ' <<<"$log" >&2
        return 1
    fi
}

# sources [FILE...]: the project's files, or those at or under the given paths, from the root.
sources() {
    local path paths=()
    for path; do
        [[ -e $path ]] || die "$path does not exist"
        paths+=("./$(realpath --relative-to="$root" "$path")")
    done
    (cd "$root" && find "${paths[@]:-.}" \
        \( -path ./build -o -path './build-*' -o -name .git -o -name '.venv*' -o -name '.*_cache' \) \
        -prune -o -type f -print | sed 's|^\(\./\)*||' | sort -u)
}
