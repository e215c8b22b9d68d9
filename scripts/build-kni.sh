#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

usage() {
	cat <<'EOF'
Usage: build-kni.sh [KERNEL-RELEASE]

Build DPDK 22.11's librte_kni and rte_kni.ko, for --kni-backend kni, into build/kni. The
module is for that kernel (default: the running one). The source is the installed DPDK's
source package, or the tree that DPDK_SOURCE names. It installs and loads neither.
EOF
}

die() {
	echo "build-kni.sh: $2" >&2
	exit "$1"
}

[[ ${1:-} != -h && ${1:-} != --help ]] || { usage && exit; }
(($# <= 1)) || die 2 "name one kernel release; see --help"
kernel=${1:-$(uname -r)} out=$PWD/build/kni problem=
install_packages gcc libdpdk-dev make pkg-config xz-utils
version=$(pkg-config --modversion libdpdk)
[[ $version == 22.11.* ]] || die 1 "DPDK $version has no KNI: use --kni-backend tap, the default"
[[ ! -f $out/built || $(<"$out/built") != "$version $kernel" ]] || exit 0
[[ -d /lib/modules/$kernel/build ]] || install_packages "linux-headers-$kernel"

# Kbuild cannot take a path with spaces, which a checkout's may have.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
if [[ -n ${DPDK_SOURCE:-} ]]; then
	(cd "$OLDPWD" && cd "$DPDK_SOURCE" && cp -r --parents lib/kni kernel/linux/kni "$work")
else
	download_dpdk_source "$work" || die 1 "$problem. Name a DPDK $version tree in DPDK_SOURCE."
	tar -xf "$work"/*.orig.tar.*z -C "$work" --strip-components=1 --wildcards \
		--no-wildcards-match-slash '*/lib/kni' '*/kernel/linux/kni'
fi

mkdir -p "$out"
read -ra flags < <(pkg-config --cflags libdpdk)
cc -O2 -shared -fPIC -DALLOW_EXPERIMENTAL_API -DALLOW_INTERNAL_API -D_GNU_SOURCE "${flags[@]}" \
	-Wno-deprecated-declarations -I"$work/lib/kni" "$work/lib/kni/rte_kni.c" \
	-Wl,--version-script="$work/lib/kni/version.map",-soname,librte_kni.so.23 \
	-lrte_eal -lrte_ethdev -lrte_mbuf -lrte_mempool -o "$out/librte_kni.so.23"

# Kernels from 5.6 on tell a transmit time-out which queue it is for.
module_flags="-I$work/lib/kni -I$work/kernel/linux/kni -I$(pkg-config --variable=includedir libdpdk) -DHAVE_ARG_TX_QUEUE"
config=$(cc "${flags[@]}" -M -x c /dev/null | grep -o '[^ ]*rte_config\.h')
make -s -C "/lib/modules/$kernel/build" M="$work/kernel/linux/kni" \
	MODULE_CFLAGS="-include $config -I$(dirname "$config") $module_flags" modules >"$work/log" 2>&1 ||
	die 1 "rte_kni.ko does not build for Linux $kernel: $(tail -n 5 "$work/log")"
cp "$work/kernel/linux/kni/rte_kni.ko" "$out"
echo "$version $kernel" >"$out/built"
