# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
# Sourced by the tests that run in a booted root of scripts/fresh-debian.sh.
set -Eeuo pipefail
trap 'echo "$0:$LINENO failed: $BASH_COMMAND"; journalctl -n 40 -u "vecnet-*"' ERR
[[ $(hostname) == fresh ]] || { echo "$0: this is only for fresh-debian.sh" >&2 && exit 2; }

eventually() {
	local deadline=$((SECONDS + 60))
	until "$@"; do
		((SECONDS < deadline)) || return 1
		sleep 0.1
	done
}

property() { systemctl show --value -p "$2" "vecnet-$1"; }
is() { [[ $(property "$1" "$2") == "$3" ]]; }
status() { awk -v key="$2:" '$1 == key { print $2 }' "/proc/$(property "$1" MainPID)/status"; }
configure() { printf '%s\n' "${@:2}" >"/etc/vecnet/$1.conf"; }
links_up() { [[ $(vecnet-ctl links | grep -c "^$1 .* up ") == "$2" ]]; }
