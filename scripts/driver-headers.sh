#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
#
# Usage: driver-headers.sh DPDK_VERSION DESTINATION [SOURCE_TREE]
#
# Copies the headers that an ethdev driver needs out of SOURCE_TREE, or out of the source package
# of the installed DPDK. They describe private structures, so the release must match exactly.
set -euo pipefail

version=$1 destination=$2 tree=${3:-}
headers=(
	lib/ethdev/ethdev_driver.h
	lib/ethdev/ethdev_vdev.h
	lib/eal/include/dev_driver.h
	drivers/bus/vdev/bus_vdev_driver.h
)

problem=
# shellcheck source=scripts/packages.sh
source "$(dirname "$0")/packages.sh"

fail() {
	echo "$1. Name a DPDK $version source tree with" \
		"'DPDK_SOURCE=DIR scripts/build.sh' or 'meson setup -Ddpdk_source=DIR'." >&2
	exit 1
}

download() {
	download_dpdk_source "$work" || fail "$problem"
	mkdir "$work/tree"
	tar -xf "$work"/*.orig.tar.*z -C "$work/tree" --strip-components=1 --wildcards \
		--no-wildcards-match-slash '*/VERSION' "${headers[@]/#/*/}"
}

if [[ -z $tree ]]; then
	[[ -f $destination/VERSION && $(<"$destination/VERSION") == "$version" ]] && exit 0
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	download
	tree=$work/tree
fi

for file in VERSION "${headers[@]}"; do
	[[ -f $tree/$file ]] || fail "$tree has no $file"
done
found=$(<"$tree/VERSION")
[[ $found == "$version" ]] || fail "$tree holds DPDK $found, but the libraries are $version"

mkdir -p "$destination"
cp "${headers[@]/#/$tree/}" "$tree/VERSION" "$destination"
