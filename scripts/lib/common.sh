# shellcheck shell=bash
# What every script starts with. Sourcing it moves to the root of the checkout.
set -euo pipefail

script_name=$(basename "$0")
script_path=$(realpath "$0")
cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")/../.."

say() { printf '%s: %s\n' "$script_name" "$*" >&2; }

# Status 2 means an error, as it does for warpdiff.
die() {
  say "$@"
  exit 2
}

have() { command -v "$1" >/dev/null; }

# A script's help is the comment that it opens with.
show_help() {
  sed -n '2,/^[^#]/s/^# \?//p' "$script_path"
  exit 0
}

# usage: require_value "$@", where $1 is an option
require_value() { (($# >= 2)) || die "$1 needs a value"; }

require_built() {
  local program
  for program; do
    [[ -x build/bin/$program ]] || die "build/bin/$program is missing: run without --prebuilt to build it"
  done
}

# Sets $scratch to a folder that is removed when the script ends.
make_scratch() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
}
