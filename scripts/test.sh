#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/packages.sh
source scripts/packages.sh

usage() {
	cat <<'EOF'
Usage: test.sh [--quick | PYTEST OPTION...]

Install what is missing, build, and run the linters, the unit tests (optimised, and under
the sanitizers), the end-to-end tests, the PCI rig's shortest part and the packages' test.
With --quick, run only the optimised unit and end-to-end tests. With other options, run
only pytest, with those.

  VECNET_CAPTURES   a directory of real captures, in traffic/ and format/, to replay too
  VECNET_BUILD      release (default), sanitize or thread: the programs that pytest runs
  CI                if set, a test whose rig is missing fails in place of skipping
EOF
}
[[ ${1:-} != -h && ${1:-} != --help ]] || { usage && exit; }

install_packages bird2 bittwist busybox-static bzip2 cpio dpdk-dev dpdk-doc ethtool git iproute2 \
	iputils-ping keepalived kmod libcmocka-dev linux-headers-amd64 lldpd lxc lz4 make man-db net-tools \
	openvswitch-switch-dpdk procps python3-pytest python3-scapy qemu-system-x86 tcpdump tshark \
	util-linux-extra zstd
tests/rig/kernel.sh unpack >/dev/null
# Installing Prometheus would enable its server. From Debian 13, its checker is packaged alone.
if [[ ! -x build/tools/usr/bin/promtool ]]; then
	mkdir -p build/tools
	unpack_package prometheus build/tools
	[[ -x build/tools/usr/bin/promtool ]] || unpack_package promtool build/tools
fi
build() {
	scripts/build.sh "$1" -Dtests=enabled -Dwerror=true
}
build release

# Debian's Python is the one that sees Debian's pytest.
pytest=(/usr/bin/python3 -m pytest)
if [[ $* == --quick ]]; then
	meson test -C build/release --no-rebuild --print-errorlogs
	exec "${pytest[@]}"
elif (($#)); then
	build "${VECNET_BUILD:-release}"
	exec "${pytest[@]}" "$@"
fi

with_hugepages() (
	pages=(scripts/setup-hugepages.sh --state build/hugepages-undo)
	if ((EUID == 0)) && grep -qx 0 /sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages &&
		"${pages[@]}" --no-mount --pages 512; then
		trap '"${pages[@]}" --undo' EXIT
	else
		echo "Reserved no hugepages: that needs root, and a machine that has none yet"
	fi
	"$@"
)

outside_the_checkout() {
	scripts/pci-rig.sh no-avx || return
	if ((EUID == 0)) || [[ -n ${CI:-} ]]; then
		scripts/fresh-debian.sh packages
	else
		echo "Skipped the packages' test: it needs root"
	fi
}

build sanitize
build thread

# The tests leave a CPU idle for much of the time, which the linters use.
install_packages "${linters[@]}"
set -m # for a process group of their own
nice -n 19 scripts/lint.sh </dev/null >build/lint.log 2>&1 &
linting=$!
set +m
trap 'kill -- -"$linting" 2>/dev/null || true' EXIT
outside_the_checkout

for kind in release sanitize; do
	meson test -C "build/$kind" --no-rebuild --print-errorlogs
done
# TSan cannot always place its shadow memory among randomised addresses.
setarch -R meson test -C build/thread --no-rebuild --print-errorlogs api fdb port sched \
	ring-{sse,avx2,avx512}
VECNET_BUILD=thread setarch -R "${pytest[@]}" -m threads
# Most DPDK hosts have hugepages, so one of the two passes has some.
with_hugepages env VECNET_BUILD=sanitize "${pytest[@]}" -m 'not release_only'
"${pytest[@]}"

status=0
wait "$linting" || status=$?
trap - EXIT
cat build/lint.log
exit "$status"
