#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

released=24f2a22
source=build/released-source directory=build/released

usage() {
	cat <<EOF
Usage: build-released.sh

Build the last release, commit $released, from this repository's history into $directory.
The compatibility test and 'bench/link.py released' compare the checkout with it.
Run build.sh first. The exit status is 3 if the history does not reach that commit.
EOF
}
[[ ${1:-} != -h && ${1:-} != --help ]] || { usage && exit; }
(($# == 0)) || { echo "build-released.sh: unknown argument '$1'; see --help" >&2 && exit 2; }

# The checkout may belong to another user than the one that runs the tests.
git=(git -c "safe.directory=$PWD")
if ! "${git[@]}" cat-file -e "$released^{commit}" 2>/dev/null; then
	echo "this copy has no commit $released: use a full git clone" >&2
	exit 3
fi

lock "$directory"
wanted="$released $(pkg-config --modversion libdpdk)"
if [[ ! -f $directory/options || $(<"$directory/options") != "$wanted" ]]; then
	rm -rf "$source" "$directory"
	mkdir -p "$source" "$directory"
	"${git[@]}" archive "$released" | tar -x -C "$source"
	# This spares a second download of DPDK's source.
	[[ ! -d build/release/dpdk-driver-headers ]] || cp -r build/release/dpdk-driver-headers "$directory"
	log=$(meson setup -Dbenchmarks=false -Dman=disabled -Dtests=disabled "$directory" "$source" 2>&1) || {
		echo "$log" >&2
		exit 1
	}
	echo "$wanted" >"$directory/options"
fi
ninja -C "$directory" >&2
