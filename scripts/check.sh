#!/usr/bin/env bash
# ./dev check
# The quick gate for each commit: lints the changed files, and runs all but the slow tests.
#
# The changed files are those that differ from the last commit, or else those of the last commit.
# The sanitizers and the slow tests are left to ./dev test.
source "$(dirname "$0")/lib/common.sh"
help_if_asked "$@"
(($# == 0)) || die "usage: ./dev check"

changed_since() {
    git diff --name-only --diff-filter=d "$1" --
    git ls-files --others --exclude-standard
}

cd "$root"
changed=()
for commit in HEAD HEAD~; do
    if ((${#changed[@]} == 0)) && git rev-parse --quiet --verify "$commit" &>/dev/null; then
        mapfile -t changed < <(changed_since "$commit")
    fi
done
if ((${#changed[@]})); then ./dev lint "${changed[@]}"; else say "no changed file to lint"; fi
exec ./dev test release python --quick
