# SPDX-License-Identifier: BSD-3-Clause
# shellcheck shell=bash
#
# What the demo's two parts share. The caller sets "work" to a scratch directory.

running=()

die() {
	echo "demo.sh: $2" >&2
	exit "$1"
}

# start COMMAND...: show it, run it in the background, and wait until it is ready.
start() {
	local log=${work:?}/$1.log
	echo "\$ $* &"
	: >"$log"
	"$@" 2>"$log" &
	running+=($!)
	until grep -q 'ready$' "$log"; do
		kill -0 $! 2>/dev/null || die 1 "$1 failed: $(<"$log")"
		sleep 0.05
	done
}

stop_all() {
	((${#running[@]} == 0)) || kill "${running[@]}" 2>/dev/null || true
	wait
}
