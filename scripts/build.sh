#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

usage() {
	cat <<'EOF'
Usage: build.sh [release|sanitize|thread] [MESON OPTION...]

Install what is missing, then build into build/release (optimised, the default),
build/sanitize (ASan and UBSan) or build/thread (TSan).

The first build downloads DPDK's source package for four driver headers. With no
network, set DPDK_SOURCE to a source tree of the installed release.
EOF
}

kind=release
if (($#)) && [[ $1 != -D* ]]; then
	kind=$1
	shift
fi
case $kind in
release) options=(-Dbuildtype=release -Ddebug=true) ;;
sanitize)
	# Tracking variables for a debugger is very slow in the instrumented burst functions.
	options=(-Dbuildtype=debugoptimized '-Db_sanitize=address,undefined' -Db_lundef=false
		-Dc_args=-fno-var-tracking)
	;;
thread)
	# TSan cannot follow fences. They order wake-ups here, and no data.
	options=(-Dbuildtype=debugoptimized -Db_sanitize=thread -Db_lundef=false -Dc_args=-Wno-tsan)
	;;
-h | --help) usage && exit ;;
*) echo "build.sh: unknown argument '$kind'; see --help" >&2 && exit 2 ;;
esac
[[ -z ${DPDK_SOURCE:-} ]] || options+=("-Ddpdk_source=$(cd "$OLDPWD" && realpath -m "$DPDK_SOURCE")")

install_packages "${build_dependencies[@]}"

directory=build/$kind
lock "$directory"
wanted="${options[*]} $(pkg-config --modversion libdpdk) $*"
# Meson remembers options, so leaving them out is no change.
if [[ ! -f $directory/options || $(<"$directory/options") != "$wanted"* ]]; then
	[[ ! -f $directory/build.ninja ]] || options+=(--reconfigure)
	log=$(meson setup "${options[@]}" "$@" "$directory" 2>&1) || {
		echo "$log" >&2
		exit 1
	}
	echo "$wanted" >"$directory/options"
fi
ninja -C "$directory" >&2
# Meson removes a library's link if an older build had a file of that name.
preload=$directory/lib/vecring/libvecnet-pcap.so
[[ -L $preload ]] || ln -sf "${preload##*/}.0" "$preload"
