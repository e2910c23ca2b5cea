# shellcheck shell=bash
# Installs the system packages of scripts/packages.txt.

is_installed() {
    [[ $(dpkg-query --show --showformat='${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]
}

is_available() {
    [[ $(LC_ALL=C apt-cache policy "$1") =~ Candidate:\ [0-9] ]]
}

# first_that TEST 'A|B': prints the first alternative that passes.
first_that() {
    local name
    for name in ${2//|/ }; do
        "$1" "$name" && echo "$name" && return
    done
    return 1
}

as_root() {
    if [[ $EUID == 0 ]]; then "$@"; else sudo "$@"; fi
}

# need_packages GROUP...
need_packages() {
    local group entry name missing=() names=()
    if ! command -v apt-get >/dev/null; then
        say "this is not Debian or Ubuntu: install what scripts/packages.txt lists for: $*"
        return
    fi
    # shellcheck disable=SC2154 # root is set by common.sh
    while read -r group entry; do
        [[ " $* " == *" $group "* ]] || continue
        first_that is_installed "$entry" >/dev/null || missing+=("$entry")
    done <"$root/scripts/packages.txt"
    ((${#missing[@]})) || return 0

    if [[ $EUID != 0 ]] && ! command -v sudo >/dev/null; then
        die "there is no sudo here; ask an administrator to install: ${missing[*]}"
    fi
    say "installing missing packages with apt-get: ${missing[*]}"
    as_root apt-get update -qq >&2 || say "some package lists could not be updated"
    for entry in "${missing[@]}"; do
        name=$(first_that is_available "$entry") ||
            die "this system has no package $entry; Debian 12 and Ubuntu 24.04 do"
        names+=("$name")
    done
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${names[@]}" >/dev/null
}
