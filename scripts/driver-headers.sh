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

fail() {
	echo "$1. Name a DPDK $version source tree with" \
		"'DPDK_SOURCE=DIR scripts/build.sh' or 'meson setup -Ddpdk_source=DIR'." >&2
	exit 1
}

# apt gets private lists, made from the machine's own, so the system's configuration stays as it is.
download() {
	local package file
	package=$(dpkg-query -W -f '${source:Package}=${source:Version}' libdpdk-dev 2>/dev/null) ||
		fail "DPDK has no driver headers here, and it is not from a Debian package"
	mkdir -p "$work"/{sources,lists/partial,cache,tree}
	for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
		[[ -r $file ]] || continue
		sed -E '/^deb-src/d; s/^deb([[:space:]])/deb-src\1/; s/^Types:.*/Types: deb-src/' \
			"$file" >"$work/sources/$(basename "$file")"
	done
	local apt=(apt-get -qq -o Dir::Etc::sourcelist=/dev/null -o "Dir::Cache=$work/cache"
		-o "Dir::Etc::sourceparts=$work/sources" -o "Dir::State::lists=$work/lists"
		-o Acquire::Retries=2)
	# A third-party repository without sources fails the update, and does not matter.
	"${apt[@]}" update >"$work/log" 2>&1 || true
	(cd "$work" && "${apt[@]}" source --download-only "$package") >>"$work/log" 2>&1 ||
		fail "Cannot download the source package $package: $(tail -n 1 "$work/log")"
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
